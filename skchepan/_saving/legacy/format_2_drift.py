"""Migrating what `update` had learnt in format 2, whose shift had two sets of regressors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._curves.curves import Curves
from ..._drift.mixture import Correction
from ..._inputs.parts import KIND, saved_as
from ..._inputs.types import Floats

State = dict[str, Any]

_CORRECTION = "format 2 drift correction"


@saved_as(_CORRECTION, "inputs", "coefficients", "multipliers")
@dataclass(frozen=True)
class TwoSetCorrection(Correction):
    """Serves until the next `update`. The first row of coefficients is on (1, v, x)."""

    def __call__(self, curves: Curves, features: Floats) -> Curves:
        widths, scaled = self.inputs(curves, features)
        plain = np.column_stack([scaled[:, :2], self.inputs.hashed(features)])
        shifts = plain @ self.coefficients[0] + scaled @ self.coefficients[1]
        location = curves.location + widths * shifts
        return replace(curves, location=location, weights=curves.weights * self.multipliers)


def migrate(drift: State) -> State:
    """Keep the correction, and start every candidate from it."""
    snapshots = [_snapshot(each) for each in drift["snapshots"]]
    grams, coefficients = drift["shift"]["grams"], snapshots[-1]["coefficients"][-1]
    # Roughly what leaving the location alone has lost, so that one batch cannot undo the shift.
    loss = np.sqrt(grams[-1, 0, 0] * abs(coefficients @ grams[-1] @ coefficients))
    return {
        KIND: "drift",
        "correction": drift["snapshots"][-1]["correction"] | {KIND: _CORRECTION},
        "snapshots": snapshots,
        "ridges": {KIND: "drift ridges", "grams": grams, "moments": grams @ coefficients},
        "shift_regrets": np.array([-loss, 0, 0, 0]),
        "stretch_regrets": np.zeros(2),
        "odds": {KIND: "drift odds"}
        | dict.fromkeys(("masses", "log_factors", "information"), np.empty(0)),
        "usual_batch": drift["last_batch"],
        "longest_delay": drift["longest_delay"],
    }


def _snapshot(old: State) -> State:
    # The two sets of regressors are the same for a row of the typical width.
    coefficients = old["correction"]["coefficients"].sum(axis=0)
    return {
        KIND: "drift snapshot",
        "seen": old["seen"],
        "coefficients": np.outer([0, 1, 1, 1], coefficients),
        "shift_shares": np.array([0.0, 0, 0, 1]),
        "logs": np.tile(np.log(old["correction"]["multipliers"]), (2, 1)),
        "stretch_shares": np.array([1.0, 0]),
    }
