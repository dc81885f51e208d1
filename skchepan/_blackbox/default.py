"""The black box that `estimator=None` stands for."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

from .._inputs.types import Table
from .._numbers import as_numbers
from .._table import columns
from .._table.profile import Profile
from .._table.schema import column_labels

# The booster takes a Categorical as it is, up to this size.
_MOST_CATEGORIES = 255
_FEWEST_PRESENT = 8


def default_black_box(X: Table, profile: Profile, seed: int) -> Any:
    """Return a booster, behind encoders if the table has columns that it cannot read."""
    booster, table = HistGradientBoostingRegressor(random_state=seed), columns.readable(X)
    # The booster fails on a column that is empty in some fold, and could not split on one like it.
    is_empty = [
        bool(kind) and count < _FEWEST_PRESENT
        for kind, count in zip(profile.kinds, profile.present, strict=True)
    ]
    if sparse.issparse(table) or all(
        not is_empty[j] and _is_readable(table, profile, j) for j in range(table.shape[1])
    ):
        return booster
    kinds = [None if empty else kind for kind, empty in zip(profile.kinds, is_empty, strict=True)]
    reader = FunctionTransformer(as_numbers, kw_args={"kinds": kinds, "labels": column_labels(X)})
    categories = list(range(kinds.count(columns.CATEGORY)))
    # The rarest categories share one code, and a new one is missing.
    encoder = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=_MOST_CATEGORIES
    )
    columns_step = make_column_transformer((encoder, categories), remainder="passthrough")
    return make_pipeline(
        reader, columns_step, booster.set_params(categorical_features=categories or None)
    )


def _is_readable(table: Any, profile: Profile, j: int) -> bool:
    if profile.kinds[j] == columns.CATEGORY:
        return columns.is_categorical(table, j) and profile.distinct[j] <= _MOST_CATEGORIES
    if profile.kinds[j] != columns.NUMBER:
        return profile.kinds[j] != columns.TIME
    (values,) = columns.get_columns(table, [j])
    return values.dtype.kind in "biuf" or (
        values.dtype.kind == "O" and not hasattr(table, "schema")
    )
