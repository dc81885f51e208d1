"""The way between the user's target and the inner model's, on which exact values stay exact.

A transform and its inverse both round, and the model never sees the user's own targets. So a mass,
a bound or a value of the grid comes back as the shortest number that is transformed into it.

Under a log, a cap of 1000.1 is the model's 6.9078..., whose exp is 1000.0999999999997. `exact`
pairs that inner value with 1000.1, and with the rounding within which a target counts as on the
cap. If later targets show that the cap has more digits than this guess, `known` records them.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import UNBOUNDED, Bounds, Floats
from .grid import Grid
from .target_transform import TargetTransform, apply, probe


@saved_as("target map", "steps", "dtype", "grid", "known", "exact")
@dataclass(frozen=True)
class TargetMap:
    """A chain of monotone transforms."""

    #: Outermost first.
    steps: list[TargetTransform]
    #: The precision in which the targets of `fit` were transformed.
    dtype: str
    grid: Grid | None
    #: Exact values that were seen and need no guess, (2, m). The first row has them as the model
    #: does, sorted, and the second as the user does.
    known: Floats
    #: The masses and bounds, (3, m). The first row has them as the model does, sorted, and the
    #: second as the user does. The third is how far from that a target may be, and still be on it.
    exact: Floats

    def with_exact(self, values: Floats) -> "TargetMap":
        """Return the map that keeps these inner values exact."""
        low, high = self.limits
        if self.grid:  # Its values are exact already.
            values = values[self.grid.nearest(values) != values]
        # The image of 0 is only found to within 1e-150.
        inner = np.unique(values[(low - 1e-100 <= values) & (values <= high + 1e-100)])
        outer = self._originals(inner, np.spacing(np.abs(inner).astype(self.dtype)) / 2)
        rounding = 4 * np.finfo(self.dtype).eps
        carried_rounding = np.abs(self.rough_inverse(inner * (1 + rounding)) - outer)
        tolerance = carried_rounding + rounding * np.abs(outer)
        # A number this short is no accident, and only its own rounding is unknown.
        digits = np.finfo(self.dtype).precision - 1
        short = outer == np.array([f"{value:.{digits}g}" for value in outer], self.dtype)
        tolerance[short] = np.spacing(np.abs(outer[short]).astype(self.dtype)).astype(float) / 2
        return replace(self, exact=np.array([inner, outer, tolerance]))

    @cached_property
    def sign(self) -> int:
        """1 if the map is increasing, and -1 if it is decreasing."""
        return int(np.prod([step.sign for step in self.steps]))

    @cached_property
    def limits(self) -> Bounds:
        """The inner values that the map can give."""
        ends = np.array(UNBOUNDED)
        for step in self.steps:
            finite = np.isfinite(ends)
            carried = np.full(2, np.nan)
            carried[finite] = probe(step.transformer.transform, ends[finite])
            low, high = carried[:: step.sign]
            ends = np.array([np.fmax(low, step.limits[0]), np.fmin(high, step.limits[1])])
        return float(ends[0]), float(ends[1])

    def transform(self, y: Floats, dtype: Any = np.float64) -> Floats:
        """Apply the transformers and no more. Outside their domain this gives NaN or infinity."""
        for step in self.steps:
            y = probe(step.transformer.transform, y.astype(dtype))
        return y

    def forward(self, y: Floats) -> Floats:
        """Transform targets. Each lands on an exact value, or on its own side of it."""
        inner, outer, _ = self.exact
        result = self.transform(y)
        lost = ~np.isfinite(result)
        rising = self.sign * y[~lost]
        result[~lost] = _between(result[~lost], rising, self.sign * outer, inner, strict=True)
        if self.grid:
            cells, near = self._near_grid(result)
            side = self.sign * np.sign(y[near] - self.inverse(cells))
            result[near] = np.nextafter(cells, cells + side * self.grid.step)
        return result

    def inverse(self, inner: Floats) -> Floats:
        """Carry inner values of any shape to the user's scale."""
        result, (masses, outer, _) = inner, self.exact
        for step in reversed(self.steps):
            result = step.inverse(result)
        result = self.sign * _between(self.sign * result, inner, masses, self.sign * outer) + 0.0
        if self.grid:
            low, high = self.limits
            on_grid = (self.grid.nearest(inner) == inner) & (low < inner) & (inner < high)
            cells, rows = np.unique(inner[on_grid], return_inverse=True)
            result[on_grid] = self._originals(cells, self._grid_tolerance(cells))[rows]
        return result

    def snapped(self, y: Floats) -> Floats:
        """Return targets, with those that cannot be told from an exact value set to it."""
        for _, value, tolerance in self.exact.T:
            y = np.where(np.abs(y - value) <= tolerance, value, y)
        return y

    def learn(self, y: Floats) -> Floats:
        """Return `known`, with the exact values that these targets show to be guessed wrongly."""
        values, counts = np.unique(y, return_counts=True)
        values = values[np.argsort(-counts, kind="stable")]
        landed, homes = self.transform(values, self.dtype), np.full(len(values), np.nan)
        for mass in self.exact[0]:
            homes[np.abs(landed - mass) <= 4 * np.finfo(self.dtype).eps * abs(mass)] = mass
        if self.grid:
            cells, near = self._near_grid(landed)
            homes[near] = cells
        # Of several targets that land on one value, the commonest is taken for it.
        inner, first = np.unique(homes, return_index=True)
        seen = np.array([inner, values[first]])[:, ~np.isnan(inner)]
        table = np.hstack([seen[:, self.inverse(seen[0]) != seen[1]], self.known])
        return table[:, np.unique(table[0], return_index=True)[1]]

    def log_slopes(self, inner: Floats, steps: Floats) -> Floats:
        """Return the log of the inverse's slope, from differences over small steps."""
        ends = np.array([inner - steps, inner + steps]).clip(*self.limits)
        outer = self.rough_inverse(ends)
        with np.errstate(all="ignore"):
            return np.log(np.abs(outer[1] - outer[0]) / (ends[1] - ends[0]))

    def rough_inverse(self, inner: Floats) -> Floats:
        """Apply the inverse transformers to finite values, unchecked and with their rounding."""
        for step in reversed(self.steps):
            inner = inner.clip(*step.limits)
            outer = apply(step.transformer.inverse_transform, inner)
            inner = np.where(inner == step.zero, 0.0, outer)
        return inner

    def _originals(self, inner: Floats, tolerance: Floats) -> Floats:
        """Return the user's values for a vector of exact ones."""
        if not len(inner):
            return inner
        tried = np.array([_roundings(value) for value in self.rough_inverse(inner).tolist()])
        tried = tried.astype(self.dtype).astype(np.float64)
        distinct, places = np.unique(tried.ravel(), return_inverse=True)
        landed = self.transform(distinct, self.dtype)[places].reshape(tried.shape)
        errors = np.abs(landed - inner[:, None])
        fits = errors <= np.fmax(tolerance, np.fmin.reduce(errors, axis=1))[:, None]
        fits[:, -1] = True
        outer = tried[np.arange(len(inner)), fits.argmax(axis=1)]
        _, rows, seen = np.intersect1d(inner, self.known[0], return_indices=True)
        outer[rows] = self.known[1, seen]
        return outer

    def _grid_tolerance(self, cells: Floats) -> Floats:
        """Return how far a transformed target may lie from its value of the grid."""
        assert self.grid is not None
        rounded = self.dtype == "float32" or self.grid.decimals is not None
        floor = self.grid.step * (1e-12 + rounded * self.grid.tolerance)
        return floor + 1e-12 * np.abs(cells)

    def _near_grid(self, inner: Floats) -> tuple[Floats, Any]:
        """Return the values of the grid that some inner values round to, and a mask of those."""
        assert self.grid is not None
        cells = self.grid.nearest(inner)
        near = np.isclose(inner, cells, 0, self.grid.step * max(self.grid.tolerance, 1e-6))
        near &= np.isfinite(inner)
        return cells[near], near


def _roundings(value: float) -> list[float]:
    """Return the numbers that a value may be a rounding of: the likeliest first, itself last."""
    digits = [float(f"{value:.{count}g}") for count in range(1, 18)]
    if not abs(value) < 1e38:
        return [value] * (len(digits) + 3)
    ratio, single = float(Fraction(value).limit_denominator(100)), float(np.float32(value))
    return [0.0, *digits[:5], ratio, *digits[5:9], single, *digits[9:]]


def _between(
    images: Floats, points: Floats, knots: Floats, values: Floats, strict: bool = False
) -> Floats:
    """Make the images of points agree with an increasing map that takes the knots to the values."""
    if not len(knots):
        return images
    padded = np.concatenate([[-np.inf], values, [np.inf]])
    before, through = knots.searchsorted(points, "left"), knots.searchsorted(points, "right")
    low, high = padded[before], padded[before + 1]
    if strict:
        low, high = np.nextafter(low, np.inf), np.nextafter(high, -np.inf)
    return np.where(through > before, padded[through], images.clip(low, high))
