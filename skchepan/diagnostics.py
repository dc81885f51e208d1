"""Showing what ``fit`` decided, why intervals are wide, and where they fail."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import NotFittedError

from . import metrics
from ._conformal.strata import column_name, read_labels
from ._explain.summary import Summary, section_of
from ._explain.width import WidthExplanation, explained
from ._inputs.checks import (
    as_floats,
    check_count,
    check_intervals,
    check_target,
    check_weights,
)
from ._inputs.outcomes import read_outcomes
from ._inputs.rows import count_rows
from ._inputs.types import UNBOUNDED, Seed, Table
from ._pit import censored_rows
from ._report.columns import bins_of
from ._report.folds import cross_validated
from ._report.outcomes import Outcomes, apparent_bounds
from ._report.report import Report
from ._report.sampling import Clusters, wilson_limits
from ._sample.fit_call import FitCall
from ._structure.folds import FoldPlan, find_clusters
from ._structure.stated import Stated
from ._table.labels import label_codes
from ._table.schema import find_columns
from ._unwrapping import ONE_TARGET, unwrap

__all__ = [
    "Report",
    "Summary",
    "WidthExplanation",
    "coverage_by_bin",
    "coverage_by_group",
    "explain_width",
    "report",
    "summary",
    "unfamiliar",
]

_COLUMNS = ["n", "coverage", "coverage_low", "coverage_high", "below", "above", "width"]
_MIN_ROWS = 30


def summary(model: Any) -> Summary:
    """Show each decision that ``fit`` made about the data, and how to change it.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`skchepan.predict_quantiles`.

    Returns
    -------
    Summary
        Print it, or show it in a notebook.

    See Also
    --------
    report : Judges the intervals on new rows.

    Examples
    --------
    >>> from skchepan import ChePANRegressor
    >>> rows = np.random.default_rng(0).uniform(size=(100, 3))
    >>> model = ChePANRegressor("network", time=None, random_state=0).fit(rows[:, :2], rows[:, 2])
    >>> summary(model).sections[0][1][1]
    Decision(subject='Time', decided='none', how='stated', evidence='', parameter='time')
    """
    targets = unwrap(model, None)
    if targets[0].column is None:
        return Summary([section_of(targets[0].model)])
    names = targets[0].joint._names if targets[0].joint else None
    pairs = zip(targets, names or range(len(targets)), strict=True)
    return Summary([section_of(inner.model, name) for inner, name in pairs])


def explain_width(
    model: Any,
    X: Table,
    background: Table,
    coverage: float = 0.9,
    random_state: Seed = 0,
    *,
    y_pred: ArrayLike | None = None,
    background_pred: ArrayLike | None = None,
) -> WidthExplanation:
    """Give each column a factor by which it widens each row's interval.

    The factors are Shapley values of the log width, so they multiply to it. They describe the
    model, and not causes. Columns that name one entity or time together share their factor.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`skchepan.predict_interval`, with one target.
    X : table of n rows
        The rows to explain. Each takes about 200 predictions for every column.
    background : table
        Ordinary rows to compare with, such as those of ``fit``. At most 100 are used.
    coverage : float, default=0.9
        That of the intervals.
    random_state : int, RandomState or None, default=0
        Seeds the orders in which the columns are changed.
    y_pred, background_pred : array-like, default=None
        The predictions for both tables, which ``estimator="precomputed"`` needs. They then count
        as one more column.

    Returns
    -------
    WidthExplanation
        Print it, or call its ``plot``.

    References
    ----------
    Štrumbelj and Kononenko (2014). Explaining prediction models and individual predictions with
    feature contributions. Knowledge and Information Systems 41.
    """
    return explained(model, X, background, coverage, random_state, y_pred, background_pred)


def report(
    model: Any,
    X: Table,
    y: ArrayLike,
    *,
    y_pred: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    cv: Any = None,
) -> Report:
    """Judge the intervals that a model serves, and say what to do about each fault. Needs pandas.

    A fault is reported only if it is too large both for chance and to ignore, so a sound model
    seldom gets a finding, however many rows there are.

    Parameters
    ----------
    model : estimator
        As in :func:`skchepan.predict_interval`, with one target. It must be fitted, unless ``cv``
        is given. It is never changed.
    X : table of n rows
        At least 30 rows, as the outermost wrapper takes them. Without ``cv``, they must be new to
        the model. Segments are sought in every column, or in the 1,000 fullest of a sparse matrix.
    y : array-like of shape (n,)
        Their targets.
    y_pred : array-like of shape (n,), default=None
        The black box's predictions, so that it is not called. Required with
        ``estimator="precomputed"``.
    strata : array-like of shape (n,) or str, default=None
        As in :func:`skchepan.predict_interval`. The labels are also searched for segments, which
        with ``cv`` is their only use.
    groups : array-like of shape (n,) or (n, k), default=None
        Labels of rows whose errors go together, such as one customer's. The confidence limits and
        the tests allow for those of the first column. With ``cv``, that column also goes to the
        splitter, and all go to ``fit``.
    censored : array-like of bool of shape (n,), default=None
        True where the target is only known to be **at least** ``y``. A model that was fitted with
        censored rows needs it. With ``cv``, it also goes to ``fit``.
    cv : int, splitter or iterable of splits, default=None
        Fit a clone on each split, and judge all their test rows together. An int shuffles, and
        keeps ``groups`` whole. Clones know nothing of ``conformalize`` or ``update``.

    Returns
    -------
    Report
        Coverage, sums of the target, skill and findings. Print it, or call its ``plot``.

    See Also
    --------
    summary : Shows what ``fit`` decided, and needs no rows.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from skchepan import ChePANRegressor
    >>> rng = np.random.default_rng(0)
    >>> X, noise = rng.normal(size=(1000, 1)), rng.normal(size=1000)
    >>> model = ChePANRegressor(Ridge(), random_state=0).fit(X[:300], noise[:300])
    >>> report(model, X[300:], 2 * noise[300:]).findings[0].split(":")[0]
    'The intervals are too narrow'
    """
    y, censored = read_outcomes(y, censored)
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        raise ValueError(ONE_TARGET)
    _check_enough(count_rows(X))
    call = FitCall(X, y, None, groups, y_pred, {}, censored)
    call.check(UNBOUNDED)
    with suppress(NotFittedError):  # With cv, the model need not be fitted.
        censored_rows(model, X, y, censored)
    if (mask := call.is_censored) is not None and mask.all():
        raise ValueError(
            "Every row is censored, so no target can be judged. censored is True where the "
            "target is only known to be at least y: is it the wrong way round?"
        )
    labels = None if strata is None else read_labels(strata, X)
    bounds = apparent_bounds(call.target, mask)
    if cv is None:
        rows, codes = call.rows, find_clusters(call)
        served = Outcomes.of(model, X, call.target, call.prediction, strata, bounds, mask)
    else:
        split_params = {} if call.codes is None else {"groups": call.codes[:, 0]}
        plan = FoldPlan.of(call, cv, split_params, 0, Stated())
        (served, rows), codes = cross_validated(model, plan, bounds), plan.clusters
    # A row that several splits test is a cluster too.
    distinct, codes = len(np.unique(rows)), np.unique(codes[rows], return_inverse=True)[1]
    _check_enough(distinct)
    if not codes.any():
        raise ValueError("groups must hold at least 2 groups among the rows that are judged.")
    clusters = Clusters(codes, np.abs(served.cdf - served.pmf / 2 - 0.5))
    columns = list(bins_of(X, rows))
    if labels is not None and column_name(strata) is None:
        columns += bins_of(labels, rows, str(getattr(strata, "name", None) or "stratum"))
    columns += bins_of(served.prediction, np.arange(len(rows)), "prediction")
    title = f"Intervals on {distinct:,} {'rows' if cv is None else 'cross-validated rows'}"
    title += "" if groups is None else f" in {codes.max() + 1:,} groups"
    return Report(served, clusters, columns, title)


def _check_enough(count: int) -> None:
    if count < _MIN_ROWS:
        raise ValueError(
            f"Too few rows to judge intervals: got {count}, and report needs at least {_MIN_ROWS}. "
            "Pass more, or pass all your rows with cv=5. Several hundred are advised."
        )


def coverage_by_group(
    y: ArrayLike, intervals: ArrayLike, groups: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Any:
    """Tabulate the coverage and width of intervals in each group. Needs pandas.

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets, of rows that the model has not seen.
    intervals : array-like of shape (n, 2)
        Lower and upper ends.
    groups : array-like of shape (n,)
        A label for each row, matched by position. Missing labels form a group of their own.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    DataFrame
        One row per group. ``n`` counts its rows. ``coverage`` is the share covered, and
        ``coverage_low`` and ``coverage_high`` are its 95% Wilson confidence limits. ``below`` and
        ``above`` are the shares that miss on each side. ``width`` is the mean width.

    Examples
    --------
    >>> table = coverage_by_group([1, 5, 2], [[0, 2], [0, 4], [0, 6]], ["a", "a", "b"])
    >>> table[["coverage", "width"]]
       coverage  width
    a       0.5    3.0
    b       1.0    6.0
    """
    import pandas as pd

    target = check_target(y)
    ends = check_intervals(intervals, len(target))
    weights = check_weights(sample_weight, len(target))
    if np.shape(groups) != target.shape:
        raise ValueError(f"groups must have shape {target.shape}, got {np.shape(groups)}.")
    kept = np.flatnonzero(weights)
    labels = pd.Series(groups).take(kept)
    # Rows with no label come last, and form one group.
    codes = label_codes(labels, "groups", len(kept), allow_missing=True)
    codes = np.minimum(codes, labels.nunique())
    members = np.split(kept[np.argsort(codes)], np.cumsum(np.bincount(codes))[:-1])
    names, table = labels.take(np.unique(codes, return_index=True)[1]), []
    for rows in members:
        shares = weights[rows] / weights[rows].sum()
        covered = metrics.picp(target[rows], ends[rows], sample_weight=shares)
        limits = wilson_limits(covered, 1 / (shares @ shares))
        misses = shares @ (target[rows] < ends[rows, 0]), shares @ (target[rows] > ends[rows, 1])
        table.append(
            [len(rows), covered, *limits, *misses, metrics.mpiw(ends[rows], sample_weight=shares)]
        )
    return pd.DataFrame(table, index=pd.Index(names, name=labels.name), columns=_COLUMNS)


def coverage_by_bin(
    y: ArrayLike,
    intervals: ArrayLike,
    feature: ArrayLike,
    *,
    bins: int | ArrayLike = 5,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Tabulate the coverage and width of intervals in bins of a feature. Needs pandas.

    Parameters
    ----------
    y : array-like of shape (n,)
        Observed targets, of rows that the model has not seen.
    intervals : array-like of shape (n, 2)
        Lower and upper ends.
    feature : array-like of shape (n,)
        Numbers or dates, such as a column of X or the predictions. Do not use ``y``: even true
        intervals miss most often where the target is extreme.
    bins : int or array-like, default=5
        The number of bins with equal counts, fewer where values tie, or the bins' edges.
    sample_weight : array-like of shape (n,), default=None
        Row weights.

    Returns
    -------
    DataFrame
        As from :func:`coverage_by_group`. Values that are missing or outside the edges share
        the last row.
    """
    import pandas as pd

    if np.ndim(feature) != 1:
        raise ValueError(f"feature must be one column of shape (n,), got {np.shape(feature)}.")
    values = pd.Series(feature)
    if values.dtype.kind not in "iufmM":
        values = pd.Series(as_floats(values, "feature"), name=values.name)
    if np.ndim(bins):
        values = pd.cut(values, bins, include_lowest=True)
    elif values.nunique() > check_count(bins, "bins"):
        values = pd.qcut(values, bins, duplicates="drop")
    return coverage_by_group(y, intervals, values, sample_weight=sample_weight)


def unfamiliar(model: Any, X: Table) -> Any:
    """Mark the cells of X that lie outside what ``fit`` saw, where intervals are least sure.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`skchepan.predict_quantiles`. The estimator is not called.
    X : table of n rows
        Rows as the outermost wrapper takes them.

    Returns
    -------
    ndarray of bool, shaped like X
        True for a number or time outside its column's range, a new category, or a gap in a
        column that had none, and in the ``key_columns_`` of a later row or an unseen entity.
        It is a sparse array if X is sparse. If Pipeline steps come before
        the regressor, the columns are those that they hand it. In a column of more than 4,096
        categories, some new ones pass for known.

    Examples
    --------
    >>> from skchepan import ChePANRegressor
    >>> rows = np.random.default_rng(0).uniform(size=(100, 3))
    >>> model = ChePANRegressor("network", random_state=0).fit(rows[:, :2], rows[:, 2])
    >>> unfamiliar(model, np.array([[0.5, 0.5], [0.5, 3.0]]))
    array([[False, False],
           [False,  True]])
    """
    # Several targets all saw the same X.
    inner = unwrap(model, X)[0]
    inner.model._arranged(inner.X)
    cells = inner.model._familiar.outside(inner.X)
    places = find_columns(inner.X, inner.model._model.encoder.labels)
    for positions, is_new in inner.model._model.new_cells(inner.X):
        rows, own = (
            np.flatnonzero(is_new),
            positions if places is None else np.take(places, positions),
        )
        marks = np.repeat(rows, len(own)), np.tile(own, len(rows))
        if sparse.issparse(cells):
            cells = cells + sparse.csr_array((np.ones(len(marks[0]), bool), marks), cells.shape)
        else:
            cells[marks] = True
    if isinstance(inner.X, list | tuple):
        return cells if np.asarray(inner.X, dtype=object).ndim == 2 else cells.any(axis=1)
    return cells.reshape(getattr(inner.X, "shape", cells.shape))
