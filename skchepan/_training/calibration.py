"""Corrections that are the same for all rows, made after training on the held-out rows."""

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, logit
from torch import Tensor

from .._inputs.types import Floats
from .._math.bases import ChebyshevBasis
from .batches import Batches
from .network import Network, to_tensor
from .pinball import PinballLoss

# The shape's correction is shrunk as if this many rows asked for none.
_PRIOR_ROWS = 1.0
_SHAPE_EVALUATIONS = 15
# Misses are counted at tail probabilities in this range: those that people ask intervals for.
_TAILS = (0.012, 0.06)
_MAX_LOG_STRETCH = 0.6
_BISECTIONS = 6
_SHARED_ROWS = 200


class Calibrator:
    """Adjusts the bias of φ's outputs, in place."""

    def __init__(self, networks: list[Network], loss: PinballLoss, batches: Batches) -> None:
        self._slope, self._loss, self._rows = networks[0], loss, batches.rows
        features, self._targets, shares = (
            torch.cat(parts, dim=1) for parts in zip(*batches.validation(), strict=True)
        )
        self._shares = shares / len(shares)
        with torch.no_grad():
            self._outputs = [network(features) for network in networks]
            shared, self._shared_targets = (
                values[:, :_SHARED_ROWS].flatten(0, 1).expand(len(values), -1, -1)
                for values in (features, self._targets)
            )
            self._shared_outputs = [network(shared) for network in networks]
        tails = np.minimum(loss.levels, 1 - loss.levels)
        self._chosen = np.flatnonzero((_TAILS[0] < tails) & (tails < _TAILS[1]))
        self._tails, self._outward = tails[self._chosen], np.sign(loss.levels[self._chosen] - 0.5)
        self._balanced = self._shares * loss.balance(self._outputs[0])

    def refit_shape(self, basis: ChebyshevBasis) -> None:
        """Move weight between the body and the tails, to minimise the held-out loss.

        Training starts from the pooled residuals, whose tails are heavier than any one row's if
        the scale varies. Early stopping comes once the scale is learnt, before the shape follows.
        """
        device, along = self._targets.device, np.cos(np.linspace(0, np.pi, basis.degree))
        directions = np.zeros((4 + basis.size - basis.degree, 1 + basis.size))
        directions[0, 1:] = 1
        directions[1:4, 1 : 1 + basis.degree] = along**0, along, 2 * along**2 - 1
        directions[4:, 1 + basis.degree :] = np.eye(len(directions) - 4)
        start = float(self._mean_loss(torch.zeros(directions.shape[1], device=device))) + 1e-12

        def objective(amounts: Floats) -> tuple[float, Floats]:
            offset = to_tensor(amounts @ directions, device).requires_grad_()
            loss = self._mean_loss(offset) / start
            gradient = directions @ torch.autograd.grad(loss, offset)[0].cpu().numpy()
            pull = _PRIOR_ROWS / self._rows * amounts
            return loss.item() + float(pull @ amounts) / 2, gradient + pull

        best = minimize(
            lambda amounts: tuple(10 * part for part in objective(amounts)),
            np.zeros(len(directions)),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-2, 2)] * len(directions),
            options={"maxfun": _SHAPE_EVALUATIONS, "ftol": 1e-5},
        )
        self._move(to_tensor(best.x @ directions, device))

    def match_misses(self, pessimism: float) -> None:
        """Stretch or shrink every curve until held-out targets are missed as often as they should.

        The loss trades coverage for sharpness, most of all where an anchor holds the curve away
        from the targets. A user who asks for 95% wants 95% first.
        """
        due = pessimism * self._member_penalty()
        stretch = torch.ones_like(self._outputs[0][0, 0])
        stretch[0] = 0
        for halving in range(1, _BISECTIONS + 1):
            step = (1 if self._miss_ratio() > due else -1) * _MAX_LOG_STRETCH / 2**halving
            self._move(stretch * step)

    def _member_penalty(self) -> float:
        """Return how many times too often a member would miss, were the ensemble calibrated.

        Held-out rows test one member each, and a member is noisier than the ensemble. The ratio
        comes from the curves alone: counting the ensemble's real misses would flatter it, because
        most of its members trained on any one row.
        """
        curves = self._loss.curve(self._shared_outputs, self._shared_targets).cpu().numpy()
        ensemble, z = curves.mean(axis=0), logit(self._loss.levels)
        ends = curves[..., self._chosen]
        above = (ensemble[:, None, :] < ends[..., None]).sum(axis=3).clip(1, len(z) - 1)
        rows = np.arange(len(ensemble))[:, None]
        before, after = ensemble[rows, above - 1], ensemble[rows, above]
        along = ((ends - before) / (after - before + 1e-9)).clip(0, 1)
        chances = expit(-self._outward * (z[above - 1] + along * np.diff(z)[above - 1]))
        free = self._inside(ends, self._shared_targets)
        return float(((free * chances).sum() + 1e-9) / ((free * self._tails).sum() + 1e-9))

    def _move(self, offset: Tensor) -> None:
        self._slope.add_to_outputs(offset)
        self._outputs[0] += offset
        self._shared_outputs[0] += offset

    def _mean_loss(self, offset: Tensor) -> Tensor:
        outputs = [self._outputs[0] + offset, *self._outputs[1:]]
        return (self._loss.of_outputs(outputs, self._targets) * self._balanced).sum()

    def _miss_ratio(self) -> float:
        """Return the held-out misses over their expected number."""
        ends = self._loss.curve(self._outputs, self._targets).cpu().numpy()[..., self._chosen]
        counted = self._inside(ends, self._targets) * self._shares.cpu().numpy()[..., None]
        missed = (self._targets.cpu().numpy()[..., :1] - ends) * self._outward > 0
        return float(((counted * missed).sum() + 1e-9) / ((counted * self._tails).sum() + 1e-9))

    def _inside(self, ends: Floats, targets: Tensor) -> Floats:
        """Return 1 for the ends inside the bounds. At a mass, the level does not fix the misses."""
        _, low, high = np.split(targets.cpu().numpy(), 3, axis=2)
        return 1.0 * ((low < ends) & (ends < high))
