"""The held-out rows that a model is learnt from, and its honest forecasts for them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from .._curves.hurdle import Hurdle
from .._inputs.rows import take_rows
from .._inputs.types import Floats, Indices, Table
from .._model.component import Component
from .._model.ensemble import RowOffset
from .._model.model import EncodedRows, Model

#: The networks of an ensemble, and so the folds.
MEMBERS = 5


@dataclass
class Sample:
    """Rows, with predictions that were made without their targets."""

    X: Table
    y: Floats
    weights: Floats
    #: The black box's held-out predictions, or None if the prediction is to be learnt.
    prediction: Floats | None
    #: Rows with the same label are never split between training and validation.
    clusters: Indices
    #: The user's groups, numbered, or None. A row whose label is missing has one of its own.
    groups: Indices | None = None
    #: The targets of any rows that were left out as slips or codes.
    outliers: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def point(self) -> Floats:
        """The predictions, or the median target if there are none."""
        given = self.prediction
        return np.full(len(self.y), np.median(self.y)) if given is None else given

    def take(self, rows: Indices) -> "Sample":
        """Return some rows, given by their sorted positions."""
        prediction = None if self.prediction is None else self.prediction[rows]
        X = take_rows(self.X, rows)
        groups = None if self.groups is None else self.groups[rows]
        return Sample(X, self.y[rows], self.weights[rows], prediction, self.clusters[rows], groups)

    def folds(self, seed: int) -> Indices:
        """Assign each row to the one member of the ensemble that does not train on it."""
        count = min(MEMBERS, len(np.unique(self.clusters)))
        splits = GroupKFold(count, shuffle=True, random_state=seed).split(
            self.y, None, self.clusters
        )
        folds = np.empty(len(self.y), dtype=np.int64)
        for member, (_, held_out) in enumerate(splits):
            folds[held_out] = member
        return folds


@dataclass
class OutOfFold:
    """Each row is forecast by the one network, and the one offset, that did not train on it."""

    model: Model
    #: The rows that the model was learnt from, with their features and folds.
    sample: Sample
    features: Floats
    folds: Indices
    #: For each component, one for each fold, or none.
    offsets: list[list[RowOffset]]

    def forecast(self, rows: Indices) -> Hurdle:
        """Return the distributions of some rows."""
        result = self.model.blank(len(rows))
        for fold in np.unique(self.folds[rows]):
            chosen = self.folds[rows] == fold
            member, own = self._member(fold), rows[chosen]
            features = self.features[own].astype(np.float64)
            point = (
                member.learnt_point(features) if member.point_network else self.sample.point[own]
            )
            block = EncodedRows(slice(None), features, point)
            result.put(chosen, member.forecast(block))
        return result

    def _member(self, fold: int) -> Model:
        def held_out(component: Component, offsets: list[RowOffset]) -> Any:
            offset = offsets[fold % len(offsets)] if offsets else None
            return replace(component, slope=component.slope.member(fold), row_offset=offset)

        model = self.model
        first, *others = map(held_out, [model, *model.others], self.offsets)
        return replace(
            first,
            others=others,
            point_network=model.point_network.member(fold) if model.point_network else None,
            odds=model.odds.member(fold) if model.odds else None,
        )
