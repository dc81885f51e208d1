"""How models saved in format 5 widen later rows and unseen entities. No new model does so.

Such a row gains the variance a s(x)² + b, where s(x) is its scale. `fit` measured a and b for each
time or entity column, which that format calls a key. A row that is new in several ways takes the
largest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._inputs.parts import saved_as
from ..._inputs.precision import in_float32
from ..._inputs.types import Floats, Mask, Table
from ..._model.model import SAVED_FIELDS, EncodedRows, Model
from ..._structure.entity import Entity
from ..._structure.extrapolation import Uncertainty
from ..._table import columns
from ..._table.hash_set import recalled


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
        """Tell which rows of a `readable` table are later, or of an unseen entity."""
        if self.known is not None:
            return ~recalled(self.known, Entity(self.positions, self.kinds).hashes(table))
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


@saved_as("format 5 model", *SAVED_FIELDS, "keys")
@dataclass(kw_only=True)
class KeyedModel(Model):
    """A model with at least one key."""

    keys: list[Key]

    def encoded(self, X: Table, prediction: Floats | None) -> tuple[EncodedRows, list[Any]]:
        rows, _ = super().encoded(X, prediction)
        scales = self.components[0].standardised(rows.features, rows.point)[2]
        for key, is_new in zip(self.keys, new_rows(self.keys, self.given_table(X)), strict=True):
            if is_new.any():
                old, spreads = (
                    rows.uncertainty or Uncertainty(*np.zeros((3, len(scales)))),
                    is_new * key.spreads(scales),
                )
                # All later rows share what they gain.
                is_larger = (key.latest is not None) & (spreads > np.abs(old.shared))
                shared = np.where(is_larger, np.copysign(spreads, old.shared), old.shared)
                rows.uncertainty = Uncertainty(old.moves, np.maximum(old.spreads, spreads), shared)
        return rows, []

    def new_cells(self, X: Table) -> list[tuple[list[int], Mask]]:
        return [(key.positions, key.is_new(self.given_table(X))) for key in self.keys]
