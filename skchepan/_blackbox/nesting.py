"""The one walk through meta-estimators, from the outermost to the model that does the work."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def is_search(model: Any) -> bool:
    """Tell whether a model is any `*SearchCV`."""
    return hasattr(model, "refit") and hasattr(model, "estimator")


def inner_of(model: Any, *, fitted: bool = False) -> Any:
    """Return the model that a meta-estimator predicts with, as given or as `fitted`, or None."""
    if isinstance(model, Pipeline):
        return model.steps[-1][1]
    if isinstance(model, FrozenEstimator):
        return model.estimator
    if isinstance(model, TransformedTargetRegressor):
        return model.regressor_ if fitted else model.regressor
    if is_search(model):
        return getattr(model, "best_estimator_", None) if fitted else model.estimator
    return None


def layers_of(model: Any, *, fitted: bool = False) -> list[Any]:
    """Return a model and those inside it, the outermost first."""
    inner = inner_of(model, fitted=fitted)
    return [model] if inner is None else [model, *layers_of(inner, fitted=fitted)]


def unfreeze(model: Any) -> Any:
    """Return the model inside any FrozenEstimators, or any other argument as it is."""
    return unfreeze(model.estimator) if isinstance(model, FrozenEstimator) else model
