"""The point predictions that a fitted model builds its distributions on."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._inputs.checks import check_target
from .._inputs.rows import count_rows
from .._inputs.schema import check_columns
from .._inputs.types import Floats, Table
from . import black_box


def point_predictions(wrapper: Any, X: Table, y_pred: Any) -> Floats | None:
    """Check X, and return its predictions, or None if the model learnt its own."""
    check_is_fitted(wrapper)
    check_columns(wrapper, X)
    if y_pred is not None:
        return check_target(y_pred, count_rows(X))
    return None if wrapper._model.location else black_box.predict(wrapper.estimator_, X)
