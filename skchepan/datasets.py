"""Synthetic data whose true quantiles are known."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.utils import check_random_state

from ._inputs.checks import as_floats, check_count, check_levels
from ._inputs.types import Floats, Seed

__all__ = ["heterogeneous_quantiles", "make_heterogeneous"]

# The zones, as positions on the published grid of 3,800 points.
_GRID_POINTS = 3800
_STARTS, _SIZES = np.array([0, 800, 1800, 2300]), np.array([800, 1000, 500, 1500])
_MIXTURE_LOWS, _MIXTURE_WIDTHS = np.array([-4.5, 1, 8]), np.array([1.5, 3, 0.5])


def _quantiles(x: Floats, taus: Floats) -> Floats:
    position = x * (_GRID_POINTS - 1)
    zone = np.searchsorted(_STARTS[1:] - 0.5, position)
    s = ((position - _STARTS[zone]) / (_SIZES[zone] - 1)).clip(0, 1)
    mean = 3 * np.cos(5 * s) - 2
    part = (np.ceil(3 * taus).astype(int) - 1).clip(0, 2)
    return np.choose(
        zone,
        [
            0.5 + 5 * taus**2,
            mean + np.abs(mean) / 4 * ndtri(taus),
            -2 - 2.5 * s + taus * (1.5 + 12 * s),
            _MIXTURE_LOWS[part] + _MIXTURE_WIDTHS[part] * (3 * taus - part),
        ],
    )


def make_heterogeneous(
    n_samples: int = 3800, *, random_state: Seed = None
) -> tuple[Floats, Floats]:
    """Generate the heterogeneous data set of Brando et al. (2019).

    Along one feature, the target is in turn a skewed beta, a normal with moving mean and spread,
    a widening uniform, and a mixture of three separate uniforms.

    Parameters
    ----------
    n_samples : int, default=3800
        The number of points, evenly spaced on [0, 1]. The zones keep their shares.
    random_state : int, RandomState or None, default=None
        Seeds the targets and the order of the rows.

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
        The points, shuffled.
    y : ndarray of shape (n_samples,)
        The targets. :func:`heterogeneous_quantiles` gives their true quantiles.
    """
    rng = check_random_state(random_state)
    x = rng.permutation(np.linspace(0, 1, check_count(n_samples, "n_samples")))
    return x[:, None], _quantiles(x, rng.uniform(size=len(x)))


def heterogeneous_quantiles(X: ArrayLike, taus: ArrayLike) -> Floats:
    """Return the true quantiles of :func:`make_heterogeneous`.

    Parameters
    ----------
    X : array-like of shape (n, 1)
        Points in [0, 1].
    taus : float or array-like of shape (k,)
        Levels in [0, 1].

    Returns
    -------
    ndarray of shape (n, k)
        The quantiles.

    Examples
    --------
    >>> heterogeneous_quantiles([[0.1]], [0, 0.5, 1]).tolist()
    [[0.5, 1.75, 5.5]]
    """
    x = as_floats(X, "X")
    if x.ndim != 2 or x.shape[1] != 1 or not ((x >= 0) & (x <= 1)).all():
        raise ValueError("X must be one column of values from 0 to 1, as make_heterogeneous gives.")
    return _quantiles(x, check_levels(taus))
