"""Held-out predictions for every row, from a black box that we train."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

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


def _fit_fold(
    estimator: Any,
    X: Table,
    y: Any,
    split: tuple[Indices, Indices],
    params: dict[str, Any],
    keep: bool,
) -> tuple[Any, Floats]:
    """Return a fold's model, if it is to be kept, and its predictions for the test rows."""
    try:
        model = _fit(estimator, X, y, split[0], params)
        return model if keep else None, predict(model, copy_rows(X, split[1]))
    except Exception as error:
        error.add_note(
            f"This happened in a fold of cross-fitting, which trains a copy of the estimator on "
            f"{len(split[0])} of the {count_rows(X)} rows and predicts others. A fold can lack a "
            "rare category, or be too small. Let the estimator cope with that, as with "
            "handle_unknown='ignore', or change cv, or pass a fitted estimator and new rows."
        )
        raise


@dataclass
class CrossFitter:
    """Trains copies of one unfitted model on the rows of a call."""

    estimator: Any
    call: FitCall
    #: The arguments of its `fit`, and whether they are named for metadata routing.
    params: dict[str, Any]
    routed: bool
    n_jobs: int | None
    verbose: bool

    def fit_all(self) -> Any:
        """Return a copy that is fitted on all rows."""
        return self.run([], refit=True)[0]

    def predict(self, splits: Splits) -> Floats:
        """Return each row's out-of-fold prediction."""
        return self.run(splits)[1]

    def run(self, splits: Splits, *, refit: bool = False, keep: bool = False) -> tuple[Any, Floats]:
        """Return a model, and each row's out-of-fold prediction.

        The model is fitted on all rows if `refit`, and is the first fold's if `keep`. A row tested
        by several folds takes the last, since an average would understate the error. A row tested
        by none has NaN.
        """
        X, y, count = self.call.X, self.call.y, len(self.call.target)
        # The refit is the longest job, so it goes first. It alone gets the user's own arguments.
        jobs = [delayed(_fit)(self.estimator, X, y, self.call.rows, self.params)] if refit else []
        for fold, split in enumerate(splits):
            own = {k: v if is_per_row(v, count) else _unshared(v) for k, v in self.params.items()}
            jobs.append(delayed(_fit_fold)(self.estimator, X, y, split, own, keep and not fold))
        with config_context(enable_metadata_routing=self.routed):
            outputs = Parallel(n_jobs=self.n_jobs)(tqdm(jobs, "Copies", disable=not self.verbose))
        model, held_out = outputs.pop(0) if refit else outputs[0][0], np.full(count, np.nan)
        for (_, test), (_, output) in zip(splits, outputs, strict=True):
            held_out[test] = output
        return model, held_out
