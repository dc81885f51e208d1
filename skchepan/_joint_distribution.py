"""The joint predictive distributions of several targets."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from ._distribution import QuantileDistribution, generator_of
from ._inputs.checks import as_floats, check_count
from ._inputs.types import Floats, Seed
from ._saving import formats
from ._totals.weighted import correlated, weighted_sum


class JointDistribution:
    """One distribution of k targets for each row: k marginals, joined by a Gaussian copula.

    Get one from :meth:`JointRegressor.predict_distribution`; there is no constructor. ``len(d)``
    counts the rows, and ``d[rows]`` selects some.

    Attributes
    ----------
    marginals : list of QuantileDistribution
        Each target's own distributions.
    correlation : ndarray of shape (k, k)
        The copula's correlations.
    names : list or None
        The targets' names, if ``fit`` was given a frame.
    """

    marginals: list[QuantileDistribution]
    correlation: Floats
    names: list[Any] | None

    @classmethod
    def _of(
        cls, marginals: list[QuantileDistribution], correlation: Floats, names: list[Any] | None
    ) -> "JointDistribution":
        joint = cls.__new__(cls)
        joint.marginals, joint.correlation, joint.names = marginals, correlation, names
        return joint

    def __getstate__(self) -> dict[str, Any]:
        return formats.write(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(formats.read(state))

    def __len__(self) -> int:
        return len(self.marginals[0])

    def __getitem__(self, rows: Any) -> "JointDistribution":
        return self._of([each[rows] for each in self.marginals], self.correlation, self.names)

    def __repr__(self) -> str:
        return f"<JointDistribution of {len(self)} rows and {len(self.marginals)} targets>"

    def sample(self, size: int = 1, random_state: Seed | np.random.Generator = None) -> Floats:
        """Draw all the targets together, and each row independently.

        Parameters
        ----------
        size : int, default=1
            Draws per row.
        random_state : int, RandomState, Generator or None, default=None
            Seed of the draws.

        Returns
        -------
        ndarray of shape (n, size, k)
            The draws.
        """
        shape = len(self), check_count(size, "size"), len(self.marginals)
        levels = ndtr(correlated(generator_of(random_state).normal(size=shape), self.correlation))
        return np.stack([each.ppf(levels[..., j]) for j, each in enumerate(self.marginals)], axis=2)

    def dot(
        self, weights: Any, *, random_state: Seed | np.random.Generator = None
    ) -> QuantileDistribution:
        """Return the distribution of each row's weighted sum of the targets.

        Its mean and bounds are exact. Its other quantiles are simulated.

        Parameters
        ----------
        weights : array-like of shape (k,), dict or Series
            ``[1, -1]`` gives the first target minus the second. A dict or a Series goes by the
            targets' names, and any that it lacks have no weight.
        random_state : int, RandomState, Generator or None, default=None
            Seed of the simulation. Without one, every call gives the same answer.

        Returns
        -------
        QuantileDistribution
            The n distributions.
        """
        if hasattr(weights, "keys") and self.names is not None:
            if unknown := [name for name in dict(weights) if name not in self.names]:
                raise ValueError(f"weights names {unknown}, but the targets are {self.names}.")
            weights = [dict(weights).get(name, 0) for name in self.names]
        values, count = as_floats(weights, "weights"), len(self.marginals)
        if values.shape != (count,) or not np.isfinite(values).all() or not values.any():
            raise ValueError(f"weights must hold {count} finite numbers, not all of them 0.")
        if not len(self):
            raise ValueError("There are no rows to sum.")
        means = values @ [each.mean() for each in self.marginals]
        rng = generator_of(0 if random_state is None else random_state)
        targets = [each._rows for each in self.marginals]
        rows = weighted_sum(targets, means, values, self.correlation, rng)
        return QuantileDistribution._of(rows, index=self.marginals[0]._index)
