"""The point predictions that a fitted model builds its distributions on."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._inputs.checks import check_predictions
from .._inputs.rows import copy_table, is_pandas_frame
from .._inputs.types import Floats, Table
from .._table import columns
from .._table.schema import check_columns
from . import black_box

NEEDS_Y_PRED = (
    "estimator='precomputed' has no model to call, so every call needs y_pred=, with one "
    "prediction per row of X. To be scored in a search or in cross_validate, it needs "
    "sklearn.set_config(enable_metadata_routing=True), and either the default scoring or one of "
    "skchepan.scorers."
)


def point_predictions(wrapper: Any, X: Table, y_pred: Any) -> Floats | None:
    """Check X, and return its predictions, or None if the model learnt its own."""
    if not wrapper.__sklearn_is_fitted__():
        check_is_fitted(wrapper)  # It builds every tag, which is slow beside one row's work.
    as_in_fit = check_columns(wrapper, X)
    if wrapper._model.point_network:
        if y_pred is not None:
            raise ValueError(
                "y_pred cannot be used with estimator='network', which makes its own predictions. "
                "Drop it, or fit a model with estimator='precomputed'."
            )
        return None
    if y_pred is not None:
        return check_predictions(y_pred, X)
    if wrapper.estimator_ is None:
        raise ValueError(NEEDS_Y_PRED)
    # The network reads X after the black box has had it.
    given = copy_table(X) if wrapper._overwrites else X
    if as_in_fit is not X:
        return _predict_rearranged(wrapper.estimator_, given, copy_table(as_in_fit))
    point = black_box.predict(wrapper.estimator_, given)
    _check_category_codes(wrapper, X, point)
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


def _check_category_codes(wrapper: Any, X: Table, point: Floats) -> None:
    """Refuse an array after a frame with categories, or the reverse, if the black box minds.

    LightGBM and XGBoost read a Categorical by its codes, and an array by its values. Most other
    models read both alike. A trial in the form of `fit` tells which this is.
    """
    if (familiar := wrapper._familiar) is None:
        return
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
        as_in_fit = X.to_numpy(copy=True) if is_pandas_frame(X) else _frame(wrapper, X, positions)
        if _agree(point, black_box.predict(wrapper.estimator_, as_in_fit)):
            return
    except Exception as error:  # Each library has its own.
        cause = error
    names = familiar.labels or X.columns.tolist()
    raise ValueError(
        f"Column {names[positions[0]]!r} of X {fault}, so the estimator would read other "
        "categories. Give X the form it had in fit."
    ) from cause


def _holding_numbers(X: Table, positions: list[int]) -> list[int]:
    cells = columns.get_columns(columns.readable(X), positions) if positions else []
    pairs = zip(positions, map(columns.first_present, cells), strict=True)
    return [j for j, first in pairs if isinstance(first, Real)]


def _frame(wrapper: Any, X: Table, categorical: list[int]) -> Table:
    """Return an array as a pandas frame, with the names and the Categoricals of `fit`."""
    import pandas as pd

    names = getattr(wrapper, "feature_names_in_", None)
    frame = pd.DataFrame(X, columns=names, copy=True).infer_objects()
    for name in frame.columns[categorical]:
        # An array has turned whole numbers into floats, which XGBoost does not take as categories.
        values = frame[name].convert_dtypes()
        frame[name] = pd.Categorical(values, np.unique(values.dropna().to_numpy()))
    return frame
