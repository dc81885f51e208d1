"""Fitting the power law that gives each new row the unit of its error."""

import numpy as np
from scipy.optimize import minimize

from .._inputs.types import Floats, Mask
from .._model.new_rows import Inputs, PowerLaw
from .._sample.sample import Sample

# The ridge penalty on the powers, beside a mean log likelihood, and the Lomax shape of that.
_PENALTY, _LOMAX_SHAPE = 0.05, 10.0


def cross_fitted_power_law(
    sample: Sample, inputs: Inputs, is_open: Mask, step: float
) -> tuple[PowerLaw, Floats]:
    """Return the power law, and each row's unit under the one that was fitted without its fold.

    Past their range, only the covariates that are marked as open go on having an effect.
    """
    covariates, weights = inputs.covariates, sample.weights
    centres = np.average(np.column_stack([inputs.logs, covariates]), axis=0, weights=weights)
    limits = np.array([covariates.min(axis=0), np.where(is_open, np.inf, covariates.max(axis=0))])
    sizes = np.hypot(sample.y - sample.point, step / 4) * np.exp(-inputs.logs)
    sizes = np.maximum(sizes / (np.average(sizes, weights=weights) + 1e-300), 1e-6)
    is_flag = np.isin(covariates, [0, 1]).all(axis=0) & ~is_open

    def fitted(weights: Floats) -> PowerLaw:
        powers = _powers(covariates - centres[1:], sizes, weights, is_flag, is_open)
        return PowerLaw(powers, centres, limits)

    units = np.empty(len(sizes))
    for fold in np.unique(sample.folds):
        own = sample.folds == fold
        units[own] = fitted(weights * ~own).units(inputs)[own]
    return fitted(weights), units


def _powers(
    covariates: Floats, sizes: Floats, weights: Floats, is_flag: Mask, is_open: Mask
) -> Floats:
    """Regress the sizes of errors as `scale.py` does, but with every covariate, at a power ≤ 1."""
    design, shares = np.column_stack([np.ones(len(sizes)), covariates]), weights / weights.sum()
    # A distance whose power was shrunk would leave far rows ever more short.
    penalties = _PENALTY * np.append(0, ~(is_flag | is_open))

    def loss(powers: Floats) -> tuple[float, Floats]:
        logs = design @ powers
        ratios = sizes * np.exp(-logs.clip(-50, 50)) / _LOMAX_SHAPE
        value = shares @ (logs + (_LOMAX_SHAPE + 1) * np.log1p(ratios)) + penalties @ powers**2 / 2
        scores = 1 - (_LOMAX_SHAPE + 1) * ratios / (1 + ratios)
        return float(value), (shares * scores) @ design + penalties * powers

    bounds = [(None, None), *((0, None if flag else 1) for flag in is_flag)]
    return minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds).x[1:]
