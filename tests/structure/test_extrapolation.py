"""Rows past the range of the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor
from toys import SMALL, covered, widths

from skchepan import ChePANRegressor, metrics


def houses(n, sizes=(50, 150), seed=0):
    """The columns are the size, a row counter and noise."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.uniform(*sizes, n), rng.permutation(n), rng.normal(size=n)])
    return X, 2 * X[:, 0] + 15 * rng.normal(size=n)


@pytest.fixture(scope="module")
def tree():
    return DecisionTreeRegressor(min_samples_leaf=30).fit(*houses(1000, seed=9))


@pytest.fixture(scope="module")
def around_tree(tree):
    return ChePANRegressor(tree, statistic="mean", **SMALL).fit(*houses(500))


@pytest.mark.parametrize("sizes", [(150, 200), (0, 50)])
def test_the_fan_opens_where_a_tree_goes_flat(around_tree, sizes):
    X, y = houses(1000, sizes, seed=1)
    # Intervals of the old width would cover a quarter.
    assert covered(around_tree, X, y) > 0.85
    assert_allclose(around_tree.predict_distribution(X).mean(), around_tree.predict(X), atol=1e-6)


def test_columns_that_do_not_matter_change_nothing_past_their_range(around_tree):
    X = houses(50, (60, 140), seed=1)[0]
    near, far = X * [1, 0, 0] + [0, 1000, 5], X * [1, 0, 0] + [0, 1e6, 1e6]
    assert_array_equal(around_tree.predict_interval(near), around_tree.predict_interval(far))


def test_a_black_box_that_follows_the_trend_is_not_punished():
    line = LinearRegression().fit(*houses(1000, seed=9))
    model = ChePANRegressor(line, **SMALL).fit(*houses(500))
    inside, outside = (widths(model, houses(200, sizes)[0]) for sizes in [(50, 150), (150, 200)])
    assert outside.mean() < 1.15 * inside.mean()


def test_widths_grow_steadily_and_then_stop(around_tree):
    sizes = np.array([150, 151, 160, 200, 1e4, 1e30])
    spans = widths(around_tree, np.column_stack([sizes, np.ones((6, 2))]))
    assert (np.diff(spans) >= 0).all()
    assert spans[1] < 1.05 * spans[0]
    assert spans[-1] < 15 * houses(500)[1].std()


def test_bounds_and_masses_hold_past_the_data():
    X, y = houses(1000)
    y = (y - 180).clip(0)
    model = ChePANRegressor(
        DecisionTreeRegressor(min_samples_leaf=30), statistic="mean", **SMALL
    ).fit(X, y)
    far = np.vstack([houses(20, sizes)[0] for sizes in [(-200, 0), (200, 400)]])
    rows = model.predict_distribution(far)
    assert_array_equal(rows.ppf(0), 0)
    assert rows.pmf(0)[:20].min() > 0.8
    assert_allclose(rows[20:].mean(), model.predict(far[20:]), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_is_often_zero_widens_at_its_noisy_end(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(300, 3))
    sizes = 20 + 200 * X[:, 0]
    y = (rng.uniform(size=300) < 0.3) * rng.gamma(8, sizes / 8)
    model = ChePANRegressor("precomputed", statistic=None, **SMALL).fit(X, y, y_pred=0.3 * sizes)
    near, far = model.predict_quantiles([[1, 0.5, 0.5], [5, 0.5, 0.5]], 0.99, y_pred=[66, 66])
    assert far > 2 * near


@pytest.mark.parametrize("counter", ["id", "load time"])
@pytest.mark.parametrize("keys", ["names", "codes", "two columns", "a rare flag", "a number"])
def test_a_counter_gets_no_credit_for_what_the_export_was_sorted_by(counter, keys):
    rng = np.random.default_rng(0)

    def export(count, first):
        store, shelf = rng.integers(6, size=(2, count))
        size, rare = rng.uniform(size=count), rng.uniform(size=count) < 0.1
        X, mean = {
            "names": ({"store": np.array(list("abcdef"))[store]}, store**2.0),
            "codes": ({"store": store}, np.array([0, 9, 2, 12, 5, 20.0])[store]),
            "two columns": ({"a": store.astype(str), "b": shelf.astype(str)}, store**2.0 + shelf),
            "a rare flag": ({"rare": rare}, 10.0 * rare),
            "a number": ({"size": size}, 20 * size**3),
        }[keys]
        X = pd.DataFrame(X).assign(mean=mean)
        X = X if first else X.sort_values(list(X))
        X["counter"] = first + np.arange(count)
        if counter == "load time":
            X["counter"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(X["counter"], "s")
        mean = X.pop("mean").to_numpy()
        return X, mean + rng.normal(size=count), mean

    X, y, mean = export(600, 0)
    model = ChePANRegressor("precomputed", **SMALL).fit(X, y, y_pred=mean)
    X, _, mean = export(300, 5000)
    assert np.median(np.diff(model.predict_interval(X, 0.9, y_pred=mean))) < 1.3 * 3.29


def test_a_trend_in_time_counts_beside_categories():
    rng = np.random.default_rng(0)

    def days(first):
        day, store = first + np.arange(600), rng.integers(6, size=600)
        X = pd.DataFrame({"day": day, "store": store.astype(str)})
        # The black box goes flat after the last day that it saw.
        return X, 0.02 * day + store + rng.normal(size=600), 0.02 * day.clip(max=600) + store

    X, y, point = days(0)
    model = ChePANRegressor("precomputed", statistic="mean", **SMALL).fit(X, y, y_pred=point)
    X, y, point = days(600)
    assert metrics.picp(y, model.predict_interval(X, 0.9, y_pred=point)) > 0.9


@pytest.mark.parametrize("statistic", ["mean", None])
def test_a_black_box_that_runs_away_where_the_target_is_flat_is_widened(statistic):
    rng = np.random.default_rng(0)
    X, y = np.append(rng.uniform(-1, 1, 300), rng.uniform(1.6, 2, 300)), rng.normal(size=600)
    X, point = X[:, None], 0.5 * X**8
    model = ChePANRegressor("precomputed", statistic=statistic, **SMALL)
    model.fit(X[:300], y[:300], y_pred=point[:300])
    assert point[300:].min() > 20
    assert metrics.picp(y[300:], model.predict_interval(X[300:], y_pred=point[300:])) > 0.9


@pytest.mark.filterwarnings("ignore::skchepan.SetupWarning")
@pytest.mark.parametrize("seed", [1, 2])
def test_a_polynomial_that_ran_away_in_its_own_folds_is_still_widened(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(200, 1)), 3 + rng.normal(size=200)
    model = ChePANRegressor(make_pipeline(PolynomialFeatures(9), LinearRegression()), **SMALL)
    past = np.array([[X.min() - 0.6], [X.max() + 0.6]])
    assert np.abs(model.fit(X, y).predict(past) - 3).max() > 15
    assert covered(model, past, 3, 0.95) == 1
