"""Migrating format 2 to format 3, one kind of part at a time."""

from collections.abc import Callable

import numpy as np

from ..._inputs.parts import KIND
from ..._inputs.types import UNBOUNDED
from . import (
    bending_2,  # noqa: F401  It declares a part that these files name.
    format_2_drift,
)
from .migration import State, migrate_parts


def _model(old: State) -> State:
    """The family's fields move up to the model, and its bounds and grid into a support."""
    family = old.pop("family")
    kind, bounds = family[KIND], family.get("bounds", UNBOUNDED)
    if kind == "chebyshev":
        own = {name: family[name] for name in ("basis", "anchor", "even_share")}
    elif kind == "clenshaw-curtis":
        own = family | {KIND: "clenshaw-curtis model", "anchor": {KIND: "level anchor", "level": 0}}
    else:
        own = {"basis": {KIND: f"{kind} basis"}, "anchor": {KIND: "mean anchor", "bending": None}}
    support = {KIND: "support", "bounds": bounds, "stated_bounds": bounds, "masses": np.empty(0)}
    support |= {"grid": family.get("grid"), "stated_grid": False}
    return old | {"support": support, "odds": None, "extrapolation": None, "even_share": 0.0} | own


def _columns(old: State) -> State:
    # Every time was read in UTC.
    zones = {"time": {"zones": [0.0]}}
    return old | {"encoded": [each | zones.get(each["kind"], {}) for each in old["encoded"]]}


def _target_transform(old: State) -> State:
    # Its only limit was the image of 0.
    zero = next((end for end in old["limits"] if np.isfinite(end)), np.nan)
    exact = {"exact": np.empty((3, 0)), "known": np.empty((2, 0)), "grid": None}
    return {KIND: "target map", "steps": [old | {"zero": zero}], "dtype": "float64"} | exact


#: For each kind of part that has changed, its new form. Its own parts are already migrated.
_MIGRATIONS: dict[str, Callable[[State], State]] = {
    "model": _model,
    "grid": lambda old: old | {"single": False},
    "recalibration": lambda old: old | {"support": None},
    "columns": _columns,
    "drift": format_2_drift.migrate,
    "strata": lambda old: old | {"canonical": False},
    "target transform": _target_transform,
}


def migrate(state: State) -> State:
    """Return the state of an estimator or of a distribution in format 3."""
    state = migrate_parts(state, _MIGRATIONS)
    if "max_iter" in state:
        state["drop_outliers"] = True
    # The model's support now gives this attribute.
    if state.pop("grid_step_", None):
        state["_model"]["support"]["stated_grid"] = state["discrete"] != "auto"
    return _with_inputs(state) if "_model" in state else state


def _with_inputs(state: State) -> State:
    """Add what format 3 keeps of the arguments of `fit`."""
    names, model = state.get("feature_names_in_"), state["_model"]
    labels = state.get("_labels") if names is None else list(names)
    model["encoder"]["labels"] = None if model["location"] else labels
    if state.get("_familiar"):
        state["_familiar"]["labels"] = labels
    unknown = {"extremes": None, "reliability": None, "grouped": True, "known": np.empty((2, 0))}
    return state | {"_fit_summary": {KIND: "fit summary", "dtype": "float64"} | unknown}
