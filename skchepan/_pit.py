"""Where targets lie in their distributions, for the report and the plots."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._distribution import QuantileDistribution
from ._inputs.checks import check_censored
from ._inputs.rows import blocks
from ._inputs.types import Floats, Mask, Table
from ._unwrapping import unwrap_one

_BLOCK = 2048


def censored_rows(estimator: Any, X: Table, y: Any, censored: ArrayLike | None) -> Mask | None:
    """Check a model of one target, and the mask that it needs with any y if `fit` had one."""
    required = unwrap_one(estimator, X).model._fit_summary.censored
    return check_censored(censored, X, required=required and y is not None)


def completed(
    y: Floats, censored: Mask | None, distribution: QuantileDistribution, seed: int | None
) -> Floats:
    """Replace each censored target by a draw from its distribution, given that it is at least y."""
    if censored is None or not censored.any():
        return y
    # A stream of its own: the same seed also breaks ties, and may have made the user's data.
    draws = np.random.default_rng(seed).spawn(1)[0].uniform(size=censored.sum())
    return distribution._rows.completed(y, censored, draws)


def randomised_pit(y: Floats, distribution: QuantileDistribution, seed: int | None) -> Floats:
    """Return each target's level, which is uniform for a calibrated model."""
    draws = np.random.default_rng(seed).uniform(size=len(y))
    parts = blocks(len(y), _BLOCK)
    return np.concatenate(
        [distribution._rows.take(rows).pit(y[rows], draws[rows]) for rows in parts]
    )
