"""Migrating format 4 to format 5, one kind of part at a time."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from ..._blackbox.nesting import unfreeze
from ..._inputs.parts import KIND
from .migration import State, migrate_parts

_COVERAGE = 0.9
# Targets on a mass tie at a score of 0. More than this share of them hides how narrow a curve is.
_MOST_TIES = 0.01


def _since_fit(old: State) -> State:
    return old | {"calibration": _calibration(old["conformal"]) if old["conformal"] else None}


def _calibration(conformal: State) -> State:
    """Return the stretch that takes a normal 90% interval to the conformal one.

    The rows were not kept, and scores are all that is known of them.
    """
    scores, last = np.asarray(conformal["scores"]["both"]), conformal["limits"]["last_step"]
    # A step is a coverage in percent. Past the last, each adds about that interval's half-width.
    step = np.quantile(scores.clip(max=1e6), _COVERAGE, method="weibull")
    reach = ndtri(0.5 + min(step, last) / 200) * (1 + max(step - last, 0))
    least = 1.0 if np.mean(scores == 0) > _MOST_TIES else 1e-3
    stretch = max(reach / ndtri(0.5 + _COVERAGE / 2), least)
    unchanged = dict.fromkeys(("shift", "shift_error", "log_odds"), 0.0)
    return {KIND: "drift calibration", "logs": float(np.log(stretch))} | unchanged


def _drift(old: State) -> State:
    return old | {"offset": 0.0, "offset_error": 0.0, "design_effect": 1.0, "met_doubt": 0.0}


def _model(old: State) -> State:
    return old | {"others": [], "keys": []}


def _two_sided_conformal(old: State) -> State:
    """Format 1 kept no one-sided scores. An end of the two-sided interval has the guarantee too."""
    scores = dict.fromkeys(("both", "lower", "upper"), old["scores"]["both"])
    return old | {KIND: "conformal", "scores": scores, "censored": False}


#: For each kind of part that has changed, its new form. Its own parts are already migrated.
_MIGRATIONS: dict[str, Callable[[State], State]] = {
    **dict.fromkeys(("model", "format 3 model", "clenshaw-curtis model"), _model),
    "copula": lambda old: old | {"names": None, "loadings": None},
    "since fit": _since_fit,
    "drift": _drift,
    "drift odds": lambda old: old | {"rows": 0.0},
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
