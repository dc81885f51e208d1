"""All that a fitted model has learnt since `fit`."""

from dataclasses import dataclass

from .._inputs.parts import saved_as
from .conformal import Conformal


@saved_as("recalibration", "conformal")
@dataclass(frozen=True)
class Recalibration:
    """Replaced whole and never changed, so that another thread sees the old state or the new."""

    conformal: Conformal | None = None
