"""Split-conformal intervals from a nested family that never saturates.

Step t of the family, for t = 0 to 99, is the model's central interval of t% coverage. Between
steps it is linear. Past the last, each end moves on in proportion to its distance from the
median, so every finite target is reached at a finite step. A calibration row's score is the
first step that covers it.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import Bounds, Floats

# Gives the rows' quantiles at some levels.
Quantiles: TypeAlias = Callable[[Floats], Floats]

# Ends are moved out by this share of their growth rate, so that rounding cannot uncover a tie.
_SLACK = 1e-9


@saved_as("conformal", "least_growth", "scores", "last_step", "shared_growth")
@dataclass(frozen=True)
class Conformal:
    """The nested family, and the sorted scores of the calibration rows."""

    #: A side that has no width, as at a bound, must still be able to grow: by this much a step,
    #: plus `shared_growth` of the whole width.
    least_growth: float
    scores: Floats = field(default_factory=lambda: np.empty(0))
    last_step: int = 99
    shared_growth: float = 0.1

    def calibrated(self, scores: Floats) -> "Conformal":
        """Return this family with the scores of its calibration rows."""
        return replace(self, scores=np.sort(scores))

    def _reaches(self, quantiles: Quantiles, steps: Floats) -> tuple[Floats, Floats]:
        """Return the negated lower and the upper ends, (2, n, steps), and their rates of growth.

        `steps` is increasing, starts at 0 and stops at the last step.
        """
        table = quantiles(0.5 + np.concatenate([-steps, steps]) / 200)
        reaches = np.stack([-table[:, : len(steps)], table[:, len(steps) :]])
        halves = np.maximum(reaches[:, :, -1] - reaches[:, :, 0], 0)
        return reaches, halves + self.shared_growth * halves.sum(axis=0) + self.least_growth

    def score(self, quantiles: Quantiles, y: Floats) -> Floats:
        """Return the first step at which each row's interval holds its target."""
        reaches, growth = self._reaches(quantiles, np.arange(self.last_step + 1.0))
        goals = np.stack([-y, y])
        short = (reaches < goals[:, :, None]).sum(axis=2)
        before, after = (
            np.take_along_axis(reaches, step.clip(0, self.last_step)[:, :, None], axis=2)[:, :, 0]
            for step in (short - 1, short)
        )
        rate = np.where(after > before, after - before, growth)
        return np.where(short > 0, short - 1 + (goals - before) / rate, 0).max(axis=0)

    def threshold(self, coverage: float) -> float:
        """Return the step whose intervals cover new rows with at least this probability."""
        count = len(self.scores)
        rank = max(math.ceil((count + 1) * coverage - 1e-9), 1)
        if rank <= count:
            return float(self.scores[rank - 1])
        warnings.warn(
            f"coverage={coverage:g} needs at least {math.ceil(coverage / (1 - coverage) - 1e-9)} "
            f"calibration rows, and conformalize was given {count}. The intervals are the bounds, "
            "or infinite. Call conformalize with more rows, or lower coverage.",
            stacklevel=3,
        )
        return math.inf

    def intervals(self, quantiles: Quantiles, step: float, bounds: Bounds) -> Floats:
        """Return the family's intervals at a step."""
        whole = math.floor(min(step, self.last_step))
        steps = np.array([0.0, whole, min(whole + 1, self.last_step), self.last_step])
        reaches, growth = self._reaches(quantiles, steps)
        rate = growth if whole == self.last_step else reaches[:, :, 2] - reaches[:, :, 1]
        ends = reaches[:, :, 1] + (step - whole) * rate
        ends += _SLACK * growth + 1e-15 * np.abs(ends)
        return np.column_stack([-ends[0], ends[1]]).clip(*bounds)
