"""Putting a fitted model to the test of `seen.py`: against its copies, or else a cheap learner."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from .._inputs.rows import copy_rows, spread_sample
from .._inputs.types import UNBOUNDED, Floats, Indices, Table
from .._inputs.warning_classes import InSampleWarning, warn
from .._sample.fit_call import FitCall
from .._structure.folds import MEMBERS, FoldPlan
from .._structure.stated import Stated
from .._table.fingerprints import extended, fingerprints
from .._table.profile import Profile
from . import copies
from .cheap_learner import cheap_predictions
from .cross_fitting import CrossFitter, predict_where_possible
from .seen import PLAIN_LEVEL, SAME_ERROR, Comparison, error_ratio

# The test reads at most so many rows, and one fold that has half as many decides it alone.
_FEWEST_ROWS, _TESTED_ROWS = 20, 2000
# A miss is costly if the model's error is under these shares of its copies'. The direction is then
# tested at 5%, or need only be positive, provided that a copy fits its own rows about as closely.
_COSTLY, _VERY_COSTLY, _Z_AT_5_PERCENT = 0.6, 0.4, 1.645
# If their errors on their own rows are within this factor, a copy may reproduce the model. It does
# if their predictions differ by less than this share of what the held-out ones do.
_ALIKE, _SAME_PREDICTIONS = 1.25, 0.02
# Without copies, a model is suspected if its error is under the first share of a cheap learner's.
# Its rows are refused only if it is under the second.
_BETTER, _FAR_BETTER = 0.9, 0.7
# If a cheap learner explains this share of the variance, an exact model may well be a formula.
_NOISELESS = 0.9
# One error is far above another, or clearly above it, at these ratios.
_FAR_WORSE, _WORSE = 1.5, 1.15


@dataclass
class Verdict:
    """Whether the rows were seen, and why."""

    is_seen: bool
    evidence: str
    #: If they were: each row's prediction by a copy that had not, and one of those copies.
    held_out: Floats | None = None
    copy: Any = None


def tried_on_copies(
    fitter: CrossFitter, plan: FoldPlan, own: Floats, *, stated: bool = False, plainly: bool = False
) -> Verdict:
    """Cross-fit copies, and test `own`, which has the model's prediction for each row of the call.

    If the rows are `stated` to be seen, nothing is tested but the copies themselves. If they are
    to be refused, they must be `plainly` seen.
    """
    call, (train, test) = fitter.call, plan.splits[0]
    is_random = not (plan.is_stated or plan.is_consecutive)
    first = 1 if is_random and len(test) >= _TESTED_ROWS / 2 else len(plan.splits)
    copy, held_out = fitter.run(plan.splits[:first])
    rows, trained = call.rows[plan.survey.distinct], _some(train)
    rows = _some(rows[~np.isnan(held_out[rows])])
    y, f, g = call.target[rows], own[rows], held_out[rows]
    if np.array_equal(f, g) and np.ptp(f):
        raise copies.NoCopyError("its fit method leaves it as it was")

    found, again = Comparison.of(y, f, g), predict_where_possible(copy, call.X, trained)
    in_sample_ratio = error_ratio(call.target[trained], again, own[trained])
    fits_as_closely, evidence = in_sample_ratio < _FAR_WORSE, f"{found}, against copies"
    least_direction = 0 if found.ratio < _VERY_COSTLY and fits_as_closely else _Z_AT_5_PERCENT
    is_likely = found.ratio < _COSTLY and found.direction > least_direction
    is_sure = stated or found.shows_seen()
    is_seen = found.shows_plainly() if plainly else is_sure or is_likely
    if not is_seen and found.ratio < SAME_ERROR and abs(np.log(in_sample_ratio)) < np.log(_ALIKE):
        again = predict_where_possible(fitter.fit_all(), call.X, rows)
        is_seen = bool(np.abs(again - f).mean() <= _SAME_PREDICTIONS * np.abs(g - f).mean())
        evidence = "a copy that is trained on them predicts the same" if is_seen else evidence
    if not is_seen:
        return Verdict(False, evidence)

    if (
        is_sure
        and not (fits_as_closely or plainly)
        and _learns_too_little(fitter, copy, train, test)
    ):
        raise copies.UnderfitCopyError(
            "a copy learns far less than it did, as after continued training or a schedule of "
            "learning rates"
        )
    if first < len(plan.splits):
        held_out = np.where(np.isnan(held_out), fitter.run(plan.splits[first:])[1], held_out)
    return Verdict(True, evidence, held_out, copy)


def _some(rows: Indices) -> Indices:
    return rows[spread_sample(len(rows), _TESTED_ROWS)]


def _learns_too_little(fitter: CrossFitter, copy: Any, train: Indices, test: Indices) -> bool:
    """Tell whether a copy loses to a cheap learner on its own rows, and not for want of rows."""
    call, rows = fitter.call, _some(train[::2])
    y, fitted = call.target[rows], predict_where_possible(copy, call.X, rows)
    if error_ratio(y, fitted, cheap_predictions(copy_rows(call.X, rows), y)) <= _WORSE:
        return False
    on_half = predict_where_possible(fitter.run([(train[::2], test)])[0], call.X, rows)
    lacks_rows = not np.ptp(on_half) or error_ratio(y, on_half, fitted) > _WORSE
    return not lacks_rows


def against_a_cheap_learner(X: Table, y: Floats, own: Floats) -> Comparison | None:
    """Test predictions without any copy. Return None if the rows are too few to tell."""
    rows = _some(np.arange(len(y)))
    some = copy_rows(X, rows)
    hashes = extended(fingerprints(some, without=Profile.of(some).row_ids), y[rows])
    rows = rows[np.sort(np.unique(hashes, return_index=True)[1])]
    if len(rows) < _FEWEST_ROWS or not np.ptp(y[rows]):
        return None
    cheap = cheap_predictions(copy_rows(X, rows), y[rows])
    # This learner differs in kind from the model, so their errors' dispersions may too.
    found = replace(Comparison.of(y[rows], own[rows], cheap), dispersion=-np.inf)
    return replace(found, hits=0.0) if r2_score(y[rows], cheap) > _NOISELESS else found


def _is_plain(found: Comparison | None) -> bool:
    return found is not None and found.ratio < _FAR_BETTER and found.shows_plainly()


def check_without_copies(X: Table, y: Floats, own: Floats, subject: str, cause: str) -> Verdict:
    """Refuse rows that were plainly seen, and warn of those that seem so."""
    found = against_a_cheap_learner(X, y, own)
    cure = (
        "Pass rows that the model has not seen, an unfitted model like it, or as y_pred other "
        "predictions that were made without these targets. If it has not seen them, say seen=False."
    )
    if _is_plain(found):
        raise ValueError(
            f"{subject} was trained on these rows, so its errors on them are too small. No copy "
            f"can be trained in its place: {cause}. {cure}"
        )
    if found is not None and found.ratio < _BETTER and found.shows_seen(PLAIN_LEVEL):
        warn(
            f"{subject} seems to follow the noise of these rows. If it was trained on them, the "
            f"intervals will be far too narrow. No copy can show it: {cause}. {cure}",
            InSampleWarning,
        )
    return Verdict(False, "too few rows to test" if found is None else f"{found}, with no copies")


def has_plainly_seen(estimator: Any, X: Table, y: Floats, own: Floats) -> bool:
    """Tell whether `conformalize` must refuse some rows. Copies are made only on suspicion."""
    found = against_a_cheap_learner(X, y, own)
    if found is None or found.ratio >= _BETTER:
        return False
    rows = _some(np.arange(len(y)))
    call = FitCall(copy_rows(X, rows), y[rows], None, None, None, {})
    call.check(UNBOUNDED)
    try:
        fitter = CrossFitter(copies.untrained(estimator), call, {}, False, None, verbose=False)
        plan = FoldPlan.of(call, MEMBERS, {}, 0, Stated([], []))
        return tried_on_copies(fitter, plan, own[rows], plainly=True).is_seen
    except Exception:  # Copies may fail in any way, and then the first evidence stands.
        return _is_plain(found)
