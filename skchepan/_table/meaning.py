"""What a column meant in `fit`, and whether it still does."""

from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Mask
from .._inputs.warning_classes import ColumnWarning, warn
from . import columns, local_time, text
from .groups import anova, in_ranges

#: An entry of `ColumnBlock.encoded`.
Column: TypeAlias = dict[str, Any]

# Fewer rows than this may all be new, or all be missing, in ordinary serving.
_BATCH = 20
_UNSHIFTED_ZONES = (None, "UTC", "Etc/UTC", "UTC+00:00", "+00:00", "tzutc()")
_COMPARED_ROWS = 2000
# A column matters if it surely explains this share of the variance of a response.
_LEAST_EXPLAINED, _SIGNIFICANCE, _RANGES = 0.01, 0.001, 8
# Past this share of a column, several words are another way of writing it, and no stray cells.
_MOST_WORDS = 0.1
_SPELLINGS = (str.strip, str.lower, str.upper, str.title, str.capitalize)


def is_target(values: Floats, y: Floats, prediction: Floats | None) -> bool:
    """Tell whether a column is the target, or the target on another scale."""
    rows = spread_sample(len(y), _COMPARED_ROWS)
    rows = rows[np.isfinite(values[rows])]
    values, y = values[rows], y[rows]
    if len(y) < _BATCH or np.ptp(y) == 0:
        return False
    if (np.abs(values - y) <= np.minimum(2e-7 * np.abs(y), 1e-3 * np.ptp(y))).all():
        return True
    if prediction is None or min(len(np.unique(y)), len(np.unique(values))) < _BATCH:
        return False
    steps = np.diff(values[np.argsort(y)])
    if not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    # A black box that reads such a column orders the rows as well as it does: a true feature.
    point = prediction[rows]
    return bool(np.ptp(point) == 0 or spearmanr(point, y)[0] < 0.99)


def warn_of_target(name: Any) -> None:
    warn(
        f"Column {name!r} of X holds the target, or a rescaling of it, which new rows will not "
        "have. The network ignores it, but the estimator still gets it. Drop it from X.",
        ColumnWarning,
    )


def matters(values: NDArray[Any], responses: Floats) -> bool:
    """Tell whether the errors, their size or the predictions plainly vary with a column.

    This is an analysis of variance, over the keys of categories or over ranges of numbers.
    """
    rows = spread_sample(len(responses), _COMPARED_ROWS)
    codes = np.unique(values[rows], return_inverse=True)[1]
    codes = in_ranges(codes, _RANGES) if values.dtype.kind == "f" else codes
    best = max(anova(response, codes) for response in responses[rows].T)
    return best.share > _LEAST_EXPLAINED and best.p_value < _SIGNIFICANCE


def of_numbers(table: Any, column: Column, values: NDArray[Any], numbers: Floats) -> dict[str, Any]:
    """Return what is needed to read a column of numbers or times the same way later."""
    meaning: dict[str, Any] = {}
    if len(words := _words(values, numbers)):
        meaning["word"] = int(columns.as_keys(words)[0])
    if column["kind"] == columns.TIME:
        return meaning | {"zone": columns.time_zone(table, column["position"], values)}
    return meaning | {"durations": columns.holds_durations(values)}


def of_categories(values: NDArray[Any]) -> dict[str, Any]:
    """Return whether the categories are all words, or all numbers."""
    distinct = _distinct(values)
    return {
        "words": all(map(_is_word, distinct)),
        "codes": all(isinstance(value, Real) for value in distinct),
    }


def _distinct(values: NDArray[Any]) -> list[Any]:
    return [value for value in set(values.tolist()) if not columns.is_missing(value)]


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and text.as_number(value) is None


def _words(values: NDArray[Any], numbers: Floats) -> NDArray[Any]:
    """Return the cells that were read as missing, though they do not say that they are."""
    cells = values[np.isnan(numbers)].tolist() if values.dtype.kind in "OU" else []
    return np.array([c for c in cells if isinstance(c, str) and not text.means_missing(c)], object)


def check_words(column: Column, values: NDArray[Any], numbers: Floats) -> None:
    """Refuse numbers or times that have become words. Stray words just count as missing."""
    if values.dtype.kind not in "OU":
        return
    words = _words(values, numbers)
    words = words[columns.as_keys(words) != column["meaning"].get("word")]
    several = len(set(words)) > 1 and len(words) > _MOST_WORDS * len(values)
    if several or len(words) > np.sum(~np.isnan(numbers)):
        raise TypeError(f"it now holds text such as {words[0]!r}")


def check_numbers(table: Any, column: Column, values: NDArray[Any]) -> None:
    """Refuse numbers in place of times or durations, and times whose local clock is unknown."""
    if column["kind"] == columns.NUMBER:
        durations = columns.holds_durations(values)
        if durations != column["meaning"]["durations"] and not all(
            map(_is_word, _distinct(values))
        ):
            raise TypeError("it now holds durations" if durations else "it no longer has a unit")
    elif isinstance(first := columns.first_value(values), Real):
        raise TypeError("it now holds numbers")
    elif first is not None:
        _check_zones(table, column, values)


def _check_zones(table: Any, column: Column, values: NDArray[Any]) -> None:
    position, local = column["position"], column.get("zones", [])
    then, now = column["meaning"]["zone"], columns.time_zone(table, position, values)
    shifted = any(zone not in _UNSHIFTED_ZONES for zone in (then, now)) or len(local) > 1
    if then and not now and shifted:
        raise TypeError(f"it had the time zone {then}, and now has none")
    if now and not then and shifted and len(local) <= 1:
        raise TypeError(f"it had no time zone, and now has {now}")
    only_shifted = len(local) > 1 and not {0, None} & set(local)
    if only_shifted and local_time.zones_of(table, position, values) == [0]:
        raise TypeError("it had several time zones, so UTC does not tell its local time")


def check_missing(column: Column, missing: Mask) -> None:
    """Refuse a batch that wholly lacks a column which matters, and which `fit` always had."""
    if len(missing) >= _BATCH and missing.all() and column["meaning"]["needed"]:
        raise TypeError("it is missing from every row, which fit never saw, and it matters")


def check_categories(column: Column, values: NDArray[Any], keys: NDArray[np.int64]) -> None:
    """Refuse known categories in another form. New ones, even in every row, are in order."""
    meaning, levels = column["meaning"], column["parts"][0]["levels"]
    if keys[0] != columns.MISSING and keys[0] in levels:
        return
    if columns.MISSING not in levels:
        check_missing(column, keys == columns.MISSING)
    distinct = _distinct(values)
    if not distinct or np.isin(keys[keys != columns.MISSING], levels).any():
        return
    example = min(distinct, key=str)
    texts = [value for value in distinct if isinstance(value, str)]
    numerals = len(keys) >= _BATCH and not any(map(_is_word, distinct))
    if meaning["words"] and (not texts or numerals):
        raise TypeError(f"its words have become values such as {example!r}")
    words = [value for value in texts if _is_word(value) and not text.means_missing(value)]
    if meaning["codes"] and len(words) == len(distinct):
        raise TypeError(f"its numbers have become words such as {example!r}")
    if len(keys) > 1 and all(_is_respelt(value, levels) for value in distinct):
        raise TypeError(f"its case or spacing has changed, as in {example!r}")


def _is_respelt(value: Any, levels: NDArray[np.int64]) -> bool:
    spellings = np.array([spell(str(value).strip()) for spell in _SPELLINGS], object)
    return bool(np.isin(columns.as_keys(spellings), levels).any())


def unreadable(table: Any, column: Column, error: Exception) -> ValueError:
    """Return the error for a column that can no longer be read as it was."""
    name = columns.column_name(table, column["position"])
    held = "duration" if column["meaning"].get("durations") else column["kind"]
    return ValueError(
        f"Column {name!r} of X held a {held} in fit, and cannot be read as it was then: {error}. "
        "Give it the form it had in fit, or fit again on rows like these."
    )
