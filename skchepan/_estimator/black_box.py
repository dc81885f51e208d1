"""The wrapped model: whether it is fitted, and its checked predictions."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._inputs.rows import count_rows
from .._inputs.types import Floats, Table


def thaw(estimator: Any) -> Any:
    """Return the model inside a FrozenEstimator, or any other argument as it is."""
    return thaw(estimator.estimator) if isinstance(estimator, FrozenEstimator) else estimator


def is_fitted(estimator: Any) -> bool:
    """Tell whether the argument is a model that is ready to predict."""
    if isinstance(estimator, type) or not hasattr(estimator, "predict"):
        return False
    # What cannot be cloned and fitted can only be meant for use as it is.
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        return True
    if not hasattr(estimator, "__sklearn_tags__"):
        return any(name.endswith("_") for name in vars(estimator))
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def check_regressor(estimator: Any) -> None:
    """Refuse anything but a regressor, or a frozen one that is fitted."""
    inner = thaw(estimator)
    if isinstance(inner, type) or not hasattr(inner, "predict"):
        raise ValueError(
            "estimator must be a regressor instance with a predict method, None or 'network', "
            f"got {estimator!r}."
        )
    if is_classifier(inner) if hasattr(inner, "__sklearn_tags__") else hasattr(inner, "classes_"):
        raise ValueError(
            f"estimator is a classifier ({type(inner).__name__}). Pass a regressor; for class "
            "probabilities see sklearn.calibration.CalibratedClassifierCV."
        )
    if inner is not estimator and not is_fitted(inner):
        raise ValueError("estimator is frozen but not fitted. Fit it first, or pass it unfrozen.")


def predict(estimator: Any, X: Table) -> Floats:
    """Return the model's output as a vector of finite numbers, in its own precision."""
    output, rows = np.asarray(estimator.predict(X)), count_rows(X)
    name = type(estimator).__name__
    if output.shape not in ((rows,), (rows, 1)) or output.dtype.kind not in "biufO":
        raise ValueError(
            f"estimator ({name}) must predict one number per row, but gave {output.dtype} values "
            f"of shape {output.shape} for {rows} rows. Use a regressor with a single target."
        )
    output = (output.astype(np.float64) if output.dtype.kind == "O" else output).reshape(rows)
    wrong = np.flatnonzero(~np.isfinite(output))
    if len(wrong):
        raise ValueError(
            f"estimator ({name}) predicted NaN or infinity for {len(wrong)} row(s) of X, first at "
            f"position {wrong[0]}. Repair the model or its input, or drop those rows."
        )
    return output
