"""How values differ between groups of rows. Groups are given as codes, numbered from 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, ndtri, stdtrit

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


def standard_error(
    values: Floats, weights: Floats, clusters: Indices | None, *, for_a_test: bool = True
) -> float:
    """Return that of a weighted mean, where the rows of a cluster may share their errors.

    This is the cluster-robust estimate (Liang and Zeger 1986). For a test it is raised by the ratio
    of Student's quantile to the normal one, since there may be few clusters. `clusters` has a
    column for each way to group the rows, and the largest result counts.
    """
    shares = weights / weights.sum()
    terms = shares * (values - shares @ values)
    found = [float(np.linalg.norm(terms))]
    for codes in () if clusters is None else clusters.T:
        count = max(1 / np.sum(np.bincount(codes, shares) ** 2), 2)
        error = np.linalg.norm(np.bincount(codes, terms)) * np.sqrt(count / (count - 1))
        found.append(float(error * (student_factor(count - 1) if for_a_test else 1)))
    return max(found)


def z_score(values: Floats, weights: Floats, clusters: Indices | None) -> float:
    """Return a weighted mean over its `standard_error`."""
    mean = np.average(values, weights=weights)
    return float(mean / (standard_error(values, weights, clusters) + 1e-300))


def design_effect(values: Floats, weights: Floats, clusters: Indices | None) -> float:
    """Return how many rows it takes to tell as much as one independent row (Kish 1965)."""
    alone = standard_error(values, weights, None)
    return (standard_error(values, weights, clusters) / alone) ** 2 if alone else 1.0


def student_factor(freedom: float) -> float:
    """Return how much wider a 95% interval is if its scale has these degrees of freedom."""
    return float(stdtrit(freedom, 0.975) / ndtri(0.975))


def joined(*codes: Indices) -> Indices:
    """Return the groups of rows that agree in all of several groupings."""
    result = codes[0]
    for other in codes[1:]:
        result = codes_of(result * (other.max() + 1) + other)
    return result


def share_constant(values: NDArray[Any], codes: Indices) -> float:
    """Return the share of rows whose value is that of their group's last row."""
    last = np.zeros(codes.max() + 1, np.intp)
    last[codes] = np.arange(len(codes))
    return float(np.mean(values[last[codes]] == values))
