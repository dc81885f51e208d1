import pickle

import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from toys import FirstColumn, barely_trained, covered, gaussian, messy_table, small, widths
from xgboost import XGBRegressor

from skchepan import ChePANRegressor

NUMERIC, NATIVE = ["x", "flag"], ["x", "flag", "kind", "gappy"]
BLACK_BOXES = {
    "forest": (RandomForestRegressor(20, random_state=0), [*NUMERIC, "gappy"]),
    "xgboost": (XGBRegressor(n_estimators=20, enable_categorical=True, n_jobs=1), NATIVE),
    "lightgbm": (LGBMRegressor(n_estimators=30, verbose=-1, n_jobs=1), NATIVE),
    "catboost": (
        CatBoostRegressor(30, verbose=0, allow_writing_files=False, thread_count=1),
        [*NUMERIC, "gappy"],
    ),
    "linear": (LinearRegression(), NUMERIC),
    "pipeline": (
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["city"]), ("passthrough", ["x"])), Ridge()
        ),
        slice(None),
    ),
}


class Memoriser(RegressorMixin, BaseEstimator):
    """Predicts the mean target of the rows with the same first column, or else 0."""

    def fit(self, X, y):
        self.means_ = {key: y[X[:, 0] == key].mean() for key in set(X[:, 0])}
        return self

    def predict(self, X):
        return np.array([self.means_.get(key, 0.0) for key in X[:, 0]])


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("name", BLACK_BOXES)
def test_predictions_are_the_black_boxs_own_and_intervals_cover(name, fitted):
    template, columns = BLACK_BOXES[name]
    old, data, new = ((X.loc[:, columns], y) for X, y in map(messy_table, [600] * 3, range(3)))
    reference = clone(template).fit(*(old if fitted else data))
    expected = reference.predict(new[0])
    model = small(reference if fitted else template).fit(*data)
    assert (model.estimator_ is reference) == fitted
    assert_array_equal(model.predict(new[0]), expected)
    assert covered(model, *new) == pytest.approx(0.9, abs=0.05)


def test_black_box_is_left_byte_for_byte():
    for estimator in (Ridge(), Ridge().fit(*gaussian(50, seed=1))):
        before = pickle.dumps(estimator)
        barely_trained(estimator).fit(*gaussian(50))
        assert pickle.dumps(estimator) == before


def test_frozen_model_with_a_column_of_output():
    X, y = gaussian(100)
    column = LinearRegression().fit(X[:50], y[:50, None])
    model = barely_trained(FrozenEstimator(column)).fit(X[50:], y[50:])
    assert_array_equal(model.predict(X), column.predict(X)[:, 0])


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(4), ShuffleSplit(6, random_state=0)])
def test_any_splitter(cv):
    model = small(Ridge(), cv=cv).fit(*gaussian(1000))
    assert covered(model, *gaussian(3000, seed=1)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("estimator", "cvs"), [(Memoriser(), [5, GroupKFold(3)]), (FirstColumn(0.0), [5])]
)
def test_groups_leak_neither_into_the_folds_nor_into_early_stopping(estimator, cvs):
    def clustered(count, seed):
        rng, groups = np.random.default_rng(seed), np.arange(count).repeat(10)
        X = rng.uniform(size=(count, 5))[groups]
        return X, rng.normal(size=count)[groups] + 0.01 * rng.normal(size=len(X)), groups

    X, y, groups = clustered(150, seed=0)
    model = ChePANRegressor(estimator, statistic=None, entities=None, random_state=0)
    new = clustered(400, seed=1)[:2]
    shuffled = KFold(5, shuffle=True, random_state=0)
    assert covered(model.set_params(cv=shuffled).fit(X, y), *new) < 0.6
    for cv in cvs:
        model.set_params(cv=cv).fit(X, y, groups=[f"g{group}" for group in groups])
        assert covered(model, *new) > 0.83


@pytest.mark.parametrize("estimator", [Ridge(), FirstColumn(), "network"])
def test_rows_of_zero_weight_have_no_effect(estimator):
    X, y = gaussian(150)
    weights = np.arange(150) % 3
    kept = weights > 0
    model = barely_trained(estimator)
    expected = model.fit(X[kept], y[kept], weights[kept]).predict_interval(X)
    model.fit(np.where(kept[:, None], X, 1e6), np.where(kept, y, -1e6), weights)
    assert_array_equal(model.predict_interval(X), expected)


def test_weights_shape_the_distribution():
    rng = np.random.default_rng(0)
    X, wide = rng.uniform(size=(2000, 1)), np.arange(2000) % 2 == 0
    y = 3 * X[:, 0] + np.where(wide, 5, 1) * rng.normal(size=2000)
    model = small(FirstColumn()).fit(X, y, np.where(wide, 1e-4, 1))
    assert widths(model, X).mean() == pytest.approx(2 * 1.645, rel=0.1)


def test_weights_reach_the_last_step_of_a_pipeline_or_warn():
    X, y = gaussian(100)
    weights, pipeline = 1 + 9 * X[:, 2], make_pipeline(StandardScaler(), Ridge())
    model = barely_trained(pipeline).fit(X, y, weights)
    assert_array_equal(
        model.predict(X), pipeline.fit(X, y, ridge__sample_weight=weights).predict(X)
    )
    with pytest.warns(UserWarning, match="KNeighborsRegressor does not accept sample_weight"):
        barely_trained(KNeighborsRegressor()).fit(X, y, weights)


def test_fit_parameters_reach_the_black_box():
    X, y = gaussian(200)
    booster = XGBRegressor(early_stopping_rounds=2, n_jobs=1)
    params = {"eval_set": [gaussian(200, seed=1)], "verbose": False}
    model = barely_trained(booster).fit(X, y, **params)
    assert_array_equal(model.predict(X), booster.fit(X, y, **params).predict(X))
