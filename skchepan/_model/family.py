"""What a kind of distribution must provide. The kinds themselves are in `_families`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._inputs.types import UNBOUNDED, Bounds, Floats
from .._math.bases import Basis
from .anchors import Anchor
from .curves import Curves
from .ensemble import Ensemble


@dataclass
class Start:
    """The curve that training starts from, the same for all rows, in units of the scale."""

    median: float
    weights: Floats
    #: Where a learnt prediction starts.
    point: float


class Family(ABC):
    """A kind of distribution: how it is trained, and how φ's outputs become curves."""

    anchor: Anchor
    bounds: Bounds = UNBOUNDED
    #: Inputs that φ takes besides a row's features.
    extra_inputs: ClassVar[int] = 0
    #: Whether users can choose another anchor.
    has_statistic: ClassVar[bool] = False

    @property
    @abstractmethod
    def basis(self) -> Basis:
        """The functions that the quantile curves are made of."""

    @abstractmethod
    def start(self, residuals: Floats, weights: Floats, learnt: bool) -> Start:
        """Return the start for these scaled residuals."""

    @abstractmethod
    def loss(self, learnt: bool, y: Floats, rng: np.random.Generator, device: Any) -> Any:
        """Return the `_training.loss.Loss` to minimise. Import it here, since it needs torch."""

    @abstractmethod
    def curves(
        self, slope: Ensemble, features: Floats, point: Floats, scale: float, learnt: bool
    ) -> Curves:
        """Return the rows' anchored curves."""

    def quantiles(
        self, slope: Ensemble, features: Floats, point: Floats, scale: float, taus: Floats
    ) -> Floats | None:
        """Return the rows' quantiles, if they are not those of `curves`."""
        return None
