"""Noticing that neighbouring rows share their errors, as rows in time order do."""

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.stats import rankdata

from .._features import columns
from .._inputs.rows import take_rows
from .._inputs.types import Floats, Indices, Table
from .._inputs.warning_classes import RowOrderWarning, warn

_FEWEST_ROWS, _MOST_ROWS = 50, 50_000
# Several series may be interleaved, so that a row's own past lies some rows back.
_LAGS = 50
_HARMLESS_CORRELATION = 0.1


def serial_correlation(X: Table, y: Floats, residuals: Floats, units: Indices) -> float:
    """Return the rank correlation of nearby residuals in different units, or 0 if it is noise."""
    count = min(len(y), _MOST_ROWS)
    y, units = y[:count], units[:count]
    # Sorting by the target sorts its noise too, and says nothing of how the rows were drawn.
    if count < _FEWEST_ROWS or _is_sorted(y):
        return 0.0
    ranks = rankdata(residuals[:count]) - (count + 1) / 2
    found = _strongest_correlation(ranks, units)
    if found and _is_sorted_by_a_feature(take_rows(X, np.arange(count))):
        # What the model misses of that feature's effect is a slow trend, which new rows share.
        trend = uniform_filter1d(ranks, max(count // 25, 9), mode="nearest")
        return _strongest_correlation(ranks - trend, units)
    return found


def _strongest_correlation(values: Floats, units: Indices) -> float:
    strongest = 0.0
    for lag in range(1, min(_LAGS, len(values) // 20) + 1):
        apart = units[lag:] != units[:-lag]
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


def _is_sorted_by_a_feature(X: Table) -> bool:
    """Tell whether the rows are sorted by a number or by a category, and not by a date."""
    table = columns.readable(X)
    if sparse.issparse(table):
        return False
    sorted_by = set()
    for j, kind in enumerate(columns.column_kinds(table)):
        if kind is not None:
            values = columns.read_column(table, j, kind)
            if kind == columns.CATEGORY:
                runs = 1 + np.sum(values[1:] != values[:-1])
                in_order = 1 < runs == len(np.unique(values)) <= 25
            else:
                in_order = _is_sorted(values)
            sorted_by |= {kind} if in_order else set()
    return bool(sorted_by) and columns.TIME not in sorted_by


def warn_if_serial(X: Table, y: Floats, residuals: Floats, units: Indices) -> None:
    """Warn if the folds part rows that share their errors."""
    if correlation := serial_correlation(X, y, residuals, units):
        warn(
            f"The errors of nearby rows are serially correlated ({correlation:.2f}), as when rows "
            "are in time order. Shuffled folds leak such neighbours, so the intervals may be far "
            "too narrow for later rows. Pass cv=KFold(5), whose folds are consecutive, or groups= "
            "if the rows come in clusters. If new rows will be mixed in among these, "
            "shuffle X and y.",
            RowOrderWarning,
        )
