"""Sending `fit`'s weights, groups and other parameters to the black box and the splitter."""

from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.feature_selection import RFECV
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from .._inputs.rows import is_per_row
from .._inputs.warning_classes import SetupWarning, warn
from .._sample.fit_call import FitCall
from .fittedness import parts_of
from .nesting import inner_of

# LightGBM and CatBoost take these offsets in `fit`, and leave the user to add them to `predict`.
_OFFSETS_THAT_PREDICT_LACKS = ("init_score", "baseline")


def _takes_any_keyword(estimator: Any) -> bool:
    parameters = signature(estimator.fit).parameters.values()
    return any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)


def _delegate(estimator: Any) -> Any:
    """Return the one model to which a search or the like hands its keywords, or None."""
    inner = inner_of(estimator)
    inner = getattr(estimator, "estimator", None) if inner is None else inner
    return inner if hasattr(inner, "fit") and _takes_any_keyword(estimator) else None


def _weight_parameter(estimator: Any) -> str | None:
    """Return the name under which the model's `fit` takes weights without metadata routing."""
    if isinstance(estimator, Pipeline):
        if any(hasattr(step, "fit_resample") for _, step in estimator.steps[:-1]):
            return None  # A sampler changes the rows, but not their weights.
        step, final = estimator.steps[-1]
        inner = _weight_parameter(final)
        return inner and f"{step}__{inner}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if isinstance(estimator, RFECV) or not _takes_any_keyword(estimator):
        return None
    if (inner := _delegate(estimator)) is not None:
        return _weight_parameter(inner)
    # A vote or a stack gives the weights to every member.
    members = [pair[-1] for pair in getattr(estimator, "estimators", ()) if type(pair) is tuple]
    members.append(getattr(estimator, "final_estimator", None))
    names = {_weight_parameter(member) for member in members if hasattr(member, "fit")}
    return "sample_weight" if names <= {"sample_weight"} else None


def requests_groups(cv: Any) -> bool:
    """Tell whether `cv` is a splitter that declares its need of groups."""
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _reads_groups(cv: Any) -> bool:
    # Only scikit-learn's own splitters can be trusted to declare it.
    foreign = not type(cv).__module__.startswith("sklearn.")
    return hasattr(cv, "get_n_splits") and (foreign or requests_groups(cv))


def group_parameters(estimator: Any) -> list[str]:
    """Return the names under which the model's `fit` takes groups without metadata routing."""
    if isinstance(estimator, Pipeline):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return [f"{name}__{inner}" for name, step in steps for inner in group_parameters(step)]
    inner = _delegate(estimator)
    searches = inner is not None and _reads_groups(getattr(estimator, "cv", None))
    own = ["groups"] if searches or has_fit_parameter(estimator, "groups") else []
    passed = [] if inner is None else group_parameters(inner)
    # A search keeps `groups` for itself.
    return own + [name for name in passed if name != "groups" or not hasattr(estimator, "cv")]


def _given(call: FitCall) -> dict[str, Any]:
    """Return the weights and the groups, if there are any, in the user's own types."""
    given, count = (
        {"sample_weight": call.sample_weight, "groups": call.first_groups},
        len(call.target),
    )
    if (
        call.sample_weight is not None
        and call.weights.max() != np.asarray(call.sample_weight).max()
    ):
        given["sample_weight"] = call.weights  # Rescaled, since their sum would overflow.
    return {
        # A single weight, or a range of groups, could not be cut into folds.
        name: value if is_per_row(value, count) else np.full(count, np.asarray(value))
        for name, value in given.items()
        if value is not None
    }


def _is_routed(estimator: Any) -> bool:
    return get_config()["enable_metadata_routing"] and hasattr(estimator, "get_metadata_routing")


def _can_request(estimator: Any) -> bool:
    """Tell whether routing could bring the model weights, so that going without was a choice."""
    parts = [part for part in estimator.get_params().values() if hasattr(part, "fit")]
    return all(map(_is_routed, parts)) if parts else has_fit_parameter(estimator, "sample_weight")


def split_params(wrapper: Any, call: FitCall) -> dict[str, Any]:
    """Return the parameters for the splitter's `split`."""
    cv = wrapper.cv
    if not _is_routed(cv):
        # Folds of consecutive rows would warn that they ignore the groups, which totals still use.
        consecutive = type(cv) is TimeSeriesSplit or (type(cv) is KFold and not cv.shuffle)
        return {} if call.groups is None or consecutive else {"groups": call.first_groups}
    offered = _given(call) | call.params
    wanted = get_routing_for_object(cv).consumes("split", offered)
    return dict(process_routing(wrapper, "fit", **{k: offered[k] for k in wanted}).splitter.split)


def weights_and_groups(estimator: Any, call: FitCall) -> dict[str, Any]:
    """Return those of the two that a model's `fit` takes, under their names without routing."""
    given, name, params = _given(call), _weight_parameter(estimator), {}
    if name and "sample_weight" in given:
        params[name] = given["sample_weight"]
    if "groups" in given:
        params |= dict.fromkeys(group_parameters(estimator), given["groups"])
    return params


def fit_params(wrapper: Any, estimator: Any, call: FitCall) -> dict[str, Any]:
    """Return the parameters for an unfitted black box's `fit`."""
    given, name = _given(call), _weight_parameter(estimator)
    if _is_routed(wrapper.estimator):
        params = dict(process_routing(wrapper, "fit", **given, **call.params).estimator.fit)
        weighted = "sample_weight" in params or (name is not None and _can_request(estimator))
    else:
        params, weighted = weights_and_groups(estimator, call), name is not None
        for_cv = split_params(wrapper, call)
        params |= {key: value for key, value in call.params.items() if key not in for_cv}
    if "sample_weight" in given and not weighted:
        warn(
            f"{type(estimator).__name__} does not accept sample_weight, so the weights only shape "
            "the distribution around it. Rows of zero weight are still left out of its training.",
            SetupWarning,
        )
    return params


def refuse_arguments_that_predict_needs(estimator: Any, params: dict[str, Any], rows: int) -> None:
    """Refuse a per-row argument of `fit` that `predict` takes too.

    An offset or an exposure is part of the prediction, and later calls have no way to bring it.
    """
    models = [part for part in parts_of(estimator) if hasattr(type(part), "predict")]
    taken = {name for model in models for name in signature(type(model).predict).parameters}
    # Weights say how much a row matters, and leave its prediction alone.
    needed = (taken - {"sample_weight"}) | set(_OFFSETS_THAT_PREDICT_LACKS)
    lost = [
        key
        for key, value in params.items()
        if key.rpartition("__")[2] in needed and is_per_row(value, rows)
    ]
    if lost:
        raise ValueError(
            f"fit got {lost[0]}, a per-row offset or the like, which the estimator's predictions "
            "would leave out. Fit the estimator yourself, and pass its predictions, made with it, "
            "as y_pred to fit and to every later call."
        )
