"""Numbers that are categories in a frame, and plain numbers in an array."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from toys import barely_trained
from xgboost import XGBRegressor

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:X .* feature names"
)

rng = np.random.default_rng(0)
x, CODES = rng.normal(size=300), rng.integers(4, size=300)
Y = x + 2 * CODES + rng.normal(size=300)
LIGHTGBM = LGBMRegressor(n_estimators=10, verbose=-1, n_jobs=1)
XGBOOST = XGBRegressor(n_estimators=10, enable_categorical=True, n_jobs=1)
ONE_HOT = make_pipeline(make_column_transformer((OneHotEncoder(), [1])), Ridge())


def frame(stores):
    return pd.DataFrame({"x": x, "store": pd.Categorical(stores)})


@pytest.mark.parametrize("estimator", [LIGHTGBM, XGBOOST])
def test_an_array_is_refused_where_the_black_box_would_read_other_codes(estimator):
    X = frame(10 * CODES + 1)
    model = barely_trained(estimator).fit(X, Y)
    arrays = [X.to_numpy(float), np.column_stack([x, CODES])]
    # XGBoost 3.0 knows a category only by its code, so it reads the second array rightly.
    for array in (
        arrays[:1] if estimator is XGBOOST and xgboost.__version__[:4] == "3.0." else arrays
    ):
        with pytest.raises(ValueError, match="'store' of X held categories in a frame"):
            model.predict_interval(array)


def test_so_is_a_categorical_after_an_array():
    X = frame(10 * CODES + 1)
    with pytest.raises(ValueError, match=r"'store' of X .* is now a Categorical"):
        barely_trained(LIGHTGBM).fit(X.to_numpy(float), Y).predict_interval(X)


@pytest.mark.parametrize(
    ("estimator", "stores"), [(LIGHTGBM, CODES), (XGBOOST, CODES), (ONE_HOT, 10 * CODES + 1)]
)
def test_an_array_that_the_black_box_reads_alike_is_served(estimator, stores):
    X = frame(stores)
    model = barely_trained(estimator).fit(X, Y)
    assert_allclose(model.predict_interval(X.to_numpy(float)), model.predict_interval(X))


def test_a_word_that_the_users_pipeline_accepts_is_served():
    X = pd.DataFrame({"x": x, "size": CODES + x**2})
    clean = FunctionTransformer(lambda X: X.apply(pd.to_numeric, errors="coerce").fillna(0))
    model = barely_trained(make_pipeline(clean, Ridge())).fit(X, Y)
    gappy = X.assign(size=X["size"].mask(X.index == 3))
    wordy = gappy.astype({"size": object}).fillna("see notes")
    assert_allclose(model.predict_interval(wordy), model.predict_interval(gappy))
