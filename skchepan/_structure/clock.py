"""A table's time, read as the number of periods after the last one that `fit` had."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.precision import in_float32
from .._inputs.types import Floats
from .._table import columns
from .._table.profile import packed_parts

# At most this share of the rows is taken for mistyped, if it lies past a gap that is longer than
# this share of all the time before it, and than so many periods.
_MOST_MISTYPED, _LONG_GAP, _FEWEST_SKIPPED = 0.01, 0.1, 10
# The months in a year, the hours in a day, and so on.
_CALENDAR_SIZES = np.array([12, 24, 31, 53, 60, 366])


@saved_as("clock", "positions", "kinds", "packed", "lengths", "last")
@dataclass(frozen=True)
class Clock:
    """One column, or several from coarse to fine, such as year and month."""

    positions: list[int]
    kinds: list[str]
    #: The `packed_parts` of the first column.
    packed: int
    #: The number of periods in one unit of each column, and each column's value at the last time.
    lengths: Floats
    last: Floats

    @classmethod
    def of(cls, table: Any, positions: list[int]) -> "Clock":
        """Measure the period, and find the last time that is not plainly mistyped."""
        kinds = [_kind(table, j) for j in positions]
        first = columns.read_column(table, positions[0], kinds[0])
        packed = packed_parts(first[np.isfinite(first)]) if kinds[0] == columns.NUMBER else 0
        clock = cls(positions, kinds, packed, np.empty(0), np.empty(0))
        parts = clock._parts(table)
        if not (known := np.isfinite(parts).all(axis=0)).any():
            raise ValueError("time is missing from every row.")
        parts = parts[:, known]
        steps = np.array([_usual_step(part) for part in parts])
        # Each finer column goes through all its values within one step of the column before it.
        counts = np.append(
            [_count(*each) for each in zip(parts, parts[1:], steps[1:], strict=False)], 1
        )
        lengths = counts[::-1].cumprod()[::-1] / steps
        return replace(clock, lengths=lengths, last=parts[:, _last_row(lengths @ parts)])

    def periods(self, table: Any) -> Floats:
        """Return each row's time: above 0 for a later row, and NaN if it is missing."""
        parts, last = self._parts(table), self.last[:, None]
        # The last time, passed through single precision, is still that time.
        periods = self.lengths @ np.where(parts == in_float32(last), 0, parts - last)
        return np.where(np.isfinite(periods), periods, np.nan)

    def _parts(self, table: Any) -> Floats:
        pairs = zip(self.positions, self.kinds, strict=True)
        parts = np.array([columns.read_column(table, *pair) for pair in pairs])
        parts[np.isinf(parts)] = np.nan
        if self.packed:
            parts[0] = _unpacked(parts[0], self.packed)
        return parts


def _count(coarser: Floats, finer: Floats, step: float) -> float:
    """Return how many values a column takes within one of the column before it."""
    sizes = _CALENDAR_SIZES[finer.max() <= _CALENDAR_SIZES]
    # Within a single year, the months need not all have come.
    return float(np.ptp(finer) / step + 1 if np.ptp(coarser) or not len(sizes) else sizes[0] / step)


def _unpacked(values: Floats, parts: int) -> Floats:
    """Return numbers like 202401 as months since 1970, and those like 20240131 as days."""
    year, month = np.divmod(values // 100 ** (parts - 1), 100)
    months = 12 * (year - 1970) + month - 1
    if parts == 1:
        return months
    first_days = np.nan_to_num(months).astype(np.int64).astype("M8[M]").astype("M8[D]")
    return first_days.astype(np.int64) + values % 100


def _usual_step(values: Floats) -> float:
    """Return the usual distance from one distinct value to the next. Months differ a little."""
    gaps = np.diff(np.unique(values))
    return float(gaps[gaps < 1.5 * np.median(gaps)].mean()) if len(gaps) else 1.0


def _kind(table: Any, position: int) -> str:
    """Return how a column of times is read. A Categorical is read by its values."""
    kind = columns.kind_of(columns.get_columns(table, [position])[0])
    if kind not in (columns.NUMBER, columns.TIME):
        raise ValueError(
            f"time names the column {columns.column_name(table, position)!r}, which holds neither "
            "numbers nor dates. Convert it, as with pandas.to_datetime."
        )
    return kind


def _last_row(times: Floats) -> int:
    order = np.argsort(times)
    ordered, stray = times[order], int(_MOST_MISTYPED * len(times)) + 1
    first, core = min(stray, len(times) // 2), max(len(times) - 1 - stray, 0)
    longest = max(_LONG_GAP * (ordered[core] - ordered[first]), _FEWEST_SKIPPED)
    breaks = np.flatnonzero(np.diff(ordered[core:]) > longest)
    return int(order[core + breaks[0]] if len(breaks) else order[-1])
