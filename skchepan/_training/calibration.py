"""The correction, the same for all rows, that makes held-out targets fall at the right levels."""

from dataclasses import replace

import numpy as np

from .._inputs.types import UNBOUNDED, Floats
from .._laws.curves import Curves, rough_coordinates
from .._math.bases import ChebyshevBasis
from .._math.shape_fit import Shape, fit_shape
from .task import Outcomes

# Each round draws anew the targets that are known only to lie in a range.
_ROUNDS, _ROUNDS_WITH_RANGES = 2, 5


def recalibrate(
    curves: Curves, outcomes: Outcomes, pinned_level: float | None, rng: np.random.Generator
) -> tuple[ChebyshevBasis, float, Floats]:
    """Return a basis with refitted tails, a shift, and what to add to every row's log weights.

    Each target is carried, at its own level, to the rows' typical curve. A curve is fitted to
    those values, and its difference from the typical one is the correction.
    """
    basis, shift, change = curves.basis, 0.0, np.zeros(curves.basis.size)
    assert isinstance(basis, ChebyshevBasis)
    typical = np.exp(np.average(np.log(curves.weights), axis=0, weights=outcomes.weights))
    size = np.ptp(typical @ basis.at_levels(np.array([0.25, 0.75])))
    ranged = outcomes.low < outcomes.high
    for _ in range(_ROUNDS_WITH_RANGES if ranged.any() else _ROUNDS):
        weights, now = (
            curves.weights * np.exp(change),
            Shape(basis, 0.0, typical * np.exp(change) / size),
        )
        location = curves.location + shift
        if pinned_level is not None:
            at_level = basis.at_levels(np.array([pinned_level]))[:, 0]
            location = curves.location - weights @ at_level
            now = replace(now, median=-float(now.weights @ at_level))
        moved = Curves(basis, location, weights, UNBOUNDED)
        z = rough_coordinates(moved, outcomes.high)
        ends = (
            basis.level(rough_coordinates(moved.take(ranged), outcomes.low[ranged])),
            basis.level(z[ranged]),
        )
        z[ranged] = basis.coordinate(ends[0] + rng.uniform(size=ranged.sum()) * (ends[1] - ends[0]))
        grid, functions = basis.grid
        values = now.median + np.interp(z, grid, now.weights @ functions)
        fitted = fit_shape(basis, values, outcomes.weights, pinned_level)
        basis, change = fitted.basis, np.log(fitted.weights * size / typical)
        shift += size * fitted.median
    return basis, shift, change
