"""A mixture of curves, for a target with a gap: two peaks, or a rare cluster of large values.

    G(y) = Σ πⱼ Gⱼ(y)

No sum of fixed functions can jump at a level that differs from row to row, as G's inverse must. So
each row's G is tabulated and inverted, and becomes one piecewise linear curve on a fine basis.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from .._inputs.types import Floats
from .bases import KnotBasis
from .curves import Curves
from .hurdle import Hurdle
from .means import mean_of

#: Part of the saved format. No piece holds over 0.62% of the probability.
MERGED_BASIS = KnotBasis(254)


@dataclass
class Mixture:
    """A hurdle distribution whose curve is only the first of several components."""

    first: Hurdle
    others: list[Curves]
    #: π, (n, components): each one's share of the probability that is on no mass.
    shares: Floats

    @property
    def components(self) -> list[Curves]:
        """All the curves, in the order of `shares`."""
        return [self.first.curves, *self.others]

    def with_components(self, components: list[Curves]) -> "Mixture":
        """Return this mixture with other curves."""
        return Mixture(replace(self.first, curves=components[0]), components[1:], self.shares)

    def component_means(self) -> Floats:
        """Return each component's mean within the bounds, (n, components)."""
        return np.column_stack([mean_of(curves, None)[0] for curves in self.components])

    def mean(self) -> Floats:
        """Return the rows' means, before any rounding to a grid."""
        return self.first.mean_given((self.shares * self.component_means()).sum(axis=1))

    def merged(self) -> Hurdle:
        """Return the same distributions, with one curve for each row."""
        heights, like = self._quantiles_at_knots(), self.first.curves
        # The knots misplace a jump by up to a piece, which matters to the mean if the gap is wide.
        # So all heights move that share of the way to the next knot's which restores the mean.
        means = (self.shares * self.component_means()).sum(axis=1)
        present = mean_of(_through(heights, like), None)[0]
        padded = np.pad(heights, ((0, 0), (1, 1)), "reflect", reflect_type="odd")
        next_heights = np.where((means > present)[:, None], padded[:, 2:], padded[:, :-2])
        reach = np.abs(mean_of(_through(next_heights, like), None)[0] - present)
        shares = np.minimum(np.abs(means - present), reach) / (reach + 1e-300)
        heights += shares[:, None] * (next_heights - heights)
        return replace(self.first, curves=_through(heights, like))

    def _quantiles_at_knots(self) -> Floats:
        """Tabulate G at every component's own quantiles, and read its inverse from that table."""
        z = self.first.basis.chords[0][::3]
        tables = [curves.own_values_at(z) for curves in self.components]
        values = np.sort(np.hstack(tables), kind="stable")
        below, above = np.zeros((2, *values.shape))
        for table, share in zip(tables, self.shares.T, strict=True):
            own = np.array([np.interp(*row, z) for row in zip(values, table, strict=True)])
            below += share[:, None] * expit(own)
            above += share[:, None] * expit(-own)
        rows = zip(np.log(below / above), values, strict=True)
        return np.array([np.interp(MERGED_BASIS.knots, *row) for row in rows])


def _through(heights: Floats, like: Curves) -> Curves:
    """Return the curves that have these heights at the knots. Each tail keeps the last slope."""
    rises = np.maximum(np.diff(heights), 1e-300)
    tails = (rises / np.diff(MERGED_BASIS.knots))[:, [0, -1]]
    medians, weights = heights[:, rises.shape[1] // 2], np.hstack([rises, tails])
    return replace(like, basis=MERGED_BASIS, location=medians, weights=weights)
