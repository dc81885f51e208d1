"""A nested family of intervals, from which conformal prediction picks one.

Each member has a number, its step. From -99 to 99, the upper limit of step t is the model's
quantile at the level 0.5 + t / 200, and the lower limit is its mirror image. So the two make the
central interval of t% coverage. Between whole steps the limits are linear.

Past step 99 the limits go on, so that every finite target is reached. Each step moves a limit out
by the half-width of the row's own curve. That is taken before masses, bounds or a grid, which can
make a row's interval a single point. After step 100, no row grows more slowly than a typical one.
So a miss never needs many steps unless it is large both for its row and for the table.

Arrays here have the lower side first, negated, so that both sides rise with the step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._curves.curves import Curves
from .._inputs.parts import saved_as
from .._inputs.types import Floats, Mask


class Forecasts(NamedTuple):
    """What the family needs to know of a block of rows."""

    #: Gives their quantiles at some levels, before any rounding to a grid.
    quantiles: Callable[[Floats], Floats]
    curves: Curves


@saved_as("nested limits", "least_growth", "last_step", "slack")
@dataclass(frozen=True)
class NestedLimits:
    """Turns steps into limits, and targets into the first step that holds them."""

    #: A typical row's half-width.
    least_growth: float
    last_step: int = 99
    #: Limits move out by this share of their own growth, so that another machine's float32
    #: rounding cannot uncover a tie.
    slack: float = 1e-4

    @classmethod
    def for_errors_of(cls, mean_error: float) -> "NestedLimits":
        """Return the family for a model whose predictions miss by this much on average."""
        # A normal 99% interval reaches about three mean errors each way.
        return cls(least_growth=3 * mean_error)

    def scores(self, rows: Forecasts, targets: Floats) -> Floats:
        """Return the first steps, (2, n), at which the two limits reach their targets, (2, n)."""
        last = self.last_step
        table = limits_at(rows, np.arange(-last, last + 1.0))
        goals = np.stack([-targets[0], targets[1]])
        steps_short = (table < goals[:, :, None]).sum(axis=2)
        start, stop = (steps_short - 1).clip(0), steps_short.clip(max=2 * last)
        before, after = (
            np.take_along_axis(table, at[..., None], 2)[..., 0] for at in (start, stop)
        )
        gaps, between_steps = goals - before, after > before

        first, later = self._growth_beyond(rows, upwards=steps_short > 0)
        within_first = np.minimum(np.abs(gaps), first)
        beyond = np.sign(gaps) * (within_first / first + (np.abs(gaps) - within_first) / later)
        along = gaps / np.where(between_steps, after - before, 1)
        return start - last + np.where(between_steps, along, beyond)

    def limits(self, rows: Forecasts, steps: Floats, masses: Floats) -> Floats:
        """Return the lower and upper limits, (n, 2), at each row's step."""
        last, held = self.last_step, steps.clip(-self.last_step, self.last_step)
        whole = np.floor(held)
        following = np.minimum(whole + 1, last)
        needed = np.union1d(np.abs([whole, following]), [0, last])
        needed = np.concatenate([-needed[:0:-1], needed])
        table, each_row = limits_at(rows, needed), np.arange(len(steps))
        before, after = (table[:, each_row, needed.searchsorted(at)] for at in (whole, following))
        ends = before + (held - whole) * (after - before)

        first, later = self._growth_beyond(rows, upwards=steps >= -last)
        beyond = np.abs(steps - held)
        ends += np.sign(steps) * (first * np.minimum(beyond, 1) + later * (beyond - 1).clip(0))
        # A limit that is on one of the point masses is exact already.
        exact = np.isin(ends * [[-1], [1]], masses)
        ends += ~exact * (self.slack * first + 1e-15 * np.abs(ends))
        return np.column_stack([0.0 - ends[0], ends[1]])

    def growth(self, rows: Forecasts) -> tuple[Floats, Floats]:
        """Return how far each limit, (2, n), moves in the first step past the last, and later."""
        tail = 0.5 - self.last_step / 200
        reach = np.abs(rows.curves.basis.at_levels(np.array([tail, 1 - tail])))
        half_widths = (rows.curves.weights @ reach).T + 1e-300
        return half_widths, np.maximum(half_widths, self.least_growth)

    def _growth_beyond(self, rows: Forecasts, upwards: Mask) -> list[Floats]:
        """Below the first step, a limit has passed the median, and moves as the other one does."""
        return [np.where(upwards, each, each[::-1]) for each in self.growth(rows)]


def limits_at(rows: Forecasts, steps: Floats) -> Floats:
    """Return the limits, (2, n, steps), at whole steps that rise and are symmetric about 0."""
    quantiles = rows.quantiles(0.5 + steps / 200)
    return np.stack([-quantiles[:, ::-1], quantiles])
