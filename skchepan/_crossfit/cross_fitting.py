"""Held-out predictions for every row, from a black box that we train."""

import copy
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._inputs.rows import copy_rows, count_rows, is_per_row
from .._inputs.types import Floats, Indices, Table
from .black_box import predict, unfitted_copy
from .fit_call import FitCall
from .folds import Splits


def _unshared(value: Any) -> Any:
    """Return a copy of a fit argument, such as a callback that remembers its best score."""
    try:
        return copy.deepcopy(value)
    except Exception:  # Open files and native handles refuse, each in its own way.
        return value


def _fit(estimator: Any, X: Table, y: Any, rows: Indices, params: dict[str, Any]) -> Any:
    count, model = count_rows(X), unfitted_copy(estimator)
    params = {
        name: copy_rows(value, rows) if is_per_row(value, count) else value
        for name, value in params.items()
    }
    model.fit(copy_rows(X, rows), copy_rows(y, rows), **params)
    return model


def _predict_fold(
    estimator: Any, X: Table, y: Any, split: tuple[Indices, Indices], params: dict[str, Any]
) -> Floats:
    try:
        return predict(_fit(estimator, X, y, split[0], params), copy_rows(X, split[1]))
    except Exception as error:
        error.add_note(
            f"This happened in a fold of cross-fitting, which trains a copy of the estimator on "
            f"{len(split[0])} of the {count_rows(X)} rows and predicts others. A fold can lack a "
            "rare category, or be too small. Let the estimator cope with that, as with "
            "handle_unknown='ignore', or change cv, or pass a fitted estimator and new rows."
        )
        raise


def predict_folds(
    estimator: Any,
    call: FitCall,
    splits: Splits,
    params: dict[str, Any],
    n_jobs: int | None,
    refit: bool,
) -> tuple[Any, Floats]:
    """Return the model fitted on all rows, if `refit`, and each row's out-of-fold prediction.

    A row tested by several folds takes the last, since an average would understate the error.
    A row tested by none has NaN.
    """
    X, y, count = call.X, call.y, len(call.target)
    # The refit is the longest job, so it goes first. It alone gets the user's own arguments.
    jobs = [delayed(_fit)(estimator, X, y, call.rows, params)] if refit else []
    for split in splits:
        own = {k: v if is_per_row(v, count) else _unshared(v) for k, v in params.items()}
        jobs.append(delayed(_predict_fold)(estimator, X, y, split, own))
    outputs, held_out = Parallel(n_jobs=n_jobs)(jobs), np.full(count, np.nan)
    refitted = outputs.pop(0) if refit else None
    for (_, test), output in zip(splits, outputs, strict=True):
        held_out[test] = output
    return refitted, held_out
