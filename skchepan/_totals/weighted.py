"""Weighted sums of several targets, which one Gaussian copula joins."""

from collections.abc import Iterator

import numpy as np

from .._curves.distribution import Distribution
from .._curves.grid import Grid
from .._inputs.rows import blocks
from .._inputs.types import Floats
from .._target.grid import find_grid
from .simulation import Factors, looked_up, quantile_table
from .summing import DRAWS, distribution_of_draws

_CELLS, _ROW_BLOCK = 1000, 64


def correlated(normals: Floats, correlation: Floats) -> Floats:
    """Give independent draws, whose last axis is the targets', a correlation matrix."""
    strengths, axes = np.linalg.eigh(correlation)
    return normals @ (axes * np.sqrt(strengths.clip(0)) @ axes.T)


def weighted_sum(
    targets: list[Distribution],
    means: Floats,
    weights: Floats,
    correlation: Floats,
    rng: np.random.Generator,
) -> Distribution:
    """Return the distribution of each row's Σ weight × target, given that sum's means."""
    count = len(targets)
    z = correlated(Factors(count, DRAWS, rng).of(np.arange(count)).T, correlation).T
    terms = [each for each in zip(targets, weights, z, strict=True) if each[1]]
    ends = [np.sort(weight * rows.quantiles(np.array([0.0, 1.0]))) for rows, weight, _ in terms]
    low, high = np.sum(ends, axis=0).T

    def draws() -> Iterator[Floats]:
        for block in blocks(len(means), _ROW_BLOCK):
            shape = block.stop - block.start, DRAWS
            parts = [
                weight
                * looked_up(
                    quantile_table(rows.take(block), _CELLS), np.broadcast_to(scores, shape)
                )
                for rows, weight, scores in terms
            ]
            yield np.sum(parts, axis=0)

    grid = _grid_of_sums([(rows.grid, weight) for rows, weight, _ in terms], np.append(low, high))
    return distribution_of_draws(draws(), (low, high), means, grid)


def _grid_of_sums(terms: list[tuple[Grid | None, float]], ends: Floats) -> Grid | None:
    """Return a grid that holds every sum of targets on grids, if they all are and there is one."""
    values = [0.0, *ends[np.isfinite(ends)]]
    for grid, weight in terms:
        if grid is None:
            return None
        values += [weight * grid.origin, weight * grid.step]
    return find_grid(np.array(values))
