"""The first step of the default black box. Saved files name it, so it must stay importable."""

import numpy as np

from ._inputs.types import Floats, Table
from ._table import columns
from ._table.schema import arranged


def as_numbers(X: Table, kinds: list[str | None], labels: list[str] | None) -> Floats:
    """Return a code for each category, then the numbers, and each time with its phases."""
    table, codes, numbers = columns.readable(arranged(X, labels)), [], []
    for j, kind in enumerate(kinds):
        if kind == columns.CATEGORY:
            # A float holds 52 bits of the hash exactly.
            codes.append(columns.read_column(table, j, kind) >> 12)
        elif kind is not None:
            numbers += columns.as_numbers(columns.get_columns(table, [j])[0], kind, columns.CYCLES)
    return np.column_stack(codes + numbers or [np.zeros(table.shape[0])]).astype(np.float64)
