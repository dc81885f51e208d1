import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from saved_models import FOLDER, ROWS
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import gaussian, messy_table

from skchepan import ChePANRegressor
from skchepan.diagnostics import unfamiliar

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def wrap(estimator="precomputed"):
    return ChePANRegressor(estimator, max_iter=1, hidden_layer_sizes=(4,), random_state=0)


def fit(X, **arguments):
    y = np.random.default_rng(0).normal(size=np.shape(X)[0])
    return pickle.loads(pickle.dumps(wrap().fit(X, y, y_pred=0 * y, **arguments)))


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        ("x", 1.5, True),
        ("x", np.nan, True),
        ("gappy", np.nan, False),
        ("gappy", -np.inf, True),
        ("city", "new", True),
        ("city", None, True),
        ("city", "once", False),
        ("kind", None, False),
        ("count", 4, True),
        ("day", pd.Timestamp("2030"), True),
        ("constant", 1, True),
    ],
)
def test_only_the_new_cell_is_marked(column, value, expected):
    X = messy_table(100)[0].assign(constant=0).reset_index(drop=True)
    X.loc[50, "city"] = "once"
    new = X.copy()
    new.loc[3, column] = value
    marked = np.zeros(X.shape, bool)
    marked[3, X.columns.get_loc(column)] = expected
    model = fit(X)
    assert_array_equal(unfamiliar(model, new), marked)
    assert_array_equal(unfamiliar(model, pl.from_pandas(new)), marked)


@pytest.mark.parametrize("table", [np.array, sparse.csr_matrix])
def test_every_column_of_a_wide_table_counts(table):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 30, 300)) * (rng.uniform(size=(2, 30, 300)) < 0.2)
    X[:, 0] += 9  # Never zero, so an empty cell is new.
    cells = unfamiliar(fit(table(X)), table(new))
    assert sparse.issparse(cells) == (table is not np.array)
    assert_array_equal(sparse.csr_array(cells).toarray(), (new < X.min(0)) | (new > X.max(0)))


def test_many_ids_are_remembered_in_little_room():
    seen, new = ([f"{name}{i}" for i in range(6000)] for name in ("user", "guest"))
    model = fit(seen)
    assert_array_equal(unfamiliar(model, seen), np.zeros(6000, bool))
    assert unfamiliar(model, new).mean() > 0.98


def test_rows_of_zero_weight_were_not_seen():
    X = gaussian(50)[0]
    X[0, 1] = 5
    assert np.argwhere(unfamiliar(fit(X, sample_weight=X[:, 1] < 5), X) & (X > 1)).tolist() == [
        [0, 1]
    ]


def test_through_a_pipeline():
    X, y = gaussian(50)
    pipeline = make_pipeline(StandardScaler(), wrap("network")).fit(X, y)
    assert unfamiliar(pipeline, np.array([[0.5, 2, 0.5]])).tolist() == [[False, True, False]]


def test_models_that_cannot_answer_say_why(model):
    with pytest.raises(NotFittedError):
        unfamiliar(wrap(), np.zeros((1, 3)))
    with pytest.raises(ValueError, match="columns it had in fit"):
        unfamiliar(model, np.zeros((1, 2)))
    old = next(iter(pickle.loads((FOLDER / "format_1.pkl").read_bytes()).values()))
    with pytest.raises(ValueError, match="Fit it again"):
        unfamiliar(old, ROWS)
