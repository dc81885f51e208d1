"""Boosters that are no scikit-learn models take every table that they take alone."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from toys import barely_trained, gaussian

from skchepan._blackbox import black_box

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:Converting data to scipy",
    "ignore:statistic='mean' is obeyed",
)

(X, y), (NEW, NEW_Y) = gaussian(120), gaussian(120, seed=1)

NAMES = ["x", "noise", "idle"]

TABLES = {
    "array": lambda rows: rows,
    "frame": lambda rows: pd.DataFrame(rows, columns=NAMES),
    "polars": lambda rows: pl.DataFrame(rows, schema=NAMES),
    "categories": lambda rows: pd.DataFrame(
        {"x": rows[:, 0], "kind": pd.Categorical(np.where(rows[:, 0] > 0.5, "b", "a"))}
    ),
    "csr": lambda rows: sparse.csr_matrix(rows * (rows > 0.3)),
    "csc array": lambda rows: sparse.csc_array(rows * (rows > 0.3)),
    "coo": lambda rows: sparse.coo_matrix(rows * (rows > 0.3)),
}


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        (kind, form)
        for kind in ("gbtree", "gblinear", "lightgbm")
        for form in TABLES
        if (kind, form) != ("gblinear", "categories")
    ],
)
def test_native_boosters(kind, form):
    old, new = TABLES[form](X), TABLES[form](NEW)
    if kind == "lightgbm":
        data = lightgbm.Dataset(old.tocsr() if sparse.issparse(old) else old, y)
        booster = lightgbm.train({"verbose": -1, "num_threads": 1, "learning_rate": 0.5}, data, 4)
        expected = booster.predict(new)
    else:
        data = xgboost.DMatrix(old, y, enable_categorical=True)
        booster = xgboost.train({"booster": kind, "nthread": 1}, data, 4)
        expected = booster.predict(xgboost.DMatrix(new, enable_categorical=True))
    assert_array_equal(black_box.predict(booster, new), expected)
    if form in ("categories", "coo"):
        model = barely_trained(booster, statistic="mean").fit(new, NEW_Y)
        assert_allclose(model.predict_distribution(new).mean(), expected, atol=1e-4)
