"""A hash of each row, the same in any batch and for any dtype that holds its values."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._inputs.types import Floats, Table
from . import columns

Hashes: TypeAlias = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(X: Table, *, skip_ids: bool = False) -> Hashes:
    """Return a hash of each row. `skip_ids` leaves out columns that number or name the rows."""
    table = columns.every_cell(X)
    if sparse.issparse(table):
        return _sparse_fingerprints(table)
    hashes = np.zeros(table.shape[0], np.uint64)
    for j, kind in enumerate(columns.column_kinds(table)):
        if kind is None:
            cells = columns.get_columns(table, [j])[0].tolist()
            values = columns.as_keys(np.array([repr(cell) for cell in cells], dtype=object))
        else:
            values = columns.read_column(table, j, kind)
        if not (skip_ids and table.shape[1] > 1 and kind != columns.TIME and _is_id(values)):
            hashes = extended(hashes, values)
    return hashes


def extended(hashes: Hashes, values: Floats | NDArray[np.int64]) -> Hashes:
    """Return the hashes of rows that have one more column."""
    if values.dtype.kind == "f":
        # Equal numbers must have equal bits, which NaN and -0.0 do not.
        values = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0)
    mixed = hashes + values.view(np.uint64) + _ODD
    for _ in range(2):
        mixed ^= mixed >> np.uint64(32)
        mixed *= _ODD
    return mixed


def _is_id(values: NDArray[Any]) -> bool:
    return bool((values == np.round(values)).all()) and len(np.unique(values)) == len(values)


def _sparse_fingerprints(table: Any) -> Hashes:
    places = extended(np.zeros(table.nnz, np.uint64), table.indices.astype(np.int64))
    cells = extended(places, table.data.astype(np.float64)) * (table.data != 0)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(cells, dtype=np.uint64)])
    return np.diff(running[table.indptr])
