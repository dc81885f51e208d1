"""Rows that a time and entities join, against the closed forms of autoregressions."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from toys import FirstColumn, barely_trained, gaussian, random_walk_backtest, small

SERIES, SHARED, STEPS = 16, 0.3, np.arange(1, 9)


@cache
def forecast(memory):
    X, y, last = random_walk_backtest(61, np.ones(SERIES), shared=SHARED, memory=memory)
    old = (X["period"] <= 480).to_numpy()
    model = small("precomputed", time="period", entities="series", statistic=None)
    model.fit(X[old], y[old], y_pred=last[old])
    return model, model.predict_distribution(X[~old], y_pred=last[~old]), X[~old]


def true_correlations(memory):
    weights = np.tril(memory ** np.abs(STEPS[:, None] - STEPS))
    covariance = weights @ weights.T
    return covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))


@pytest.mark.parametrize("memory", [1.0, 0.6, 0.0], ids=["walk", "fading", "independent"])
def test_paths_and_totals_have_the_true_correlations(memory):
    (_, rows, X), truth = forecast(memory), true_correlations(memory)
    draws = rows.sample(3000, 0, groups="auto").reshape(SERIES, 8, -1)
    assert_allclose(np.mean([np.corrcoef(path) for path in draws], axis=0), truth, atol=0.12)
    assert np.corrcoef(draws[:, 3])[np.triu_indices(SERIES, 1)].mean() == pytest.approx(
        SHARED, abs=0.1
    )

    stds = rows.std().reshape(SERIES, 8)
    expected = np.sqrt(np.einsum("sh,hk,sk->s", stds, truth, stds))
    assert_allclose(rows.sum(by=X["series"]).std(), expected, rtol=0.12)
    across = SHARED * stds.sum(axis=0) ** 2 + (1 - SHARED) * (stds**2).sum(axis=0)
    assert_allclose(rows.sum(by=X["period"]).std(), np.sqrt(across), rtol=0.15)


def test_paths_survive_shuffling_clipping_and_a_pickle():
    _, rows, X = forecast(1.0)
    order = np.random.default_rng(0).permutation(len(X))
    changed = pickle.loads(pickle.dumps(rows[order].clip(-1e6)))
    found = changed.sum(by=X["series"].to_numpy()[order]).std()
    assert_allclose(found, rows.sum(by=X["series"]).std(), rtol=0.04)


def test_rows_that_are_said_to_be_independent_are():
    _, rows, X = forecast(1.0)
    found = rows.sum(by=X["series"], groups=np.arange(len(X))).std()
    assert_allclose(found, np.sqrt(rows.var().reshape(SERIES, 8).sum(axis=1)), rtol=0.06)


def test_many_series_need_no_dense_matrix():
    series, step = np.divmod(np.arange(6000), 8)
    X = pd.DataFrame({"series": pd.Categorical(series), "period": 481 + step, "horizon": 1 + step})
    rows = forecast(1.0)[0].predict_distribution(X, y_pred=np.zeros(6000))
    tracemalloc.start()
    rows.sum()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 4 / 3


def test_an_unseen_entity_s_rows_share_its_level():
    rng = np.random.default_rng(0)
    shop = rng.integers(80, size=1600)
    X, y = (
        np.column_stack([np.zeros(1600), shop]),
        2 * rng.normal(size=80)[shop] + rng.normal(size=1600),
    )
    model = small(FirstColumn(), entities=1).fit(X, y)
    known, unseen = (
        model.predict_distribution(np.tile([0, each], (10, 1))).sum().std()[0] for each in (5, 99)
    )
    assert unseen == pytest.approx(np.sqrt(400 + 10), rel=0.25)
    assert known < 8


def test_a_model_with_no_time_or_entity_still_refuses():
    rows = barely_trained(FirstColumn()).fit(*gaussian(100)).predict_distribution(gaussian(5)[0])
    with pytest.raises(ValueError, match="time or entities"):
        rows.sum()
    with pytest.raises(ValueError, match="it has neither"):
        rows.sample(groups="auto")
