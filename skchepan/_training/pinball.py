"""The loss of the Chebyshev family."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor

from .._inputs.types import Bounds
from .._math import chebyshev
from .._math.bases import ChebyshevBasis
from .._model.anchors import Anchor, MeanAnchor
from .batches import Batches
from .loss import Loss, positive
from .network import Network, to_tensor

# Level τ is weighted by (τ(1 - τ)) ** -_TAIL_EMPHASIS. The score stays proper, and mass parked
# far out in a tail is no longer nearly free.
_TAIL_EMPHASIS = 0.75
_MASS_EMPHASIS = 0.7
_MEAN_SOLVE_STEPS = 3


class PinballLoss(Loss):
    """Weighted pinball loss of the clipped, anchored Chebyshev curve at fixed levels.

    `masses` lists the bounds that some targets lie on: 0 for the lower, 1 for the upper.
    """

    def __init__(
        self,
        basis: ChebyshevBasis,
        anchor: Anchor,
        bounds: Bounds,
        even_share: float,
        learnt: bool,
        device: torch.device,
        masses: tuple[int, ...] = (),
    ) -> None:
        self._anchor, self._learnt, self.masses = anchor, learnt, masses
        self._has_low, self._has_high = np.isfinite(bounds).tolist()
        self._bounded = self._has_low or self._has_high
        self.basis = basis
        # Fewer than two levels per node would leave the slope between them free.
        self.levels = levels = chebyshev.nodes(max(40, 2 * basis.degree))
        spacing = np.sqrt(levels * (1 - levels))
        emphasis = spacing * (levels * (1 - levels)) ** -_TAIL_EMPHASIS
        emphasis /= emphasis.sum()
        evening = (1 - even_share) * np.eye(basis.size) + even_share / basis.size
        table, statistic = basis.at_levels(levels), anchor.statistic(basis)[:, None]
        self._table = to_tensor(evening @ table, device)
        self._statistic = to_tensor(evening @ statistic, device)
        self._width = to_tensor(np.diff(basis.at_levels(np.array([0.05, 0.95]))), device)
        if isinstance(anchor, MeanAnchor):
            self._tails = to_tensor(anchor.tail_share * (table - statistic)[basis.tails], device)
        self._spacing = to_tensor(spacing[:, None] / spacing.sum(), device)
        self._level_steps = to_tensor(np.diff(levels), device)
        self._half_emphasis = to_tensor(emphasis / 2, device)
        self._tilt = to_tensor(emphasis * (0.5 - levels), device)

    def __call__(self, networks: list[Network], features: Tensor, targets: Tensor) -> Tensor:
        outputs = [network(features) for network in networks]
        loss = self.of_outputs(outputs, targets)
        return loss * self.balance(outputs[0]) if loss.requires_grad else loss

    def calibrate(self, networks: list[Network], batches: Batches, pessimism: float) -> None:
        from .calibration import Calibrator

        calibrator = Calibrator(networks, self, batches)
        calibrator.refit_shape(self.basis)
        # With the mean fixed, a stretch would move probability on or off the mass.
        if not (self.masses and isinstance(self._anchor, MeanAnchor)):
            calibrator.match_misses(pessimism)

    def of_outputs(self, outputs: list[Tensor], targets: Tensor) -> Tensor:
        """Return the loss, given the networks' outputs."""
        curves = self._unclipped(outputs, targets)
        terms = [self._pinball(self._clip(curve, targets) - targets[..., :1]) for curve in curves]
        terms += [self._mass_score(curves[0], targets, side) for side in self.masses]
        return reduce(torch.add, terms)

    def balance(self, slope_outputs: Tensor) -> Tensor:
        """Return row weights that keep the noise of wide rows from drowning the narrow ones.

        They are held constant, so each row's best curve stays the same.
        """
        widths = (positive(slope_outputs.detach()[..., 1:]) @ self._width)[..., 0]
        weights = (widths + 0.1 * widths.mean()).rsqrt()
        return weights / weights.mean()

    def curve(self, outputs: list[Tensor], targets: Tensor) -> Tensor:
        """Return the predicted quantiles before clipping."""
        return self._unclipped(outputs, targets)[0]

    def _unclipped(self, outputs: list[Tensor], targets: Tensor) -> list[Tensor]:
        """Return the predicted curve and, under the mean anchor, the free one after it.

        Scoring the free curve too lets φ learn where the black box is biased, which the anchored
        curve alone barely reveals.
        """
        shift, logs = outputs[0].tensor_split([1], dim=2)
        weights = positive(logs)
        shape = weights @ self._table
        if not self._anchor.holds:
            return [shape + shift]
        statistic = weights @ self._statistic
        if self._learnt:
            return [shape + (outputs[1] - statistic)]
        pinned = (targets[..., 1:2] < 0) & (targets[..., 2:] > 0)
        if not isinstance(self._anchor, MeanAnchor):
            return [shape + torch.where(pinned, -statistic, shift)]

        free = shape + shift
        gap = -(self._clip(free, targets) @ self._spacing if self._bounded else shift + statistic)
        stretched = shape - statistic + torch.cat([-gap, gap], dim=2).relu() @ self._tails
        if not self._bounded:
            return [stretched, free]
        return [free.lerp(self._recentre(stretched, targets), pinned.to(free.dtype)), free]

    def _pinball(self, excess: Tensor) -> Tensor:
        # Holding the slope constant gives the same gradient, with a much cheaper backward pass.
        slope = torch.addcmul(self._tilt, excess.detach().sign(), self._half_emphasis)
        return (excess * slope).sum(dim=2)

    def _mass_score(self, curve: Tensor, targets: Tensor, side: int) -> Tensor:
        """Return the Brier score of the mass at a bound, which pinball loss barely notices."""
        bound = targets[..., 1 + side, None]
        passed = ((bound - curve[..., :-1]) / (curve.diff() + 1e-6)).clamp(0, 1)
        on_bound = 1.0 * (targets[..., 0] == bound[..., 0])
        below = 1 - on_bound if side else on_bound
        return _MASS_EMPHASIS * (passed @ self._level_steps - below) ** 2

    def _clip(self, curve: Tensor, targets: Tensor) -> Tensor:
        # Written with relu, whose backward pass is several times cheaper than clamp's.
        if self._has_low:
            curve = (curve - targets[..., 1:2]).relu() + targets[..., 1:2]
        if self._has_high:
            curve = targets[..., 2:] - (targets[..., 2:] - curve).relu()
        return curve

    def _recentre(self, curve: Tensor, targets: Tensor) -> Tensor:
        """Shift the curve so that its mean after clipping is 0, by Newton's method."""
        low, high = targets[..., 1:2], targets[..., 2:]
        with torch.no_grad():
            shift = torch.zeros_like(low)
            for _ in range(_MEAN_SOLVE_STEPS):
                moved = curve + shift
                clipped = moved.maximum(low).minimum(high)
                slope = (1 - (clipped - moved).sign_().abs_() @ self._spacing).clamp(min=0.02)
                shift -= clipped @ self._spacing / slope
        # One more step, this time recorded, has the gradient of the exact solution.
        curve = curve + shift
        return curve - self._clip(curve, targets) @ self._spacing / slope
