"""Noticing that neighbouring rows share their errors, as rows in time order do."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.stats import rankdata

from .._crossfit.folds import Splits
from .._crossfit.sample import Sample
from .._features import columns
from .._inputs.rows import take_rows
from .._inputs.types import Floats, Indices, Table
from .._inputs.warning_classes import RowOrderWarning, warn

_FEWEST_ROWS, _MOST_ROWS = 50, 50_000
# Several series may be interleaved, so that a row's own past lies some rows back.
_LAGS = 50
_FEWEST_TICKS = 30
_HARMLESS_CORRELATION = 0.1
# Errors this much larger cost a 90% interval about five points.
_HARMLESS_GROWTH = 0.15


def serial_correlation(X: Table, y: Floats, residuals: Floats, clusters: Indices) -> float:
    """Return the rank correlation of nearby residuals in different clusters, or 0 if it is noise.

    `y` may stand in for the residuals.
    """
    count = min(len(y), _MOST_ROWS)
    y, clusters = y[:count], clusters[:count]
    # Sorting by the target sorts its noise too, and says nothing of how the rows were drawn.
    if count < _FEWEST_ROWS or _is_sorted(y):
        return 0.0
    ranks = rankdata(residuals[:count]) - (count + 1) / 2
    found = _strongest_correlation(ranks, clusters)
    if not found or (runs := _runs_of_sorting_feature(take_rows(X, np.arange(count)))) is None:
        return found
    # That feature's own effect is a slow trend, which new rows share.
    if runs[-1] < count / 20:
        trend = (np.bincount(runs, ranks) / np.bincount(runs))[runs]
    else:
        trend = uniform_filter1d(ranks, max(count // 50, 9), mode="nearest")
    return _strongest_correlation(ranks - trend, clusters)


def _strongest_correlation(values: Floats, clusters: Indices) -> float:
    strongest = 0.0
    for lag in range(1, min(_LAGS, len(values) // 20) + 1):
        apart = clusters[lag:] != clusters[:-lag]
        if apart.mean() < 0.3:
            # Folds of consecutive rows keep neighbours together, which is the remedy.
            break
        early, late = values[:-lag][apart], values[lag:][apart]
        correlation = early @ late / (np.linalg.norm(early) * np.linalg.norm(late) + 1e-9)
        if correlation > max(_HARMLESS_CORRELATION, (4 if lag == 1 else 5) / np.sqrt(len(early))):
            strongest = max(strongest, float(correlation))
    return strongest


def _is_sorted(values: Floats) -> bool:
    rising, falling = (values[1:] >= values[:-1]).all(), (values[1:] <= values[:-1]).all()
    return bool((rising or falling) and values[0] != values[-1])


def _is_clock(values: Floats) -> bool:
    """Tell whether a sorted column advances by a regular step, as a count of days does."""
    steps = np.abs(np.diff(np.unique(values)))
    regular = np.isclose(steps, np.median(steps), rtol=0.05, atol=0)
    return len(steps) >= _FEWEST_TICKS and bool(regular.mean() > 0.7)


def _runs_of_sorting_feature(X: Table) -> Indices | None:
    """Number the runs of the column that the rows are sorted by, unless that looks like time."""
    table, changes = columns.readable(X), []
    if sparse.issparse(table):
        return None
    for j, kind in enumerate(columns.column_kinds(table)):
        if kind is None:
            continue
        values = columns.read_column(table, j, kind)
        changed = np.append(False, values[1:] != values[:-1])
        if kind == columns.CATEGORY:
            if 1 < 1 + changed.sum() == len(np.unique(values)) < _FEWEST_TICKS:
                changes.append(changed)
        elif _is_sorted(values):
            if kind == columns.TIME or _is_clock(values):
                return None
            changes.append(changed)
    return np.cumsum(np.any(changes, axis=0)) if changes else None


def _error_growth(sample: Sample, predict_again: Callable[[Splits], Floats]) -> float:
    """Return how many times larger the errors are on each end of the table, held out whole.

    It is 0 if that is noise. A flexible black box learns each period's level from its neighbours,
    through any column that hints at the time. Its errors then look independent, and only such a
    trial shows the leak.
    """
    y, rows, size = sample.y, np.arange(len(sample.y)), len(sample.y) // 5
    if not serial_correlation(sample.X, y, y, sample.folds):
        return 0.0
    try:
        in_trial = predict_again([(rows[:-size], rows[-size:]), (rows[size:], rows[:size])])
    except Exception:  # The user did not ask for these folds, so they must not stop the fit.
        return 0.0
    tried = ~np.isnan(in_trial)
    near, far = np.abs(y - sample.point)[tried], np.abs(y - in_trial)[tried]
    loss = far - near
    clear = loss.mean() > max(_HARMLESS_GROWTH * near.mean(), 3 * loss.std() / np.sqrt(len(loss)))
    return float(far.mean() / near.mean()) if clear and near.any() else 0.0


def warn_if_serial(
    sample: Sample, errors: Floats, predict_again: Callable[[Splits], Floats] | None
) -> bool:
    """Warn if the folds part rows that share their errors, and tell whether they do."""
    if predict_again and (growth := _error_growth(sample, predict_again)):
        evidence = f"the estimator's errors are {growth:.1f} times larger on a block held out whole"
    elif correlation := serial_correlation(sample.X, sample.y, errors, sample.folds):
        evidence = f"nearby rows have a correlation of {correlation:.2f}"
    else:
        return False
    warn(
        f"The rows seem to be in time order: {evidence}. Shuffled folds then make intervals far "
        "too narrow for later rows. Pass cv=KFold(5), or groups= if the rows come in clusters. If "
        "new rows will be mixed in among these, shuffle X and y.",
        RowOrderWarning,
    )
    return True
