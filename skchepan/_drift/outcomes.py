"""Outcomes that only give a range: those that are censored, on a bound or on a grid.

Each is replaced by a draw from what would now be served, within its range. If that is right, the
draws are as the true outcomes would be. If it is wrong, the ranges pull it towards the truth.
"""

import numpy as np

from .._curves.continuous import Continuous
from .._curves.curves import Curves
from .._curves.distribution import Distribution
from .._curves.hurdle import Hurdle
from .._inputs.types import Floats, Mask

# The multiples of each are evenly spread draws. A row may need both.
_GOLDEN, _SILVER = (np.sqrt(5) - 1) / 2, np.sqrt(2) - 1


def completed(served: Distribution, y: Floats, censored: Mask, first_row: int) -> Floats:
    """Return the outcomes, with each censored one drawn from its value upwards, masses and all."""
    return served.completed(y, censored, (first_row + 0.5 + np.flatnonzero(censored)) * _SILVER % 1)


def ranges_of(y: Floats, forecast: Hurdle) -> Floats:
    """Return the ends, (2, n), of the range that each outcome stands for, under any link."""
    bounds, step = forecast.curves.bounds, forecast.grid.step if forecast.grid else 0.0
    low, high = y - step / 2, y + step / 2
    ends = np.where(low <= bounds[0], -np.inf, low), np.where(high >= bounds[1], np.inf, high)
    return np.array([forecast.curves.latent(end) for end in ends])


def imputed(curves: Curves, ends: Floats, first_row: int) -> Floats:
    """Draw each target from its curve within its cell, so that ties count in proportion.

    This is the randomised probability integral transform. The draws are evenly spread, and depend
    only on the rows' numbers in the stream, so that an update can be repeated.
    """
    draws = (first_row + 0.5 + np.arange(ends.shape[1])) * _GOLDEN % 1
    start, stop = map(curves.rough_coordinates, ends)
    z = curves.basis.drawn_between(start, stop, 1 - draws)
    return Continuous(curves).at(z).clip(*ends)
