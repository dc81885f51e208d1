"""Following drift: candidate corrections are mixed by their pinball loss, a batch to a round.

A batch's rows may share a shock, so a candidate earns its share only on later batches.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from .._curves.bases import Basis
from .._curves.curves import Curves
from .._curves.hurdle import Hurdle
from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Floats, Table
from .._model.model import Model
from .candidates import (
    HALF_LIVES,
    LEVELS,
    RATES,
    Odds,
    Ridges,
    judged_logs,
    robust_errors,
    stretched_heights,
    tracked,
)
from .mixture import Correction, Inputs, Snapshot, match_regrets, served_at, thinned

# A round counts as at most this many rows of time, so the slow candidates span many rounds.
_LONGEST_ROUND = 50
# A backlog is replayed in this many rounds, unless they would be shorter than that.
_BACKLOG_ROUNDS = 32
# The usual batch is the largest of late, so that busy days after quiet ones are no backlog.
_USUAL_DECAY = 0.9
# A solve is cubic in the features, and an update should cost about as much as a prediction.
_MOST_FEATURES = 64
# The regret with which leaving the location alone starts, so that a first few rows cannot move it.
_HEAD_START = 1.0
# An outcome on a bound or a grid only says that the curve's own value lay in some range. It is
# drawn from a table at these levels, with the multiples of the golden ratio as evenly spread draws.
_IMPUTING_LEVELS = expit(np.sinh(np.linspace(-2.8, 2.8, 49)))
_GOLDEN = (np.sqrt(5) - 1) / 2


@saved_as(
    "drift",
    "correction",
    "snapshots",
    "ridges",
    "shift_regrets",
    "stretch_regrets",
    "odds",
    "usual_batch",
    "longest_delay",
    "row_count",
)
@dataclass(frozen=True)
class Drift:
    """All that `update` has learnt. Its size does not grow with the stream."""

    #: What predictions now get.
    correction: Correction
    #: The present, last, after as many earlier states as late outcomes need.
    snapshots: list[Snapshot]
    ridges: Ridges
    shift_regrets: Floats
    stretch_regrets: Floats
    odds: Odds
    usual_batch: float = 0.0
    longest_delay: int = 0
    #: All rows so far. The snapshots count only those on no mass.
    row_count: int = 0

    @classmethod
    def start(cls, basis: Basis, n_features: int, masses: Floats) -> "Drift":
        """Return the state that changes nothing."""
        spans = basis.at_levels(np.array([0.05, 0.95])) @ [-1.0, 1.0]
        inputs = Inputs(spans, 1.0, min(n_features, _MOST_FEATURES))
        ridges, shifts, stretches = Ridges.start(2 + inputs.n_features), len(HALF_LIVES), len(RATES)
        logs = np.zeros((stretches, basis.size))
        first = Snapshot(
            0, ridges.coefficients(), np.eye(1 + shifts)[0], logs, np.eye(stretches)[0]
        )
        regrets = _HEAD_START * np.eye(1 + shifts)[0], np.zeros(stretches)
        return cls(first.mixed(inputs), [first], ridges, *regrets, Odds.start(masses))

    def corrected(self, forecast: Hurdle, features: Floats, masses: Floats) -> Hurdle:
        """Return the distributions as they are now served."""
        moved = replace(forecast, curves=self.correction(forecast.curves, features))
        return self.odds.applied_to(moved, masses)

    def updated(
        self, forecast: Hurdle, features: Floats, y: Floats, delay: int, masses: Floats
    ) -> "Drift":
        """Learn from a batch, given its uncorrected distributions.

        A batch is one round, as it was served. One of over twice the usual size is a backlog.
        """
        count = size = len(features)
        if count > 2 * self.usual_batch:
            longest = max(self.usual_batch, count / _BACKLOG_ROUNDS, _LONGEST_ROUND)
            size = math.ceil(count / math.ceil(count / longest))
        # The curves learn from the rows that are on no mass, and count the delay in those.
        others, row_count = ~np.isin(y, masses), self.row_count + count
        delay = round(delay * (self.snapshots[-1].seen + others.sum()) / row_count)
        state = replace(
            self,
            usual_batch=max(count, _USUAL_DECAY * self.usual_batch),
            longest_delay=max(delay, self.longest_delay),
            row_count=row_count,
        )
        ends = _ranges_of(y, forecast.curves.bounds, forecast.grid.step if forecast.grid else 0.0)
        for rows in blocks(count, size):
            if len(masses):
                served = state.corrected(forecast.take(rows), features[rows], masses)
                odds = state.odds.updated(served, masses, y[rows], min(size, _LONGEST_ROUND))
                state = replace(state, odds=odds)
            if len(own := np.arange(count)[rows][others[rows]]):
                curves = forecast.curves.take(own)
                state = state._after_round(curves, features[own], ends[:, own], delay)
        return state

    def _after_round(self, curves: Curves, features: Floats, ends: Floats, delay: int) -> "Drift":
        """Learn from the rows of one round, whose outcomes lie between `ends`, (2, n)."""
        now, count = self.snapshots[-1], len(features)
        then, elapsed = served_at(self.snapshots, now.seen - delay), min(count, _LONGEST_ROUND)
        next_inputs = self.correction.inputs.with_rows(curves, now.seen)
        inputs = self.correction.inputs if now.seen else next_inputs
        y = ends[0]
        if (ends[0] < ends[1]).any():
            y = _imputed(now.mixed(inputs)(curves, features), ends, now.seen)

        # From here on each row is measured from its uncorrected median, in its uncorrected width.
        widths, regressors = inputs(curves, features)
        weights, table = curves.weights / widths[:, None], curves.basis.at_levels(LEVELS)
        with np.errstate(over="ignore"):
            errors = (y - curves.location) / widths

        # 1. Each regression learns from its own errors, so how late they are does not matter. The
        # stretch says how large an ordinary error is, unless it has been sized for stale ones.
        fits, lag = now.coefficients[1:] @ regressors.T, delay / count
        stretched = weights * self.correction.multipliers ** (1 / (1 + lag))
        targets = fits + robust_errors(errors - fits, stretched, curves.basis)
        ridges = self.ridges.updated(regressors, targets, elapsed)

        # 2. The trackers size the errors from the median that was served, stale as it was.
        served_shifts = regressors @ then.coefficients.T
        served_errors = (errors - served_shifts @ then.shift_shares)[:, None]
        judged = judged_logs(then.logs, now.logs, elapsed, lag)
        above = (served_errors > stretched_heights(judged, weights, table)).mean(axis=1)
        logs = tracked(now.logs, table, above, elapsed, lag)

        # 3. The candidates earn their shares by what they would have served at the time.
        served_heights = stretched_heights(then.logs, weights, table)
        mixed_heights = np.tensordot(then.stretch_shares, served_heights, axes=1)
        # The pinball loss has the slope 1{y < Q(τ)} − τ in Q(τ), which is linear in the shares.
        slopes = (served_errors < mixed_heights) - LEVELS
        shift_regrets, shift_shares = match_regrets(
            self.shift_regrets, then.shift_shares, slopes.sum(axis=1) @ served_shifts
        )
        stretch_regrets, stretch_shares = match_regrets(
            self.stretch_regrets, then.stretch_shares, (slopes * served_heights).sum(axis=(1, 2))
        )

        new = Snapshot(now.seen + count, ridges.coefficients(), shift_shares, logs, stretch_shares)
        return replace(
            self,
            correction=new.mixed(next_inputs),
            snapshots=thinned([*self.snapshots, new], self.longest_delay),
            ridges=ridges,
            shift_regrets=shift_regrets,
            stretch_regrets=stretch_regrets,
        )


def follow(
    drift: Drift | None, model: Model, X: Table, point: Floats | None, y: Floats, delay: int
) -> Drift:
    """Return the state after these outcomes."""
    forecast, parts = model.blank(len(y)), []
    for rows in model.blocks(X, point):
        forecast.put(rows.positions, model.forecast(rows))
        parts.append(rows.features)
    features, masses = np.vstack(parts), model.support.masses
    drift = drift or Drift.start(forecast.basis, features.shape[1], masses)
    return drift.updated(forecast, features, y, delay, masses)


def _ranges_of(y: Floats, bounds: tuple[Floats, Floats], step: float) -> Floats:
    """Return the ends, (2, n), of the range that each outcome stands for."""
    low, high = y - step / 2, y + step / 2
    return np.array(
        [np.where(low <= bounds[0], -np.inf, low), np.where(high >= bounds[1], np.inf, high)]
    )


def _imputed(curves: Curves, ends: Floats, first_row: int) -> Floats:
    """Draw each target from its curve within its cell, so that ties count in proportion.

    This is the randomised probability integral transform. The draws are evenly spread, and depend
    only on the rows' numbers in the stream, so that an update can be repeated.
    """
    quantiles = curves.location[:, None] + curves.weights @ curves.basis.at_levels(_IMPUTING_LEVELS)
    rows, last = np.arange(len(quantiles)), len(_IMPUTING_LEVELS) - 1
    right = (quantiles < ends[:, :, None]).sum(axis=2).clip(1, last)
    start, stop = quantiles[rows, right - 1], quantiles[rows, right]
    along = (ends.clip(start, stop) - start) / np.maximum(stop - start, 1e-300)
    low, high = _IMPUTING_LEVELS[right - 1] + along * (
        _IMPUTING_LEVELS[right] - _IMPUTING_LEVELS[right - 1]
    )

    draws = (first_row + 0.5 + rows) * _GOLDEN % 1
    places = np.interp(low + draws * (high - low), _IMPUTING_LEVELS, np.arange(last + 1))
    left = np.minimum(places.astype(np.intp), last - 1)
    start, stop = quantiles[rows, left], quantiles[rows, left + 1]
    return (start + (places - left) * (stop - start)).clip(*ends)
