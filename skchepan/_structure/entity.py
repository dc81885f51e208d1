"""Columns that name a shop, a person or a product, and the names that `fit` saw, as hashes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.parts import saved_as
from .._inputs.precision import as_label
from .._inputs.types import Floats, Indices
from .._table import columns
from .._table.fingerprints import extended
from .._table.hash_set import recalled, remembered
from .._table.one_hot import active_columns

#: Part of the saved format. An entity's size class is how many of these its number of rows reaches.
SIZES = np.array([1, 2, 4, 8])


@saved_as("entity", "positions", "kinds", "thresholds", "known")
@dataclass(frozen=True)
class Entity:
    """One column, several that name it together, or a block of one-hot columns."""

    positions: list[int]
    kinds: list[str]
    #: The value above which each column of a one-hot block is on, or None for other columns.
    thresholds: Floats | None = None
    #: For each of `SIZES`, the set of those that had so many rows.
    known: list[dict[str, Any]] = field(default_factory=list)

    def hashes(self, table: Any) -> NDArray[np.int64]:
        """Return a hash of each row's entity, which is the same in single and double precision."""
        hashes = np.zeros(table.shape[0], np.uint64)
        if self.thresholds is not None:
            active = active_columns(table, self.positions, self.thresholds)
            return extended(hashes, active).view(np.int64)
        for position, kind in zip(self.positions, self.kinds, strict=True):
            values = columns.read_column(table, position, kind)
            hashes = extended(hashes, values if kind == columns.CATEGORY else as_label(values))
        return hashes.view(np.int64)

    def remembering(self, table: Any) -> "Entity":
        """Return this entity, knowing those of these rows."""
        hashes, counts = np.unique(self.hashes(table), return_counts=True)
        return replace(self, known=[remembered(hashes[counts >= size]) for size in SIZES])

    def size_classes(self, table: Any) -> Indices:
        """Return each row's size class, which is 0 for an unseen entity."""
        hashes = self.hashes(table)
        return np.cumprod([recalled(each, hashes) for each in self.known], axis=0).sum(axis=0)


def held_out_size_classes(codes: Indices, folds: Indices) -> Indices:
    """Return the size class of each row's entity among the rows of the other folds."""
    _, cells, counts = np.unique(
        codes * (folds.max() + 1) + folds, return_inverse=True, return_counts=True
    )
    return SIZES.searchsorted(np.bincount(codes)[codes] - counts[cells], side="right")


def hashes_of(entities: list[Entity], table: Any) -> NDArray[np.int64]:
    """Return a hash of each row's combination of entities. With none, all rows are alike."""
    hashes = np.zeros(table.shape[0], np.uint64)
    for entity in entities:
        hashes = extended(hashes, entity.hashes(table))
    return hashes.view(np.int64)


def size_features(classes: Indices) -> Floats:
    """Return φ's input for each size class. It is 0 for the largest, which is the usual one."""
    return ((len(SIZES) - classes) / 2).astype(np.float32)
