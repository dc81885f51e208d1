"""Means of clipped or rounded curves, and the shifts that give them a required mean.

Prediction asks for these on every row, so they come from a fine table, not from inverting.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._inputs.rows import blocks
from .._inputs.threads import product
from .._inputs.types import UNBOUNDED, Floats
from .bases import FAR, Basis
from .continuous import quadrature
from .curves import CACHED_POINTS, Curves
from .grid import Grid
from .link import Link
from .roots import find_roots
from .rounded import mean_rounding_gain

_COARSE, _FINE = 32, 32
_FEW_ROWS = 4
# Rounding is first judged on so many times fewer chords.
_COARSER = 5


class _Side(NamedTuple):
    """Tables for one bound, as if it were the lower. Each has one row for each level."""

    #: Each function S of the basis, at the level τ.
    heights: Floats
    #: −E max(S − S(τ), 0): its expected excess over that height, negated so that it rises with τ.
    excesses: Floats
    #: 1 − τ, which is the slope of a curve's negated excess in its height.
    chances: Floats


def _side(basis: Basis, sign: int) -> _Side:
    if (_Side, sign) not in basis.tables:
        basis.tables[_Side, sign] = _tabulate(basis, sign)
    return basis.tables[_Side, sign]


def _tabulate(basis: Basis, sign: int) -> _Side:
    tail = np.concatenate(
        [np.linspace(FAR, 15, 16, endpoint=False), np.linspace(15, 7, 64, endpoint=False)]
    )
    edge = np.arcsin(np.sqrt(basis.level(np.array(-7.0))))
    body = np.sin(np.linspace(edge, np.pi / 2 - edge, _COARSE * _FINE + 1 - 2 * len(tail))) ** 2
    z = np.concatenate([-tail, basis.coordinate(body), tail[::-1]])
    heights, below = sign * basis.values(sign * z).T, basis.integrals(sign * z).T
    chances = basis.level(-z)
    beyond = basis.means - below if sign > 0 else -below
    return _Side(heights.copy(), np.ascontiguousarray(heights * chances[:, None] - beyond), chances)


def _follow(
    weights: Floats, keys: Floats, values: Floats, slopes: Floats, goals: Floats
) -> tuple[Floats, Floats]:
    """Return weights · values, and its slope, where weights · keys reaches each goal."""
    # A few rows search the whole table at once, and many narrow it down by halves.
    step = 1 if len(goals) <= _FEW_ROWS else _FINE
    cell = step * (product(weights, keys[step:-1:step].T) <= goals[:, None]).sum(axis=1)
    while step := step // 2:
        cell += step * (np.einsum("nf,nf->n", weights, keys[cell + step]) <= goals)
    ends = np.array([cell, cell + 1])
    (left, right), (first, last) = (
        np.einsum("nf,enf->en", weights, table[ends]) for table in (keys, values)
    )
    width, (early, late) = np.maximum(right - left, 1e-300), slopes[ends]
    past = goals - left
    t = past.clip(0, width) / width
    # A cubic that meets both ends at their slopes, and a straight line outside the table.
    rise = last - first
    bulge = (1 - t) * (early * width - rise) - t * (late * width - rise)
    cubic = first + t * (rise + (1 - t) * bulge)
    cubic = cubic.clip(np.minimum(first, last), np.maximum(first, last))
    return cubic + early * np.minimum(past, 0), early + t * (late - early)


def _clipped_mean(curves: Curves) -> tuple[Floats, Floats]:
    """Return each clipped curve's mean, and its probability strictly inside the bounds."""
    free = curves.location + curves.weights @ curves.basis.means
    mean, inside = free, np.ones(len(free))
    for sign, bound in zip((1, -1), curves.bounds, strict=True):
        if np.isfinite(bound):
            side, height = _side(curves.basis, sign), sign * (bound - curves.location)
            excess, chance = _follow(
                curves.weights, side.heights, side.excesses, side.chances, height
            )
            mean, inside = mean + (bound - sign * excess - free), inside + chance - 1
    return mean.clip(*curves.bounds), inside


def _linked_mean(curves: Curves) -> tuple[Floats, Floats]:
    """Return each linked curve's mean, by the rule that `Linked` uses, and its slope."""
    assert curves.link is not None
    basis, link, (levels, shares) = (
        curves.basis,
        curves.link.within(curves.bounds),
        quadrature(curves.basis),
    )
    if Link not in basis.tables:
        basis.tables[Link] = basis.at_both_levels(levels, levels[::-1])
    result = np.empty((2, len(curves.location)))
    for rows in blocks(len(curves.location), CACHED_POINTS // len(levels)):
        values = link.forward(
            curves.weights[rows] @ basis.tables[Link] + curves.location[rows, None]
        )
        held = values.clip(*curves.bounds)
        result[:, rows] = held @ shares, (link.slopes(values) * (held == values)) @ shares
    return result[0], result[1]


def _linked_location(curves: Curves, means: Floats) -> Floats:
    def gap_and_slope(x: Floats, active: Any) -> tuple[Floats, Floats]:
        mean, slope = _linked_mean(replace(curves.take(active), location=x))
        return mean - means[active], slope

    latent, size = curves.latent(means), curves.weights.sum(axis=1)
    lowest, highest = (curves.weights @ curves.basis.values(np.array([-FAR, FAR]))).T
    start, tolerance = latent - curves.weights @ curves.basis.means, 2e-5 * size
    return find_roots(gap_and_slope, start, (latent - highest, latent - lowest), tolerance)


def mean_of(curves: Curves, grid: Grid | None) -> tuple[Floats, Floats]:
    """Return the means after clipping and rounding, and their slopes in the location."""
    mean, slope = _linked_mean(curves) if curves.link else _clipped_mean(curves)
    gain, gain_slope = (0, 0) if grid is None else mean_rounding_gain(curves, grid)
    return mean + gain, slope + gain_slope


def location_for_mean(curves: Curves, grid: Grid | None, means: Floats) -> Floats:
    """Return the locations that give the curves these means, all strictly inside the bounds."""
    if curves.link:
        return _linked_location(curves, means)
    basis, weights, bounds = curves.basis, curves.weights, curves.bounds
    # Each bound alone gives the location directly, and errs on a known side.
    unclipped = means - weights @ basis.means
    low, inside_low = _location_given_bound(curves, 1, means, unclipped)
    high, inside_high = _location_given_bound(curves, -1, means, unclipped)
    start = low + (high - unclipped)
    if grid is None and not np.isfinite(bounds).all():
        return start

    def gap_and_slope(x: Floats, active: Any) -> tuple[Floats, Floats]:
        mean, slope = mean_of(Curves(basis, x, weights[active], bounds), grid)
        return mean - means[active], slope

    size, low, high = weights.sum(axis=1), np.minimum(low, start), np.maximum(high, start)
    if grid is not None:
        # Rounding moves no value by more than half a step, but a mean near a bound may need more.
        reach = grid.step + (bounds != UNBOUNDED) * FAR * size
        low, high = low - reach, high + reach
        # A first Newton step undoes most of what rounding adds.
        gain, gain_slope = mean_rounding_gain(replace(curves, location=start), grid, _COARSER)
        slope = np.maximum(inside_low + inside_high - 1 + gain_slope, 1e-12)
        start = start - (gain / slope).clip(-grid.step / 2, grid.step / 2)
    # Newton's last step is far better than the tolerance that it meets.
    tolerance = (4e-5 if grid else 1e-5) * size + 4 * np.spacing(np.abs(means))
    return find_roots(gap_and_slope, start, (low, high), tolerance)


def _location_given_bound(
    curves: Curves, sign: int, means: Floats, unclipped: Floats
) -> tuple[Floats, Floats | float]:
    """Return the locations that give these means if only one bound clips: the lower for sign 1.

    The second result is each curve's probability inside that bound.
    """
    bound = curves.bounds[sign < 0]
    if np.isinf(bound):
        return unclipped, 1.0
    side, excess = _side(curves.basis, sign), sign * (means - bound)
    height, slope = _follow(curves.weights, side.excesses, side.heights, 1 / side.chances, -excess)
    return bound - sign * height, 1 / slope
