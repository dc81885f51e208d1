"""An ensemble of ReLU networks as plain arrays, and its forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Floats

# One array per layer, of shape (members, inputs + 1, outputs). The last row is the bias.
Layers: TypeAlias = list[Floats]

# Log weights are clipped to this size, so that no input makes a quantile overflow.
LOG_LIMIT = 25.0
_CACHED_ROWS = 64


def initial_layers(sizes: Sequence[int], members: int, rng: np.random.Generator) -> Layers:
    """Return random layers whose output is 0, so that training starts from its prior."""
    layers: Layers = [
        (rng.uniform(-1, 1, (members, inputs + 1, outputs)) / np.sqrt(inputs)).astype(np.float32)
        for inputs, outputs in pairwise(sizes)
    ]
    layers[-1][:] = 0
    return layers


@saved_as("ensemble", "layers", "log_limit")
@dataclass
class Ensemble:
    """Networks of one shape, whose outputs are pooled."""

    layers: Layers
    log_limit: float

    def forward(self, features: Floats) -> Floats:
        """Return every member's outputs, with shape (members, rows, outputs).

        It runs in float64, so that a row's result does not depend on its batch.
        """
        *inner, last = [*map(_carrying_one, self.layers[:-1]), self.layers[-1].astype(np.float64)]
        inputs = np.column_stack([features, np.ones(len(features))])
        outputs = np.empty((len(last), len(features), last.shape[2]))
        # numpy compares with an array much faster than with a scalar.
        floors = [np.zeros((min(len(features), _CACHED_ROWS), layer.shape[2])) for layer in inner]
        for rows in blocks(len(features), _CACHED_ROWS):
            hidden = inputs[rows]
            for layer, floor in zip(inner, floors, strict=True):
                hidden = hidden @ layer
                np.maximum(hidden, floor[: hidden.shape[1]], out=hidden)
            np.matmul(hidden, last, out=outputs[:, rows])
        return outputs

    def positive(self, logs: Floats) -> Floats:
        """Return the members' mean of exp(logs)."""
        held = logs.clip(-self.log_limit, self.log_limit)
        return np.exp(held, out=held).mean(axis=0)


def _carrying_one(layer: Floats) -> Floats:
    """Add an output that passes on the constant 1, so that biases cost no pass of their own."""
    wider = np.zeros((*layer.shape[:2], layer.shape[2] + 1))
    wider[:, :, :-1], wider[:, -1, -1] = layer, 1
    return wider
