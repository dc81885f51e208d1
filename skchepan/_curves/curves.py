"""Quantile curves, one per row: location + weights · basis, clipped to bounds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.threads import product
from .._inputs.types import Floats, Indices
from . import chebyshev
from .bases import Basis
from .link import Link
from .roots import find_roots

_LEVEL_BLOCK, _STRAIGHTENING_LEVELS = 2048, 64
# `own_values` is quickest on tables of about this many levels, which stay in cache.
CACHED_POINTS = 32_768


@saved_as("curves", "basis", "location", "weights", "bounds", "link")
@dataclass
class Curves:
    """One quantile curve per row."""

    basis: Basis
    #: The medians before clipping, (n,), and the weights of the basis, (n, basis.size).
    location: Floats
    weights: Floats
    #: The lower and the upper bound. While a block is anchored they are two numbers. Rows that are
    #: gathered afterwards may differ in them, and have two arrays of shape (n,).
    bounds: tuple[Any, Any]
    #: With a link, the curves are latent, and only `quantiles` and `observed` give targets.
    link: Link | None = None

    def take(self, rows: Any) -> "Curves":
        """Return the curves of some rows."""
        low, high = self.bounds
        bounds = (low[rows], high[rows]) if np.ndim(low) else self.bounds
        return Curves(self.basis, self.location[rows], self.weights[rows], bounds, self.link)

    def observed(self, latent: Floats) -> Floats:
        """Carry values of the curves through any link."""
        return self.link.within(self.bounds).forward(latent) if self.link else latent

    def latent(self, y: Floats) -> Floats:
        """Undo `observed`."""
        return self.link.within(self.bounds).inverse(y) if self.link else y

    def straightened(self, link: Link) -> "Curves":
        """Return curves that need no link, and are much like these would be under one.

        By the chain rule, each weight takes the link's slope where its function rises.
        """
        table = self.basis.at_levels(chebyshev.nodes(_STRAIGHTENING_LEVELS))
        rises, latent = np.diff(table), product(self.weights, table) + self.location[:, None]
        slopes = np.diff(link.forward(latent)) / np.maximum(np.diff(latent), 1e-300)
        factors = (slopes @ rises.T + 1e-300) / (rises.sum(axis=1) + 1e-300)
        weights = self.weights * factors.clip(1e-12, 1)
        return replace(self, location=link.forward(self.location), weights=weights)

    @property
    def limits(self) -> Floats:
        """The bounds, shaped to clip a table with one row for each curve."""
        return np.array(self.bounds)[..., None]

    @property
    def sigmas(self) -> Floats:
        """Each curve's spread before clipping, which the manual calls σ."""
        return self.weights @ self.basis.sigmas

    def quantiles(self, taus: Floats) -> Floats:
        """Return every row's quantiles at the same levels, in the order given."""
        if len(taus) > _LEVEL_BLOCK:
            return self._many_quantiles(taus)
        table, order = self.basis.sorted_table(taus)
        result = product(self.weights, table)
        result += self.location[:, None]
        result = self.observed(result)
        # The curve is increasing; this only removes rounding between very close levels.
        if (result[:, 1:] < result[:, :-1]).any():
            np.maximum.accumulate(result, axis=1, out=result)
        if order is not None:
            result = result[:, order]
        if taus.min() == 0 and self.basis.open_below:
            result[:, taus == 0] = -np.inf
        if taus.max() == 1 and self.basis.open_above:
            result[:, taus == 1] = np.inf
        limits = self.limits
        return result if np.isinf(limits).all() else result.clip(*limits, out=result)

    def _many_quantiles(self, taus: Floats) -> Floats:
        """Work through the levels in order, since a table of all would dwarf the result."""
        result, order = np.empty((len(self.location), len(taus))), np.argsort(taus)
        reached = np.full((len(result), 1), -np.inf)
        for block in blocks(len(taus), _LEVEL_BLOCK):
            part = np.maximum(self.quantiles(taus[order[block]]), reached)
            result[:, order[block]], reached = part, part[:, -1:]
        return result

    def own_values(self, below: Floats, above: Floats) -> Floats:
        """Return each unclipped curve at its own levels, (n, k), given as τ and as 1 - τ."""
        return self.basis.weighted_values(self.weights, below, above) + self.location[:, None]

    def own_values_at(self, z: Floats) -> Floats:
        """Return the unclipped curves at the same finite coordinates, (n, k)."""
        return product(self.weights, self.basis.values(z)) + self.location[:, None]

    def rough_coordinates(self, y: Floats) -> Floats:
        """Return the first guess of `coordinates`, which is finite and quick."""
        z, low, high, _ = self._bracket(y)
        return np.fmax(low, np.fmin(z, high))

    def coordinates(self, y: Floats) -> Floats:
        """Return where each unclipped curve reaches its y. It is infinite past a closed end."""
        basis, (z, low, high, passed) = self.basis, self._bracket(y)
        below, above = passed == 0, passed == len(basis.brackets[0])
        if not basis.open_below:
            z[below] = -np.inf
        if not basis.open_above:
            z[above] = np.inf
        inner, heights = np.flatnonzero(~below & ~above), y - self.location

        def gap_and_slope(x: Floats, active: Indices) -> tuple[Floats, Floats]:
            values, slopes = basis.values_and_slopes(x)
            chosen = self.weights[inner[active]]
            return combine(chosen, values) - heights[inner[active]], combine(chosen, slopes)

        low, high = low[inner], high[inner]
        guess = np.fmax(low, np.fmin(z[inner], high))
        z[inner] = find_roots(gap_and_slope, guess, (low, high), np.full(len(inner), 1e-9))
        return z

    def _bracket(self, y: Floats) -> tuple[Floats, Floats, Floats, Indices]:
        """Return a linear guess, the basis' brackets around it, and how many lie below y."""
        (z, functions), heights = self.basis.brackets, y - self.location
        table = self.weights @ functions
        passed = (table <= heights[:, None]).sum(axis=1)
        right, rows = np.clip(passed, 1, len(z) - 1), np.arange(len(heights))
        start = table[rows, right - 1]
        rise, low, high = table[rows, right] - start, z[right - 1], z[right]
        # Past the brackets an open end is linear, so this guess is already exact there.
        with np.errstate(all="ignore"):
            return low + (high - low) * ((heights - start) / rise), low, high, passed


def combine(weights: Floats, functions: Floats) -> Floats:
    """Weight the functions of column i by row i of `weights`."""
    return np.einsum("nm,mn->n", weights, functions)
