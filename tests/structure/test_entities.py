"""Rows of an unseen entity are wider. Those of known ones stay tight."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor
from toys import FirstColumn, barely_trained, covered, small, widths

from skchepan import ChePANRegressor, diagnostics

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")


def houses(count, sales, seed):
    """No column names a house, but its fixed features repeat."""
    rng = np.random.default_rng(seed)
    house = rng.permutation(np.arange(count).repeat(sales))
    X = np.column_stack([rng.normal(size=(count, 3))[house], rng.uniform(size=len(house))])
    return X, X[:, 0] + 0.5 * rng.normal(size=count)[house] + 0.15 * rng.normal(size=len(X)), house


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
    # A fitted tree takes all unseen shops for one known shop, whose own effect moves the coverage.
    slack = 0.09 if tree and fitted else 0.05
    assert covered(model, X[2400:], y[2400:]) == pytest.approx(0.9, abs=slack)
    assert b"s17" not in pickle.dumps(model._model.structure)


def test_an_entity_at_most_doubles_the_fits_and_none_costs_nothing():
    Counted.fits.clear()
    assert barely_trained(Counted(), cv=5).fit(SOLD, PRICES).key_columns_
    assert 6 < len(Counted.fits) <= 12
    Counted.fits.clear()
    model = barely_trained(Counted(), cv=5, time=None, entities=None).fit(SOLD, PRICES)
    assert (model.key_columns_, len(Counted.fits)) == ([], 6)


def test_ids_that_look_like_years_still_name_entities():
    rng = np.random.default_rng(0)
    shop = 2 * rng.integers(45, size=900)
    y = rng.normal(0, 3, 90)[shop] + rng.normal(size=900)
    model = barely_trained(DecisionTreeRegressor(), cv=5).fit(2000 + shop[:, None], y)
    known, new = widths(model, np.array([[2040], [2041]]))
    assert new > 2 * known


def shops(chosen, count, seed):
    """A shop's level has a standard deviation of 3, and the noise one of 1."""
    rng = np.random.default_rng(seed)
    shop, x = rng.choice(chosen, count), rng.normal(size=count)
    return shop, x, np.random.default_rng(9).normal(0, 3, 900)[shop] + x + rng.normal(size=count)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_one_hot_block_is_one_entity_and_all_zeros_a_new_one(form):
    def table(chosen, seed):
        shop, x, y = shops(chosen, 1200, seed)
        return form(np.column_stack([x, shop[:, None] == np.arange(50)])), y

    model = small(Ridge()).fit(*table(50, seed=0))
    assert model.key_columns_ == list(range(1, 51))
    assert covered(model, *table(50, seed=1)) == pytest.approx(0.9, abs=0.04)
    assert covered(model, *table(np.arange(50, 900), seed=2)) == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("order", [["shop", "price", "x"], ["price", "x", "shop"]])
def test_the_id_is_the_entity_and_not_its_price_in_any_order(order):
    shop, x, y = shops(40, 1000, seed=0)
    X = pd.DataFrame({"shop": shop, "price": np.sin(shop) + 2, "x": x})[order]
    assert barely_trained(DecisionTreeRegressor(), cv=5).fit(X, y).key_columns_ == ["shop"]


def test_a_measurement_whose_values_repeat_is_no_entity():
    area, x, y = shops(200, 1500, seed=0)
    model = barely_trained(DecisionTreeRegressor(), cv=5).fit(np.c_[area, x], y + area / 10)
    assert model.key_columns_ == []


def test_groups_for_totals_leave_known_entities_tight():
    shop, x, y = shops(50, 1500, seed=0)
    model = small(DecisionTreeRegressor(min_samples_leaf=8, random_state=0))
    model.fit(np.c_[shop, x], y, groups=np.arange(1500) // 15)
    known, unseen = (widths(model, np.c_[shop + shift, x]).mean() for shift in (0, 0.5))
    assert known < 6
    assert unseen > 9


def test_a_stated_entity_that_the_fitted_model_does_not_take():
    shop, x, y = shops(60, 1500, seed=0)
    X = pd.DataFrame({"x": x, "shop": shop.astype(str)})
    deployed = Ridge().fit(X[["x"]], y)
    model = pickle.loads(pickle.dumps(small(deployed, entities="shop").fit(X, y)))
    assert_array_equal(model.predict(X), deployed.predict(X[["x"]]))
    shop, x, y = shops(np.arange(60, 900), 1500, seed=1)
    new = pd.DataFrame({"x": x, "shop": shop.astype(str)})
    assert covered(model, new, y) == pytest.approx(0.9, abs=0.06)
    assert widths(model, X).mean() < 0.6 * widths(model, new).mean()


def test_a_model_that_knows_the_shops_that_the_spare_rows_lack_is_not_widened():
    shop, x, y = shops(300, 6000, seed=0)
    X = pd.DataFrame({"shop": [f"s{each}" for each in shop]})
    deployed = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge(0.1)).fit(
        X[1500:], (y - x)[1500:]
    )
    model = small(deployed).fit(X[:300], (y - x)[:300])
    assert widths(model, X[~np.isin(shop, shop[:300])]).mean() < 1.25 * 3.29


def test_errors_stay_in_proportion_for_a_series_larger_than_any():
    def table(sizes):
        values = sizes.repeat(100)[:, None] * np.random.default_rng(0).normal(1, 0.1, (2000, 2))
        return values[:, :1], values[:, 1]

    model = small(FirstColumn(1.0)).fit(*table(np.geomspace(1, 50, 20)))
    # Errors that stayed as large as those of the largest series would cover a quarter.
    assert 0.8 < covered(model, *table(np.full(20, 300.0))) < 0.95


def test_the_number_in_an_unseen_id_says_nothing():
    shop, x, y = shops(10, 500, seed=0)
    model = barely_trained(FirstColumn(1), entities=1).fit(np.column_stack([x, shop]), y + 3 * shop)
    near, far = model.predict_interval(np.array([[0, 10], [0, 1000]]))
    assert_allclose(near, far)
