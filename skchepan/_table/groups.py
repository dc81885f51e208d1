"""How values differ between groups of rows. Groups are given as codes, numbered from 0."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from .._inputs.types import Floats, Indices


class Anova(NamedTuple):
    """A one-way analysis of variance."""

    #: The share of the variance that the groups explain, as an adjusted R².
    share: float
    #: That of the F test that their means are equal.
    p_value: float


def anova(values: Floats, codes: Indices) -> Anova:
    """Analyse the variance. Groups explain nothing if there is one, or one for each row."""
    between_freedom = int(np.count_nonzero(np.bincount(codes))) - 1
    within_freedom = len(values) - between_freedom - 1
    if between_freedom < 1 or within_freedom < 1 or not values.var():
        return Anova(0.0, 1.0)
    within = float(np.sum(within_groups(values, codes) ** 2))
    between = max(len(values) * float(values.var()) - within, 0)
    share = 1 - within / within_freedom / values.var(ddof=1)
    # The floor keeps F finite where the groups explain everything.
    f = (between / between_freedom) / (max(within, 1e-30 * between) / within_freedom)
    return Anova(float(share), float(fdtrc(between_freedom, within_freedom, f)))


def group_means(values: Floats, codes: Indices) -> Floats:
    """Return the mean of each row's group."""
    return (np.bincount(codes, values) / np.maximum(np.bincount(codes), 1))[codes]


def within_groups(values: Floats, codes: Indices) -> Floats:
    """Return the values less their group's mean."""
    return values - group_means(values, codes)


def in_ranges(codes: Indices, most: int) -> Indices:
    """Join consecutive codes into at most so many ranges, of about equally many rows."""
    counts = np.bincount(codes)
    return ((counts.cumsum() - counts) * most // len(codes))[codes]
