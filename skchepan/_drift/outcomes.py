"""Outcomes that only give a range: those that are censored, on a bound or on a grid.

Each is replaced by a draw from what would now be served, within its range. If that is right, the
draws are as the true outcomes would be. If it is wrong, the ranges pull it towards the truth.
"""

import numpy as np
from scipy.special import expit

from .._curves.curves import Curves
from .._curves.distribution import Distribution
from .._curves.hurdle import Hurdle
from .._inputs.types import Floats, Mask

# The curve's own value is drawn from a table at these levels.
_IMPUTING_LEVELS = expit(np.sinh(np.linspace(-2.8, 2.8, 49)))
# The multiples of each are evenly spread draws. A row may need both.
_GOLDEN, _SILVER = (np.sqrt(5) - 1) / 2, np.sqrt(2) - 1


def completed(served: Distribution, y: Floats, censored: Mask, first_row: int) -> Floats:
    """Return the outcomes, with each censored one drawn from its value upwards, masses and all."""
    rows, basis, result = np.flatnonzero(censored), served.basis, y.copy()
    open_rows = served.take(rows)
    at_least = basis.level(-open_rows.coordinate(y[rows], strict=True))
    above = at_least * ((first_row + 0.5 + rows) * _SILVER % 1)
    drawn = open_rows.at(-basis.coordinate(above.clip(1e-300)))
    result[rows] = np.maximum(drawn, y[rows])
    return result


def ranges_of(y: Floats, forecast: Hurdle) -> Floats:
    """Return the ends, (2, n), of the range that each outcome stands for."""
    bounds, step = forecast.curves.bounds, forecast.grid.step if forecast.grid else 0.0
    low, high = y - step / 2, y + step / 2
    return np.array(
        [np.where(low <= bounds[0], -np.inf, low), np.where(high >= bounds[1], np.inf, high)]
    )


def imputed(curves: Curves, ends: Floats, first_row: int) -> Floats:
    """Draw each target from its curve within its cell, so that ties count in proportion.

    This is the randomised probability integral transform. The draws are evenly spread, and depend
    only on the rows' numbers in the stream, so that an update can be repeated.
    """
    quantiles = curves.location[:, None] + curves.weights @ curves.basis.at_levels(_IMPUTING_LEVELS)
    rows, last = np.arange(len(quantiles)), len(_IMPUTING_LEVELS) - 1
    right = (quantiles < ends[:, :, None]).sum(axis=2).clip(1, last)
    start, stop = quantiles[rows, right - 1], quantiles[rows, right]
    along = (ends.clip(start, stop) - start) / np.maximum(stop - start, 1e-300)
    low, high = _IMPUTING_LEVELS[right - 1] + along * (
        _IMPUTING_LEVELS[right] - _IMPUTING_LEVELS[right - 1]
    )

    draws = (first_row + 0.5 + rows) * _GOLDEN % 1
    places = np.interp(low + draws * (high - low), _IMPUTING_LEVELS, np.arange(last + 1))
    left = np.minimum(places.astype(np.intp), last - 1)
    start, stop = quantiles[rows, left], quantiles[rows, left + 1]
    return (start + (places - left) * (stop - start)).clip(*ends)
