"""Families of increasing functions whose positive combinations are quantile functions.

A basis is evaluated at a coordinate z, not at the level τ, because τ rounds to 0 or 1 long before
a tail ends. Every function is 0 at the median, and either linear or flat for |z| > `FAR`.
Methods return one row per function and one column per coordinate.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit, logit, ndtr, ndtri, xlogy

from .._inputs.parts import saved_as
from .._inputs.types import Floats
from . import chebyshev

FAR = 40.0


class Basis(ABC):
    """A family of increasing functions. The coordinate is logit(τ) unless overridden."""

    size = 1
    open_below = True
    open_above = True
    #: Where the steps of the body, and the tails, are among the functions.
    body, tails = slice(None), slice(0)

    def coordinate(self, taus: Floats) -> Floats:
        """Return z at levels τ."""
        return logit(taus)

    def level(self, z: Floats) -> Floats:
        """Return τ at z. By symmetry, 1 - τ is `level(-z)`."""
        return expit(z)

    def log_level_slope(self, z: Floats) -> Floats:
        """Return log dτ/dz."""
        return log_expit(z) + log_expit(-z)

    @abstractmethod
    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the functions, and their derivatives in z, at finite z."""

    @abstractmethod
    def integrals(self, z: Floats) -> Floats:
        """Return the functions' integrals over τ, from 0 to the level of z."""

    def values(self, z: Floats) -> Floats:
        """Return the functions at finite z."""
        return self.values_and_slopes(z)[0]

    def at_levels(self, taus: Floats) -> Floats:
        """Return the functions at levels τ. An open end gives a large finite value."""
        return self.values(np.clip(self.coordinate(taus), -1e3, 1e3))

    @cached_property
    def means(self) -> Floats:
        """Each function's mean over τ."""
        return self.integrals(np.array([np.inf]))[:, 0]

    @cached_property
    def grid(self) -> tuple[Floats, Floats]:
        """Coordinates from -FAR to FAR, and the functions there, for bracketing an inverse."""
        tail = np.array([FAR, 24.0, 16.0, 12.0, 10.0])
        z = np.concatenate([-tail, self.coordinate(chebyshev.nodes(64)), tail[::-1]])
        return z, self.values(z)


@saved_as("chebyshev basis", "degree", "open_below", "open_above")
class ChebyshevBasis(Basis):
    """One polynomial step per node, rising by 1, then the tails log τ and -log(1 - τ)."""

    def __init__(self, degree: int, open_below: bool, open_above: bool) -> None:
        self.degree, self.open_below, self.open_above = degree, open_below, open_above
        self.body, self.tails = slice(0, degree), slice(degree, None)
        self.size = degree + open_below + open_above
        self._open = np.array([open_below, open_above])
        slopes = chebyshev.positive_transform(degree)
        #: The steps' weights that add up to a slope of 1.
        self.uniform = chebyshev.integrate(slopes).sum(axis=1)
        self._slopes = slopes / self.uniform[:, None]
        self._steps = chebyshev.integrate(self._slopes)
        self._steps[:, 0] -= (
            self._steps @ chebyshev.polynomials(np.array([0.5]), 2 * degree + 1)[:, 0]
        )
        self._areas = chebyshev.integrate(self._steps)

    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        below, above = expit(z), expit(-z)
        table = chebyshev.polynomials(below, self._steps.shape[1])
        tails = np.array([log_expit(z) + np.log(2), -log_expit(-z) - np.log(2)])
        values = np.concatenate([self._steps @ table, tails[self._open]])
        step_slopes = (self._slopes @ table[:-1]) * (below * above)
        return values, np.concatenate([step_slopes, np.array([above, below])[self._open]])

    def integrals(self, z: Floats) -> Floats:
        below, above = expit(z), expit(-z)
        areas = self._areas @ chebyshev.polynomials(below, self._areas.shape[1])
        tails = np.array(
            [xlogy(below, 2 * below) - below, xlogy(above, above) + below * (1 - np.log(2))]
        )
        return np.concatenate([areas, tails[self._open]])


@saved_as("normal basis")
class NormalBasis(Basis):
    """The standard normal quantile function, which is its own coordinate."""

    def coordinate(self, taus: Floats) -> Floats:
        return ndtri(taus)

    def level(self, z: Floats) -> Floats:
        return ndtr(z)

    def log_level_slope(self, z: Floats) -> Floats:
        return -(z**2 + np.log(2 * np.pi)) / 2

    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        return z[None], np.ones((1, len(z)))

    def integrals(self, z: Floats) -> Floats:
        return -np.exp(self.log_level_slope(z))[None]


@saved_as("laplace basis")
class LaplaceBasis(Basis):
    """The standard Laplace quantile function, which is its own coordinate."""

    def coordinate(self, taus: Floats) -> Floats:
        return xlogy(np.sign(0.5 - taus), 2 * np.minimum(taus, 1 - taus))

    def level(self, z: Floats) -> Floats:
        tail = np.exp(-np.abs(z)) / 2
        return np.where(z < 0, tail, 1 - tail)

    def log_level_slope(self, z: Floats) -> Floats:
        return -np.abs(z) - np.log(2)

    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        return z[None], np.ones((1, len(z)))

    def integrals(self, z: Floats) -> Floats:
        tail = self.level(-np.abs(z))
        return (xlogy(tail, 2 * tail) - tail)[None]


@saved_as("ramp basis")
class RampBasis(Basis):
    """Ramps that each rise by 1 between two of `knots`: a piecewise linear quantile function."""

    size = 64
    open_below = open_above = False
    knots = np.sin(np.linspace(0, np.pi / 2, size + 1)) ** 2
    _starts, _widths = knots[:-1, None], np.diff(knots)[:, None]
    _at_median = np.clip((0.5 - _starts) / _widths, 0, 1)

    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        taus = expit(z)
        piece = np.searchsorted(self.knots[1:-1], taus, side="right")
        rising = np.arange(self.size)[:, None] == piece
        values = np.clip((taus - self._starts) / self._widths, 0, 1) - self._at_median
        return values, rising / self._widths * (taus * expit(-z))

    def integrals(self, z: Floats) -> Floats:
        taus = expit(z)
        past = np.maximum(taus - self._starts, 0)
        along = np.minimum(past, self._widths)
        return along**2 / (2 * self._widths) + past - along - self._at_median * taus
