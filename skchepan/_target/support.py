"""The values that the target can take: its bounds, its grid and its point masses.

`Support` is the one owner of these exact values. Every other part of a model asks it for them.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from .._curves.grid import Grid
from .._curves.link import Link
from .._inputs.checks import check_within
from .._inputs.parts import saved_as
from .._inputs.precision import came_from_float32, in_float32, in_precision_of, in_two_precisions
from .._inputs.types import UNBOUNDED, Bounds, Floats, Mask
from .._inputs.warning_classes import SetupWarning, warn

# Later targets disprove an inferred grid once those that are off it exceed this share of the rows
# by this many. Counting across calls, as a CUSUM chart does, treats all sizes of batch alike.
_TOLERATED_STRAY_SHARE, _MOST_EXCESS_STRAYS = 0.1, 5
# A model that adds up its trees may miss an exact value by rounding. These are shares of the
# target's scale. The second is looser, since the anchor still holds to within it.
_ON_A_BOUND, _ON_A_MASS = 1e-12, 1e-7


@saved_as(
    "support",
    *("bounds", "stated_bounds", "lifted_past", "grid", "stated_grid", "excess_strays"),
    *("masses", "seen_float32", "originals", "link", "is_straightened"),
)
@dataclass(frozen=True)
class Support:
    """What the user has stated is enforced. What `fit` has inferred gives way to later targets."""

    #: The bounds in force.
    bounds: Bounds
    #: The user's own bounds, or None if `bounds` were inferred.
    stated_bounds: Bounds | None
    #: A bound that is only a guess does not hold for a row that is predicted past these values.
    lifted_past: Bounds = UNBOUNDED
    grid: Grid | None = None
    stated_grid: bool = False
    #: How many more of the recent targets were off the grid than it tolerates.
    excess_strays: float = 0.0
    #: The values, in rising order, whose probabilities are learnt apart from the curve.
    masses: Floats = field(default_factory=lambda: np.empty(0))
    #: Whether any targets have come in float32, so that an exact value may be a rounded one.
    seen_float32: bool = False
    #: For a transformed target, the exact values that the inverse transform does not give back.
    #: The first row has them as the model does, and the second as the user does.
    originals: Floats = field(default_factory=lambda: np.empty((2, 0)))
    #: How the curves approach the bounds that no target of `fit` lay on.
    link: Link | None = None
    #: Whether a later target has reached such a bound, so that the curves must be able to.
    is_straightened: bool = False

    @property
    def served_link(self) -> Link | None:
        """The link of the curves that are served."""
        return None if self.is_straightened else self.link

    def exact_values(self) -> Floats:
        """Return the masses and the finite bounds, which must come back to the last bit."""
        values = np.append(self.masses, self.bounds)
        return np.unique(values[np.isfinite(values)])

    def ranges(self, y: Floats, censored: Mask | None) -> tuple[Floats, Floats]:
        """Return the ends of the range that each target stands for.

        That is its cell on a grid, all that is past a bound, and all that is past a censored one.
        """
        (low, high), half = self.bounds, self.grid.step / 2 if self.grid else 0.0
        endless = y >= high
        if censored is not None:
            endless |= censored
            if self.grid:  # At least 3.2 means at least 4.
                y = np.where(censored, self.grid.values(np.ceil(self.grid.positions(y))), y)
        return np.where(y <= low, -np.inf, y - half), np.where(endless, np.inf, y + half)

    def is_inside(self, point: Floats, scale: float) -> Mask:
        """Tell which predictions are neither on nor past a bound, and so can be anchored."""
        low, high = self.bounds
        inside = (low < point) & (point < high)
        for bound in filter(np.isfinite, self.bounds):
            inside &= ~_is_on(point, bound, _ON_A_BOUND * scale)
        return inside

    def snapped(self, point: Floats, scale: float) -> Floats:
        """Return predictions, with those that only rounding parts from a mass set to it."""
        for mass in self.masses:
            point = np.where(_is_on(point, mass, _ON_A_MASS * scale), mass, point)
        return point

    def by_bounds(self, point: Floats) -> list[tuple[Mask, "Support"]]:
        """Divide rows by the bounds that hold for them, given their predictions."""
        low, high = self.bounds
        far_below, far_above = point < self.lifted_past[0], point > self.lifted_past[1]
        cases = [(~far_below & ~far_above, self)]
        for rows, bounds in (far_below, (-np.inf, high)), (far_above, (low, np.inf)):
            if rows.any():
                cases.append((rows, replace(self, bounds=bounds)))
        return cases

    def bounds_of(self, point: Floats) -> Floats:
        """Return the bounds, (n, 2), that hold for rows with these predictions."""
        lifted = np.column_stack([point < self.lifted_past[0], point > self.lifted_past[1]])
        return np.where(lifted, UNBOUNDED, self.bounds)

    def in_precision_of(self, y: Floats) -> "Support":
        """Return this support with each exact value as the targets have it: 0.8 or float32(0.8).

        Otherwise an interval that ends on such a value would miss those targets by a hair.
        """
        single = came_from_float32(y)

        def as_in_y(value: float) -> float:
            return in_precision_of(y, value, y_is_single=single, maybe_rounded=self.seen_float32)

        low, high = map(as_in_y, self.bounds)
        # Where targets have a bound in both precisions, it must hold the outer of the two.
        if y.min() < low and in_two_precisions(y.min(), low):
            low = float(y.min())
        if y.max() > high and in_two_precisions(y.max(), high):
            high = float(y.max())
        masses, grid = np.array([as_in_y(mass) for mass in self.masses]), self.grid
        if grid:
            other = replace(grid, single=not grid.single)
            grid = max(grid, other, key=lambda each: np.sum(each.nearest(y) == y))
            masses, (low, high) = grid.nearest(masses), grid.inside((low, high))
        seen_float32 = self.seen_float32 or single
        return replace(
            self, bounds=(low, high), grid=grid, masses=masses, seen_float32=seen_float32
        )

    def admitting(self, y: Floats, fitted: Bounds) -> "Support":
        """Return the support that holds later targets, or refuse those past the user's bounds.

        `fitted` are the bounds as `fit` left them.
        """
        check_within(y, self.stated_bounds or UNBOUNDED)
        support = self._with_grid_tested_on(y).in_precision_of(y)._with_bounds_tested_on(y, fitted)
        if self.served_link and not np.isfinite(self.served_link.inverse(y)).all():
            return replace(support, is_straightened=True)
        return support

    def _with_grid_tested_on(self, y: Floats) -> "Support":
        if self.grid is None or self.stated_grid:
            return self
        strays = y[~self.grid.holds(y)]
        # Zeros lie on any grid, however the other values have changed.
        tolerated = _TOLERATED_STRAY_SHARE * np.sum(
            ~np.isin(in_float32(y), in_float32(self.masses))
        )
        excess = max(self.excess_strays + len(strays) - tolerated, 0)
        # The grid draws stated bounds in to its own values, which may shut a stray out for good.
        shut_out = self.stated_bounds and (strays != strays.clip(*self.bounds)).any()
        if excess <= _MOST_EXCESS_STRAYS and not shut_out:
            return replace(self, excess_strays=float(excess))
        _warn_of_change(f"leave the grid of {self.grid.step:g} that fit inferred", "grid_step_")
        return replace(self, grid=None, bounds=self.stated_bounds or self.bounds)

    def _with_bounds_tested_on(self, y: Floats, fitted: Bounds) -> "Support":
        low, high = self.bounds
        if low <= y.min() and y.max() <= high:
            return self
        if self.stated_bounds:  # On a grid, `fit` may have drawn them in.
            return replace(self, bounds=self.grid.inside(self.stated_bounds)) if self.grid else self
        if self.bounds == fitted:
            _warn_of_change(f"pass the bounds {fitted} that fit inferred", "bounds_")
        bounds = _lowered(low, y, fitted[0]), 0.0 - _lowered(-high, -y, -fitted[1])
        return replace(self, bounds=self.grid.around(bounds) if self.grid else bounds)


def _lowered(bound: float, y: Floats, fitted: float) -> float:
    """Return a lower bound that holds these targets.

    It passes the least of them by as much as the second least has passed the bound of `fit`. So
    one refund moves it by that refund, and targets that keep falling soon leave it far behind.
    """
    least, *others = np.unique(np.append(y[y < bound], bound)).tolist()
    return least - max(fitted - others[0], 0) if others else bound


def _is_on(point: Floats, value: float, tolerance: float) -> Mask:
    """Tell which predictions equal a value, but for rounding in either precision."""
    near = np.abs(point - value) <= tolerance + _ON_A_BOUND * abs(value)
    return near | (point == in_float32(value))


def _warn_of_change(fault: str, attribute: str) -> None:
    warn(
        f"The new targets {fault}. The distributions no longer keep to it, as {attribute} shows. "
        "If the change is lasting, fit again on recent rows.",
        SetupWarning,
    )
