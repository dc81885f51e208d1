"""Held-out predictions for every row, from a black box that we train."""

import copy
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from sklearn import config_context
from sklearn.utils.parallel import Parallel, delayed

from .._inputs.outcomes import events_and_times, is_structured
from .._inputs.rows import copy_rows, count_rows, is_per_row
from .._inputs.types import Floats, Indices, Table
from .._one_target import OneTarget
from .._sample.fit_call import FitCall
from .._structure.folds import Splits
from .black_box import is_for_survival, predict, unfitted_copy
from .own_spread import offers_spread, spreads

# Finding each row that a copy refuses takes several calls, and the others must stand for all.
_MOST_REFUSED, _MOST_REFUSED_SHARE = 200, 0.2


def _unshared(value: Any) -> Any:
    """Return a copy of a fit argument, such as a callback that remembers its best score."""
    try:
        return copy.deepcopy(value)
    except Exception:  # Open files and native handles refuse, each in its own way.
        return value


def _fit(estimator: Any, X: Table, y: Any, rows: Indices, params: dict[str, Any]) -> Any:
    if isinstance(estimator, OneTarget) and (shared := estimator.shared):
        if (key := joblib.hash(rows)) not in shared:
            shared[key] = _fit(estimator.estimator, X, shared["Y"], rows, params)
        return OneTarget(shared[key], estimator.column, True, {})
    count, model = count_rows(X), unfitted_copy(estimator)
    params = {
        name: copy_rows(value, rows) if is_per_row(value, count) else value
        for name, value in params.items()
    }
    if is_structured(y) and not is_for_survival(model):
        y = events_and_times(y)[1]
    model.fit(copy_rows(X, rows), copy_rows(y, rows), **params)
    return model


def predict_where_possible(model: Any, X: Table, rows: Indices) -> Floats:
    """Return NaN for a few rows that a model refuses, such as those of a category that it lacks."""
    result, parts, refused = np.full(len(rows), np.nan), [np.arange(len(rows))], 0
    while parts:
        part = parts.pop()
        try:
            result[part] = predict(model, copy_rows(X, rows[part]))
        except Exception:  # Each encoder has its own.
            if len(part) > 1:
                parts += np.array_split(part, 2)
            elif (refused := refused + 1) > min(_MOST_REFUSED, _MOST_REFUSED_SHARE * len(rows)):
                raise
    return result


def _fit_fold(
    estimator: Any,
    X: Table,
    y: Any,
    split: tuple[Indices, Indices],
    params: dict[str, Any],
    keep: bool,
    strict: bool,
) -> tuple[Any, Floats, Floats]:
    """Return a fold's model, if it is to be kept, its predictions, and their spreads or NaN."""
    try:
        model, test = _fit(estimator, X, y, split[0], params), split[1]
        found = (
            predict(model, copy_rows(X, test)) if strict else predict_where_possible(model, X, test)
        )
    except Exception as error:
        error.add_note(
            f"This happened in a fold of cross-fitting, which trains a copy of the estimator on "
            f"{len(split[0])} of the {count_rows(X)} rows and predicts others. A fold can lack a "
            "rare category, or be too small. Let the estimator cope with that, as with "
            "handle_unknown='ignore', or change cv, or pass a fitted estimator."
        )
        raise
    has_spreads = offers_spread(model) and not np.isnan(found).any()
    stds = spreads(model, copy_rows(X, test)) if has_spreads else np.full(len(test), np.nan)
    return model if keep else None, found, stds


def _backtest(
    estimator: Any, X: Table, y: Any, train: Indices, tests: list[Indices], params: dict[str, Any]
) -> list[Floats]:
    """Return a copy's predictions for several sets of rows, with NaN where it can give none.

    The user did not ask for these splits. An early one may be too short to train on, and a model
    may refuse an unseen entity, as it then will when it is served.
    """
    found = [np.full(len(rows), np.nan) for rows in tests]
    with suppress(Exception):
        model = _fit(estimator, X, y, train, params)
        for rows, result in zip(tests, found, strict=True):
            with suppress(Exception):
                result[:] = predict_where_possible(model, X, rows)
    return found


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
    #: The number of fits so far.
    count: int = 0

    def __post_init__(self) -> None:
        # `fit_all` may change the user's own arguments, as it does a callback.
        self._as_given = self._unshared(self.params)
        #: Each row's held-out standard deviation, if the model gives any.
        self.spreads = np.full(len(self.call.target), np.nan)

    def _unshared(self, params: dict[str, Any]) -> dict[str, Any]:
        count = len(self.call.target)
        return {k: v if is_per_row(v, count) else _unshared(v) for k, v in params.items()}

    def fit_all(self) -> Any:
        """Return a copy that is fitted on all rows, with the user's own arguments."""
        self.count += 1
        with config_context(enable_metadata_routing=self.routed):
            return _fit(self.estimator, self.call.X, self.call.y, self.call.rows, self.params)

    def run(self, splits: Splits, *, strict: bool = False) -> tuple[Any, Floats]:
        """Return the first fold's model, and each row's out-of-fold prediction.

        A row tested by several folds takes the last, since an average would understate the error.
        A row tested by none has NaN. Unless `strict`, so have a few that their copy refuses.
        """
        X, y, fit = self.call.X, self.call.y, delayed(_fit_fold)
        jobs = [
            fit(self.estimator, X, y, split, self._unshared(self._as_given), not fold, strict)
            for fold, split in enumerate(splits)
        ]
        outputs = self._done(jobs)
        held_out = np.full(len(self.call.target), np.nan)
        for (_, test), (_, output, stds) in zip(splits, outputs, strict=True):
            held_out[test], self.spreads[test] = output, stds
        return outputs[0][0], held_out

    def backtest(self, trains: list[Indices], tests: list[list[Indices]]) -> list[list[Floats]]:
        """Train a copy on each set of rows, and return its predictions for each of its tests."""
        X, y, job = self.call.X, self.call.y, delayed(_backtest)
        pairs = zip(trains, tests, strict=True)
        return self._done(
            [job(self.estimator, X, y, *pair, self._unshared(self._as_given)) for pair in pairs]
        )

    def _done(self, jobs: Any) -> list[Any]:
        self.count += len(jobs)
        if self.verbose:
            from tqdm.auto import tqdm  # A server may lack it.

            jobs = tqdm(jobs, "Copies")
        with config_context(enable_metadata_routing=self.routed):
            return list(Parallel(n_jobs=self.n_jobs)(jobs))
