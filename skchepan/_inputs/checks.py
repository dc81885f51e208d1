"""Argument checks. Each returns the argument in the form that the package works with."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar, column_or_1d

from .precision import in_two_precisions
from .rows import count_rows, index_of
from .types import UNBOUNDED, Bounds, Floats, Mask, Table

MAX_DEGREE = 128
MIN_ROWS = 10
#: So many must be left once some have no weight, as in scikit-learn's own checks.
MIN_USED_ROWS = 8


def as_floats(values: Any, name: str) -> Floats:
    """Convert to float64, naming the argument if that fails. Masked entries become NaN."""
    try:
        array = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    except ValueError as error:
        raise ValueError(
            f"{name} is ragged: its entries differ in length. Pass a flat list of numbers."
        ) from error
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Convert them to numbers, such as days.")
    try:
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold numbers, with none missing ({error}). Convert or drop the others."
        ) from error


def check_levels(taus: ArrayLike, name: str = "taus") -> Floats:
    """Return quantile levels as a vector."""
    levels = np.atleast_1d(as_floats(taus, name))
    if levels.ndim != 1 or not levels.size:
        raise ValueError(f"{name} must be one level or a flat, non-empty list of levels.")
    wrong = ~((levels >= 0) & (levels <= 1))
    if wrong.any():
        raise ValueError(
            f"{name} must be quantile levels between 0 and 1, got {levels[wrong][0]:g}. "
            "Write the 5th and 95th percentiles as [0.05, 0.95]."
        )
    return levels


def check_coverage(coverage: Any) -> float:
    """Return an interval's nominal coverage."""
    if not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
        raise ValueError(
            f"coverage must be a number strictly between 0 and 1, got {coverage!r}. "
            "Write 90% as coverage=0.9."
        )
    return float(coverage)


def check_coverages(coverage: Any) -> Floats:
    """Return one nominal coverage, or a list of them, as a vector."""
    several = np.ndim(coverage) == 1 and len(coverage)
    return np.array([check_coverage(each) for each in (coverage if several else [coverage])])


def check_target(y: Any, n_rows: int | None = None) -> Floats:
    """Return one finite target per row."""
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    if getattr(getattr(y, "dtype", None), "names", None):
        raise ValueError("y holds events and times, but only exact targets can be used here.")
    target = as_floats(y, "y")
    if target.ndim not in (1, 2) or (target.ndim == 2 and target.shape[1] != 1):
        raise ValueError(
            f"y must hold a single target per row, got shape {target.shape}. "
            "For several targets, use skchepan.JointRegressor."
        )
    target = column_or_1d(target, warn=True)
    if n_rows is not None and len(target) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(target)}."
        )
    if np.isnan(target).any():
        raise ValueError(f"y contains NaN in {np.isnan(target).sum()} row(s). Drop those rows.")
    if np.isinf(target).any():
        raise ValueError(
            f"y contains infinity in {np.isinf(target).sum()} row(s). Give them a finite value. If "
            "they are cases that have not ended, give the value reached so far, and mark them "
            "with censored=."
        )
    return target


def check_censored(censored: Any, X: Table, *, required: bool = False) -> Mask | None:
    """Return which targets are only known to be at least their value, or None if none is."""
    meaning = "True where the target is only known to be at least y, as for a case still open"
    if censored is None:
        if required:
            raise ValueError(
                "This model was fitted with censored targets, so these need the mask too. Pass "
                f"censored=, {meaning}. If all are exact, pass np.zeros(len(y), bool). A search "
                "passes it to score after sklearn.set_config(enable_metadata_routing=True)."
            )
        return None
    mask, count = np.asarray(censored), count_rows(X)
    if mask.shape != (count,):
        raise ValueError(
            f"censored must hold one boolean for each of the {count} rows, got shape {mask.shape}."
        )
    check_index(censored, "censored", index_of(X))
    if mask.dtype != bool and not all(isinstance(each, bool | np.bool_) for each in mask.tolist()):
        raise ValueError(
            f"censored must hold booleans with none missing, got {mask.dtype} values. It is "
            f"{meaning}. For a survival library's event column, pass "
            "np.rec.fromarrays([event == 1, time]) as y."
        )
    return mask.astype(bool) if mask.any() else None


def check_index(values: Any, name: str, index: Any) -> None:
    """Refuse a pandas object whose rows may not be in the order of X's index."""
    if index is not None and (own := index_of(values)) is not None and not own.equals(index):
        raise ValueError(
            f"The index of {name} differs from that of X, so their rows may not match. Align them "
            f"with {name}.loc[X.index], or pass {name}.to_numpy() to pair them by position."
        )


def check_predictions(y_pred: Any, X: Table) -> Floats:
    """Return a copy of the caller's predictions, one finite number for each row of X."""
    prediction, n_rows = as_floats(y_pred, "y_pred"), count_rows(X)
    if prediction.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"y_pred must hold one prediction for each of the {n_rows} rows of X, got shape "
            f"{prediction.shape}."
        )
    check_index(y_pred, "y_pred", index_of(X))
    wrong = np.flatnonzero(~np.isfinite(prediction))
    if len(wrong):
        raise ValueError(
            f"y_pred contains NaN or infinity in {len(wrong)} row(s), first at position "
            f"{wrong[0]}. Drop those rows."
        )
    return prediction.flatten()


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return one weight per row, rescaled only if sums of them could overflow or vanish."""
    weights = as_floats(1.0 if sample_weight is None else sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative. Use 0 to ignore a row.")
    if n_rows and not weights.any():
        raise ValueError("sample_weight is zero on every row. Give some rows a positive weight.")
    if n_rows and not 1e-30 < weights.max() < 1e30:
        return np.where(weights > 0, np.maximum(weights / weights.max(), 1e-100), 0)
    return weights


def check_enough_rows(count: int, which: str, least: int = MIN_ROWS) -> None:
    """Refuse a sample too small to learn from."""
    if count < least:
        raise ValueError(
            f"Too few rows: got {count} sample(s) {which}, and fit needs at least {least}. "
            "Pass more rows in X and y; 100 or more are advised."
        )


def check_count(value: Any, name: str, most: int | None = None, least: int = 1) -> int:
    """Return an integer within a range."""
    return int(check_scalar(value, name, Integral, min_val=least, max_val=most))


def check_bounds(bounds: Any) -> Bounds | None:
    """Return (low, high), with an infinity for a missing end, or None if they are inferred."""
    if bounds is None:
        return UNBOUNDED
    if isinstance(bounds, str) and bounds == "auto":
        return None
    message = (
        "bounds must be 'auto', None, or (low, high) with low < high and None for no limit, "
        f"got {bounds!r}."
    )
    try:
        low, high = [] if isinstance(bounds, str) else bounds
        low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except (TypeError, ValueError) as error:
        raise ValueError(message) from error
    if not low < high:
        raise ValueError(message)
    return low, high


def check_within(y: Floats, bounds: Bounds) -> None:
    """Refuse targets outside the bounds, forgiving a bound's rounding to float32."""
    outside = y[(y < bounds[0]) | (y > bounds[1])]
    for bound in bounds:
        outside = outside[~in_two_precisions(outside, bound)]
    if len(outside):
        raise ValueError(
            f"y has {len(outside)} value(s) outside bounds={bounds}, such as "
            f"{float(outside[0])!r}. Widen bounds, or correct those rows."
        )


def check_quantiles(
    quantiles: ArrayLike, n_rows: int, n_levels: int, name: str = "quantiles"
) -> Floats:
    """Return a table with one row per target and one column per level."""
    table = as_floats(quantiles, name)
    table = table[:, None] if table.ndim == 1 and n_levels == 1 else table
    if table.shape != (n_rows, n_levels):
        raise ValueError(f"{name} must have shape ({n_rows}, {n_levels}), got {table.shape}.")
    if np.isnan(table).any():
        raise ValueError(f"{name} contains NaN. Drop those rows.")
    return table


def check_intervals(intervals: ArrayLike, n_rows: int | None = None) -> Floats:
    """Return a table of lower and upper ends."""
    table = np.atleast_1d(as_floats(intervals, "intervals"))
    table = check_quantiles(table, len(table) if n_rows is None else n_rows, 2, "intervals")
    if (table[:, 0] > table[:, 1]).any():
        raise ValueError(
            "intervals has a lower end above its upper end. Order each as (lower, upper)."
        )
    return table
