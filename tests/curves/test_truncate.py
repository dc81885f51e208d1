"""A truncated distribution is checked against the draws that fall within its range."""

import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from toys import FirstColumn, barely_trained, gaussian

X, Y = gaussian(400)
TARGETS = {
    "plain": Y,
    "zeros": Y.clip(1) - 1,
    "counts": Y.round(),
    "positive": np.exp(Y / 2),
    "total": Y,
}
LEVELS = (np.arange(40_000) + 0.5) / 40_000


@cache
def rows_of(kind):
    rows = (
        barely_trained(FirstColumn(), statistic=None)
        .fit(X, TARGETS[kind])
        .predict_distribution(X[:6])
    )
    return rows.sum(by=np.arange(6) // 2, groups=np.arange(6)) if kind == "total" else rows


@pytest.mark.parametrize("levels", [(0.3, None), (None, 0.8), (0.1, 0.95)])
@pytest.mark.parametrize("kind", TARGETS)
def test_it_is_the_distribution_of_the_draws_within_the_range(kind, levels):
    rows = rows_of(kind)
    low, high = (None if level is None else rows.quantile(level)[:, 0] for level in levels)
    high = None if high is None else high + 1
    found = pickle.loads(pickle.dumps(rows.truncate(low, high)))
    for k, draws in enumerate(rows.quantile(LEVELS)):
        draws = draws[draws > (-np.inf if low is None else low[k])]
        draws, row = draws[draws <= (np.inf if high is None else high[k])], found[k]
        middle = np.quantile(draws, 0.4, method="lower")
        assert_allclose([*row.mean(), *row.std()], [draws.mean(), draws.std()], atol=0.01)
        assert row.cdf(middle)[0] == pytest.approx(np.mean(draws <= middle), abs=0.002)
        assert row.quantile(0.4)[0, 0] == pytest.approx(middle, abs=0.01)
        assert row.crps(2.0)[0] == pytest.approx(
            np.abs(draws - 2).mean() - np.mean(draws * np.linspace(-1, 1, len(draws))), abs=0.01
        )


def test_counts_start_past_the_limit_and_can_be_summed():
    rows = rows_of("counts").truncate(0)
    assert (rows.quantile(0) == 1).all()
    total = rows.sum(groups=np.arange(6))
    assert total.quantile(0)[0, 0] == 6
    assert total.mean()[0] == pytest.approx(rows.mean().sum())


@pytest.mark.parametrize(
    ("kind", "limits"), [("zeros", (-2, -1)), ("counts", (1.2, 1.8)), ("plain", (2, 1))]
)
def test_a_range_with_no_probability_is_refused(kind, limits):
    with pytest.raises(ValueError, match="no probability in 6 row"):
        rows_of(kind).truncate(*limits)
