"""Training the networks of one model, from arrays to arrays."""

from dataclasses import dataclass

import numpy as np

from .._inputs.types import Floats, Indices
from .._model.ensemble import LOG_LIMIT, Ensemble, initial_layers
from .._model.family import Family
from .batches import Batches
from .loop import Trainer
from .network import Network
from .settings import History, Settings
from .torch_state import check_device, training_state

# Least gain in validation loss worth more steps. An anchor caps what there is to gain.
_TOLERANCE, _FREE_TOLERANCE = 0.006, 0.002
# The shape's outputs move more slowly than the shared scale, which matters most in small samples.
_SHAPE_RATE = 0.3


@dataclass
class Task:
    """The rows as the networks meet them."""

    features: Floats
    #: How loudly each feature is heard. `features` already has these factors.
    gains: Floats
    #: The scaled residual and bounds of each row, and its target as given.
    targets: Floats
    y: Floats
    weights: Floats
    folds: Indices
    learnt: bool
    pessimism: float


def train(
    task: Task, family: Family, settings: Settings, seed: int
) -> tuple[list[Ensemble], History]:
    """Return φ and, if the prediction is learnt, the location network."""
    rng, device, width = np.random.default_rng(seed), check_device(settings.device), len(task.gains)
    start = family.start(task.targets[:, 0], task.weights, task.learnt)
    plans = [(width + family.extra_inputs, _slope_readout(start.median, start.weights))]
    if task.learnt:
        plans.append((width, np.array([[1.0], [start.point]])))
    with training_state():
        data, networks = (
            Batches(task.features, task.targets, task.weights, task.folds, rng, device),
            [],
        )
        for inputs, readout in plans:
            sizes = (inputs, *settings.hidden_sizes, len(readout) - 1)
            networks.append(Network(initial_layers(sizes, data.members, rng), readout, device))
        loss = family.loss(task.learnt, task.y, rng, device)
        tolerance = _TOLERANCE if family.anchor.holds and not task.learnt else _FREE_TOLERANCE
        history = Trainer(networks, loss, data).run(settings, tolerance)
        loss.calibrate(networks, data, task.pessimism)
        exported = [network.export() for network in networks]
    for layers in exported:
        layers[0][:, :width] *= task.gains[:, None]
    return [Ensemble(layers, LOG_LIMIT) for layers in exported], history


def _slope_readout(median: float, start: Floats) -> Floats:
    """Return the affine map from φ's shift, log scale and shape to its shift and log weights."""
    readout = np.zeros((len(start) + 3, len(start) + 1))
    readout[0, 0] = readout[1, 1:] = 1
    readout[2:-1, 1:] = _SHAPE_RATE * np.eye(len(start))
    readout[-1] = np.append(median, np.log(start))
    return readout
