"""Continuous distributions, given by their quantile curves. All others are built on these."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.special import roots_legendre

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Floats
from .bases import Basis
from .curves import CACHED_POINTS, Curves, combine
from .distribution import Distribution, Nodes

# An open end stays finite at this level.
_TINY = 1e-300


@cache
def _rule(count: int, long_tailed: bool) -> tuple[Floats, Floats]:
    """Gauss-Legendre on [0, 1] after τ = sin²θ, which tames the tails' singularities.

    Tails that are heavier than exponential need it twice.
    """
    roots, shares = roots_legendre(count)
    nodes, shares = (roots + 1) / 2, shares / 2
    for _ in range(1 + long_tailed):
        nodes, shares = np.sin(nodes * np.pi / 2) ** 2, shares * np.sin(nodes * np.pi) * np.pi / 2
    return nodes, (shares + shares[::-1]) / 2


def quadrature(basis: Basis) -> tuple[Floats, Floats]:
    """Return the levels and the shares of a rule for integrals over τ."""
    return _rule(96 + 2 * basis.size, basis.long_tailed)


@saved_as("smooth", "curves")
@dataclass
class Continuous(Distribution):
    """Continuous distributions. The curves have no bounds."""

    curves: Curves

    @property
    def basis(self) -> Basis:
        return self.curves.basis

    @property
    def grid(self) -> None:
        return None

    def __len__(self) -> int:
        return len(self.curves.location)

    def take(self, rows: Any) -> Self:
        return replace(self, curves=self.curves.take(rows))

    def quantiles(self, taus: Floats) -> Floats:
        return self.curves.quantiles(taus)

    def at(self, z: Floats) -> Floats:
        basis = self.basis
        heights = combine(self.curves.weights, basis.values(z.clip(-1e3, 1e3)))
        endless = np.isinf(z) & np.where(z < 0, basis.open_below, basis.open_above)
        return np.where(endless, z, self.curves.location + heights)

    def coordinate(self, y: Floats, strict: bool = False) -> Floats:
        return self.curves.coordinates(y)

    def log_density(self, y: Floats) -> Floats:
        z, result = self.coordinate(y), np.full(len(y), -np.inf)
        inside = np.isfinite(z)
        slope = combine(self.curves.weights[inside], self.basis.values_and_slopes(z[inside])[1])
        result[inside] = self.basis.log_level_slope(z[inside]) - np.log(slope)
        return result

    def integral(self, start: Floats, stop: Floats, origin: Floats) -> Floats:
        areas = combine(
            self.curves.weights, self.basis.integrals(stop) - self.basis.integrals(start)
        )
        return areas + (self.curves.location - origin) * self.between(start, stop)

    def nodes(self, start: Floats, stop: Floats) -> Nodes:
        basis, curves = self.basis, self.curves
        along, shares = quadrature(basis)
        widths = self.between(start, stop)[:, None]
        below = basis.level(start)[:, None] + widths * along
        above = basis.level(-stop)[:, None] + widths * along[::-1]
        table = basis.at_both_levels(along, along[::-1])
        values = curves.location[:, None] + curves.weights @ table
        # Most rows span every level, and share one table.
        partial = np.flatnonzero(widths < 1 - 1e-13)
        for block in blocks(len(partial), CACHED_POINTS // len(along)):
            rows = partial[block]
            levels = below[rows].clip(_TINY, 1), above[rows].clip(_TINY, 1)
            values[rows] = curves.take(rows).own_values(*levels)
        return Nodes(below, values, widths * shares)


@saved_as("linked", "curves")
@dataclass
class Linked(Continuous):
    """Continuous distributions whose curves pass through a link."""

    def at(self, z: Floats) -> Floats:
        return self.curves.observed(super().at(z))

    def coordinate(self, y: Floats, strict: bool = False) -> Floats:
        return self.curves.coordinates(self.curves.latent(y))

    def log_density(self, y: Floats) -> Floats:
        assert self.curves.link is not None
        return super().log_density(y) - np.log(
            self.curves.link.within(self.curves.bounds).slopes(y)
        )

    def integral(self, start: Floats, stop: Floats, origin: Floats) -> Floats:
        nodes = self.nodes(start, stop)
        return ((nodes.values - origin[:, None]) * nodes.shares).sum(axis=1)

    def nodes(self, start: Floats, stop: Floats) -> Nodes:
        nodes = super().nodes(start, stop)
        return nodes._replace(values=self.curves.observed(nodes.values))
