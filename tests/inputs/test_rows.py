"""Rows are taken from any kind of table."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from toys import gaussian

from skchepan._inputs.rows import table_blocks, take_rows

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:Converting data to scipy",
)

(X, y), (NEW, NEW_Y) = gaussian(120), gaussian(120, seed=1)

NAMES = ["x", "noise", "idle"]

FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.mark.parametrize(
    "table",
    [X, X.tolist(), tuple(X), sparse.coo_array(X), FRAME, pl.DataFrame(X), pa.table(FRAME)],
    ids=lambda table: type(table).__module__,
)
def test_rows_are_taken_from_any_table(table):
    def dense(part):
        return part.toarray() if sparse.issparse(part) else np.asarray(part)

    assert_array_equal(dense(take_rows(table, np.array([1, 5]))), X[[1, 5]])
    assert_array_equal(np.vstack([dense(part) for _, part in table_blocks(table, 50)]), X)


@pytest.mark.parametrize("series", [pd.Series, pl.Series, pa.array, pd.Index, pd.array])
def test_rows_are_taken_from_any_series(series):
    assert_array_equal(np.asarray(take_rows(series(y), np.array([1, 5]))), y[[1, 5]])
