"""Any column, as values that matplotlib can place on an axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._table import columns, local_time


def horizontal_values(values: ArrayLike) -> NDArray[Any]:
    """Return numbers, times on their own clock, or text. A missing cell stays missing."""
    if np.ndim(values) != 1:
        return np.asarray(values)
    to_frame = getattr(values, "to_frame", None)
    return column_values(columns.readable(to_frame() if to_frame else values), 0)


def column_values(table: Any, position: int) -> NDArray[Any]:
    """Return the `horizontal_values` of a column of a `readable` table."""
    (cells,) = columns.get_columns(table, [position])
    # A Categorical of numbers or of times is drawn as what it holds.
    (kind,) = columns.column_kinds(cells[:, None])
    if kind == columns.TIME:
        zones = local_time.zones_of(table, position, cells)
        return local_time.local_times(table, position, cells, zones)
    if kind == columns.NUMBER:
        return cells if cells.dtype.kind in "iuf" else columns.as_numbers(cells, kind)[0]
    return np.array([None if columns.is_missing(c) else str(c) for c in cells.tolist()], object)
