"""What a fitted model knows of its rows' time and entities."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices
from .clock import Clock
from .entity import Entity, hashes_of
from .series import Horizon


class Places(NamedTuple):
    """Where some rows lie."""

    #: The periods after the last one of `fit`, and 0 for a row that is not later.
    ahead: Floats
    #: Each row's size class in each entity, (n, entities).
    size_classes: Indices


class Steps(NamedTuple):
    """Where some rows lie along their paths."""

    series: NDArray[np.int64]
    #: A label of the origin that each was forecast from, its period, and the periods between them.
    origins: Floats
    periods: Floats
    ahead: Floats

    @classmethod
    def of(
        cls, series: Any, periods: Floats, leads: Floats | None, origins: Any, ahead: Any
    ) -> "Steps":
        """A table's own horizons, its `leads`, take the place of the origins that are given."""
        periods = np.nan_to_num(periods)
        if leads is not None:
            return cls(series, np.round(periods - leads), periods, leads)
        origins, ahead = np.broadcast_arrays(origins, np.maximum(ahead, 1.0), periods)[:2]
        return cls(series, origins.astype(float), periods, ahead.copy())

    def take(self, rows: Any) -> "Steps":
        """Return those of some rows."""
        return Steps(self.series[rows], self.origins[rows], self.periods[rows], self.ahead[rows])


@saved_as("structure", "clock", "horizon", "series", "entities", "widening")
@dataclass(frozen=True)
class Structure:
    """Each part was stated or found."""

    clock: Clock | None = None
    horizon: Horizon | None = None
    #: The entities that name a series together.
    series: list[Entity] = field(default_factory=list)
    #: The entities whose numbers of rows φ reads, and the places among them of those whose unseen
    #: values have larger errors.
    entities: list[Entity] = field(default_factory=list)
    widening: list[int] = field(default_factory=list)

    def places(self, table: Any) -> Places:
        """Read the rows of a `readable` table."""
        count = table.shape[0]
        ahead = np.fmax(self.clock.periods(table), 0) if self.clock else np.zeros(count)
        classes = np.array([each.size_classes(table) for each in self.entities], np.intp)
        return Places(ahead, classes.reshape(-1, count).T)

    def steps(self, table: Any) -> Steps:
        """Place the rows of a `readable` table along their paths."""
        clock, horizon = self.clock, self.horizon
        periods = clock.periods(table) if clock else np.zeros(table.shape[0])
        leads = horizon.leads(table, clock) if clock and horizon else None
        return Steps.of(hashes_of(self.series, table), periods, leads, 0, np.fmax(periods, 0))
