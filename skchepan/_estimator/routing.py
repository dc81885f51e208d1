"""Sending `fit`'s weights, groups and other parameters to the black box and the splitter."""

import warnings
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import has_fit_parameter

from .._features.columns import as_keys
from .._inputs.types import Floats, Indices


def group_codes(groups: Any, n_rows: int) -> Indices:
    """Number the groups, whose labels may be text, dates or missing."""
    labels = np.asarray(groups)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups must have one label for each of {n_rows} rows, got {labels.shape}."
        )
    labels = labels.ravel()
    keys = as_keys(labels) if labels.dtype.kind == "O" else labels
    return np.unique(keys, return_inverse=True)[1]


def _weight_parameter(estimator: Any) -> str | None:
    """Return the name under which the model's `fit` takes weights without metadata routing."""
    if isinstance(estimator, Pipeline):
        step, final = estimator.steps[-1]
        inner = _weight_parameter(final)
        return inner and f"{step}__{inner}"
    if isinstance(estimator, TransformedTargetRegressor):
        return (
            "sample_weight"
            if estimator.regressor is None
            else _weight_parameter(estimator.regressor)
        )
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # Any *SearchCV.
        return _weight_parameter(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def route(
    wrapper: Any, estimator: Any, weights: Floats | None, groups: Any, params: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the parameters for an unfitted black box's `fit`, and for the splitter's `split`."""
    own = {"sample_weight": weights, "groups": groups}
    own = {key: value for key, value in own.items() if value is not None}
    name = _weight_parameter(estimator)
    if weights is not None and name is None:
        warnings.warn(
            f"{type(estimator).__name__} does not accept sample_weight, so the weights only shape "
            "the distribution around it. Rows of zero weight are still left out of its training.",
            stacklevel=4,
        )
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(wrapper, "fit", **own, **params)
        split_params = dict(routed.splitter.split)
        if wrapper.estimator is not None:
            return dict(routed.estimator.fit), split_params
        params = {}  # Our default black box takes the weights and nothing else.
    else:
        split_params = {} if groups is None else {"groups": groups}
    return ({name: weights} | params if name and weights is not None else params), split_params
