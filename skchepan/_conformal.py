"""Split-conformal intervals from a nested family that never saturates.

Step t of the family, for t = 0 to 99, is the model's central interval of t% coverage. Between
steps it is linear. Past the last, each end moves on in proportion to its distance from the
median, so every finite target is reached at a finite step. A calibration row's score is the
first step that covers it.
"""

import math
import warnings
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ._typing import Bounds, Floats

# Gives the rows' quantiles at some levels.
Quantiles: TypeAlias = Callable[[Floats], Floats]

_LAST_STEP = 99
# A calibrated model has a median score of 50.
SUSPICIOUS_MEDIAN = 40
# Ends are moved out by this share of their growth rate, so that rounding cannot uncover a tie.
_SLACK = 1e-9


def _reaches(quantiles: Quantiles, steps: Floats, scale: float) -> tuple[Floats, Floats]:
    """Return the negated lower and the upper ends, (2, n, steps), and their rates of growth.

    `steps` is increasing, starts at 0 and stops at the last step.
    """
    table = quantiles(0.5 + np.concatenate([-steps, steps]) / 200)
    reaches = np.stack([-table[:, : len(steps)], table[:, len(steps) :]])
    halves = np.maximum(reaches[:, :, -1] - reaches[:, :, 0], 0)
    # A side that has no width, as at a bound, must still be able to grow.
    return reaches, halves + 0.1 * halves.sum(axis=0) + 1e-3 * scale


def scores(quantiles: Quantiles, y: Floats, scale: float) -> Floats:
    """Return the first step at which each row's interval holds its target."""
    reaches, growth = _reaches(quantiles, np.arange(_LAST_STEP + 1.0), scale)
    goals = np.stack([-y, y])
    short = (reaches < goals[:, :, None]).sum(axis=2)
    before, after = (
        np.take_along_axis(reaches, step.clip(0, _LAST_STEP)[:, :, None], axis=2)[:, :, 0]
        for step in (short - 1, short)
    )
    rate = np.where(after > before, after - before, growth)
    return np.where(short > 0, short - 1 + (goals - before) / rate, 0).max(axis=0)


def threshold(sorted_scores: Floats, coverage: float) -> float:
    """Return the step whose intervals cover new rows with at least this probability."""
    count = len(sorted_scores)
    rank = max(math.ceil((count + 1) * coverage - 1e-9), 1)
    if rank <= count:
        return float(sorted_scores[rank - 1])
    warnings.warn(
        f"coverage={coverage:g} needs at least {math.ceil(coverage / (1 - coverage) - 1e-9)} "
        f"calibration rows, and conformalize was given {count}. The intervals are the bounds, or "
        "infinite. Call conformalize with more rows, or lower coverage.",
        stacklevel=3,
    )
    return math.inf


def intervals(quantiles: Quantiles, step: float, scale: float, bounds: Bounds) -> Floats:
    """Return the family's intervals at a step."""
    whole = math.floor(min(step, _LAST_STEP))
    steps = np.array([0.0, whole, min(whole + 1, _LAST_STEP), _LAST_STEP])
    reaches, growth = _reaches(quantiles, steps, scale)
    rate = growth if whole == _LAST_STEP else reaches[:, :, 2] - reaches[:, :, 1]
    ends = reaches[:, :, 1] + (step - whole) * rate
    ends += _SLACK * growth + 1e-15 * np.abs(ends)
    return np.column_stack([-ends[0], ends[1]]).clip(*bounds)
