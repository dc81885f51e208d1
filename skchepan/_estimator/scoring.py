"""The skill scores of `score`: 1 is perfect, and 0 is no better than ignoring X."""

import numpy as np
from scipy.special import xlogy

from .._distribution import QuantileDistribution
from .._inputs.types import Floats, Mask
from ..metrics import _marginal_crps

_CELLS, _MOST_HAZARD_STEPS = 1000, 50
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

    That is a proper score even if the follow-up depends on X (Rindt et al. 2022). An exact target
    counts by the probability of a narrow cell around it, so that masses and densities compare in
    any unit. L₀ is that of one distribution for all rows.
    """
    if not (cell := float(np.ptp(y[weights > 0])) / _CELLS):
        return 0.0
    above = np.where(censored, 0, rows.sf(y + cell / 2))
    chances = np.maximum(rows.sf(y - cell / 2) - above, _LEAST_CHANCE)
    own = np.average(np.log(chances), weights=weights)
    kept = weights > 0
    marginal = _marginal_log_likelihood(y[kept], censored[kept], weights[kept], cell)
    return float(1 - np.exp(marginal - own))


def _marginal_log_likelihood(y: Floats, censored: Mask, weights: Floats, cell: float) -> float:
    """Return the mean log likelihood under the best piecewise constant hazard."""
    steps = min(int(np.sqrt(len(y))), _MOST_HAZARD_STEPS)
    ends, repeats = np.unique(np.quantile(y, np.linspace(0, 1, steps + 1)), return_counts=True)
    # A value that fills a whole step is a mass, and gets a cell of its own.
    edges = np.union1d(ends + cell / 2, ends[(repeats > 1) | (ends == y.min())] - cell / 2)
    events = np.histogram(y, edges, weights=weights * ~censored)[0]
    exposures = weights @ (y[:, None] - edges[:-1]).clip(0, np.diff(edges))
    hazards = events / np.maximum(exposures, 1e-300)
    return float(np.sum(xlogy(events, hazards * cell) - events) / weights.sum())
