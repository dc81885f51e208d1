"""Making rows whose cells come from several other rows, in any kind of table."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._inputs.rows import is_pandas_frame
from .._inputs.types import Indices, Table
from .._table.schema import arranged, column_labels


def stacked(first: Table, second: Table) -> Table:
    """Return the rows of one table and then of another, with the columns of the first."""
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    second = arranged(second, column_labels(first))
    if (
        column_labels(first) != column_labels(second)
        or np.shape(first[:1])[1:] != np.shape(second[:1])[1:]
    ):
        raise ValueError("X and background must be tables of one kind, with the same columns.")
    if is_pandas_frame(first):
        import pandas as pd

        both = pd.concat([first, second], ignore_index=True)
        # Categoricals that differ in their categories have become objects.
        return both.astype(dict.fromkeys(first.select_dtypes("category"), "category"))
    if column_labels(first) is not None:
        return nw.concat([nw.from_native(first), nw.from_native(second)]).to_native()
    return np.concatenate([first, second]) if isinstance(first, np.ndarray) else [*first, *second]


def mixed(table: Table, donors: Indices) -> Table:
    """Return the table whose cell (i, j) is that of row `donors[i, j]` in column j."""
    if sparse.issparse(table):
        rows, places = np.unique(donors, return_inverse=True)
        return type(table)(mixed(table[rows].toarray(), places.reshape(donors.shape)))
    if is_pandas_frame(table):
        result = table.take(donors[:, 0]).reset_index(drop=True)
        for j, rows in enumerate(donors.T):
            result.isetitem(j, table.iloc[:, j].array.take(rows))
        return result
    if column_labels(table) is not None:
        frame = nw.from_native(table)
        cells = [frame[name][rows] for name, rows in zip(frame.columns, donors.T, strict=True)]
        return frame[donors[:, 0]].with_columns(cells).to_native()
    array: Any = table if isinstance(table, np.ndarray) else np.array(table, object)
    array = np.take_along_axis(array, donors, 0) if array.ndim == 2 else array[donors[:, 0]]
    return array if isinstance(table, np.ndarray) else array.tolist()
