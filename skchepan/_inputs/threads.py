"""Sharing blocks of rows, or independent networks, between threads."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .types import Floats

Job = TypeVar("Job")
Result = TypeVar("Result")

# Python's lock leaves little to gain from more.
_MOST_THREADS = 4
# A BLAS starts threads of its own for a product with more multiplications than this.
_SMALL_PRODUCT = 250_000


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def for_each(function: Callable[[Job], None], jobs: Iterable[Job], parallel: bool) -> None:
    """Call a function on each job, using as many threads as the user allows numpy's BLAS."""
    threads = min((each["num_threads"] for each in _blas().info()), default=1) if parallel else 1
    if threads == 1:
        for job in jobs:
            function(job)
    else:
        Parallel(min(threads, _MOST_THREADS), backend="threading")(map(delayed(function), jobs))


def side_by_side(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Return the results of independent jobs, in their order, however many threads ran them."""
    results: dict[int, Result] = {}
    for_each(lambda k: results.update({k: jobs[k]()}), range(len(jobs)), parallel=len(jobs) > 1)
    return [results[k] for k in range(len(jobs))]


def product(rows: Floats, matrix: Floats) -> Floats:
    """Return rows @ matrix, in pieces that stay in cache and on the calling thread."""
    tile = _SMALL_PRODUCT // matrix.size // 4 * 4
    if not 4 <= tile < len(rows):
        return rows @ matrix
    whole, result = len(rows) // tile * tile, np.empty((len(rows), matrix.shape[1]))
    np.matmul(
        rows[:whole].reshape(-1, tile, len(matrix)),
        matrix,
        out=result[:whole].reshape(-1, tile, matrix.shape[1]),
    )
    result[whole:] = rows[whole:] @ matrix
    return result
