"""Migrating format 4 to format 5, one kind of part at a time."""

from collections.abc import Callable

import numpy as np

from ..._blackbox.black_box import unfreeze
from ..._inputs.parts import KIND
from . import format_4_totals
from .migration import State, migrate_parts


def _model(old: State) -> State:
    return old | {"others": [], "keys": []}


def _two_sided_conformal(old: State) -> State:
    """Format 1 kept no one-sided scores. An end of the two-sided interval has the guarantee too."""
    scores = dict.fromkeys(("both", "lower", "upper"), old["scores"]["both"])
    return old | {KIND: "conformal", "scores": scores, "censored": False}


#: For each kind of part that has changed, its new form. Its own parts are already migrated.
_MIGRATIONS: dict[str, Callable[[State], State]] = {
    **dict.fromkeys(("model", "format 3 model", "clenshaw-curtis model"), _model),
    **format_4_totals.MIGRATIONS,
    # A search that kept its groups is refused from now on, but a saved one still answers.
    "fit summary": lambda old: old | {"censored": False, "grouped": True},
    "conformal": lambda old: old | {"censored": False},
    "format 1 conformal": _two_sided_conformal,
    # Rows that repeat by nature were among the hashes, and must not be refused.
    "seen rows": lambda old: old | {"chance": 1.0 if old["chance"] > 0.05 else 0.05},
    "extrapolation": lambda old: old | {"move_share": 0.0, "least_move": 0.0},
}


def migrate(state: State) -> State:
    """Return the state of an estimator or of a distribution in format 5."""
    state = migrate_parts(state, _MIGRATIONS)
    if "_since_fit" in state:
        given = state["estimator"]
        is_served = unfreeze(given) is state["estimator_"] or isinstance(given, str)
        state |= {"outliers_": np.empty(0), "n_duplicates_": 0, "cross_fitted_": not is_served}
        state |= {"key_columns_": [], "consecutive_folds_": False}
    return state
