"""A first guess at censored targets, for the stages that need exact ones.

It is drawn from a proportional odds model with a spline baseline (Royston and Parmar 2002):

    logit P(y ≤ t | x) = h(t) − b · x

h is any rising spline, so the model suits errors that add as well as errors that multiply. Theirs
is cubic in log t. This one is linear in t, which gives an exponential tail past the last target,
and it has a step at each point mass. The ridge penalties on b maximise the evidence (MacKay 1992).
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, log_expit

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .._sample.sample import Sample
from .support import Support

_MAX_ROWS = 10_000
_MOST_SEGMENTS, _ROWS_PER_SEGMENT = 10, 30
# An exact target stands for a range that reaches this share of a segment to each side.
_HAIR = 1e-4
_NEWTON_STEPS, _HALVINGS, _TOLERANCE = 40, 50, 0.01
# The priors on h, which only keep it rising and finite where no target does.
_BARRIER, _WEAK_PRECISION = 0.5, 1e-4


def completed(
    sample: Sample, features: Floats, support: Support, rng: np.random.Generator
) -> Sample:
    """Return the sample with each censored target drawn from above its limit."""
    y, censored = sample.y, sample.censored
    if censored is None:
        return sample
    spline = _Spline(y[~censored], support)
    least, most = support.ranges(y, censored)
    least, most = least - spline.hair, most + spline.hair

    # The prediction gets the target's own spline, so that h(y) − h(β) is within reach.
    guide = spline.ramps(sample.point.clip(y.min(), y.max()))
    columns = np.hstack([guide, features, np.ones((len(y), 1))], dtype=np.float32)
    columns[:, :-1] -= columns[:, :-1].mean(axis=0)
    groups = np.repeat([0, 1], [guide.shape[1], features.shape[1]])
    rows = spread_sample(len(y), _MAX_ROWS)
    # A few limits far past the exact targets would flatten h, and give every row their tail.
    nearer = np.minimum(least[rows], y[~censored].max() + np.ptp(y[~censored]))
    likelihood = _Likelihood(spline, nearer, most[rows], columns[rows], sample.weights[rows])
    rises, slopes = likelihood.maximise(groups)

    # Each draw is passed with an evenly spread share of the chance of passing the limit.
    shifts, limits = (columns @ slopes.astype(np.float32))[censored], least[censored]
    logits = np.where(np.isfinite(limits), spline.table(limits) @ rises - shifts, -np.inf)
    shares = (rng.permutation(len(limits)) + 0.5) / len(limits)
    log_beyond = log_expit(-logits) + np.log(shares)
    draws = spline.inverse(rises, shifts + np.log(-np.expm1(log_beyond)) - log_beyond)

    for mass in support.masses:
        draws[np.abs(draws - mass) <= spline.hair] = mass
    draws = support.grid.nearest(draws) if support.grid else draws
    filled = y.copy()
    filled[censored] = np.maximum(draws, y[censored]).clip(*support.bounds)
    return replace(sample, y=filled, censored=None)


class _Spline:
    """The functions that h is a positive sum of: a ramp for each segment, and a step for a mass."""

    def __init__(self, exact: Floats, support: Support) -> None:
        others = exact[~np.isin(exact, support.masses)]
        others = others if len(np.unique(others)) > 1 else exact
        segments = int(np.clip(len(others) // _ROWS_PER_SEGMENT, 1, _MOST_SEGMENTS))
        levels = np.linspace(0, 1, segments + 1)
        self._knots = np.unique(np.quantile(others, levels, method="nearest"))
        rounding = 4 * np.spacing(np.abs(exact).max())
        self.hair = float(max(_HAIR * np.median(np.diff(self._knots)), rounding))
        # A mass on a bound needs no step: it is all that lies past the bound.
        low, high = support.bounds
        self._masses = support.masses[(low < support.masses) & (support.masses < high)]
        self.size = len(self._knots) - 1 + len(self._masses)

    def ramps(self, values: Floats) -> Floats:
        """Return how far along each segment the values are. The outer segments have no end."""
        along = (values[:, None] - self._knots[:-1]) / np.diff(self._knots)
        along[:, 1:] = along[:, 1:].clip(min=0)
        along[:, :-1] = along[:, :-1].clip(max=1)
        return along

    def table(self, values: Floats) -> Floats:
        """Return all the functions, (n, size). Those of an infinite value mean nothing."""
        values = np.where(np.isfinite(values), values, self._knots[0])
        steps = (values[:, None] - self._masses + self.hair) / (2 * self.hair)
        return np.hstack([self.ramps(values), steps.clip(0, 1)])

    def inverse(self, rises: Floats, heights: Floats) -> Floats:
        """Return where h reaches some heights."""
        corners = np.concatenate([self._knots, self._masses - self.hair, self._masses + self.hair])
        far = 1e4 * np.ptp(corners)
        corners = np.unique(np.append(corners, [corners.min() - far, corners.max() + far]))
        return np.interp(heights, self.table(corners) @ rises, corners)


class _Likelihood:
    """Σ w log(σ(u) − σ(l)), where l and u are the logits at the ends of a target's range.

    Since σ(u) − σ(l) = σ(u) σ(−l) (1 − exp(l − u)), it is a sum of concave terms: one for each end
    that is finite, and one for each width that is. The parameters are the rises of h, and then b.
    """

    def __init__(
        self, spline: _Spline, least: Floats, most: Floats, columns: Floats, weights: Floats
    ) -> None:
        weights = weights * weights.sum() / (weights @ weights)
        lower, upper = (np.hstack([spline.table(end), -columns]) for end in (least, most))
        has_lower, has_upper = np.isfinite(least), np.isfinite(most)
        self._size = spline.size
        self._ends = np.vstack([-lower[has_lower], upper[has_upper]])
        self._end_weights = np.append(weights[has_lower], weights[has_upper])
        self._widths = (upper - lower)[has_lower & has_upper, : spline.size]
        self._width_weights = weights[has_lower & has_upper]

    def maximise(self, groups: Indices) -> tuple[Floats, Floats]:
        """Return the rises of h, and b, by Newton's method.

        Each group of columns has its own penalty. The last column is the intercept, and has none.
        """
        size, penalised = self._size, slice(self._size, -1)
        values = np.zeros(self._ends.shape[1])
        values[:size], values[-1] = 4 / size, 2
        precisions = np.full(len(values), _WEAK_PRECISION)
        precisions[penalised] = 1
        for _ in range(_NEWTON_STEPS):
            score, information = self._derivatives(values)
            score -= precisions * values
            covariance = np.linalg.inv(information + np.diag(precisions))
            step, before = covariance @ score, self._value(values, precisions)
            candidates = (values + step / 2**halvings for halvings in range(_HALVINGS))
            values = next(
                (new for new in candidates if self._value(new, precisions) >= before), values
            )
            if score @ step < _TOLERANCE:
                break
            # How many coefficients the data have determined, over how large they are.
            determined = np.bincount(groups, (1 - precisions * np.diag(covariance))[penalised])
            sizes = np.bincount(groups, values[penalised] ** 2)
            precisions[penalised] = ((determined + 0.1) / (sizes + 1e-3))[groups]
        return values[:size], values[size:]

    def _value(self, values: Floats, precisions: Floats) -> float:
        rises = values[: self._size]
        if rises.min() <= 0:
            return -np.inf
        return float(
            self._end_weights @ log_expit(self._ends @ values)
            + self._width_weights @ np.log(-np.expm1(-self._widths @ rises))
            + _BARRIER * np.log(rises).sum()
            - precisions @ values**2 / 2
        )

    def _derivatives(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the score and the information, without the ridge penalty."""
        misses = expit(-self._ends @ values)
        score = (self._end_weights * misses) @ self._ends
        information = self._ends.T * (self._end_weights * misses * (1 - misses)) @ self._ends

        of_h, rises = slice(self._size), values[: self._size]
        odds = 1 / np.expm1((self._widths @ rises).clip(max=50))
        curvatures = self._width_weights * odds * (1 + odds)
        score[of_h] += (self._width_weights * odds) @ self._widths + _BARRIER / rises
        information[of_h, of_h] += self._widths.T * curvatures @ self._widths
        information[of_h, of_h] += np.diag(_BARRIER / rises**2)
        return score, information
