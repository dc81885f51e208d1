"""The learnt functions that give each row one curve: β + m(x) + s(x) Q(τ, x)."""

from dataclasses import dataclass

import numpy as np

from .._curves.bases import Basis
from .._curves.curves import Curves
from .._inputs.parts import saved_as
from .._inputs.types import Bounds, Floats
from .ensemble import Ensemble, RowOffset, RowScale


@saved_as("component", "basis", "scale", "slope", "row_scale", "row_offset", "even_share", "growth")
@dataclass(kw_only=True)
class Component:
    """Most models have one. A target with a gap has one for each side of it."""

    basis: Basis
    #: The networks work in this unit.
    scale: float
    #: φ. Its outputs are a free shift of the median, then the log weights of the basis.
    slope: Ensemble
    #: Each row's scale s(x) and offset m(x), in units of `scale`.
    row_scale: RowScale | None = None
    row_offset: RowOffset | None = None
    #: The share of a row's weight that is spread evenly, which keeps every slope above 0.
    even_share: float = 1e-4
    #: Past the largest |β| of `fit`, the scale grows as a power of |β|: that size and that power.
    growth: tuple[float, float] = (1.0, 0.0)

    def curves(
        self, features: Floats, point: Floats, units: Floats | float, bounds: Bounds
    ) -> Curves:
        """Return the curves of rows with these features, predictions and units of error."""
        inputs, origin, unit = self.standardised(features, point, units)
        shift, weights = self.slope.pooled(inputs)
        weights += self.even_share * (weights.mean(axis=1, keepdims=True) - weights)
        weights *= unit[:, None]
        return Curves(self.basis, origin + unit * shift, weights, bounds)

    def standardised(
        self, features: Floats, point: Floats, units: Floats | float = 1.0
    ) -> tuple[Floats, Floats, Floats]:
        """Return φ's inputs, and the location and the scale that its curves are relative to."""
        inputs, scales = features, np.ones(len(point))
        if self.row_scale:
            logs = self.row_scale.logs(features)
            inputs, scales = np.vstack([features.T, logs]).T, np.exp(logs)
        offsets = self.row_offset.values(features, point) if self.row_offset else 0.0
        largest, power = self.growth
        if power:
            scales *= np.maximum(np.abs(point) / largest, 1) ** power
        return inputs, point + self.scale * units * offsets, self.scale * units * scales
