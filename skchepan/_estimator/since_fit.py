"""All that a fitted model has learnt since `fit`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._conformal.thresholds import Conformal
from .._curves.hurdle import Hurdle
from .._distribution import QuantileDistribution
from .._drift.calibration import MOST_ROWS, Calibration
from .._drift.drift import Drift
from .._inputs.parts import saved_as
from .._inputs.rows import copy_rows, count_rows, index_of, spread_sample
from .._inputs.threads import for_each
from .._inputs.types import Floats, Mask, Table
from .._model.model import EncodedRows, Model
from .._target.support import Support
from .._totals.copula import Copula
from .._totals.paths import Paths
from .._totals.simulation import loadings_of

# Threads pay for themselves from so many rows.
_MANY_ROWS = 16_384


@saved_as("since fit", "conformal", "drift", "support", "calibration", "region")
@dataclass(frozen=True)
class SinceFit:
    """Replaced whole and never changed, so that another thread sees the old state or the new."""

    conformal: Conformal | None = None
    drift: Drift | None = None
    #: The model's support, once later targets have had their say on what `fit` inferred.
    support: Support | None = None
    #: What `conformalize` has found that the next `update` starts from. Until that is asked for, it
    #: is the function that finds it.
    calibration: Calibration | Callable[[], Calibration] | None = None
    #: The thresholds of this target's side of a `JointRegressor`'s region.
    region: Conformal | None = None

    def settled(self) -> "SinceFit":
        """Return this state without any work left over, and so without any rows."""
        return replace(self, calibration=self.calibration()) if callable(self.calibration) else self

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
        model, count = self.applied_to(model), count_rows(X)
        result, loadings = model.blank(count), np.zeros(count)

        def fill(rows: EncodedRows) -> None:
            result.put(rows.positions, forecast := model.forecast(rows))
            if rows.uncertainty:
                shared = (
                    self.drift.unmet(rows.uncertainty.shared)
                    if self.drift
                    else rows.uncertainty.shared
                )
                loadings[rows.positions] = loadings_of(forecast.simplified(), shared)

        for_each(fill, model.blocks(X, point), parallel=count > _MANY_ROWS)
        paths = Paths.of(copula.laws, model, X) if copula.laws else None
        copula = replace(
            copula, loadings=loadings if loadings.any() else None, laws=[], paths=paths
        )
        if self.drift:
            copula = replace(copula, model_error=self.drift.model_error(copula.model_error))
        return QuantileDistribution._of(result.simplified(), copula, index_of(X))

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
        model, rows = self._uncorrected(model), spread_sample(len(y), MOST_ROWS)
        X, y, point = copy_rows(X, rows), y[rows], None if point is None else point[rows]
        censored = None if censored is None else censored[rows]

        def calibration() -> Calibration:
            forecast, features, _ = _forecasts(model, X, point)
            masses = model.support.masses
            drift = self.drift or Drift.start(forecast.basis, features.shape[1], masses)
            return Calibration.of(drift, forecast, features, y, censored, masses)

        return replace(self, conformal=conformal, calibration=calibration, region=None)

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
        model = self._uncorrected(model)
        (forecast, features, uncertainty), masses = (
            _forecasts(model, X, point),
            model.support.masses,
        )
        drift = self.drift or Drift.start(forecast.basis, features.shape[1], masses)
        if isinstance(calibration := self.settled().calibration, Calibration):
            drift = calibration.applied_to(drift)
        drift = drift.updated(forecast, features, y, delay, masses, censored, uncertainty)
        return SinceFit(drift=drift, support=model.support)

    def _uncorrected(self, model: Model) -> Model:
        return replace(model, support=self.support or model.support)


def _forecasts(model: Model, X: Table, point: Floats | None) -> tuple[Hurdle, Floats, Floats]:
    """Return the rows' distributions, their features and their shared uncertainty."""
    forecast, features, uncertainty = model.blank(count_rows(X)), [], np.zeros(count_rows(X))
    for rows in model.blocks(X, point):
        forecast.put(rows.positions, model.forecast(rows))
        features.append(rows.features)
        uncertainty[rows.positions] = rows.uncertainty.shared if rows.uncertainty else 0
    return forecast, np.vstack(features), uncertainty
