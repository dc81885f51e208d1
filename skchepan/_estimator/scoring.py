"""The skill scores of `score`: 1 is perfect, and 0 is no better than ignoring X."""

import numpy as np
from scipy.special import xlogy

from .._distribution import QuantileDistribution
from .._inputs.types import Floats, Mask
from ..metrics import _marginal_crps

_MOST_HAZARD_STEPS = 50
# One target that the model calls impossible must not decide a search.
_LEAST_CHANCE = 1e-9


def crps_skill(rows: QuantileDistribution, y: Floats, weights: Floats) -> float:
    """Return 1 − CRPS / CRPS of y's own distribution."""
    marginal = _marginal_crps(y, weights)
    return float(1 - np.average(rows.crps(y), weights=weights) / marginal) if marginal else 0.0


def likelihood_skill(
    rows: QuantileDistribution, y: Floats, censored: Mask, weights: Floats
) -> float:
    """Return 1 − L₀ / L, where L is the geometric mean of the rows' censored likelihoods.

    That is a proper score even if the follow-up depends on X (Rindt et al. 2022). L₀ is that of one
    distribution for all rows, with a piecewise constant hazard.
    """
    if not (spread := np.ptp(y[weights > 0])):
        return 0.0
    at_least = np.maximum(rows.sf(y) + rows.pmf(y), _LEAST_CHANCE)
    density = np.maximum(rows.logpdf(y), np.log(_LEAST_CHANCE / spread))
    own = np.average(np.where(censored, np.log(at_least), density), weights=weights)

    steps = min(int(np.sqrt(len(y))), _MOST_HAZARD_STEPS)
    edges = np.unique(np.quantile(y[weights > 0], np.linspace(0, 1, steps + 1)))
    events = np.histogram(y, edges, weights=weights * ~censored)[0]
    exposures = weights @ (y[:, None] - edges[:-1]).clip(0, np.diff(edges))
    marginal = np.sum(xlogy(events, events / exposures) - events) / weights.sum()
    return float(1 - np.exp(marginal - own))
