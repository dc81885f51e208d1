"""Following drift: candidate corrections are mixed by their pinball loss, a batch to a round.

A batch's rows may share a shock, so a candidate earns its share only on later batches.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._curves.bases import Basis
from .._curves.curves import Curves
from .._curves.hurdle import Hurdle
from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Floats, Mask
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
from .mixture import WIDTH, Correction, Inputs, Snapshot, match_regrets, served_at, thinned
from .outcomes import completed, imputed, ranges_of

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
# In rows: the memories of the design effect, and of the uncertainty that the shift has met.
_DESIGN_HALF_LIFE, _UNCERTAINTY_HALF_LIFE = 200.0, 50.0
# The noise of an uneven stretch moves the mean by about as much again as that of the shift.
_VARIANCE_FACTOR = 2.0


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
    "offset",
    "offset_error",
    "design_effect",
    "met_uncertainty",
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
    #: The shift that `conformalize` found, in widths, and its standard error in units of z. Every
    #: candidate starts from it.
    offset: float = 0.0
    offset_error: float = 0.0
    #: The variance of a round's summed errors, over what it would be if they were independent.
    design_effect: float = 1.0
    #: The recent rows' mean `Uncertainty.shared`. Their outcomes have shown what came of it.
    met_uncertainty: float = 0.0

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
        moved = replace(forecast, curves=self.correction(self._offset(forecast.curves), features))
        return self.odds.applied_to(moved, masses)

    def model_error(self, fitted: float) -> float:
        """Return the copula's v for the served rows, given that of `fit`.

        A regression with N rows in its memory leaves an error of √(2 × design effect / N). No
        shift leaves the error of `fit`, or less if the slowest regression finds less. The errors
        move together, so the mixture's is their weighted mean. The masses' odds add their own.
        """
        now, rows = self.snapshots[-1], self.ridges.grams[:, 0, 0]
        unshifted = self.offset_error or math.sqrt(fitted)
        # Evenly spread draws within ranges can make errors seem to cancel.
        design_effect = max(self.design_effect, 1)
        if now.seen:
            # Only the rows on no mass are shifted.
            share, stretch = now.seen / self.row_count, np.median(self.correction.multipliers)
            errors = np.sqrt(share * _VARIANCE_FACTOR * design_effect / rows)
            found = math.sqrt(share) * WIDTH / stretch * self.ridges.moments[-1, 0] / rows[-1]
            unshifted = min(unshifted, math.hypot(found, errors[-1]))
            shifted = now.shift_shares @ np.append(unshifted, errors)
        else:
            shifted = unshifted
        return float(min(shifted**2 + design_effect * self.odds.variance(), 1))

    def unmet(self, uncertainty: Floats) -> Floats:
        """Return what is left of rows' shared uncertainty, beyond what the recent rows had."""
        return (uncertainty - self.met_uncertainty).clip(
            np.minimum(uncertainty, 0), np.maximum(uncertainty, 0)
        )

    def updated(
        self,
        forecast: Hurdle,
        features: Floats,
        y: Floats,
        delay: int,
        masses: Floats,
        censored: Mask | None = None,
        uncertainty: Floats | None = None,
    ) -> "Drift":
        """Learn from a batch, given its uncorrected distributions and their shared uncertainty.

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
        for rows in blocks(count, size):
            part, outcomes, first_row = forecast.take(rows), y[rows], self.row_count + rows.start
            elapsed = min(size, _LONGEST_ROUND)
            if len(masses) or censored is not None:
                served = state.corrected(part, features[rows], masses)
            if censored is not None and censored[rows].any():
                outcomes = completed(served.simplified(), outcomes, censored[rows], first_row)
            if len(masses):
                state = replace(state, odds=state.odds.updated(served, masses, outcomes, elapsed))
            # No shift is served until a second round has judged the first.
            if state.snapshots[-1].seen:
                epistemic = 0.0 if uncertainty is None else uncertainty[rows].mean()
                met = _forgetting(
                    state.met_uncertainty, epistemic, elapsed / _UNCERTAINTY_HALF_LIFE
                )
                state = replace(state, met_uncertainty=met)
            if (own := ~np.isin(outcomes, masses)).any():
                curves, ends = self._offset(part.curves.take(own)), ranges_of(outcomes, part)
                state = state._after_round(curves, features[rows][own], ends[:, own], delay)
        return state

    def _offset(self, curves: Curves) -> Curves:
        if not self.offset:
            return curves
        widths = curves.weights @ self.correction.inputs.spans
        return replace(curves, location=curves.location + self.offset * widths)

    def _after_round(self, curves: Curves, features: Floats, ends: Floats, delay: int) -> "Drift":
        """Learn from the rows of one round, whose outcomes lie between `ends`, (2, n)."""
        now, count = self.snapshots[-1], len(features)
        then, elapsed = served_at(self.snapshots, now.seen - delay), min(count, _LONGEST_ROUND)
        next_inputs = self.correction.inputs.with_rows(curves, now.seen)
        inputs = self.correction.inputs if now.seen else next_inputs
        y = ends[0]
        if (ends[0] < ends[1]).any():
            y = imputed(now.mixed(inputs)(curves, features), ends, now.seen)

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

        # 4. Rows that err together say less about the shift than their number suggests.
        misses = robust_errors(served_errors[:, 0], stretched, curves.basis)
        design_effect = misses.sum() ** 2 / max(misses @ misses, 1e-300)

        new = Snapshot(now.seen + count, ridges.coefficients(), shift_shares, logs, stretch_shares)
        return replace(
            self,
            correction=new.mixed(next_inputs),
            snapshots=thinned([*self.snapshots, new], self.longest_delay),
            ridges=ridges,
            shift_regrets=shift_regrets,
            stretch_regrets=stretch_regrets,
            design_effect=_forgetting(
                self.design_effect, design_effect, elapsed / _DESIGN_HALF_LIFE
            ),
        )


def _forgetting(mean: float, value: float, half_lives: float) -> float:
    """Return an exponentially weighted mean, after a value that lasted so many half-lives."""
    return float(value + 0.5**half_lives * (mean - value))
