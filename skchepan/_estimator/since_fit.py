"""All that a fitted model has learnt since `fit`."""

from dataclasses import dataclass, replace
from functools import partial

from .._conformal.thresholds import Conformal
from .._distribution import QuantileDistribution
from .._drift.drift import Drift, follow
from .._inputs.parts import saved_as
from .._inputs.rows import index_of
from .._inputs.types import Floats, Mask, Table
from .._model.model import Model
from .._model.support import Support
from .._totals.copula import Copula


@saved_as("since fit", "conformal", "drift", "support")
@dataclass(frozen=True)
class SinceFit:
    """Replaced whole and never changed, so that another thread sees the old state or the new."""

    conformal: Conformal | None = None
    drift: Drift | None = None
    #: The model's support, once later targets have had their say on what `fit` inferred.
    support: Support | None = None

    def applied_to(self, model: Model) -> Model:
        """Return the model as it now serves."""
        if self.support is None and self.drift is None:
            return model
        support = self.support or model.support
        correction = partial(self.drift.corrected, masses=support.masses) if self.drift else None
        return replace(model, support=support, drift_correction=correction)

    def distribution(
        self, model: Model, copula: Copula, X: Table, point: Floats | None
    ) -> QuantileDistribution:
        """Return the rows' distributions, with what joins them."""
        rows = self.applied_to(model).distribution(X, point)
        return QuantileDistribution._of(rows, copula, index_of(X))

    def conformalized(
        self,
        conformal: Conformal,
        model: Model,
        X: Table,
        point: Floats | None,
        y: Floats,
        censored: Mask | None,
    ) -> "SinceFit":
        """Return the state after `conformalize` has scored these rows."""
        return replace(self, conformal=conformal)

    def updated(
        self,
        model: Model,
        X: Table,
        point: Floats | None,
        y: Floats,
        censored: Mask | None,
        delay: int,
    ) -> "SinceFit":
        """Return the state after `update` has seen these outcomes."""
        model = replace(model, support=self.support or model.support)
        return SinceFit(None, follow(self.drift, model, X, point, y, delay), model.support)
