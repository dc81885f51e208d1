"""The pinball loss, from which every score of quantiles is made."""

import numpy as np

from .._inputs.types import Floats

#: The quantile-weighted CRPS (Gneiting and Ranjan 2011) weighs a level τ by τ(1 − τ) to this power.
TAIL_POWER = -0.75


def pinball(y: Floats, quantiles: Floats, taus: Floats) -> Floats:
    """Return (y − q)(τ − 1[y < q]), for n targets and their quantiles, (n, k), at k levels."""
    errors = y[:, None] - quantiles
    slopes = taus - (errors < 0)
    # An infinite quantile at level 0 or 1 costs nothing.
    return np.where(slopes == 0, 0, errors) * slopes


def weighted_crps(y: Floats, quantiles: Floats, taus: Floats) -> Floats:
    """Return each row's quantile-weighted CRPS, up to a factor, from evenly spaced levels."""
    return pinball(y, quantiles, taus) @ (taus * (1 - taus)) ** TAIL_POWER
