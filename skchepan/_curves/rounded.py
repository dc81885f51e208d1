"""A distribution on a grid: a latent curve, rounded to the nearest value.

Probabilities are exact. Sums over the cells use the curve's chords between fixed levels, on
which rounding has a closed form however many cells a chord crosses.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import log_expit

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.threads import product
from .._inputs.types import UNBOUNDED, Floats
from .bases import Basis
from .clipped import Clipped
from .continuous import Continuous, Linked
from .curves import Curves
from .distribution import Distribution, Nodes
from .grid import Grid

_CACHED_CHORDS = 50_000


def distribution_of(curves: Curves, grid: Grid | None) -> Distribution:
    """Return the distributions that a model's curves stand for."""
    if grid is not None:
        return Rounded(curves, grid)
    continuous = Linked(curves) if curves.link else Continuous(replace(curves, bounds=UNBOUNDED))
    if np.isinf(curves.bounds).all():
        return continuous
    return Clipped(continuous, *(np.broadcast_to(end, len(continuous)) for end in curves.bounds))


def chord_heights(curves: Curves, grid: Grid) -> Floats:
    """Return the unclipped curves at the ends of the chords, in steps from the grid's origin."""
    heights = product(curves.weights, curves.basis.chords[1])
    return (heights + (curves.location - grid.origin)[:, None]) / grid.step


def rounding_gains(heights: Floats, limits: Floats) -> Floats:
    """Return the mean of round(x) - x along each chord.

    Outside the limits, which are whole, x is clipped and rounding changes nothing.
    """
    held = heights.clip(*limits)
    gain = np.round(held) - held
    rises = np.maximum(np.diff(heights), 1e-12)
    return np.diff(gain * gain) / (-2 * rises)


def mean_rounding_gain(curves: Curves, grid: Grid, coarser: int = 1) -> Floats:
    """Return the mean of `rounding_gains`, in the target's units, and its slope in the location.

    Prediction asks for it on every row, so it works in place, with the chords down the columns.
    """
    stride, count = coarser * curves.basis.mean_stride, len(curves.location)
    z, functions = (each[..., ::stride] for each in curves.basis.chords)
    table = np.column_stack([functions.T, np.ones(len(z))]) / grid.step
    rows = np.column_stack([curves.weights, curves.location - grid.origin]).T
    limits = np.broadcast_to(grid.positions(np.array(curves.bounds)).reshape(2, -1), (2, count))
    shares, result = np.diff(curves.basis.level(z)), np.empty((2, count))
    for block in blocks(count, _CACHED_CHORDS // len(z)):
        heights = product(table, rows[:, block])
        rises = np.maximum(np.diff(heights, axis=0), 1e-12)
        gain = np.round(heights.clip(*limits[:, block], out=heights)) - heights
        slopes = np.divide(np.diff(gain, axis=0), rises, out=rises)
        result[1, block] = shares @ slopes
        slopes *= np.add(gain[1:], gain[:-1], out=heights[1:])
        result[0, block] = shares @ slopes * (-grid.step / 2)
    return result


@saved_as("rounded", "curves", "grid")
@dataclass
class Rounded(Distribution):
    """Distributions on a grid. The curves' bounds lie on it."""

    curves: Curves
    grid: Grid

    @property
    def basis(self) -> Basis:
        return self.curves.basis

    @cached_property
    def _latent(self) -> Distribution:
        return distribution_of(self.curves, None)

    def __len__(self) -> int:
        return len(self.curves.location)

    def take(self, rows: Any) -> Self:
        return replace(self, curves=self.curves.take(rows))

    def quantiles(self, taus: Floats) -> Floats:
        return self.grid.rounded_quantiles(self.curves.quantiles(taus))

    def at(self, z: Floats) -> Floats:
        return self.grid.rounded_quantiles(self._latent.at(z))

    def coordinate(self, y: Floats, strict: bool = False) -> Floats:
        positions = self.grid.positions(y)
        edges = np.ceil(positions) - 0.5 if strict else np.floor(positions) + 0.5
        return self._latent.coordinate(self.grid.origin + self.grid.step * edges)

    def log_density(self, y: Floats) -> Floats:
        nearest = self.grid.nearest(y)
        low, high = self.coordinate(nearest, strict=True), self.coordinate(nearest)
        # This is log(expit(high) - expit(low)) without underflow. Only logit bases are rounded.
        with np.errstate(all="ignore"):
            logs = log_expit(high) + log_expit(-low) + np.log(-np.expm1(low - high))
        return np.where(low < high, logs - np.log(self.grid.step), -np.inf)

    def integral(self, start: Floats, stop: Floats, origin: Floats) -> Floats:
        _, heights, shares = self._chords(start, stop)
        gain = (rounding_gains(heights, self._limits) * shares).sum(axis=1)
        return self._latent.integral(start, stop, origin) + self.grid.step * gain

    def mean(self) -> Floats:
        return self._latent.mean() + mean_rounding_gain(self.curves, self.grid)[0]

    def nodes(self, start: Floats, stop: Floats) -> Nodes:
        taus, heights, shares = self._chords(start, stop)
        # The mean of round(x) is that of x, which stops at a limit, plus the gain.
        held = heights.clip(*self._limits)
        rises = np.maximum(np.diff(heights), 1e-12)
        # The shares of each chord that lie below the lower limit, and above the upper.
        low, high = self._limits.clip(-1e18, 1e18)
        before = np.diff(np.minimum(heights, low)) / rises
        after = np.diff(np.maximum(heights, high)) / rises
        means = (held[:, 1:] + held[:, :-1] + np.diff(held) * (after - before)) / 2
        means += rounding_gains(heights, self._limits)
        # Each chord becomes the two neighbouring values that have its mean.
        lower = np.floor(means + 1e-9)
        upper_shares = shares * (means - lower).clip(0)
        return Nodes(
            np.hstack([taus[:, :-1] + (shares - upper_shares) / 2, taus[:, 1:] - upper_shares / 2]),
            self.grid.values(np.hstack([lower, np.minimum(lower + 1, self._limits[1])])),
            np.hstack([shares - upper_shares, upper_shares]),
        )

    @property
    def _limits(self) -> Floats:
        return self.grid.positions(self.curves.limits)

    def _chords(self, start: Floats, stop: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the chords between two coordinates: their ends' levels and heights, and shares."""
        z, heights = self.basis.chords[0], chord_heights(self.curves, self.grid)
        start, stop = start.clip(z[0], z[-1]), stop.clip(z[0], z[-1])
        free = Continuous(replace(self.curves, bounds=UNBOUNDED))
        low, high = ((free.at(end) - self.grid.origin) / self.grid.step for end in (start, stop))
        level = self.basis.level
        taus = level(z).clip(level(start)[:, None], level(stop)[:, None])
        return taus, heights.clip(low[:, None], high[:, None]), np.diff(taus)
