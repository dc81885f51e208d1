"""The training objectives. Each gives one loss per member and row.

They work in units of the residual scale, with the black box's prediction at 0. A row's
`targets` are its residual, then its lower and upper bound.
"""

from collections.abc import Callable
from functools import reduce
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from .. import _chebyshev, _model
from .._model import Form, level_inputs
from .._network import LOG_LIMIT
from .._typing import Floats
from .network import Network, to_tensor

# Called with the networks (φ, then the location network if there is one), features and targets.
Loss: TypeAlias = Callable[[list[Network], Tensor, Tensor], Tensor]

# Level τ is weighted by (τ(1 - τ)) ** -_TAIL_EMPHASIS. The score stays proper, and mass parked
# far out in a tail is no longer nearly free.
_TAIL_EMPHASIS = 0.75
_MASS_EMPHASIS = 0.7
# A bound counts as a mass if at least this share of the targets lies on it.
_LEAST_MASS = 0.02
_MEAN_SOLVE_STEPS = 3
_CCN_LEVELS_PER_ROW = 2


def _positive(logs: Tensor) -> Tensor:
    return logs.clamp(-LOG_LIMIT, LOG_LIMIT).exp()


def _point(networks: list[Network], features: Tensor) -> Tensor | float:
    return networks[1](features) if len(networks) > 1 else 0.0


class PinballLoss:
    """Weighted pinball loss of the clipped, anchored Chebyshev curve at fixed levels.

    `masses` lists the bounds that some targets lie on: 0 for the lower, 1 for the upper.
    """

    def __init__(
        self, form: Form, learnt: bool, device: torch.device, masses: tuple[int, ...] = ()
    ) -> None:
        self._anchor, self._learnt, self.masses = form.anchor, learnt, masses
        self._has_low, self._has_high = np.isfinite(form.bounds).tolist()
        self._bounded = self._has_low or self._has_high
        basis = form.basis
        # Fewer than two levels per node would leave the slope between them free.
        self.levels = levels = _chebyshev.nodes(max(40, 2 * form.degree))
        spacing = np.sqrt(levels * (1 - levels))
        emphasis = spacing * (levels * (1 - levels)) ** -_TAIL_EMPHASIS
        emphasis /= emphasis.sum()
        evening = (1 - _model.EVEN_SHARE) * np.eye(basis.size) + _model.EVEN_SHARE / basis.size
        table, statistic = basis.at_levels(levels), basis.statistic(form.anchor)[:, None]
        self._table = to_tensor(evening @ table, device)
        self._statistic = to_tensor(evening @ statistic, device)
        self._width = to_tensor(np.diff(basis.at_levels(np.array([0.05, 0.95]))), device)
        self._tails = to_tensor(_model.TAIL_SHARE * (table - statistic)[-2:], device)
        self._spacing = to_tensor(spacing[:, None] / spacing.sum(), device)
        self._level_steps = to_tensor(np.diff(levels), device)
        self._half_emphasis = to_tensor(emphasis / 2, device)
        self._tilt = to_tensor(emphasis * (0.5 - levels), device)

    def __call__(self, networks: list[Network], features: Tensor, targets: Tensor) -> Tensor:
        outputs = [network(features) for network in networks]
        loss = self.of_outputs(outputs, targets)
        return loss * self.balance(outputs[0]) if loss.requires_grad else loss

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
        widths = (_positive(slope_outputs.detach()[..., 1:]) @ self._width)[..., 0]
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
        weights = _positive(logs)
        shape = weights @ self._table
        if self._anchor is None:
            return [shape + shift]
        statistic = weights @ self._statistic
        if self._learnt:
            return [shape + (outputs[1] - statistic)]
        pinned = (targets[..., 1:2] < 0) & (targets[..., 2:] > 0)
        if self._anchor != "mean":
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


class LikelihoodLoss:
    """Negative log likelihood of a normal or Laplace distribution, up to a constant."""

    def __init__(self, form: Form) -> None:
        self._power = 2 if form.family == "normal" else 1

    def __call__(self, networks: list[Network], features: Tensor, targets: Tensor) -> Tensor:
        log_scale = networks[0](features)[..., 1:].clamp(-LOG_LIMIT, LOG_LIMIT)
        distance = (targets[..., :1] - _point(networks, features)).abs() * (-log_scale).exp()
        return (log_scale + distance**self._power / self._power)[..., 0]


class ClenshawCurtisLoss:
    """Pinball loss of the CCN, at a few random levels per row since each costs a full integral."""

    def __init__(self, form: Form, rng: np.random.Generator, device: torch.device) -> None:
        self._nodes, shares = _chebyshev.clenshaw_curtis(form.degree)
        self._shares, self._rng, self._device = to_tensor(shares, device), rng, device

    def __call__(self, networks: list[Network], features: Tensor, targets: Tensor) -> Tensor:
        # Validation must meet the same levels every time.
        rng = self._rng if torch.is_grad_enabled() else np.random.default_rng(0)
        count = _CCN_LEVELS_PER_ROW
        taus = (np.arange(count) + rng.uniform(size=(*features.shape[:2], count))) / count
        excess = self.curve(networks, features, taus) - targets[..., :1]
        return (excess.relu() - to_tensor(taus, self._device) * excess).mean(dim=2)

    def curve(self, networks: list[Network], features: Tensor, taus: Floats) -> Tensor:
        """Return the quantiles at levels of shape (members, rows, k)."""
        at = (taus[..., None] * self._nodes).reshape(len(taus), -1, 1)
        repeated = features.repeat_interleave(taus.shape[2] * len(self._nodes), dim=1)
        inputs = torch.cat([repeated, to_tensor(level_inputs(at), self._device)], dim=2)
        slopes = _positive(networks[0](inputs)[..., -1]).reshape(*taus.shape, -1)
        return _point(networks, features) + to_tensor(taus, self._device) * (slopes @ self._shares)


def make_loss(
    form: Form, learnt: bool, y: Floats, rng: np.random.Generator, device: torch.device
) -> Loss:
    """Return the objective of a form."""
    if form.family == "chebyshev":
        masses = tuple(side for side in (0, 1) if np.mean(y == form.bounds[side]) >= _LEAST_MASS)
        return PinballLoss(form, learnt, device, masses)
    return ClenshawCurtisLoss(form, rng, device) if form.family == "ccn" else LikelihoodLoss(form)
