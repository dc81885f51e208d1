"""What a training objective must provide.

Losses work in units of the residual scale, with the black box's prediction at 0. A row's
`targets` are its residual, then its lower and upper bound. The networks are φ, then the location
network if there is one.
"""

from abc import ABC, abstractmethod

from torch import Tensor

from .._model.ensemble import LOG_LIMIT
from .batches import Batches
from .network import Network


class Loss(ABC):
    """A training objective."""

    #: Whether gains count relative to the loss. A log likelihood is already on such a scale.
    relative = True

    @abstractmethod
    def __call__(self, networks: list[Network], features: Tensor, targets: Tensor) -> Tensor:
        """Return one loss per member and row."""

    def calibrate(self, networks: list[Network], batches: Batches, pessimism: float) -> None:  # noqa: B027
        """Correct the trained networks on their held-out rows, if this loss needs it."""


def positive(logs: Tensor) -> Tensor:
    """Return exp(logs), kept from overflowing."""
    return logs.clamp(-LOG_LIMIT, LOG_LIMIT).exp()


def point(networks: list[Network], features: Tensor) -> Tensor | float:
    """Return the prediction: the location network's, or the black box's 0."""
    return networks[1](features) if len(networks) > 1 else 0.0
