"""What kind of column each one is. `fit` makes this profile once, and hands it round."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices, Mask, Table
from . import columns
from .groups import codes_of, jumps_between

_PROBED_ROWS = 20_000
# A column numbers the rows if this share of its values are distinct.
_NEARLY_ALL = 0.95
# Numbers can name groups of rows if there are so many, and this share of the rows repeat another's.
_FEWEST_IDS, _LEAST_REPEATED = 8, 0.25
_YEARS = 1900, 2100
# From 1990 to 2040, in seconds since 1970. They may also be in thousandths of those, and so on.
_EPOCH_SECONDS = 6.3e8, 2.2e9


@dataclass(frozen=True)
class Profile:
    """Each field has one entry for each column."""

    #: One of the kinds in `columns`, or None if the column cannot be used.
    kinds: list[str | None]
    #: Times, and numbers that read as such: years, 20240131, or seconds since 1970.
    is_date: Mask
    is_whole: Mask
    #: The numbers of distinct values and of cells that hold one. Both are 0 in a sparse table.
    distinct: Indices
    present: Indices

    @classmethod
    def of(cls, X: Table) -> "Profile":
        """Read every column."""
        table = columns.readable(X)
        kinds = columns.column_kinds(table)
        facts = np.zeros((len(kinds), 4), np.intp)
        for j, kind in enumerate([] if sparse.issparse(table) else kinds):
            if kind is not None:
                facts[j] = _facts(columns.read_column(table, j, kind), kind)
        is_date, is_whole, distinct, present = facts.T
        return cls(kinds, is_date > 0, is_whole > 0, distinct, present)

    @cached_property
    def is_number(self) -> Mask:
        """Plain numbers."""
        return np.array([kind == columns.NUMBER for kind in self.kinds], bool)

    @cached_property
    def is_row_id(self) -> Mask:
        """Whole numbers or labels that hardly ever repeat."""
        is_label = np.array([kind == columns.CATEGORY for kind in self.kinds], bool)
        return (is_label | (self.is_whole & self.is_number)) & (
            self.distinct > _NEARLY_ALL * self.present
        )

    @cached_property
    def repeats(self) -> Mask:
        """Numbers whose values repeat, so that each may stand for a group of rows."""
        few = self.distinct <= (1 - _LEAST_REPEATED) * self.present
        return self.is_number & few & (self.distinct > 1)

    @cached_property
    def is_flag(self) -> Mask:
        """Numbers with two values."""
        return self.is_number & (self.distinct == 2)

    @property
    def row_ids(self) -> list[int]:
        """The positions of the columns that number the rows, unless there is no other."""
        return np.flatnonzero(self.is_row_id).tolist() if len(self.kinds) > 1 else []

    def ids(self, table: Any, responses: Floats, rows: Any = slice(None)) -> list[int]:
        """Return the columns of numbers that name groups, as a store's does, and are no amounts.

        Their values repeat, and the mean of one of the `responses`, which has a line for each of
        the `rows`, jumps about from one value to the next.
        """
        found = []
        for j in np.flatnonzero(self.repeats & (self.distinct >= _FEWEST_IDS)).tolist():
            values = columns.read_column(table, j, columns.NUMBER)[rows]
            known = np.isfinite(values)
            codes = codes_of(values[known])
            if any(jumps_between(each, codes) for each in np.atleast_2d(responses[known].T)):
                found.append(j)
        return found


def _facts(values: Floats, kind: str) -> tuple[int, ...]:
    """Return one column's entries in the fields of a `Profile`."""
    if kind == columns.CATEGORY:
        return False, False, len(np.unique(values)), len(values)
    if not len(values := values[np.isfinite(values)]):
        return False, False, 0, 0
    # A sample without repeats spares a column of measurements its sort.
    some = values[spread_sample(len(values), _PROBED_ROWS)]
    distinct = len(np.unique(values)) if len(np.unique(some)) < len(some) else len(values)
    is_whole = np.array_equal(values, np.round(values))
    return kind == columns.TIME or _reads_as_dates(some), is_whole, distinct, len(values)


def _reads_as_dates(values: Floats) -> bool:
    low, high = np.quantile(values, [0.005, 0.995])  # A few may be mistyped.
    ranges = [_YEARS, *(np.multiply(_EPOCH_SECONDS, 1000.0**power) for power in range(4))]
    return any(first <= low and high <= last for first, last in ranges) or packed_parts(values) > 0


def packed_parts(values: Floats) -> int:
    """Return how many parts follow the year: 1 in numbers like 202401, 2 in 20240131, or else 0."""
    for parts in 1, 2:
        year, month = np.divmod(values // 100 ** (parts - 1), 100)
        is_date = (_YEARS[0] <= year) & (year <= _YEARS[1]) & (month >= 1) & (month <= 12)
        if np.mean(is_date & (values % 100 <= 31) & (values % 1 == 0)) > _NEARLY_ALL:
            return parts
    return 0
