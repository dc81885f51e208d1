"""An unfitted black box is trained as its user would have, and a fitted one is left alone."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import StackingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from toys import barely_trained, gaussian

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

X, y = gaussian(120)


def catboost(**settings):
    return CatBoostRegressor(5, verbose=0, allow_writing_files=False, thread_count=1, **settings)


class Plain(RegressorMixin, BaseEstimator):
    """Keeps what it learns under a name with no trailing underscore."""

    def fit(self, X, y):
        self.inner = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)


class Placeholder(Plain):
    def __init__(self):
        self.inner = self.coef_ = None


class BuiltEarly(Plain):
    def __init__(self):
        self.inner = Ridge()

    def fit(self, X, y):
        self.inner.fit(X, y)
        return self


class FitsItsParameter(BuiltEarly):
    def __init__(self, inner):
        self.inner = inner


class AltersItsParameter(Plain):
    def __init__(self, sizes=(1,)):
        self.sizes = list(sizes)


class Overwrites(Plain):
    def fit(self, X, y):
        X *= 100
        return super().fit(X, y)

    def predict(self, X):
        X *= 100
        return super().predict(X)


class Copies(Overwrites):
    def fit(self, X, y):
        return super().fit(X.copy(), y)

    def predict(self, X):
        return super().predict(X.copy())


TEMPLATES = {
    "plain": Plain,
    "placeholder": Placeholder,
    "built early": BuiltEarly,
    "not clonable": AltersItsParameter,
    "pipeline": lambda: make_pipeline(StandardScaler(), Ridge()),
    "process": lambda: GaussianProcessRegressor(alpha=1),
    "piped process": lambda: make_pipeline(StandardScaler(), GaussianProcessRegressor(alpha=1)),
    "stack": lambda: StackingRegressor([("ridge", Ridge())], cv=2),
    "catboost": lambda: catboost(cat_features=[]),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_unfitted_models_are_trained_and_fitted_ones_kept(name):
    make = TEMPLATES[name]
    assert_array_equal(
        clone(barely_trained(make())).fit(X, y).predict(X), make().fit(X, y).predict(X)
    )
    fitted = make().fit(*gaussian(60, seed=1))
    for given in (fitted, FrozenEstimator(fitted)):
        assert clone(barely_trained(given, seen=False)).fit(X, y).estimator_ is fitted


def test_a_model_that_may_be_fitted_is_not_retrained_in_silence():
    fitted = FitsItsParameter(Ridge()).fit(*gaussian(60, seed=1))
    with pytest.raises(ValueError, match=r"as a trained model does.*FrozenEstimator"):
        barely_trained(fitted).fit(X, y)
    assert barely_trained(FrozenEstimator(fitted)).fit(X, y).estimator_ is fitted


def test_y_keeps_its_type_and_index():
    class Aligned(Plain):
        def fit(self, X, y):
            assert y.index.equals(X.index)
            assert y.dtype == int
            return super().fit(X, y)

    frame = pd.DataFrame(X, index=np.random.default_rng(0).permutation(120))
    counts = pd.Series((10 * y).astype(int), index=frame.index)
    expected = Ridge().fit(frame, counts).predict(frame)
    assert_array_equal(barely_trained(Aligned()).fit(frame, counts).predict(frame), expected)


def test_a_pairwise_model_must_be_fitted():
    kernel = X @ X.T
    with pytest.raises(ValueError, match=r"precomputed kernel.*pass it fitted"):
        barely_trained(KernelRidge(kernel="precomputed")).fit(kernel, y)
    fitted = KernelRidge(kernel="precomputed").fit(kernel[:40, :40], y[:40])
    tuned = GridSearchCV(barely_trained(fitted), {"degree": [3]}, cv=2).fit(
        kernel[40:, :40], y[40:]
    )
    assert_array_equal(tuned.predict(kernel[:, :40]), fitted.predict(kernel[:, :40]))


def test_a_native_booster():
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(*gaussian(500, seed=1)), 10)
    assert_array_equal(
        barely_trained(booster).fit(X, y).predict(X), booster.predict(xgboost.DMatrix(X))
    )


def test_unsorted_word_counts_are_left_alone():
    words = np.random.default_rng(0).integers(300, size=(120, 20))
    counts = CountVectorizer().fit_transform(" ".join(f"w{i}" for i in row) for row in words)
    data, indices = counts.data.copy(), counts.indices.copy()
    barely_trained(Ridge(100)).fit(counts, y).predict_interval(counts)
    assert_array_equal(counts.data, data)
    assert_array_equal(counts.indices, indices)


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("table", [np.array, pd.DataFrame])
def test_a_black_box_that_works_in_place_changes_nothing(table, fitted):
    intervals, new = [], table(X.copy())
    for box in (Copies(), Overwrites()):
        box = box.fit(*gaussian(60, seed=1)) if fitted else box
        intervals.append(barely_trained(box).fit(table(X.copy()), y).predict_interval(new))
    assert_allclose(*intervals)
    assert_array_equal(new, X)


def test_only_the_refit_gets_the_users_own_fit_arguments():
    class Logs(Plain):
        def fit(self, X, y, log):
            assert log == {}
            log["rows"] = len(y)
            return super().fit(X, y)

    log = {}
    barely_trained(Logs()).fit(X, y, log=log)
    assert log == {"rows": 120}


def test_an_error_in_a_fold_blames_cross_fitting():
    towns = np.array(["hamlet"] + ["town"] * 119)[:, None]
    with pytest.raises(ValueError, match="fold of cross-fitting"):
        barely_trained(make_pipeline(OneHotEncoder(), Ridge())).fit(towns, y)
