"""The manual's list of types to trust is complete."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from scipy import sparse
from toys import barely_trained, gaussian

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:Converting data to scipy",
)

(X, y), (NEW, NEW_Y) = gaussian(120), gaussian(120, seed=1)

NAMES = ["x", "noise", "idle"]

TABLES = {
    "array": lambda rows: rows,
    "frame": lambda rows: pd.DataFrame(rows, columns=NAMES),
    "polars": lambda rows: pl.DataFrame(rows, schema=NAMES),
    "categories": lambda rows: pd.DataFrame(
        {"x": rows[:, 0], "kind": pd.Categorical(np.where(rows[:, 0] > 0.5, "b", "a"))}
    ),
    "csr": lambda rows: sparse.csr_matrix(rows * (rows > 0.3)),
    "csc array": lambda rows: sparse.csc_array(rows * (rows > 0.3)),
    "coo": lambda rows: sparse.coo_matrix(rows * (rows > 0.3)),
}


def test_skops_needs_only_the_types_that_the_manual_lists(request):
    table = TABLES["categories"](X).assign(y=X[:, 1])
    saved = skops.io.dumps(barely_trained(None).fit(table, y))
    manual = (request.config.rootpath / "docs" / "deployment.md").read_text(encoding="utf-8")
    types = skops.io.get_untrusted_types(data=saved)
    assert "functools.partial" in types
    assert [name for name in types if f"`{name}`" not in manual] == []
