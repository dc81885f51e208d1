"""The distributions of totals: simulating them, and turning the draws into quantile functions.

A total has the same form as any row: a few point masses, and a curve within bounds, perhaps on a
grid. Its bounds and its mean are known exactly. The rest is read from the draws.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._curves.bases import KnotBasis
from .._curves.curves import Curves
from .._curves.distribution import Distribution
from .._curves.grid import Grid
from .._curves.hurdle import Hurdle
from .._curves.roots import find_roots
from .._curves.rounded import distribution_of
from .._inputs.rows import blocks, spread_sample
from .._inputs.types import Floats, Indices, Mask
from .._target.grid import find_grid
from .copula import Copula
from .simulation import Factors, quantile_table, simulated_totals

# Of a total's sorted draws, the middle one of every few is kept, which is enough for their shape.
DRAWS, _THINNING = 8000, 5
# A value between the bounds is a mass if it holds this share of the draws. That is twice what one
# entry of a row's table of quantiles can hold.
_LEAST_SHARE = 0.0075
_MOST_MASSES = 4
# A tail goes on at the slope that the draws have between these two levels.
_TAIL_LEVELS = np.array([0.005, 0.05])
# The probability of a curve on which no draw fell, and its least slope beside the total's size.
_NEGLIGIBLE = 1e-10
# A mean that is off by less than this share of the total's size is off only by rounding.
_ROUNDING = 1e-11
# Matching the mean changes no probability by more than this factor.
_MOST_REWEIGHTING = 1000.0
_GOLDEN = (np.sqrt(5) - 1) / 2
_ROW_BLOCK, _PROBED_ROWS, _PROBED_CELLS = 4096, 200, 64


def sum_rows(
    rows: Distribution,
    means: Floats,
    totals: Indices,
    groups: Indices,
    copula: Copula,
    rng: np.random.Generator,
) -> Distribution:
    """Return one distribution for each total. Labels are numbered from 0, and the means given.

    `groups` has a column for each of the copula's correlations.
    """
    levels = np.array([0.0, 1.0])
    ends = np.vstack([rows.take(some).quantiles(levels) for some in blocks(len(rows), _ROW_BLOCK)])
    grid = _grid_of_totals(rows, ends, np.bincount(totals)) if rows.is_discrete else None
    sums: list[Any] = [np.bincount(totals, each) for each in (*ends.T, means)]
    low, high, mean = sums
    if grid:
        low, high = grid.nearest(low), grid.nearest(high)

    # Each total is read alone, so all can use the same draws. Then none depends on the others.
    places, numbers = _numbered_within(totals, np.arange(len(rows)))[0], np.empty_like(groups)
    for column, labels in enumerate(groups.T):
        codes, sizes = _numbered_within(totals, labels)
        # A row that is alone in its group needs no factor, and its draws then stay stratified.
        numbers[:, column] = np.where(sizes > 1, codes * groups.shape[1] + column, -1)
    factors = Factors(numbers.max(initial=0) + 1, DRAWS, rng)
    draws = simulated_totals(rows, totals, numbers, copula, factors, rng, places)
    return distribution_of_draws(draws, (low, high), mean, grid)


def distribution_of_draws(
    blocks_of_draws: Iterable[Floats],
    bounds: tuple[Floats, Floats],
    means: Floats,
    grid: Grid | None,
) -> Distribution:
    """Return the distributions with these bounds and means that follow draws, (totals, `DRAWS`)."""
    basis, start, (low, high) = KnotBasis(), 0, bounds
    result = Hurdle.blank(basis, grid, len(means), _MOST_MASSES)
    for draws in blocks_of_draws:
        some = slice(start, start + len(draws))
        start = some.stop
        result.put(some, _from_draws(draws, (low[some], high[some]), means[some], basis, grid))
    return _without_empty_masses(result).simplified()


def _numbered_within(totals: Indices, labels: Indices) -> tuple[Indices, Indices]:
    """Number the labels anew from 0 within each total, and count the rows that have each there."""
    firsts = totals * len(labels)
    pairs, codes, counts = np.unique(firsts + labels, return_inverse=True, return_counts=True)
    return codes - pairs.searchsorted(firsts), counts[codes]


def _grid_of_totals(rows: Distribution, ends: Floats, sizes: Indices) -> Grid | None:
    """Return the one grid that all totals of discrete rows lie on, if any, given the rows' ends."""
    ends, grid = ends[np.isfinite(ends)], rows.grid
    if grid is None or not grid.holds(ends).all():
        # A transform or a clip has moved the values, which may lie on another grid.
        values = quantile_table(rows.take(spread_sample(len(rows), _PROBED_ROWS)), _PROBED_CELLS)
        grid = find_grid(np.append(values, ends))
    if grid is None:
        return None
    summed = replace(grid, origin=float(sizes[0] * grid.origin), single=False)
    # Values such as 0.5 and 1.5 add up to whole numbers in some totals, and to halves in others.
    if summed.holds(sizes * grid.origin).all():
        return summed
    return find_grid(np.array([0, grid.origin, grid.step]))


def _from_draws(
    draws: Floats,
    bounds: tuple[Floats, Floats],
    means: Floats,
    basis: KnotBasis,
    grid: Grid | None,
) -> Hurdle:
    """Return distributions that follow the draws, (totals, draws), and have these means."""
    draws = np.sort(draws)[:, _THINNING // 2 :: _THINNING]
    draws = grid.nearest(draws) if grid else _held_to(bounds, draws.copy())
    _add_unseen_outcomes(draws, bounds, means, grid)
    values, counts = _masses(draws, bounds, inner=grid is None)
    others = np.ones(draws.shape, bool)
    for value, count in zip(values.T, counts.T, strict=True):
        others &= (draws != value[:, None]) | (count == 0)[:, None]

    # On a grid, the curve is that of the draws spread evenly over their cells.
    spread = draws + grid.step * (np.arange(draws.shape[1]) * _GOLDEN % 1 - 0.5) if grid else draws
    curves = Curves(basis, *_curve_through(spread, others, basis), bounds)
    chances = counts / draws.shape[1] * (1 - _NEGLIGIBLE)
    fitted = Hurdle(curves, grid, values, chances)
    return _with_means(fitted, means, _variances(draws, others))


def _held_to(bounds: tuple[Floats, Floats], draws: Floats) -> Floats:
    """Return draws, with those that only the order of adding parts from a bound set to it."""
    for bound in bounds:
        if np.isfinite(bound).any():
            draws = np.where(np.isclose(draws, bound[:, None], 1e-12, 0), bound[:, None], draws)
    return draws


def _add_unseen_outcomes(
    draws: Floats, bounds: tuple[Floats, Floats], means: Floats, grid: Grid | None
) -> None:
    """Where all draws agree but the mean does not, replace one by the rare outcome it implies."""
    gaps = np.where(draws[:, 0] == draws[:, -1], means - draws[:, 0], 0)
    rows = np.flatnonzero(np.abs(gaps) > _ROUNDING * np.abs(means))
    distances = np.maximum(np.abs(gaps[rows]) * draws.shape[1], grid.step if grid else 0)
    outcomes = (draws[rows, 0] + np.sign(gaps[rows]) * distances).clip(
        bounds[0][rows], bounds[1][rows]
    )
    draws[rows, np.where(gaps[rows] > 0, -1, 0)] = grid.nearest(outcomes) if grid else outcomes


def _masses(draws: Floats, bounds: tuple[Floats, Floats], *, inner: bool) -> tuple[Floats, Indices]:
    """Return the point masses among sorted draws, in rising order, and how often each was drawn.

    They are the bounds, and if `inner` the commonest other values. A spare place has a count of 0.
    """
    count, places = draws.shape[1], np.arange(draws.shape[1])
    changes, ends = draws[:, 1:] != draws[:, :-1], np.ones((len(draws), 1), bool)
    is_first, is_last = np.hstack([ends, changes]), np.hstack([changes, ends])
    # Each run of equal draws is counted at its last place.
    run_starts = np.maximum.accumulate(np.where(is_first, places, 0), axis=1)
    run_lengths = places - run_starts + 1
    on_bound = (draws == bounds[0][:, None]) | (draws == bounds[1][:, None])
    common = inner & (run_lengths >= _LEAST_SHARE * count)
    repeats = np.where(is_last & (on_bound | common), run_lengths, 0)
    # A bound comes before any other value, however seldom it was drawn.
    priority = np.where(is_last & on_bound, count + 1, repeats)
    chosen = np.sort(np.argpartition(priority, -_MOST_MASSES)[:, -_MOST_MASSES:])
    return np.take_along_axis(draws, chosen, 1), np.take_along_axis(repeats, chosen, 1)


def _curve_through(draws: Floats, chosen: Mask, basis: KnotBasis) -> tuple[Floats, Floats]:
    """Return the medians and the weights of curves through the quantiles of the chosen draws."""
    # A total that is all masses gives its curve no probability, so any draws will do.
    chosen = chosen | ~chosen.any(axis=1, keepdims=True)
    ordered, last = np.sort(np.where(chosen, draws, np.inf)), chosen.sum(axis=1, keepdims=True) - 1

    def quantiles(taus: Floats) -> Floats:
        places = (taus * (last + 1) - 0.5).clip(0, last)
        below = places.astype(np.intp)
        low, high = (
            np.take_along_axis(ordered, at, 1) for at in (below, np.minimum(below + 1, last))
        )
        return low + (places - below) * (high - low)

    rises = np.diff(quantiles(basis.level(basis.knots)))
    tail_length = np.ptp(basis.coordinate(_TAIL_LEVELS))
    tails = [
        np.abs(np.diff(quantiles(taus))) / tail_length for taus in (_TAIL_LEVELS, 1 - _TAIL_LEVELS)
    ]
    medians = quantiles(np.array([0.5]))
    size = np.ptp(draws, axis=1, keepdims=True)
    size = np.where(size > 0, size, np.abs(medians) + 1e-100)
    return medians[:, 0], np.maximum(np.hstack([rises, *tails]), _NEGLIGIBLE * size)


def _variances(draws: Floats, chosen: Mask) -> Floats:
    """Return the variance of each total's chosen draws, or 0 if it has none."""
    counts = np.maximum(chosen.sum(axis=1), 1)
    deviations = draws - ((draws * chosen).sum(axis=1) / counts)[:, None]
    return (deviations**2 * chosen).sum(axis=1) / counts


def _with_means(fitted: Hurdle, means: Floats, curve_variances: Floats) -> Hurdle:
    """Remove the error of the simulation from the means, as a control variate does.

    Weighting each outcome y by 1 + θ (y − mean) moves the mean by θ times the variance. The masses
    and the curve as a whole are reweighted so, and a shift of the curve does the rest.
    """
    parts = np.column_stack([fitted.values, fitted.inner.mean()])
    chances = np.column_stack([fitted.chances, fitted.rest])
    present = (chances * parts).sum(axis=1)
    deviations = parts - present[:, None]
    variances = (chances * deviations**2).sum(axis=1) + fitted.rest * curve_variances
    rounding = _ROUNDING * (np.abs(means) + np.sqrt(variances))
    errors = np.where(np.abs(means - present) > rounding, means - present, 0)
    factors = 1 + (errors / np.maximum(variances, 1e-300))[:, None] * deviations
    chances *= factors.clip(1 / _MOST_REWEIGHTING, _MOST_REWEIGHTING)
    chances /= chances.sum(axis=1, keepdims=True)

    left = means - (chances * parts).sum(axis=1)
    rows = np.flatnonzero((np.abs(left) > rounding) & (curve_variances > 0))
    location = fitted.curves.location.copy()
    gaps = left[rows] / chances[rows, -1]
    location[rows] += _shifts(fitted.curves.take(rows), fitted.grid, parts[rows, -1] + gaps, gaps)
    return replace(
        fitted, curves=replace(fitted.curves, location=location), chances=chances[:, :-1]
    )


def _shifts(curves: Curves, grid: Grid | None, goals: Floats, gaps: Floats) -> Floats:
    """Return the shifts that give clipped and rounded curves the goals as their means."""
    sizes = curves.weights.sum(axis=1)

    def mean_after(shifts: Floats, active: Indices) -> Floats:
        some = curves.take(active)
        return distribution_of(replace(some, location=some.location + shifts), grid).mean()

    def gap_and_slope(shifts: Floats, active: Indices) -> tuple[Floats, Floats]:
        mean, step = mean_after(shifts, active), 1e-5 * sizes[active]
        return mean - goals[active], (mean_after(shifts + step, active) - mean) / step

    reach = np.abs(gaps) + 2 * sizes
    return find_roots(gap_and_slope, gaps, (-reach, reach), 1e-6 * sizes)


def _without_empty_masses(totals: Hurdle) -> Hurdle:
    """Keep only as many places for masses as some total needs."""
    real = totals.chances > 0
    kept = np.sort(np.argsort(~real, axis=1, kind="stable")[:, : real.sum(axis=1).max()])
    values, chances = (
        np.take_along_axis(each, kept, 1) for each in (totals.values, totals.chances)
    )
    return replace(totals, values=values, chances=chances)
