"""A label finds its stratum in any dtype."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from toys import gaussian

from skchepan._inputs.parts import KIND, from_plain
from skchepan._saving.legacy import format_2, format_3
from skchepan._table.columns import as_keys

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:Converting data to scipy",
)

(X, y), (NEW, NEW_Y) = gaussian(120), gaussian(120, seed=1)

CODES = np.arange(120) % 2

DAYS = pd.Series(pd.Timestamp("2020") + pd.to_timedelta(CODES, "D"))

ZONED, WAITS = DAYS.dt.tz_localize("Asia/Tokyo"), DAYS - pd.Timestamp("2019")

TENTHS, WORDS = (CODES + 1) / 10, np.array(["a", "b"])[CODES]

IDS = [2**60 + int(code) if row % 8 else None for row, code in enumerate(CODES)]

SAME_LABELS = {
    "dates": [
        DAYS,
        DAYS.dt.date,
        list(DAYS),
        DAYS.astype("category"),
        DAYS.astype(str),
        DAYS.to_numpy("M8[D]"),
        list(DAYS.to_numpy()),
        DAYS.dt.to_period("D"),
        pl.Series(DAYS).dt.date(),
    ],
    "zoned": [ZONED, ZONED.dt.tz_convert("UTC"), pl.Series(ZONED), ZONED.astype("category")],
    "durations": [
        WAITS,
        WAITS.astype("m8[s]"),
        list(WAITS),
        list(WAITS.to_numpy()),
        pl.Series(WAITS),
    ],
    "floats": [
        TENTHS,
        TENTHS.astype(np.float32),
        TENTHS.astype(np.float32).tolist(),
        [Decimal(f"{value:.2f}") for value in TENTHS],
        pl.Series(TENTHS, dtype=pl.Float32),
    ],
    "codes": [CODES, CODES * 1.0, CODES == 1, pd.Categorical(CODES), [*map(Decimal, CODES * 1.0)]],
    "words": [
        WORDS,
        WORDS.astype("S"),
        pd.Categorical(WORDS),
        pl.Series(WORDS, dtype=pl.Categorical),
    ],
    "ids": [IDS, pd.array(IDS), pl.Series(IDS)],
    "times": [[datetime.time(code) for code in CODES], pl.Series(map(datetime.time, CODES))],
}


@pytest.mark.parametrize("kind", SAME_LABELS)
@pytest.mark.usefixtures("_guarantee_only")
def test_a_label_finds_its_stratum_in_any_dtype(kind, model):
    forms = SAME_LABELS[kind]
    target = NEW_Y + 5 * CODES
    expected = model.conformalize(NEW, target, strata=forms[0]).predict_interval(
        X, 0.8, strata=forms[0]
    )
    widths = np.diff(expected)[:, 0]
    assert widths[1::2].mean() > 2 * widths[::2].mean()
    for form, other in zip(forms, forms[1:] + forms[:1], strict=True):
        model.conformalize(NEW, target, strata=form)
        assert_array_equal(model.predict_interval(X, 0.8, strata=other), expected)


def test_strata_of_format_2_keep_their_keys():

    labels = DAYS.dt.date.to_numpy()[:2]
    old = {KIND: "strata", "keys": np.sort(as_keys(labels)), "counts": np.ones(2), "column": None}
    strata = from_plain(format_3.migrate(format_2.migrate({"_strata": old}))["_strata"])
    assert sorted(strata.find(labels)) == [0, 1]
