"""Telling whether a black box was trained on the rows that `conformalize` is given."""

from typing import Any

import numpy as np

from .._inputs.types import Floats, Table
from .._sample.fit_call import FitCall
from .._structure.folds import FoldPlan
from . import copies
from .cross_fitting import CrossFitter
from .seen import Evidence, errs_like_its_copies, points_away
from .sources import suited_to

_FOLDS = 5


def has_plainly_seen(estimator: Any, X: Table, y: Floats, prediction: Floats) -> bool:
    """Tell whether the rows must be refused. Copies may first clear a model that is just good."""
    evidence = Evidence.of(estimator, X, y, prediction)
    if not evidence.is_plain:
        return False
    try:
        if (untrained := copies.untrained(estimator)) is None:
            return True
        call = FitCall(evidence.distinct_rows, evidence.y, None, None, None, {})
        call.check((-np.inf, np.inf))
        fitter = CrossFitter(untrained, call, {}, routed=False, n_jobs=None, verbose=False)
        plan = suited_to(estimator, FoldPlan.of(call, _FOLDS, {}, seed=0))
        _, held_out = fitter.run(plan.splits)
    except Exception:  # Copies may fail in any way, and then the evidence stands.
        return True
    found = ~np.isnan(held_out)
    trial = evidence.y[found], evidence.own[found], held_out[found]
    return not (errs_like_its_copies(*trial) or points_away(*trial))
