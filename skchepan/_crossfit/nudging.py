"""Predictions for rows that have been moved a little, so that a model cannot recall them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._features import columns
from .._inputs.types import Floats, Indices, Table
from .black_box import predict

# A value is replaced by that of a row about this share of the ranks away.
_NUDGE = 0.02
_PAIRS = 2


def nudged_predictions(estimator: Any, X: Table) -> Floats | None:
    """Return the mean prediction around each row, or None if the rows cannot be nudged.

    The nudges come in opposite pairs, so that a smooth function hardly changes.
    """
    table, rng = columns.readable(X), np.random.default_rng(0)
    if sparse.issparse(table) or not (table is X or isinstance(table, nw.DataFrame)):
        return None
    count = table.shape[0]
    orders = {
        j: np.lexsort([rng.uniform(size=count), columns.read_column(table, j, kind)])
        for j, kind in enumerate(columns.column_kinds(table))
        if kind in (columns.NUMBER, columns.TIME)
    }
    found = []
    for _ in range(_PAIRS):
        steps = {j: np.round(rng.normal(0, _NUDGE * count, count)).astype(np.intp) for j in orders}
        for sign in 1, -1:
            donors = {
                j: order[(order.argsort() + sign * steps[j]).clip(0, count - 1)]
                for j, order in orders.items()
            }
            try:
                found.append(predict(estimator, _with_values_of(table, donors)))
            except Exception:  # The user did not ask for these rows, and a model may refuse them.
                return None
    return np.mean(found, axis=0, dtype=np.float64)


def _with_values_of(table: Any, donors: dict[int, Indices]) -> Table:
    """Return a copy in which each of some columns has the values of other rows."""
    if isinstance(table, nw.DataFrame):
        changed = [table.get_column(table.columns[j])[rows] for j, rows in donors.items()]
        return table.clone().with_columns(changed).to_native()
    result = table.copy()
    for j, rows in donors.items():
        result[:, j] = table[rows, j]
    return result
