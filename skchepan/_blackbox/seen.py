"""Telling whether a fitted model was trained on some rows.

A model f that has seen a row errs less on it than a prediction g made without it, and f − g points
towards the row's target. A model that had far more data also errs less, but it does as well on rows
nearby, where one that has memorised its rows does not.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._features.encodings import standard_ranks
from .._inputs.rows import copy_rows
from .._inputs.types import Floats, Indices, Table
from .._inputs.warning_classes import InSampleWarning, warn
from .._table.columns import readable
from .._table.fingerprints import extended, fingerprints
from .._table.profile import Profile
from .cheap_learner import cheap_predictions
from .nudging import nudged_predictions

_FEWEST_ROWS, _RUNS, _RUN_LENGTH = 20, 20, 100
# The model's error over another's. Above the first, it has too little to hide to matter.
_SUSPECT, _BETTER, _CLEARLY_BETTER, _FAR_BETTER = 0.9, 0.8, 0.7, 0.5
# A model whose error is above this share of its copies' has gained nothing from seeing the rows.
_SAME_ERROR = 0.95
#: Predictions that differ by less than this share of the honest error are the same.
EXACT = 0.02
_LEAST_CORRELATION, _EVIDENCE = 0.15, 3.0
# On a log scale, a nudge takes this share of a memorising model's advantage. From a model that is
# just good it takes under half as much.
_FORGOTTEN = 0.3
# Nudged rows tell nothing if their predictions move by less than this share of the honest error.
_LEAST_MOVE = 0.05
# Nudged predictions that still have under this share of the honest error are those of a formula.
_SMOOTH = 0.25
# Under this share of the honest error, a missed memory costs too much, so ids are nudged too.
_TOO_GOOD = 0.25


def error_ratio(y: Floats, own: Floats, other: Floats) -> float:
    """Return the mean absolute error of one prediction over that of another."""
    rounding = 1e-6 * y.std() + 1e-300
    return float((np.abs(y - own).mean() + rounding) / (np.abs(y - other).mean() + rounding))


def _pointing(y: Floats, own: Floats, other: Floats) -> float:
    """Return the rank correlation of y − f with f − g."""
    left, taken = standard_ranks(np.column_stack([y - own, own - other])).T
    return float(np.mean(left * taken))


def points_to_targets(
    y: Floats, own: Floats, other: Floats, least: float = _LEAST_CORRELATION
) -> bool:
    """Tell whether f − g clearly points towards the targets."""
    return bool(_pointing(y, own, other) > max(least, _EVIDENCE / np.sqrt(len(y))))


def errs_like_its_copies(y: Floats, own: Floats, held_out: Floats) -> bool:
    """Tell whether a model has nothing to hide, given the held-out predictions of its copies."""
    return error_ratio(y, own, held_out) >= _SAME_ERROR


def points_away(y: Floats, own: Floats, held_out: Floats) -> bool:
    """Tell whether f − g points away from the targets by a standard error, as it does on new rows.

    A noisy model, such as one tree, can do that on seen rows too. So it does not count where the
    model is far better than its copies, or hits a tenth of the targets exactly while they do not.
    """
    best, best_of_copies = (np.quantile(np.abs(y - each), 0.1) for each in (own, held_out))
    if error_ratio(y, own, held_out) <= _FAR_BETTER or best < EXACT * best_of_copies:
        return False
    return bool(_pointing(y, own, held_out) < -1 / np.sqrt(len(y)))


def _runs(count: int) -> Indices:
    """Return some rows from all over a table. They come in runs, since a model may make lags."""
    starts = np.linspace(0, max(count - _RUN_LENGTH, 0), _RUNS).astype(np.intp)
    rows = np.unique(starts[:, None] + np.arange(_RUN_LENGTH))
    return np.arange(count) if count <= _RUNS * _RUN_LENGTH else rows


@dataclass
class Evidence:
    """What a model's predictions show without any copy of it. Each part is made when needed."""

    #: The model, or None if it cannot be called.
    estimator: Any
    X: Table
    #: The rows of X that are the first of their kind, with their targets and predictions.
    distinct: Indices
    y: Floats
    own: Floats

    @classmethod
    def of(cls, estimator: Any, X: Table, y: Floats, prediction: Floats) -> "Evidence":
        """Take a sample of the rows."""
        rows = _runs(len(y))
        X, y, own = copy_rows(X, rows), y[rows], prediction[rows].astype(np.float64)
        hashes = extended(fingerprints(X, without=Profile.of(X).row_ids), y)
        distinct = np.sort(np.unique(hashes, return_index=True)[1])
        return cls(estimator, X, distinct, y[distinct], own[distinct])

    @property
    def distinct_rows(self) -> Table:
        """The rows that `y` and `own` belong to."""
        return copy_rows(self.X, self.distinct)

    @cached_property
    def _cheap(self) -> Floats:
        if len(self.y) < _FEWEST_ROWS or not np.ptp(self.y):
            return self.own
        clears_the_model = float(np.abs(self.y - self.own).mean() / _SUSPECT)
        return cheap_predictions(self.distinct_rows, self.y, clears_the_model)

    @property
    def _advantage(self) -> float:
        return error_ratio(self.y, self.own, self._cheap)

    @cached_property
    def _ids(self) -> list[int]:
        rows = self.distinct_rows
        ids = Profile.of(rows).ids(readable(rows), standard_ranks(self.y))
        return ids if self._advantage > _TOO_GOOD else []

    @cached_property
    def _nudged(self) -> Floats | None:
        if self.estimator is None:
            return None
        if (found := nudged_predictions(self.estimator, self.X, self._ids)) is None:
            return None
        found = found[self.distinct]
        moves = np.abs(found - self.own).mean() > _LEAST_MOVE * np.abs(self.y - self._cheap).mean()
        return found if moves else None

    @property
    def _is_fully_nudged(self) -> bool:
        """Whether a nudge that takes little shows that there was little to take."""
        return self._nudged is not None and not self._ids

    @property
    def _kept(self) -> float:
        """The model's error over that of its nudged predictions, or 1 if there are none."""
        return 1.0 if self._nudged is None else error_ratio(self.y, self.own, self._nudged)

    def _is_smooth(self, advantage: float) -> bool:
        """Tell whether even the nudged predictions are far better than some honest ones."""
        return advantage / self._kept < _SMOOTH

    @property
    def is_plain(self) -> bool:
        """Whether the rows were seen beyond doubt, so that they may be refused."""
        if self._advantage >= _BETTER:
            return False
        if self._nudged is None:  # A model that is just good can point too, so more is asked.
            points = points_to_targets(self.y, self.own, self._cheap, 2 * _LEAST_CORRELATION)
            return points and self._advantage < _CLEARLY_BETTER
        forgets = self._kept < _CLEARLY_BETTER and not self._is_smooth(self._advantage)
        return forgets or points_to_targets(self.y, self.own, self._nudged)

    @property
    def calls_for_a_trial(self) -> bool:
        """Whether copies are worth their time."""
        if self._advantage >= _SUSPECT:
            return False
        is_just_good = self._is_fully_nudged and self._kept > self._advantage ** (_FORGOTTEN / 2)
        return self._advantage < EXACT or not is_just_good

    def is_borne_out(self, y: Floats, own: Floats, held_out: Floats) -> bool:
        """Tell whether the held-out predictions of copies show that the rows were seen."""
        advantage = error_ratio(y, own, held_out)
        if advantage >= _SUSPECT:
            return False
        over_the_best = min(max(advantage, self._advantage), _SUSPECT)
        if self._kept < over_the_best**_FORGOTTEN and not self._is_smooth(over_the_best):
            return True
        # Copies that are far worse may only have had too few rows, unless no nudge could tell.
        may_count = advantage > _FAR_BETTER or not self._is_fully_nudged
        return may_count and points_to_targets(y, own, held_out)

    def warn_if_likely(self, subject: str, method: str) -> None:
        """Warn on evidence that no trial can test, and that is too weak for an error."""
        if self._advantage < _FAR_BETTER and points_to_targets(self.y, self.own, self._cheap):
            warn(
                f"{subject} seems to follow the noise of the rows passed to {method}. If the model "
                "was trained on them, the intervals will be far too narrow: pass a model that can "
                "be copied, other rows, or predictions that were made without these targets.",
                InSampleWarning,
            )


def is_flattered(y: Floats, own: Floats, by_a_copy: Floats) -> bool:
    """Tell whether a model, known to have seen the rows of `fit`, has seen these others too."""
    ratio = error_ratio(y, own, by_a_copy)
    return ratio < _BETTER or (ratio < 1 and points_to_targets(y, own, by_a_copy))
