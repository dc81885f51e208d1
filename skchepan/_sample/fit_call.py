"""The arguments of `fit`, checked, and the few facts about them that a model keeps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._inputs.checks import (
    MIN_ROWS,
    MIN_USED_ROWS,
    check_censored,
    check_enough_rows,
    check_predictions,
    check_target,
    check_weights,
    check_within,
)
from .._inputs.outcomes import read_outcomes
from .._inputs.parts import saved_as
from .._inputs.rows import count_rows, index_of, take_rows
from .._inputs.types import Bounds, Floats, Indices, Table
from .._table.labels import group_codes, group_columns
from .._table.profile import Profile

_BINS = 5
# Predictions this many standard deviations from their targets are not of the same quantity.
_OFF_SCALE = 5.0

Y_PRED_SCALE = (
    "TransformedTargetRegressor.fit transforms y but not y_pred, so give it y_pred already "
    "transformed."
)


@dataclass
class FitCall:
    """The arguments as the user gave them, and after `check` as the package reads them."""

    X: Table
    y: Any
    sample_weight: Any
    groups: Any
    y_pred: Any
    params: dict[str, Any]
    censored: Any = None

    def check(self, bounds: Bounds) -> None:
        """Read the arguments, and find the rows of positive weight."""
        target, censored = read_outcomes(self.y, self.censored)
        self.target = check_target(target, count_rows(self.X)).copy()
        self.weights = check_weights(self.sample_weight, len(self.target))
        self.rows = rows = np.flatnonzero(self.weights)
        check_enough_rows(len(self.target), "in X")
        check_enough_rows(len(rows), "of positive sample_weight", MIN_USED_ROWS)
        check_within(self.target[rows], bounds)
        mask = check_censored(censored, self.X)
        #: Which targets are only lower limits, or None if no row of positive weight has one.
        self.is_censored = mask if mask is not None and mask[rows].any() else None
        #: Each row's group in each column of `groups`. One with no label has a group of its own.
        self.codes: Indices | None = None
        if self.groups is not None:
            index = index_of(self.X)
            self.codes = group_codes(self.groups, len(self.target), index, allow_missing=True)
        self.prediction = None if self.y_pred is None else check_predictions(self.y_pred, self.X)
        shares = self.weights / self.weights.sum()
        if (effective := 1 / (shares @ shares)) < min(MIN_ROWS, len(rows) / 4):
            raise ValueError(
                f"sample_weight puts nearly all its weight on about {effective:.0f} row(s), too "
                "few to learn a distribution from. Cap the largest weights."
            )

    @cached_property
    def kept(self) -> Table:
        """The rows of positive weight."""
        return take_rows(self.X, self.rows)

    @cached_property
    def profile(self) -> Profile:
        """What kind of column each one is, on those rows."""
        return Profile.of(self.kept)

    @property
    def first_groups(self) -> Any:
        """The column of `groups` that folds keep whole, in the user's own type, or None."""
        return None if self.groups is None else group_columns(self.groups)[0]

    def refuse_params(self) -> None:
        """Refuse parameters for an estimator that is not going to be trained."""
        if self.params:
            raise ValueError(
                f"fit got {sorted(self.params)} for the estimator, but trains only an unfitted "
                "one with them. Drop these parameters, or pass an unfitted estimator. If its "
                "predictions need them, make the predictions yourself and pass them as y_pred."
            )


@saved_as("fit summary", "dtype", "extremes", "reliability", "grouped", "row_count", "censored")
@dataclass(frozen=True)
class FitSummary:
    """A few facts about the arguments of `fit`.

    A wrapper changes the arguments unseen, so whether they were right is judged afterwards.
    """

    #: The precision of the targets, "float32" or "float64", and their least and greatest.
    dtype: str
    extremes: Floats | None
    #: The median of `y_pred` and the mean of y, (2, bins), in bins of `y_pred`, if it was given.
    reliability: Floats | None
    #: Whether there were groups.
    grouped: bool
    #: The number of rows of positive weight.
    row_count: float
    #: Whether any target was censored.
    censored: bool

    @classmethod
    def of(cls, call: FitCall) -> "FitSummary":
        """Summarise checked arguments, and refuse a `y_pred` that is far off the scale of y."""
        y, reliability = call.target[call.rows], None
        # Censored targets may lie far under predictions that are right.
        comparable = call.prediction if call.is_censored is None else None
        if comparable is not None and np.ptp(point := comparable[call.rows]):
            bins = np.array_split(np.argsort(point), _BINS)
            reliability = np.array([[np.median(point[rows]), y[rows].mean()] for rows in bins]).T
            if np.abs(reliability[0] - reliability[1]).mean() > _OFF_SCALE * y.std() > 0:
                raise ValueError(
                    f"y_pred is far off the scale of y. Give both in one unit. {Y_PRED_SCALE}"
                )
        dtype = "float32" if np.asarray(call.y).dtype == np.float32 else "float64"
        # Rounded, so that no row's own target is saved.
        extremes = np.array([float(f"{end:.8g}") for end in (y.min(), y.max())])
        grouped, censored = call.groups is not None, call.is_censored is not None
        return cls(dtype, extremes, reliability, grouped, len(y), censored)
