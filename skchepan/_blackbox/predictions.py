"""The point predictions that a fitted model builds its distributions on."""

from numbers import Real
from typing import Any

import numpy as np

from .._inputs.rows import copy_table, is_pandas_frame
from .._inputs.types import Floats, Table
from .._table import columns
from .._table.familiar import Familiar
from . import black_box

NEEDS_Y_PRED = (
    "estimator='precomputed' has no model to call, so every call needs y_pred=, with one "
    "prediction per row of X. To be scored in a search or in cross_validate, it needs "
    "sklearn.set_config(enable_metadata_routing=True), and either the default scoring or one of "
    "skchepan.scorers."
)


def checked_predictions(
    estimator: Any, X: Table, as_in_fit: Table, familiar: Familiar, names: Any, *, overwrites: bool
) -> Floats:
    """Return the black box's predictions, unless it would misread a table of another form.

    `as_in_fit` is X with the columns of `fit`, whose `names` are those that scikit-learn recorded.
    """
    # The network reads X after the black box has had it.
    given = copy_table(X) if overwrites else X
    if as_in_fit is not X:
        return _predict_rearranged(estimator, given, copy_table(as_in_fit))
    point = black_box.predict(estimator, given)
    _check_category_codes(estimator, X, point, familiar, names)
    return point


def _predict_rearranged(estimator: Any, X: Table, as_in_fit: Table) -> Floats:
    """Let the black box judge a frame with reordered or extra columns, and check its answer."""
    cure = "Give X the columns it had in fit, in the same order."
    expected = black_box.predict(estimator, as_in_fit)
    try:
        point = black_box.predict(estimator, X)
    except Exception as error:  # Each library has its own.
        raise ValueError(f"The estimator refuses the columns of X: {error} {cure}") from error
    if not _agree(point, expected):
        raise ValueError(
            f"The estimator ({type(estimator).__name__}) seems to read columns by position, and "
            f"those of X have moved. {cure}"
        )
    return point


def _agree(point: Floats, expected: Floats) -> bool:
    return np.allclose(point, expected, rtol=1e-6, atol=1e-12 * np.abs(expected).max())


def _check_category_codes(
    estimator: Any, X: Table, point: Floats, familiar: Familiar, names: Any
) -> None:
    """Refuse an array after a frame with categories, or the reverse, if the black box minds.

    LightGBM and XGBoost read a Categorical by its codes, and an array by its values. Most other
    models read both alike. A second call in the form of `fit` tells which this is.
    """
    if familiar.labels is None and is_pandas_frame(X):
        positions = [j for j, dtype in enumerate(X.dtypes) if dtype == "category"]
        fault = "held numbers in an array in fit, and is now a Categorical"
    elif familiar.labels is not None and isinstance(X, np.ndarray | list | tuple):
        positions = familiar.categories()
        fault = "held categories in a frame in fit, and now holds numbers in an array"
    else:
        return
    if not (positions := _holding_numbers(X, positions)):
        return
    cause = None
    try:
        as_in_fit = X.to_numpy(copy=True) if is_pandas_frame(X) else _frame(names, X, positions)
        if _agree(point, black_box.predict(estimator, as_in_fit)):
            return
    except Exception as error:  # Each library has its own.
        cause = error
    labels = familiar.labels or X.columns.tolist()
    raise ValueError(
        f"Column {labels[positions[0]]!r} of X {fault}, so the estimator would read other "
        "categories. Give X the form it had in fit."
    ) from cause


def _holding_numbers(X: Table, positions: list[int]) -> list[int]:
    cells = columns.get_columns(columns.readable(X), positions) if positions else []
    pairs = zip(positions, map(columns.first_present, cells), strict=True)
    return [j for j, first in pairs if isinstance(first, Real)]


def _frame(names: Any, X: Table, categorical: list[int]) -> Table:
    """Return an array as a pandas frame, with the names and the Categoricals of `fit`."""
    import pandas as pd

    frame = pd.DataFrame(X, columns=names, copy=True).infer_objects()
    for name in frame.columns[categorical]:
        # An array has turned whole numbers into floats, which XGBoost does not take as categories.
        values = frame[name].convert_dtypes()
        frame[name] = pd.Categorical(values, np.unique(values.dropna().to_numpy()))
    return frame
