"""Cross-validating clones of a model."""

from typing import Any

import numpy as np
from sklearn import clone, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from .._blackbox.nesting import layers_of
from .._blackbox.routing import group_parameters
from .._inputs.rows import copy_rows
from .._inputs.types import Bounds, Indices
from .._sample.fit_call import FitCall
from .._structure.folds import FoldPlan
from .._unwrapping import unwrap_one
from .outcomes import Outcomes


def cross_validated(model: Any, plan: FoldPlan, bounds: Bounds) -> tuple[Outcomes, Indices]:
    """Return the outcomes of all test folds, and the position in X of each."""
    call, splits = plan.call, plan.splits
    X, y, y_pred, censored = call.X, call.target, call.prediction, call.is_censored
    params, folds = _fit_params(model, call), []
    for fold, (train, test) in enumerate(splits):
        fitted = clone(model).fit(
            copy_rows(X, train), y[train], **{name: each[train] for name, each in params.items()}
        )
        rows = copy_rows(X, test)
        inner = unwrap_one(fitted, rows)
        # A model that makes lags needs the test rows in order too.
        if not plan.is_stated and inner.model.consecutive_folds_:
            return cross_validated(model, plan.in_order(), bounds)
        logged = None if y_pred is None else y_pred[test]
        cut = None if censored is None else censored[test]
        if logged is None:  # A black box that was fitted beforehand may have seen the test rows.
            logged = inner.unseen_predictions(y[test])
        folds.append(Outcomes.of(fitted, rows, y[test], logged, None, bounds, cut, seed=fold))
    return Outcomes.pooled(folds), np.concatenate([test for _, test in splits])


def _fit_params(model: Any, call: FitCall) -> dict[str, Any]:
    """Return the per-row arguments, under the names by which the model's `fit` takes them."""
    routed = get_config()["enable_metadata_routing"]
    params: dict[str, Any] = {}
    if call.codes is not None:
        # A splitter, or a black box, takes one column as a vector.
        groups = call.codes[:, 0] if call.codes.shape[1] == 1 else call.codes
        params = dict.fromkeys(["groups"] if routed else group_parameters(model), groups)
    layers = layers_of(model)
    prefix = "".join(f"{each.steps[-1][0]}__" for each in layers if isinstance(each, Pipeline))
    transformed = any(isinstance(each, TransformedTargetRegressor) for each in layers)
    if transformed and call.prediction is not None:
        raise ValueError(
            "With cv, a TransformedTargetRegressor would fit y_pred on the wrong scale. "
            "Transform y and y_pred yourself, or fit the model and leave cv out."
        )
    for name, values in ("y_pred", call.prediction), ("censored", call.is_censored):
        if values is not None:
            params[name if routed else prefix + name] = values
    return params
