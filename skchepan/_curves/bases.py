"""Families of increasing functions whose positive combinations are quantile functions.

A basis is evaluated at a coordinate z, not at the level τ, because τ rounds to 0 or 1 long before
a tail ends. Every function is 0 at the median, and either linear or flat for |z| > `FAR`.
Methods return one row per function and one column per coordinate.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, logit, ndtr, ndtri, xlogy

from .._inputs.parts import saved_as
from .._inputs.threads import product
from .._inputs.types import Floats, Indices
from . import chebyshev
from .tails import Tail

FAR = 40.0


class Basis(ABC):
    """A family of increasing functions. The coordinate is logit(τ) unless overridden."""

    size = 1
    open_below = True
    open_above = True
    #: Whether a tail is heavier than exponential.
    long_tailed = False
    #: A rounded curve's mean is taken over one in so many of the `chords`. Every row needs it.
    mean_stride = 1
    #: Where the steps of the body, and the tails, are among the functions.
    body, tails = slice(None), slice(0)

    def coordinate(self, taus: Floats) -> Floats:
        """Return z at levels τ."""
        return logit(taus)

    def level(self, z: Floats) -> Floats:
        """Return τ at z. By symmetry, 1 - τ is `level(-z)`."""
        return expit(z)

    def drawn_between(self, start: Floats, stop: Floats, draws: Floats) -> Floats:
        """Return the coordinates that lie a share of the probability from `stop` to `start`.

        With uniform `draws`, this is the randomised probability integral transform of a target that
        is only known to lie in that range (Dunn and Smyth 1996). Neither tail loses digits.
        """
        below = draws * self.level(start) + (1 - draws) * self.level(stop)
        above = draws * self.level(-start) + (1 - draws) * self.level(-stop)
        z = self.coordinate(np.minimum(below, above).clip(1e-300))
        return np.where(below < above, z, -z)

    def log_level(self, z: Floats) -> Floats:
        """Return log τ, without underflow."""
        return log_expit(z)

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
        return self.values(self.far_coordinate(taus))

    def at_both_levels(self, below: Floats, above: Floats) -> Floats:
        """As `at_levels`, but given τ and 1 - τ, so that neither tail loses digits."""
        z = self.far_coordinate(np.minimum(below, above))
        return self.values(np.where(below < above, z, -z))

    def weighted_values(self, weights: Floats, below: Floats, above: Floats) -> Floats:
        """Return each row's weighted sum at its own levels, (n, k), given as τ and as 1 - τ."""
        table = self.at_both_levels(below.ravel(), above.ravel())
        return np.einsum("nf,fnm->nm", weights, table.reshape(-1, *below.shape))

    def sorted_table(self, taus: Floats) -> tuple[Floats, Indices | None]:
        """Return the functions at the sorted levels, and their order if it is another."""
        return self._recent_tables(taus.tobytes())

    @cached_property
    def _recent_tables(self) -> Callable[[bytes], tuple[Floats, Indices | None]]:
        """A service asks for the same levels at every call. Each basis has its own cache."""

        @lru_cache(maxsize=4)
        def table(taus: bytes) -> tuple[Floats, Indices | None]:
            levels, order = np.unique(np.frombuffer(taus), return_inverse=True)
            return self.at_levels(levels), None if levels.tobytes() == taus else order

        return table

    @cached_property
    def tables(self) -> dict[Any, Any]:
        """Where other modules keep what they derive from this basis, for as long as it lives."""
        return {}

    def far_coordinate(self, taus: Floats | float) -> Floats:
        """Return z at levels τ, large and finite at 0 and 1."""
        return np.clip(self.coordinate(np.asarray(taus)), -1e3, 1e3)

    @cached_property
    def means(self) -> Floats:
        """Each function's mean over τ."""
        return self.integrals(np.array([np.inf]))[:, 0]

    @cached_property
    def sigmas(self) -> Floats:
        """What each function adds to σ, the 80% interval's width over a standard normal's."""
        return np.diff(self.at_levels(np.array([0.1, 0.9])))[:, 0] / (2 * ndtri(0.9))

    @cached_property
    def brackets(self) -> tuple[Floats, Floats]:
        """Coordinates from -FAR to FAR, and the functions there, for bracketing an inverse."""
        tail = np.array([FAR, 24.0, 16.0, 14.0, 12.0, 11.0, 10.0])
        z = np.concatenate([-tail, self.coordinate(chebyshev.nodes(96)), tail[::-1]])
        return z, self.values(z)

    @cached_property
    def chords(self) -> tuple[Floats, Floats]:
        """As `brackets`, but so close together that the functions are nearly straight between."""
        tail = np.concatenate(
            [[FAR, 30.0, 24.0], np.arange(20, 13, -0.5), np.arange(13, 6.1, -0.2)]
        )
        z = np.concatenate([-tail, self.coordinate(chebyshev.nodes(512)[15:-15]), tail[::-1]])
        return z, self.values(z)


@saved_as("chebyshev basis", "degree", "lower", "upper")
class ChebyshevBasis(Basis):
    """One polynomial step per node, rising by 1, then a tail for each end that is open."""

    mean_stride = 3

    def __init__(self, degree: int, lower: Tail | None, upper: Tail | None) -> None:
        self.degree, self.lower, self.upper = degree, lower, upper
        self.open_below, self.open_above = lower is not None, upper is not None
        #: Each tail with its side, -1 or 1.
        self.open_tails = [(side, tail) for side, tail in ((-1, lower), (1, upper)) if tail]
        self.size = degree + len(self.open_tails)
        self.body, self.tails = slice(0, degree), slice(degree, None)
        self.long_tailed = any(tail.shape for _, tail in self.open_tails)
        #: `uniform` holds the steps' weights that add up to a slope of 1.
        self.uniform, self._slopes, self._steps, self._areas = _steps(degree)

    def with_shapes(self, shapes: Floats) -> "ChebyshevBasis":
        """Return this basis with other shapes for its open tails."""
        pairs = zip(self.open_tails, shapes.tolist(), strict=True)
        tails = {side: replace(tail, shape=shape) for (side, tail), shape in pairs}
        return ChebyshevBasis(self.degree, tails.get(-1), tails.get(1))

    def tail_values(self, z: Floats) -> Floats:
        """Return the tails alone."""
        return np.array([side * tail.values(_depth(side * z)) for side, tail in self.open_tails])

    def values(self, z: Floats) -> Floats:
        table = chebyshev.polynomials(expit(z), self._steps.shape[1])
        return np.concatenate([self._steps @ table, self.tail_values(z)])

    def weighted_values(self, weights: Floats, below: Floats, above: Floats) -> Floats:
        grouped = product(weights[:, self.body], self._grouped.reshape(self.degree, -1))
        sums = chebyshev.evaluate(grouped.reshape(-1, *self._grouped.shape[1:]), below)
        for (side, tail), weight in zip(self.open_tails, weights[:, self.tails].T, strict=True):
            values = tail.values_at(above if side > 0 else below)
            values *= side * weight[:, None]
            sums += values
        return sums

    @cached_property
    def _grouped(self) -> Floats:
        return chebyshev.regrouped(self._steps)

    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        below, above = expit(z), expit(-z)
        table = chebyshev.polynomials(below, self._steps.shape[1])
        steps = (self._slopes @ table[:-1]) * (below * above)
        tails = [tail.slopes(_depth(side * z)) * expit(side * z) for side, tail in self.open_tails]
        values = np.concatenate([self._steps @ table, self.tail_values(z)])
        return values, np.vstack([steps, *tails])

    def integrals(self, z: Floats) -> Floats:
        areas: list[Floats] = [self._areas @ chebyshev.polynomials(expit(z), self._areas.shape[1])]
        if self.lower:
            areas.append(-self.lower.areas_beyond(_depth(-z)))
        if self.upper:
            areas.append(self.upper.areas_beyond(np.zeros(1)) - self.upper.areas_beyond(_depth(z)))
        return np.vstack(areas)


def _depth(z: Floats) -> Floats:
    return -log_expit(-z)


@cache
def _steps(degree: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each node's rise, and the series of its step's slope, value and integral."""
    slopes = chebyshev.positive_transform(degree)
    rises = chebyshev.integrate(slopes).sum(axis=1)
    slopes = slopes / rises[:, None]
    steps = chebyshev.integrate(slopes)
    steps[:, 0] -= steps @ chebyshev.polynomials(np.array([0.5]), 2 * degree + 1)[:, 0]
    return rises, slopes, steps, chebyshev.integrate(steps)


@saved_as("normal basis")
class NormalBasis(Basis):
    """The standard normal quantile function, which is its own coordinate."""

    def coordinate(self, taus: Floats) -> Floats:
        return ndtri(taus)

    def level(self, z: Floats) -> Floats:
        return ndtr(z)

    def log_level(self, z: Floats) -> Floats:
        return log_ndtr(z)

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

    def log_level(self, z: Floats) -> Floats:
        return np.minimum(z, 0) + np.log(self.level(np.maximum(z, 0)))

    def log_level_slope(self, z: Floats) -> Floats:
        return -np.abs(z) - np.log(2)

    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        return z[None], np.ones((1, len(z)))

    def integrals(self, z: Floats) -> Floats:
        tail = self.level(-np.abs(z))
        return (xlogy(tail, 2 * tail) - tail)[None]


@saved_as("ramp basis", "size")
class RampBasis(Basis):
    """Ramps that each rise by 1 between two of `knots`: a piecewise linear quantile function."""

    open_below = open_above = False

    def __init__(self, size: int = 64) -> None:
        self.size, self.knots = size, np.sin(np.linspace(0, np.pi / 2, size + 1)) ** 2
        self._starts, self._widths = self.knots[:-1, None], np.diff(self.knots)[:, None]
        self._at_median = np.clip((0.5 - self._starts) / self._widths, 0, 1)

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


@saved_as("knot basis", "pieces")
class KnotBasis(Basis):
    """A quantile function that is linear in z between knots, with an exponential tail at each end.

    The functions are one ramp for each piece, which rises by 1, and then the two tails.
    """

    def __init__(self, pieces: int = 46) -> None:
        self.pieces, self.size = pieces, pieces + 2
        self.knots = logit(np.sin(np.linspace(0, np.pi / 2, pieces + 3)[1:-1]) ** 2)
        self._starts, self._widths = self.knots[:-1, None], np.diff(self.knots)[:, None]
        self._at_median = np.clip(-self._starts / self._widths, 0, 1)

    def values(self, z: Floats) -> Floats:
        ramps = np.clip((z - self._starts) / self._widths, 0, 1) - self._at_median
        return np.vstack(
            [ramps, np.minimum(z - self.knots[0], 0), np.maximum(z - self.knots[-1], 0)]
        )

    def weighted_values(self, weights: Floats, below: Floats, above: Floats) -> Floats:
        # Each level lies on one piece, so its value needs only that piece's start and slope.
        rises, lower_tail, upper_tail = np.split(weights, [self.pieces, self.pieces + 1], axis=1)
        at_knots = product(weights, self.brackets[1][:, 1:-1])
        slopes = np.hstack([lower_tail, rises / self._widths.T, upper_tail])
        with np.errstate(divide="ignore"):
            z = np.log(below) - np.log(above)
        passed = self.knots.searchsorted(z)
        start = (passed - 1).clip(0)
        along = np.take_along_axis(slopes, passed, 1) * (z - self.knots[start])
        return np.take_along_axis(at_knots, start, 1) + along

    @cached_property
    def brackets(self) -> tuple[Floats, Floats]:
        z = np.concatenate([[-FAR], self.knots, [FAR]])
        return z, self.values(z)

    def values_and_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        piece = self.knots.searchsorted(z, side="right") - 1
        ramps = (np.arange(self.pieces)[:, None] == piece) / self._widths
        return self.values(z), np.vstack([ramps, piece < 0, piece == self.pieces])

    def integrals(self, z: Floats) -> Floats:
        z, knots = z.clip(-700, 700), self.knots[:, None]
        # Each ramp is the difference of two hinges, max(z − knot, 0), whose integrals these are.
        past = np.maximum(z, knots)
        hinges = log_expit(past) - log_expit(knots) - (past - knots) * expit(-past)
        ramps = -np.diff(hinges, axis=0) / self._widths - self._at_median * expit(z)
        before = np.minimum(z, self.knots[0])
        lower_tail = (before - self.knots[0]) * expit(before) + log_expit(-before)
        return np.vstack([ramps, lower_tail, hinges[-1]])
