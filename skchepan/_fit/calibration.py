"""The correction, the same for all rows, that makes held-out targets fall at the right levels.

This is recalibration by the probability integral transform. Kuleshov, Fenner and Ermon (2018) remap
the levels. Here the log weights are corrected instead, so that curves stay in the basis. A target
that stands for a range gets a level drawn uniformly from that range's (Dunn and Smyth 1996).
"""

import numpy as np
from scipy.optimize import minimize_scalar

from .._curves import chebyshev
from .._curves.bases import ChebyshevBasis
from .._curves.curves import Curves
from .._curves.scores import pinball
from .._inputs.types import UNBOUNDED, Floats
from .._model.anchors import Anchor
from .curve_fit import Statistic, fit_curve

# Each round draws anew the targets that are known only to lie in a range.
_ROUNDS, _ROUNDS_WITH_RANGES = 2, 5
# An anchored correction is refused if it raises the held-out loss by more than this share.
_MOST_HARM = 0.01
_MOST_AVERAGED_AWAY = 0.5
_SCORED_LEVELS = np.linspace(0.0125, 0.9875, 40)
_INTERVAL_LEVELS = np.array([0.0125, 0.025, 0.05, 0.95, 0.975, 0.9875])


def recalibrate(
    curves: Curves,
    targets: dict[str, Floats],
    statistic: Statistic | None,
    rng: np.random.Generator,
    *,
    keeps_basis: bool = False,
) -> tuple[ChebyshevBasis, float, Floats]:
    """Return a basis with refitted tails, a shift, and what to add to every row's log weights.

    Each target is carried, at its own level, to the typical curve, whose weights are the geometric
    mean of the rows'. A curve is fitted to those values, and its difference from the typical one is
    the correction. With a `statistic`, that statistic of each curve is its location.
    """
    basis, shift, change = curves.basis, 0.0, np.zeros(curves.basis.size)
    assert isinstance(basis, ChebyshevBasis)
    least, most, row_weights = targets["least"], targets["most"], targets["weight"]
    typical = np.exp(np.average(np.log(curves.weights), axis=0, weights=row_weights))
    size = np.ptp(typical @ basis.at_levels(np.array([0.25, 0.75])))
    for _ in range(_ROUNDS_WITH_RANGES if (least < most).any() else _ROUNDS):
        weights = curves.weights * np.exp(change)
        above_median = statistic(basis) if statistic else np.zeros(basis.size)
        corrected = Curves(
            basis, curves.location + shift - weights @ above_median, weights, UNBOUNDED
        )
        z = _coordinates_of_targets(corrected, least, most, rng)

        brackets, functions = basis.brackets
        typical_curve = typical * np.exp(change) @ (functions - above_median[:, None])
        carried = np.interp(z, brackets, typical_curve)
        fitted = fit_curve(basis, carried / size, row_weights, statistic, keeps_basis=keeps_basis)
        basis, change = fitted.basis, np.log(fitted.weights * size / typical)
        shift += 0 if statistic else size * fitted.median
    return basis, shift, change


def _coordinates_of_targets(
    curves: Curves, least: Floats, most: Floats, rng: np.random.Generator
) -> Floats:
    """Return where each curve meets its target, which lies between `least` and `most`."""
    basis, ranged, z = curves.basis, least < most, curves.rough_coordinates(most)
    start = curves.take(ranged).rough_coordinates(least[ranged])
    z[ranged] = basis.drawn_between(start, z[ranged], 1 - rng.uniform(size=len(start)))
    return z


def averaging_gain(curves: Curves, correction: Floats, medians: Floats) -> Floats:
    """Return what to add to φ's outputs because the ensemble errs less than each member.

    Its squared error is smaller by the variance v of the members' medians (Krogh and Vedelsby
    1995). Held-out rows test single members, so σ shrinks by the factor √(1 − mean(v / σ²)),
    with each row's v / σ² capped at a half.
    """
    sigmas = (curves.weights * np.exp(correction[1:])) @ curves.basis.sigmas
    share = np.minimum(medians.var(axis=0) / sigmas**2, _MOST_AVERAGED_AWAY).mean()
    return np.append(0.0, np.full(curves.basis.size, np.log1p(-share) / 2))


def recalibrate_anchored(
    curves: Curves,
    targets: dict[str, Floats],
    anchor: Anchor,
    rng: np.random.Generator,
    *,
    keeps_basis: bool = False,
) -> tuple[ChebyshevBasis, float, Floats]:
    """As `recalibrate`, for curves whose anchored statistic must stay at their location.

    Where the prediction is biased, one side of a curve shrivels, and its levels say nothing of the
    typical curve. The correction then does harm, so only the ends are stretched, as far as lowers
    the pinball loss at the levels of the usual intervals.
    """
    old, y = curves.basis, targets["y"]
    assert isinstance(old, ChebyshevBasis)

    def loss(basis: ChebyshevBasis, change: Floats, taus: Floats) -> float:
        changed = Curves(basis, curves.location, curves.weights * np.exp(change), UNBOUNDED)
        quantiles = anchor.shifted_to(changed, curves.location).quantiles(taus)
        return float(targets["weight"] @ pinball(y, quantiles, taus).sum(axis=1))

    basis, _, change = recalibrate(curves, targets, anchor.statistic, rng, keeps_basis=keeps_basis)
    before = loss(old, 0 * change, _SCORED_LEVELS)
    if loss(basis, change, _SCORED_LEVELS) <= (1 + _MOST_HARM) * before:
        return basis, 0.0, change
    # How much of the stretch each function takes: all in the tails, and none in the middle.
    ends = np.append((2 * chebyshev.nodes(old.degree) - 1) ** 4, np.ones(len(old.open_tails)))
    stretch = minimize_scalar(lambda s: loss(old, s * ends, _INTERVAL_LEVELS), bounds=(-3, 3)).x
    return old, 0.0, stretch * ends
