"""The default black box, and black boxes that know their own uncertainty."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.pipeline import make_pipeline
from toys import FirstColumn, barely_trained, gaussian, messy_table, small, widths


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_the_default_learns_from_words_dates_and_many_categories(form):
    X, y = messy_table(900)
    X["code"] = pd.Categorical(np.arange(900) % 300).rename_categories(str)
    truth = 3 * X["x"] + 4 * (X["city"] == "calm") + 4 * (X["day"] > "2025")
    y += (truth - 3 * X["x"]).to_numpy()
    model = barely_trained(None, time=None, entities=None).fit(form(X[:700]), y[:700], np.ones(700))
    model = pickle.loads(pickle.dumps(model))
    assert np.abs(model.predict(form(X[700:])) - truth[700:]).mean() < 0.7
    assert_array_equal(model.predict(form(X[X.columns[::-1]])), model.predict(form(X)))


def test_plain_numbers_get_the_plain_booster():
    X, y = gaussian(200)
    expected = HistGradientBoostingRegressor().fit(X, y).predict(X)
    assert_array_equal(barely_trained(None).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("form", ["unfitted", "fitted", "in a pipeline"])
def test_the_width_follows_a_gaussian_process_into_a_hole(form):
    rng = np.random.default_rng(0)
    X = rng.choice([0, 7], (120, 1)) + rng.uniform(0, 3, (120, 1))
    y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, 120)
    box = GaussianProcessRegressor(RBF(0.8) + WhiteKernel(0.01), optimizer=None)
    box = box.fit(X[60:], y[60:]) if form == "fitted" else box
    box = make_pipeline(box) if form == "in a pipeline" else box
    model = pickle.loads(pickle.dumps(small(box).fit(X[:60], y[:60])))
    new = np.array([[1.5], [5.0]])
    stds = model.estimator_.predict(new, return_std=True)[1]
    assert widths(model, new) == pytest.approx(3.29 * stds, rel=0.4)


def test_a_standard_deviation_that_says_nothing_is_ignored():
    class Boastful(FirstColumn):
        def predict(self, X, return_std=False):
            return (super().predict(X), np.exp(8 * X[:, 2])) if return_std else super().predict(X)

    X, y = gaussian(400)
    expected = widths(barely_trained(FirstColumn()).fit(X, y), X)
    assert_array_equal(widths(barely_trained(Boastful()).fit(X, y), X), expected)


@pytest.mark.parametrize("empty", [np.nan, None, pd.NaT, pd.array([None] * 200, "string")])
def test_the_default_ignores_an_empty_column(empty):
    X, y = gaussian(200)
    model = barely_trained(None).fit(table := pd.DataFrame(X).add_prefix("x").assign(note=empty), y)
    assert_array_equal(model.predict(table), HistGradientBoostingRegressor().fit(X, y).predict(X))
