"""What a fitted model knows of its rows' time and entities."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices
from .clock import Clock
from .entity import Entity
from .series import Horizon


class Places(NamedTuple):
    """Where some rows lie."""

    #: The periods after the last one of `fit`, and 0 for a row that is not later.
    ahead: Floats
    #: Each row's size class in each entity, (n, entities).
    size_classes: Indices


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
