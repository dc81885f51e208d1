"""An evenly spaced grid of target values."""

from dataclasses import dataclass

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.precision import in_float32
from .._inputs.types import Bounds, Floats, Mask


@saved_as("grid", "origin", "step", "decimals", "tolerance", "single")
@dataclass(frozen=True)
class Grid:
    """The values origin + k · step, for every integer k."""

    origin: float
    step: float
    #: Values are rounded to this many decimals, so that three steps of 0.1 are 0.3. None if the
    #: step has no short decimal form.
    decimals: int | None = None
    #: How near a value must be, in steps, to count as on the grid. 0 where arithmetic is exact.
    tolerance: float = 0.0
    #: Whether the targets came in float32, so that three steps of 0.1 are float32(0.3).
    single: bool = False

    def positions(self, y: Floats) -> Floats:
        """Return y in steps from the origin: whole numbers for values on the grid."""
        steps = (y - self.origin) / self.step
        whole = np.round(steps)
        with np.errstate(invalid="ignore"):
            return np.where(np.abs(steps - whole) <= self.tolerance, whole, steps)

    def values(self, positions: Floats, out: Floats | None = None) -> Floats:
        """Return the values at whole positions. They may be worked out in `out`."""
        values = np.multiply(positions, self.step, out=out)
        values += self.origin + 0.0  # Adding 0 turns −0 into 0.
        values = values if self.decimals is None else np.round(values, self.decimals, out=out)
        return in_float32(values) if self.single else values

    def nearest(self, y: Floats) -> Floats:
        """Return the nearest values on the grid."""
        return self.values(np.round((y - self.origin) / self.step))

    def rounded_quantiles(self, quantiles: Floats) -> Floats:
        """As `nearest`, but a value on a cell's edge goes down, so that ppf(cdf(k)) is k.

        The table may be large, and is overwritten.
        """
        quantiles -= self.origin
        quantiles /= self.step
        quantiles -= 0.5 + 1e-7
        return self.values(np.ceil(quantiles, out=quantiles), out=quantiles)

    def holds(self, y: Floats) -> Mask:
        """Tell which values are on the grid, but for rounding."""
        return np.abs(y - self.nearest(y)) <= max(self.tolerance, 1e-6) * self.step

    def inside(self, bounds: Bounds) -> Bounds:
        """Return the least and the greatest value of the grid within some bounds."""
        low, high = self.positions(np.array(bounds))
        least, greatest = self.values(np.array([np.ceil(low), np.floor(high)])).tolist()
        return least, greatest

    def around(self, bounds: Bounds) -> Bounds:
        """Return the nearest values of the grid that have some bounds between them."""
        low, high = self.positions(np.array(bounds))
        least, greatest = self.values(np.array([np.floor(low), np.ceil(high)])).tolist()
        return least, greatest
