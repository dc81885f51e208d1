"""Held-out predictions for every row, from a black box that we train."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from .._inputs.checks import check_enough_rows
from .._inputs.rows import count_rows, spread_sample, take_rows
from .._inputs.types import Floats, Indices, Table
from .black_box import predict

Splits = list[tuple[Indices, Indices]]

_OVERFIT_ROWS = 2000
# Extra misses of a model that memorises its rows, when it sees only four fifths of them.
_FIVE_FOLD_PESSIMISM = 0.25


def make_splits(
    cv: Any,
    X: Table,
    y: Floats,
    kept: Indices,
    groups: Indices | None,
    params: dict[str, Any],
    seed: int,
) -> Splits:
    """Return the (train, test) positions of cross-fitting, among the `kept` rows.

    A number of folds uses the numbered `groups`, and a splitter gets `params`.
    """
    if cv is None or isinstance(cv, Integral):
        count = 5 if cv is None else int(cv)
        units = len(kept) if groups is None else len(np.unique(groups[kept]))
        if not 2 <= count <= units:
            raise ValueError(
                f"cv must be from 2 to the number of {'rows' if groups is None else 'groups'} "
                f"({units}), got {cv!r}. Lower cv, or pass more data."
            )
        splitter = (KFold if groups is None else GroupKFold)(count, shuffle=True, random_state=seed)
        pairs = splitter.split(kept, groups=None if groups is None else groups[kept])
        return [(kept[train], kept[test]) for train, test in pairs]
    if isinstance(cv, str):
        raise ValueError(
            f"cv must be a number of folds, a splitter or a list of splits, got {cv!r}. "
            "A fitted estimator needs no setting: it is recognised and never refitted."
        )
    # A splitter may name rows by position, so it sees them all.
    positions = np.arange(len(y))
    splits = [
        (np.intersect1d(positions[train], kept), np.intersect1d(positions[test], kept))
        for train, test in check_cv(cv).split(indexable(X)[0], y, **params)
    ]
    splits = [(train, test) for train, test in splits if len(test)]
    if any(len(np.intersect1d(train, test)) for train, test in splits):
        raise ValueError("cv tests on rows that it trains on. Use splits that keep them apart.")
    check_enough_rows(len({row for _, test in splits for row in test}), "in the test folds of cv")
    return splits


def _fit(estimator: Any, X: Table, y: Floats, rows: Indices, params: dict[str, Any]) -> Any:
    def restricted(value: Any) -> Any:
        sized = isinstance(value, list) or len(getattr(value, "shape", ())) > 0
        return take_rows(value, rows) if sized and count_rows(value) == len(y) else value

    model = clone(estimator)
    model.fit(
        take_rows(X, rows), y[rows], **{key: restricted(value) for key, value in params.items()}
    )
    return model


def _predict_fold(
    estimator: Any, X: Table, y: Floats, split: tuple[Indices, Indices], params: dict[str, Any]
) -> Floats:
    return predict(_fit(estimator, X, y, split[0], params), take_rows(X, split[1]))


def cross_fit(
    estimator: Any,
    X: Table,
    y: Floats,
    kept: Indices,
    splits: Splits,
    params: dict[str, Any],
    n_jobs: int | None,
) -> tuple[Any, Floats, Indices]:
    """Return the model refitted on the kept rows, and each row's held-out prediction and fold.

    A row tested by several folds takes the last, since an average would understate the error.
    A row tested by none has fold -1.
    """
    # The refit is the longest job, so it goes first.
    jobs = [delayed(_fit)(estimator, X, y, kept, params)]
    jobs += [delayed(_predict_fold)(estimator, X, y, split, params) for split in splits]
    refitted, *outputs = Parallel(n_jobs=n_jobs)(jobs)
    predictions, folds = np.full(len(y), np.nan), np.full(len(y), -1)
    for fold, ((_, test), output) in enumerate(zip(splits, outputs, strict=True)):
        predictions[test], folds[test] = output, fold
    return refitted, predictions, folds


def pessimism(refitted: Any, X: Table, y: Floats, held_out: Floats, n_splits: int) -> float:
    """Estimate how many times more often the fold models miss than the refitted one will.

    They saw fewer rows. That costs nothing if a model fits its own rows no better than new ones,
    and little if the target is mostly noise, which no number of rows explains.
    """
    rows = spread_sample(len(y), _OVERFIT_ROWS)
    own = np.abs(y[rows] - predict(refitted, take_rows(X, rows))).mean()
    new = np.abs(y[rows] - held_out[rows]).mean()
    overfit = 1 - own / new if own < new else 0.0
    spread = np.abs(y[rows] - np.median(y[rows])).mean()
    explained = 1 - new / spread if new < spread else 0.0
    return float(1 + _FIVE_FOLD_PESSIMISM * overfit * explained * min(5 / n_splits, 1))
