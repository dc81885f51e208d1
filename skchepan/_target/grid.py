"""Deciding whether the target lies on an evenly spaced grid."""

from itertools import combinations

import numpy as np

from .._curves.grid import Grid
from .._inputs.types import Floats

# Past this mean error, in steps, no value holds more than about 4% of the probability.
_MOST_STEPS_OF_NOISE = 8.0
# Targets may have passed through float32.
_ROUNDING = 2e-7
# The share of the targets on no mass that may be strays, such as an imputed mean. The second
# applies only if no finer grid can be used, so that half stars, though rare, stay values.
_FEW_STRAYS, _MOST_STRAYS = 0.01, 0.1
_COMMONEST_VALUES = 5


def choose_grid(discrete: bool | str, y: Floats, masses: Floats, mean_error: float) -> Grid | None:
    """Return the grid that the `discrete` parameter asks for, given how far predictions miss."""
    if not discrete:
        return None
    usable = [
        (grid, strays)
        for grid, strays in _candidates(y, masses)
        if discrete is True or mean_error <= _MOST_STEPS_OF_NOISE * grid.step
    ]
    for most_strays in _FEW_STRAYS, _MOST_STRAYS:
        if fitting := [grid for grid, strays in usable if strays <= most_strays]:
            return max(fitting, key=lambda grid: grid.step)
    if discrete is True:
        shown = ", ".join(f"{value:.10g}" for value in np.unique(y)[:4])
        raise ValueError(
            f"discrete=True needs targets on an evenly spaced grid, but y, whose smallest values "
            f"are {shown}, lies on none. Round y to its step, or use discrete='auto' or False."
        )
    return None


def _candidates(y: Floats, masses: Floats) -> list[tuple[Grid, float]]:
    """Return the grids that the targets may lie on, each with the share of them that is off it.

    Besides the grid of all the values, those through two or three of the commonest are tried.
    """
    values, counts = np.unique(y, return_counts=True)
    exact = find_grid(values)
    found = [(exact, 0.0)] if exact else []
    commonest = np.argsort(-counts, kind="stable")[:_COMMONEST_VALUES]
    repeated = values[commonest[counts[commonest] > 1]]
    subsets = [*combinations(repeated, 2), *combinations(repeated, 3)]
    # Zeros beside a flat fee lie on a grid whatever the other values do, so they are no evidence.
    evidence = counts[~np.isin(values, masses)].sum()
    for rough in dict.fromkeys(find_grid(np.array(subset)) for subset in subsets):
        if rough is None or not rough.holds(masses).all():
            continue
        on_grid = rough.holds(values)
        strays = counts[~on_grid].sum() / evidence
        if 0 < strays <= _MOST_STRAYS and (grid := find_grid(values[on_grid])):
            found.append((grid, strays))
    return found


def find_grid(y: Floats) -> Grid | None:
    """Return the coarsest grid that holds every target, or None."""
    values = np.unique(y)
    whole = np.abs(values).max() < 2**53 and (values == np.round(values)).all()
    if whole and len(values) > 1:
        step = float(np.gcd.reduce(np.diff(values).astype(np.int64)))
        return Grid(float(values[0] % step), step)
    slack = _ROUNDING * np.abs(values).max()
    gaps = np.diff(values)
    gaps = gaps[gaps > 2 * slack]
    # In a sparse sample, even the nearest two values may be a few steps apart.
    for parts in range(1, 11 if len(gaps) else 1):
        if grid := _refine(values, gaps.min() / parts, slack):
            return grid
    return None


def _refine(values: Floats, rough: float, slack: float) -> Grid | None:
    """Return the grid whose step is about `rough`, if the values lie on it."""
    if rough < 20 * slack:
        return None
    counts = np.append(0, np.round(np.diff(values) / rough).cumsum())
    step = float((values[-1] - values[0]) / counts[-1])
    # Prefer the short decimals that the data were rounded to.
    for decimals in (*range(int(-np.log10(step)), int(-np.log10(step)) + 4), None):
        tried = step if decimals is None else round(step, decimals)
        if tried <= 0:
            continue
        origin = float(values[0] - tried * np.round(values[0] / tried))
        origin = origin if decimals is None else round(origin, decimals)
        if np.abs(origin + tried * np.round((values - origin) / tried) - values).max() <= 2 * slack:
            exact = (tried * 1024).is_integer() and (origin * 1024).is_integer()
            return Grid(origin, tried, decimals, 0.0 if exact else max(4 * slack / tried, 1e-6))
    return None
