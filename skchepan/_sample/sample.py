"""The held-out rows that a model is learnt from, and its honest forecasts for them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._curves.hurdle import Hurdle
from .._inputs.rows import take_rows
from .._inputs.types import Floats, Indices, Mask, Table
from .._model.component import Component
from .._model.ensemble import RowOffset
from .._model.model import EncodedRows, Model


@dataclass
class Sample:
    """Rows, with predictions that were made without their targets."""

    X: Table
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
    #: Whether the predictions were made by copies of the black box, which trained on other folds.
    cross_fitted: bool = False
    #: Where the rows are in the call.
    positions: Indices = field(kw_only=True)
    #: The targets of any rows that were left out as slips or codes.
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
            censored=taken(self.censored),
            positions=taken(self.positions),
        )


@dataclass
class OutOfFold:
    """Each row is forecast by the one network, and the one offset, that did not train on it."""

    model: Model
    #: The rows that the model was learnt from, with their features.
    sample: Sample
    features: Floats
    #: For each component, one for each fold, or none.
    offsets: list[list[RowOffset]]

    def forecast(self, rows: Indices) -> Hurdle:
        """Return the distributions of some rows."""
        result = self.model.blank(len(rows))
        for fold in np.unique(self.sample.folds[rows]):
            chosen = self.sample.folds[rows] == fold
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
