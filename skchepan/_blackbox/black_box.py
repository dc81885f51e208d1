"""The wrapped model: its checks, its copies, and its checked predictions."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from .._inputs.rows import copy_rows, count_rows, spread_sample
from .._inputs.types import Floats, Indices, Table
from .._table.fingerprints import fingerprints
from . import fittedness
from .nesting import layers_of, unfreeze

_PROBED_ROWS = 500
# Weights that were drawn at random hardly ever explain this share of the target's variance.
_TRAINED_R2 = 0.1


def unfitted_copy(estimator: Any) -> Any:
    """Return a copy of an unfitted model that trains as the model itself would.

    `clone` rebuilds a model from its parameters, and so silently empties any object whose
    `get_params` leaves something out, as pyGAM's terms do. A deep copy loses nothing.
    """
    parts = fittedness.parts_of(estimator)
    # A part that says how it is to be cloned, as a frozen one does, has its way.
    copies = {id(part): clone(part) for part in parts if _has_own_clone(part)}
    try:
        return copy.deepcopy(estimator, copies)
    except Exception:  # Locks and native handles refuse, each in its own way.
        return clone(estimator)


def _has_own_clone(part: Any) -> bool:
    default = BaseEstimator.__sklearn_clone__
    return getattr(type(part), "__sklearn_clone__", default) is not default


def tags_of(estimator: Any) -> Tags | None:
    """Return a model's tags, or None if it has none, as with a mixin but no BaseEstimator."""
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        return None
    try:
        return estimator.__sklearn_tags__()
    except AttributeError:
        return None


def _is_classifier(estimator: Any) -> bool:
    if tags := tags_of(estimator):
        return bool(tags.estimator_type == "classifier")
    # CatBoost's regressors have an empty list of classes.
    classes = getattr(estimator, "classes_", None)
    has_classes = classes is not None and len(classes) > 0
    return has_classes or getattr(estimator, "_estimator_type", None) == "classifier"


def is_for_survival(estimator: Any) -> bool:
    """Tell whether a model is trained on events and times, as scikit-survival's are."""
    return any(
        base.__module__.startswith("sksurv.") for base in type(layers_of(estimator)[-1]).__mro__
    )


def check_regressor(estimator: Any) -> None:
    """Refuse anything but a regressor."""
    inner = unfreeze(estimator)
    if not fittedness.can_predict(inner):
        raise ValueError(
            "estimator must be a regressor instance with a predict method, None, 'network' or "
            f"'precomputed', got {estimator!r}."
        )
    if _is_classifier(inner):
        raise ValueError(
            f"estimator is a classifier ({type(inner).__name__}). Pass a regressor; for class "
            "probabilities see sklearn.calibration.CalibratedClassifierCV."
        )


def check_trainable(estimator: Any, X: Table, y: Floats) -> None:
    """Refuse a model that cannot be cross-fitted, or that may have been meant as it is."""
    if (tags := tags_of(estimator)) and tags.input_tags.pairwise:
        raise ValueError(
            "estimator is pairwise: it takes a precomputed kernel or distances, whose columns "
            "cannot be cross-fitted. Let it compute them, as with kernel='rbf', or pass it fitted, "
            "with the values between new rows and its training rows as X."
        )
    if _predicts_as_if_trained(estimator, X, y):
        raise ValueError(
            f"estimator ({type(estimator).__name__}) shows no sign of being fitted, yet predicts "
            "as a trained model does. Wrap it in FrozenEstimator to use it as it is, or pass a "
            "new, unfitted one to have it trained."
        )


def _predicts_as_if_trained(estimator: Any, X: Table, y: Floats) -> bool:
    rows = spread_sample(len(y), _PROBED_ROWS)

    def attempt(make: Callable[[Any], Any]) -> Floats | None:
        try:
            return predict(make(estimator), copy_rows(X, rows))
        except Exception:  # An unfitted model may fail in any way.
            return None

    if (own := attempt(unfitted_copy)) is None:
        return False
    if fittedness.holds_fitted_parts(estimator):
        return True
    # A good first guess among the parameters is no training, and a clone has it too.
    fresh = attempt(clone)
    is_as_new = fresh is not None and np.array_equal(own, fresh)
    return not is_as_new and r2_score(y[rows], own) > _TRAINED_R2


@contextmanager
def used_as_it_is(estimator: Any) -> Iterator[None]:
    """Explain the failure of a model that was taken for a fitted one."""
    name = type(unfreeze(estimator)).__name__
    try:
        yield
    except AttributeError as error:  # NotFittedError is one.
        if isinstance(estimator, FrozenEstimator):
            cause = "is frozen but not fitted, it seems. Fit it first, or pass it unfrozen"
        elif fittedness.is_trainable(estimator):
            cause = "looks fitted, but cannot predict. Fit it first, or pass a new one"
        else:
            cause = (
                "lacks fit or get_params, so it is used as it is, and cannot predict. Fit it "
                "first, or derive it from sklearn.base.BaseEstimator"
            )
        raise NotFittedError(f"estimator ({name}) {cause}. It said: {error}") from error
    except Exception as error:
        error.add_note(
            f"This happened in the predict method of the fitted estimator ({name}). If it cannot "
            "take X as it is, make the predictions yourself and pass them as y_pred."
        )
        raise


def works_in_place(estimator: Any) -> bool:
    """Tell whether the model, or a step of it, is set not to copy its input."""
    params = estimator.get_params() if fittedness.is_trainable(estimator) else {}
    return any(key.rpartition("__")[2] == "copy" and params[key] is False for key in params)


def predict_and_watch(estimator: Any, X: Table) -> tuple[Floats, bool]:
    """Return the model's predictions, and whether it may overwrite the table that it is given."""
    before = fingerprints(X)
    output = predict(estimator, X)
    return output, works_in_place(estimator) or not np.array_equal(before, fingerprints(X))


def _predict_xgboost(booster: Any, X: Table) -> Any:
    """Call a native booster, whose `predict` takes only its own kind of matrix."""
    X = sparse.csr_matrix(X) if sparse.issparse(X) else X
    if '"gblinear"' not in booster.save_config():
        return booster.inplace_predict(X)
    from xgboost import DMatrix

    # As `inplace_predict` does, take a table without names by position.
    names = None if hasattr(X, "columns") else booster.feature_names
    return booster.predict(DMatrix(X, feature_names=names))


def predict(estimator: Any, X: Table) -> Floats:
    """Return the model's output as a vector of finite numbers, in its own precision."""
    name, rows = type(estimator).__name__, count_rows(X)
    native = hasattr(estimator, "inplace_predict")
    output = np.asarray(_predict_xgboost(estimator, X) if native else estimator.predict(X))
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


def reads_other_rows(estimator: Any, X: Table, test: Indices) -> bool:
    """Tell whether most rows of a fold are predicted otherwise without their neighbours.

    That is so for a Pipeline that makes lags, if the fold is shuffled.
    """
    rows = np.arange(test[0], min(test[0] + _PROBED_ROWS, count_rows(X)))
    chosen = np.isin(rows, test)
    whole, again = (predict(estimator, copy_rows(X, rows))[chosen] for _ in range(2))
    alone = predict(estimator, copy_rows(X, rows[chosen]))
    # Rounding may depend on the batch, and a model may be random.
    tolerance = 1e-3 * whole.std() + 1e-5 * np.abs(whole).max() + np.abs(whole - again).max()
    return bool(np.mean(np.abs(alone - whole) > tolerance) > 0.5)
