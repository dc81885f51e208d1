"""A model's intervals, plain or conformal, and the scores of its calibration rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._curves.curves import Curves
from .._curves.grid import Grid
from .._inputs.rows import count_rows
from .._inputs.types import Bounds, Floats, Mask, Table
from .._model.model import EncodedRows, Model
from .nested import Forecasts, NestedLimits
from .thresholds import Conformal

SIDES = ("both", "lower", "upper")


def check_side(side: object) -> str:
    """Return which limits are asked for."""
    if not isinstance(side, str) or side not in SIDES:
        raise ValueError(f"side must be 'both', 'lower' or 'upper', got {side!r}.")
    return side


def plain_intervals(
    model: Model, X: Table, point: Floats | None, coverages: Floats, side: str
) -> Floats:
    """Return intervals between the model's own quantiles, (n, 2, coverages)."""
    central = np.array([1 - coverages, 1 + coverages]) / 2
    levels = central if side == "both" else np.array([1 - coverages, coverages])
    ends = model.quantiles(X, point, levels.ravel()).reshape(-1, *levels.shape)
    for k in range(len(coverages)):
        ends[..., k] = _opened(ends[..., k], side, model, point)
    return ends


def conformal_scores(
    model: Model,
    X: Table,
    point: Floats | None,
    limits: NestedLimits,
    y: Floats,
) -> Floats:
    """Return the first steps, (2, n), at which the lower and the upper limits hold the targets."""
    scores = np.empty((2, len(y)))
    targets = _cell_edges(model.grid, y) if model.grid else np.stack([y, y])
    for rows in model.blocks(X, point):
        forecasts = _unrounded(model, rows)
        own = _latent(forecasts.curves, targets[:, rows.positions].T).T
        scores[:, rows.positions] = limits.scores(forecasts, own)
    return scores


def lone_extremes(y: Floats, before: Bounds, after: Bounds) -> Mask:
    """Mark, (2, n), a least and a greatest target that has no twin, and has moved a bound."""
    extremes = np.array([y == y.min(), y == y.max()])
    moved = np.array([after[0] < before[0], after[1] > before[1]])
    return extremes & (moved & (extremes.sum(axis=1) == 1))[:, None]


def guaranteed_intervals(
    model: Model,
    X: Table,
    point: Floats | None,
    conformal: Conformal,
    coverage: float,
    side: str,
    labels: Any,
) -> Floats:
    """Return intervals that hold their targets with at least this probability."""

    def at(coverage: float, side: str) -> Floats:
        steps = conformal.steps(coverage, side, labels)
        return conformal_intervals(model, X, point, conformal.limits, steps, side)

    if side != "both" or not conformal.censored:
        return at(coverage, side)
    # One step for both ends would open the lower one too. Each end gets half of the misses.
    lower, upper = at((1 + coverage) / 2, "lower")[:, 0], at((1 + coverage) / 2, "upper")[:, 1]
    return np.column_stack([np.minimum(lower, upper), upper])


def conformal_intervals(
    model: Model,
    X: Table,
    point: Floats | None,
    limits: NestedLimits,
    steps: Floats | float,
    side: str,
) -> Floats:
    """Return the nested family's intervals at one step, or at one for each row."""
    ends, steps = np.empty((count_rows(X), 2)), np.broadcast_to(steps, count_rows(X))
    for rows in model.blocks(X, point):
        forecasts = _unrounded(model, rows)
        exact = np.empty(0) if forecasts.curves.link else model.support.masses
        found = forecasts.curves.observed(limits.limits(forecasts, steps[rows.positions], exact))
        found = model.grid.nearest(found) if model.grid else found
        ends[rows.positions] = found.clip(*model.support.bounds_of(rows.point).T[..., None])
    return _opened(ends, side, model, point)


def _unrounded(model: Model, rows: EncodedRows) -> Forecasts:
    """Return a block's forecasts without their grid, so that scores seldom tie.

    Under a link they are latent, so that no limit reaches a bound that no target can equal.
    """
    forecast = replace(model.forecast(rows), grid=None)
    quantiles = model.quantile_function(rows, forecast)
    return Forecasts(lambda taus: _latent(forecast.curves, quantiles(taus)), forecast.curves)


def _latent(curves: Curves, y: Floats) -> Floats:
    return curves.link.within(curves.bounds).finite_inverse(y) if curves.link else y


def _cell_edges(grid: Grid, y: Floats) -> Floats:
    """Return what the lower and upper limits must reach, (2, n), to hold y once they are rounded.

    A target off the grid, even by rounding error, needs the value beyond it.
    """
    nearest = grid.nearest(y)
    # The lower limit rounds to y or less once it is under the upper edge of the cell at or below y.
    at_or_below, at_or_above = -1.0 * (nearest > y), 1.0 * (nearest < y)
    return nearest + grid.step * np.stack([at_or_below + 0.5, at_or_above - 0.5])


def _opened(ends: Floats, side: str, model: Model, point: Floats | None) -> Floats:
    """Move the end that a one-sided interval leaves open to the row's bound."""
    return ends if side == "both" else model.opened(ends, point, int(side == "lower"))
