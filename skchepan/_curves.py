"""Row-wise solves on quantile curves: location + weights · basis, clipped to bounds."""

from collections.abc import Callable

import numpy as np

from ._basis import Basis
from ._typing import UNBOUNDED, Bounds, Floats, Indices

_MAX_ITERATIONS = 120
_PURE_NEWTON_ITERATIONS = 10


def combine(weights: Floats, functions: Floats) -> Floats:
    """Weight the functions of column i by row i of `weights`."""
    return np.einsum("nm,mn->n", weights, functions)


def _find_roots(
    gap_and_slope: Callable[[Floats, Indices], tuple[Floats, Floats]],
    start: Floats,
    bracket: tuple[Floats, Floats],
    tolerance: Floats,
) -> Floats:
    """Solve many increasing equations by Newton's method, bisecting where it strays or stalls."""
    roots, (low, high) = start.copy(), bracket
    active = np.arange(len(roots))
    for iteration in range(_MAX_ITERATIONS):
        if not len(active):
            break
        x = roots[active]
        gap, slope = gap_and_slope(x, active)
        low, high = np.where(gap < 0, x, low), np.where(gap < 0, high, x)
        with np.errstate(all="ignore"):
            newton = x - gap / slope
        converged = np.abs(newton - x) <= tolerance[active]
        trusted = (low <= newton) & (newton <= high)
        if iteration >= _PURE_NEWTON_ITERATIONS and iteration % 2:
            trusted[:] = False
        roots[active] = np.where(trusted | converged, newton, (low + high) / 2)
        going = ~converged & (high - low > tolerance[active])
        active, low, high = active[going], low[going], high[going]
    return roots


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
    z[inner] = _find_roots(gap_and_slope, guess, (low, high), np.full(len(inner), 1e-9))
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
        return location + weights @ basis.statistic("mean"), np.ones(len(location))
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
    unclipped = means - weights @ basis.statistic("mean")
    if bounds == UNBOUNDED:
        return unclipped
    bottom, top = (weights @ basis.grid[1][:, [0, -1]]).T
    low = bounds[0] - top if np.isfinite(bounds[0]) else unclipped
    high = bounds[1] - bottom if np.isfinite(bounds[1]) else unclipped

    def gap_and_slope(x: Floats, active: Indices) -> tuple[Floats, Floats]:
        mean, inside = clipped_mean(basis, x, weights[active], bounds)
        return mean - means[active], inside

    tolerance = 1e-7 * weights.sum(axis=1) + 4 * np.spacing(np.abs(means))
    return _find_roots(gap_and_slope, np.clip(unclipped, low, high), (low, high), tolerance)
