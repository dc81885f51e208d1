"""The columns of a frame are found by name."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from saved_models import FOLDER, ROWS
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import barely_trained, gaussian

from skchepan import diagnostics

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:Converting data to scipy",
)

(X, y), (NEW, NEW_Y) = gaussian(120), gaussian(120, seed=1)

NAMES = ["x", "noise", "idle"]

FRAME = pd.DataFrame(X, columns=NAMES)


def by_name():
    return make_pipeline(make_column_transformer(("passthrough", ["x"])), Ridge())


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("estimator", "settings"),
    [(by_name(), {}), (by_name(), {"feature_transformer": StandardScaler()}), ("precomputed", {})],
    ids=["pipeline", "feature_transformer", "precomputed"],
)
def test_columns_are_found_by_name(estimator, settings, library):
    def logged(rows):
        return {"y_pred": 3 * rows[:, 0]} if estimator == "precomputed" else {}

    def moved(rows):
        extra = {"region": np.where(rows[:, 1] > 0.5, "east", "west")}
        return library({"idle": rows[:, 2]} | extra | {"x": rows[:, 0], "noise": rows[:, 1]})

    def answers(model, table):
        given = logged(NEW)
        return [
            model.predict(table, **given),
            model.score(table, NEW_Y, **given),
            model.update(table, NEW_Y + 1, **given).predict_quantiles(table, 0.9, **given),
            model.conformalize(table, NEW_Y, **given).predict_interval(table, **given),
        ]

    seen, new = (library(dict(zip(NAMES, rows.T, strict=True))) for rows in (X, NEW))
    model = barely_trained(estimator, **settings).fit(seen, y, **logged(X))
    twin = pickle.loads(pickle.dumps(model))
    for got, expected in zip(answers(twin, moved(NEW)), answers(model, new), strict=True):
        assert_array_equal(got, expected)
    model.conformalize(moved(NEW), NEW_Y, strata="region", **logged(NEW))
    marked = diagnostics.unfamiliar(model, moved(NEW * [1, -1, 1]))
    assert_array_equal(marked.all(axis=0), [False, False, False, True])
    assert not marked[:, 1].any()
    with pytest.raises(ValueError, match="already seen in fit"):
        model.conformalize(moved(X), y, **logged(X))


@pytest.mark.parametrize(
    ("estimator", "names", "message"),
    [
        (Ridge(), NAMES[::-1], "estimator refuses the columns"),
        (Ridge(), [*NAMES, "extra"], "estimator refuses the columns"),
        (lightgbm.LGBMRegressor(n_estimators=3, verbose=-1), NAMES[::-1], "by position|refuses"),
        (by_name(), NAMES[:2], "now missing"),
        ("network", NAMES[::-1], "same order"),
    ],
)
def test_columns_that_cannot_work_are_refused(estimator, names, message):
    model = barely_trained(estimator).fit(FRAME, y)
    expected = model.predict_interval(FRAME)
    with pytest.raises(ValueError, match=message):
        model.update(FRAME.assign(extra=1)[names], y)
    assert_array_equal(model.predict_interval(FRAME), expected)


def test_a_model_of_format_2_finds_its_columns_by_name():
    old = pickle.loads((FOLDER / "format_2.pkl").read_bytes())["mean"]
    assert_array_equal(old.predict_interval(ROWS.iloc[:, ::-1]), old.predict_interval(ROWS))


def test_the_report_knows_the_rows_of_fit_in_any_order_of_columns():
    model = barely_trained(by_name()).fit(FRAME, y)
    assert "were seen in fit" in diagnostics.report(model, FRAME[NAMES[::-1]], y).findings[0]
