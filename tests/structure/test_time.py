"""Rows that are later than those of `fit` get the errors that backtests show."""

from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from toys import barely_trained, covered, gaussian, random_walk_backtest, small, widths

from skchepan import diagnostics
from skchepan._structure.clock import Clock

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")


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


def test_later_weeks_of_a_panel_are_covered_and_known_ones_stay_tight():
    coverages = []
    for seed in range(3):
        X, y = panel(seed)
        old = X["week"] < 80
        Counted.fits.clear()
        model = small(Counted(min_samples_leaf=4)).fit(X[old], y[old])
        assert "week" in model.key_columns_
        assert len(Counted.fits) <= 12
        coverages.append(covered(model, X[~old], y[~old]))
        assert widths(model, X[old]).mean() < 0.8 * widths(model, X[~old]).mean()
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("stated", [{}, {"time": "period", "entities": "series"}])
def test_a_backtest_gives_each_horizon_and_series_its_true_width(stated):
    sizes = np.geomspace(1, 1e4, 12)
    X, y, last = random_walk_backtest(41, sizes)
    old = X["period"] <= 320
    model = small("precomputed", **stated).fit(X[old], y[old], y_pred=last[old])
    found = np.diff(model.predict_interval(X[~old], 0.9, y_pred=last[~old]))[:, 0]
    ratios = found / (3.29 * sizes[X["series"][~old]] * np.sqrt(X["horizon"][~old]))
    for column in "horizon", "series":
        assert ratios.groupby(X[column][~old], observed=True).mean().between(0.7, 1.4).all()


def test_the_width_grows_past_the_horizons_that_were_tried():
    rng, (period, series) = np.random.default_rng(0), np.divmod(np.arange(20 * 140), 20)
    X = np.column_stack([series, period])
    y = 20 * series + rng.normal(size=(140, 20)).cumsum(axis=0).ravel()
    model = small(DecisionTreeRegressor(random_state=0), time=1, entities=0)
    found = widths(model.fit(X[:2000], y[:2000]), X[2000:]).reshape(40, 20).mean(axis=1)
    assert found[[0, 9, 39]] == pytest.approx(3.29 * np.sqrt([1, 10, 40]), rel=0.45)
    assert found[39] > 1.4 * found[9]


@pytest.mark.parametrize("form", ["dates", "text", "polars", "parts", "seconds", "mistyped"])
def test_a_time_is_found_in_any_form(form):
    X, y = panel(0)
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * X.pop("week"), "D")
    columns = {
        "text": {"when": when.astype(str)},
        "parts": {"year": when.dt.year, "month": when.dt.month, "day": when.dt.day},
        "seconds": {"when": (when - pd.Timestamp("1970")).dt.total_seconds()},
        "mistyped": {"when": when.where(when.index != 50, pd.Timestamp("2092-01-01"))},
    }.get(form, {"when": when})
    X, old = X.assign(**columns), (when < "2022-07-01").to_numpy()
    early, late = (pl.from_pandas(part) if form == "polars" else part for part in (X[old], X[~old]))
    level = X["level"].to_numpy()
    y = level + np.random.default_rng(0).normal(size=160).cumsum()[np.arange(len(y)) % 160] + y % 1
    model = barely_trained("precomputed").fit(early, y[old], y_pred=level[old])
    assert set(columns) <= set(model.key_columns_)
    assert diagnostics.unfamiliar(model, late).any(axis=1).all()


def test_a_column_that_cycles_is_not_the_time():
    hour, rng = np.arange(1200) % 24, np.random.default_rng(0)
    y = np.sin(hour / 4) + rng.normal(size=1200).cumsum() / 10
    model = barely_trained(Ridge()).fit(np.column_stack([hour, rng.normal(size=1200)]), y)
    assert model._model.structure.clock is None
    assert model.consecutive_folds_


@pytest.mark.parametrize("sorted_by_store", [False, True])
def test_a_row_number_widens_nothing_and_costs_no_fit(sorted_by_store):
    X, y = gaussian(900)
    store = np.arange(900) // 150 if sorted_by_store else np.arange(900) * 7 % 6
    X = pd.DataFrame({"id": np.arange(900), "store": pd.Categorical(store), "x": X[:, 0]})
    y += np.array([0, 4, -3, 6, 1, -5])[store]
    Counted.fits.clear()
    model = small(Counted(min_samples_leaf=5, random_state=0)).fit(X, y)
    assert len(Counted.fits) == 6
    later = X.assign(id=X["id"] + 5000)
    assert widths(model, later).mean() == pytest.approx(widths(model, X).mean(), rel=0.15)


def test_a_trend_that_the_black_box_follows_widens_nothing():
    day = np.arange(600)[:, None]
    y = day[:, 0] / 50 + np.random.default_rng(0).normal(size=600)
    assert widths(small(Ridge()).fit(day, y), day + 600).mean() == pytest.approx(3.29, rel=0.15)
    tree = small(DecisionTreeRegressor(min_samples_leaf=10)).fit(day, y)
    assert covered(tree, day[:100] + 600, y[:100] + 12) > 0.85


def test_a_model_that_was_trained_on_a_random_part_is_right_on_later_rows():
    coverages = []
    for seed in range(3):
        X, y = panel(seed)
        old = (X["week"] < 100).to_numpy()
        own = old & (np.random.default_rng(seed).uniform(size=len(y)) < 0.7)
        y = y - X["level"].to_numpy()
        deployed = DecisionTreeRegressor(min_samples_leaf=5, random_state=0).fit(X[own], y[own])
        model = small(deployed, time="week", seen=False).fit(X[old & ~own], y[old & ~own])
        coverages.append(covered(model, X[~old], y[~old]))
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("table", [pd.DataFrame, np.asarray])
def test_a_stated_time_is_withheld_from_a_fitted_model_that_lacks_it(table):
    X, y = panel(0, weeks=40)
    deployed = Ridge().fit(table(X[["level"]]), y)
    model = barely_trained(deployed, time=0).fit(table(X), y)
    assert_array_equal(model.predict(table(X)), deployed.predict(table(X[["level"]])))


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"time": "wek"}, "'wek', which X lacks"),
        ({"entities": [["week", 7]]}, "7, which X lacks"),
        ({"entities": [[]]}, "empty list"),
        ({"time": "name"}, "neither numbers nor dates"),
        ({"seen": "yes"}, "seen must be"),
    ],
)
def test_a_fact_that_cannot_be_read_is_named(stated, message):
    X, y = panel(0, weeks=10)
    with pytest.raises(ValueError, match=message):
        barely_trained("precomputed", **stated).fit(X.assign(name="a"), y, y_pred=X["level"])


@pytest.mark.parametrize("form", ["uneven", "from two", "packed origin"])
def test_a_horizon_is_found_in_any_form(form):
    # Two backtests whose origins alternate, so that a target has rows for two horizons.
    X, y, last = random_walk_backtest(31, np.ones(6))
    X, y, last = pd.concat([X, X.assign(horizon=X["horizon"] + 4)]), np.tile(y, 2), np.tile(last, 2)
    chosen = {"uneven": [1, 2, 4, 8], "from two": range(2, 9)}.get(form, range(9))
    kept = X["horizon"].isin(chosen).to_numpy()
    X, y, last = X[kept], y[kept], last[kept]
    steps = X["horizon"].to_numpy()
    if form == "packed origin":
        days = {"period": X["period"], "horizon": X["period"] - steps}
        X = X.assign(
            **{
                name: (pd.Timestamp("2024") + pd.to_timedelta(each, "D"))
                .dt.strftime("%Y%m%d")
                .astype(int)
                for name, each in days.items()
            }
        )
    model = barely_trained("precomputed", time="period", entities="series").fit(X, y, y_pred=last)
    structure = model._model.structure
    assert_array_equal(structure.steps(model._model.given_table(X)).ahead, steps)


def test_the_next_year_is_later_though_fit_had_only_some_months():
    months = np.column_stack([np.full(90, 2024), np.arange(4, 13).repeat(10)])
    assert Clock.of(months, [0, 1]).periods(
        np.array([[2024, 11], [2025, 1], [2025, 4]])
    ).tolist() == [-1, 1, 4]
