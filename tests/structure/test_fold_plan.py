"""Rows that belong together are held out together, by everything that has folds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.signal import lfilter
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from toys import FirstColumn, covered, gaussian, messy_table, small, widths

from skchepan import ChePANRegressor, RowOrderWarning, diagnostics
from skchepan._blackbox.sources import source_of
from skchepan._inputs.types import UNBOUNDED
from skchepan._sample.fit_call import FitCall
from skchepan._sample.fit_rows import FitRows
from skchepan._structure.duplicates import find_originals
from skchepan._structure.folds import FoldPlan
from skchepan._structure.stated import Stated
from skchepan._table.profile import Profile

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:The groups parameter is ignored",
)


def originals(X, y):
    return find_originals(X, y, Profile.of(X))


def wrap(estimator, **settings):
    return ChePANRegressor(
        estimator, max_iter=5, hidden_layer_sizes=(8,), random_state=0, **settings
    )


def plan_of(X, y, cv=5, groups=None):
    call = FitCall(X, y, None, groups, None, {})
    call.check(UNBOUNDED)
    return FoldPlan.of(call, cv, {}, 0, Stated())


def held_out(model, X, y, groups=None):
    return source_of(model).hold_out(plan_of(X, y, model.cv, groups)).sample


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
    model = small(DecisionTreeRegressor(random_state=0))
    assert model.fit(np.tile(X, (2, 1)), np.tile(y, 2)).n_duplicates_ == 500
    assert covered(model, *gaussian(3000, seed=1)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("cv", [5, 3, KFold(4), KFold(5, shuffle=True, random_state=0)])
def test_copies_stay_out_of_training_and_share_a_cluster(cv):
    X, y = gaussian(100)
    rows = np.tile(np.arange(100), 2)
    sample = held_out(wrap(DecisionTreeRegressor(), cv=cv), X[rows], y[rows])
    assert not np.isclose(sample.prediction, sample.y).any()
    assert_array_equal(sample.folds[:100], sample.folds[100:])


@pytest.mark.parametrize("cv", [4, KFold(4), TimeSeriesSplit(3)])
def test_every_split_keeps_the_first_column_of_groups_whole(cv):
    week = np.arange(300) // 7
    plan = plan_of(*gaussian(300), cv, np.column_stack([week, np.arange(300) % 7]))
    assert not any(set(week[train]) & set(week[test]) for train, test in plan.splits)
    for cross_fitted in (False, True):
        sample = plan.sample(cross_fitted=cross_fitted)
        assert pd.Series(sample.folds).groupby(week[sample.positions]).nunique().max() == 1


def test_groups_that_a_splitter_scatters_or_that_have_another_index_are_refused():
    X, y = gaussian(100)
    with pytest.raises(ValueError, match="cv parts the rows of a group"):
        wrap(Ridge(), cv=KFold(5)).fit(X, y, groups=np.arange(100) % 20)
    with pytest.raises(ValueError, match="index of groups differs"):
        wrap(Ridge()).fit(pd.DataFrame(X)[::-1], y, groups=pd.Series(np.arange(100) % 20))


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
    assert_array_equal(rows[originals(table, y)], rows)


def test_a_resample_is_covered_and_its_report_finds_no_fault():
    (X, y), rows = gaussian(250), np.random.default_rng(0).choice(250, 750)
    model = small(ExtraTreesRegressor(10, random_state=0))
    assert not diagnostics.report(model, X[rows], y[rows], cv=2).findings
    assert model.fit(X[rows], y[rows]).n_duplicates_ == 750 - len(set(rows))
    assert covered(model, *gaussian(2000, seed=1)) == pytest.approx(0.9, abs=0.06)


def test_rows_that_are_equal_by_nature_are_neither_copies_nor_seen():
    hour = np.arange(1440) % 24
    sun = np.sin((hour - 6) / 12 * np.pi).clip(0).round(9)
    clear, noise = np.random.default_rng(0).uniform(0.2, 1, (2, 1440))
    X, y = np.column_stack([hour, sun * clear]), sun * clear * noise
    assert originals(X, y) is None
    assert not FitRows.of(X, y).share_in(X[sun == 0], y[sun == 0])
    assert FitRows.of(X, y).share_in(X, y) > 0.9


def test_rows_that_share_a_list_price_keep_their_narrow_intervals():
    rng = np.random.default_rng(0)
    products, prices = rng.integers(60, size=(2000, 1)), rng.uniform(20, 200, 60).round()
    y = prices[products[:, 0]] * np.where(rng.uniform(size=2000) < 0.2, 0.9, 1)
    model = small(DecisionTreeRegressor(), bounds=None).fit(products, y)
    # The discount is about 11, and a product that was held out whole would be off by about 60.
    assert widths(model, products).mean() < 20


def test_groups_turn_the_search_for_duplicates_off():
    X, y = (np.concatenate([part, part]) for part in gaussian(100))
    tree = DecisionTreeRegressor(random_state=0)
    own = wrap(tree).fit(X, y, groups=np.arange(200))
    together = wrap(tree).fit(X, y)
    assert widths(own, X, 0.5).mean() < 0.3 * widths(together, X, 0.5).mean()


@pytest.mark.parametrize("n", [100, 3000])
@pytest.mark.parametrize(("columns", "levels"), [(1, 4), (3, 4), (6, 2), (3, 10)])
def test_rows_that_coincide_by_chance_are_neither_copies_nor_seen(n, columns, levels):
    for seed in range(5):
        X, y = counts_table(n, columns, levels, seed)
        assert originals(X, y) is None
        assert not FitRows.of(X, y).share_in(*counts_table(n, columns, levels, seed + 5))


@pytest.mark.parametrize("method", ["conformalize", "update"])
def test_later_calls_refuse_the_rows_of_fit_in_any_order_and_dtype(method):
    (X, y), (new, new_y) = messy_table(3000), messy_table(300, seed=1)
    model = pickle.loads(pickle.dumps(wrap(FirstColumn()).fit(X, y)))
    before = getattr(model, method)(new, new_y).predict_interval(new)
    mixed = pd.concat([X[:300][::-1], new]).astype({"city": "category", "flag": int})
    with pytest.raises(ValueError, match=rf"About [45]\d% .* {method} were already seen in fit"):
        getattr(model, method)(mixed, np.append(y[:300][::-1], new_y))
    assert_array_equal(model.predict_interval(new), before)


@pytest.mark.parametrize("lag", [1, 7])
def test_serial_errors_with_no_time_get_short_blocks_unless_cv_is_stated(lag):
    X, y = series(1500, lag)
    assert wrap(Ridge()).fit(X, y).consecutive_folds_
    for _, test in plan_of(X, y).splits:
        assert [len(run) for run in np.split(test, 1 + np.flatnonzero(np.diff(test) > 1))] == [
            30
        ] * 10
    assert not plan_of(X, y, KFold(5, shuffle=True, random_state=0)).is_consecutive
    assert not wrap(Ridge(), time=None).fit(X, y).consecutive_folds_


@pytest.mark.parametrize(("with_groups", "fitted"), [(False, False), (True, False), (True, True)])
def test_the_largest_series_keeps_its_place(with_groups, fitted):
    rng, shop = np.random.default_rng(1), np.arange(12).repeat(100)
    sizes = np.append(np.linspace(10, 40, 11), 150)[shop, None]
    old, new = sizes * rng.normal(1, 0.05, (2, len(shop), 3))
    box = DecisionTreeRegressor(min_samples_leaf=10, random_state=0)
    model = small(box.fit(old[:, :2], old[:, 2]) if fitted else box, seen=fitted or "auto")
    model.fit(old[:, :2], old[:, 2], groups=shop if with_groups else None)
    assert model.predict(new[-100:, :2], 0.5).mean() == pytest.approx(150, abs=3)
    assert covered(model, new[-100:, :2], new[-100:, 2]) > 0.75


@pytest.mark.parametrize("by", ["y", "number", "category"])
def test_sorted_tables_are_not_taken_for_series(by):
    X, y = gaussian(600)
    X[:, 2] = (4 * X[:, 2]).astype(int)
    y += np.sin(6 * X[:, 0]) + X[:, 2] % 2
    order = np.argsort({"y": y, "number": X[:, 0], "category": X[:, 2]}[by], kind="stable")
    order = np.roll(order, -3) if by == "y" else order  # A few rows were added after the sort.
    assert not plan_of(X[order], y[order]).is_consecutive


@pytest.mark.parametrize("fitted", [False, True])
def test_a_step_that_makes_a_lag_sees_its_rows_in_order(fitted):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"spend": rng.normal(size=1200)})
    y = 3 * X["spend"].shift(fill_value=0) + 0.5 * rng.normal(size=1200)
    lag = FunctionTransformer(lambda X: X.shift(fill_value=0))
    box = make_pipeline(lag, ExtraTreesRegressor(10, random_state=0) if fitted else Ridge())
    box = box.fit(X[:600], y[:600]) if fitted else box
    model = small(box).fit(X[:600], y[:600])
    assert model.consecutive_folds_
    # The noise alone needs 1.645, and a forest adds its own error.
    assert widths(model, X[600:]).mean() < (2.6 if fitted else 2)
    # On shuffled test rows the lag would be another row's, and the intervals would cover a third.
    assert not diagnostics.report(model, X[:600], y[:600], cv=2).findings
    with pytest.warns(RowOrderWarning, match="reads neighbouring rows"):
        wrap(box, cv=KFold(5, shuffle=True, random_state=0)).fit(X[:600], y[:600])


def test_a_categorys_encoding_does_not_give_a_folds_targets_away():
    rng = np.random.default_rng(0)
    shop = rng.integers(150, size=4000)
    X, y = (
        pd.DataFrame({"shop": shop.astype(str).astype(object) + "a"}),
        rng.normal(0, 2, 150)[shop] + rng.normal(size=4000),
    )
    box = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    model = ChePANRegressor(box, random_state=0).fit(X[:1000], y[:1000])
    assert covered(model, X[1000:], y[1000:]) > 0.87


@pytest.mark.parametrize("estimator", [Ridge(), FirstColumn(), "network"])
@pytest.mark.parametrize("cv", [KFold(3), KFold(10), TimeSeriesSplit(3)])
def test_the_networks_validation_follows_a_splitter(estimator, cv):
    clusters = held_out(wrap(estimator, cv=cv), *gaussian(120), np.arange(120) // 2).folds
    assert np.count_nonzero(np.diff(clusters)) <= cv.get_n_splits()


def test_a_splitter_that_cannot_split_is_named_where_nothing_is_cross_fitted():
    with pytest.raises(ValueError, match="groups"):
        wrap(FirstColumn(), cv=GroupKFold()).fit(*gaussian(100))


def test_a_multiindex_is_several_columns_of_groups():
    labels = np.divmod(np.arange(100), 10)
    plan = plan_of(*gaussian(100), groups=pd.MultiIndex.from_arrays(labels))
    assert_array_equal(plan.call.codes.T, labels)
