"""A fitted model as plain arrays: from rows and point predictions to quantile curves."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from . import _chebyshev, _curves
from ._basis import Basis, RampBasis, get_basis
from ._distribution import QuantileDistribution
from ._features import Encoder
from ._network import Layers, forward, positive
from ._rows import blocks, count_rows, table_blocks
from ._typing import Anchor, Bounds, Floats, Table

# Share of a row's weight spread evenly over the basis, which keeps every slope and tail above 0.
EVEN_SHARE = 0.005
# Share of the gap between the free mean and the prediction that a longer tail closes.
TAIL_SHARE = 0.7

_TABLE_BLOCK = 16_384
_NETWORK_BLOCK = 512


@dataclass
class Form:
    """What kind of distribution is fitted: all that is decided before seeing data."""

    #: "chebyshev", "normal", "laplace" or "ccn".
    family: str
    degree: int
    anchor: Anchor
    bounds: Bounds

    @property
    def basis(self) -> Basis:
        """The functions that this form's quantile curves are made of."""
        return get_basis(self.family, self.degree, self.anchor)


@dataclass
class Model:
    """All that prediction needs besides the black box."""

    form: Form
    encoder: Encoder
    #: The networks work in units of `scale`, and a learnt prediction is relative to `centre`.
    centre: float
    scale: float
    #: φ. Its outputs are a free shift of the median, then the log weights of the basis.
    slope: Layers
    #: The network that stands in for the black box, or no layers.
    location: Layers

    def quantiles(self, X: Table, prediction: Floats | None, taus: Floats) -> Floats:
        """Return quantiles, using memory for only a block of rows beyond the result."""
        result = np.empty((count_rows(X), len(taus)))
        for rows, features, point in self._blocks(X, prediction):
            if self.form.family == "ccn":
                result[rows] = point[:, None] + self._integrate_slope(features, taus)
            else:
                result[rows] = self._distribution(*self._curves(features, point)).quantile(taus)
        return result

    def distribution(self, X: Table, prediction: Floats | None) -> QuantileDistribution:
        """Return the rows' distributions."""
        count = count_rows(X)
        location, weights = np.empty(count), np.empty((count, self.form.basis.size))
        for rows, features, point in self._blocks(X, prediction):
            location[rows], weights[rows] = self._curves(features, point)
        return self._distribution(location, weights)

    def learnt_prediction(self, X: Table) -> Floats:
        """Return the anchored statistic of a model that has a location network."""
        result = np.empty(count_rows(X))
        for rows, features, point in self._blocks(X, None):
            if self.form.anchor == "mean" and np.isfinite(self.form.bounds).any():
                point = self._distribution(*self._curves(features, point)).mean()
            result[rows] = point.clip(*self.form.bounds)
        return result

    def _blocks(
        self, X: Table, prediction: Floats | None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield row positions, features and point predictions, a block at a time."""
        for rows, part in table_blocks(X, _TABLE_BLOCK):
            point = None if prediction is None else prediction[rows].astype(np.float64)
            features = self.encoder.transform(part, point)
            for inner in blocks(len(features), 4 * _NETWORK_BLOCK):
                chosen = np.ascontiguousarray(features[inner])
                positions = slice(rows.start + inner.start, rows.start + inner.stop)
                if point is None:
                    learnt = forward(self.location, chosen)[:, :, 0].mean(axis=0)
                    yield positions, chosen, self.centre + self.scale * learnt
                else:
                    yield positions, chosen, point[inner]

    def _distribution(self, location: Floats, weights: Floats) -> QuantileDistribution:
        return QuantileDistribution(self.form.basis, location, weights, self.form.bounds)

    def _curves(self, features: Floats, point: Floats) -> tuple[Floats, Floats]:
        """Return each row's median before clipping, and its basis weights."""
        form, basis = self.form, self.form.basis
        if form.family == "ccn":
            # Sorting gives the distribution of P(U) for uniform U, even where P crosses itself.
            heights = np.sort(self._integrate_slope(features, RampBasis.knots), axis=1)
            weights = np.diff(heights, axis=1)
            return point - weights @ basis.statistic(0.0), weights

        free, weights = np.empty(len(point)), np.empty((len(point), basis.size))
        for rows in blocks(len(point), _NETWORK_BLOCK):
            outputs = forward(self.slope, features[rows])
            free[rows] = point[rows] + self.scale * outputs[:, :, 0].mean(axis=0)
            weights[rows] = self.scale * positive(outputs[:, :, 1:])
        weights += EVEN_SHARE * (weights.mean(axis=1, keepdims=True) - weights)

        if form.anchor is None:
            return free, weights
        if self.location or form.family != "chebyshev":
            return point - weights @ basis.statistic(form.anchor), weights
        # No distribution within the bounds can be pinned to a prediction outside them.
        pinned = (form.bounds[0] < point) & (point < form.bounds[1])
        if form.anchor != "mean":
            return np.where(pinned, point - weights @ basis.statistic(form.anchor), free), weights
        gap = pinned * (point - _curves.clipped_mean(basis, free, weights, form.bounds)[0])
        weights[:, -2] += TAIL_SHARE * np.maximum(-gap, 0)
        weights[:, -1] += TAIL_SHARE * np.maximum(gap, 0)
        free[pinned] = _curves.location_for_mean(basis, weights[pinned], form.bounds, point[pinned])
        return free, weights

    def _integrate_slope(self, features: Floats, taus: Floats) -> Floats:
        """Return the Clenshaw-Curtis integrals of φ(t, x) from 0 to each level."""
        nodes, shares = _chebyshev.clenshaw_curtis(self.form.degree)
        result = np.empty(len(features) * len(taus))
        for block in blocks(len(result), _NETWORK_BLOCK // len(nodes)):
            rows, columns = np.divmod(np.arange(block.start, block.stop), len(taus))
            at = np.outer(taus[columns], nodes).reshape(-1, 1)
            inputs = np.hstack([features[rows].repeat(len(nodes), axis=0), level_inputs(at)])
            slopes = positive(forward(self.slope, inputs)[:, :, -1]).reshape(len(rows), -1)
            result[block] = self.scale * taus[columns] * (slopes @ shares)
        return result.reshape(len(features), len(taus))


def level_inputs(taus: Floats) -> Floats:
    """Return the CCN's two inputs for a column of levels: τ, and a version that widens the ends."""
    return np.concatenate([4 * taus - 2, np.log((taus + 0.01) / (1.01 - taus))], axis=-1)
