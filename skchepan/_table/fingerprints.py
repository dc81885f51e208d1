"""A hash of each row, the same in any batch and for any dtype that holds its values."""

from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._inputs.rows import blocks
from .._inputs.types import Floats, Table
from . import columns

Hashes: TypeAlias = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BLOCK_ROWS = 4096


def fingerprints(X: Table, without: Collection[int] = ()) -> Hashes:
    """Return a hash of each row, leaving out the columns at some positions."""
    table = columns.every_cell(X)
    if sparse.issparse(table):
        return _sparse_fingerprints(table)
    kinds = {j: kind for j, kind in enumerate(columns.column_kinds(table)) if j not in without}
    hashes = np.zeros(table.shape[0], np.uint64)
    # An array's columns are strided, and far quicker to read a few rows at a time.
    size = _BLOCK_ROWS if isinstance(table, np.ndarray) else len(hashes)
    for rows in blocks(len(hashes), size):
        part = table[rows] if isinstance(table, np.ndarray) else table
        for j, kind in kinds.items():
            hashes[rows] = extended(hashes[rows], _values(part, j, kind))
    return hashes


def _values(table: Any, position: int, kind: str | None) -> NDArray[Any]:
    if kind is not None:
        return columns.read_column(table, position, kind)
    cells = columns.get_columns(table, [position])[0].tolist()
    return columns.as_keys(np.array([repr(cell) for cell in cells], dtype=object))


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


def _sparse_fingerprints(table: Any) -> Hashes:
    places = extended(np.zeros(table.nnz, np.uint64), table.indices.astype(np.int64))
    cells = extended(places, table.data.astype(np.float64)) * (table.data != 0)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(cells, dtype=np.uint64)])
    return np.diff(running[table.indptr])
