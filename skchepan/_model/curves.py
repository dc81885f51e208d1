"""Row-wise solves on quantile curves: location + weights · basis, clipped to bounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import UNBOUNDED, Bounds, Floats, Indices
from .._math.bases import Basis
from .._math.roots import find_roots

_CACHED_VALUES = 131_072


@saved_as("curves", "basis", "location", "weights", "bounds")
@dataclass
class Curves:
    """One quantile curve per row."""

    basis: Basis
    #: The medians before clipping, (n,), and the weights of the basis, (n, basis.size).
    location: Floats
    weights: Floats
    bounds: Bounds

    def take(self, rows: Any) -> "Curves":
        """Return the curves of some rows."""
        return Curves(self.basis, self.location[rows], self.weights[rows], self.bounds)

    def mean(self) -> Floats:
        """Return the means after clipping."""
        return clipped_mean(self.basis, self.location, self.weights, self.bounds)[0]

    def quantiles(self, taus: Floats) -> Floats:
        """Return every row's quantiles at the same levels, in the order given."""
        levels, order = np.unique(taus, return_inverse=True)
        table = self.basis.at_levels(levels)
        result = np.empty((len(self.location), len(taus)))
        for rows in blocks(len(result), _CACHED_VALUES // len(taus)):
            part = self.weights[rows] @ table
            part += self.location[rows, None]
            # The curve is increasing; this only removes rounding between very close levels.
            if (part[:, 1:] < part[:, :-1]).any():
                np.maximum.accumulate(part, axis=1, out=part)
            part.take(order, axis=1, out=result[rows], mode="clip")
        if self.basis.open_below:
            result[:, taus == 0] = -np.inf
        if self.basis.open_above:
            result[:, taus == 1] = np.inf
        return result if self.bounds == UNBOUNDED else np.clip(result, *self.bounds, out=result)


def combine(weights: Floats, functions: Floats) -> Floats:
    """Weight the functions of column i by row i of `weights`."""
    return np.einsum("nm,mn->n", weights, functions)


def invert(basis: Basis, weights: Floats, heights: Floats) -> Floats:
    """Return the coordinate where each row's curve, at location 0, reaches its height.

    It is infinite past a closed end.
    """
    grid, functions = basis.grid
    on_grid = weights @ functions
    passed = (on_grid <= heights[:, None]).sum(axis=1)
    right = np.clip(passed, 1, len(grid) - 1)
    rows = np.arange(len(heights))
    start, rise = on_grid[rows, right - 1], on_grid[rows, right] - on_grid[rows, right - 1]
    low, high = grid[right - 1], grid[right]
    # Past the grid an open end is linear, so this first guess is already exact there.
    with np.errstate(all="ignore"):
        z = low + (high - low) * ((heights - start) / rise)
    below, above = passed == 0, passed == len(grid)
    if not basis.open_below:
        z[below] = -np.inf
    if not basis.open_above:
        z[above] = np.inf

    inner = np.flatnonzero(~below & ~above)

    def gap_and_slope(x: Floats, active: Indices) -> tuple[Floats, Floats]:
        values, slopes = basis.values_and_slopes(x)
        chosen = weights[inner[active]]
        return combine(chosen, values) - heights[inner[active]], combine(chosen, slopes)

    low, high = low[inner], high[inner]
    guess = np.fmax(low, np.fmin(z[inner], high))
    z[inner] = find_roots(gap_and_slope, guess, (low, high), np.full(len(inner), 1e-9))
    return z


def bound_coordinates(
    basis: Basis, location: Floats, weights: Floats, bounds: Bounds
) -> tuple[Floats, Floats]:
    """Return the coordinates where each curve leaves the lower bound and meets the upper one."""
    low, high = (
        invert(basis, weights, end - location) if np.isfinite(end) else np.full(len(location), end)
        for end in bounds
    )
    return low, high


def clipped_mean(
    basis: Basis, location: Floats, weights: Floats, bounds: Bounds
) -> tuple[Floats, Floats]:
    """Return each clipped curve's mean, and its probability strictly inside the bounds."""
    if bounds == UNBOUNDED:
        return location + weights @ basis.means, np.ones(len(location))
    z_low, z_high = bound_coordinates(basis, location, weights, bounds)
    masses = basis.level(z_low), basis.level(-z_high)
    inside = 1 - masses[0] - masses[1]
    mean = location * inside + combine(weights, basis.integrals(z_high) - basis.integrals(z_low))
    for end, mass in zip(bounds, masses, strict=True):
        if np.isfinite(end):
            mean += end * mass
    return np.clip(mean, *bounds), inside


def location_for_mean(basis: Basis, weights: Floats, bounds: Bounds, means: Floats) -> Floats:
    """Return the locations that give clipped curves these means, all strictly inside the bounds."""
    unclipped = means - weights @ basis.means
    if bounds == UNBOUNDED:
        return unclipped
    bottom, top = (weights @ basis.grid[1][:, [0, -1]]).T
    low = bounds[0] - top if np.isfinite(bounds[0]) else unclipped
    high = bounds[1] - bottom if np.isfinite(bounds[1]) else unclipped

    def gap_and_slope(x: Floats, active: Indices) -> tuple[Floats, Floats]:
        mean, inside = clipped_mean(basis, x, weights[active], bounds)
        return mean - means[active], inside

    tolerance = 1e-7 * weights.sum(axis=1) + 4 * np.spacing(np.abs(means))
    return find_roots(gap_and_slope, np.clip(unclipped, low, high), (low, high), tolerance)
