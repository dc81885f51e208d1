"""Migrating the copula and the drift of format 4 to format 5."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from ..._inputs.parts import KIND
from .migration import State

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


MIGRATIONS: dict[str, Callable[[State], State]] = {
    "copula": lambda old: old | {"names": None, "loadings": None},
    "since fit": _since_fit,
    "drift": _drift,
    "drift odds": lambda old: old | {"rows": 0.0},
}
