"""Targets that are only known to be at least their value."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._distribution import QuantileDistribution
from ._inputs.checks import check_censored
from ._inputs.types import Floats, Mask, Table
from ._unwrapping import unwrap_one

# The quantile at 1 may be infinite.
_HIGHEST_LEVEL = 1 - 1e-9


def censored_rows(estimator: Any, X: Table, y: Any, censored: ArrayLike | None) -> Mask | None:
    """Check a model of one target, and the mask that it needs with any y if `fit` had one."""
    required = unwrap_one(estimator, X).model._fit_summary.censored
    return check_censored(censored, X, required=required and y is not None)


def completed(
    y: Floats, censored: Mask | None, distribution: QuantileDistribution, seed: int | None
) -> Floats:
    """Replace each censored target by a draw from its distribution, given that it is at least y.

    If the model is right, and the censoring says nothing of a target that X does not, the result
    is distributed as the true targets are.
    """
    if censored is None or not censored.any():
        return y
    rows, least = distribution[censored], y[censored]
    # A stream of its own: the same seed also breaks ties, and may have made the user's data.
    draws = np.random.default_rng(seed).spawn(1)[0].uniform(size=len(least))
    levels = 1 - draws * (rows.sf(least) + rows.pmf(least))
    result = y.copy()
    result[censored] = np.maximum(rows.ppf(levels.clip(0, _HIGHEST_LEVEL)), least)
    return result
