"""Estimating a `PathLaw` from held-out errors, by pairwise likelihood (Varin et al. 2011)."""

import numpy as np
from scipy.optimize import minimize

from .._fit.out_of_fold import OutOfFold
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .._model.new_rows import USUAL
from .._structure.structure import Steps
from .._table.groups import codes_of, joined
from .normal_scores import normal_scores
from .paths import PathLaw

# The latest rows of at most so many series are read.
_MOST_ROWS, _MOST_SERIES, _MOST_PAIRS = 8000, 200, 8000
# A series' rows are paired with those that lie so many rows further on.
_LAGS = 1, 2, 3, 5, 8, 13, 21, 34
_LEAST_OWN_SHARE, _FASTEST_RATE = 0.005, 5.0


def learn_path_law(kind: str, out_of_fold: OutOfFold) -> PathLaw:
    """Return the law under which pairs of the rows' normal scores are most likely."""
    assert out_of_fold.steps is not None
    rows = _latest_rows(out_of_fold.steps)
    steps, (z, reliability) = out_of_fold.steps.take(rows), normal_scores(out_of_fold, rows)
    rng, origins = np.random.default_rng(0), codes_of(steps.origins)

    # Pairs along a series, within a period, and anywhere within an origin.
    along = _pairs(joined(origins, codes_of(steps.series)), steps.periods, _LAGS)
    within = _pairs(joined(origins, codes_of(steps.periods)), rng.uniform(size=len(z)), (1, 2))
    anywhere = _pairs(origins, rng.uniform(size=len(z)), (1, 2))
    i, j = np.hstack([along, within, anywhere])
    same_series, gaps = (
        steps.series[i] == steps.series[j],
        np.abs(steps.periods[i] - steps.periods[j]),
    )
    log_ratios = np.abs(np.log(steps.ahead[i] / steps.ahead[j]))
    squares, products = z[i] ** 2 + z[j] ** 2, z[i] * z[j]
    # U needs several series and several periods. Without periods, the model's own error is all.
    has_time = bool(np.ptp(steps.periods))
    is_possible = np.array(
        [has_time and not same_series.all(), has_time and (gaps == 0).any(), True]
    )

    def law_of(values: Floats) -> PathLaw:
        weights = values[:3] * is_possible
        shares = weights * min((1 - _LEAST_OWN_SHARE) / max(weights.sum(), 1e-12), 1)
        return PathLaw(kind, shares, float(values[3] ** 2), float(values[4]))

    def loss(values: Floats) -> float:
        law = law_of(values)
        lasting, passing, own = law.shares
        fading = np.exp(-law.rate * gaps - law.power * log_ratios)
        r = reliability * ((lasting + own * same_series) * fading + passing * (gaps == 0))
        return float(np.mean(np.log1p(-(r**2)) + (squares - 2 * r * products) / (1 - r**2)))

    if not len(i):
        return PathLaw(kind, np.zeros(3), 0.0, 0.0)
    bounds = [(0, 1), (0, 1), (0, 1), (0, np.sqrt(_FASTEST_RATE)), (0, 1)]
    law = law_of(minimize(loss, np.array([0.1, 0.1, 0.3, 0.3, 0.2]), bounds=bounds).x)
    common = 0.0 if kind == USUAL or not anywhere.size else np.mean(z[anywhere].prod(axis=0))
    return PathLaw(
        kind, law.shares, law.rate, law.power, float(np.clip(common / reliability, 0, 1))
    )


def _latest_rows(steps: Steps) -> Indices:
    # Hashes are in no order, so the first series are a random sample.
    rows = np.flatnonzero(codes_of(steps.series) < _MOST_SERIES)
    return np.sort(rows[np.argsort(-steps.periods[rows], kind="stable")[:_MOST_ROWS]])


def _pairs(groups: Indices, keys: Floats, lags: tuple[int, ...]) -> Indices:
    """Return pairs of rows of one group, (2, m), that lie so far apart in the order of the keys."""
    order = np.lexsort([keys, groups])
    pairs = np.hstack([[order[:-lag], order[lag:]] for lag in lags])
    pairs = pairs[:, groups[pairs[0]] == groups[pairs[1]]]
    return pairs[:, spread_sample(pairs.shape[1], _MOST_PAIRS)]
