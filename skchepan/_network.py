"""An ensemble of ReLU networks as plain arrays, and its forward pass."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from ._typing import Floats

# One array per layer, of shape (members, inputs + 1, outputs). The last row is the bias.
Layers: TypeAlias = list[Floats]

# Log weights are clipped to this size, so that no input makes a quantile overflow.
LOG_LIMIT = 25.0


def initial_layers(sizes: Sequence[int], members: int, rng: np.random.Generator) -> Layers:
    """Return random layers whose output is 0, so that training starts from its prior."""
    layers: Layers = [
        (rng.uniform(-1, 1, (members, inputs + 1, outputs)) / np.sqrt(inputs)).astype(np.float32)
        for inputs, outputs in pairwise(sizes)
    ]
    layers[-1][:] = 0
    return layers


def forward(layers: Layers, features: Floats) -> Floats:
    """Return every member's outputs, with shape (members, rows, outputs).

    It runs in float64, so that a row's result does not depend on its batch.
    """
    hidden = features
    for depth, layer in enumerate(layers):
        if depth:
            np.maximum(hidden, 0, out=hidden)
        exact = layer.astype(np.float64)
        hidden = hidden @ exact[:, :-1]
        hidden += exact[:, -1:]
    return hidden


def positive(logs: Floats) -> Floats:
    """Return the members' mean of exp(logs)."""
    return np.exp(logs.clip(-LOG_LIMIT, LOG_LIMIT)).mean(axis=0)
