"""Held-out targets as the copula's z, from which correlations are estimated."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import norm

from .._fit.out_of_fold import OutOfFold
from .._inputs.types import Floats, Indices

# Further out, one row would decide a correlation.
_FARTHEST = 4.0


def normal_scores(out_of_fold: OutOfFold, rows: Indices) -> tuple[Floats, float]:
    """Return the rows' expected z at a mean square of 1, and the reliability of those.

    A target that is censored, on a mass or on a grid only gives a range of z. That shrinks a
    correlation by the root of the share of z's variance that the ranges show (Spearman 1904).
    """
    sample, forecasts = out_of_fold.sample, out_of_fold.forecast(rows).simplified()
    below, through = (
        forecasts.basis.level(forecasts.coordinate(sample.y[rows], strict))
        for strict in (True, False)
    )
    if sample.censored is not None:
        through[sample.censored[rows]] = 1
    low, high = ndtri([below, through]).clip(-_FARTHEST, _FARTHEST)
    is_exact, chances = high - low < 1e-3, np.maximum(norm.cdf(high) - norm.cdf(low), 1e-300)
    # The first two moments of a truncated normal.
    means = np.where(is_exact, low, (norm.pdf(low) - norm.pdf(high)) / chances)
    squares = 1 + (low * norm.pdf(low) - high * norm.pdf(high)) / chances
    shown, whole = np.mean(means**2) + 1e-12, np.mean(np.where(is_exact, low**2, squares)) + 1e-12
    return means / np.sqrt(shown), float(min(shown / whole, 1))
