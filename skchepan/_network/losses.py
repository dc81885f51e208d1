"""The training objectives.

Each takes the networks, which are φ and then the point network if there is one, a batch of
features and its targets. It gives one loss for each member and row.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from .._curves import chebyshev
from .._curves.bases import ChebyshevBasis
from .._curves.scores import TAIL_POWER
from .._inputs.types import Floats
from .network import Network, to_tensor

#: A `Task`'s targets for one batch, each of shape (members, rows, 1).
Targets: TypeAlias = dict[str, Tensor]

# Log weights are clipped to this size, so that no input makes a quantile overflow.
LOG_LIMIT = 25.0
_CCN_LEVELS_PER_ROW = 2
# How far an exact target's range is widened on each side, in units of the row's mean error.
_MARGIN = 0.1
# It bounds the influence of a target that its curve all but rules out.
_LEAST_CHANCE = 1e-3


class Loss(ABC):
    """A training objective."""

    #: Whether gains count relative to the loss. That of a density is already on such a scale.
    relative = True

    @abstractmethod
    def __call__(self, networks: list[Network], features: Tensor, targets: Targets) -> Tensor: ...


def _positive(logs: Tensor) -> Tensor:
    return logs.clamp(-LOG_LIMIT, LOG_LIMIT).exp()


def _point(networks: list[Network], features: Tensor) -> Tensor | float:
    """Return the prediction: the point network's, or the black box's, which is at 0."""
    return networks[1](features) if len(networks) > 1 else 0.0


class CurveLoss(Loss):
    """A loss that reads each row's curve at fixed levels.

    With a `statistic`, the curve is anchored by it to the prediction. Without, φ's shift places it.
    """

    def __init__(
        self, basis: ChebyshevBasis, statistic: Floats | None, device: torch.device
    ) -> None:
        # Fewer levels than nodes would leave the slope between them free.
        self.levels = chebyshev.nodes(max(40, 3 * basis.degree // 2))
        self._table = to_tensor(basis.at_levels(self.levels), device)
        self._statistic = None if statistic is None else to_tensor(statistic[:, None], device)

    def curve(self, networks: list[Network], features: Tensor, targets: Targets) -> Tensor:
        """Return the quantiles at `levels`."""
        shift, logs = networks[0](features).tensor_split([1], dim=2)
        weights = _positive(logs)
        if self._statistic is not None:
            anchored = _point(networks, features) - weights @ self._statistic
            shift = torch.where(targets["anchored"] > 0, anchored, shift)
        return weights @ self._table + shift


class PinballLoss(CurveLoss):
    """The quantile-weighted CRPS (Gneiting and Ranjan 2011), by Gauss-Chebyshev quadrature.

    ∫ (τ(1 - τ))^-0.75 (1[y < Q(τ)] - τ) (Q(τ) - y) dτ
    """

    def __init__(
        self, basis: ChebyshevBasis, statistic: Floats | None, device: torch.device
    ) -> None:
        super().__init__(basis, statistic, device)
        shares = (self.levels * (1 - self.levels)) ** (0.5 + TAIL_POWER)
        shares /= shares.sum()
        self._half_shares = to_tensor(shares / 2, device)
        self._tilt = to_tensor(shares * (0.5 - self.levels), device)

    def __call__(self, networks: list[Network], features: Tensor, targets: Targets) -> Tensor:
        excess = self.curve(networks, features, targets) - targets["y"]
        # Holding the slope constant gives the same gradient, with a much cheaper backward pass.
        slope = torch.addcmul(self._tilt, excess.detach().sign(), self._half_shares)
        return (excess * slope).sum(dim=2)


class CensoredLoss(CurveLoss):
    """The censored likelihood, negated: -log(F(most) - F(least)), over each target's range.

    It holds however the limits depend on the features, and needs no model of them. A range that
    has two ends is widened, since a curve that is read at a few levels has no smooth density.
    """

    relative = False

    def __init__(
        self, basis: ChebyshevBasis, statistic: Floats | None, device: torch.device
    ) -> None:
        super().__init__(basis, statistic, device)
        self._logits = to_tensor(basis.coordinate(self.levels), device)

    def __call__(self, networks: list[Network], features: Tensor, targets: Targets) -> Tensor:
        least, most = targets["least"], targets["most"]
        margin = _MARGIN * (most - least).isfinite()
        ends = torch.cat([least - margin, most + margin], dim=2)
        chances = self._cdf(self.curve(networks, features, targets), ends).diff(dim=2)
        return -(chances[..., 0] + _LEAST_CHANCE).log()

    def _cdf(self, curve: Tensor, values: Tensor) -> Tensor:
        """Return the levels of some values, whose logits are linear between the quantiles."""
        right = torch.searchsorted(curve.detach(), values).clamp_(1, len(self.levels) - 1)
        low, high = curve.gather(2, right - 1), curve.gather(2, right)
        along = (values.nan_to_num(0, 0, 0) - low) / (high - low).clamp(min=1e-6)
        levels = torch.lerp(self._logits[right - 1], self._logits[right], along).sigmoid()
        return torch.where(values.isfinite(), levels, values > 0)


class CrossEntropy(Loss):
    """-log p of the target's class: its point mass, or 0 if it is on none."""

    def __call__(self, networks: list[Network], features: Tensor, targets: Targets) -> Tensor:
        return -networks[0](features).log_softmax(dim=2).gather(2, targets["class"].long())[..., 0]


class LikelihoodLoss(Loss):
    """log s + |(y - β) / s|^power / power: the normal or Laplace likelihood, negated."""

    relative = False

    def __init__(self, power: int) -> None:
        self._power = power

    def __call__(self, networks: list[Network], features: Tensor, targets: Targets) -> Tensor:
        log_scale = networks[0](features)[..., 1:].clamp(-LOG_LIMIT, LOG_LIMIT)
        distance = (targets["y"] - _point(networks, features)).abs() * (-log_scale).exp()
        return (log_scale + distance**self._power / self._power)[..., 0]


class ClenshawCurtisLoss(Loss):
    """Pinball loss of the CCN, at a few random levels per row since each costs a full integral."""

    def __init__(
        self,
        degree: int,
        level_inputs: Callable[[Floats], Floats],
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self._nodes, shares = chebyshev.clenshaw_curtis(degree)
        self._level_inputs = level_inputs
        self._shares, self._rng, self._device = to_tensor(shares, device), rng, device

    def __call__(self, networks: list[Network], features: Tensor, targets: Targets) -> Tensor:
        # Validation must meet the same levels every time.
        rng = self._rng if torch.is_grad_enabled() else np.random.default_rng(0)
        count = _CCN_LEVELS_PER_ROW
        taus = (np.arange(count) + rng.uniform(size=(*features.shape[:2], count))) / count
        excess = self.curve(networks, features, taus) - targets["y"]
        return (excess.relu() - to_tensor(taus, self._device) * excess).mean(dim=2)

    def curve(self, networks: list[Network], features: Tensor, taus: Floats) -> Tensor:
        """Return the quantiles at levels of shape (members, rows, k)."""
        at = (taus[..., None] * self._nodes).reshape(len(taus), -1, 1)
        repeated = features.repeat_interleave(taus.shape[2] * len(self._nodes), dim=1)
        inputs = torch.cat([repeated, to_tensor(self._level_inputs(at), self._device)], dim=2)
        slopes = _positive(networks[0](inputs)[..., -1]).reshape(*taus.shape, -1)
        return _point(networks, features) + to_tensor(taus, self._device) * (slopes @ self._shares)
