"""Fitting one smooth quantile function Q to a sample, by penalised Fisher scoring.

It minimises the sum of three terms:

- The spacings' negative log likelihood, Σ m (log ΔQ + Δy / ΔQ), over order statistics m rows
  apart. Spacings are nearly independent gamma variables (Pyke 1965), and show ripples and tails,
  which pinball loss hardly does.
- The Anderson-Darling distance, Σ m (τ - F̂(Q(τ)))² / (τ (1 - τ)), times 3 / 2. It keeps the
  errors of the spacings from adding up along the curve.
- An absolute penalty on the log weights' second differences, as in trend filtering (Kim, Koh, Boyd
  and Gorinevsky 2009), and a weak prior that Q is normal.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy.special import digamma, expit

from .._curves import chebyshev
from .._curves.bases import ChebyshevBasis
from .._inputs.types import Floats

# Gives how far each function of a basis puts a statistic above the median.
Statistic: TypeAlias = Callable[[ChebyshevBasis], Floats]

MAX_TAIL_SHAPE = 0.6
# The steps end once a whole one would gain less than this in χ².
_MOST_ITERATIONS, _TOLERANCE = 30, 1e-3
_DAMPING = 0.7
_DISTANCE_WEIGHT = 3.0
# The cost, in log likelihood, of a unit second difference at 33 nodes.
_TREND_PENALTY = 10.0
_TAIL_SHAPE_SD = 0.15


@dataclass
class Curve:
    """A quantile curve: median + weights · basis."""

    basis: ChebyshevBasis
    median: float
    weights: Floats


def fit_curve(
    basis: ChebyshevBasis,
    values: Floats,
    row_weights: Floats,
    statistic: Statistic | None = None,
    *,
    keeps_basis: bool = False,
) -> Curve:
    """Return the curve, with its tails' shapes, that fits a weighted sample of unit size.

    With a `statistic`, that statistic of the curve is 0. `keeps_basis` leaves the shapes alone.
    """
    z, heights, counts = _order_statistics(values, row_weights, basis.degree)
    taus, spacings = expit(z), np.maximum(np.diff(heights), 1e-3 * np.diff(expit(z)))
    # Each order statistic's share of the Anderson-Darling sum.
    level_weights = _DISTANCE_WEIGHT * _beside(counts) / (taus * (1 - taus))
    prior = _Prior(basis)

    def with_statistic(basis: ChebyshevBasis, table: Floats, part: slice) -> Floats:
        """Add the statistic to a table of functions, as if it were one more level."""
        return table if statistic is None else np.column_stack([table, statistic(basis)[part]])

    body = with_statistic(basis, basis.values(z)[basis.body], basis.body)
    shapes = np.array([tail.shape * keeps_basis for _, tail in basis.open_tails])
    size = max(np.ptp(np.interp([0.1, 0.9], taus, heights)), 1e-3)
    median, coefficients = float(np.interp(0.5, taus, heights)), prior.start(size)

    for _ in range(_MOST_ITERATIONS):
        # The curve at the order statistics' levels, and its slope in each parameter: the log
        # weights' coefficients, the tails' shapes, and last the median.
        bases = [basis.with_shapes(shapes + offset) for offset in (0, 1e-4)]
        tails, steeper = (with_statistic(each, each.tail_values(z), each.tails) for each in bases)
        table, curve_weights = np.vstack([body, tails]), prior.weights(coefficients)
        parts = table.T * curve_weights
        by_shape = (steeper - tails).T / 1e-4 * curve_weights[basis.tails]
        jacobian = np.column_stack([parts @ prior.directions, by_shape, np.ones(len(parts))])
        curve = median + parts.sum(axis=1)
        if statistic is not None:
            median -= curve[-1]
            curve, jacobian = curve[:-1] - curve[-1], jacobian[:-1] - jacobian[-1]
        rises = np.maximum(np.diff(curve), 1e-12)
        ratios, by_log_rise = spacings / rises, np.diff(jacobian, axis=0) / rises[:, None]
        by_level = jacobian * (_beside(np.diff(taus)) / _beside(rises))[:, None]

        # The score and the information of the three terms.
        spacing_scores = counts * (ratios - 1)
        misses = level_weights * (taus - np.interp(curve, heights, taus))
        precision = prior.precision(coefficients)
        score = by_log_rise.T @ spacing_scores + by_level.T @ misses
        score -= precision @ np.concatenate([coefficients, shapes, [0]])
        information = by_log_rise.T @ (by_log_rise * (counts + spacing_scores.clip(0))[:, None])
        information += by_level.T @ (by_level * level_weights[:, None]) + precision
        # A tail's shape that presses on a limit stays there.
        held = len(coefficients) + np.arange(len(shapes))
        held = held[keeps_basis | np.where(score[held] < 0, shapes <= 0, shapes >= MAX_TAIL_SHAPE)]
        information[held, held] += 1e12

        # A damped step, in which no log weight moves by more than the damping.
        step = np.linalg.solve(information, score)
        converged = score @ step < _TOLERANCE
        step *= _DAMPING / max(1, np.abs(prior.directions @ step[: len(coefficients)]).max())
        coefficients += step[: len(coefficients)]
        shapes = (shapes + step[len(coefficients) : -1]).clip(0, MAX_TAIL_SHAPE)
        median += step[-1]
        if converged:
            break

    fitted = Curve(
        basis if keeps_basis else basis.with_shapes(shapes), median, prior.weights(coefficients)
    )
    return (
        replace(fitted, median=-float(fitted.weights @ statistic(fitted.basis)))
        if statistic
        else fitted
    )


def _order_statistics(values: Floats, weights: Floats, degree: int) -> tuple[Floats, ...]:
    """Return some order statistics' expected logits, their values, and the rows between them."""
    order, count = np.argsort(values), len(values)
    effective = weights.sum() ** 2 / (weights @ weights)
    middles = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    # Near each end, their distances from it grow geometrically. Between, they lie at nodes.
    ends = np.round(1.3 ** np.arange(np.log(count / 20 + 1) / np.log(1.3)))
    inner = middles.searchsorted(chebyshev.nodes(max(64, 3 * degree))[3:-3])
    places = np.concatenate([ends - 1, inner, count - ends]).clip(0, count - 1)
    chosen = np.unique(places).astype(int)
    chosen = chosen[np.append(True, np.diff(middles[chosen]) > 1e-12)]
    ranks = effective * middles[chosen] + 0.5
    return digamma(ranks) - digamma(effective + 1 - ranks), values[order[chosen]], np.diff(ranks)


def _beside(between: Floats) -> Floats:
    """Give each point half of what lies on either side of it."""
    return np.convolve(between, [0.5, 0.5])


class _Prior:
    """Log weights are those of a nearly normal curve, plus coefficients times `directions`.

    These are a scale, a skew and a spread of the body, each tail, and then each node alone.
    """

    def __init__(self, basis: ChebyshevBasis) -> None:
        degree, along = basis.degree, 2 * chebyshev.nodes(basis.degree) - 1
        self._tails = basis.size - degree
        self._reference = np.append(
            basis.uniform * np.exp(0.6 * along**2), np.full(self._tails, 0.17)
        )
        smooth = np.zeros((basis.size, 3))
        smooth[:, 0], smooth[:degree, 1], smooth[:degree, 2] = 1, along, along**2
        self.directions = np.hstack([smooth, np.roll(np.eye(basis.size), self._tails, axis=1)])
        self._bends = np.diff(np.eye(degree), 2, axis=0) * degree / 33
        self._width = np.ptp(self._reference @ basis.at_levels(np.array([0.1, 0.9])))

    def start(self, width: float) -> Floats:
        return np.append(np.log(width / self._width), np.zeros(self.directions.shape[1] - 1))

    def weights(self, coefficients: Floats) -> Floats:
        return self._reference * np.exp(self.directions @ coefficients)

    def precision(self, coefficients: Floats) -> Floats:
        """Return the precision of the normal prior that touches this one here."""
        first = 3 + self._tails
        tails, nodes = coefficients[3:first], coefficients[first:]
        diagonal: list[Any] = [
            [1e-6, 1, 1],
            1 / (1 + tails**2 / 2),
            np.full(len(nodes), 1 / len(nodes)),
        ]
        diagonal += [np.full(self._tails, _TAIL_SHAPE_SD**-2), [1e-6]]
        matrix = np.diag(np.concatenate(diagonal))
        # An absolute penalty: most bends vanish, and the few that are real cost little.
        bends = np.hypot(self._bends @ nodes, 0.01)
        penalty = self._bends.T * (_TREND_PENALTY / bends) @ self._bends
        matrix[first : len(coefficients), first : len(coefficients)] += penalty
        return matrix
