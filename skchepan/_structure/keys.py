"""Widening for rows that are later than all those of `fit`, or of an entity that it never saw.

Such a row gains the variance a s(x)² + b, where s(x) is its scale. `fit` measures a and b for each
key. A row that is new in several ways takes the largest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.parts import saved_as
from .._inputs.precision import as_label, in_float32
from .._inputs.types import Floats, Mask
from .._table import columns
from .._table.fingerprints import extended
from .._table.hash_set import recalled


def entity_hashes(table: Any, position: int, kind: str) -> NDArray[np.int64]:
    """Return a hash of each cell of a column, which is the same in single and double precision."""
    values = columns.read_column(table, position, kind)
    if kind != columns.CATEGORY:
        values = as_label(values)
    return extended(np.zeros(len(values), np.uint64), values).view(np.int64)


@saved_as("key", "positions", "kinds", "latest", "known", "relative", "absolute")
@dataclass
class Key:
    """A time or an entity."""

    #: One column, or those of a time from the coarsest to the finest, such as year and month.
    positions: list[int]
    kinds: list[str]
    #: The last time, or None for an entity.
    latest: Floats | None
    #: The hashes of the entities, or None for a time.
    known: dict[str, Any] | None
    #: a and b.
    relative: float = 0.0
    absolute: float = 0.0

    def is_new(self, table: Any) -> Mask:
        """Tell which rows of a `readable` table are later, or newcomers."""
        if self.known is not None:
            return ~recalled(self.known, entity_hashes(table, self.positions[0], self.kinds[0]))
        assert self.latest is not None
        later, tied = np.zeros(table.shape[0], bool), np.ones(table.shape[0], bool)
        for position, kind, last in zip(self.positions, self.kinds, self.latest, strict=True):
            # The last time, passed through single precision, is still that time.
            values = columns.read_column(table, position, kind)
            same = (values == last) | (values == in_float32(last))
            later |= tied & ~same & (values > last)
            tied &= same
        return later

    def spreads(self, scales: Floats) -> Floats:
        """Return the standard deviation that new rows of these scales gain."""
        return np.sqrt(self.relative * scales**2 + self.absolute)


def new_rows(keys: list[Key], table: Any) -> list[Mask]:
    """Tell which rows each key widens. A later year is unseen too, but counts only as later."""
    found = [key.is_new(table) for key in keys]
    times = [pair for pair in zip(keys, found, strict=True) if pair[0].latest is not None]
    for key, is_new in zip(keys, found, strict=True):
        for time, is_later in times:
            if key.latest is None and key.positions[0] in time.positions:
                is_new &= ~is_later
    return found
