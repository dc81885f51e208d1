"""The few questions that every kind of distribution answers. All others follow from them.

The kinds nest: a `Transformed` may hold a `Hurdle`, which holds a `Clipped`, and so on.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from .._inputs.types import Floats, Mask
from .bases import Basis
from .grid import Grid


class Nodes(NamedTuple):
    """A quadrature rule over τ for each row. Each array has shape (n, m)."""

    taus: Floats
    values: Floats
    shares: Floats


class Distribution(ABC):
    """One distribution per row. Levels are given as coordinates z of `basis`, one for each row."""

    @property
    @abstractmethod
    def basis(self) -> Basis:
        """What relates coordinates to levels."""

    # Subclasses give this as a field or as a property. A property here would be a field's default.
    if TYPE_CHECKING:

        @property
        def grid(self) -> Grid | None:
            """The grid that the values lie on, if any."""

    @property
    def is_discrete(self) -> bool:
        """Whether the values lie on a grid, or on what a transform has made of one."""
        return self.grid is not None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Any) -> Self:
        """Return the distributions of some rows."""

    @abstractmethod
    def quantiles(self, taus: Floats) -> Floats:
        """Return every row's quantiles at the same levels, in the order given."""

    @abstractmethod
    def at(self, z: Floats) -> Floats:
        """Return each row's quantile at its own coordinate."""

    @abstractmethod
    def coordinate(self, y: Floats, strict: bool = False) -> Floats:
        """Return the coordinate of P(Y ≤ y), or of P(Y < y) if `strict`."""

    @abstractmethod
    def log_density(self, y: Floats) -> Floats:
        """Return the log density, or the log of a mass."""

    @abstractmethod
    def integral(self, start: Floats, stop: Floats, origin: Floats) -> Floats:
        """Return the integral over τ of quantile - origin, between two coordinates."""

    @abstractmethod
    def nodes(self, start: Floats, stop: Floats) -> Nodes:
        """Return a rule between two coordinates. It is exact at a mass only if linear in τ."""

    def whole(self) -> tuple[Floats, Floats]:
        """Return the coordinates of levels 0 and 1."""
        return np.full(len(self), -np.inf), np.full(len(self), np.inf)

    def between(self, start: Floats, stop: Floats) -> Floats:
        """Return the probability between two coordinates, accurately in either tail."""
        level = self.basis.level
        return np.where(start > 0, level(-start) - level(-stop), level(stop) - level(start))

    def probability(self, y: Floats) -> Floats:
        """Return P(Y = y)."""
        return self.between(self.coordinate(y, strict=True), self.coordinate(y))

    def pit(self, y: Floats, draws: Floats) -> Floats:
        """Return F(y) − U P(y), which for uniform draws U is uniform even where targets tie."""
        z = self.basis.drawn_between(self.coordinate(y, strict=True), self.coordinate(y), draws)
        return self.basis.level(z)

    def completed(self, y: Floats, censored: Mask, draws: Floats) -> Floats:
        """Return the targets, with each censored one drawn from its value upwards.

        If the model is right, and the censoring says nothing of a target that X does not, the
        result is distributed as the true targets are. There is one draw for each censored row.
        """
        rows, least, result = self.take(censored), y[censored], y.copy()
        z = self.basis.drawn_between(rows.coordinate(least, strict=True), rows.whole()[1], draws)
        result[censored] = np.maximum(rows.at(z), least)
        return result

    def mean(self) -> Floats:
        """Return the means."""
        median = self.at(np.zeros(len(self)))
        return median + self.integral(*self.whole(), median)
