"""The Clenshaw-Curtis network: φ(t, x) is integrated from 0 to τ, anew for every level."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._curves import chebyshev
from .._curves.bases import RampBasis
from .._curves.curves import Curves
from .._curves.hurdle import Hurdle
from .._fit.objectives import Objective, Training
from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Bounds, Floats
from .._model.component import Component
from .._model.model import SAVED_FIELDS, EncodedRows, Model
from .._network.task import Task
from ._location_scale import scale_readout

if TYPE_CHECKING:
    from .._network.losses import Loss

_NETWORK_BLOCK = 512
# Keeps the logit of a level finite at the ends.
_MARGIN = 0.01


def _level_inputs(taus: Floats, margin: float = _MARGIN) -> Floats:
    """Return φ's two inputs for a column of levels: τ, and a version that widens the ends."""
    return np.concatenate([4 * taus - 2, np.log((taus + margin) / (1 + margin - taus))], axis=-1)


@saved_as(
    "clenshaw-curtis component",
    "basis",
    "scale",
    "slope",
    "row_scale",
    "growth",
    "degree",
    "margin",
)
@dataclass(kw_only=True)
class ClenshawCurtisComponent(Component):
    """The prediction is the minimum."""

    degree: int
    margin: float = _MARGIN

    def curves(
        self, features: Floats, point: Floats, units: Floats | float, bounds: Bounds
    ) -> Curves:
        assert isinstance(self.basis, RampBasis)
        # Sorting gives the distribution of P(U) for uniform U, even where P crosses itself.
        weights = np.diff(np.sort(self.integrals(features, point, self.basis.knots)))
        return Curves(self.basis, point, weights, bounds)

    def integrals(self, features: Floats, point: Floats, taus: Floats) -> Floats:
        """Return how far the quantiles at some levels lie above the prediction."""
        features, _, unit = self.standardised(features, point)
        nodes, shares = chebyshev.clenshaw_curtis(self.degree)
        result = np.empty(len(features) * len(taus))
        for block in blocks(len(result), _NETWORK_BLOCK // len(nodes)):
            row, column = np.divmod(np.arange(block.start, block.stop), len(taus))
            levels = _level_inputs(np.outer(taus[column], nodes).reshape(-1, 1), self.margin)
            inputs = np.hstack([features[row].repeat(len(nodes), axis=0), levels])
            slopes = self.slope.pooled(inputs)[1].reshape(len(row), -1)
            result[block] = unit[row] * taus[column] * (slopes @ shares)
        return result.reshape(len(features), len(taus))


@saved_as("clenshaw-curtis model", *SAVED_FIELDS)
class ClenshawCurtisModel(Model):
    """Its quantiles are the integrals themselves, and can cross."""

    def quantile_function(
        self, rows: EncodedRows, forecast: Hurdle | None = None
    ) -> Callable[[Floats], Floats]:
        if self.drift_correction:
            return super().quantile_function(rows, forecast)
        (only,) = self.components
        assert isinstance(only, ClenshawCurtisComponent)
        return lambda taus: rows.point[:, None] + only.integrals(rows.features, rows.point, taus)


@dataclass
class ClenshawCurtisObjective(Objective):
    """Each integral uses `degree` + 1 nodes."""

    degree: int
    learns_new_rows = False

    def inputs(self, features: Floats) -> Floats:
        # A level's two inputs range as widely as any feature.
        levels = np.linspace(-5, 5, len(features))[:, None].repeat(2, axis=1)
        return np.hstack([features, levels], dtype=np.float32)

    def start(self, task: Task, training: Training) -> tuple[Floats, float]:
        return scale_readout(4.0), -2.0

    def loss(self, training: Training, rng: np.random.Generator, device: Any) -> "Loss":
        from .._network.losses import ClenshawCurtisLoss

        return ClenshawCurtisLoss(self.degree, _level_inputs, rng, device)

    def component(self, **parts: Any) -> Component:
        return ClenshawCurtisComponent(degree=self.degree, **parts)

    def model(self, **parts: Any) -> Model:
        return ClenshawCurtisModel(anchor=self.anchor, **parts)
