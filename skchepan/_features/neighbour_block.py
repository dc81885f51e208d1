"""What the nearest training rows say of a row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from .._inputs.parts import saved_as
from .._inputs.rows import spread_sample
from .._inputs.types import Floats
from .block import EVERY_COLUMN, Block, Rows, Supervision
from .encodings import Encoding, encode_number, fit_number

_MAX_ROWS = 50_000
# A k-d tree is slow in more dimensions than this.
_MAX_AXES = 12
_SINGLE_NEIGHBOURS = 3


@saved_as("neighbours", "count", "axes", "points", "targets", "singles", "encodings", "blur")
@dataclass
class NeighbourBlock(Block):
    """Some training rows, as points in a whitened space of the other blocks' features."""

    count: int
    #: Maps the features before this block to that space.
    axes: Floats
    points: Floats
    #: Not their residuals: those came from models that had trained on the row that asks.
    targets: Floats
    #: This many of the nearest targets are features of their own.
    singles: int
    encodings: list[Encoding]
    #: What is added to a distance before it becomes a weight: a share of the largest, and a floor.
    blur: tuple[float, float] = (0.1, 1e-3)

    @classmethod
    def fit(cls, rows: Rows, supervision: Supervision) -> tuple[Block, list[Floats]] | None:
        if not supervision.neighbours:
            return None
        features = np.stack(rows.features, axis=1, dtype=np.float32)
        kept = spread_sample(len(features), _MAX_ROWS)
        # Contiguous, as it is after a pickle, so that both round alike.
        axes = np.ascontiguousarray(_axes(features[kept].astype(float)))
        places, point = features @ axes.astype(np.float32), _point(rows)
        count = min(supervision.neighbours, len(kept) - np.bincount(supervision.folds[kept]).max())
        targets = supervision.y
        block = cls(count, axes, places[kept], targets[kept], min(_SINGLE_NEIGHBOURS, count), [])
        # A fold holds a row's copies and its group, and is what its prediction did not see.
        order, parts = np.argsort(supervision.folds, kind="stable"), []
        for fold in np.unique(supervision.folds):
            own, others = supervision.folds == fold, kept[supervision.folds[kept] != fold]
            parts.append(
                block._summaries(KDTree(places[others]), targets[others], places[own], point[own])
            )
        summaries = np.hstack(parts)[:, np.argsort(order)]
        block.encodings = [fit_number(values) for values in summaries]
        encoded = block._encoded(summaries)
        rows.sources += [EVERY_COLUMN] * len(encoded)
        return block, encoded

    def encode(self, rows: Rows) -> list[Floats]:
        places = np.array(rows.features).T @ self.axes
        return self._encoded(self._summaries(self._tree, self.targets, places, _point(rows)))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)

    def _summaries(self, tree: KDTree, targets: Floats, places: Floats, point: Floats) -> Floats:
        """Summarise how the neighbours' targets differ from the prediction, and their distances."""
        distances, found = tree.query(places, np.arange(1, self.count + 1))
        differences = targets[found] - point[:, None]
        closeness = (distances + self.blur[0] * distances[:, -1:] + self.blur[1]) ** -2
        closeness /= closeness.sum(axis=1, keepdims=True)
        nearest = differences[:, : self.singles].T
        least, median, greatest = np.quantile(differences, [0, 0.5, 1], axis=1)
        weighted_mean = (closeness * differences).sum(axis=1)
        weighted_size = (closeness * np.abs(differences)).sum(axis=1)
        spread = [least, median, greatest, differences.std(axis=1), weighted_mean, weighted_size]
        return np.array([*nearest, *spread, distances[:, 0], distances[:, -1]])

    def _encoded(self, summaries: Floats) -> list[Floats]:
        pairs = zip(self.encodings, summaries, strict=True)
        return [feature for pair in pairs for feature in encode_number(*pair)]


def _point(rows: Rows) -> Floats:
    return np.zeros(len(rows.features[0])) if rows.prediction is None else rows.prediction


def _axes(features: Floats) -> Floats:
    """Return the features' leading axes, whitened."""
    sizes, directions = np.linalg.eigh(np.atleast_2d(np.cov(features, rowvar=False)))
    return (directions / np.sqrt(sizes.clip(0) + 1e-3))[:, ::-1][:, :_MAX_AXES]
