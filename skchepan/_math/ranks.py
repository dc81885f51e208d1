"""Ranks and quantiles of samples."""

import numpy as np
from scipy.stats import rankdata

from .._inputs.types import Floats


def standard_ranks(values: Floats) -> Floats:
    """Return each column's ranks with mean 0 and, without ties, variance 1."""
    return ((rankdata(values, axis=0) - 0.5) / len(values) - 0.5) * np.sqrt(12)


def weighted_quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    """Return quantiles of a weighted sample."""
    order = np.argsort(values)
    positions = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.interp(levels, positions, values[order])
