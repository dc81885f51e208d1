"""Rows that are later than those of `fit`, or of a newcomer, are wider. Others stay tight."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor
from toys import barely_trained, covered, gaussian, widths

from skchepan import ChePANRegressor, diagnostics
from skchepan._structure.keys import Key, entity_hashes, new_rows
from skchepan._table.hash_set import remembered

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")


def houses(count, sales, seed):
    """No column names a house, but its fixed features repeat."""
    rng = np.random.default_rng(seed)
    house = rng.permutation(np.arange(count).repeat(sales))
    X = np.column_stack([rng.normal(size=(count, 3))[house], rng.uniform(size=len(house))])
    return X, X[:, 0] + 0.5 * rng.normal(size=count)[house] + 0.15 * rng.normal(size=len(X)), house


def panel(seed, weeks=160, stores=12):
    """It is sorted by store, and a week's rows share a shock."""
    rng = np.random.default_rng(seed)
    week, store = np.tile(np.arange(weeks), stores), np.arange(stores).repeat(weeks)
    X = pd.DataFrame({"week": week, "level": rng.uniform(50, 100, stores)[store]})
    return X, X["level"].to_numpy() + 6 * rng.normal(size=weeks)[week] + 3 * rng.normal(size=len(X))


class Counted(DecisionTreeRegressor):
    fits: ClassVar = []

    def fit(self, X, y):
        self.fits.append(len(y))
        return super().fit(X, y)


(SOLD, PRICES, HOUSE), (UNSOLD, NEW_PRICES, _) = houses(350, 5, seed=0), houses(1000, 1, seed=1)


@pytest.fixture(scope="module")
def valuer():
    forest = RandomForestRegressor(15, random_state=0)
    return ChePANRegressor(forest, random_state=0).fit(SOLD[:1300], PRICES[:1300])


def test_one_model_suits_known_houses_and_new_ones(valuer):
    assert set(valuer.key_columns_) <= {0, 1, 2}
    assert covered(valuer, SOLD[1300:], PRICES[1300:]) == pytest.approx(0.9, abs=0.05)
    assert covered(valuer, UNSOLD, NEW_PRICES) == pytest.approx(0.9, abs=0.06)
    assert widths(valuer, SOLD[1300:]).mean() < 0.7 * widths(valuer, UNSOLD).mean()


def test_the_answer_survives_saving_batching_and_single_precision(valuer):
    mixed = np.vstack([SOLD[:5], UNSOLD[:5]])
    loaded, expected = pickle.loads(pickle.dumps(valuer)), widths(valuer, mixed)
    assert_allclose([widths(loaded, row[None])[0] for row in mixed], expected, rtol=1e-4)
    assert_allclose(widths(loaded, mixed.astype(np.float32)), expected, rtol=1e-3)


def test_unfamiliar_marks_the_rows_that_are_widened(valuer):
    assert not diagnostics.unfamiliar(valuer, SOLD[:1300]).any()
    assert diagnostics.unfamiliar(valuer, UNSOLD)[:, valuer.key_columns_].all()


def test_later_weeks_of_a_panel():
    coverages = []
    for seed in range(4):
        X, y = panel(seed)
        old = X["week"] < 80
        model = ChePANRegressor(DecisionTreeRegressor(min_samples_leaf=4), random_state=0)
        assert model.fit(X[old], y[old]).key_columns_ == ["week"]
        coverages.append(covered(model, X[~old], y[~old]))
        assert widths(model, X[old]).mean() < 0.8 * widths(model, X[~old]).mean()
    assert 0.82 < np.mean(coverages) < 0.98


@pytest.mark.parametrize("form", ["dates", "text", "polars", "parts"])
def test_a_time_is_found_in_any_form(form):
    X, y = panel(0)
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * X.pop("week"), "D")
    columns = {"when": when.astype(str) if form == "text" else when}
    if form == "parts":
        columns = {"year": when.dt.year, "month": when.dt.month, "day": when.dt.day}
    X, old = X.assign(**columns), (when < "2022-07-01").to_numpy()
    early, late = (pl.from_pandas(part) if form == "polars" else part for part in (X[old], X[~old]))
    level = X["level"].to_numpy()
    model = ChePANRegressor("precomputed", hidden_layer_sizes=(16,), max_iter=60, random_state=0)
    # A walk, whose level the network can learn from each week's neighbours.
    y = level + np.random.default_rng(0).normal(size=160).cumsum()[np.arange(len(y)) % 160] + y % 1
    assert model.fit(early, y[old], y_pred=level[old]).key_columns_ == list(columns)
    assert diagnostics.unfamiliar(model, late).any(axis=1).all()


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("tree", [False, True])
def test_an_unseen_category(fitted, tree):
    rng = np.random.default_rng(0)
    shop = np.append(rng.integers(60, size=2400), 60 + np.arange(600))
    X = pd.DataFrame({"shop": [f"s{i}" for i in shop]})
    y = rng.normal(0, 2, 660)[shop] + rng.normal(size=3000)
    box = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    if tree:
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        box = make_pipeline(codes, DecisionTreeRegressor(random_state=0))
    box = box.fit(X[:800], y[:800]) if fitted else box
    model = ChePANRegressor(box, random_state=0).fit(X[800:1600], y[800:1600])
    assert covered(model, X[1600:2400], y[1600:2400]) == pytest.approx(0.9, abs=0.05)
    assert 0.8 < covered(model, X[2400:], y[2400:]) < 0.99
    assert b"s17" not in pickle.dumps(model._model.keys)


def test_a_row_number_costs_no_fit_and_a_key_at_most_doubles_them():
    X, y = gaussian(600)
    Counted.fits.clear()
    model = barely_trained(Counted(), cv=5).fit(np.column_stack([X, np.arange(600)]), y)
    assert (model.key_columns_, len(Counted.fits)) == ([], 6)
    Counted.fits.clear()
    assert barely_trained(Counted(), cv=5).fit(SOLD, PRICES).key_columns_
    assert 6 < len(Counted.fits) <= 12


def test_a_trend_that_the_black_box_follows_widens_nothing():
    day = np.arange(600)[:, None]
    y = day[:, 0] / 50 + np.random.default_rng(0).normal(size=600)
    assert barely_trained(Ridge()).fit(day, y).key_columns_ == []
    assert barely_trained(DecisionTreeRegressor(min_samples_leaf=10)).fit(day, y).key_columns_ == [
        0
    ]


def test_groups_and_a_splitter_turn_the_guess_off():
    tree = DecisionTreeRegressor(random_state=0)
    for model in (
        barely_trained(tree).fit(SOLD, PRICES, groups=HOUSE),
        barely_trained(tree, cv=KFold(2)).fit(SOLD, PRICES),
    ):
        assert_array_equal(model.key_columns_, [])


def test_ids_that_look_like_years_still_name_entities():
    rng = np.random.default_rng(0)
    shop = 2 * rng.integers(45, size=900)
    y = rng.normal(0, 3, 90)[shop] + rng.normal(size=900)
    model = barely_trained(DecisionTreeRegressor(), cv=5).fit(2000 + shop[:, None], y)
    known, new = widths(model, np.array([[2040], [2041]]))
    assert new > 2 * known


def test_a_later_year_is_widened_as_later_and_not_as_a_newcomer():
    time = Key([0], ["number"], np.array([2020.0]), None)
    entity = Key(
        [0], ["number"], None, remembered(entity_hashes(np.array([[2020.0]]), 0, "number"))
    )
    later, unseen = new_rows([time, entity], np.array([[2019.0], [2020.0], [2021.0]]))
    assert (later.tolist(), unseen.tolist()) == ([False, False, True], [True, False, False])
