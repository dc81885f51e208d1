"""The predictive distributions of a set of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.utils import check_random_state

from ._curves.clipped import Clipped
from ._curves.distribution import Distribution
from ._curves.truncated import Truncated
from ._inputs.checks import as_floats, check_count, check_levels
from ._inputs.rows import blocks
from ._inputs.types import Floats, Indices, Seed
from ._saving import formats
from ._table.labels import group_codes, group_names, label_codes
from ._totals.copula import Copula
from ._totals.paths import PathFactors
from ._totals.summing import sum_rows

# Points evaluated at once: enough to hide numpy's overhead, few enough to stay in cache.
_BLOCK = 2048
# The same where each point needs a quadrature rule.
_RULE_BLOCK = 256
# A range with less probability leaves its levels too few digits.
_LEAST_CHANCE = 1e-12


class QuantileDistribution:
    """One predictive distribution per row, each given by its quantile function.

    Get one from :meth:`ChePANRegressor.predict_distribution`; there is no constructor.
    ``len(d)`` counts the rows. ``d[rows]`` selects by position, slice or mask, and an
    integer gives a distribution of one row.

    Methods that take ``y`` pair it with the rows. A scalar or a vector of shape (n,) gives
    shape (n,). A matrix of shape (n, m), or (1, m) for one grid shared by all rows, gives
    shape (n, m).

    Every method counts the point masses, such as one at 0. Probability that would fall outside
    the bounds is a mass on them too. For a target on a grid, the distribution is discrete.

    See Also
    --------
    JointDistribution : The distributions of several targets.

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

    _rows: Distribution
    _copula: Copula
    _index: Any

    @classmethod
    def _of(
        cls, rows: Distribution, copula: Copula | None = None, index: Any = None
    ) -> "QuantileDistribution":
        """Wrap rows, with what joins them, and the pandas index that labels must then have."""
        distribution = cls.__new__(cls)
        distribution._rows, distribution._copula = rows, copula or Copula()
        distribution._index = index
        return distribution

    def _with_rows(self, rows: Distribution, index: Any) -> "QuantileDistribution":
        """Return other distributions of the same rows, joined as these are."""
        return self._of(rows, self._copula, index)

    def __getstate__(self) -> dict[str, Any]:
        # The index is left out, so that loading needs no pandas.
        return formats.write({"_law": self._rows, "_copula": self._copula})

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = formats.read(state)
        self._rows, self._copula, self._index = saved["_law"], saved["_copula"], None

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> "QuantileDistribution":
        # A view with no memory of its own tells how many axes the index gives.
        axes = np.broadcast_to(0, len(self))[rows].ndim
        if isinstance(rows, tuple) or axes > 1:
            raise IndexError("A distribution has one axis: index it by rows alone.")
        rows = rows if axes else [rows]
        index = None if self._index is None else self._index[np.arange(len(self))[rows]]
        return self._of(self._rows.take(rows), self._copula.take(rows), index)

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
        return self._rows.quantiles(check_levels(taus))

    def ppf(self, levels: ArrayLike) -> Floats:
        """Return quantiles at levels that are paired with the rows, as ``y`` is in :meth:`cdf`.

        Parameters
        ----------
        levels : float or array-like of shape (n,), (n, m) or (1, m)
            Levels in [0, 1], such as each product's own service level.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            The quantiles.
        """
        return self._pointwise(
            lambda rows, z: rows.at(z), self._coordinates(levels, "levels"), "levels"
        )

    def median(self) -> Floats:
        """Return the medians.

        Returns
        -------
        ndarray of shape (n,)
            Each row's quantile at 0.5.
        """
        return self.quantile(0.5)[:, 0]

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
        return self._pointwise(lambda rows, at: rows.basis.level(rows.coordinate(at)), y)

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
        return self._pointwise(lambda rows, at: rows.basis.level(-rows.coordinate(at)), y)

    def pmf(self, y: ArrayLike) -> Floats:
        """Return the probability of a target equal to ``y``.

        Parameters
        ----------
        y : float or array-like of shape (n,), (n, m) or (1, m)
            Target values.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            The probability of a point mass, a bound or a value on the grid, and 0 elsewhere.
        """
        return self._pointwise(lambda rows, at: rows.probability(at), y)

    def pdf(self, y: ArrayLike) -> Floats:
        """Return the density, or at a point mass its probability.

        Parameters
        ----------
        y : float or array-like of shape (n,), (n, m) or (1, m)
            Target values.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            The slope of :meth:`cdf` between the masses, and 0 outside the support.
            On a grid, it is the mass of the nearest value over the step.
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
            Log densities. Their sum is the log likelihood, point masses included.
        """
        return self._pointwise(lambda rows, at: rows.log_density(at), y)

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
        distance = self._pointwise(_mean_distance, y, block=_RULE_BLOCK)
        spread = self._expectation(lambda taus, deviations: (2 * taus - 1) * deviations)
        return np.maximum(distance.T - spread, 0).T

    def mean(self) -> Floats:
        """Return the means.

        Returns
        -------
        ndarray of shape (n,)
            Each row's mean, masses included.
        """
        return self._pointwise(lambda rows, _: rows.mean(), 0.0, block=_RULE_BLOCK)

    def var(self) -> Floats:
        """Return the variances.

        Returns
        -------
        ndarray of shape (n,)
            Each row's variance, masses included.
        """
        return self._expectation(lambda _, deviations: deviations**2)

    def std(self) -> Floats:
        """Return the standard deviations.

        Returns
        -------
        ndarray of shape (n,)
            Each row's standard deviation, masses included.
        """
        return np.sqrt(self.var())

    def expected_shortfall(self, level: ArrayLike) -> Floats:
        """Return the mean of the quantiles above a level: the average of the worst outcomes.

        Parameters
        ----------
        level : float or array-like of shape (n,), (n, m) or (1, m)
            Levels in [0, 1], paired with the rows. 0 gives the mean, and 1 the maximum.

        Returns
        -------
        ndarray of shape (n,) or (n, m)
            The shortfalls, also known as conditional value at risk.
        """
        return self._pointwise(_mean_above, self._coordinates(level, "level"), "level", _RULE_BLOCK)

    def clip(
        self, low: ArrayLike | None = None, high: ArrayLike | None = None
    ) -> "QuantileDistribution":
        """Return the distribution of the target after it is held between two limits.

        ``rows.clip(a, b).mean() - a`` is the expected cost of the layer from a to b.

        Parameters
        ----------
        low, high : float, array-like of shape (n,) or None, default=None
            The limits. None means no limit.

        Returns
        -------
        QuantileDistribution
            The n distributions, with the probability beyond each limit as a mass on it.
        """
        lows = self._limits(-np.inf if low is None else low, "low")
        highs = self._limits(np.inf if high is None else high, "high")
        if ((lows > highs) | (lows == np.inf) | (highs == -np.inf)).any():
            raise ValueError("clip needs low <= high on every row. Use None for no limit.")
        return self._of(Clipped(self._rows, lows, highs), self._copula, self._index)

    def truncate(
        self, low: ArrayLike | None = None, high: ArrayLike | None = None
    ) -> "QuantileDistribution":
        """Return the distribution of the target, given that low < target <= high.

        ``rows.truncate(age).mean() - age`` is how much longer a case that has lasted so far will.

        Parameters
        ----------
        low, high : float, array-like of shape (n,) or None, default=None
            The limits. None means no limit. Each row's range must have some probability.

        Returns
        -------
        QuantileDistribution
            The n conditional distributions.

        See Also
        --------
        clip : Moves the probability outside the limits onto them.
        """
        lows = self._limits(-np.inf if low is None else low, "low")
        highs = self._limits(np.inf if high is None else high, "high")
        rows = Truncated.of(self._rows, lows, highs)
        if len(empty := np.flatnonzero(~(rows.chances > _LEAST_CHANCE))):
            first = empty[0]
            raise ValueError(
                f"The range of truncate has no probability in {len(empty)} row(s), first at "
                f"position {first}: from {lows[first]:g} to {highs[first]:g}. Widen it, or drop "
                "those rows."
            )
        return self._with_rows(rows, self._index)

    def sum(
        self,
        *,
        by: ArrayLike | None = None,
        groups: ArrayLike | str | None = None,
        random_state: Seed | np.random.Generator = None,
    ) -> "QuantileDistribution":
        """Return the distribution of the rows' total, or of one total for each label.

        The rows are joined by a Gaussian copula: along the model's time and entities, or within
        stated groups. A total's mean and bounds are exactly the sums of its rows'. Its other
        quantiles are simulated, and have no conformal guarantee.

        Parameters
        ----------
        by : array-like of shape (n,), default=None
            The total that each row belongs to, such as its week. By default there is one total.
        groups : array-like of shape (n,) or (n, k), or "auto", default=None
            Labels of rows whose errors move together, such as their week and their store, in the
            columns that ``groups`` had in ``fit``. ``np.arange(n)`` says that the rows are
            independent. "auto" joins them by the model's time and entities, and is the default
            for a model that has those and was given no groups.
        random_state : int, RandomState, Generator or None, default=None
            Seed of the simulation. Without one, every call gives the same answer.

        Returns
        -------
        QuantileDistribution
            One row for each label of ``by``, in the sorted order of the labels.
        """
        if not len(self):
            raise ValueError("There are no rows to sum.")
        totals = np.zeros(len(self), int)
        if by is not None:
            totals = label_codes(by, "by", len(self), self._index)
        copula, codes = self._joined_by(groups)
        rng = generator_of(0 if random_state is None else random_state)
        return self._of(sum_rows(self._rows, self.mean(), totals, codes, copula, rng))

    def sample(
        self,
        size: int = 1,
        random_state: Seed | np.random.Generator = None,
        *,
        groups: ArrayLike | str | None = None,
    ) -> Floats:
        """Draw targets for every row.

        Parameters
        ----------
        size : int, default=1
            Draws per row.
        random_state : int, RandomState, Generator or None, default=None
            Seed of the draws.
        groups : array-like of shape (n,) or (n, k), or "auto", default=None
            As in :meth:`sum`. Each column is then one joint scenario, or path, for all rows.
            Without ``groups``, the rows are drawn independently.

        Returns
        -------
        ndarray of shape (n, size)
            The draws.
        """
        given = isinstance(random_state, np.random.Generator)
        rng: Any = random_state if given else check_random_state(random_state)
        shape = len(self), check_count(size, "size")
        if groups is None or not len(self):
            return self.ppf(rng.uniform(size=shape))
        (copula, codes), model = self._joined_by(groups), rng.normal(size=size)
        shared = [rng.normal(size=(each.max(initial=-1) + 1, size))[each] for each in codes.T]
        if paths := copula.paths:

            def normals(variables: Indices) -> Any:
                return rng.normal(size=(len(variables), size))

            along = PathFactors(paths, np.zeros(len(self), np.intp), lambda _: normals)
            shared = [each[np.argsort(along.order)] for each in along.of(along.order)]
        own, epistemic = rng.normal(size=shape), rng.normal(size=size)
        return self.ppf(
            ndtr(copula.scores(own, shared, model, epistemic, paths.shares if paths else True))
        )

    def _joined_by(self, groups: Any) -> tuple[Copula, Indices]:
        """Return what joins the rows, and their groups in each column that has a correlation."""
        copula, count = self._copula, len(self)
        is_auto = isinstance(groups, str) and groups == "auto"
        if is_auto or (groups is None and copula.paths and not copula.had_groups):
            return copula.along_paths(), np.empty((count, 0), np.intp)
        codes = None
        if groups is not None:
            codes = group_codes(groups, count, self._index, allow_missing=False)
        codes = copula.matched(codes, group_names(groups), count)
        alone = bool((codes.max(axis=0, initial=-1) == count - 1).all())
        return copula.within_groups(are_independent=alone), codes

    def _coordinates(self, levels: ArrayLike, name: str) -> Floats:
        taus = as_floats(levels, name)
        if taus.size:
            check_levels(taus.ravel(), name)
        # One step down undoes any rounding up in `cdf`, which far in a tail would pass a mass.
        return self._rows.basis.coordinate(
            np.where((taus > 0.5) & (taus < 1), np.nextafter(taus, 0), taus)
        )

    def _limits(self, values: ArrayLike, name: str) -> Floats:
        limits = as_floats(values, name)
        if limits.shape not in ((), (1,), (len(self),)) or np.isnan(limits).any():
            raise ValueError(
                f"{name} must be one number, or one for each of {len(self)} rows, with no NaN."
            )
        return np.broadcast_to(limits, len(self)).copy()

    def _pointwise(
        self,
        function: Callable[[Distribution, Floats], Floats],
        y: ArrayLike,
        name: str = "y",
        block: int = _BLOCK,
    ) -> Floats:
        """Apply a function of one value per row to every (row, value) pair, block by block."""
        values = as_floats(y, name)
        if values.ndim > 2 or (values.ndim and len(values) not in (1, len(self))):
            raise ValueError(
                f"{name} has shape {values.shape}, but there are {len(self)} rows. Pass a scalar, "
                "one value per row, or a grid for all rows with shape (1, m), as in grid[None, :]."
            )
        if np.isnan(values).any():
            raise ValueError("y contains NaN. Drop those rows from y and from the distribution.")
        width = values.shape[1] if values.ndim == 2 else 1
        pairs = np.broadcast_to(
            values if values.ndim == 2 else values[..., None], (len(self), width)
        )
        result = np.empty(pairs.size)
        for part in blocks(pairs.size, block):
            rows, columns = np.divmod(np.arange(part.start, part.stop), width)
            result[part] = function(self._rows.take(rows), pairs[rows, columns])
        return result.reshape(pairs.shape) if values.ndim == 2 else result

    def _expectation(self, function: Callable[[Floats, Floats], Floats]) -> Floats:
        """Integrate function(τ, quantile - mean) over τ. At a mass it must be linear in τ."""

        def integrate(rows: Distribution, _: Floats) -> Floats:
            taus, values, shares = rows.nodes(*rows.whole())
            return (function(taus, values - rows.mean()[:, None]) * shares).sum(axis=1)

        return self._pointwise(integrate, 0.0, block=_RULE_BLOCK)


def generator_of(random_state: Seed | np.random.Generator) -> np.random.Generator:
    """Return numpy's generator for any kind of seed."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def _mean_distance(rows: Distribution, y: Floats) -> Floats:
    """Return E|Y - y|, from the areas between the curve and y on either side of it."""
    finite = np.where(np.isinf(y), 0, y)
    (first, last), z = rows.whole(), rows.coordinate(finite)
    return np.where(
        np.isinf(y), np.inf, rows.integral(z, last, finite) - rows.integral(first, z, finite)
    )


def _mean_above(rows: Distribution, z: Floats) -> Floats:
    quantile, chance = rows.at(np.where(z == -np.inf, 0, z)), rows.basis.level(-z)
    excess = rows.integral(z, rows.whole()[1], np.where(chance > 0, quantile, 0))
    return quantile + excess / np.maximum(chance, 1e-300)
