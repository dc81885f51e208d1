"""Rows that are meant to be held out are, or a warning says that they are not."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.signal import lfilter
from skchepan._checks.duplicates import find_originals
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor
from toys import FirstColumn, covered, gaussian, messy_table, widths

from skchepan import ChePANRegressor, InSampleWarning, RowOrderWarning, SetupWarning
from skchepan._checks.leakage import SeenRows
from skchepan._crossfit.fit_call import FitCall
from skchepan._crossfit.sources import source_of
from skchepan._inputs.types import UNBOUNDED

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:The estimator is biased",
    "ignore:The groups parameter is ignored",
)


def wrap(estimator, **settings):
    return ChePANRegressor(
        estimator, max_iter=5, hidden_layer_sizes=(8,), random_state=0, **settings
    )


def held_out(model, X, y, groups=None, originals=None):
    call = FitCall(X, y, None, groups, None, {})
    call.check(UNBOUNDED)
    call.originals = originals
    return source_of(model).hold_out(call, 0).sample


def counts_table(n, columns, levels, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n, columns))
    return X, rng.poisson(0.5 + X[:, 0] / levels).astype(float)


def series(n=600, lag=1):
    """Rows whose noise remembers that of `lag` rows before."""
    X, _ = gaussian(n)
    noise = np.random.default_rng(1).normal(size=n)
    return X, 3 * X[:, 0] + lfilter([0.3], [1, *[0] * (lag - 1), -0.8], noise)


def test_intervals_cover_when_every_row_comes_twice():
    X, y = gaussian(500)
    model = ChePANRegressor(DecisionTreeRegressor(random_state=0), random_state=0)
    with pytest.warns(SetupWarning, match="100% of the rows have exact duplicates.*one fold"):
        model.fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert covered(model, *gaussian(3000, seed=1)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("cv", [5, 3, KFold(4), KFold(5, shuffle=True, random_state=0)])
def test_copies_stay_out_of_training_and_share_a_cluster(cv):
    X, y = gaussian(100)
    rows = np.tile(np.arange(100), 2)
    sample = held_out(wrap(DecisionTreeRegressor(), cv=cv), X[rows], y[rows], originals=rows)
    assert not np.isclose(sample.prediction, sample.y).any()
    assert_array_equal(sample.clusters[:100], sample.clusters[100:])


def test_a_splitter_that_trains_only_on_copies_is_refused():
    X, y = gaussian(50)
    with pytest.raises(ValueError, match="repeated rows"), pytest.warns(SetupWarning):
        wrap(Ridge(), cv=KFold(2)).fit(np.tile(X, (2, 1)), np.tile(y, 2))


@pytest.mark.parametrize("kind", ["frame", "with ids", "sparse", "text"])
@pytest.mark.parametrize("rows", [np.r_[:300, :100], np.arange(300).repeat(5)])
def test_copies_are_found_in_any_table(rows, kind):
    X, y = (part.iloc[rows] if hasattr(part, "iloc") else part[rows] for part in messy_table(300))
    table = {
        "frame": X,
        "with ids": X.assign(id=np.arange(len(y))),
        "sparse": sparse.csr_array(X[["x"]].to_numpy()),
        "text": [f"item {row}" for row in rows],
    }[kind]
    with pytest.warns(SetupWarning, match="kept in one fold"):
        assert_array_equal(rows[find_originals(table, y)], rows)


def test_a_resample_is_named_but_left_alone_since_list_prices_look_the_same():
    (X, y), rows = gaussian(300), np.random.default_rng(0).choice(300, 300)
    with pytest.warns(SetupWarning, match="If they were resampled.*groups"):
        assert find_originals(X[rows], y[rows]) is None


def test_rows_that_share_a_list_price_keep_their_narrow_intervals():
    rng = np.random.default_rng(0)
    products, prices = rng.integers(60, size=(2000, 1)), rng.uniform(20, 200, 60).round()
    y = prices[products[:, 0]] * np.where(rng.uniform(size=2000) < 0.2, 0.9, 1)
    model = ChePANRegressor(DecisionTreeRegressor(), bounds=None, random_state=0).fit(products, y)
    # The discount is about 11, and a product that was held out whole would be off by about 60.
    assert widths(model, products).mean() < 20


def test_groups_turn_the_search_for_duplicates_off():
    X, y = (np.concatenate([part, part]) for part in gaussian(100))
    tree = DecisionTreeRegressor(random_state=0)
    own = wrap(tree).fit(X, y, groups=np.arange(200))
    with pytest.warns(SetupWarning, match="duplicates"):
        together = wrap(tree).fit(X, y)
    assert widths(own, X, 0.5).mean() < 0.3 * widths(together, X, 0.5).mean()


@pytest.mark.parametrize("n", [100, 3000])
@pytest.mark.parametrize(("columns", "levels"), [(1, 4), (3, 4), (6, 2), (3, 10)])
def test_rows_that_coincide_by_chance_are_neither_copies_nor_seen(n, columns, levels):
    for seed in range(5):
        X, y = counts_table(n, columns, levels, seed)
        assert find_originals(X, y) is None
        assert not SeenRows.of(X, y, False).share_in(*counts_table(n, columns, levels, seed + 5))


def test_conformalize_knows_the_rows_of_fit_in_any_order_and_dtype():
    (X, y), (new, new_y) = messy_table(3000), messy_table(300, seed=1)
    model = pickle.loads(pickle.dumps(wrap(FirstColumn()).fit(X, y)))
    model.conformalize(new, new_y)
    mixed = pd.concat([X[:300][::-1], new]).astype({"city": "category", "flag": int})
    with pytest.warns(InSampleWarning, match=r"About [45]\d% .* already seen in fit") as caught:
        model.conformalize(mixed, np.append(y[:300][::-1], new_y))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("estimator", [Ridge(), FirstColumn(), "network"])
@pytest.mark.parametrize("lag", [1, 7])
def test_serial_errors_warn_until_the_folds_are_consecutive(estimator, lag):
    X, y = series(1500, lag)
    with pytest.warns(RowOrderWarning, match=r"time order.*cv=KFold\(5\)") as caught:
        wrap(estimator).fit(X, y)
    assert {w.filename for w in caught if w.category is RowOrderWarning} == {__file__}
    wrap(estimator, cv=KFold(5)).fit(X, y)


def test_drift_that_the_black_box_memorises_is_found_by_a_trial():
    rng, day = np.random.default_rng(0), np.arange(600)
    y = day / 50 + rng.normal(size=600)
    with pytest.warns(RowOrderWarning, match="times larger on a block"):
        wrap(DecisionTreeRegressor(min_samples_leaf=10)).fit(day[:, None], y)
    wrap(Ridge()).fit(day[:, None], y)  # A line extrapolates this trend, so nothing leaks.


@pytest.mark.parametrize("estimator", [Ridge(), DecisionTreeRegressor(max_depth=4), "network"])
@pytest.mark.parametrize("by", ["y", "number", "category"])
def test_sorted_tables_are_not_taken_for_series(estimator, by):
    X, y = gaussian(600)
    X[:, 2] = (4 * X[:, 2]).astype(int)
    y += np.sin(6 * X[:, 0]) + X[:, 2] % 2
    order = np.argsort({"y": y, "number": X[:, 0], "category": X[:, 2]}[by], kind="stable")
    with warnings.catch_warnings(record=True, action="always") as caught:
        wrap(estimator).fit(X[order], y[order])
    assert RowOrderWarning not in {each.category for each in caught}


@pytest.mark.parametrize("estimator", [Ridge(), FirstColumn(), "network"])
@pytest.mark.parametrize("cv", [KFold(3), KFold(10), TimeSeriesSplit(3)])
def test_the_networks_validation_follows_a_splitter(estimator, cv):
    clusters = held_out(wrap(estimator, cv=cv), *gaussian(120), np.arange(120) // 2).clusters
    assert np.count_nonzero(np.diff(clusters)) + 1 == len(set(clusters)) <= cv.get_n_splits() + 1


def test_a_splitter_that_cannot_split_is_named_where_nothing_is_cross_fitted():
    with pytest.warns(SetupWarning, match="cv cannot split these rows.*groups"):
        wrap(FirstColumn(), cv=GroupKFold()).fit(*gaussian(100))


def test_folds_that_leak_give_no_advice_on_the_anchor():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=1200), np.arange(1200)])
    y = 3 * X[:, 0] + 2 * rng.normal(size=8).repeat(150) + rng.normal(size=1200)
    with pytest.warns(RowOrderWarning) as caught:
        ChePANRegressor(FirstColumn(), random_state=0).fit(X, y)
    assert [each.category for each in caught] == [RowOrderWarning]
