"""Migrating format 5 to format 6, one kind of part at a time."""

from collections.abc import Callable

import numpy as np

from ..._inputs.parts import KIND
from . import keys_5  # noqa: F401  It declares a part that these files name.
from .migration import State, migrate_parts

_COMPONENT_FIELDS = ("basis", "scale", "slope", "row_scale", "row_offset", "even_share")


def _model(old: State) -> State:
    """A model was its own first component."""
    first = {KIND: "component"} | {name: old.pop(name) for name in _COMPONENT_FIELDS}
    if "degree" in old:
        del first["row_offset"], first["even_share"]
        first[KIND] = "clenshaw-curtis component"
        first |= {name: old.pop(name) for name in ("degree", "margin")}
    others = old.pop("others")
    # The Clenshaw-Curtis network's quantiles never were widened.
    if (keys := old.pop("keys")) and old[KIND] == "model":
        old |= {KIND: "format 5 model", "keys": keys}
    return old | {"components": [first, *others], "is_mixture": bool(others)}


def _basis(old: State) -> State:
    return old | {KIND: "format 3 chebyshev basis"} if old.pop("mean_stride") == 1 else old


def _drift(old: State) -> State:
    met = old.pop("met_doubt", 0.0)
    return old | {"met_uncertainty": met}


def _columns(old: State) -> State:
    unsaid = {"needed": True, "codes": False}
    encoded = [each | {"meaning": unsaid | each.get("meaning", {})} for each in old["encoded"]]
    return old | {"encoded": encoded}


#: For each kind of part that has changed, its new form. Its own parts are already migrated.
_MIGRATIONS: dict[str, Callable[[State], State]] = {
    **dict.fromkeys(("model", "format 3 model", "clenshaw-curtis model"), _model),
    **dict.fromkeys(("columns", "format 1 columns"), _columns),
    "chebyshev basis": _basis,
    "drift": _drift,
    "fit summary": lambda old: old | {"row_count": old["row_count"] or np.inf},
}


def migrate(state: State) -> State:
    """Return the state of an estimator or of a distribution in format 6."""
    state = migrate_parts(state, _MIGRATIONS)
    if "max_iter" in state:
        state |= {"time": "auto", "entities": "auto", "seen": "auto"}
    if "_since_fit" in state:
        state["_withheld"], state["_record"] = [], None
        no_rows = {KIND: "seen rows", "hashes": np.empty(0, np.uint32), "limit": 0, "chance": 1.0}
        state["_seen_rows"] = state["_seen_rows"] or no_rows
        state["_familiar"] = state["_familiar"] or {KIND: "format 1 familiar"}
    return state
