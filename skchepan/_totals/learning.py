"""Learning the copula from the rows of `fit`, as the networks that held them out forecast them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import minimize_scalar

from .._curves.hurdle import Hurdle
from .._curves.scores import weighted_crps
from .._fit.out_of_fold import OutOfFold
from .._fit.stages import Fit
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .._model.new_rows import USUAL
from .._table.labels import group_names
from .completion import completed_targets
from .copula import ENOUGH_GROUPS, Copula
from .path_learning import learn_path_law
from .simulation import Factors, looked_up, quantile_table, sensitivities, summed_by

# The search for ρ simulates about this many rows. Large groups are thinned before any is left out.
_SEARCH_ROWS, _LEAST_THINNED_SIZE = 10_000, 50
_DRAWS, _CELLS = 200, 128
# Coordinate descent stops once no √ρ moves by more than this.
_SETTLED, _MOST_SWEEPS = 0.03, 5
_CONFIDENCE = 0.9
_BIAS_ROWS, _EXACT_ROWS = 50_000, 2000


def learn_copula(fit: Fit, given_groups: Any = None) -> Copula:
    """Return the correlation within each column of groups, and the model's own error.

    `given_groups` is the argument of `fit`, from which only the columns' names are read.
    """
    out_of_fold = fit.out_of_fold
    groups = out_of_fold.sample.groups
    columns = [] if groups is None else list(groups.T)
    sizes = [np.bincount(column) for column in columns]
    several = [each[each > 1] for each in sizes]

    # 1. The bias comes first, or each column's groups would seem to share it.
    bias, sampling_variance = _bias(out_of_fold)
    copula = Copula(had_groups=groups is not None, model_error=min(bias**2, 1))

    # 2. The correlations, which are raised where few groups show them.
    if learnt := [column for column, each in enumerate(several) if len(each)]:
        correlations = _best_correlations(out_of_fold, learnt, copula)
        for column in learnt:
            if len(several[column]) < ENOUGH_GROUPS:
                room = 1 - correlations.sum() + correlations[column]
                correlations[column] = min(upper_limit(correlations[column], several[column]), room)
        copula = replace(
            copula,
            correlation=correlations if len(columns) > 1 else float(correlations[0]),
            group_count=min(len(several[column]) for column in learnt),
            names=group_names(given_groups),
        )
        companions = np.array([each @ (each - 1) / each.sum() for each in sizes])
        sampling_variance += companions @ correlations / len(out_of_fold.sample.y)

    # 3. v is the expected square of the bias.
    copula = replace(copula, model_error=float(min(bias**2 + sampling_variance, 1)))

    # 4. The paths of each kind of row.
    kinds = {USUAL: out_of_fold} | fit.backtests if out_of_fold.steps else {}
    return replace(copula, laws=[learn_path_law(*pair) for pair in kinds.items()])


def _best_correlations(out_of_fold: OutOfFold, learnt: list[int], copula: Copula) -> Floats:
    """Return each column's ρ: that which best forecasts its own groups' totals, given the others.

    The correlation of normal scores would be quicker, but targets on a mass hide theirs.
    """
    groups = out_of_fold.sample.groups
    assert groups is not None
    searches = {column: _Search.of(out_of_fold, groups, column) for column in learnt}
    correlations: Floats = np.zeros(groups.shape[1])
    for _ in range(_MOST_SWEEPS if len(learnt) > 1 else 1):
        before = correlations
        for column, search in searches.items():
            correlations = search.best(replace(copula, correlation=correlations), column)
        if np.abs(np.sqrt(correlations) - np.sqrt(before)).max() < _SETTLED:
            break
    return correlations


@dataclass
class _Search:
    """The totals of one column's groups, with fixed draws, so that their loss is smooth in ρ."""

    #: Each row's total, and its `quantile_table`.
    totals: Indices
    table: Floats
    observed: Floats
    weights: Floats
    #: The draws of e, of each column's f, and of m, (rows, draws).
    own: Floats
    shared: list[Floats]
    model: Floats

    @classmethod
    def of(cls, out_of_fold: OutOfFold, groups: Indices, column: int) -> "_Search":
        sample, rng = out_of_fold.sample, np.random.default_rng(0)
        rows = _rows_to_search(groups[:, column], rng)
        forecasts = out_of_fold.forecast(rows).simplified()
        codes = [np.unique(each, return_inverse=True)[1] for each in groups[rows].T]
        totals = codes[column]

        def draws(variables: Indices) -> Floats:
            return Factors(variables.max() + 1, _DRAWS, rng).of(variables)

        return cls(
            totals,
            quantile_table(forecasts, _CELLS),
            observed=summed_by(totals, completed_targets(sample, rows, forecasts)),
            weights=np.bincount(totals, sample.weights[rows]) / np.bincount(totals),
            own=draws(np.arange(len(rows))),
            shared=[draws(each) for each in codes],
            model=draws(totals),
        )

    def loss(self, copula: Copula) -> float:
        """Return the totals' quantile-weighted CRPS."""
        z = copula.scores(self.own.copy(), self.shared, self.model)
        quantiles = np.sort(summed_by(self.totals, looked_up(self.table, z)))
        taus = (np.arange(_DRAWS) + 0.5) / _DRAWS
        return float(self.weights @ weighted_crps(self.observed, quantiles, taus))

    def best(self, copula: Copula, column: int) -> Floats:
        """Return the correlations with this column's at its best. The others make room for it."""
        own = np.arange(len(copula.correlations)) == column
        others = np.where(own, 0, copula.correlations)

        def with_root(root: float) -> Floats:
            kept = min((1 - root**2) / max(others.sum(), 1e-300), 1)
            return np.where(own, root**2, kept * others)

        def loss(root: float) -> float:
            return self.loss(replace(copula, correlation=with_root(root)))

        # In large groups even a small ρ matters, so the search is over its square root.
        return with_root(minimize_scalar(loss, bounds=(0, 1), options={"xatol": 0.01}).x)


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


def _bias(out_of_fold: OutOfFold) -> tuple[float, float]:
    """Return the mean error in units of z, and its variance if the rows were independent."""
    sample = out_of_fold.sample
    rows = spread_sample(len(sample.y), _BIAS_ROWS)
    forecasts = out_of_fold.forecast(rows)
    few = forecasts.take(spread_sample(len(rows), _EXACT_ROWS)).simplified()
    unit = sensitivities(quantile_table(few, _CELLS)).mean()
    if not unit > 0:
        return 0.0, 0.0
    y = completed_targets(sample, rows, forecasts.simplified())
    errors = (y - _quick_means(forecasts)) / unit
    shares = sample.weights[rows] / sample.weights[rows].sum()
    bias = float(shares @ errors)
    return bias, float(shares**2 @ (errors - bias) ** 2)


def _quick_means(forecasts: Hurdle) -> Floats:
    """Return rough means that are right on average.

    Clipping and rounding are slow to allow for, and change little. A few rows show by how much.
    """
    curves, few = forecasts.curves, spread_sample(len(forecasts), _EXACT_ROWS)
    curve_means = (curves.location + curves.weights @ curves.basis.means).clip(*curves.bounds)
    rough = forecasts.mean_given(curve_means)
    return rough + np.mean(forecasts.take(few).mean() - rough[few])
