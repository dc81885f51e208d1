"""The held-out rows that a model is learnt from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._inputs.rows import take_rows
from .._inputs.types import Floats, Indices, Mask, Table
from .._table.profile import Profile


@dataclass
class Sample:
    """Rows, with predictions that were made without their targets."""

    X: Table
    profile: Profile
    y: Floats
    weights: Floats
    #: The black box's held-out predictions, or None if the prediction is to be learnt.
    prediction: Floats | None
    #: Each row's fold, numbered from 0. One network, and its encodings, are fitted without each.
    folds: Indices
    #: The user's groups, numbered, with one column for each of theirs, or None.
    groups: Indices | None = None
    #: Which targets are only known to be at least y, or None if all are exact.
    censored: Mask | None = None
    #: Labels of rows that may share their errors, with a column for each way to group them.
    clusters: Indices | None = None
    #: Whether the predictions were made by copies of the black box, which trained on other folds.
    cross_fitted: bool = False
    #: Where the rows are in the call.
    positions: Indices = field(kw_only=True)
    #: The targets of any rows that were left out as data-entry errors or codes.
    outliers: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def point(self) -> Floats:
        """The predictions, or the median target if there are none."""
        given = self.prediction
        return np.full(len(self.y), np.median(self.y)) if given is None else given

    def take(self, rows: Indices) -> "Sample":
        """Return some rows, given by their sorted positions."""

        def taken(values: Any) -> Any:
            return None if values is None else values[rows]

        return replace(
            self,
            X=take_rows(self.X, rows),
            y=self.y[rows],
            weights=self.weights[rows],
            prediction=taken(self.prediction),
            folds=np.unique(self.folds[rows], return_inverse=True)[1],
            groups=taken(self.groups),
            clusters=taken(self.clusters),
            censored=taken(self.censored),
            positions=taken(self.positions),
        )


def typical_error(y: Floats, point: Floats, weights: Floats) -> float:
    """Return the mean absolute residual, never 0."""
    floor = 1e-9 * (np.median(np.abs(y)) or np.abs(y).mean() or 1.0)
    return float(max(np.average(np.abs(y - point), weights=weights), floor))
