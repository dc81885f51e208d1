"""The predictive distributions of a set of rows."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import roots_legendre
from sklearn.utils import check_random_state

from ._inputs.checks import as_floats, check_count, check_levels
from ._inputs.rows import blocks
from ._inputs.types import UNBOUNDED, Bounds, Floats, Seed
from ._math.bases import Basis
from ._model import curves
from ._model.curves import Curves
from ._saving import formats

# Points evaluated at once: enough to hide numpy's overhead, few enough to stay in cache.
_BLOCK = 2048


@cache
def _quadrature(count: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre on [0, 1] after τ = sin²θ, which tames the tails' singularities."""
    roots, weights = roots_legendre(count)
    angle = (roots + 1) * np.pi / 4
    return np.sin(angle) ** 2, weights * np.sin(2 * angle) * np.pi / 4


class QuantileDistribution:
    """One predictive distribution per row, each given by its quantile function.

    Get one from :meth:`ChePANRegressor.predict_distribution`; the constructor is private.
    ``len(d)`` counts the rows. ``d[rows]`` selects by position, slice or mask, and an
    integer gives a distribution of one row.

    Methods that take ``y`` pair it with the rows. A scalar or a vector of shape (n,) gives
    shape (n,). A matrix of shape (n, m), or (1, m) for one grid shared by all rows, gives
    shape (n, m).

    With ``bounds``, probability that would fall outside is a point mass at the bound.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from skchepan import ChePANRegressor
    >>> from skchepan.datasets import make_heterogeneous
    >>> X, y = make_heterogeneous(200, random_state=0)
    >>> d = ChePANRegressor(Ridge(), random_state=0).fit(X, y).predict_distribution(X[:3])
    >>> d.cdf(d.quantile([0.1, 0.9])).round(6).tolist()
    [[0.1, 0.9], [0.1, 0.9], [0.1, 0.9]]
    """

    def __init__(self, basis: Basis, location: Floats, weights: Floats, bounds: Bounds) -> None:
        self._basis, self._location, self._weights, self._bounds = basis, location, weights, bounds
        self._curves = Curves(basis, location, weights, bounds)

    @classmethod
    def _of(cls, curves: Curves) -> "QuantileDistribution":
        return cls(curves.basis, curves.location, curves.weights, curves.bounds)

    def __getstate__(self) -> dict[str, Any]:
        return formats.write({"_curves": self._curves})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self._of(formats.read(state)["_curves"])))

    def __len__(self) -> int:
        return len(self._location)

    def __getitem__(self, rows: Any) -> "QuantileDistribution":
        if isinstance(rows, tuple) or self._location[rows].ndim > 1:
            raise IndexError("A distribution has one axis: index it by rows alone.")
        return self._of(self._curves.take(rows if np.ndim(self._location[rows]) else [rows]))

    def __repr__(self) -> str:
        return f"<QuantileDistribution of {len(self)} rows>"

    def quantile(self, taus: ArrayLike) -> Floats:
        """Return quantiles.

        Parameters
        ----------
        taus : float or array-like of shape (k,)
            Levels in [0, 1], in any order. 0 and 1 give the ends of the support.

        Returns
        -------
        ndarray of shape (n, k)
            The quantiles, in the order given.
        """
        return self._curves.quantiles(check_levels(taus))

    def cdf(self, y: ArrayLike) -> Floats:
        """Return the probability of a target at or below ``y``.

        Parameters
        ----------
        y : float or array-like of shape (n,), (n, m) or (1, m)
            Target values.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            Probabilities. A mass at ``y`` is included.
        """
        return self._pointwise(lambda part, at: part._basis.level(part._coordinate(at)), y)

    def sf(self, y: ArrayLike) -> Floats:
        """Return the probability of a target above ``y``, accurately even far in the tail.

        Parameters
        ----------
        y : float or array-like of shape (n,), (n, m) or (1, m)
            Target values.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            Probabilities.
        """
        return self._pointwise(lambda part, at: part._basis.level(-part._coordinate(at)), y)

    def pdf(self, y: ArrayLike) -> Floats:
        """Return the density, or at a bound the probability of that bound's mass.

        Parameters
        ----------
        y : float or array-like of shape (n,), (n, m) or (1, m)
            Target values.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            The slope of :meth:`cdf` strictly inside the bounds, and 0 outside the support.
        """
        density = self.logpdf(y)
        return np.exp(density, out=density)

    def logpdf(self, y: ArrayLike) -> Floats:
        """Return the logarithm of :meth:`pdf`, which is finite throughout the support.

        Parameters
        ----------
        y : float or array-like of shape (n,), (n, m) or (1, m)
            Target values.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            Log densities. With bounds, their sum is a censored log likelihood.
        """
        return self._pointwise(QuantileDistribution._log_density, y)

    def crps(self, y: ArrayLike) -> Floats:
        """Return the continuous ranked probability score: twice the mean pinball loss.

        Parameters
        ----------
        y : float or array-like of shape (n,), (n, m) or (1, m)
            Observed targets.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            Scores in the target's units. Lower is better.
        """
        distance = self._pointwise(QuantileDistribution._mean_distance, y)
        spread = self._expectation(lambda taus, deviations: (2 * taus - 1) * deviations)
        return np.maximum(distance.T - spread, 0).T

    def mean(self) -> Floats:
        """Return the means.

        Returns
        -------
        ndarray of shape (n,)
            Each row's mean, masses included.
        """
        return self._pointwise(lambda part, _: part._mean_within(part._bounds), 0.0)

    def std(self) -> Floats:
        """Return the standard deviations.

        Returns
        -------
        ndarray of shape (n,)
            Each row's standard deviation, masses included.
        """
        return np.sqrt(self._expectation(lambda _, deviations: deviations**2))

    def sample(self, size: int = 1, random_state: Seed | np.random.Generator = None) -> Floats:
        """Draw independent targets for every row.

        Parameters
        ----------
        size : int, default=1
            Draws per row.
        random_state : int, RandomState, Generator or None, default=None
            Seed of the draws.

        Returns
        -------
        ndarray of shape (n, size)
            The draws.
        """
        given = isinstance(random_state, np.random.Generator)
        rng: Any = random_state if given else check_random_state(random_state)
        levels = rng.uniform(size=(len(self), check_count(size, "size")))
        return self._pointwise(QuantileDistribution._own_quantile, levels)

    def _pointwise(
        self, function: Callable[["QuantileDistribution", Floats], Floats], y: ArrayLike
    ) -> Floats:
        """Apply a function of one value per row to every (row, value) pair, block by block."""
        values = as_floats(y, "y")
        if values.ndim > 2 or (values.ndim and len(values) not in (1, len(self))):
            raise ValueError(
                f"y has shape {values.shape}, but there are {len(self)} rows. Pass a scalar, one "
                "value per row, or a grid for all rows with shape (1, m), as in grid[None, :]."
            )
        if np.isnan(values).any():
            raise ValueError("y contains NaN. Drop those rows from y and from the distribution.")
        width = values.shape[1] if values.ndim == 2 else 1
        pairs = np.broadcast_to(
            values if values.ndim == 2 else values[..., None], (len(self), width)
        )
        result = np.empty(pairs.size)
        for block in blocks(pairs.size, _BLOCK):
            rows, columns = np.divmod(np.arange(block.start, block.stop), width)
            result[block] = function(self[rows], pairs[rows, columns])
        return result.reshape(pairs.shape) if values.ndim == 2 else result

    def _own_quantile(self, taus: Floats) -> Floats:
        heights = curves.combine(self._weights, self._basis.at_levels(taus))
        return np.clip(self._location + heights, *self._bounds)

    def _coordinate(self, y: Floats) -> Floats:
        z = curves.invert(self._basis, self._weights, y - self._location)
        z[y < self._bounds[0]] = -np.inf
        z[y >= self._bounds[1]] = np.inf
        return z

    def _log_density(self, y: Floats) -> Floats:
        low, high = self._bounds
        z = curves.invert(self._basis, self._weights, y - self._location)
        result = np.full(len(y), -np.inf)
        inside = np.isfinite(z) & (low < y) & (y < high)
        slope = curves.combine(self._weights[inside], self._basis.values_and_slopes(z[inside])[1])
        result[inside] = self._basis.log_level_slope(z[inside]) - np.log(slope)
        # Only logit bases are ever bounded, and this is their log level without underflow.
        result[y == low] = -np.logaddexp(0, -z[y == low])
        result[y == high] = -np.logaddexp(0, z[y == high])
        return result

    def _mean_within(self, bounds: Bounds) -> Floats:
        return curves.clipped_mean(self._basis, self._location, self._weights, bounds)[0]

    def _mean_distance(self, y: Floats) -> Floats:
        """Return E|Y - y|, from the areas between the curve and y on either side of it."""
        basis, weights = self._basis, self._weights
        inner = np.where(np.isinf(y), self._location, y).clip(*self._bounds)
        ends = curves.bound_coordinates(basis, self._location, weights, self._bounds)
        z = curves.invert(basis, weights, inner - self._location)
        distance = np.abs(y - inner)
        for side, bound, end in zip((-1, 1), self._bounds, ends, strict=True):
            area = curves.combine(weights, basis.integrals(end) - basis.integrals(z))
            distance += area + (self._location - inner) * (basis.level(end) - basis.level(z))
            if np.isfinite(bound):
                distance += np.abs(bound - inner) * basis.level(-side * end)
        return distance

    def _expectation(self, function: Callable[[Floats, Floats], Floats]) -> Floats:
        """Integrate function(τ, quantile - mean) over τ. At a mass it must be linear in τ."""
        basis = self._basis
        nodes, shares = _quadrature(96 + 2 * basis.size)
        result = np.empty(len(self))
        if self._bounds == UNBOUNDED:
            table = basis.at_levels(nodes) - basis.means[:, None]
            for rows in blocks(len(self), _BLOCK):
                result[rows] = function(nodes, self._weights[rows] @ table) @ shares
            return result
        for rows in blocks(len(self), _BLOCK):
            part = self[rows]
            mean = part._mean_within(self._bounds)
            ends = curves.bound_coordinates(basis, part._location, part._weights, self._bounds)
            start, stop = basis.level(ends[0]), basis.level(ends[1])
            taus = start[:, None] + (stop - start)[:, None] * nodes
            deviations = part._pointwise(QuantileDistribution._own_quantile, taus) - mean[:, None]
            result[rows] = (stop - start) * (function(taus, deviations) @ shares)
            masses = ((start, start / 2), (1 - stop, (1 + stop) / 2))
            for bound, (mass, middle) in zip(self._bounds, masses, strict=True):
                if np.isfinite(bound):
                    result[rows] += mass * function(middle, bound - mean)
        return result
