"""A fitted model as plain arrays: from rows and point predictions to quantile curves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._features.encoder import Encoder
from .._inputs.parts import saved_as
from .._inputs.rows import blocks, count_rows, table_blocks
from .._inputs.types import UNBOUNDED, Floats, Table
from .anchors import MeanAnchor
from .curves import Curves
from .ensemble import Ensemble
from .family import Family

# Changes a block of curves, given the features of its rows.
Adjust: TypeAlias = Callable[[Curves, Floats], Curves]

_TABLE_BLOCK = 16_384
_CURVE_BLOCK = 2048


@saved_as("model", "family", "encoder", "centre", "scale", "slope", "location")
@dataclass
class Model:
    """All that prediction needs besides the black box."""

    family: Family
    encoder: Encoder
    #: The networks work in units of `scale`, and a learnt prediction is relative to `centre`.
    centre: float
    scale: float
    #: φ. Its outputs are a free shift of the median, then the log weights of the basis.
    slope: Ensemble
    #: The network that stands in for the black box, if any.
    location: Ensemble | None

    def quantiles(
        self, X: Table, prediction: Floats | None, taus: Floats, adjust: Adjust | None = None
    ) -> Floats:
        """Return quantiles, using memory for only a block of rows beyond the result."""
        result = np.empty((count_rows(X), len(taus)))
        for rows, features, point in self.blocks(X, prediction):
            direct = (
                None
                if adjust
                else self.family.quantiles(self.slope, features, point, self.scale, taus)
            )
            result[rows] = (
                self.curves(features, point, adjust).quantiles(taus) if direct is None else direct
            )
        return result

    def distribution(
        self, X: Table, prediction: Floats | None, adjust: Adjust | None = None
    ) -> Curves:
        """Return the curves of all rows."""
        count, basis = count_rows(X), self.family.basis
        location, weights = np.empty(count), np.empty((count, basis.size))
        for rows, features, point in self.blocks(X, prediction):
            curves = self.curves(features, point, adjust)
            location[rows], weights[rows] = curves.location, curves.weights
        return Curves(basis, location, weights, self.family.bounds)

    def learnt_prediction(self, X: Table) -> Floats:
        """Return the anchored statistic of a model that has a location network."""
        result, bounds = np.empty(count_rows(X)), self.family.bounds
        for rows, features, point in self.blocks(X, None):
            if isinstance(self.family.anchor, MeanAnchor) and bounds != UNBOUNDED:
                point = self.curves(features, point).mean()
            result[rows] = point.clip(*bounds)
        return result

    def blocks(self, X: Table, prediction: Floats | None) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield row positions, features and point predictions, a block at a time."""
        for rows, part in table_blocks(X, _TABLE_BLOCK):
            point = None if prediction is None else prediction[rows].astype(np.float64)
            features = self.encoder.transform(part, point)
            for inner in blocks(len(features), _CURVE_BLOCK):
                chosen = np.ascontiguousarray(features[inner])
                positions = slice(rows.start + inner.start, rows.start + inner.stop)
                yield positions, chosen, self._learnt(chosen) if point is None else point[inner]

    def curves(self, features: Floats, point: Floats, adjust: Adjust | None = None) -> Curves:
        """Return the anchored curves of a block."""
        learnt = self.location is not None
        curves = self.family.curves(self.slope, features, point, self.scale, learnt)
        return adjust(curves, features) if adjust else curves

    def _learnt(self, features: Floats) -> Floats:
        assert self.location is not None
        return self.centre + self.scale * self.location.forward(features)[:, :, 0].mean(axis=0)
