"""Each row's own origin and unit, in which the networks work."""

from dataclasses import dataclass

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices


@dataclass
class Frame:
    """A block of rows as a family meets them."""

    #: φ's inputs.
    features: Floats
    #: The point predictions.
    point: Floats
    #: A free curve is origin + unit × what φ gives.
    origin: Floats
    unit: Floats


@saved_as("row scale", "features", "starts", "stops", "heights", "base", "limits")
@dataclass
class RowScale:
    """The log size of a row's noise, as a sum of ramps that each rise along one feature."""

    features: Indices
    starts: Floats
    stops: Floats
    heights: Floats
    base: float
    #: The range that the training rows reached.
    limits: tuple[float, float]

    def ramps(self, features: Floats) -> Floats:
        """Return how far along each ramp each row is, from 0 to 1."""
        along = features[:, self.features] - self.starts
        along /= self.stops - self.starts
        return along.clip(0, 1, out=along)

    def logs(self, features: Floats) -> Floats:
        """Return the rows' log scales."""
        return (self.base + self.ramps(features) @ self.heights).clip(*self.limits)


@saved_as("row offset", "slopes", "base", "point_range", "limits")
@dataclass
class RowOffset:
    """The black box's bias, as far as it is linear in the features and in the prediction."""

    #: One for each feature, then one for the prediction, which is taken within `point_range`.
    slopes: Floats
    base: float
    point_range: tuple[float, float]
    #: The range that the training rows reached.
    limits: tuple[float, float]

    def values(self, features: Floats, point: Floats) -> Floats:
        """Return the rows' offsets."""
        linear = features @ self.slopes[:-1] + point.clip(*self.point_range) * self.slopes[-1]
        return (self.base + linear).clip(*self.limits)
