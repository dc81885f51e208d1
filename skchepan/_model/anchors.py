"""What the point prediction is to its distribution, and how a distribution is anchored to it."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from .._curves.bases import FAR, Basis, ChebyshevBasis
from .._curves.curves import Curves
from .._curves.hurdle import Hurdle
from .._curves.means import location_for_mean, mean_of
from .._curves.mixture import Mixture
from .._inputs.parts import saved_as
from .._inputs.types import Floats, Mask
from .bending import Bending

# How far inside a mass's jump the anchor's level is kept.
_MARGIN = 1e-7
# With masses, a level is met by a stretch that holds the level this many logits further out.
_HELD_TAIL, _MOST_STRETCH = 3.0, 2.0


@saved_as("no anchor")
@dataclass(frozen=True)
class Anchor:
    """No anchor: the distribution may move off the prediction. Subclasses hold it there."""

    holds: ClassVar[bool] = False
    #: The level that the prediction is at, or near.
    level: float = field(default=0.5, init=False)

    @property
    def name(self) -> str | float | None:
        """The value of the `statistic` parameter that states this anchor."""
        return None

    @property
    def open_ends(self) -> tuple[bool, bool]:
        """Whether the distribution goes on for ever below, and above."""
        return True, True

    def statistic(self, basis: Basis) -> Floats:
        """Return how far each function of the basis puts the statistic above the median."""
        return np.zeros(basis.size)

    def value(self, rows: Hurdle) -> Floats:
        """Return each row's statistic, counting its masses, bounds and grid."""
        return rows.simplified().quantiles(np.array([self.level]))[:, 0]

    def suited_to(self, basis: ChebyshevBasis) -> "Anchor":
        """Return this anchor, made ready for curves on a basis."""
        return self

    def suited_to_a_mixture(self) -> "Anchor":
        """Return this anchor, made ready for the merged curves of a mixture."""
        return self

    def goals(self, free: Mixture, point: Floats, moves: Floats | float) -> Floats:
        """Return what each row is anchored to, given how far a trend has moved it."""
        return point

    def reweighted(self, free: Mixture, goals: Floats) -> Mixture:
        """Return the mixture with the shares that bring it nearest to the goals."""
        return free

    def shifted_to(self, curves: Curves, point: Floats) -> Curves:
        """Shift curves so that their statistic, before any clipping, is the point."""
        height = curves.weights @ self.statistic(curves.basis)
        return replace(curves, location=curves.latent(point) - height)

    def apply(self, free: Hurdle, point: Floats) -> Hurdle:
        """Return distributions that honour predictions, none of which is past a bound."""
        return free


@saved_as("level anchor", "level")
@dataclass(frozen=True)
class LevelAnchor(Anchor):
    """The prediction is a quantile. At level 0 or 1 it closes that end."""

    level: float = field()
    holds = True

    @property
    def name(self) -> str | float:
        return {0: "q0", 0.5: "median", 1: "q1"}.get(self.level, self.level)

    @property
    def open_ends(self) -> tuple[bool, bool]:
        return self.level != 0, self.level != 1

    def statistic(self, basis: Basis) -> Floats:
        return basis.at_levels(np.array([self.level]))[:, 0]

    def apply(self, free: Hurdle, point: Floats) -> Hurdle:
        """Move probability until F(β⁻) ≤ level ≤ F(β).

        Without masses, the curves are shifted. With them, one side of β has too much probability.
        The curve is stretched away from it, and any more that the masses must give up lands on β.
        """
        if not free.chances.shape[1]:
            return replace(free, curves=self.shifted_to(free.curves, point))
        curve_level = expit(free.curves.rough_coordinates(free.curves.latent(point)))
        chances = free.chances.copy()
        for side, room, curve_share in self.sides(free, point, curve_level):
            # The curve gives way first, but only down to half the room: pushing β far into its
            # tail would carry the whole curve off its targets.
            kept_by_curve = free.rest * np.minimum(curve_share, room / 2)
            on_masses = (free.chances * side).sum(axis=1)
            kept = np.minimum(on_masses, room - kept_by_curve).clip(0)
            chances *= np.where(side, (kept / np.maximum(on_masses, 1e-300))[:, None], 1)
        return self.with_chances(free, point, curve_level, chances)

    def sides(self, free: Hurdle, point: Floats, level: Floats) -> list[tuple[Mask, float, Floats]]:
        """For each side of β: its masses, the probability it may hold, and the curve's share."""
        return [
            (free.values < point[:, None], self.level - _MARGIN, level),
            (free.values > point[:, None], 1 - self.level - _MARGIN, 1 - level),
        ]

    def with_chances(
        self, free: Hurdle, point: Floats, curve_level: Floats, chances: Floats
    ) -> Hurdle:
        """Leave the masses these chances, put the rest on β, and fit the curve to them."""
        below, above = free.values < point[:, None], free.values > point[:, None]
        moved = (free.chances - chances).sum(axis=1)

        # The level must fall inside the jump at β, which limits the curve's level there.
        jump = moved + (chances * (~below & ~above)).sum(axis=1)
        left_for_curve = self.level - (chances * below).sum(axis=1)
        margin = np.minimum(_MARGIN, jump / 2)
        least, most = left_for_curve - jump + margin, left_for_curve - margin
        levels = curve_level.clip(least / free.rest, most / free.rest).clip(0, 1)

        values = np.column_stack([free.values, free.grid.nearest(point) if free.grid else point])
        chances = np.column_stack([chances, moved])
        order = np.arange(len(point))[:, None], values.argsort(axis=1)
        curves = _through(free.curves, levels, free.curves.latent(point))
        return Hurdle(curves, free.grid, values[order], chances[order])


def _through(curves: Curves, levels: Floats, point: Floats) -> Curves:
    """Stretch each curve until it has the point at its level, holding the tail behind it still.

    A shift would drag that tail off its targets, so it does only what a threefold stretch cannot.
    """
    z = curves.basis.far_coordinate(levels).clip(-FAR, FAR)
    places = np.column_stack([z, np.minimum(z, 0) - _HELD_TAIL, np.maximum(z, 0) + _HELD_TAIL])
    height, low, high = curves.own_values(expit(places), expit(-places)).T - curves.location
    gap = point - curves.location - height
    span = np.where(gap > 0, height - low, high - height)
    factors = 1 + np.abs(gap) / (np.maximum(span, np.abs(gap) / _MOST_STRETCH) + 1e-300)
    weights = curves.weights * factors[:, None]
    return replace(curves, location=point - factors * height, weights=weights)


@saved_as("mean anchor", "bending")
@dataclass(frozen=True)
class MeanAnchor(Anchor):
    """The prediction is the mean, masses included."""

    #: How a free curve is brought to the prediction. Without it, the curve is only shifted.
    bending: Bending | None = None
    holds = True

    @property
    def name(self) -> str:
        return "mean"

    def statistic(self, basis: Basis) -> Floats:
        return basis.means

    def value(self, rows: Hurdle) -> Floats:
        return rows.mean_given(mean_of(rows.curves, rows.grid)[0])

    def suited_to(self, basis: ChebyshevBasis) -> Anchor:
        return MeanAnchor(Bending.of(basis))

    def suited_to_a_mixture(self) -> Anchor:
        # A tilt or a step would carry probability into the gap.
        return MeanAnchor(Bending(tilts=None, steps=None))

    def reweighted(self, free: Mixture, goals: Floats) -> Mixture:
        return self.bending.reweighted(free, goals) if self.bending else free

    def apply(self, free: Hurdle, point: Floats) -> Hurdle:
        """Bend the distributions towards the predictions, and close the last gap by a shift."""
        low, high = free.curves.bounds
        # A mean can only approach a bound, so the goal stays a hair inside.
        hair = 1e-10 * free.curves.weights.sum(axis=1) + 4 * np.spacing(np.abs(point))
        goals = point.clip(low + hair, high - hair)
        bent, goals = self.bending.bent(free, goals) if self.bending else (free, goals)
        location = location_for_mean(bent.curves, free.grid, goals)
        return replace(bent, curves=replace(bent.curves, location=location))


@saved_as("chosen mean anchor", "bending", "margins")
@dataclass(frozen=True)
class ChosenMeanAnchor(MeanAnchor):
    """The mean anchor as "auto" keeps it. It lets go where the held-out rows could not test it."""

    #: Within these distances of the two bounds it fades out, so that there is no cliff at them.
    margins: tuple[float, float] = (0.0, 0.0)

    def goals(self, free: Mixture, point: Floats, moves: Floats | float) -> Floats:
        goals = point + moves
        low, high = free.first.curves.bounds
        for distance, margin in zip((goals - low, high - goals), self.margins, strict=True):
            if (near := (distance > 0) & (distance < margin)).any():
                freedom = np.where(near, 1 - distance / margin, 0)
                goals = goals + freedom * (free.mean() - goals)
        return goals


_NAMED = {
    "auto": MeanAnchor(),
    "mean": MeanAnchor(),
    "median": LevelAnchor(0.5),
    "q0": LevelAnchor(0),
    "q1": LevelAnchor(1),
}


def anchor_of(statistic: Any) -> Anchor:
    """Check the `statistic` parameter, and return the anchor that it names."""
    if statistic is None:
        return Anchor()
    if isinstance(statistic, str) and statistic in _NAMED:
        return _NAMED[statistic]
    if isinstance(statistic, Real) and 0 < float(statistic) < 1:
        return LevelAnchor(float(statistic))
    raise ValueError(
        "statistic must be 'auto', 'mean', 'median', 'q0', 'q1', a level strictly between 0 and "
        f"1, or None, got {statistic!r}."
    )
