"""A black box that knows its own uncertainty, as a Gaussian process does, gives each row a unit.

    unit² ∝ std² + b

b is the part of the held-out errors' variance that the standard deviations leave out.
"""

from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor

from .._inputs.parts import saved_as
from .._inputs.rows import copy_table, count_rows, without_columns
from .._inputs.types import Floats, Table
from .._one_target import OneTarget
from .._table.groups import z_score
from .nesting import is_search, layers_of

# b is at least this share of the variance.
_LEAST_SHARE = 0.01
# The units go unused if they cost this much log likelihood a row, at so many standard errors.
_HARM, _EVIDENCE = 0.05, 3.0


def offers_spread(estimator: Any) -> bool:
    """Tell whether `predict` takes `return_std`, and gives it on the scale of the target."""
    if isinstance(estimator, OneTarget):
        return offers_spread(estimator.estimator)
    layers = layers_of(estimator)
    predict = getattr(type(layers[-1]), "predict", None)
    if any(isinstance(each, TransformedTargetRegressor) for each in layers) or predict is None:
        return False
    return "return_std" in signature(predict).parameters and not any(map(is_search, layers[1:]))


def spreads(estimator: Any, X: Table) -> Floats:
    """Return the model's standard deviations."""
    if isinstance(estimator, OneTarget):
        table = spreads(estimator.estimator, X).reshape(count_rows(X), -1)
        return table[:, min(estimator.column, table.shape[1] - 1)]
    # A search's `predict` passes no argument on, and a Pipeline's only without routing.
    with config_context(enable_metadata_routing=False):
        model = getattr(estimator, "best_estimator_", estimator)
        return np.asarray(model.predict(copy_table(X), return_std=True)[1], np.float64).ravel()


@saved_as("own spread", "estimator", "withheld", "left_out", "variance")
@dataclass
class OwnSpread:
    """The fitted black box, with b and the mean of std² + b."""

    estimator: Any
    withheld: list[int]
    left_out: float
    variance: float

    @classmethod
    def of(
        cls, estimator: Any, withheld: list[int], stds: Floats, errors: Floats
    ) -> "OwnSpread | None":
        """Return the units that suit some held-out errors, or None if no unit suits them better."""
        if not np.isfinite(stds).all() or not errors.any():
            return None
        # A normal variance from the mean absolute error, which one outlier sways less.
        variance = np.pi / 2 * np.abs(errors).mean() ** 2
        left_out = float(max(variance - np.mean(stds**2), _LEAST_SHARE * variance))
        found = cls(estimator, withheld, left_out, float(np.mean(stds**2)) + left_out)

        def laplace_losses(units: Floats) -> Floats:
            scales = units * np.mean(np.abs(errors) / units)
            return np.log(scales) + np.abs(errors) / scales

        ones = np.ones(len(errors))
        harm = laplace_losses(found.units_of(stds)) - laplace_losses(ones)
        is_harmful = harm.mean() > _HARM and z_score(harm, ones, None) > _EVIDENCE
        return None if is_harmful else found

    def units_of(self, stds: Floats) -> Floats:
        """Return the units of rows with these standard deviations."""
        return np.sqrt((np.nan_to_num(stds) ** 2 + self.left_out) / self.variance)

    def units(self, X: Table) -> Floats:
        """Return the units of some rows, by asking the black box."""
        return self.units_of(spreads(self.estimator, without_columns(X, self.withheld)))
