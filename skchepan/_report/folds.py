"""Cross-validating clones of a model."""

from typing import Any

import numpy as np
from sklearn import clone, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from .._crossfit.folds import FoldPlan
from .._crossfit.routing import group_parameters
from .._inputs.rows import copy_rows
from .._inputs.types import Bounds, Floats, Indices
from .outcomes import Outcomes


def cross_validated(model: Any, plan: FoldPlan, bounds: Bounds) -> tuple[Outcomes, Indices]:
    """Return the outcomes of all test folds, and the position in X of each."""
    X, y, y_pred, splits = plan.call.X, plan.call.target, plan.call.prediction, plan.splits
    params, folds = _fit_params(model, y_pred, plan.call.codes), []
    for train, test in splits:
        fitted = clone(model).fit(
            copy_rows(X, train), y[train], **{name: each[train] for name, each in params.items()}
        )
        logged = None if y_pred is None else y_pred[test]
        folds.append(Outcomes.of(fitted, copy_rows(X, test), y[test], logged, None, bounds))
    return Outcomes.pooled(folds), np.concatenate([test for _, test in splits])


def _fit_params(model: Any, y_pred: Floats | None, groups: Any) -> dict[str, Any]:
    """Return the per-row arguments, under the names by which the model's `fit` takes them."""
    routed, params = get_config()["enable_metadata_routing"], {}
    if groups is not None:
        params = dict.fromkeys(["groups"] if routed else group_parameters(model), groups)
    if y_pred is not None:
        prefix, inner = "", model
        while inner is not None and not isinstance(inner, TransformedTargetRegressor):
            if isinstance(inner, Pipeline):
                step, inner = inner.steps[-1]
                prefix += f"{step}__"
            else:
                inner = inner.estimator if hasattr(inner, "refit") else None
        if inner is not None:
            raise ValueError(
                "With cv, a TransformedTargetRegressor would fit y_pred on the wrong scale. "
                "Transform y and y_pred yourself, or fit the model and leave cv out."
            )
        params["y_pred" if routed else f"{prefix}y_pred"] = y_pred
    return params
