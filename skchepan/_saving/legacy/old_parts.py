"""Parts of older models that still answer by the rules of their own release.

Each overrides only what has changed since. No new model is made of these.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._conformal.nested import Forecasts, NestedLimits
from ..._conformal.strata import Strata
from ..._curves.hurdle import Hurdle
from ..._features.column_block import ColumnBlock
from ..._inputs.parts import saved_as
from ..._inputs.precision import in_float32
from ..._inputs.types import UNBOUNDED, Floats
from ..._model.anchors import LevelAnchor
from ..._model.model import SAVED_FIELDS, Model
from ..._table.columns import as_keys
from ..._table.meaning import Column


@saved_as("format 1 columns", "encoded")
@dataclass
class UncheckedColumns(ColumnBlock):
    """They have no record of what they meant in `fit`, and tell True from 1."""

    def checked_keys(self, table: Any, column: Column, values: Any) -> Any:
        return as_keys(values, flags_as_numbers=False)

    def checked(self, table: Any, column: Column, values: Any) -> Any:
        return values


@saved_as("format 2 strata", "keys", "counts", "column")
@dataclass(frozen=True)
class LiteralStrata(Strata):
    """Their labels were hashed as they came, so one label has other keys in other dtypes."""

    @staticmethod
    def keys_of(labels: NDArray[Any]) -> NDArray[np.int64]:
        return as_keys(labels)


@saved_as("format 3 model", *SAVED_FIELDS)
@dataclass
class AnchorFirstModel(Model):
    """A stated bound wins over the anchor, but the anchor wins over an inferred bound."""

    def anchored(self, free: Hurdle, point: Floats) -> Hurdle:
        low, high = self.bounds
        inside = (low < point) & (point < high)
        if inside.all() or not self.anchor.holds:
            return self.anchor.apply(free, point)
        result = self.blank(len(point))
        if self.support.stated_bounds:
            result.put(~inside, free.take(~inside))
            cases = [(inside, low, high)]
        else:
            below, above = in_float32(point) < in_float32(low), in_float32(point) > in_float32(high)
            point = np.where(below | above, point, point.clip(low, high))
            cases = [(~below & ~above, low, high), (below, -np.inf, high), (above, low, np.inf)]
        for rows, floor, ceiling in cases:
            if rows.any():
                bounded = replace(free, curves=replace(free.curves, bounds=(floor, ceiling)))
                result.put(rows, self.anchor.apply(bounded.take(rows), point[rows]))
        return result

    def open_ends(self, intervals: Floats, point: Floats | None) -> Floats:
        low, high = self.bounds
        passed = np.column_stack([intervals[:, 1] < low, intervals[:, 0] > high])
        return np.where(passed, UNBOUNDED, self.bounds)


@saved_as("format 3 level anchor", "level")
@dataclass(frozen=True)
class CurveFirstAnchor(LevelAnchor):
    """The masses give way only if they alone fill a side, and then to all the curve has there."""

    def kept_by_masses(
        self, on_masses: Floats, room: float, rest: Floats, curve_share: Floats
    ) -> Floats:
        return np.where(on_masses >= room, (room - rest * curve_share).clip(0), on_masses)


@saved_as("format 3 nested limits", "least_growth", "last_step", "slack", "shared_growth")
@dataclass(frozen=True)
class ProportionalLimits(NestedLimits):
    """Past the last step, a limit grows for ever in proportion to its distance from the median."""

    #: The share of the whole width by which it grows as well.
    shared_growth: float = 0.1

    def growth(self, rows: Forecasts, table: Floats) -> tuple[Floats, Floats]:
        halves = np.maximum(table[:, :, -1] - table[:, :, table.shape[2] // 2], 0)
        growth = halves + self.shared_growth * halves.sum(axis=0) + self.least_growth
        return growth, growth
