"""Scores of intervals and quantiles, on plain arrays. For searches, see :mod:`skchepan.scorers`."""

import numpy as np
from numpy.typing import ArrayLike

from ._curves.scores import pinball
from ._inputs.checks import (
    check_coverage,
    check_intervals,
    check_levels,
    check_quantiles,
    check_target,
    check_weights,
)
from ._inputs.types import Floats

__all__ = [
    "calibration_curve",
    "calibration_error",
    "crps",
    "interval_score",
    "mpiw",
    "picp",
    "pinball_loss",
]


def _mean(values: Floats, sample_weight: ArrayLike | None) -> Floats:
    """Average over rows. Those of zero weight are dropped, since their values may be infinite."""
    weights = check_weights(sample_weight, len(values))
    if not len(values):
        raise ValueError("There are no rows to score. Pass at least one.")
    return np.average(values[weights > 0], axis=0, weights=weights[weights > 0])


def _paired(y: ArrayLike, quantiles: ArrayLike, taus: ArrayLike) -> tuple[Floats, Floats, Floats]:
    target, levels = check_target(y), check_levels(taus)
    return target, check_quantiles(quantiles, len(target), len(levels)), levels


def _marginal_crps(y: Floats, weights: Floats) -> float:
    """Return the CRPS of y's own distribution, the integral of F(1 - F)."""
    order = np.flatnonzero(weights)[np.argsort(y[weights > 0])]
    below = np.cumsum(weights[order])[:-1] / weights.sum()
    return float(np.diff(y[order]) @ (below * (1 - below)))


def picp(y: ArrayLike, intervals: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Return the prediction interval coverage probability: the share of lower ≤ y ≤ upper.

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets.
    intervals : array-like of shape (n, 2)
        Lower and upper ends.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    float
        A fraction, which should be near the nominal coverage.

    Examples
    --------
    >>> picp([1, 5], [[0, 1], [0, 4]])
    0.5
    """
    target = check_target(y)
    lower, upper = check_intervals(intervals, len(target)).T
    return float(_mean(1.0 * ((lower <= target) & (target <= upper)), sample_weight))


def mpiw(intervals: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean prediction interval width.

    Parameters
    ----------
    intervals : array-like of shape (n, 2)
        Lower and upper ends.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    float
        The mean of upper - lower.
    """
    lower, upper = check_intervals(intervals).T
    return float(_mean(upper - lower, sample_weight))


def interval_score(
    y: ArrayLike, intervals: ArrayLike, coverage: float, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the mean Winkler score: width + 2 / (1 - coverage) × distance outside the interval.

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets.
    intervals : array-like of shape (n, 2)
        Lower and upper ends of central intervals.
    coverage : float
        Their nominal coverage, strictly between 0 and 1.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    float
        The score, in the target's units. Lower is better.
    """
    target = check_target(y)
    lower, upper = check_intervals(intervals, len(target)).T
    miss = np.maximum(lower - target, 0) + np.maximum(target - upper, 0)
    return float(_mean(upper - lower + 2 * miss / (1 - check_coverage(coverage)), sample_weight))


def calibration_curve(
    y: ArrayLike, quantiles: ArrayLike, taus: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Floats:
    """Return the share of targets strictly below the quantile at each level (the paper's Eq. 22).

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets.
    quantiles : array-like of shape (n, k)
        Predicted quantiles.
    taus : array-like of shape (k,)
        Their levels.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    ndarray of shape (k,)
        The shares, which should be near ``taus`` if the target has no ties.
    """
    target, table, _ = _paired(y, quantiles, taus)
    return _mean(1.0 * (target[:, None] < table), sample_weight)


def calibration_error(
    y: ArrayLike, quantiles: ArrayLike, taus: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the mean distance of each level τ from [share of y < q, share of y ≤ q].

    Without ties this is the mean absolute gap of :func:`calibration_curve`. With ties, such as
    many zeros, the interval keeps a true model from scoring worse than a wrong one.

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets.
    quantiles : array-like of shape (n, k)
        Predicted quantiles.
    taus : array-like of shape (k,)
        Their levels.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    float
        The error, from 0 to 1. Lower is better.
    """
    target, table, levels = _paired(y, quantiles, taus)
    below = _mean(1.0 * (target[:, None] < table), sample_weight)
    at_most = _mean(1.0 * (target[:, None] <= table), sample_weight)
    return float(np.abs(levels - levels.clip(below, at_most)).mean())


def pinball_loss(
    y: ArrayLike, quantiles: ArrayLike, taus: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the mean over rows and levels of (y - q)(τ - [y < q]).

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets.
    quantiles : array-like of shape (n, k)
        Predicted quantiles.
    taus : array-like of shape (k,)
        Their levels.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    float
        The loss, in the target's units. Lower is better.
    """
    return float(_mean(pinball(*_paired(y, quantiles, taus)), sample_weight).mean())


def crps(
    y: ArrayLike, quantiles: ArrayLike, taus: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the continuous ranked probability score, 2 ∫ pinball loss dτ, from quantiles.

    Each level stands for the part of [0, 1] that is nearest to it, so levels may be unevenly
    spaced. At the midpoints ``(np.arange(k) + 0.5) / k`` this is twice :func:`pinball_loss`.

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets.
    quantiles : array-like of shape (n, k)
        Predicted quantiles. Use enough levels to span the distribution, such as 100.
    taus : array-like of shape (k,)
        Their levels.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    float
        The mean score, in the target's units. Lower is better.
    """
    target, table, levels = _paired(y, quantiles, taus)
    distinct, first = np.unique(levels, return_index=True)
    shares = np.diff(np.concatenate([[0], (distinct[1:] + distinct[:-1]) / 2, [1]]))
    return float(2 * _mean(pinball(target, table, levels), sample_weight)[first] @ shares)
