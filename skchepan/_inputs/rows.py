"""Counting, choosing and batching the rows of any kind of table."""

import copy
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, gen_batches, indexable

from .types import Indices, Table

_ONE_FLOAT = ({"float32"}, {"float64"})


def count_rows(X: Table) -> int:
    """Return the number of rows, or refuse what has none to count."""
    shape: tuple[object, ...] = getattr(X, "shape", ())
    if is_sealed(X):
        cure = "Only the estimator can read it, so pass the table that it was made from"
    elif len(shape) and isinstance(shape[0], Integral):
        return int(shape[0])
    elif isinstance(X, Mapping):
        cure = "Pass pandas.DataFrame(X) for a dict of columns, or DataFrame([X]) for one row"
    elif hasattr(X, "collect") or hasattr(X, "compute"):
        cure = f"It is lazy: pass X.{'collect' if hasattr(X, 'collect') else 'compute'}()"
    elif not isinstance(X, str) and hasattr(X, "__len__") and not hasattr(X, "shape"):
        return len(X)
    elif np.asarray(X).ndim:
        return len(np.asarray(X))
    else:
        cure = "Pass an array, a frame, a sparse matrix or a list of rows"
    raise TypeError(f"X must be a table of rows in memory, got {type(X).__name__}. {cure}.")


def is_sealed(value: Any) -> bool:
    """Tell whether a container has a shape but gives out no rows, as a CatBoost Pool does."""
    opens = sparse.issparse(value) or hasattr(value, "__getitem__") or hasattr(value, "__array__")
    return len(getattr(value, "shape", ())) > 0 and not opens


def is_per_row(value: Any, n_rows: int) -> bool:
    """Tell whether an argument has one entry for each row, and must be cut with the rows."""
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return sized and not is_sealed(value) and count_rows(value) == n_rows


def take_rows(X: Table, rows: Indices) -> Table:
    """Return the given sorted, distinct rows by position: X itself when that is all of them."""
    return X if len(rows) == count_rows(X) else _safe_indexing(indexable(X)[0], rows)


def copy_table(X: Table) -> Table:
    """Return a table of the same type that its reader is free to overwrite."""
    if is_pandas_frame(X) and {str(dtype) for dtype in X.dtypes} in _ONE_FLOAT:
        # pandas' own copy changes the memory order, and with it how a linear model rounds.
        values = X.to_numpy().copy(order="K")
        return type(X)(values, index=X.index, columns=X.columns, copy=False).__finalize__(X)
    return copy.deepcopy(X)


def copy_rows(X: Table, rows: Indices) -> Table:
    """Return the given sorted, distinct rows, sharing nothing that can change with X."""
    taken = take_rows(X, rows)
    # Indexing copies an array or a frame, but not the rows of a list.
    return copy_table(taken) if taken is X or isinstance(taken, list) else taken


def blocks(count: int, size: int) -> Iterator[slice]:
    """Yield consecutive slices of at most `size` items."""
    return gen_batches(count, max(size, 1)) if count else iter(())


def table_blocks(X: Table, size: int) -> Iterator[tuple[slice, Table]]:
    """Yield consecutive slices of at most `size` rows, each with that part of X."""
    count = count_rows(X)
    if count <= size:
        yield slice(0, count), X
        return
    (X,) = indexable(X)
    for rows in blocks(count, size):
        yield rows, _safe_indexing(X, rows)


def spread_sample(count: int, limit: int) -> Indices:
    """Return at most `limit` sorted positions, the same ones on every call."""
    if count <= limit:
        return np.arange(count)
    # Even spacing would fall in step with periodic data.
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


def index_of(X: Table) -> Any:
    """Return the index of a pandas object, or None."""
    return X.index if hasattr(X, "iloc") else None


def is_pandas_frame(X: Table) -> bool:
    """Tell whether X is a frame of pandas, or of a library that imitates it."""
    return index_of(X) is not None and X.ndim == 2


def with_columns_of(X: Table, donors: Indices, positions: list[int]) -> Table:
    """Return a copy of X in which some columns have the values of other rows, its `donors`."""
    if sparse.issparse(X):
        is_taken, table = np.isin(np.arange(X.shape[1]), positions), X.tocsr()
        return type(X)(table.multiply(~is_taken) + table[donors].multiply(is_taken))
    if is_pandas_frame(X):
        result = X.copy()
        for j in positions:
            result.isetitem(j, X.iloc[:, j].array.take(donors))
        return result
    if isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        return frame.with_columns([frame[frame.columns[j]][donors] for j in positions]).to_native()
    result = np.array(X, dtype=None if isinstance(X, np.ndarray) else object)
    result[:, positions] = result[:, positions][donors]
    return result if isinstance(X, np.ndarray) else result.tolist()


def without_columns(X: Table, positions: list[int]) -> Table:
    """Return a table of the same type that lacks some columns, or X itself if there are none."""
    if not positions:
        return X
    table = np.array(X, object) if isinstance(X, list | tuple) else indexable(X)[0]
    kept = _safe_indexing(table, np.delete(np.arange(table.shape[1]), positions), axis=1)
    # A column of dates or words may have been all that made an array one of objects.
    return (
        np.array(kept.tolist()) if isinstance(kept, np.ndarray) and kept.dtype.kind == "O" else kept
    )
