"""Shapley values of a log width, by sampled permutations (Štrumbelj and Kononenko 2014).

A background row is turned into the explained one a column at a time. Each column is credited with
the change in log width that its own turn makes. Every order is also taken in reverse.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._inputs.checks import check_coverage, check_predictions
from .._inputs.rows import blocks, count_rows, spread_sample, take_rows
from .._inputs.types import Floats, Indices, Seed, Table
from .._table import columns
from .._table.groups import codes_of
from .._table.schema import find_columns
from .._unwrapping import unwrap_one
from .._wrappers import predict_interval
from ..plot import WidthDisplay
from .mixing import mixed, stacked

_ORDERS, _CELLS_PER_CALL = 100, 2_000_000
# On a log scale, an interval of no width counts as this share of the mean width.
_NO_WIDTH = 1e-3
# The text leaves out a factor that is nearer to 1 than this, and lists so many for a row.
_NOTICEABLE, _MOST_LISTED = 1.05, 4


@dataclass(repr=False, eq=False)
class WidthExplanation:
    """Why some rows' intervals are as wide as they are. Print it for the main reasons.

    Attributes
    ----------
    base : float
        The geometric mean of the background's widths. A width of 0 counts as a thousandth of their
        mean.
    factors : ndarray of shape (n, columns)
        ``base`` times a row's factors is its width. A row of no width has one factor of 0.
    columns : list
        The names of X's columns, or their positions. With ``y_pred``, the last is "y_pred".
    widths : ndarray of shape (n,)
        The rows' widths.
    reasons : ndarray of str of shape (n, columns)
        Each cell in words, which say so if its entity is unseen or its time is later.
    """

    base: float
    factors: Floats
    columns: list[Any]
    widths: Floats
    reasons: Any

    def plot(self, row: int = 0, *, ax: Any = None) -> Any:
        """Draw one row's factors. Needs matplotlib.

        Parameters
        ----------
        row : int, default=0
            The position of the row.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        WidthDisplay
            The drawn display.
        """
        return WidthDisplay.from_explanation(self, row, ax=ax)

    def __repr__(self) -> str:
        lines = [f"A typical width is {self.base:.4g}."]
        for row, (factors, reasons) in enumerate(zip(self.factors, self.reasons, strict=True)):
            lines.append(f"Row {row} has a width of {self.widths[row]:.4g}.")
            sizes = np.maximum(factors, 1 / np.maximum(factors, 1e-300))
            most = _MOST_LISTED if self.widths[row] else 1
            for j in np.argsort(-sizes)[: min(most, np.sum(sizes > _NOTICEABLE))]:
                rounded = float(f"{sizes[j]:.2g}")
                way = f"{rounded:g} times {'wider' if factors[j] > 1 else 'narrower'}"
                lines.append(f"  {reasons[j]}: {way if factors[j] else 'leaves no width'}")
        return "\n".join(lines)


def explained(
    model: Any,
    X: Table,
    background: Table,
    coverage: float,
    random_state: Seed,
    y_pred: Any,
    background_pred: Any,
) -> WidthExplanation:
    """Return the factors of each row of X."""
    coverage, rng, count = check_coverage(coverage), check_random_state(random_state), count_rows(X)
    if (y_pred is None) != (background_pred is None):
        raise ValueError("Pass y_pred and background_pred together.")
    unwrap_one(model, X).model._arranged(unwrap_one(model, X).X)
    chosen = spread_sample(count_rows(background), _ORDERS)
    table, predictions = stacked(X, take_rows(background, chosen)), None
    if y_pred is not None:
        predictions = np.append(
            check_predictions(y_pred, X), check_predictions(background_pred, background)[chosen]
        )
    cells = columns.readable(table)
    width, is_given = max(cells.shape[1], 1), predictions is not None

    def widths_of(donors: Indices) -> Floats:
        point = None if predictions is None else predictions[donors[:, -1]]
        ends = predict_interval(model, mixed(table, donors[:, :width]), coverage, y_pred=point)
        if not np.isfinite(ends).all():
            raise ValueError("An interval is infinite, so it has no factors. Lower coverage.")
        return np.asarray(ends[:, 1] - ends[:, 0])

    whole = widths_of(np.arange(count + len(chosen))[:, None].repeat(width + is_given, axis=1))
    floor = _NO_WIDTH * whole.mean() or 1.0

    def logs_of(widths: Floats) -> Floats:
        return np.log(np.where(widths > 0, widths, floor))

    # Every row of the background starts equally many orders, so that the factors are exact.
    starts = count + np.arange(len(chosen)).repeat(_ORDERS // len(chosen))
    players, reasons = _players_and_reasons(model, X, table, is_given)
    logs = np.zeros((count, len(players)))
    for row in range(count):
        turns = _turns(cells, row, starts, players, rng)
        gains = _gains(
            turns, row, np.tile(starts, 2), players, lambda each: logs_of(widths_of(each))
        )
        logs[row] = gains[players] / np.bincount(players)[players]

    factors, is_flat = np.exp(logs), np.flatnonzero(whole[:count] == 0)
    factors[is_flat, logs[is_flat].argmin(axis=1)] = 0
    names = [columns.column_name(cells, j) for j in range(width)] + ["y_pred"] * is_given
    base = float(np.exp(logs_of(whole[count:]).mean())) if whole.any() else 0.0
    return WidthExplanation(base, factors, names, whole[:count], reasons)


def _turns(cells: Any, row: int, starts: Indices, players: Indices, rng: Any) -> Indices:
    """Return each player's turn in each order, from 1. One that can change nothing has 0."""
    is_active = np.ones((len(starts), players.max() + 1), bool)
    if sparse.issparse(cells):
        differs = (cells[starts] != cells[np.full(len(starts), row)]).tocoo()
        is_active[:, players[: cells.shape[1]]] = False
        is_active[differs.row, players[differs.col]] = True
    keys = np.where(is_active, rng.uniform(size=is_active.shape), np.inf)
    forwards = (keys.argsort(axis=1).argsort(axis=1) + 1) * is_active
    return np.vstack([forwards, (forwards.max(axis=1, keepdims=True) + 1 - forwards) * is_active])


def _gains(turns: Indices, row: int, starts: Indices, players: Indices, log_widths: Any) -> Floats:
    """Return the mean change in log width at each player's turn."""
    lengths = turns.max(axis=1) + 1
    firsts, orders = lengths.cumsum() - lengths, np.arange(len(turns)).repeat(lengths)
    taken, logs = np.arange(len(orders)) - firsts[orders], np.empty(len(orders))
    for block in blocks(len(orders), _CELLS_PER_CALL // len(players)):
        has_turned = turns[orders[block]][:, players] <= taken[block, None]
        logs[block] = log_widths(np.where(has_turned, row, starts[orders[block], None]))
    changes = np.diff(logs, prepend=0)[firsts[:, None] + turns]
    return np.asarray(np.mean(changes * (turns > 0), axis=0))


def _players_and_reasons(model: Any, X: Table, table: Table, is_given: bool) -> tuple[Indices, Any]:
    """Return which columns turn together, and each cell in words. `table` ends in the background.

    Columns that name one entity or time do, since a mix of them would name a new one.
    """
    inner, cells = unwrap_one(model, X), columns.readable(X)
    (count, width), fitted = cells.shape, inner.model._model
    players = np.arange(max(width, 1) + is_given)
    reasons = np.full((count, len(players)), "y_pred", object)
    for j, values in enumerate(columns.get_columns(cells, range(width))):
        reasons[:, j] = [f"{columns.column_name(cells, j)} = {_text(each)}" for each in values]

    places, clock = find_columns(X, fitted.encoder.labels) or range(width), fitted.structure.clock
    for k, (positions, is_new) in enumerate(fitted.new_cells(inner.X)):
        remark = " (later)" if clock and positions == clock.positions else " (unseen)"
        if inner.X is X:
            own = [places[j] for j in positions]
            players[own] = players[own[0]]
            reasons[np.ix_(is_new, own)] += remark
        for row in np.flatnonzero(is_new) if inner.X is not X else ():
            # Behind a Pipeline's steps, the cause is a column whose usual value makes it known.
            donors = np.where(np.eye(width, dtype=bool), count_rows(table) - 1, row)
            is_still_new = fitted.new_cells(unwrap_one(model, mixed(table, donors)).X)[k][1]
            reasons[row, np.flatnonzero(~is_still_new)] += remark
    return codes_of(players), reasons


def _text(value: Any) -> str:
    return (
        f"{value:.4g}"
        if isinstance(value, float | np.floating)
        else str(value).partition("T00:00:00")[0]
    )
