"""Finding the blocks of columns that one category has been spread over."""

from typing import Any

import numpy as np
from scipy import sparse

from .._inputs.types import Floats, Indices
from . import columns
from .profile import Profile

_MOST_BLOCKS, _FEWEST_COLUMNS = 32, 3
# An encoder may drop one category, whose rows then have no column.
_LEAST_COVERED = 0.5


def find_blocks(table: Any, profile: Profile) -> list[tuple[list[int], Floats]]:
    """Return the positions of each block's columns, and the value above which each one is on.

    A block's columns have two values each, and no row has the higher one in two of them. The
    fullest columns are placed first, so the order of the columns does not matter.
    """
    flags = sorted(_flags(table, profile), key=lambda flag: -len(flag[2]))
    covered = np.zeros((table.shape[0] if flags else 0, _MOST_BLOCKS), bool)
    blocks: list[dict[int, float]] = [{} for _ in range(_MOST_BLOCKS)]
    for position, threshold, rows in flags:
        if len(free := np.flatnonzero(~covered[rows].any(axis=0))):
            longest = max(free, key=lambda block: len(blocks[block]))
            covered[rows, longest], blocks[longest][position] = True, threshold
    return [
        (sorted(block), np.array([block[j] for j in sorted(block)]))
        for block, rows in zip(blocks, covered.T, strict=True)
        if len(block) >= _FEWEST_COLUMNS and rows.mean() >= _LEAST_COVERED
    ]


def _flags(table: Any, profile: Profile) -> list[tuple[int, float, Indices]]:
    """Return each column of two values: its position, their midpoint, and the higher one's rows."""
    found = []
    if sparse.issparse(table):
        cells = table.tocsc(copy=True)
        cells.eliminate_zeros()
        for j in np.flatnonzero(np.diff(cells.indptr)).tolist():
            own = slice(cells.indptr[j], cells.indptr[j + 1])
            if (
                cells.data[own].min() == cells.data[own].max() > 0
                and own.stop - own.start < cells.shape[0]
            ):
                found.append((j, float(cells.data[own.start]) / 2, cells.indices[own]))
        return found
    for j in np.flatnonzero(profile.is_flag).tolist():
        values = columns.read_column(table, j, columns.NUMBER)
        midpoint = float(np.nanmin(values) + np.nanmax(values)) / 2
        found.append((j, midpoint, np.flatnonzero(values > midpoint)))
    return found


def active_columns(table: Any, positions: list[int], thresholds: Floats) -> Floats:
    """Return which column of a block is on in each row, counted from 1, or 0 if none is."""
    result = np.zeros(table.shape[0])
    if sparse.issparse(table):
        cells = table[:, positions].tocoo()
        on = cells.data > thresholds[cells.col]
        result[cells.row[on]] = cells.col[on] + 1
    else:
        for k, values in enumerate(columns.get_number_columns(table, positions)):
            result[columns.as_numbers(values, columns.NUMBER)[0] > thresholds[k]] = k + 1
    return result
