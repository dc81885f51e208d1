"""Telling one number in two precisions, as 0.8 and float32(0.8), from two different numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .types import Floats

_INSPECTED_VALUES = 100


def in_float32(values: ArrayLike) -> Floats:
    """Return the values as they would come back from single precision, where they fit in it."""
    with np.errstate(over="ignore"):
        rounded = np.asarray(values, np.float32).astype(np.float64)
    return np.where(np.isinf(rounded), values, rounded)


def as_label(values: Floats) -> Floats:
    """Return numbers that name something, so that they are the same in either precision."""
    return np.where(values == np.round(values), values, in_float32(values))


def in_two_precisions(values: ArrayLike, exact: float) -> Any:
    """Tell which values are an exact one, but in the other precision.

    A round number such as a million is the same in both, so a cent more is another number.
    """
    return (values == in_float32(exact)) | (_looks_rounded(exact) & (in_float32(values) == exact))


def came_from_float32(y: Floats) -> bool:
    """Tell whether values show that they have passed through single precision.

    Their dtype cannot tell, since a table or a wrapper may have converted them since.
    """
    fits = np.array_equal(in_float32(y), y)
    return fits and any(map(_looks_rounded, np.unique(y)[:_INSPECTED_VALUES]))


def in_precision_of(y: Floats, value: float, *, y_is_single: bool, maybe_rounded: bool) -> float:
    """Return an exact value as the targets have it, or unchanged if they do not have it.

    `maybe_rounded` says that the value itself may have been read from float32 targets.
    """
    if y_is_single:
        matches = y[y == in_float32(value)]
    elif maybe_rounded and _looks_rounded(value):
        matches = y[in_float32(y) == value]
    else:
        return float(value)
    distinct, counts = np.unique(matches, return_counts=True)
    return float(distinct[counts.argmax()] if len(matches) else value)


def _looks_rounded(value: float) -> bool:
    """Tell whether a value is a float32 that prints as another number, as 0.800000012 does."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return bool(float(single) == value != float(str(single)))
