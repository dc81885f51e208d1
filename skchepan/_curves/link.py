"""The softplus link (Dugas et al. 2001), by which a curve approaches a bound and never meets it.

    y = z + c log(1 + exp((low − z) / c)) − c log(1 + exp((z − high) / c))

A few times c inside the ends it is the identity. Nearer to one, z is the log of the distance.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import UNBOUNDED, Floats

# Further from an end, in units of c, the link changes nothing.
_REACH = 700.0


@saved_as("link", "ends", "width", "usual")
@dataclass(frozen=True)
class Link:
    """Carries a latent value z to a target y."""

    #: low and high. One that is not approached in this way is infinite.
    ends: tuple[Any, Any]
    #: c.
    width: float
    #: Nearly all targets of `fit` lay within these.
    usual: tuple[float, float]

    def within(self, bounds: tuple[Any, Any]) -> "Link":
        """Return the link of rows with these bounds. One that is lifted is not approached."""
        sides = zip(bounds, self.ends, UNBOUNDED, strict=True)
        low, high = (np.where(np.isfinite(bound), end, none) for bound, end, none in sides)
        return replace(self, ends=(low, high))

    def forward(self, z: Floats) -> Floats:
        """Return the targets of latent values, whose first axis is that of the rows."""
        y = z.T.clip(*self.ends)
        for inwards, distances in self._distances(z):
            exponents = np.fmax(-np.abs(distances), -_REACH)
            y += inwards * self.width * (np.log1p(np.exp(exponents)) - np.exp(-_REACH))
        return y.T

    def inverse(self, y: Floats) -> Floats:
        """Return the latent values, which are infinite on and past an end."""
        z = y.T
        for inwards, distances in self._distances(y):
            with np.errstate(divide="ignore"):
                z = z + inwards * self.width * np.log(-np.expm1(-np.fmax(distances, 0)))
        return z.T

    def finite_inverse(self, y: Floats) -> Floats:
        """As `inverse`, but for a value that has been rounded onto an end."""
        low, high = self.ends
        return self.inverse(y).T.clip(low - _REACH * self.width, high + _REACH * self.width).T

    def slopes(self, y: Floats) -> Floats:
        """Return dy/dz at some targets."""
        inverse_slopes = np.ones(y.T.shape)
        for _, distances in self._distances(y):
            inverse_slopes += 1 / np.expm1(distances.clip(1e-300, _REACH))
        return 1 / inverse_slopes.T

    def origin(self, point: Floats) -> Floats:
        """Return each prediction's latent value. Past the usual targets, it goes straight on."""
        held = point.clip(*self.usual)
        return self.inverse(held) + (point - held)

    def _distances(self, values: Floats) -> list[tuple[int, Floats]]:
        """Return the way inwards from each finite end, and how many c inside it the values lie."""
        with np.errstate(invalid="ignore"):
            return [
                (inwards, (values.T - end) * (inwards / self.width))
                for inwards, end in zip((1, -1), self.ends, strict=True)
                if np.isfinite(end).any()
            ]
