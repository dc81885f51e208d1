"""Knowing the rows of `fit` again, without keeping them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Table
from .._table.fingerprints import extended, fingerprints

_KEPT_HASHES = 1024
# Fewer repeated rows than this share do little harm.
_HARMLESS_SHARE = 0.15
# `update` may be called millions of times.
_SIGNIFICANCE = 1e-9


def _hashes(X: Table, y: Floats) -> NDArray[np.uint32]:
    return (extended(fingerprints(X), y) >> np.uint64(32)).astype(np.uint32)


@saved_as("seen rows", "hashes", "limit", "chance")
@dataclass
class FitRows:
    """The rows with the smallest hashes: a random sample that any other table can draw alike."""

    #: Those that came only once. A row that came twice may well come again.
    hashes: NDArray[np.uint32]
    #: The sample is of the rows whose hash is at most this.
    limit: int
    #: How often a new row equals one of them anyway, as in a small table of categories.
    chance: float

    @classmethod
    def of(cls, X: Table, y: Floats) -> "FitRows":
        """Sample the rows of `fit`."""
        hashes, counts = np.unique(_hashes(X, y), return_counts=True)
        limit = int(hashes[_KEPT_HASHES - 1]) if len(hashes) > _KEPT_HASHES else 2**32 - 1
        # A table that was repeated as a whole says nothing of chance.
        counts = counts[:_KEPT_HASHES] // np.gcd.reduce(counts)
        # Good and Turing's estimate of the chance of those seen once, from those seen twice.
        chance = 2 * (np.sum(counts == 2) + 1) / len(counts)
        return cls(hashes[:_KEPT_HASHES][counts == 1], limit, float(min(chance, 1)))

    def share_in(self, X: Table, y: Floats) -> float:
        """Return the share of these rows that `fit` saw, or 0 if chance explains it."""
        hashes = np.unique(_hashes(X, y))
        seen = np.isin(hashes[hashes <= self.limit], self.hashes)
        if not seen.any() or seen.mean() <= self.chance + _HARMLESS_SHARE:
            return 0.0
        # The chance is itself an estimate, so it is doubled.
        by_chance = binom.sf(seen.sum() - 1, len(seen), min(2 * self.chance, 1))
        return float(seen.mean()) if by_chance < _SIGNIFICANCE else 0.0
