"""Where training starts: the residuals' own scale and quantile function, the same for all rows."""

import numpy as np
from scipy.optimize import nnls

from . import _chebyshev
from ._basis import ChebyshevBasis
from ._model import Form
from ._typing import Floats

# The shape's outputs move more slowly than the shared scale, which matters most in small samples.
_SHAPE_RATE = 0.3
_SMOOTH_SHARE = 0.1


def weighted_quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    """Return quantiles of a weighted sample."""
    order = np.argsort(values)
    positions = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.interp(levels, positions, values[order])


def residual_scale(residuals: Floats, weights: Floats, y: Floats) -> float:
    """Return the mean absolute residual, robust to a few wild rows and never 0."""
    sizes = np.abs(residuals)
    cap = np.sort(sizes)[-2 - len(sizes) // 200]
    floor = 1e-9 * (np.median(np.abs(y)) or np.abs(y).mean() or 1.0)
    return float(max(np.average(np.minimum(sizes, cap), weights=weights), floor))


def tame(residuals: Floats) -> Floats:
    """Pull in scaled residuals far beyond all others, which would swamp the validation loss."""
    cap = max(50.0, 3 * np.sort(np.abs(residuals))[-2 - min(3, len(residuals) // 200)])
    return residuals.clip(-cap, cap)


def starting_curve(
    form: Form, learnt: bool, residuals: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Return the median and the basis weights that best match the scaled residuals."""
    basis = form.basis
    if not isinstance(basis, ChebyshevBasis):
        return 0.0, np.array([{"normal": 1.25, "laplace": 1.0, "ccn": 4.0}[form.family]])
    # The most extreme residuals say too little about their level to be matched.
    edge = min(2 / len(residuals), 0.05)
    levels = edge + (1 - 2 * edge) * _chebyshev.nodes(max(64, 2 * form.degree))
    quantiles = weighted_quantiles(residuals, weights, levels)
    table, importance = basis.at_levels(levels).T, np.sqrt(levels * (1 - levels))
    median = float(np.interp(0.5, levels, quantiles))
    heights = quantiles - median
    if isinstance(form.anchor, float) and not learnt:
        table, heights = table - basis.statistic(form.anchor), quantiles
    # A logistic-like curve of unit size, mixed in so that no weight starts near 0.
    smooth = np.append(basis.uniform, np.full(basis.size - form.degree, 0.6))
    ridge = np.diag(0.01 / np.sqrt(smooth))
    fitted = nnls(
        np.vstack([table * importance[:, None], ridge]),
        np.append(heights * importance, ridge @ smooth),
        maxiter=100 * basis.size,
    )[0]
    return median, (1 - _SMOOTH_SHARE) * fitted + _SMOOTH_SHARE * smooth


def slope_readout(median: float, start: Floats) -> Floats:
    """Return the affine map from φ's shift, log scale and shape to its shift and log weights."""
    readout = np.zeros((len(start) + 3, len(start) + 1))
    readout[0, 0] = readout[1, 1:] = 1
    readout[2:-1, 1:] = _SHAPE_RATE * np.eye(len(start))
    readout[-1] = np.append(median, np.log(start))
    return readout
