"""What kind of column each one is. `fit` makes this profile once, and hands it round."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Mask, Table
from . import columns
from .groups import codes_of, jumps_between

_PROBED_ROWS = 20_000
# A column numbers the rows if this share of its values are distinct.
_NEARLY_ALL = 0.95
# Numbers can name groups of rows if there are so many, and this share of the rows repeat another's.
_FEWEST_IDS, _LEAST_REPEATED = 8, 0.25
_YEARS = 1900, 2100


@dataclass(frozen=True)
class Profile:
    """Each field has one entry for each column."""

    #: One of the kinds in `columns`, or None if the column cannot be used.
    kinds: list[str | None]
    #: Whole numbers or labels that hardly ever repeat.
    is_row_id: Mask
    #: Times, or numbers that lie where years do.
    is_date: Mask
    #: Numbers with many values, each of which may name a group of rows.
    repeats: Mask
    is_whole: Mask

    @classmethod
    def of(cls, X: Table) -> "Profile":
        """Read every column."""
        table = columns.readable(X)
        kinds = columns.column_kinds(table)
        facts = np.zeros((len(kinds), 4), bool)
        for j, kind in enumerate([] if sparse.issparse(table) else kinds):
            if kind is not None:
                facts[j] = _facts(columns.read_column(table, j, kind), kind)
        return cls(kinds, *facts.T)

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
        for j in np.flatnonzero(self.repeats).tolist():
            values = columns.read_column(table, j, columns.NUMBER)[rows]
            known = np.isfinite(values)
            codes = codes_of(values[known])
            if any(jumps_between(each, codes) for each in np.atleast_2d(responses[known].T)):
                found.append(j)
        return found


def _facts(values: Floats, kind: str) -> tuple[bool, ...]:
    """Return one column's entries in the masks of a `Profile`."""
    if kind == columns.TIME:
        return False, True, False, False
    if kind == columns.CATEGORY:
        return len(np.unique(values)) > _NEARLY_ALL * len(values), False, False, False
    if not len(values := values[np.isfinite(values)]):
        return False, False, False, False
    is_whole = np.array_equal(values, np.round(values))
    # A sample without repeats spares a column of measurements its sort.
    some = values[spread_sample(len(values), _PROBED_ROWS)]
    distinct = len(np.unique(values)) if len(np.unique(some)) < len(some) else len(values)
    return (
        is_whole and distinct > _NEARLY_ALL * len(values),
        _YEARS[0] <= values.min() and values.max() <= _YEARS[1],
        _FEWEST_IDS <= distinct <= (1 - _LEAST_REPEATED) * len(values),
        is_whole,
    )
