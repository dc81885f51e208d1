"""How values differ between groups of rows. Groups are given as codes, numbered from 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from .._inputs.types import Floats, Indices

# How many standard errors more than chance the means of neighbouring groups must differ by.
_LEAST_EVIDENCE = 6.0


class Anova(NamedTuple):
    """A one-way analysis of variance."""

    #: The share of the variance that the groups explain, as an adjusted R².
    share: float
    #: That of the F test that their means are equal.
    p_value: float
    #: The variance of the groups' true means, and that of the rows around them.
    between: float
    within: float


def anova(values: Floats, codes: Indices, weights: Floats | None = None) -> Anova:
    """Analyse the variance. Groups explain nothing if there is one, or one for each row."""
    weights = np.ones(len(values)) if weights is None else weights
    count, groups = float(weights.sum()), int(np.count_nonzero(np.bincount(codes)))
    total = float(weights @ (values - weights @ values / count) ** 2)
    if not 1 < groups <= count - 1 or not total:
        return Anova(0.0, 1.0, 0.0, total / count)
    # The floor keeps F finite where the groups explain everything.
    left = max(float(weights @ (values - group_means(values, codes, weights)) ** 2), 1e-30 * total)
    explained, within = max(total - left, 0), left / (count - groups)
    return Anova(
        share=1 - within * (count - 1) / total,
        p_value=float(fdtrc(groups - 1, count - groups, explained / (groups - 1) / within)),
        between=max(explained - (groups - 1) * within, 0) / count,
        within=within,
    )


def codes_of(labels: NDArray[Any]) -> Indices:
    """Number the distinct labels in their sorted order."""
    return np.unique(labels, return_inverse=True)[1]


def group_means(values: Floats, codes: Indices, weights: Floats | None = None) -> Floats:
    """Return the mean of each row's group."""
    sums = np.bincount(codes, values if weights is None else weights * values)
    return (sums / np.maximum(np.bincount(codes, weights), 1e-300))[codes]


def group_effects(values: Floats, codes: Indices) -> Floats:
    """Return each row's group mean less the overall one, shrunk as in a random-effects model."""
    parts, counts = anova(values, codes), np.bincount(codes)[codes]
    reliability = parts.between / (parts.between + parts.within / counts + 1e-300)
    return reliability * group_means(values - values.mean(), codes)


def within_groups(values: Floats, codes: Indices) -> Floats:
    """Return the values less their group's mean."""
    return values - group_means(values, codes)


def in_ranges(codes: Indices, most: int) -> Indices:
    """Join consecutive codes into at most so many ranges, of about equally many rows."""
    counts = np.bincount(codes)
    return ((counts.cumsum() - counts) * most // len(codes))[codes]


def jumps_between(values: Floats, codes: Indices) -> bool:
    """Tell whether the mean jumps from one group to the next, by more than noise does."""
    if len(counts := np.bincount(codes)) < 3:
        return False
    means, within = np.bincount(codes, values) / counts, anova(values, codes).within + 1e-9
    # Second differences ignore a smooth trend, and the cap ignores a single step in it.
    jumps = np.diff(means, 2) ** 2 / (within * np.convolve(1 / counts, [1, 4, 1], "valid"))
    return bool((np.minimum(jumps, 12).mean() - 1) * np.sqrt(len(jumps)) / 2 > _LEAST_EVIDENCE)
