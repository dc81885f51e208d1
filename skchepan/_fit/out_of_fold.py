"""A model's honest forecasts for the rows that it was learnt from."""

from dataclasses import dataclass, replace

import numpy as np

from .._curves.hurdle import Hurdle
from .._inputs.types import Floats, Indices
from .._model.component import Component
from .._model.ensemble import RowOffset
from .._model.model import EncodedRows, Model
from .._sample.sample import Sample
from .._structure.structure import Steps


@dataclass
class OutOfFold:
    """Each row is forecast by the one network, and the one offset, that did not train on it."""

    model: Model
    #: The rows that the model was learnt from, with their features.
    sample: Sample
    features: Floats
    #: For each component, one for each fold, or none.
    offsets: list[list[RowOffset]]
    #: The unit of each row's error.
    units: Floats
    #: Where the rows lie along their paths, if they form any.
    steps: Steps | None = None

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
            block = EncodedRows(slice(None), features, point, units=self.units[own])
            result.put(chosen, member.forecast(block))
        return result

    def points(self) -> Floats:
        """Return the rows' held-out predictions: the black box's, or the point network's."""
        point = self.sample.point.copy()
        for fold in np.unique(self.sample.folds) if self.model.point_network else ():
            own = self.sample.folds == fold
            point[own] = self._member(fold).learnt_point(self.features[own].astype(np.float64))
        return point

    def _member(self, fold: int) -> Model:
        def held_out(component: Component, offsets: list[RowOffset]) -> Component:
            offset = offsets[fold % len(offsets)] if offsets else None
            return replace(component, slope=component.slope.member(fold), row_offset=offset)

        model = self.model
        return replace(
            model,
            components=list(map(held_out, model.components, self.offsets)),
            point_network=model.point_network.member(fold) if model.point_network else None,
            odds=model.odds.member(fold) if model.odds else None,
        )
