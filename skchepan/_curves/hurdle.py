"""A hurdle distribution (Cragg 1971): a few point masses, and a curve for the other outcomes.

    F(y) = Σ p_k 1[a_k ≤ y] + (1 - Σ p_k) G(y)

Its quantile at τ is a_k inside that mass's jump, and otherwise G's quantile at the level that is
left when the masses below τ are taken out.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import expit

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Floats
from .bases import Basis
from .curves import CACHED_POINTS, Curves
from .distribution import Distribution, Nodes
from .grid import Grid
from .link import Link
from .rounded import distribution_of

# A quantile within this share of its curve's size from a mass is on it, so that ppf(cdf(a)) = a.
_TIE = 1e-9


@saved_as("hurdle", "curves", "grid", "values", "chances")
@dataclass
class Hurdle(Distribution):
    """The curves' basis has the logit as its coordinate, unless there are no masses."""

    curves: Curves
    grid: Grid | None
    #: Each row's masses a in rising order, and their probabilities p. Both are (n, k).
    values: Floats
    chances: Floats

    @classmethod
    def blank(
        cls, basis: Basis, grid: Grid | None, count: int, masses: int, link: Link | None = None
    ) -> "Hurdle":
        """Return room for some rows, which `put` fills."""
        location, low, high = np.empty((3, count))
        curves = Curves(basis, location, np.empty((count, basis.size)), (low, high), link)
        return cls(curves, grid, np.empty((count, masses)), np.zeros((count, masses)))

    def put(self, rows: Any, part: "Hurdle") -> None:
        """Fill some rows of a blank. If they have fewer masses, the others have no probability."""
        curves, masses = self.curves, part.values.shape[1]
        curves.location[rows], curves.weights[rows] = part.curves.location, part.curves.weights
        curves.bounds[0][rows], curves.bounds[1][rows] = part.curves.bounds
        self.values[rows] = part.values[:, np.arange(self.values.shape[1]).clip(max=masses - 1)]
        self.chances[rows, :masses] = part.chances

    @property
    def basis(self) -> Basis:
        return self.curves.basis

    @cached_property
    def inner(self) -> Distribution:
        """G, the distribution of the other outcomes."""
        return distribution_of(self.curves, self.grid)

    @cached_property
    def rest(self) -> Floats:
        """The probability of the other outcomes."""
        return 1 - self.chances.sum(axis=1)

    def simplified(self) -> Distribution:
        """Return the same distributions, as the curves alone if there are no masses."""
        return self if self.values.shape[1] else self.inner

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Any) -> Self:
        return replace(
            self,
            curves=self.curves.take(rows),
            values=self.values[rows],
            chances=self.chances[rows],
        )

    def quantiles(self, taus: Floats) -> Floats:
        levels, order = np.unique(taus, return_inverse=True)
        result, alike = np.empty((len(self), len(levels))), np.argsort(self.rest)
        for block in blocks(len(self), CACHED_POINTS // len(levels)):
            # Rows that are alike share many levels on the first mass, and those need no work.
            rows, table = alike[block], np.empty((block.stop - block.start, len(levels)))
            shared = np.where(self._starts[rows, 0] == 0, self.chances[rows, 0], 0).min()
            first = levels.searchsorted(shared)
            table[:, :first], others = self.values[rows, :1], levels[None, first:]
            table[:, first:] = self._table(others, 1 - others, rows)
            # This only removes rounding between very close levels.
            if (table[:, 1:] < table[:, :-1]).any():
                np.maximum.accumulate(table, axis=1, out=table)
            result[rows] = table
        return result if np.array_equal(levels, taus) else result[:, order]

    def at(self, z: Floats) -> Floats:
        return self._table(expit(z)[:, None], expit(-z)[:, None], slice(None))[:, 0]

    def coordinate(self, y: Floats, strict: bool = False) -> Floats:
        values, points = self.values, y[:, None]
        if self.grid:
            values, points = self.grid.positions(values), self.grid.positions(points)
        passed = values < points if strict else values <= points
        z = self.inner.coordinate(y, strict)
        return _logit(
            self.rest * expit(z) + (self.chances * passed).sum(axis=1),
            self.rest * expit(-z) + (self.chances * ~passed).sum(axis=1),
        )

    def log_density(self, y: Floats) -> Floats:
        result = np.log(self.rest) + self.inner.log_density(y)
        y = self.grid.nearest(y) if self.grid else y
        on_mass = (self.values == y[:, None]) & (self.chances > 0)
        rows, masses = np.nonzero(on_mass)
        jumps = self.between(*(end[rows, masses] for end in self._jumps))
        result[rows] = np.log(jumps / (self.grid.step if self.grid else 1))
        return result

    def integral(self, start: Floats, stop: Floats, origin: Floats) -> Floats:
        (first, early), (last, late) = self._parted(start), self._parted(stop)
        on_masses = ((late - early) * (self.values - origin[:, None])).sum(axis=1)
        return self.rest * self.inner.integral(first, last, origin) + on_masses

    def mean(self) -> Floats:
        return self.mean_given(self.inner.mean())

    def mean_given(self, curve_means: Floats) -> Floats:
        """Return the means, given those of G."""
        return (self.values * self.chances).sum(axis=1) + self.rest * curve_means

    def nodes(self, start: Floats, stop: Floats) -> Nodes:
        jumps = np.stack(self._jumps, axis=2).reshape(len(self), -1)
        edges = np.maximum.accumulate(np.column_stack([start, jumps, stop]), axis=1)
        edges, rest, parts = np.minimum(edges, stop[:, None]).T, self.rest[:, None], []
        # The pieces are in turn a stretch of the curve and a mass.
        for piece, (low, high) in enumerate(pairwise(edges)):
            if piece % 2:
                share, value = self.between(low, high)[:, None], self.values[:, [piece // 2]]
                parts.append((expit(low)[:, None] + share / 2, value, share))
            elif (low < high).any():  # Nothing lies before a mass on the lower bound.
                (first, passed), (last, _) = self._parted(low), self._parted(high)
                taus, values, shares = self.inner.nodes(first, np.maximum(first, last))
                parts.append((passed.sum(axis=1)[:, None] + rest * taus, values, rest * shares))
        return Nodes(*map(np.hstack, zip(*parts, strict=True)))

    @cached_property
    def _jumps(self) -> tuple[Floats, Floats]:
        """The coordinates at which each mass starts and stops, (n, k)."""
        first, last = (
            np.column_stack([self.coordinate(value, strict) for value in self.values.T])
            for strict in (True, False)
        )
        return first, last

    def _parted(self, z: Floats) -> tuple[Floats, Floats]:
        """Return G's coordinate at z, and how much of each mass lies below z."""
        first, last = self._jumps
        sizes = self.between(first, last)
        along = self.between(first, z[:, None].clip(first, last)) / np.where(sizes > 0, sizes, 1)
        passed = self.chances * along
        ahead = self.chances - passed
        return _logit(expit(z) - passed.sum(axis=1), expit(-z) - ahead.sum(axis=1)), passed

    @cached_property
    def _starts(self) -> Floats:
        """The level at which each mass starts, (n, k), leaving aside any that G has there too."""
        low, high = self.curves.limits
        levels = 1.0 * (self.values >= high)
        for k, inside in enumerate(((low < self.values) & (self.values < high)).T):
            if inside.any():
                curves = self.curves.take(inside)
                levels[inside, k] = expit(curves.coordinates(curves.latent(self.values[inside, k])))
        return self.rest[:, None] * levels + self.chances.cumsum(axis=1) - self.chances

    def _table(self, taus: Floats, above: Floats, rows: Any) -> Floats:
        """Return some rows' quantiles at a table of levels, given as τ and as 1 - τ."""
        curves, rest = self.curves.take(rows), self.rest[rows, None]
        values, starts, chances = (
            each[rows].T[..., None] for each in (self.values, self._starts, self.chances)
        )
        # Take out each mass, to leave the probability that G has below and above each level.
        below, on_masses = taus, []
        for start, chance in zip(starts, chances, strict=True):
            passed = taus > start + chance
            # Level 0 belongs to a mass that starts there. No level belongs to an empty one.
            threshold = np.where(chance > 0, np.where(start == 0, -1, start), np.inf)
            on_masses.append((taus > threshold) & ~passed)
            taken = chance * passed
            below, above = below - taken, above - (chance - taken)
        below, above = below / rest, above / rest
        result = curves.own_values(below.clip(0, 1, out=below), above.clip(0, 1, out=above))
        result = curves.observed(result)
        result.clip(*curves.limits, out=result)
        result = self.grid.rounded_quantiles(result) if self.grid else result
        tie = _TIE * curves.weights.sum(axis=1, keepdims=True)
        for value in values:
            np.copyto(result, value, where=np.abs(result - value) <= tie)
        for value, on_mass in zip(values, on_masses, strict=True):
            np.copyto(result, value, where=on_mass)
        return result


def _logit(below: Floats, above: Floats) -> Floats:
    """Return the logit of a level, from its distances to 0 and to 1 on any common scale."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(below, 0)) - np.log(np.maximum(above, 0))
