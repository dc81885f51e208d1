"""Asking a model that is inside Pipelines, searches, target transforms and other wrappers."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._curves.transformed import Transformed
from ._estimator.serving import all_or_none
from ._inputs.checks import check_levels
from ._inputs.outcomes import read_outcomes
from ._inputs.rows import index_of
from ._inputs.types import Floats, Table
from ._joint_distribution import JointDistribution
from ._table.schema import interval_labels, labelled
from ._unwrapping import Unwrapped, unwrap

Wrapped = TypeVar("Wrapped")


def predict_quantiles(
    model: Any,
    X: Table,
    taus: ArrayLike,
    *,
    as_frame: bool = False,
    y_pred: ArrayLike | None = None,
) -> Any:
    """Return quantiles from a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        A skchepan regressor, alone or at the end of Pipelines, ``*SearchCV`` objects,
        ``TransformedTargetRegressor`` objects with a monotone transform, and a
        ``MultiOutputRegressor``.
    X : table of n rows
        Rows as the outermost wrapper takes them.
    taus : float or array-like of shape (k,)
        Levels in [0, 1], in any order.
    as_frame : bool, default=False
        Return a pandas frame with the levels as columns, and the index of ``X``. With
        several targets, the columns have the target's position as their first level.
    y_pred : array-like of shape (n,) or (n, targets), default=None
        The innermost estimator's predictions, on the scale of the original target.

    Returns
    -------
    ndarray or DataFrame of shape (n, k), or ndarray of shape (n, targets, k)
        Quantiles on the scale of the original target.
    """
    levels, targets = check_levels(taus), unwrap(model, X)
    parts = [inner.quantiles(levels, y_pred) for inner in targets]
    return _joined(parts, targets, levels if as_frame else None, X)


def predict_interval(
    model: Any,
    X: Table,
    coverage: float | ArrayLike = 0.95,
    *,
    side: str = "both",
    strata: ArrayLike | None = None,
    as_frame: bool = False,
    y_pred: ArrayLike | None = None,
) -> Any:
    """Return intervals from a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`predict_quantiles`.
    X : table of n rows
        Rows as the outermost wrapper takes them.
    coverage : float or array-like of shape (k,), default=0.95
        The probability that an interval holds its target, strictly between 0 and 1.
    side : {"both", "lower", "upper"}, default="both"
        A central interval, or one limit, as in :meth:`ChePANRegressor.predict_interval`.
    strata : array-like of shape (n,) or str, default=None
        One label per row, or the name of a column of ``X``, as in
        :meth:`ChePANRegressor.conformalize`.
    as_frame : bool, default=False
        Return a pandas frame with columns "lower" and "upper", and the index of ``X``. With
        several targets, the columns have the target's position as their first level.
    y_pred : array-like of shape (n,) or (n, targets), default=None
        The innermost estimator's predictions, on the scale of the original target.

    Returns
    -------
    ndarray or DataFrame of shape (n, 2), or ndarray of shape (n, targets, 2)
        Lower and upper ends on the scale of the original target. Several coverages add a last axis.
    """
    targets = unwrap(model, X)
    parts = [inner.intervals(coverage, side, strata, y_pred) for inner in targets]
    return _joined(parts, targets, interval_labels(coverage) if as_frame else None, X)


def predict_distribution(model: Any, X: Table, *, y_pred: ArrayLike | None = None) -> Any:
    """Return distributions from a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`predict_quantiles`.
    X : table of n rows
        Rows as the outermost wrapper takes them.
    y_pred : array-like of shape (n,) or (n, targets), default=None
        The innermost estimator's predictions, on the scale of the original target.

    Returns
    -------
    QuantileDistribution, JointDistribution, or list
        The n distributions, on the scale of the original target. A ``MultiOutputRegressor`` gives
        a list with one for each target.
    """
    targets, parts = unwrap(model, X), []
    for inner in targets:
        found = inner.model.predict_distribution(inner.X, y_pred=inner.predictions(y_pred))
        rows = Transformed.of(found._rows, inner.map) if inner.transformers else found._rows
        parts.append(found._with_rows(rows, index_of(X)))
    if joint := targets[0].joint:
        signs = np.array([inner.map.sign for inner in targets])
        return JointDistribution._of(
            parts, joint.correlation_ * np.outer(signs, signs), joint._names
        )
    return parts[0] if targets[0].column is None else parts


def predict_region(
    model: Any, X: Table, coverage: float = 0.95, *, y_pred: ArrayLike | None = None
) -> Floats:
    """Return boxes that hold all targets at once, from a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        A :class:`JointRegressor`, or wrappers around one as in :func:`predict_quantiles`.
    X : table of n rows
        Rows as the outermost wrapper takes them.
    coverage : float, default=0.95
        The probability that a box holds all of its row's targets.
    y_pred : array-like of shape (n, targets), default=None
        The innermost estimator's predictions, on the scale of the original targets.

    Returns
    -------
    ndarray of shape (n, targets, 2)
        Each target's lower and upper end, on its original scale.
    """
    targets = unwrap(model, X)
    if (joint := targets[0].joint) is None:
        raise TypeError("predict_region needs a JointRegressor, which learns how targets co-vary.")
    sides = joint._sides(targets[0].X, coverage, [inner.predictions(y_pred) for inner in targets])
    return np.stack(
        [inner.outer_interval(ends) for inner, ends in zip(targets, sides, strict=True)], axis=1
    )


def conformalize(
    model: Wrapped,
    X: Table,
    y: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    y_pred: ArrayLike | None = None,
    censored: ArrayLike | None = None,
) -> Wrapped:
    """Conformalize, in place, a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`predict_quantiles`.
    X : table of n rows
        Rows that no part of the model has seen, as the outermost wrapper takes them.
    y : array-like of shape (n,) or (n, targets)
        Their targets, on the original scale.
    strata : array-like of shape (n,) or str, default=None
        One label per row, or the name of a column of ``X``, as in
        :meth:`ChePANRegressor.conformalize`.
    y_pred : array-like of shape (n,) or (n, targets), default=None
        The innermost estimator's predictions, on the scale of the original target.
    censored : array-like of bool of shape (n,), default=None
        True where the target is only known to be at least ``y``. Required if ``fit`` had any.

    Returns
    -------
    estimator
        ``model`` itself. :func:`predict_interval` now has the guarantee described in
        :meth:`ChePANRegressor.conformalize`.
    """
    targets, (y, censored) = unwrap(model, X), read_outcomes(y, censored)
    with all_or_none([inner.model for inner in targets]):
        scores = [inner.conformalize(y, strata, y_pred, censored) for inner in targets]
        if joint := targets[0].joint:
            joint._guarantee_the_region(scores)
    return model


def update(
    model: Wrapped,
    X: Table,
    y: ArrayLike,
    *,
    delay: int = 0,
    y_pred: ArrayLike | None = None,
    censored: ArrayLike | None = None,
) -> Wrapped:
    """Make a model inside any nesting of wrappers follow drift, in place.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`predict_quantiles`.
    X : table of n rows
        Rows as the outermost wrapper takes them.
    y : array-like of shape (n,) or (n, targets)
        Their outcomes, on the original scale, oldest first.
    delay : int, default=0
        How late they are, as in :meth:`ChePANRegressor.update`.
    y_pred : array-like of shape (n,) or (n, targets), default=None
        The innermost estimator's predictions, on the scale of the original target.
    censored : array-like of bool of shape (n,), default=None
        True where the target is only known to be at least ``y``. Required if ``fit`` had any.

    Returns
    -------
    estimator
        ``model`` itself, changed as in :meth:`ChePANRegressor.update`.
    """
    targets, (y, censored) = unwrap(model, X), read_outcomes(y, censored)
    with all_or_none([inner.model for inner in targets]):
        for inner in targets:
            inner.update(y, delay, y_pred, censored)
    return model


def _joined(parts: list[Floats], targets: list[Unwrapped], labels: Any, X: Table) -> Any:
    """Put several targets on axis 1, and label the result if there are labels."""
    if targets[0].column is None:
        return parts[0] if labels is None else labelled(parts[0], labels, X)
    if labels is None:
        return np.stack(parts, axis=1)
    import pandas as pd

    return pd.concat([labelled(part, labels, X) for part in parts], axis=1, keys=range(len(parts)))
