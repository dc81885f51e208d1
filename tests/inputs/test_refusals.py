"""What is no table, or no list of levels, is refused by name."""

import polars as pl
import pytest
from sklearn.linear_model import Ridge
from toys import barely_trained, gaussian

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

X, y = gaussian(120)


@pytest.mark.parametrize(
    ("table", "cure"),
    [
        ({"a": y}, "pandas.DataFrame"),
        (pl.LazyFrame(X), r"X.collect\(\)"),
        (iter(X), "list of rows"),
    ],
)
def test_what_is_not_a_table_is_named(model, table, cure):
    with pytest.raises(TypeError, match=cure):
        barely_trained(Ridge()).fit(table, y)
    with pytest.raises(TypeError, match=cure):
        model.predict_interval(table)


def test_ragged_levels_are_named(model):
    with pytest.raises(ValueError, match="taus is ragged"):
        model.predict_quantiles(X, [0.1, [0.5, 0.9]])
