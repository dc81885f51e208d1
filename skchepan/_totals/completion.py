"""Completing censored targets, so that the totals of groups can be scored.

Drawn from its own forecast alone, a censored target would forget what its group shares, and the
correlation would come out too low. So the rows' normal scores are drawn together, by stochastic EM
(Celeux and Diebolt 1985) in the model z = Σ fₖ + e, where each z is only known to lie in a range.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from .._curves.bases import NormalBasis
from .._curves.distribution import Distribution
from .._inputs.types import Floats, Indices
from .._sample.sample import Sample

_SWEEPS = 40
# Further out, a level has too few digits.
_FARTHEST = 5.0


def completed_targets(sample: Sample, rows: Indices, forecasts: Distribution) -> Floats:
    """Return the targets of these rows, with each censored one drawn from its value upwards."""
    y = sample.y[rows]
    if sample.censored is None or not (censored := sample.censored[rows]).any():
        return y
    basis = forecasts.basis
    # An exact target on a mass or a grid has a range of scores too.
    low, high = (
        ndtri(basis.level(forecasts.coordinate(y, strict))).clip(-_FARTHEST, _FARTHEST)
        for strict in (True, False)
    )
    columns = [] if sample.groups is None else list(sample.groups[rows].T)
    z = _joint_scores(low, np.where(censored, _FARTHEST, high), columns)
    drawn = forecasts.at(basis.coordinate(ndtr(z)))
    return np.where(censored, np.maximum(drawn, y), y)


def _joint_scores(low: Floats, high: Floats, columns: list[Indices]) -> Floats:
    """Return a draw of each z within its range, given the ranges of the others in its groups."""
    rng = np.random.default_rng(0)
    columns = [np.unique(each, return_inverse=True)[1] for each in columns]
    columns = [codes for codes in columns if codes.max() + 1 < len(codes)]
    effects = np.zeros((len(columns), len(low)))
    variances = np.full(len(columns), 1 / (len(columns) + 1))
    own_variance = 1 - variances.sum()
    for _ in range(_SWEEPS if columns else 1):
        centres, sd = effects.sum(axis=0), np.sqrt(own_variance)
        start, stop = (low - centres) / sd, (high.clip(low) - centres) / sd
        own = NormalBasis().drawn_between(start, stop, 1 - rng.uniform(size=len(low)))
        z = (centres + sd * own).clip(low, high)
        for k, codes in enumerate(columns):
            precisions = np.bincount(codes) / own_variance + 1 / variances[k]
            left = np.bincount(codes, z - effects.sum(axis=0) + effects[k])
            factors = rng.normal(left / own_variance / precisions, precisions**-0.5)
            effects[k], variances[k] = factors[codes], np.mean(factors**2)
        own_variance = max(np.mean((z - effects.sum(axis=0)) ** 2), 1e-6)
    return z
