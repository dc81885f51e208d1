"""An ensemble of ReLU networks as plain arrays, and its forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import blocks
from .._inputs.types import Floats

# One array per layer, of shape (members, inputs + 1, outputs). The last row is the bias.
Layers: TypeAlias = list[Floats]

# Rows go through in tiles, side by side in the lanes of a vector register. Each then meets the same
# instructions, and rounds alike in any batch.
_TILE = 16
_CACHED_TILES = 12


def initial_layers(sizes: Sequence[int], members: int, rng: np.random.Generator) -> Layers:
    """Return random layers whose output is 0, so that training starts from its prior."""
    layers: Layers = [
        (rng.uniform(-1, 1, (members, inputs + 1, outputs)) / np.sqrt(inputs)).astype(np.float32)
        for inputs, outputs in pairwise(sizes)
    ]
    layers[-1][:] = 0
    return layers


@saved_as("ensemble", "layers", "limits", "precision", "pools_logs")
@dataclass
class Ensemble:
    """Networks of one shape. The first output is a position, and the rest are log weights."""

    layers: Layers
    #: The least and the greatest value of each output, so that no row gets an absurd curve.
    limits: Floats
    precision: str
    #: Whether the members' log weights are averaged, or else their weights.
    pools_logs: bool = True

    def pooled(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the ensemble's positions, (n,), and weights, (n, outputs - 1), in float64."""
        if self.pools_logs:
            outputs = self.mean_outputs(features).clip(*self.limits)
            return outputs[:, 0], np.exp(outputs[:, 1:])
        members = self.member_outputs(features).clip(*self.limits)
        return members[:, :, 0].mean(axis=0), np.exp(members[:, :, 1:]).mean(axis=0)

    def member_outputs(self, features: Floats) -> Floats:
        """Return every member's outputs, with shape (members, rows, outputs)."""
        return self._forward(features, summed=False) + self._prepared[2][:, None]

    def mean_outputs(self, features: Floats) -> Floats:
        """Return the members' mean, before the limits."""
        bias = self._prepared[2]
        return (self._forward(features, summed=True)[0] + bias.sum(axis=0)) / len(bias)

    def _forward(self, features: Floats, summed: bool) -> Floats:
        matrices, floors, bias = self._prepared
        (count, width), (members, size) = features.shape, bias.shape
        tiles = -(-count // _TILE)
        padded = np.zeros((width, tiles * _TILE), self.precision)
        padded[:, :count] = features.T
        inputs = padded.reshape(width, tiles, _TILE).swapaxes(0, 1)
        outputs = np.empty((1 if summed else members, tiles, size, _TILE), self.precision)
        for chosen in blocks(tiles, _CACHED_TILES):
            hidden = matrices[0] @ inputs[chosen]
            for floor, matrix in zip(floors, matrices[1:], strict=True):
                hidden = matrix @ np.maximum(hidden, floor, out=hidden)
            outputs[:, chosen] = hidden.sum(axis=0) if summed else hidden
        return outputs.swapaxes(2, 3).reshape(len(outputs), -1, size)[:, :count]

    @cached_property
    def _prepared(self) -> tuple[Layers, Layers, Floats]:
        """The matrices, the floors between them, and the last bias.

        Since relu(h + b) = max(h, -b) + b, each bias is carried to the next layer at no cost.
        """
        matrices, floors = [], []
        bias = np.zeros((len(self.layers[0]), 1, self.layers[0].shape[1] - 1))
        for layer in self.layers:
            bias = bias @ layer[:, :-1] + layer[:, -1:]
            matrices.append(
                np.ascontiguousarray(layer[:, None, :-1].swapaxes(2, 3), self.precision)
            )
            floors.append(np.repeat(-bias[..., None], _TILE, axis=3).astype(self.precision))
        return matrices, floors[:-1], bias[:, 0]
