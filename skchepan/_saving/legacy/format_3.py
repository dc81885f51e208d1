"""Migrating format 3 to format 4, one kind of part at a time."""

from collections.abc import Callable

import numpy as np

from ..._inputs.parts import KIND
from ..._inputs.types import UNBOUNDED
from . import old_parts  # noqa: F401
from .migration import State, migrate_parts

_NO_COPULA = {
    KIND: "copula",
    "had_groups": False,
    "correlation": None,
    "group_count": 0,
    "model_error": 0.0,
}


def _renamed(old: State, name: str, new_name: str) -> State:
    return {new_name if key == name else key: value for key, value in old.items()}


def _model(old: State) -> State:
    return _renamed(old, "location", "point_network")


def _columns(old: State) -> State:
    from_format_1 = any("meaning" not in column for column in old["encoded"])
    return old | {KIND: "format 1 columns"} if from_format_1 else old


def _conformal(old: State) -> State:
    return old if "lower" in old["scores"] else old | {KIND: "format 1 conformal"}


def _strata(old: State) -> State:
    return old if old.pop("canonical") else old | {KIND: "format 2 strata"}


def _drift(old: State) -> State:
    # Rows on a mass were not counted.
    return old | {"row_count": old["snapshots"][-1]["seen"]}


def _drift_odds(old: State) -> State:
    # The mass that a quantile anchor adds had no factor.
    padded = {name: np.append(old[name], 0.0) for name in ("log_factors", "information")}
    return {KIND: "drift odds"} | padded


#: For each kind of part that has changed, its new form. Its own parts are already migrated.
_MIGRATIONS: dict[str, Callable[[State], State]] = {
    "model": lambda old: _model(old) | {KIND: "format 3 model"},
    "clenshaw-curtis model": _model,
    "chebyshev basis": lambda old: old | {"mean_stride": 1},
    "level anchor": lambda old: old | {KIND: "format 3 level anchor"},
    "tilt and step": lambda old: old | {"most_excess": np.inf},
    "support": lambda old: old | {"lifted_past": UNBOUNDED, "excess_strays": 0.0},
    "extrapolation": lambda old: old | {"flat_error": np.inf},
    "columns": _columns,
    "fit summary": lambda old: old | {"row_count": None},
    "recalibration": lambda old: old | {KIND: "since fit"},
    "conformal": _conformal,
    "strata": _strata,
    "nested limits": lambda old: old | {KIND: "format 3 nested limits"},
    "drift": _drift,
    "drift odds": _drift_odds,
}


def migrate(state: State) -> State:
    """Return the state of an estimator or of a distribution in format 4."""
    state = _renamed(migrate_parts(state, _MIGRATIONS), "_recalibration", "_since_fit")
    if "_law" in state or "_since_fit" in state:
        state["_copula"] = _NO_COPULA.copy()
    if "_model" in state:
        # What the summary of `fit` knew of exact values now belongs to the support.
        # The predictor of a learnt model has no such summary.
        summary = state.get("_fit_summary", {"known": np.empty((2, 0)), "dtype": "float64"})
        exact = {"originals": summary.pop("known"), "seen_float32": summary["dtype"] == "float32"}
        for owner in state["_model"], state.get("_since_fit", {}):
            if owner.get("support"):
                owner["support"] |= exact
    return state
