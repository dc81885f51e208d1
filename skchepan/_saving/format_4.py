"""Migrating format 4 to format 5, one kind of part at a time."""

from collections.abc import Callable

import numpy as np

from . import format_4_totals
from .migration import State, migrate_parts


def _model(old: State) -> State:
    return old | {"others": []}


#: For each kind of part that has changed, its new form. Its own parts are already migrated.
_MIGRATIONS: dict[str, Callable[[State], State]] = {
    **dict.fromkeys(("model", "format 3 model", "clenshaw-curtis model"), _model),
    **format_4_totals.MIGRATIONS,
    "fit summary": lambda old: old | {"censored": False},
    "extrapolation": lambda old: old | {"move_share": 0.0, "least_move": 0.0},
}


def migrate(state: State) -> State:
    """Return the state of an estimator or of a distribution in format 5."""
    state = migrate_parts(state, _MIGRATIONS)
    if "_since_fit" in state:
        state["outliers_"] = np.empty(0)
    return state
