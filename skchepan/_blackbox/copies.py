"""An unfitted model that would train as a fitted one did."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from .._inputs.types import Table
from . import fittedness

# LightGBM's names for the number of rounds, and for stopping early, which needs rows that we lack.
_ROUND_SETTINGS = (
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
    *("num_rounds", "nrounds", "num_boost_round", "n_estimators", "max_iter"),
)
_STOPPING_SETTINGS = (
    *("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
)


def untrained(model: Any) -> Any:
    """Return a model with the settings of a fitted one, or None if they cannot be read."""
    if hasattr(model, "best_estimator_"):
        return untrained(model.best_estimator_)
    library = type(model).__module__.partition(".")[0]
    if not fittedness.is_trainable(model):
        if library == "xgboost":
            return NativeXGBoost(model.save_config(), model.num_boosted_rounds())
        if library == "lightgbm":
            return NativeLightGBM(model.params, model.best_iteration or model.current_iteration())
        return None
    if has_fitted_members(model):
        return None
    copy = clone(model)
    for original, part in zip(fittedness.parts_of(model), fittedness.parts_of(copy), strict=True):
        if settings := _where_it_stopped(original):
            part.set_params(**settings)
    return copy


def has_fitted_members(model: Any) -> bool:
    """Tell whether a model predicts with others that its `fit` leaves as they are."""
    return any(
        str(getattr(part, "cv", None)) == "prefit"
        or (isinstance(part, FrozenEstimator) and fittedness.can_predict(part))
        for part in fittedness.parts_of(model)
    )


def _where_it_stopped(part: Any) -> dict[str, Any]:
    """Return the settings that make a booster stop where early stopping did, with no eval_set."""
    if hasattr(part, "get_booster") and hasattr(part, "best_iteration"):
        rounds = part.best_iteration + 1
        return {"n_estimators": rounds, "early_stopping_rounds": None, "callbacks": None}
    if hasattr(part, "booster_") and getattr(part, "best_iteration_", None):
        stopping = {name: 0 for name in part.get_params() if name in _STOPPING_SETTINGS}
        return {"n_estimators": part.best_iteration_} | stopping
    return {}


class NativeXGBoost(BaseEstimator):
    """Trains a booster from another's configuration."""

    def __init__(self, config: str, rounds: int) -> None:
        self.config, self.rounds = config, rounds

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Any:
        """Train the booster."""
        import xgboost

        data = xgboost.DMatrix(X, np.asarray(y), weight=sample_weight, enable_categorical=True)
        self.booster_ = xgboost.Booster(cache=[data])
        self.booster_.load_config(self.config)
        for round_number in range(self.rounds):
            self.booster_.update(data, round_number)
        return self

    def predict(self, X: Table) -> Any:
        """Return the booster's predictions."""
        import xgboost

        return self.booster_.predict(xgboost.DMatrix(X, enable_categorical=True))


class NativeLightGBM(BaseEstimator):
    """Trains a booster from another's parameters."""

    def __init__(self, params: dict[str, Any], rounds: int) -> None:
        self.params, self.rounds = params, rounds

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Any:
        """Train the booster."""
        import lightgbm

        dropped = _ROUND_SETTINGS + _STOPPING_SETTINGS
        params = {name: value for name, value in self.params.items() if name not in dropped}
        data = lightgbm.Dataset(X, np.asarray(y), weight=sample_weight)
        self.booster_ = lightgbm.train(params | {"verbosity": -1}, data, self.rounds)
        return self

    def predict(self, X: Table) -> Any:
        """Return the booster's predictions."""
        return self.booster_.predict(X)
