"""The normal and Laplace baselines: one fixed shape, whose scale is fitted by likelihood."""

from typing import Any, ClassVar

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import Floats
from .._math.bases import LaplaceBasis, NormalBasis
from .._model.anchors import MeanAnchor
from .._model.curves import Curves
from .._model.ensemble import Ensemble
from .._model.family import Family, Start


class _LocationScale(Family):
    """The density is proportional to exp(-|z| ** power / power)."""

    anchor = MeanAnchor()
    power: ClassVar[int]
    #: The scale that gives a mean absolute deviation of 1.
    unit_scale: ClassVar[float]

    def start(self, residuals: Floats, weights: Floats, learnt: bool) -> Start:
        return Start(0.0, np.array([self.unit_scale]), 0.0)

    def loss(self, learnt: bool, y: Floats, rng: np.random.Generator, device: Any) -> Any:
        from .._training.likelihood import LikelihoodLoss

        return LikelihoodLoss(self.power)

    def curves(
        self, slope: Ensemble, features: Floats, point: Floats, scale: float, learnt: bool
    ) -> Curves:
        weights = scale * slope.positive(slope.forward(features)[:, :, 1:])
        return Curves(self.basis, point, weights, self.bounds)


@saved_as("normal")
class NormalFamily(_LocationScale):
    """Normal distributions."""

    basis, power, unit_scale = NormalBasis(), 2, 1.25


@saved_as("laplace")
class LaplaceFamily(_LocationScale):
    """Laplace distributions."""

    basis, power, unit_scale = LaplaceBasis(), 1, 1.0
