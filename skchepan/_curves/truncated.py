"""The distribution of a target, given that it lies in a range."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Floats
from .bases import Basis
from .curves import CACHED_POINTS
from .distribution import Distribution, Nodes
from .grid import Grid

# The least value of a discrete row is read at this level, since level 0 still belongs to `low`.
_FIRST_LEVEL = 1e-5


@saved_as("truncated", "inner", "low", "high", "start", "stop")
@dataclass
class Truncated(Distribution):
    """Y given low < Y ≤ high: F(y) = (G(y) − G(low)) / (G(high) − G(low))."""

    inner: Distribution
    low: Floats
    high: Floats
    #: The coordinates of G(low) and G(high).
    start: Floats
    stop: Floats

    @classmethod
    def of(cls, inner: Distribution, low: Floats, high: Floats) -> "Truncated":
        """Find each row's range of levels."""
        return cls(inner, low, high, inner.coordinate(low), inner.coordinate(high))

    @property
    def basis(self) -> Basis:
        return self.inner.basis

    @property
    def grid(self) -> Grid | None:
        return self.inner.grid

    @property
    def is_discrete(self) -> bool:
        return self.inner.is_discrete

    @cached_property
    def chances(self) -> Floats:
        """The probability that each row's range had."""
        return self.between(self.start, self.stop)

    def __len__(self) -> int:
        return len(self.inner)

    def take(self, rows: Any) -> Self:
        ends = {name: getattr(self, name)[rows] for name in ("low", "high", "start", "stop")}
        return replace(self, inner=self.inner.take(rows), **ends)

    def quantiles(self, taus: Floats) -> Floats:
        z, result = self.basis.coordinate(taus), np.empty(len(self) * len(taus))
        for block in blocks(len(result), CACHED_POINTS):
            rows, levels = np.divmod(np.arange(block.start, block.stop), len(taus))
            result[block] = self.take(rows).at(z[levels])
        return result.reshape(len(self), len(taus))

    def at(self, z: Floats) -> Floats:
        values = self.inner.at(self._inner_coordinate(z)).clip(self.low, self.high)
        if self.is_discrete and (rows := values == self.low).any():
            part = self.take(rows)
            first = np.full(len(part), self.basis.coordinate(np.array(_FIRST_LEVEL)))
            values[rows] = part.inner.at(part._inner_coordinate(first))
        return values

    def coordinate(self, y: Floats, strict: bool = False) -> Floats:
        z = self.inner.coordinate(y, strict).clip(self.start, self.stop)
        below, above = self.between(self.start, z), self.between(z, self.stop)
        return self._coordinate_of(below / self.chances, above / self.chances)

    def log_density(self, y: Floats) -> Floats:
        inside = (self.low < y) & (y <= self.high)
        return np.where(inside, self.inner.log_density(y) - np.log(self.chances), -np.inf)

    def integral(self, start: Floats, stop: Floats, origin: Floats) -> Floats:
        first, last = map(self._inner_coordinate, (start, stop))
        return self.inner.integral(first, last, origin) / self.chances

    def nodes(self, start: Floats, stop: Floats) -> Nodes:
        taus, values, shares = self.inner.nodes(*map(self._inner_coordinate, (start, stop)))
        passed, chances = self.basis.level(self.start)[:, None], self.chances[:, None]
        return Nodes((taus - passed) / chances, values, shares / chances)

    def _inner_coordinate(self, z: Floats) -> Floats:
        level = self.basis.level
        below = level(self.start) + self.chances * level(z)
        above = level(-self.stop) + self.chances * level(-z)
        return self._coordinate_of(below, above).clip(self.start, self.stop)

    def _coordinate_of(self, below: Floats, above: Floats) -> Floats:
        """Return a level's coordinate from the smaller of τ and 1 − τ, which has the digits."""
        z = self.basis.coordinate(np.minimum(below, above).clip(0))
        return np.where(below < above, z, -z)
