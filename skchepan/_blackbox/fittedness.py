"""Telling a fitted model from one that is yet to be trained."""

from collections.abc import Sized
from functools import cache
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .nesting import inner_of


def can_predict(estimator: Any) -> bool:
    """Tell whether the argument is a model that predicts, or will once it is fitted."""
    if isinstance(estimator, Pipeline | FrozenEstimator):
        return can_predict(inner_of(estimator))
    # A stack hides its `predict` until it is fitted, so the class is asked too.
    return not isinstance(estimator, type) and any(
        hasattr(owner, "predict") for owner in (estimator, type(estimator))
    )


def is_trainable(estimator: Any) -> bool:
    """Tell whether the model follows scikit-learn's protocol for being copied and fitted."""
    return hasattr(estimator, "fit") and hasattr(estimator, "get_params")


def is_fitted(estimator: Any) -> bool:
    """Tell whether the argument is a model to be used as it is."""
    return can_predict(estimator) and (not is_trainable(estimator) or _has_learnt(estimator))


def parts_of(estimator: Any) -> list[Any]:
    """Return a model and its parameters, at any depth."""
    has_params = is_trainable(estimator) and not isinstance(estimator, type)
    return [estimator, *(estimator.get_params().values() if has_params else ())]


def holds_fitted_parts(estimator: Any) -> bool:
    """Tell whether any parameter, at any depth, is a fitted model that cloning would reset."""
    return any(
        is_trainable(part) and not isinstance(part, type | FrozenEstimator) and _has_learnt(part)
        for name, part in estimator.get_params().items()
        if not name.endswith("__estimator")
    )


def _has_learnt(estimator: Any) -> bool:
    # Not `check_is_fitted`, which passes a Gaussian process because it can predict from its prior.
    if isinstance(estimator, FrozenEstimator):
        return True
    if isinstance(estimator, Pipeline):
        last = inner_of(estimator)
        return _has_learnt(last) if is_trainable(last) else hasattr(last, "predict")
    for question in ("__sklearn_is_fitted__", "is_fitted"):  # The second is CatBoost's.
        if callable(answer := getattr(estimator, question, None)):
            return bool(answer())
    state = getattr(estimator, "__dict__", {})
    blank = _blank_state(estimator)
    if blank is None:
        return any(name.endswith("_") and not name.startswith("__") for name in state)
    # Asking for metadata adds an attribute to a model, but teaches it nothing.
    settings = vars(_with_a_request()).keys()
    return any(
        _has_grown(value, blank.get(name)) or _weights_have_moved(estimator, name, blank.get(name))
        for name, value in state.items()
        if not name.startswith("__") and name not in settings
    )


@cache
def _with_a_request() -> Any:
    """Return an empty model that holds whatever scikit-learn's `set_*` methods add to one."""

    class Empty(TransformerMixin, BaseEstimator):
        def fit(self, X: Any, y: Any, sample_weight: Any = None) -> None: ...
        def transform(self, X: Any) -> None: ...
        def get_feature_names_out(self) -> None: ...

    with config_context(enable_metadata_routing=True):
        return Empty().set_fit_request(sample_weight=True).set_output(transform="default")


def _weights_have_moved(estimator: Any, name: str, blank: Any) -> bool:
    """Tell whether an array that the constructor always makes alike holds something else now."""
    if not isinstance(blank, np.ndarray) or blank.dtype.kind != "f":
        return False
    another = (_blank_state(estimator) or {}).get(name, ())
    return np.array_equal(blank, another) and not np.array_equal(blank, getattr(estimator, name))


def _blank_state(estimator: Any) -> dict[str, Any] | None:
    """Return the attributes of a new model like this one, or None to go by their names alone."""
    if getattr(estimator.fit, "__module__", "").startswith("sklearn."):
        return None
    try:
        return vars(type(estimator)(**estimator.get_params(deep=False)))
    except Exception:  # A constructor that breaks the protocol may raise anything.
        return None


def _has_grown(value: Any, blank: Any) -> bool:
    """Tell whether an attribute holds more than it does in a new model."""
    if value is blank or value is None:
        return False
    if blank is None:
        return True
    if is_trainable(value) and is_trainable(blank):
        return _has_learnt(value) and not _has_learnt(blank)
    if isinstance(blank, list | dict | set):
        return not blank and isinstance(value, Sized) and len(value) > 0
    return blank is False and value is True
