"""Columns that are in X for the wrapper's sake alone, and that a fitted model does not take."""

from typing import Any

from .._inputs.rows import copy_rows, count_rows, spread_sample, without_columns
from .._inputs.types import Table
from .._table.schema import column_labels
from . import black_box

_PROBED_ROWS = 100
# Where scikit-learn, LightGBM, CatBoost and a native XGBoost booster keep their columns' names.
_NAME_ATTRIBUTES = "feature_names_in_", "feature_name_", "feature_names_", "feature_names"


def withheld_columns(estimator: Any, X: Table, stated: list[int]) -> list[int]:
    """Return those of the `stated` positions that the model was not trained on.

    The names of its columns tell. Otherwise it gets all of them, or none if that alone works.
    """
    if not stated:
        return []
    labels = column_labels(X) or []
    known = (getattr(estimator, name, None) for name in _NAME_ATTRIBUTES)
    names = {str(name) for each in known if each is not None for name in each}
    if names and names <= set(labels):
        return [j for j in stated if labels[j] not in names]
    some = copy_rows(X, spread_sample(count_rows(X), _PROBED_ROWS))
    for withheld in [], stated:
        try:
            black_box.predict(estimator, without_columns(some, withheld))
        except Exception:  # Each library has its own.
            continue
        return withheld
    return []
