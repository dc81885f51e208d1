"""A column means at prediction what it meant in fit, or is named."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil.tz import gettz
from numpy.testing import assert_allclose, assert_array_equal
from toys import FirstColumn, barely_trained

from skchepan import ColumnWarning
from skchepan._saving.legacy.old_parts import UncheckedColumns
from skchepan._table import columns

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

N = 200
x, noise = np.random.default_rng(0).normal(size=(2, N))
Y, CODES = 3 * x + noise, np.arange(N) % 4
HOURS = pd.Series(pd.Timestamp("2024") + pd.to_timedelta(np.argsort(x**2) * 5, "h"))
TOKYO, WAITS = HOURS.dt.tz_localize("Asia/Tokyo"), HOURS - HOURS.min()
TOWNS, IDS = np.array(list("abcd"))[CODES], [2**60 + int(code) for code in CODES]


def table(column):
    library = pl if isinstance(column, pl.Series) else pd
    return library.DataFrame({"x": x[: len(column)], "driver": column})


def fit(column):
    return barely_trained(FirstColumn()).fit(table(column), Y)


def features(model, column):
    encoder = model._model.encoder
    return encoder.encode(encoder.table(table(column)), 3 * x[: len(column)])


@pytest.mark.parametrize(
    ("fitted", "served"),
    [
        (pd.Categorical(CODES == 0), (CODES == 0) * 1),
        (pd.Categorical(CODES == 0), (CODES == 0) * 1.0),
        (pd.Categorical((CODES == 0) * 1), CODES == 0),
        (TOKYO, TOKYO.dt.tz_convert("UTC")),
        (TOKYO, TOKYO.map(pd.Timestamp.isoformat)),
        (HOURS.dt.tz_localize("UTC"), HOURS),
        (HOURS.dt.to_period("h"), HOURS),
        (HOURS.dt.time, HOURS - HOURS.dt.normalize()),
        (pl.Series(IDS, dtype=pl.Int128) * CODES, pl.Series(IDS).cast(pl.Float64) * CODES),
    ],
)
def test_other_forms_of_the_same_values_give_the_same_features(fitted, served):
    model = fit(fitted)
    assert_allclose(features(model, served), features(model, fitted))
    assert features(model, fitted).shape[1] > features(fit(np.zeros(N)), np.zeros(N)).shape[1]


@pytest.mark.parametrize(
    "served",
    [pd.Categorical([*IDS[:8], None]), pd.array([*IDS[:8], None]), pl.Series([*IDS[:8], None])],
)
def test_large_ids_do_not_depend_on_a_gap_in_the_batch(served):
    model = fit(pd.Categorical(IDS))
    assert_array_equal(features(model, served)[:8], features(model, IDS[:8]))


@pytest.mark.parametrize(
    ("fitted", "served", "message"),
    [
        (TOKYO, HOURS[:1], "had the time zone Asia/Tokyo, and now has none"),
        (TOKYO.astype(str), HOURS[:1].astype(str), "and now has none"),
        (HOURS, TOKYO[:1], "had no time zone"),
        (HOURS, HOURS.dt.strftime("%d/%m/%Y"), "now holds text"),
        (TOWNS, np.char.upper(TOWNS), "case or spacing"),
        (TOWNS, np.char.add(TOWNS, " ")[:4], "case or spacing"),
        (TOWNS, CODES[:1], "words have become"),
        (TOWNS, CODES.astype(str), "words have become"),
        (pd.Categorical(CODES), TOWNS[:1], "numbers have become words"),
        (CODES, TOWNS[:1], "now holds text"),
        (x * 1000, [f"{value:,.0f}" for value in x * 1000], "now holds text"),
        (np.where(x > 0, "high", "low"), [None] * 30, "missing from every row"),
        (np.exp(x), [np.nan] * 30, "missing from every row"),
        (np.exp(x), ["n/a"] * 30, "missing from every row"),
    ],
)
def test_a_column_in_another_form_is_refused_by_name(fitted, served, message):
    with pytest.raises(ValueError, match=f"Column 'driver' of X .*{message}"):
        fit(fitted).predict_interval(table(served))


@pytest.mark.parametrize(
    ("fitted", "served"),
    [
        (HOURS, HOURS.astype("int64")),
        (HOURS, HOURS.astype("int64") / 1e9),
        (WAITS, WAITS.astype("int64")),
        (WAITS, WAITS.dt.days.astype(str)),
        (HOURS.dt.time, HOURS.dt.hour),
        (CODES, WAITS),
    ],
)
def test_a_unit_is_never_guessed(fitted, served):
    with pytest.raises(ValueError, match="Column 'driver' of X held a"):
        fit(fitted).predict_interval(table(served))


@pytest.mark.parametrize(
    ("fitted", "served"),
    [
        (TOWNS, ["new"]),
        (TOWNS, ["new", *TOWNS[1:]]),
        (TOWNS, [f"unseen{i % 7}" for i in range(N)]),
        (pd.Categorical(CODES), pd.Categorical(CODES + 10)),
        (CODES, [np.nan]),
        (CODES, [np.nan] * 30),  # Nothing depends on this column.
        (TOWNS, [None] * 30),
        (np.where(CODES, x**2, np.nan), [np.nan] * 30),
        (TOKYO, [None]),
        ([f"user{i % 150 * (i % 3 > 0)}" for i in range(N)], [f"guest{i % 5}" for i in range(N)]),
    ],
)
def test_ordinary_novelty_raises_no_alarm(fitted, served):
    assert np.isfinite(fit(fitted).predict_interval(table(served))).all()


@pytest.mark.parametrize("left", [Y, Y.astype(np.float32), np.exp(Y), np.where(CODES, Y, np.nan)])
def test_a_target_left_in_the_table_is_named_and_ignored(left):
    with pytest.warns(ColumnWarning, match="Column 'driver' of X holds the target"):
        model = fit(left)
    expected = fit(np.zeros(N)).predict_interval(table(np.zeros(N)))
    assert_allclose(model.predict_interval(table(np.full(N, np.nan))), expected)


def test_columns_saved_in_format_1_keep_their_keys():
    flags, numbers = np.array([True, False]), np.array([1, 0])
    assert_array_equal(columns.as_keys(flags), columns.as_keys(numbers))
    model = fit(pd.Categorical(np.array(["True", "no"])[CODES % 2]))
    new, blocks = features(model, ["True"]), model._model.encoder.blocks
    blocks[-1] = UncheckedColumns(blocks[-1].encoded)
    assert not np.array_equal(features(model, ["True"]), new)
    assert_array_equal(features(model, ["1"]), new)


def test_a_time_of_day_is_read_in_seconds():
    values = np.array([datetime.time(1, 2, 3), None])
    assert_array_equal(columns.as_numbers(values, columns.NUMBER)[0], [3723, np.nan])


@pytest.mark.filterwarnings("error::skchepan.ColumnWarning")
def test_rare_categories_in_a_mostly_empty_column_are_no_alarm():
    column = np.array(["a", "b", "c", "d"] + [None] * (N - 4), dtype=object)
    assert np.isfinite(fit(column).predict_interval(table(column))).all()


# Both changes of the clocks fall among these.
UTC = pd.Series(pd.Timestamp("2024", tz="UTC") + pd.to_timedelta(np.argsort(x**2) * 43, "h"))
NEW_YORK = UTC.dt.tz_convert("America/New_York").mask(np.arange(N) == 0)
ZONED = {
    "pandas": NEW_YORK,
    "dateutil": pd.Series(
        [None] + [time.to_pydatetime().astimezone(gettz("America/New_York")) for time in UTC[1:]],
        dtype=object,
    ),
    "polars": pl.Series(NEW_YORK),
    "objects": NEW_YORK.astype(object),
}


@pytest.mark.parametrize("name", ZONED)
def test_a_zoned_time_is_its_local_time_in_whatever_zone_it_is_served(name):
    model, clock = fit(ZONED[name]), NEW_YORK.dt.tz_localize(None)
    expected = features(fit(clock), clock)
    for served in (*ZONED.values(), NEW_YORK.dt.tz_convert("Asia/Kolkata")):
        assert_array_equal(features(model, served), expected)
    assert_array_equal(features(model, NEW_YORK[:1]), expected[:1])


def test_times_with_several_offsets_are_each_their_own_local_time():
    offsets = NEW_YORK.dropna().map(lambda time: datetime.datetime.fromisoformat(time.isoformat()))
    model, clock = fit(offsets.reindex(UTC.index)), NEW_YORK.dt.tz_localize(None)
    assert_array_equal(features(model, NEW_YORK), features(fit(clock), clock))
    with pytest.raises(ValueError, match="had several time zones"):
        features(model, UTC)


GAPPY = HOURS.mask(np.arange(N) == 0)


@pytest.mark.parametrize(
    ("written", "times"),
    [
        (GAPPY.dt.strftime("%Y-%m-%d %H:%M:%S"), GAPPY),
        (GAPPY.astype(str), GAPPY),  # The gap is now "NaT".
        (GAPPY.astype("string"), GAPPY),
        (GAPPY.dt.strftime("%Y-%m-%dT%H:%M").fillna("not yet"), GAPPY),
        (pl.Series(GAPPY).dt.to_string("iso"), pl.Series(GAPPY)),
        (pl.Series(GAPPY).dt.date().cast(pl.String), pl.Series(GAPPY).dt.date()),
        (HOURS.dt.strftime("%Y-%m"), HOURS.dt.to_period("M")),
        (TOKYO.astype(str), TOKYO),
        (NEW_YORK.astype(str), NEW_YORK),
    ],
)
def test_iso_text_is_read_as_the_dates_that_it_spells(written, times):
    model, expected = fit(written), fit(times).predict_interval(table(times))
    assert_array_equal(model.predict_interval(table(written)), expected)
    assert_array_equal(model.predict_interval(table(times)), expected)
    assert_array_equal(features(model, written[:1]), features(model, times)[:1])


@pytest.mark.parametrize(
    "cells", [["20240101", "20240102"], ["2019-20", "2020-21"], ["2024-01-01", "soon"], ["none"]]
)
def test_other_text_stays_a_category(cells):
    assert columns.column_kinds(np.array(cells)[:, None]) == [columns.CATEGORY]


@pytest.mark.parametrize("word", ["n/a", "refused"])
@pytest.mark.parametrize("form", [object, str])
def test_a_word_among_numbers_is_missing(word, form):
    clean = pd.Series(x**2).mask(np.arange(N) == 0)
    dirty = clean.astype(object).mask(clean.isna(), word).astype(form)
    for fitted in (x**2, clean):
        model = fit(fitted)
        assert_array_equal(features(model, dirty), features(model, clean))
    assert_array_equal(features(fit(dirty), dirty), features(model, clean))
    assert_array_equal(features(fit(dirty), dirty[:1]), features(model, clean)[:1])
