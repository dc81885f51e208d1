"""The model's own error and epistemic uncertainty in a total, before and after `update`."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from toys import SMALL, FirstColumn

from skchepan import ChePANRegressor, predict_distribution


def rising(start, stop, slope=0.05):
    """Ten rows a day, on a trend that a tree cannot follow past its data."""
    day = np.arange(start, stop).repeat(10)
    return day[:, None] * 1.0, slope * day + np.random.default_rng(start).normal(size=len(day))


def total_of(model, X):
    return predict_distribution(model, X).sum(groups=np.arange(len(X)))


@pytest.fixture(scope="module")
def flat():
    tree = DecisionTreeRegressor(min_samples_leaf=50).fit(*rising(1, 200))
    return ChePANRegressor(tree, statistic="mean", time=None, **SMALL).fit(*rising(0, 200))


def test_uncertainty_past_the_data_adds_up_in_a_total(flat):
    X, y = rising(230, 258)
    total = total_of(flat, X)
    assert 0.4 < abs(y.sum() - total.mean()[0]) / total.std()[0] < 2.5
    assert total_of(flat, rising(100, 128)[0]).std() < total.std() / 8


def test_the_uncertainty_stays_with_its_rows(flat):
    X, each = np.vstack([rising(100, 110)[0], rising(240, 250)[0]]), np.arange(100)
    rows = pickle.loads(pickle.dumps(flat.predict_distribution(X))).clip(-1e6)
    for part in slice(100), np.arange(100, 200):
        assert_allclose(rows[part].sum(groups=each).std(), total_of(flat, X[part]).std(), 1e-3)
    draws = rows[100:].sample(2000, 0, groups=each).sum(axis=0)
    assert draws.std() == pytest.approx(rows[100:].sum(groups=each).std()[0], rel=0.06)


def test_the_uncertainty_passes_through_a_target_transform():
    tree = DecisionTreeRegressor(min_samples_leaf=50)
    inner = ChePANRegressor(tree, statistic="mean", time=None, **SMALL)
    model = TransformedTargetRegressor(inner, transformer=StandardScaler()).fit(*rising(0, 200))
    X, y = rising(230, 258)
    total = total_of(model, X)
    assert abs(y.sum() - total.mean()[0]) < 2.5 * total.std()[0]


def test_uncertainty_that_update_has_met_no_longer_widens_a_total(flat):
    model = copy.deepcopy(flat)
    for start in range(200, 300, 5):
        model.update(*rising(start, start + 5))
    X, y = rising(300, 305)
    total = total_of(model, X)
    assert abs(y.sum() - total.mean()[0]) < 3 * total.std()[0]
    # Each row has a noise of 1, so 50 rows that shared all their error would have 50.
    assert total.std()[0] < 40
    assert total_of(model, rising(400, 405)[0]).std() > 1.5 * total.std()


def steady(count, rng, shock=0.0):
    X = rng.uniform(size=(count, 2))
    return X, 3 * X[:, 0] + shock * rng.normal() + rng.normal(size=count)


@pytest.fixture(scope="module")
def biased():
    model = ChePANRegressor(FirstColumn(offset=-0.5), statistic="mean", **SMALL)
    return model.fit(*steady(1000, np.random.default_rng(0)))


@pytest.mark.parametrize(("shock", "widest"), [(0, 0.12), (0.5, 0.3)])
def test_after_update_a_total_carries_the_error_that_is_left(biased, shock, widest):
    model, rng, misses = copy.deepcopy(biased), np.random.default_rng(1), []
    X = steady(500, rng)[0]
    assert total_of(model, X).std() / 500 > 0.35
    for day in range(120):
        model.update(*steady(50, rng, shock))
        if day % 10 == 9:
            total = total_of(model, X)
            misses.append((total.mean() - 3 * X[:, 0].sum()) / total.std())
    assert total.std() / 500 < widest
    assert 0.3 < np.sqrt(np.mean(np.square(misses))) < 1.6


def test_one_row_of_update_leaves_the_error_of_fit(biased):
    X, y = steady(200, np.random.default_rng(1))
    updated = copy.deepcopy(biased).update(X[:1], y[:1])
    assert_allclose(total_of(updated, X).std(), total_of(biased, X).std(), rtol=0.05)
    assert_array_equal(updated.predict(X), biased.predict(X))


def test_the_noise_of_a_followed_mass_is_shared():
    def claims(count, rng):
        return rng.uniform(size=(count, 2)), 1.0 * (rng.uniform(size=count) < 0.2)

    rng, misses = np.random.default_rng(0), []
    model = ChePANRegressor(FirstColumn(0, 0.2), statistic="mean", **SMALL).fit(*claims(2000, rng))
    X = claims(1000, rng)[0]
    for day in range(120):
        model.update(*claims(20, rng))
        if day % 30 == 29:
            total = total_of(model, X)
            misses.append((total.mean() - 200) / total.std())
    # A chance that is learnt from the last 300 rows or so errs by 0.016, or 16 in this total.
    # The rows' own noise is 13.
    assert 18 < total.std() < 30
    assert np.abs(misses).max() < 3
