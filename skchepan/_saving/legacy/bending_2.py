"""How models saved in formats 1 and 2 bend a curve to its mean. No new model does so.

A curve with a mass at a bound is stretched from that bound. Then the odds of all levels are tilted,
and a gentle and a sharp step close the rest of the gap.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._curves.bases import Basis
from ..._curves.curves import Curves
from ..._curves.grid import Grid
from ..._curves.hurdle import Hurdle
from ..._curves.means import mean_of
from ..._inputs.parts import saved_as
from ..._inputs.threads import product
from ..._inputs.types import UNBOUNDED, Floats

# Part of the format: these models' answers depend on it.
_RANGES = 32


@saved_as("bending", "steps", "tilts", "least_tilt", "crowding", "most_stretch", "gentle_reach")
@dataclass(frozen=True)
class Format2Bending:
    """Changes of the weights that lower the mean, and that raise it."""

    #: The weights to add for each unit of gap: a gentle and a sharp step down, then the same up.
    steps: Floats
    #: Maps weights to the changes of weights and location in a full tilt: (size, 2, size + 1).
    tilts: Floats | None
    #: The share of a full tilt that any row may take. A row that is pressed against a bound has
    #: no room for a step, and may take all, if it is within `crowding` tilts of the bound.
    least_tilt: float = 0.4
    crowding: float = 1.5
    #: A curve may be stretched from a bound by this log factor, times the root of the mass there.
    most_stretch: float = 0.7
    #: The gentle step's share of a gap falls by a factor of e with every twice this many tilts.
    gentle_reach: float = 0.5

    def bent(self, free: Hurdle, goals: Floats) -> tuple[Hurdle, Floats]:
        """As `Bending.bent`. These models have no point masses."""
        return replace(free, curves=self._bend(free.curves, goals, free.grid)), goals

    def _bend(self, free: Curves, goals: Floats, grid: Grid | None) -> Curves:
        """Return curves whose means are a small shift from their goals."""
        exact = self.tilts is None or grid is not None
        mean = mean_of(free, grid)[0] if exact else rough_mean(free)
        if not exact and free.bounds != UNBOUNDED:
            free, mean = self._stretched(free, mean, goals)
        up, rest, bent = (goals > mean).astype(np.intp), np.abs(goals - mean), free
        gentle = np.zeros(len(up))
        if self.tilts is not None:
            both = product(free.weights, self.tilts.reshape(len(self.tilts), -1))
            change = both.reshape(len(up), 2, -1)[np.arange(len(up)), up]
            moved = change[:, -1] + change[:, :-1] @ free.basis.means
            if free.bounds != UNBOUNDED:
                moved = rough_mean(_changed(free, change)) - (rough_mean(free) if exact else mean)
            reach, room = np.abs(moved) + 1e-300, np.abs(np.array(free.bounds)[up] - mean) + 1e-300
            most = np.maximum(np.minimum(self.crowding * reach, room) / room, self.least_tilt)
            share = np.minimum(rest, most * reach) / reach
            change *= share[:, None]
            bent, rest = _changed(free, change), np.maximum(rest - share * reach, 0)
            # A far gap is plain to see, and the gentle step gives way to the sharp one.
            gentle = rest * np.exp(-rest / np.maximum(2 * self.gentle_reach * reach, 1e-3 * rest))
        amounts, rows = np.zeros((len(up), 4)), np.arange(len(up))
        amounts[rows, 2 * up], amounts[rows, 2 * up + 1] = gentle, rest - gentle
        return replace(bent, weights=bent.weights + product(amounts, self.steps))

    def _stretched(self, free: Curves, mean: Floats, goals: Floats) -> tuple[Curves, Floats]:
        """Scale the curves about their larger mass, which stays as it is. Return the new means."""
        masses = _rough_masses(free)
        ends = np.nan_to_num(free.bounds, posinf=0, neginf=0)
        end = ends[masses.argmax(axis=0)]
        most = np.exp(self.most_stretch * np.sqrt(masses.max(axis=0)))
        factor = (np.abs(goals - end) / (np.abs(mean - end) + 1e-300)).clip(1 / most, most)
        location = free.location + (factor - 1) * (free.location - end)
        mean = mean + (factor - 1) * (mean - end)
        return replace(free, location=location, weights=free.weights * factor[:, None]), mean


def _changed(curves: Curves, change: Floats) -> Curves:
    return replace(
        curves, location=curves.location + change[:, -1], weights=curves.weights + change[:, :-1]
    )


def rough_mean(curves: Curves) -> Floats:
    """Return the clipped curves' means, to about a thousandth of their spread."""
    mean = curves.location + curves.weights @ curves.basis.means
    if curves.bounds == UNBOUNDED:
        return mean
    table, shares = _rule(curves.basis)
    values = product(curves.weights, table) + curves.location[:, None]
    return mean + (values.clip(*curves.bounds) - values) @ shares


def _rough_masses(curves: Curves) -> Floats:
    table, shares = _rule(curves.basis)
    values, masses = product(curves.weights, table), np.zeros((2, len(curves.location)))
    steps, rises = (shares[1:] + shares[:-1]) / 2, np.diff(values) + 1e-300
    for side, (sign, bound) in enumerate(zip((1, -1), curves.bounds, strict=True)):
        if np.isfinite(bound):
            inner = values[:, 1:] if side else values[:, :-1]
            beyond = sign * ((bound - curves.location)[:, None] - inner)
            masses[side] = (beyond.clip(0, rises) / rises) @ steps
    return masses


def _rule(basis: Basis) -> tuple[Floats, Floats]:
    """Return the functions' means over some ranges of levels, and the ranges' probabilities."""
    if _rule not in basis.tables:
        edges = np.sin(np.linspace(0, np.pi / 2, _RANGES + 1)) ** 2
        shares = np.diff(edges)
        basis.tables[_rule] = np.diff(basis.integrals(basis.coordinate(edges))) / shares, shares
    return basis.tables[_rule]
