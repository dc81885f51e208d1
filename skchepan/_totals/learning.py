"""Learning the copula from the rows of `fit`, as the networks that held them out forecast them."""

from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.optimize import minimize_scalar

from .._crossfit.sample import OutOfFold
from .._curves.hurdle import Hurdle
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .copula import (
    ENOUGH_GROUPS,
    Copula,
    Factors,
    even_scores,
    looked_up,
    quantile_table,
    summed_by,
)

# The search for ρ simulates about this many rows. Large groups are thinned before any is left out.
_SEARCH_ROWS, _LEAST_THINNED_SIZE = 10_000, 50
_DRAWS, _CELLS = 200, 128
# The loss that φ is trained on weighs the level τ by τ(1 − τ) to this power.
_TAIL_POWER = -0.75
_CONFIDENCE = 0.9
_BIAS_ROWS, _EXACT_ROWS = 50_000, 2000


def learn_copula(out_of_fold: OutOfFold) -> Copula:
    """Return the correlation within the sample's groups, and the model's own error."""
    groups = None if out_of_fold.sample.groups is None else out_of_fold.sample.groups[:, 0]
    copula, companions = Copula(had_groups=groups is not None), 0.0
    if groups is not None and (sizes := np.bincount(groups)).max() > 1:
        count = int(np.sum(sizes > 1))
        correlation = _best_correlation(out_of_fold, groups)
        if count < ENOUGH_GROUPS:
            correlation = upper_limit(correlation, sizes[sizes > 1])
        copula = replace(copula, correlation=correlation, group_count=count)
        companions = float(np.mean(sizes[groups] - 1))
    model_error = _model_error(out_of_fold, companions * (copula.correlation or 0))
    return replace(copula, model_error=model_error)


def _best_correlation(out_of_fold: OutOfFold, groups: Indices) -> float:
    """Return the ρ under which the groups' totals have the least quantile-weighted CRPS.

    The correlation of normal scores would be quicker, but targets on a mass hide theirs.
    """
    rng = np.random.default_rng(0)
    rows = _rows_to_search(groups, rng)
    totals = np.unique(groups[rows], return_inverse=True)[1]
    table = quantile_table(out_of_fold.forecast(rows).simplified(), _CELLS)
    observed = np.bincount(totals, out_of_fold.sample.y[rows])
    weights = np.bincount(totals, out_of_fold.sample.weights[rows]) / np.bincount(totals)

    # Every ρ meets the same draws, so that the loss is smooth in it.
    shared = Factors(len(observed), _DRAWS, rng).of(totals)
    own = rng.standard_normal(shared.shape, np.float32)
    taus = (np.arange(_DRAWS) + 0.5) / _DRAWS

    def loss(loading: float) -> float:
        z = Copula(correlation=float(loading) ** 2).scores(
            np.zeros(1, np.float32), shared, own.copy()
        )
        errors = observed[:, None] - np.sort(summed_by(totals, looked_up(table, z)))
        return float(
            weights @ (errors * (taus - (errors < 0))) @ (taus * (1 - taus)) ** _TAIL_POWER
        )

    # In large groups even a small ρ matters, so the search is over its square root.
    return float(minimize_scalar(loss, bounds=(0, 1), options={"xatol": 0.01}).x ** 2)


def _rows_to_search(groups: Indices, rng: np.random.Generator) -> Indices:
    """Return some rows from groups of several, sorted by group."""
    sizes = np.bincount(groups)
    several = rng.permutation(np.flatnonzero(sizes > 1))
    taken = np.minimum(sizes[several], max(_SEARCH_ROWS // len(several), _LEAST_THINNED_SIZE))
    quota = np.zeros(len(sizes), int)
    quota[several] = np.where(taken.cumsum() <= _SEARCH_ROWS, taken, 0)
    shuffled = np.lexsort([rng.permutation(len(groups)), groups])
    place_in_group = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups[shuffled]]
    return shuffled[place_in_group < quota[groups[shuffled]]]


def upper_limit(correlation: float, sizes: Indices) -> float:
    """Return the ρ at which the groups' totals have the upper confidence limit of their variance.

    A total of m rows has 1 + (m − 1) ρ times the variance of m independent ones.
    """
    freedom, companions = len(sizes) - 1, sizes.mean() - 1
    if not freedom:
        return 1.0
    inflation = (1 + companions * correlation) * freedom / stats.chi2.isf(_CONFIDENCE, freedom)
    return float(min((inflation - 1) / companions, 1))


def _model_error(out_of_fold: OutOfFold, correlation_sum: float) -> float:
    """Return v: the expected square of the model's bias, in units of z.

    That is the square of the bias that the rows show, plus its sampling variance.
    `correlation_sum` adds up a typical row's correlations with the others in its group.
    """
    sample = out_of_fold.sample
    rows = spread_sample(len(sample.y), _BIAS_ROWS)
    forecasts = out_of_fold.forecast(rows)
    means = _quick_means(forecasts)
    few = forecasts.take(spread_sample(len(rows), _EXACT_ROWS)).simplified()
    unit = _sensitivity(quantile_table(few, _CELLS))
    if not unit > 0:
        return 0.0
    errors = (sample.y[rows] - means) / unit
    shares = sample.weights[rows] / sample.weights[rows].sum()
    bias = shares @ errors
    sampling_variance = shares**2 @ (errors - bias) ** 2 + correlation_sum / len(sample.y)
    return float(min(bias**2 + sampling_variance, 1))


def _quick_means(forecasts: Hurdle) -> Floats:
    """Return rough means that are right on average.

    Clipping and rounding are slow to allow for, and change little. A few rows show by how much.
    """
    curves, few = forecasts.curves, spread_sample(len(forecasts), _EXACT_ROWS)
    curve_means = (curves.location + curves.weights @ curves.basis.means).clip(*curves.bounds)
    rough = forecasts.mean_given(curve_means)
    return rough + np.mean(forecasts.take(few).mean() - rough[few])


def _sensitivity(table: Floats) -> float:
    """Return how far a row's mean moves with z, on average. By Stein's lemma it is E[z Q(Φ(z))]."""
    z = even_scores(table.shape[1])
    density = stats.norm.pdf(z)
    return float(np.mean((table - table[:, :1]) @ (z * density)) / density.sum())
