"""The user's columns, cut into bins that can be named in the user's own terms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._inputs.types import Floats, Indices, Table
from .._table import columns

MIN_SEGMENT = 10
_CUTS = np.array([0.025, 0.05, *np.arange(1, 10) / 10, 0.95, 0.975])
_SPARSE_COLUMNS = 1000
_DAY = 86_400


@dataclass
class Bins:
    """Each row's bin in one column. Bin `count` holds the rows that are in no other."""

    codes: Indices
    count: int
    #: Whether neighbouring bins may be joined.
    ordered: bool
    #: Words for the bins from a start up to, and not including, a stop.
    describe: Callable[[int, int], str]

    def segments(self) -> tuple[Indices, Indices]:
        """Return the starts and the stops of all runs of bins that may form a segment."""
        if self.ordered:
            starts, stops = np.triu_indices(self.count + 1, 1)
            return starts, stops
        return np.arange(self.count), np.arange(1, self.count + 1)


def bins_of(X: Table, rows: Indices, name: str | None = None) -> Iterator[Bins]:
    """Yield the common values of each column of `X[rows]`, and the ranges of numbers and times."""
    table = columns.readable(X)
    kinds, positions = columns.column_kinds(table), np.arange(table.shape[1])
    if sparse.issparse(table):
        table = table.tocsc()
        positions = np.argsort(-np.diff(table.indptr), kind="stable")[:_SPARSE_COLUMNS]
    for j in positions.tolist():
        if (kind := kinds[j]) is None:
            continue
        title = name or str(table.columns[j] if hasattr(table, "columns") else f"X[:, {j}]")
        cells = columns.exact_categories(table, j, columns.get_columns(table, [j])[0])[rows]
        values = columns.read_column(table, j, kind)[rows]
        if kind == columns.TIME and columns.time_zone(table, j, cells):
            title += " (UTC)"
        yield _common_values(title, cells, values)
        if columns.holds_durations(cells):
            title += " (seconds)"
        if kind != columns.CATEGORY:
            yield ranges(title, values, _CUTS, kind == columns.TIME)


def _common_values(name: str, cells: NDArray[Any], values: NDArray[Any]) -> Bins:
    _, first, codes, counts = np.unique(values, True, True, True)
    common = counts >= MIN_SEGMENT
    count, examples = int(common.sum()), cells[first[common]]

    def describe(start: int, _: int) -> str:
        value = examples[start]
        if columns.is_missing(value):
            return f"{name} is missing"
        if isinstance(value, np.datetime64):
            return f"{name} = {np.datetime_as_string(value, 'auto')}"
        text = f"'{value}'" if isinstance(value, str) else str(value).removesuffix(".0")
        return f"{name} = {text}"

    codes = np.where(common, common.cumsum() - 1, count)[codes]
    return Bins(codes.astype(np.min_scalar_type(count)), count, False, describe)


def ranges(name: str, values: Floats, cuts: Floats, times: bool = False) -> Bins:
    """Cut numbers, or times in seconds, near some quantiles, at edges that are short to write."""
    finite = values[np.isfinite(values)]
    edges = np.unique(np.quantile(finite, cuts, method="lower")) if len(finite) else finite
    gaps = np.gradient(edges) if len(edges) > 1 else np.abs(edges) + 1
    if times:
        units = np.where(gaps > 2 * _DAY, _DAY, 1)
        edges = np.unique(np.round(edges / units) * units)
        texts = np.datetime_as_string(edges.astype("datetime64[s]"), "auto").tolist()
    else:
        digits = (1 - np.floor(np.log10(gaps))).astype(int)
        edges = np.unique(list(map(round, edges.tolist(), digits.tolist())))
        texts = [f"{edge + 0:.15g}" for edge in edges]
    codes = np.where(np.isnan(values), len(edges) + 1, edges.searchsorted(values))
    return Bins(codes.astype(np.uint8), len(edges) + 1, True, partial(_range, name, texts))


def _range(name: str, edges: list[str], start: int, stop: int) -> str:
    if stop > len(edges):
        return f"{name} > {edges[start - 1]}" if start else f"{name} is not missing"
    return f"{edges[start - 1] + ' < ' if start else ''}{name} <= {edges[stop - 1]}"
