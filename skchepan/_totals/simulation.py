"""Drawing from the copula, and adding up the rows' outcomes."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse, stats
from scipy.special import ndtr, ndtri

from .._curves.distribution import Distribution
from .._inputs.rows import blocks
from .._inputs.types import Floats, Indices
from .copula import Copula
from .paths import PathFactors

# A table of quantiles reaches this far in z, where the level is about one in a million.
_REACH = 4.75
_LOADING_CELLS, _DRAWS_PER_CELL = 24, 8
# So many draws, or quantiles, are worked on at once. They stay in cache.
_DRAW_BLOCK, _TABLE_BLOCK = 2**16, 2**17
# The stride is near the golden section, so that any run of factors has evenly spread patterns.
_PATTERNS, _PATTERN_STRIDE = 61, 23


class Factors:
    """Draws of independent standard normal variables, which need no memory for each one's draws.

    They are a Latin hypercube: each variable has one draw from every equally likely slice of the
    normal distribution. Its order is one of a few patterns, started at a random place. The patterns
    lie at different depths within the slices, so that together they reach far into the tails.

    A variable's draws depend on its number and on the seed, but not on how many others there are.
    """

    def __init__(self, count: int, draws: int, rng: np.random.Generator) -> None:
        self.draws = draws
        first, seed = rng.integers(_PATTERNS), rng.integers(2**63)
        self._pattern = (first + _PATTERN_STRIDE * np.arange(count)) % _PATTERNS
        self._start = np.random.default_rng(seed).integers(draws, size=count)

    def of(self, variables: Indices) -> Floats:
        """Return the draws, (rows, draws), of the variables with these numbers."""
        return _rotated_patterns(self.draws)[self._pattern[variables], self._start[variables]]


@cache
def _rotated_patterns(draws: int) -> Floats:
    """Return a view, (patterns, starts, draws)."""
    slices = np.random.default_rng(0).permuted(np.tile(np.arange(draws), (_PATTERNS, 1)), axis=1)
    depths = (np.arange(_PATTERNS)[:, None] + 0.5) / _PATTERNS
    patterns = ndtri((slices + depths) / draws).astype(np.float32)
    return sliding_window_view(np.hstack([patterns, patterns]), draws, axis=1)


def even_scores(count: int) -> Floats:
    """Return the middles of so many equal cells of z."""
    return _REACH * (2 * (np.arange(count) + 0.5) / count - 1)


def quantile_table(rows: Distribution, cells: int) -> Floats:
    """Return each row's quantiles at `even_scores`."""
    return rows.quantiles(ndtr(even_scores(cells)))


def sensitivities(table: Floats) -> Floats:
    """Return how far each row's mean moves with z. By Stein's lemma it is E[z Q(Φ(z))]."""
    z = even_scores(table.shape[1])
    density = stats.norm.pdf(z)
    return (table - table[:, :1]) @ (z * density) / density.sum()


def loadings_of(rows: Distribution, shared: Floats) -> Floats:
    """Return the λ under which d moves each row's mean by its `shared` standard deviation."""
    loadings = np.zeros(len(shared))
    if len(uncertain := np.flatnonzero(shared)):
        units = sensitivities(quantile_table(rows.take(uncertain), _LOADING_CELLS))
        loadings[uncertain] = shared[uncertain] / np.maximum(units, np.abs(shared[uncertain]))
    return loadings


def looked_up(table: Floats, z: Floats) -> Floats:
    """Return the outcomes at scores z, (rows, draws), from each row's `quantile_table`.

    The nearest entry is taken, so that masses and counts keep their exact values.
    """
    count, cells = table.shape
    nearest = (z * (cells / (2 * _REACH)) + cells / 2).clip(0, cells - 1).astype(np.int32)
    nearest += cells * np.arange(count, dtype=np.int32)[:, None]
    return table.take(nearest)


def summed_by(totals: Indices, values: Floats) -> Floats:
    """Add up rows of a table. `totals` is sorted, and the result starts with the first of them."""
    if totals[0] == totals[-1]:
        return values.sum(axis=0, keepdims=True)
    rows = np.arange(len(totals))
    return sparse.csr_array((np.ones(len(rows)), (totals - totals[0], rows))) @ values


def simulated_totals(
    rows: Distribution,
    totals: Indices,
    groups: Indices,
    copula: Copula,
    factors: Factors,
    rng: np.random.Generator,
    places: Indices | None = None,
) -> Iterator[Floats]:
    """Yield the draws of the totals, (some totals, draws), in order and as they are finished.

    `totals` numbers each row's total from 0. `groups` has a column for each ρ, with the number of
    the row's f among `factors`, or -1 if it needs none. `places` numbers its e, which by default no
    other row has. Memory for draws does not grow with the rows.
    """
    count, draws = len(totals), factors.draws
    order, cells = np.argsort(totals, kind="stable"), draws // _DRAWS_PER_CELL
    groups, along = groups.reshape(count, -1), None
    if copula.paths is not None:
        along = PathFactors(copula.paths, totals, lambda size: Factors(size, draws, rng).of)
        order = along.order
    model, epistemic = Factors(2, draws, rng).of(np.arange(2))
    own, places = Factors(count, draws, rng), np.arange(count) if places is None else places
    ordered_totals = np.append(totals[order], -1)
    unfinished = np.zeros(draws)
    for outer in blocks(count, _TABLE_BLOCK // cells):
        chosen = order[outer]
        table, first = quantile_table(rows.take(chosen), cells), totals[chosen[0]]
        sums = np.zeros((totals[chosen[-1]] - first + 1, draws))
        sums[0] = unfinished
        for inner in blocks(len(chosen), _DRAW_BLOCK // draws):
            some = chosen[inner]
            joining = copula.take(some)
            shared = along.of(some) if along else map(factors.of, groups[some].T)
            joined = joining.paths.shares.astype(np.float32) if joining.paths else groups[some] >= 0
            z = joining.scores(own.of(places[some]), shared, model, epistemic, joined)
            part = summed_by(totals[some], looked_up(table[inner], z))
            sums[totals[some[0]] - first :][: len(part)] += part
        # The last total may go on into the next block.
        goes_on = ordered_totals[outer.stop] == ordered_totals[outer.stop - 1]
        unfinished = sums[-1] if goes_on else np.zeros(draws)
        if len(finished := sums[:-1] if goes_on else sums):
            yield finished
