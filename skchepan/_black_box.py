"""The wrapped model: whether it is fitted, its checked predictions, and cross-fitting."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, KFold, check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from ._checks import check_enough_rows
from ._rows import count_rows, take_rows
from ._typing import Floats, Indices, Table

Splits = list[tuple[Indices, Indices]]


def thaw(estimator: Any) -> Any:
    """Return the model inside a FrozenEstimator, or any other argument as it is."""
    return thaw(estimator.estimator) if isinstance(estimator, FrozenEstimator) else estimator


def is_fitted(estimator: Any) -> bool:
    """Tell whether the argument is a model that is ready to predict."""
    if isinstance(estimator, type) or not hasattr(estimator, "predict"):
        return False
    # What cannot be cloned and fitted can only be meant for use as it is.
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        return True
    if not hasattr(estimator, "__sklearn_tags__"):
        return any(name.endswith("_") for name in vars(estimator))
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def check_regressor(estimator: Any) -> None:
    """Refuse anything but a regressor, or a frozen one that is fitted."""
    inner = thaw(estimator)
    if isinstance(inner, type) or not hasattr(inner, "predict"):
        raise ValueError(
            "estimator must be a regressor instance with a predict method, None or 'network', "
            f"got {estimator!r}."
        )
    if is_classifier(inner) if hasattr(inner, "__sklearn_tags__") else hasattr(inner, "classes_"):
        raise ValueError(
            f"estimator is a classifier ({type(inner).__name__}). Pass a regressor; for class "
            "probabilities see sklearn.calibration.CalibratedClassifierCV."
        )
    if inner is not estimator and not is_fitted(inner):
        raise ValueError("estimator is frozen but not fitted. Fit it first, or pass it unfrozen.")


def predict(estimator: Any, X: Table) -> Floats:
    """Return the model's output as a vector of finite numbers, in its own precision."""
    output, rows = np.asarray(estimator.predict(X)), count_rows(X)
    name = type(estimator).__name__
    if output.shape not in ((rows,), (rows, 1)) or output.dtype.kind not in "biufO":
        raise ValueError(
            f"estimator ({name}) must predict one number per row, but gave {output.dtype} values "
            f"of shape {output.shape} for {rows} rows. Use a regressor with a single target."
        )
    output = (output.astype(np.float64) if output.dtype.kind == "O" else output).reshape(rows)
    wrong = np.flatnonzero(~np.isfinite(output))
    if len(wrong):
        raise ValueError(
            f"estimator ({name}) predicted NaN or infinity for {len(wrong)} row(s) of X, first at "
            f"position {wrong[0]}. Repair the model or its input, or drop those rows."
        )
    return output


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
