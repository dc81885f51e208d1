"""Bringing a distribution's mean to a prediction that the networks think is biased.

A plain shift would carry every quantile away from the targets. These changes leave most of the
probability with them. In the manual's order, they reweight the masses and the curve
(`_reweighted_parts`), shrink a wide curve towards a bound (`_shrunk`), and then tilt the curve and
add a step (`bend`).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from .._curves import chebyshev
from .._curves.bases import ChebyshevBasis
from .._curves.curves import Curves
from .._curves.hurdle import Hurdle
from .._curves.means import mean_of
from .._curves.mixture import Mixture
from .._inputs.parts import saved_as
from .._inputs.threads import product
from .._inputs.types import Floats

# A full tilt changes the log odds of every level by this much.
_LOG_ODDS = 0.6
# The step rises like the cdf of a beta distribution with these parameters.
_STEP = (32, 8)


@saved_as("tilt and step", "tilts", "steps", "least_gap", "most_log_odds", "room", "most_excess")
@dataclass(frozen=True)
class Bending:
    """Linear changes of a curve's weights: first those that lower the mean, then that raise it."""

    #: Maps weights to the changes of the weights and the location in a full tilt.
    #: It is None for a mixture's curves, and so are the steps.
    tilts: Floats | None
    #: The weights to add for each unit of gap.
    steps: Floats | None
    #: This many σ of the gap are left to a shift, since a tilt blurs sharp edges.
    least_gap: float = 0.02
    #: The least limit on δ in `_reweighted_parts`.
    most_log_odds: float = 2.0
    #: The share of the way to a bound that G's mean may go.
    room: float = 0.9
    #: A curve may shrink if its mean is over this many times as far from a bound as its goal is.
    most_excess: float = 2.0

    @classmethod
    def of(cls, basis: ChebyshevBasis) -> "Bending":
        """Work out the changes for a basis that is open at both ends."""
        tilts = np.hstack([_tilt(basis, side * _LOG_ODDS) for side in (-1, 1)])
        return cls(tilts, _steps(basis))

    def bent(self, free: Hurdle, goals: Floats) -> tuple[Hurdle, Floats]:
        """Return distributions whose means are near the goals, and the goals of their curves."""
        means, chances = mean_of(free.curves, None)[0], free.chances
        if chances.shape[1]:
            chances, goals = self._within_bounds(
                free, self._reweighted_parts(free, means, goals), goals
            )
        curves, means = self._shrunk(free.curves, means, goals)
        return replace(free, curves=self.bend(curves, means, goals), chances=chances), goals

    def reweighted(self, free: Mixture, goals: Floats) -> Mixture:
        """Reweight a mixture's parts. Each further component counts as a mass at its mean."""
        first, means, masses = free.first, free.component_means(), free.first.values.shape[1]
        before = np.column_stack([first.chances, first.rest[:, None] * free.shares[:, 1:]])
        parts = replace(first, values=np.column_stack([first.values, means[:, 1:]]), chances=before)
        odds = self._reweighted_parts(parts, means[:, 0], goals)
        low, high = first.curves.bounds
        anchored = ((low < goals) & (goals < high))[:, None]
        odds = np.where(anchored, odds, before / parts.rest[:, None])
        shares = np.column_stack([np.ones(len(odds)), odds[:, masses:]])
        chances = odds[:, :masses] / (1 + odds.sum(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        return Mixture(replace(first, chances=chances), free.others, shares)

    def _reweighted_parts(self, free: Hurdle, means: Floats, goals: Floats) -> Floats:
        """Return each mass's odds against the curve, after the parts above the goal have gained.

        The parts are the masses and the curve. Raising the log odds of all those above the goal by
        δ would close the whole gap. They take the share of δ that the spread between the parts has
        in the variance. To first order, that is how exponential tilting, the change of least
        relative entropy, divides the work.
        """
        gaps = np.column_stack([free.values, means]) - goals[:, None]
        chances = np.column_stack([free.chances, free.rest])
        shortfall = (chances * (-gaps).clip(0)).sum(axis=1) + 1e-300
        excess = (chances * gaps.clip(0)).sum(axis=1) + 1e-300
        between = (chances * (gaps - (excess - shortfall)[:, None]) ** 2).sum(axis=1)
        within = free.rest * free.curves.sigmas**2
        # A curve that is narrow beside the gaps cannot close them without leaving its targets.
        limit = self.most_log_odds + np.log(np.maximum(between / (within + 1e-100), 1)) / 2
        delta = (np.log(shortfall) - np.log(excess)).clip(-limit, limit)
        # With every part on one side of the goal, the nearest part gains from the others.
        ordered = np.sort(gaps, axis=1)
        above = gaps > np.clip(0, ordered[:, :1], ordered[:, -2:-1])
        chances *= np.exp(above * (delta * between / (between + within))[:, None])
        return chances[:, :-1] / chances[:, -1:]

    def _within_bounds(self, free: Hurdle, odds: Floats, goals: Floats) -> tuple[Floats, Floats]:
        """Return the masses' probabilities, and the means that the curves must then have.

        A curve's mean cannot pass a bound, so the masses give way before it would.
        """
        low, high = free.curves.bounds
        # How far from the goal the curve's mean must lie, to balance the masses.
        balance = -(odds * (free.values - goals[:, None])).sum(axis=1)
        room = self.room * np.abs(np.where(balance > 0, high, low) - goals)
        kept = np.minimum(room, np.abs(balance)) / (np.abs(balance) + 1e-300)
        odds = odds * np.where(balance == 0, 1, kept)[:, None]
        return odds / (1 + odds.sum(axis=1, keepdims=True)), goals + kept * balance

    def _shrunk(self, free: Curves, means: Floats, goals: Floats) -> tuple[Curves, Floats]:
        """Scale wide curves towards the bound that their means must approach, and return both.

        A step towards that bound would be clipped, and a shift would leave nothing off the bound
        but a far tail. Scaling carries the whole curve off its targets, though. So it is kept for
        curves whose median is within σ of the bound, and sets in gradually.
        """
        low, high = free.bounds
        bound, inwards = np.where(goals < means, low, high), np.sign(means - goals)
        # With no bound on that side the ratio is NaN, which is not below 1.
        with np.errstate(all="ignore"):
            by_mean = self.most_excess * (goals - bound) / (means - bound)
            by_width = inwards * (free.location - bound) / free.sigmas
        factors = np.maximum(by_mean, by_width)
        if not (shrinks := factors < 1).any():
            return free, means
        factors = np.where(shrinks, factors, 1)
        location = factors * free.location + (1 - factors) * np.where(shrinks, bound, 0)
        shrunk = replace(free, location=location, weights=factors[:, None] * free.weights)
        # The means do not scale alike, since the other bound now clips less.
        means = means.copy()
        means[shrinks] = mean_of(shrunk.take(shrinks), None)[0]
        return shrunk, means

    def bend(self, free: Curves, means: Floats, goals: Floats) -> Curves:
        """Return curves whose means are a small shift from their goals.

        Q(τ) moves towards Q(τ'), where logit τ' = logit τ ± 0.6, as far as the gap asks. If a full
        tilt is not enough, a step carries the outermost fifth of the levels further.
        """
        if self.tilts is None or self.steps is None:
            return free
        up, weights = goals > means, free.weights
        gap = np.maximum(np.abs(goals - means) - self.least_gap * free.sigmas, 0)
        # The changes of the weights, and last of the location, in a full tilt the right way.
        both_ways = product(weights, self.tilts).reshape(len(up), 2, -1)
        tilt = both_ways[np.arange(len(up)), up.astype(np.intp)]
        reach = np.abs(tilt[:, -1] + tilt[:, :-1] @ free.basis.means) + 1e-300
        by_tilt = np.minimum(gap, reach)
        tilt *= (by_tilt / reach)[:, None]

        by_step = np.column_stack([~up, up]) * (gap - by_tilt)[:, None]
        bent = product(by_step, self.steps)
        bent += weights
        bent += tilt[:, :-1]
        return replace(free, location=free.location + tilt[:, -1], weights=bent)


def _steps(basis: ChebyshevBasis) -> Floats:
    """Return the weights of a step down and a step up, each of which moves the mean by 1."""
    nodes, (a, b) = chebyshev.nodes(basis.degree), _STEP
    step = basis.uniform * nodes ** (a - 1) * (1 - nodes) ** (b - 1)
    step /= step @ (basis.means - basis.at_levels(np.zeros(1))[:, 0])[basis.body]
    return np.pad([step[::-1], step], ((0, 0), (0, 2)))


def _tilt(basis: ChebyshevBasis, log_odds: float) -> Floats:
    """Write each function at tilted levels as positive weights on the basis, plus a constant."""
    taus = chebyshev.nodes(4 * basis.size + 40)
    z, importance = basis.coordinate(taus), (taus * (1 - taus)) ** 0.4
    design = np.vstack([basis.values(z), np.ones(len(z)), -np.ones(len(z))]) * importance
    # A small share of the untilted curve stays, so that no weight can reach 0.
    goals = (basis.values(z + log_odds) - 0.01 * basis.values(z)) * importance
    fits = np.array([nnls(design.T, goal, maxiter=100 * basis.size)[0] for goal in goals])
    return np.column_stack([fits[:, :-2] - 0.99 * np.eye(basis.size), fits[:, -2] - fits[:, -1]])
