"""Predictions for rows that have been moved a little, so that a model cannot recall them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._inputs.types import Floats, Table
from .._table import columns
from .black_box import predict

# A value moves as far as that of a row about this share of the ranks away.
_NUDGE = 0.02
_PAIRS = 2


def _numbers(X: Table) -> dict[int, Floats]:
    """Return the columns that a nudge can move, by their positions."""
    table = columns.readable(X)
    if sparse.issparse(table) or not (table is X or isinstance(table, nw.DataFrame)):
        return {}
    return {
        j: values.astype(np.float64)
        for j, kind in enumerate(columns.column_kinds(table))
        if kind == columns.NUMBER
        and (values := columns.get_columns(table, [j])[0]).dtype.kind in "iuf"
    }


def nudged_predictions(estimator: Any, X: Table, spared: list[int]) -> Floats | None:
    """Return the mean prediction around each row, or None if the rows cannot be nudged.

    The nudges come in opposite pairs, so that a smooth function hardly changes. The columns at
    the positions `spared` stay as they are.
    """
    table, rng = columns.readable(X), np.random.default_rng(0)
    numbers = {j: values for j, values in _numbers(X).items() if j not in spared}
    if not numbers:
        return None
    found = []
    for _ in range(_PAIRS):
        steps = {j: _steps(values, rng) for j, values in numbers.items()}
        for sign in 1, -1:
            try:
                found.append(predict(estimator, _moved(table, steps, sign)))
            except Exception:  # The user did not ask for these rows, and a model may refuse them.
                return None
    return np.mean(found, axis=0, dtype=np.float64)


def _steps(values: Floats, rng: np.random.Generator) -> Floats:
    """Return a random step for each value, which keeps it within the range in both directions."""
    steps, known = np.zeros(len(values)), np.flatnonzero(np.isfinite(values))
    if len(known):
        rows = known[np.lexsort([rng.uniform(size=len(known)), values[known]])]
        ordered, count = values[rows], len(rows)
        ranks = np.arange(count) + np.round(rng.normal(0, _NUDGE * count, count)).astype(np.intp)
        room = np.minimum(ordered - ordered[0], ordered[-1] - ordered)
        steps[rows] = (ordered[ranks.clip(0, count - 1)] - ordered).clip(-room, room)
    return steps


def _moved(table: Any, steps: dict[int, Floats], sign: int) -> Table:
    """Return a copy in which some columns have taken their steps, and kept their types."""
    if not isinstance(table, nw.DataFrame):
        result = table.copy()
        for j, step in steps.items():
            result[:, j] = table[:, j] + sign * step
        return result
    changed = []
    for j, step in steps.items():
        column = table.get_column(table.columns[j])
        step_column = nw.new_series("step", sign * step, backend=table.implementation)
        changed.append((column + step_column).cast(column.dtype))
    return table.clone().with_columns(changed).to_native()
