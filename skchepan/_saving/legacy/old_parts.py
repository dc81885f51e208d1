"""Parts of older models that still answer by the rules of their own release.

Each overrides only what has changed since. No new model is made of these.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..._conformal.nested import Forecasts, NestedLimits, limits_at
from ..._conformal.strata import Strata
from ..._curves.bases import ChebyshevBasis
from ..._curves.hurdle import Hurdle
from ..._features.block import Rows
from ..._features.column_block import ColumnBlock, encode_numbers
from ..._features.encodings import encode_category
from ..._inputs.parts import saved_as
from ..._inputs.precision import in_float32
from ..._inputs.types import UNBOUNDED, Floats, Table
from ..._model.anchors import LevelAnchor
from ..._model.model import SAVED_FIELDS, Model
from ..._table import columns


@saved_as("format 1 columns", "encoded")
@dataclass
class UncheckedColumns(ColumnBlock):
    """They have no record of what they meant in `fit`, and tell True from 1."""

    def encode(self, rows: Rows) -> list[Floats]:
        features = []
        for column in self.encoded:
            (values,) = columns.get_columns(rows.table, [column["position"]])
            if column["kind"] == columns.CATEGORY:
                keys = columns.as_keys(values)
                for flag in "True", "False":
                    keys[values.astype(str) == flag] = columns.text_key(flag)
                features += encode_category(column["parts"][0], keys)
            else:
                features += encode_numbers(rows.table, column, values)
        return features


@saved_as("format 1 familiar")
class UnrecordedColumns:
    """Stands in for what `fit` saw in each column."""

    labels: list[str] = []  # noqa: RUF012

    def categories(self) -> list[int]:
        return []

    def outside(self, X: Table) -> Any:
        raise ValueError(
            "This model was saved by a release that did not record what fit saw in each column. "
            "Fit it again to use unfamiliar."
        )


@saved_as("format 3 chebyshev basis", "degree", "lower", "upper")
class FineMeanBasis(ChebyshevBasis):
    """A rounded curve's mean is taken over every chord."""

    mean_stride = 1


@saved_as("format 2 strata", "keys", "counts", "column")
@dataclass(frozen=True)
class LiteralStrata(Strata):
    """Their labels were hashed as they came, so one label has other keys in other dtypes."""

    @staticmethod
    def keys_of(labels: NDArray[Any]) -> NDArray[np.int64]:
        return columns.as_keys(labels)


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

    def opened(self, ends: Floats, point: Floats | None, open_end: int) -> Floats:
        low, high = self.bounds
        passed = np.column_stack([ends[:, 1] < low, ends[:, 0] > high])
        ends[:, open_end] = np.where(passed, UNBOUNDED, self.bounds)[:, open_end]
        return ends


@saved_as("format 3 level anchor", "level")
@dataclass(frozen=True)
class CurveFirstAnchor(LevelAnchor):
    """The masses give way only if they alone fill a side, and then to all the curve has there."""

    def apply(self, free: Hurdle, point: Floats) -> Hurdle:
        if not free.chances.shape[1]:
            return super().apply(free, point)
        curve_level, chances = expit(free.curves.rough_coordinates(point)), free.chances.copy()
        for side, room, curve_share in self.sides(free, point, curve_level):
            held = (free.chances * side).sum(axis=1)
            kept = np.where(held >= room, (room - free.rest * curve_share).clip(0), held)
            chances *= np.where(side, (kept / np.maximum(held, 1e-300))[:, None], 1)
        return self.with_chances(free, point, curve_level, chances)


@saved_as("format 3 nested limits", "least_growth", "last_step", "slack", "shared_growth")
@dataclass(frozen=True)
class ProportionalLimits(NestedLimits):
    """Past the last step, a limit grows for ever in proportion to its distance from the median."""

    #: The share of the whole width by which it grows as well.
    shared_growth: float = 0.1

    def growth(self, rows: Forecasts) -> tuple[Floats, Floats]:
        table = limits_at(rows, self.last_step * np.array([-1.0, 0, 1]))
        halves = np.maximum(table[:, :, -1] - table[:, :, 1], 0)
        growth = halves + self.shared_growth * halves.sum(axis=0) + self.least_growth
        return growth, growth
