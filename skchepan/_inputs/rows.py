"""Counting, choosing and batching the rows of any kind of table."""

from collections.abc import Iterator

import numpy as np
from sklearn.utils import _safe_indexing, indexable

from .types import Indices, Table


def count_rows(X: Table) -> int:
    """Return the number of rows."""
    if hasattr(X, "shape"):
        return int(X.shape[0])
    return len(X) if hasattr(X, "__len__") else len(np.asarray(X))


def take_rows(X: Table, rows: Indices) -> Table:
    """Return the given sorted, distinct rows by position: X itself when that is all of them."""
    return X if len(rows) == count_rows(X) else _safe_indexing(indexable(X)[0], rows)


def blocks(count: int, size: int) -> Iterator[slice]:
    """Yield consecutive slices of at most `size` items."""
    size = max(size, 1)
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))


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
