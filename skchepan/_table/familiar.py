"""The range, or the categories, that `fit` saw in every column of X."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices, Table
from . import columns, meaning
from .hash_set import recalled, remembered
from .schema import arranged, column_labels, find_columns

# A table may have many columns of free text, so each gets little room.
_MOST_BITS = 2**17


@saved_as("familiar", "positions", "ends", "gappy", "others", "labels")
@dataclass
class Familiar:
    """What each column held. One that is named nowhere here held only zeros."""

    #: Columns of numbers or times, with their least and greatest values in two rows.
    positions: Indices
    ends: Floats
    #: Those among them that had missing values.
    gappy: Indices
    #: A {"position", "kind", ...} for each column that is not of plain numbers.
    others: list[dict[str, Any]]
    #: The names of the columns, if they had any.
    labels: list[str] | None

    @classmethod
    def of(cls, X: Table) -> "Familiar":
        """Survey the rows of `fit`."""
        table, others = columns.every_cell(X), []
        ends, has_missing = np.zeros((2, table.shape[1])), np.zeros(table.shape[1], bool)
        if sparse.issparse(table):
            ends[:] = [end(axis=0).toarray().ravel() for end in (table.nanmin, table.nanmax)]
            has_missing[table.indices[np.isnan(table.data)]] = True
        elif isinstance(table, np.ndarray) and table.dtype.kind in "iuf":
            ends[:] = np.fmin.reduce(table), np.fmax.reduce(table)
            has_missing = np.isnan(table.min(axis=0))
        else:
            for j, kind in enumerate(columns.column_kinds(table)):
                column: dict[str, Any] = {"position": j, "kind": kind}
                if kind == columns.CATEGORY:
                    column |= remembered(columns.read_column(table, j, kind), _MOST_BITS)
                elif kind is not None:
                    (values,) = columns.get_columns(table, [j])
                    numbers = columns.as_numbers(values, kind)[0]
                    ends[:, j] = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
                    has_missing[j] = np.isnan(numbers).any()
                    column["meaning"] = meaning.of_numbers(table, column, values, numbers)
                if kind != columns.NUMBER or any(column["meaning"].values()):
                    others.append(column)
        positions = np.flatnonzero(ends.any(axis=0))
        return cls(
            positions, ends[:, positions], np.flatnonzero(has_missing), others, column_labels(X)
        )

    def categories(self) -> list[int]:
        """Return the positions of the columns that held categories."""
        return [column["position"] for column in self.others if column["kind"] == columns.CATEGORY]

    def outside(self, X: Table) -> Any:
        """Return true for each cell that holds something new. It is sparse if X is."""
        if (positions := find_columns(X, self.labels)) is not None:
            cells = np.zeros(X.shape, bool)
            cells[:, positions] = self.outside(arranged(X, self.labels))
            return cells
        table = columns.every_cell(X)
        ends, has_missing = np.zeros((2, table.shape[1])), np.zeros(table.shape[1], bool)
        ends[:, self.positions], has_missing[self.gappy] = self.ends, True
        low, high = ends

        def beyond(numbers: Floats, j: Any) -> NDArray[np.bool_]:
            within = (low[j] <= numbers) & (numbers <= high[j])
            return ~(within | (np.isnan(numbers) & has_missing[j]))

        if sparse.issparse(table):
            return _sparse_outside(table, beyond)
        others = {column["position"]: column for column in self.others}
        result = np.zeros(table.shape, bool)
        for j in range(table.shape[1]):
            plain = {"position": j, "kind": columns.NUMBER, "meaning": {"durations": False}}
            column = others.get(j, plain)
            if column["kind"] == columns.CATEGORY:
                result[:, j] = ~recalled(column, columns.read_column(table, j, columns.CATEGORY))
            elif column["kind"] is not None:
                (values,) = columns.get_columns(table, [j])
                try:
                    meaning.check_numbers(table, column, values)
                    numbers = columns.as_numbers(values, column["kind"])[0]
                    meaning.check_words(column, values, numbers)
                    result[:, j] = beyond(numbers, j)
                except (TypeError, ValueError) as error:
                    raise meaning.unreadable(table, column, error) from error
        return result


def _sparse_outside(table: Any, beyond: Any) -> Any:
    cells = table.tocoo()
    wrong = beyond(cells.data, cells.col) & (cells.data != 0)
    # Only in a column that never held a zero can an empty cell be new.
    full = np.flatnonzero(beyond(np.zeros(table.shape[1]), slice(None)))
    rows, among_full = np.nonzero(table[:, full].toarray() == 0)
    places = np.append(cells.row[wrong], rows), np.append(cells.col[wrong], full[among_full])
    return sparse.csr_array((np.ones(len(places[0]), bool), places), shape=table.shape)
