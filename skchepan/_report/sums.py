"""Actual against expected: sums of the target, beside what the model says that they could be."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .._inputs.types import Floats, Indices
from .._totals.copula import Copula
from .._totals.learning import upper_limit
from .._totals.simulation import Factors, simulated_totals
from .outcomes import Outcomes
from .sampling import Clusters

#: All rows, and then each fifth of them by prediction.
PARTS = ("all", "lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth")
_DRAWS = 2000


@dataclass
class Sums:
    """Each array has one entry, or one row of draws, for each of `PARTS`."""

    actual: Floats
    expected: Floats
    #: The sums of the targets' absolute values.
    size: Floats
    #: What the actual sums could be, if the model is right.
    draws: Floats

    @classmethod
    def of(cls, served: Outcomes, clusters: Clusters) -> "Sums":
        """Simulate the sums as totals are, but without the model's own error, which is judged."""
        count, rng = len(served.y), np.random.default_rng(0)
        fifths = np.empty(count, int)
        fifths[np.lexsort([served.mean, served.prediction])] = 5 * np.arange(count) // count

        copula = Copula(correlation=_correlation(served, clusters))
        factors = Factors(clusters.codes.max() + 1, _DRAWS, rng)
        draws, start = np.zeros((5, _DRAWS)), 0
        for forecasts in served.forecasts:
            fold = slice(start, start + len(forecasts))
            start = fold.stop
            present, totals = np.unique(fifths[fold], return_inverse=True)
            groups = clusters.codes[fold]
            parts = simulated_totals(forecasts._rows, totals, groups, copula, factors, rng)
            draws[present] += np.vstack(list(parts))
        actual, expected, size = (
            _by_part(fifths, values) for values in (served.y, served.mean, np.abs(served.y))
        )
        return cls(actual, expected, size, np.vstack([draws.sum(axis=0), draws]))

    def limits(self, tail: float) -> Floats:
        """Return the limits, (2, parts), that each sum passes with this probability."""
        return np.quantile(self.draws, [tail, 1 - tail], axis=1, method="inverted_cdf")


def _by_part(fifths: Indices, values: Floats) -> Floats:
    return np.append(values.sum(), np.bincount(fifths, values))


def _correlation(served: Outcomes, clusters: Clusters) -> float:
    """Return the copula's ρ for the clusters: that of `fit`, or more if these rows show more.

    To first order, two rows of a cluster have the covariance ρ c², where c = E[z y] and z is the
    target's normal score. That estimate is noisy, and one that is too low would accuse a sound
    model, so its upper confidence limit is taken.
    """
    sizes, errors = np.bincount(clusters.codes), served.y - served.mean
    if sizes.max() == 1 or not errors.var():
        return 0.0
    scores = ndtri(served.pit.clip(1e-6, 1 - 1e-6))
    sensitivity = np.cov(scores, errors)[0, 1] / (scores.std() + 1e-300)
    shown = clusters.correlation(errors) * errors.var() / (sensitivity**2 + 1e-300)
    return max(served.correlation, upper_limit(min(shown, 1), sizes[sizes > 1]))
