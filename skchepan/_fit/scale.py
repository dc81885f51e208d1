"""The scale s(x): a generalised linear model of the residuals' sizes, by forward selection.

Pooled residuals of unlike sizes look peaked and long-tailed, and a network that starts from them
stops before it has unlearnt that. So log s is fitted first, as a sum of clipped linear splines on
single features, as in MARS (Friedman 1991). |r| / s is taken to be Lomax, an exponential with a
long tail:

    log likelihood = -log s - (k + 1) log(1 + |r| / (k s))

A spline enters if its score test beats a penalty. The risk inflation criterion (Foster and George
1994) would ask for 2 log(features). This adds 3, and 3.5 for each knot that was searched for.
Where rows share their errors, the penalty is multiplied by the design effect.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import sparse

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .._model.ensemble import RowScale
from .._table.groups import design_effect

_KNOTS = 17
_MAX_SPLINES = 24
_MAX_ROWS, _MAX_CELLS = 16_000, 1_500_000
# Up to this many rows, each fold gets a fit of its own.
_CROSS_FIT_ROWS = 5000
# k. No outlier has more influence than this many other rows.
_LOMAX_SHAPE = 40.0
# What a spline must gain in χ², beside 2 log(features), and for each end that is not the feature's.
_SPLINE_COST, _KNOT_COST = 3.0, 3.5
_NARROW_RANGE = 0.05
_PAIRS = np.array(list(combinations(range(_KNOTS), 2)))


def fit_scale(
    features: Floats, residuals: Floats, weights: Floats, folds: Indices, clusters: Indices | None
) -> tuple[RowScale, Floats]:
    """Return the scale, and the training rows' log scales, held out where that matters."""
    rows = spread_sample(len(features), min(_MAX_ROWS, _MAX_CELLS // features.shape[1]))
    sizes = np.abs(residuals[rows])
    # Residuals of exactly 0 would send a scale to minus infinity.
    sizes = np.maximum(sizes, 1e-4 * sizes.mean() + 1e-12)
    search = _ForwardSelection(features[rows], sizes, None if clusters is None else clusters[rows])
    if len(features) > _CROSS_FIT_ROWS:
        scale = search.run(weights[rows])
        logs = scale.logs(features)
    else:
        fits = [search.run(weights[rows] * (folds[rows] != fold)) for fold in np.unique(folds)]
        logs = np.choose(folds, [fit.logs(features) for fit in fits])
        scale = _average(fits)
    return scale, logs


def _average(fits: list[RowScale]) -> RowScale:
    splines = np.hstack([[fit.features, fit.starts, fit.stops] for fit in fits])
    (features, starts, stops), same = np.unique(splines, axis=1, return_inverse=True)
    heights = np.bincount(same.ravel(), np.concatenate([fit.heights for fit in fits])) / len(fits)
    base, low, high = np.mean([[fit.base, *fit.limits] for fit in fits], axis=0).tolist()
    return RowScale(features.astype(int), starts, stops, heights, base, (low, high))


class _ForwardSelection:
    """Forward selection among the splines between any two quantiles of a feature.

    Each is a sum of hat functions, so one sparse product scores them all.
    """

    def __init__(self, features: Floats, sizes: Floats, clusters: Indices | None) -> None:
        self._features, self._sizes, self._clusters = features, sizes, clusters
        count, width = features.shape
        ordered = np.sort(features, axis=0)
        self._knots = ordered[np.linspace(0, count - 1, _KNOTS).astype(int)].T.astype(float)
        # Each value lies in a cell between two knots, and some share of the way along it.
        cells, shares = np.empty((count, width), np.int32), np.empty((count, width))
        for j, knots in enumerate(self._knots):
            cell = (knots.searchsorted(features[:, j]) - 1).clip(0, _KNOTS - 2)
            shares[:, j] = (features[:, j] - knots[cell]) / np.maximum(np.diff(knots), 1e-30)[cell]
            cells[:, j] = cell + j * _KNOTS
        self._cells, self._shares = cells, shares
        self._hats = sparse.csc_array(
            (
                np.hstack([1 - shares, shares]).ravel(),
                np.hstack([cells, cells + 1]).ravel(),
                2 * width * np.arange(count + 1),
            ),
            shape=(width * _KNOTS, count),
        )
        starts, stops = (self._knots[:, end, None] for end in _PAIRS.T)
        along = (self._knots[:, None] - starts) / np.maximum(stops - starts, 1e-30)
        #: Each spline's value at each knot: (features, splines, knots).
        self._splines = along.clip(0, 1)
        inner_knots = 1.0 * (starts > starts[:, :1]) + (stops < stops[:, -1:])
        costs = 2 * np.log(width) + _SPLINE_COST + _KNOT_COST * inner_knots
        self._costs = np.where(stops > starts + 1e-6, costs, np.inf)[..., 0]

    def run(self, weights: Floats) -> RowScale:
        """Return the scale that these row weights support."""
        if not weights.any():
            weights = np.ones(len(weights))
        weights = weights * weights.sum() / (weights @ weights)
        empty = np.empty(0)
        scale = RowScale(empty.astype(int), empty, empty, empty, 0.0, (-20.0, 20.0))
        scale.base = float(np.log(np.average(self._sizes, weights=weights)))
        scale, whole = self._refit(scale, weights), self._squares(weights)
        unexplained, directions = whole.copy(), np.empty((len(weights), 0))
        newest: Floats = np.ones(len(weights))
        for _ in range(_MAX_SPLINES):
            # Gram-Schmidt: a candidate counts only for what the chosen splines cannot explain.
            newest = newest - directions @ (directions.T @ (weights * newest))
            newest /= np.sqrt(weights @ newest**2) + 1e-30
            directions = np.column_stack([directions, newest])
            unexplained -= self._products(weights * newest) ** 2
            scores = self._scores(scale.logs(self._features))
            gains = self._products(weights * scores) ** 2 / (
                _variance(scores, weights) * (unexplained + 1e-3 * whole + 1e-9)
            )
            if self._clusters is not None:
                gains /= design_effect(scores, weights, self._clusters)
            j, pair = np.unravel_index(np.argmax(gains - self._costs), gains.shape)
            if gains[j, pair] < self._costs[j, pair]:
                break
            start, stop = self._knots[j, _PAIRS[pair]]
            grown = replace(
                scale,
                features=np.append(scale.features, j),
                starts=np.append(scale.starts, start),
                stops=np.append(scale.stops, stop),
                heights=np.append(scale.heights, 0),
            )
            scale = self._steepen(self._refit(grown, weights), -1, weights)
            newest = scale.splines(self._features)[:, -1]
        # An early spline was placed before the others were known.
        for spline in range(len(scale.heights) - 1):
            scale = self._steepen(scale, spline, weights)
        logs = scale.logs(self._features)[weights > 0]
        return replace(scale, limits=(float(logs.min()), float(logs.max())))

    def _products(self, values: Floats) -> Floats:
        """Return every spline's inner product with some values of the rows."""
        return (self._splines @ (self._hats @ values).reshape(-1, _KNOTS, 1))[..., 0]

    def _squares(self, weights: Floats) -> Floats:
        """Return every spline's weighted sum of squares."""
        products = (weights[:, None] * self._shares * (1 - self._shares)).ravel()
        mixed = np.bincount(self._cells.ravel(), products, self._knots.size).reshape(-1, _KNOTS, 1)
        on_knots = (self._hats @ weights).reshape(-1, _KNOTS, 1)
        return (self._splines**2 @ on_knots - np.diff(self._splines) ** 2 @ mixed[:, :-1])[..., 0]

    def _scores(self, logs: Floats) -> Floats:
        """Return each row's score: the slope of its log likelihood in log s."""
        return (_LOMAX_SHAPE + 1) * self._sizes / (self._sizes + _LOMAX_SHAPE * np.exp(logs)) - 1

    def _refit(self, scale: RowScale, weights: Floats) -> RowScale:
        """Return the scale with the most likely heights, by Newton's method."""
        design = np.column_stack([np.ones(len(weights)), scale.splines(self._features)])
        values = np.append(scale.base, scale.heights)
        inverse = np.linalg.inv(_information(design, weights))
        for _ in range(12):
            step = inverse @ (design.T @ (weights * self._scores((design @ values).clip(-30, 30))))
            largest = np.abs(design @ step).max()
            values += step / max(1, largest / 1.5)
            if largest < 0.02:
                break
        return replace(scale, base=float(values[0]), heights=values[1:])

    def _steepen(self, scale: RowScale, spline: int, weights: Floats) -> RowScale:
        """Replace a spline by a change point, if that is more likely.

        It rises over the 80% posterior interval of the change point's place.
        """
        j, height = scale.features[spline], scale.heights[spline]
        knots, values = self._knots[j], self._features[:, j]
        first, last = knots.searchsorted([scale.starts[spline], scale.stops[spline]])
        low, high = knots[max(first - 2, 0)], knots[min(last + 1, _KNOTS - 1)]
        rows = np.flatnonzero((low <= values) & (values <= high) & (weights > 0))
        rows = rows[np.argsort(values[rows])]
        places = np.flatnonzero(np.diff(values[rows]) > 1e-6)
        if len(places) < 2:
            return scale
        now = scale.logs(self._features[rows])
        before = now - height * scale.splines(self._features[rows])[:, spline]
        as_it_is, if_below, if_above = (
            weights[rows] * _log_likelihoods(self._sizes[rows], logs)
            for logs in (now, before, before + height)
        )
        # The gain of a change point after each row, over the spline as it is.
        gains = np.cumsum(if_below - if_above)[places] + (if_above - as_it_is).sum()
        if gains.max() < 3:
            return scale
        posterior = np.cumsum(np.exp(gains - gains.max()))
        first, last = places[posterior.searchsorted(posterior[-1] * np.array([0.1, 0.9]))]
        starts, stops = scale.starts.copy(), scale.stops.copy()
        starts[spline], stops[spline] = values[rows[first]], values[rows[last + 1]]
        return self._refit(replace(scale, starts=starts, stops=stops), weights)


def _log_likelihoods(sizes: Floats, logs: Floats) -> Floats:
    """Return the Lomax log likelihood of each residual's size, given its log scale."""
    return -(logs + (_LOMAX_SHAPE + 1) * np.log1p(sizes * np.exp(-logs) / _LOMAX_SHAPE))


def _information(design: Floats, weights: Floats) -> Floats:
    return design.T @ (design * weights[:, None]) + 1e-3 * np.eye(design.shape[1])


def _variance(scores: Floats, weights: Floats) -> float:
    return float(np.average(scores**2, weights=weights)) + 1e-3


def fit_growth(point: Floats, logs: Floats) -> tuple[float, float]:
    """Return the largest |β|, and the power of |β| that the scale follows in its upper half."""
    sizes = np.abs(point)
    upper = sizes > np.median(sizes)
    if not upper.any():
        return 1.0, 0.0
    centred = np.log(sizes[upper]) - np.log(sizes[upper]).mean()
    # The penalty stops a power that only a narrow range of predictions would show.
    power = np.mean(centred * logs[upper]) / (centred.var() + _NARROW_RANGE**2)
    return float(sizes.max()), float(np.clip(power, 0, 1))
