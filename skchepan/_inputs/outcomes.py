"""Durations as survival libraries hold them: one structured array of events and times."""

from typing import Any

import numpy as np

from .checks import as_floats
from .types import Floats, Mask


def is_structured(y: Any) -> bool:
    """Tell whether the targets are an array with named fields."""
    return bool(getattr(getattr(y, "dtype", None), "names", None))


def events_and_times(y: Any) -> tuple[Mask, Floats]:
    """Return the two fields, whatever their names and order."""
    names = y.dtype.names
    flags = [name for name in names if y.dtype[name].kind == "b"]
    if len(names) != 2 or len(flags) != 1:
        raise ValueError(
            "A structured y needs two fields: a boolean that is True where the event happened, "
            f"and the time. Got {y.dtype}."
        )
    (time,) = set(names) - set(flags)
    return np.asarray(y[flags[0]]), as_floats(y[time], "y")


def read_outcomes(y: Any, censored: Any) -> tuple[Any, Any]:
    """Return a structured y as targets and their `censored` mask, and any other pair as it is.

    No event at t means T > t, while `censored` means T ≥ y. So y is put a little past t.
    """
    if not is_structured(y):
        return y, censored
    if censored is not None:
        raise ValueError("y already says which events happened, so drop censored.")
    events, times = events_and_times(y)
    if np.array_equal(times, np.round(times)):
        past = 0.5
    else:
        past = 0.01 * np.diff(np.unique(np.append(times, 0))).min(initial=1)
    return np.where(events, times, times + past), ~events
