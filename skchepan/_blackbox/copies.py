"""An unfitted model that would train as a fitted one did."""

import copy
import json
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline

from .._inputs.types import Table
from .._one_target import OneTarget
from .._structure.folds import MEMBERS
from . import fittedness
from .black_box import tags_of

# LightGBM's names for the number of rounds, and for stopping early, which needs rows that we lack.
_ROUND_SETTINGS = (
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
    *("num_rounds", "nrounds", "num_boost_round", "n_estimators", "max_iter"),
)
_STOPPING_SETTINGS = (
    *("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
)


_CATEGORY_SETTINGS = "categorical_feature", "categorical_column"
_CATBOOST_DROPPED = (
    *("use_best_model", "best_model_min_trees", "early_stopping_rounds", "eta", "train_dir"),
    *(
        "verbose",
        "silent",
        "logging_level",
        "allow_writing_files",
        "save_snapshot",
        "snapshot_file",
    ),
)


class NoCopyError(ValueError):
    """A model cannot be trained again."""


class UnderfitCopyError(ValueError):
    """Copies do not train as their model did."""


def untrained(model: Any) -> Any:
    """Return a model with the settings of a fitted one, which prints nothing and writes no file."""
    library = type(model).__module__.partition(".")[0]
    if isinstance(model, OneTarget):
        return OneTarget(untrained(model.estimator), model.column, False, model.shared)
    if hasattr(model, "best_estimator_"):
        return untrained(model.best_estimator_)
    if library == "xgboost" and not fittedness.is_trainable(model):
        return NativeXGBoost(model.save_config(), model.num_boosted_rounds())
    if library == "lightgbm" and not fittedness.is_trainable(model):
        rounds = model.best_iteration if model.best_iteration > 0 else model.current_iteration()
        return NativeLightGBM(model.params, rounds)
    if not fittedness.is_trainable(model):
        raise NoCopyError("its settings cannot be read")
    if (tags := tags_of(model)) and tags.input_tags.pairwise:
        raise NoCopyError("it takes a precomputed kernel")
    if has_fitted_members(model):
        raise NoCopyError("it holds members that are already fitted")
    if hasattr(model, "get_cat_feature_indices"):
        return _catboost(model)
    booster = model.booster_ if library == "lightgbm" else None
    if booster and booster.params.get("categorical_column") and not booster.pandas_categorical:
        return untrained(booster)  # Only it knows the categories that `fit` was told.
    if hasattr(model, "get_booster") and str(model.objective).startswith("survival:"):
        return untrained(model.get_booster())

    # The model at the end knows where it stopped, and may be one that `clone` refuses.
    if isinstance(model, Pipeline):
        *steps, (name, last) = model.steps
        steps = [(key, _plain_copy(step) if hasattr(step, "fit") else step) for key, step in steps]
        return type(model)([*steps, (name, untrained(last))])
    if isinstance(model, TransformedTargetRegressor):
        outer = clone(copy.copy(model).set_params(regressor=None))
        return outer.set_params(regressor=untrained(model.regressor_))
    return _plain_copy(model)


def served_copy(fitted: Any) -> Any:
    """Return what is saved of a fitted copy, which must name none of our classes."""
    return fitted.booster_ if isinstance(fitted, NativeXGBoost | NativeLightGBM) else fitted


def has_fitted_members(model: Any) -> bool:
    """Tell whether a model predicts with others that its `fit` leaves as they are."""
    return any(
        str(getattr(part, "cv", None)) == "prefit"
        or (isinstance(part, FrozenEstimator) and fittedness.can_predict(part))
        for part in fittedness.parts_of(model)
    )


def _plain_copy(model: Any) -> Any:
    blank = clone(model)
    if isinstance(model, FrozenEstimator):
        return blank
    for original, part in zip(fittedness.parts_of(model), fittedness.parts_of(blank), strict=True):
        is_a_model = fittedness.is_trainable(part) and not isinstance(part, type | FrozenEstimator)
        if is_a_model and (settings := _changed_settings(original)):
            part.set_params(**settings)
    return blank


def _changed_settings(part: Any) -> dict[str, Any]:
    """Return what makes a copy silent, free of the rows' positions, and stop where `part` did."""
    params = part.get_params(deep=False)
    settings: dict[str, Any] = {"verbose": False} if params.get("verbose") else {}
    if isinstance(params.get("cv"), list | PredefinedSplit):
        settings["cv"] = MEMBERS
    if hasattr(part, "get_booster"):
        # Other callbacks watch an eval_set that we lack, or write checkpoints.
        schedules = [each for each in part.callbacks or () if hasattr(each, "learning_rates")]
        settings = {"early_stopping_rounds": None, "callbacks": schedules or None, "verbosity": 0}
        if fittedness.is_fitted(part) and not type(part).__name__.startswith("XGBRF"):
            last = getattr(part, "best_iteration", part.get_booster().num_boosted_rounds() - 1)
            settings["n_estimators"] = last + 1
    elif "num_leaves" in params and "boosting_type" in params:
        settings = {name: -1 for name in ("verbose", "verbosity") if name in params}
        settings = (settings or {"verbose": -1}) | dict.fromkeys(
            params.keys() & _STOPPING_SETTINGS, 0
        )
        if fittedness.is_fitted(part):
            settings["n_estimators"] = part.best_iteration_ or part.booster_.current_iteration()
    return settings


def _catboost(model: Any) -> Any:
    """`clone` refuses a model with `cat_features`, and knows nothing of those given to `fit`."""
    known = model.get_all_params()
    params = {
        name: value
        for name, value in model.get_params().items()
        if name not in _CATBOOST_DROPPED + _ROUND_SETTINGS and not name.startswith("od_")
    }
    # CatBoost picks a rate from the numbers of rounds and rows, which a copy has fewer of.
    params |= {"iterations": model.tree_count_, "learning_rate": known["learning_rate"]}
    params |= {"cat_features": model.get_cat_feature_indices() or None}
    params |= {"text_features": model.get_text_feature_indices() or None}
    return type(model)(**params, logging_level="Silent", allow_writing_files=False)


class NativeXGBoost(BaseEstimator):
    """Trains a booster from another's configuration."""

    def __init__(self, config: str, rounds: int) -> None:
        self.config, self.rounds = config, rounds

    def fit(self, X: Table, y: Any, sample_weight: Any = None, censored: Any = False) -> Any:
        """Train the booster. Each survival objective has its own way to mark a censored target."""
        import xgboost

        y, objective = np.asarray(y, float), json.loads(self.config)["learner"]["objective"]["name"]
        labels = {"label": np.where(censored, -y, y) if objective == "survival:cox" else y}
        if objective == "survival:aft":
            labels = {"label_lower_bound": y, "label_upper_bound": np.where(censored, np.inf, y)}
        data = xgboost.DMatrix(X, weight=sample_weight, enable_categorical=True, **labels)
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
        # A booster from a file lists every parameter, and its categories among them.
        categories = [params.pop(name) for name in _CATEGORY_SETTINGS if name in params]
        params = {name: value for name, value in params.items() if value not in ("", [], None)}
        if params.get("objective") in ("none", "custom"):
            del params["objective"]
        params.pop("verbose", None)
        chosen: Any = next(filter(None, categories), "auto")
        data = lightgbm.Dataset(X, np.asarray(y), weight=sample_weight, categorical_feature=chosen)
        self.booster_ = lightgbm.train(params | {"verbosity": -1}, data, self.rounds)
        return self

    def predict(self, X: Table) -> Any:
        """Return the booster's predictions."""
        return self.booster_.predict(X)
