"""Row-wise solves on quantile curves: location + weights · basis, clipped to bounds."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import UNBOUNDED, Bounds, Floats, Indices
from .._math.bases import Basis
from .._math.roots import find_roots

# Products this small stay in cache, and on the thread that asks for them.
_CACHED_VALUES = 6400
_LEVEL_BLOCK = 2048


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

    def quantiles(self, taus: Floats) -> Floats:
        """Return every row's quantiles at the same levels, in the order given."""
        levels, order = np.unique(taus, return_inverse=True)
        result = np.empty((len(self.location), len(levels)))
        for columns in blocks(len(levels), _LEVEL_BLOCK):
            table = _table(self.basis, levels[columns].tobytes())
            for rows in blocks(len(result), _CACHED_VALUES // table.shape[1]):
                part = np.matmul(self.weights[rows], table, out=result[rows, columns])
                part += self.location[rows, None]
        # The curve is increasing; this only removes rounding between very close levels.
        if (result[:, 1:] < result[:, :-1]).any():
            np.maximum.accumulate(result, axis=1, out=result)
        if not np.array_equal(levels, taus):
            result = result[:, order]
        if self.basis.open_below:
            result[:, taus == 0] = -np.inf
        if self.basis.open_above:
            result[:, taus == 1] = np.inf
        return result if self.bounds == UNBOUNDED else np.clip(result, *self.bounds, out=result)


@lru_cache(maxsize=16)
def _table(basis: Basis, levels: bytes) -> Floats:
    """A service asks for the same levels at every call."""
    return basis.at_levels(np.frombuffer(levels))


def combine(weights: Floats, functions: Floats) -> Floats:
    """Weight the functions of column i by row i of `weights`."""
    return np.einsum("nm,mn->n", weights, functions)


def _bracket(
    basis: Basis, weights: Floats, heights: Floats
) -> tuple[Floats, Floats, Floats, Indices]:
    """Return a first guess at `invert`, the grid points around it, and how many are below it."""
    grid, functions = basis.grid
    on_grid = weights @ functions
    passed = (on_grid <= heights[:, None]).sum(axis=1)
    right = np.clip(passed, 1, len(grid) - 1)
    rows = np.arange(len(heights))
    start, rise = on_grid[rows, right - 1], on_grid[rows, right] - on_grid[rows, right - 1]
    low, high = grid[right - 1], grid[right]
    # Past the grid an open end is linear, so this first guess is already exact there.
    with np.errstate(all="ignore"):
        return low + (high - low) * ((heights - start) / rise), low, high, passed


def rough_coordinates(curves: Curves, y: Floats) -> Floats:
    """Return finite coordinates at which the unclipped curves come close to y."""
    z, low, high, _ = _bracket(curves.basis, curves.weights, y - curves.location)
    return np.fmax(low, np.fmin(z, high))


def invert(basis: Basis, weights: Floats, heights: Floats) -> Floats:
    """Return the coordinate where each row's curve, at location 0, reaches its height.

    It is infinite past a closed end.
    """
    z, low, high, passed = _bracket(basis, weights, heights)
    below, above = passed == 0, passed == len(basis.grid[0])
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
