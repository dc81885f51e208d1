"""The corrections that `update` learns: shifts, stretches, and factors on the odds of masses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import norm

from .._curves.bases import Basis
from .._curves.hurdle import Hurdle
from .._inputs.parts import saved_as
from .._inputs.types import Floats

#: Each regression's memory, in rows.
HALF_LIVES = np.array([20.0, 200.0, 2000.0])
# The ridge penalties are worth this many rows. The intercepts are all but free.
_PENALTY, _INTERCEPT_PENALTY = 5.0, 0.2
# Evenly spread, with the quartiles and the levels that errors are winsorised to.
_PERCENTILES = np.arange(1, 100, 2) / 100
_QUARTILES = np.searchsorted(_PERCENTILES, [0.25, 0.75])
_MEDIAN_STEP = 0.25

#: The levels that are tracked, and each tracker's learning rate per row.
LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
RATES = np.array([0.0015, 0.015])
# How fast the share of normal outcomes above a quantile grows with their log scale: z Φ′(z).
_OFF_MEDIAN = LEVELS != 0.5
_SENSITIVITIES = norm.ppf(LEVELS[_OFF_MEDIAN]) * norm.pdf(norm.ppf(LEVELS[_OFF_MEDIAN]))
# The weight of the difference between a level's error and that of the level 1 − τ. It is small,
# since a passing bias looks like skew.
_SKEW_SHARE = 0.1
# In log width. The slow tracker is at most twice as wide as the fast one.
_MOST_LAG_IN_NARROWING = np.log(2)
# In log width. A tracker thus winds up by at most a half, however long the delay.
_MOST_STALENESS = np.log(1.5)
# On the log multipliers: these stop a wind-up when no stretch can fit the outcomes.
_LOG_MULTIPLIER_RANGE = -7.0, 100.0
# In rows.
_ODDS_HALF_LIFE = 200.0
# Without it, one rare event would multiply the odds many times.
_PRIOR_INFORMATION = 5.0
# These stop a step from overshooting, and a wind-up while a mass is sure or absent.
_LONGEST_STEP, _MOST_LOG_FACTOR = 1.0, 10.0


@saved_as("drift ridges", "grams", "moments")
@dataclass(frozen=True)
class Ridges:
    """Robust ridge regressions that forget, each at its own speed.

    Each minimises Σ 2^(−age / half-life) (target − g·b)² + penalty × ‖b‖², for regressors g and
    coefficients b. A row's target is the
    regression's own fit plus the row's `robust_errors` from it, as in iterated winsorising.
    """

    #: Each regression's discounted sums of g gᵀ and of g × target.
    grams: Floats
    moments: Floats

    @classmethod
    def start(cls, size: int) -> "Ridges":
        """Return the sums of no rows, for this many regressors."""
        return cls(np.zeros((len(HALF_LIVES), size, size)), np.zeros((len(HALF_LIVES), size)))

    def updated(self, regressors: Floats, targets: Floats, elapsed: float) -> "Ridges":
        """Age the sums by `elapsed` rows, and add a round, with targets for each regression."""
        kept = 0.5 ** (elapsed / HALF_LIVES[:, None])
        return Ridges(
            kept[:, :, None] * self.grams + regressors.T @ regressors,
            kept * self.moments + targets @ regressors,
        )

    def coefficients(self) -> Floats:
        """Return each candidate's b. An extra first one is 0, which leaves the location alone."""
        penalties = np.full(self.moments.shape[1], _PENALTY)
        penalties[:2] = _INTERCEPT_PENALTY
        solved = np.linalg.solve(self.grams + np.diag(penalties), self.moments[:, :, None])
        return np.vstack([np.zeros(len(penalties)), solved[:, :, 0]])


def robust_errors(errors: Floats, weights: Floats, basis: Basis) -> Floats:
    """Return ψ(e) = clip(e) − E clip(e) + IQR sign(e) / 4, for errors from the curves' medians.

    Winsorising limits an outlier's influence, and ψ has mean 0 under the curve, however skewed.
    Without the last term, a change of skew would pull the median along with the mean.
    """
    table = basis.at_levels(_PERCENTILES)
    clipped = errors.clip(weights @ table[:, 0], weights @ table[:, -1])
    expected = weights @ table.mean(axis=1)
    interquartile_range = weights @ np.diff(table[:, _QUARTILES])[:, 0]
    return clipped - expected + _MEDIAN_STEP * interquartile_range * np.sign(errors)


def _step_sizes(elapsed: float, lag: float) -> Floats:
    """Return the share of its error by which each tracker moves, (trackers, 1)."""
    rates = elapsed * RATES[:, None]
    # Rounds within one delay were served by much the same stale shift, and repeat its error.
    return rates / (1 + np.sqrt(1 + lag) * rates)


def judged_logs(served: Floats, present: Floats, elapsed: float, lag: float) -> Floats:
    """Return the log multipliers against which the trackers count the misses of late outcomes.

    Counting against what was served steers the coverage that users really get. But a miss that the
    present state has mended is then reported again in each of `lag` rounds. If those steps would
    add up to more than the error, the tracker would oscillate, so it looks back only part of the
    way. And it never looks back to a state that is far from the present one.
    """
    look_back = 1 / np.maximum(_step_sizes(elapsed, lag) * lag, 1)
    return present + (look_back * (served - present)).clip(-_MOST_STALENESS, _MOST_STALENESS)


def stretched_heights(logs: Floats, weights: Floats, table: Floats) -> Floats:
    """Return each tracker's quantiles less the median, (trackers, rows, levels of `table`)."""
    return weights @ (np.exp(logs)[:, :, None] * table)


def tracked(logs: Floats, table: Floats, above: Floats, elapsed: float, lag: float) -> Floats:
    """Return the trackers' log multipliers of the basis, after a round worth `elapsed` rows.

    This is quantile tracking (Angelopoulos, Candès and Tibshirani, 2023), on the log scale: a
    quantile that is passed too often moves out, and otherwise in. Each level moves the piece of the
    curve between it and the next level inwards, so the curve stays increasing.

    `table` holds the basis at `LEVELS`, and `above` the share of outcomes above each tracker's
    quantiles there. The outcomes are `lag` rounds late.
    """
    # For normal outcomes, this is the error of the log scale, to first order.
    errors = (above - (1 - LEVELS))[:, _OFF_MEDIAN] / _SENSITIVITIES
    # One level's error is noisy, so it is pooled with the others'.
    mirrored, common = errors[:, ::-1], errors[:, 1:-1].mean(axis=1, keepdims=True)
    # The side on which late outcomes missed says little of the side on which new ones will.
    skew = _SKEW_SHARE / (1 + lag) * (errors - mirrored)
    pooled = common / 2 + (errors + mirrored) / 4 + skew
    steps = _step_sizes(elapsed, lag) * pooled
    # A function of the basis takes the mean of the pieces' steps, weighted by its rise in each.
    rises = np.maximum(np.diff(table), 1e-300)
    slow, fast = np.clip(logs + steps @ rises.T / rises.sum(axis=1), *_LOG_MULTIPLIER_RANGE)
    # A tracker narrows far more slowly than it widens, so after a shock the slow one would stay
    # wide for thousands of rows.
    return np.array([np.minimum(slow, fast + _MOST_LAG_IN_NARROWING), fast])


@saved_as("drift odds", "log_factors", "information", "rows")
@dataclass(frozen=True)
class Odds:
    """One entry for each point mass, and a last one for the mass that a quantile anchor adds.

    That one lies at each row's prediction. Outcomes seldom do, so its odds then fall.

    This is an online logistic regression on a constant. Each round takes one Newton step on the
    factor that multiplies a mass's odds on every row, where p is the mass's chance:

        I ← 2^(−elapsed / half-life) I + Σ p (1 − p),   log factor += Σ (on the mass − p) / (I + 5)
    """

    log_factors: Floats
    information: Floats
    #: The number of rows, discounted as the information is.
    rows: float = 0.0

    @classmethod
    def start(cls, masses: Floats) -> "Odds":
        """Return the state that changes nothing."""
        return cls(np.zeros(len(masses) + 1), np.zeros(len(masses) + 1))

    def applied_to(self, forecast: Hurdle, masses: Floats) -> Hurdle:
        """Return the distributions with their masses' odds multiplied by the factors."""
        known = np.isin(forecast.values, masses)
        entries = np.where(known, masses.searchsorted(forecast.values), len(masses))
        odds = forecast.chances * np.exp(self.log_factors[entries])
        return replace(forecast, chances=odds / (forecast.rest + odds.sum(axis=1))[:, None])

    def updated(self, forecast: Hurdle, masses: Floats, y: Floats, elapsed: float) -> "Odds":
        """Learn from a round, given its distributions as they would now be served."""
        # A curve that has moved against a bound adds to the mass there.
        on_masses = [forecast.probability(np.full(len(y), mass)) for mass in masses]
        added = ~np.isin(forecast.values, masses)
        chances = np.column_stack([*on_masses, (forecast.chances * added).sum(axis=1)])
        on_added = (added & (forecast.values == y[:, None])).any(axis=1)
        outcomes = np.column_stack([y[:, None] == masses, on_added])

        kept = 0.5 ** (elapsed / _ODDS_HALF_LIFE)
        information = kept * self.information + (chances * (1 - chances)).sum(axis=0)
        steps = (outcomes - chances).sum(axis=0) / (information + _PRIOR_INFORMATION)
        log_factors = self.log_factors + steps.clip(-_LONGEST_STEP, _LONGEST_STEP)
        log_factors = log_factors.clip(-_MOST_LOG_FACTOR, _MOST_LOG_FACTOR)
        return Odds(log_factors, information, kept * self.rows + len(y))

    def variance(self) -> float:
        """Return the variance of the error that the factors give to all rows, in units of z."""
        learnt_share = self.information.max() / (self.information.max() + _PRIOR_INFORMATION)
        return float(learnt_share**2 / self.rows) if self.rows else 0.0
