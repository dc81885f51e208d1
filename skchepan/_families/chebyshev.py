"""ChePAN's own family: Chebyshev steps and two tails, with any anchor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import nnls

from .._inputs.parts import saved_as
from .._inputs.types import Bounds, Floats
from .._math import chebyshev
from .._math.bases import ChebyshevBasis
from .._math.ranks import weighted_quantiles
from .._model.anchors import Anchor, LevelAnchor
from .._model.curves import Curves
from .._model.ensemble import Ensemble
from .._model.family import Family, Start

_SMOOTH_SHARE = 0.1
# A bound counts as a mass if at least this share of the targets lies on it.
_LEAST_MASS = 0.02


@saved_as("chebyshev", "degree", "anchor", "bounds", "even_share")
@dataclass
class ChebyshevFamily(Family):
    """φ gives a free curve's shift and weights, and the anchor then pins it."""

    degree: int
    anchor: Anchor
    bounds: Bounds
    #: Share of a row's weight spread evenly, which keeps every slope and tail above 0.
    even_share: float = 0.005
    has_statistic = True

    @cached_property
    def basis(self) -> ChebyshevBasis:
        return ChebyshevBasis(self.degree, *self.anchor.open_ends)

    def curves(
        self, slope: Ensemble, features: Floats, point: Floats, scale: float, learnt: bool
    ) -> Curves:
        outputs = slope.forward(features)
        weights = scale * slope.positive(outputs[:, :, 1:])
        weights += self.even_share * (weights.mean(axis=1, keepdims=True) - weights)
        free = Curves(
            self.basis, point + scale * outputs[:, :, 0].mean(axis=0), weights, self.bounds
        )
        return self.anchor.place(free, point) if learnt else self.anchor.pin(free, point)

    def loss(self, learnt: bool, y: Floats, rng: np.random.Generator, device: Any) -> Any:
        from .._training.pinball import PinballLoss

        masses = tuple(side for side in (0, 1) if np.mean(y == self.bounds[side]) >= _LEAST_MASS)
        return PinballLoss(
            self.basis, self.anchor, self.bounds, self.even_share, learnt, device, masses
        )

    def start(self, residuals: Floats, weights: Floats, learnt: bool) -> Start:
        basis = self.basis
        # The most extreme residuals say too little about their level to be matched.
        edge = min(2 / len(residuals), 0.05)
        levels = edge + (1 - 2 * edge) * chebyshev.nodes(max(64, 2 * self.degree))
        quantiles = weighted_quantiles(residuals, weights, levels)
        table, importance = basis.at_levels(levels).T, np.sqrt(levels * (1 - levels))
        median = float(np.interp(0.5, levels, quantiles))
        heights = quantiles - median
        if isinstance(self.anchor, LevelAnchor) and not learnt:
            table, heights = table - self.anchor.statistic(basis), quantiles
        # A logistic-like curve of unit size, mixed in so that no weight starts near 0.
        smooth = np.append(basis.uniform, np.full(basis.size - self.degree, 0.6))
        ridge = np.diag(0.01 / np.sqrt(smooth))
        fitted = nnls(
            np.vstack([table * importance[:, None], ridge]),
            np.append(heights * importance, ridge @ smooth),
            maxiter=100 * basis.size,
        )[0]
        start = (1 - _SMOOTH_SHARE) * fitted + _SMOOTH_SHARE * smooth
        return Start(median, start, median + start @ self.anchor.statistic(basis))
