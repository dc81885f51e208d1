"""A fitted model as plain arrays: from rows and point predictions to distributions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._curves.grid import Grid
from .._curves.hurdle import Hurdle
from .._curves.mixture import MERGED_BASIS, Mixture
from .._features.encoder import Encoder
from .._inputs.parts import saved_as
from .._inputs.rows import blocks, count_rows, table_blocks
from .._inputs.threads import for_each
from .._inputs.types import UNBOUNDED, Bounds, Floats, Table
from .._structure.extrapolation import Doubts, Extrapolation, widened
from .._structure.keys import Key, new_rows
from .._table.columns import readable
from .._table.schema import arranged
from .._target.support import Support
from .anchors import Anchor, LevelAnchor, MeanAnchor
from .component import Component
from .ensemble import Ensemble

_TABLE_BLOCK = 16_384
_CURVE_BLOCK = 4096

SAVED_FIELDS = (
    *("components", "anchor", "support", "encoder", "centre", "point_network", "odds"),
    *("extrapolation", "keys"),
)


@dataclass
class EncodedRows:
    """A block of rows as the model reads them."""

    #: Where they are in the table.
    positions: slice
    features: Floats
    #: The black box's predictions, or the point network's.
    point: Floats
    #: What being past the data, later or a newcomer adds to each row, if any row is.
    doubts: Doubts | None = None


@saved_as("model", *SAVED_FIELDS)
@dataclass(kw_only=True)
class Model:
    """All that prediction needs besides the black box. `forecast` lists the steps."""

    #: One, and one more for each gap in the target.
    components: list[Component]
    anchor: Anchor
    support: Support
    encoder: Encoder
    #: A typical target. A learnt prediction is relative to it.
    centre: float
    #: The network that stands in for the black box, if any.
    point_network: Ensemble | None = None
    #: The network that gives the odds of each point mass, and then of each further component,
    #: against the first.
    odds: Ensemble | None = None
    extrapolation: Extrapolation | None = None
    keys: list[Key] = field(default_factory=list)
    #: What `update` does to the distributions of rows with some features. It is saved apart.
    drift_correction: Callable[[Hurdle, Floats], Hurdle] | None = None

    @property
    def scale(self) -> float:
        """The mean absolute error."""
        return self.components[0].scale

    @property
    def bounds(self) -> Bounds:
        """The ends of the target's range."""
        return self.support.bounds

    @property
    def grid(self) -> Grid | None:
        """The grid that the target lies on, if any."""
        return self.support.grid

    def forecast(self, rows: EncodedRows) -> Hurdle:
        """Return the distributions of a block."""
        mixture = widened(self.free(rows), rows.doubts) if rows.doubts else self.free(rows)
        if self.point_network:
            first = self.anchor.shifted_to(mixture.first.curves, rows.point)
            forecast = mixture.with_components([first, *mixture.others]).merged()
        else:
            goals = self.anchor.goals(
                mixture, rows.point, rows.doubts.moves if rows.doubts else 0.0
            )
            if mixture.others:
                mixture = self.anchor.reweighted(mixture, goals)
            forecast = self.anchored(mixture.merged(), goals)
        return self.drift_correction(forecast, rows.features) if self.drift_correction else forecast

    def free(self, rows: EncodedRows) -> Mixture:
        """Return the distributions as the networks have learnt them, before any anchor."""
        features, count, masses = rows.features, len(rows.point), self.support.masses
        # A learnt prediction belongs to the first component alone.
        origin = np.full(count, self.centre) if self.point_network else rows.point
        others = [each.curves(features, origin, self.bounds) for each in self.components[1:]]
        odds = self.odds.pooled(features)[1] if self.odds else np.empty((count, 0))
        chances = odds[:, : len(masses)] / (1 + odds.sum(axis=1, keepdims=True))
        first = self.components[0].curves(features, rows.point, self.bounds)
        shares = np.column_stack([np.ones(count), odds[:, len(masses) :]])
        hurdle = Hurdle(first, self.grid, np.broadcast_to(masses, chances.shape), chances)
        return Mixture(hurdle, others, shares / shares.sum(axis=1, keepdims=True))

    def anchored(self, free: Hurdle, point: Floats) -> Hurdle:
        """Anchor the distributions to the predictions that the target could take.

        A bound wins over the anchor, so a row that is predicted on or past one stays free.
        """
        cases = self.support.by_bounds(point)
        goals = self.support.snapped(point, self.scale)
        all_inside = self.support.is_inside(point, self.scale).all()
        if len(cases) == 1 and (all_inside or not self.anchor.holds):
            return self.anchor.apply(free, goals)
        result = self.blank(len(point))
        for rows, support in cases:
            bounded = replace(free, curves=replace(free.curves, bounds=support.bounds))
            inside = support.is_inside(point, self.scale)
            result.put(rows & ~inside, bounded.take(rows & ~inside))
            if (anchored := rows & inside).any():
                result.put(anchored, self.anchor.apply(bounded.take(anchored), goals[anchored]))
        return result

    def opened(self, ends: Floats, point: Floats | None, open_end: int) -> Floats:
        """Return intervals with their lower end, 0, or their upper, 1, at each row's bound."""
        bounds = np.array(self.bounds) if point is None else self.support.bounds_of(point)
        ends[:, open_end] = bounds[..., open_end]
        return ends

    def blank(self, count: int) -> Hurdle:
        """Return room for the distributions of some rows."""
        masses = len(self.support.masses)
        # A quantile anchor may add a mass at the prediction.
        masses += bool(masses) and isinstance(self.anchor, LevelAnchor)
        basis = MERGED_BASIS if self.components[1:] else self.components[0].basis
        return Hurdle.blank(basis, self.grid, count, masses)

    def quantiles(self, X: Table, prediction: Floats | None, taus: Floats) -> Floats:
        """Return quantiles, using memory for only a few blocks of rows beyond the result."""
        result = np.empty((count_rows(X), len(taus)))

        def fill(rows: EncodedRows) -> None:
            result[rows.positions] = self.quantile_function(rows)(taus)

        for_each(fill, self.blocks(X, prediction), parallel=len(result) > _TABLE_BLOCK)
        return result

    def quantile_function(
        self, rows: EncodedRows, forecast: Hurdle | None = None
    ) -> Callable[[Floats], Floats]:
        """Return the function from levels to a block's quantiles. Its forecast may be at hand."""
        return (self.forecast(rows) if forecast is None else forecast).simplified().quantiles

    def learnt_point(self, features: Floats) -> Floats:
        """Return the output of the network that stands in for the black box."""
        assert self.point_network is not None
        return self.centre + self.scale * self.point_network.pooled(features)[0]

    def learnt_prediction(self, X: Table) -> Floats:
        """Return the anchored statistic of a model that has a point network."""
        result = np.empty(count_rows(X))
        # Otherwise the network's output is the statistic, or nearly so if it is rounded.
        moved = self.odds or (
            isinstance(self.anchor, MeanAnchor) and (self.grid or self.bounds != UNBOUNDED)
        )
        for rows in self.blocks(X, None):
            point = self.anchor.value(self.forecast(rows)) if moved else rows.point
            result[rows.positions] = point.clip(*self.bounds)
        return result

    def blocks(self, X: Table, prediction: Floats | None) -> Iterator[EncodedRows]:
        """Yield the rows of a table, a block at a time."""
        for outer, part in table_blocks(X, _TABLE_BLOCK):
            given = None if prediction is None else prediction[outer].astype(np.float64)
            table = self.encoder.table(part)
            features = self.encoder.encode(table, given)
            point = self.learnt_point(features) if given is None else given
            doubts = self._doubts(part, table, features, point)
            for inner in blocks(len(features), _CURVE_BLOCK):
                positions = slice(outer.start + inner.start, outer.start + inner.stop)
                own = doubts.take(inner) if doubts else None
                yield EncodedRows(positions, features[inner], point[inner], own)

    def _doubts(self, X: Table, table: Any, features: Floats, point: Floats) -> Doubts | None:
        """Return how far each row is from what `fit` rehearsed, or None if none is."""
        doubts = self.extrapolation.doubts(table, features, point) if self.extrapolation else None
        if self.keys and self.encoder.transformer is not None:
            table = readable(arranged(X, self.encoder.labels))
        for key, is_new in zip(self.keys, new_rows(self.keys, table), strict=True):
            if is_new.any():
                spreads = is_new * key.spreads(self.components[0].standardised(features, point)[2])
                doubts = doubts or Doubts.none(len(point))
                doubts = doubts.at_least(spreads, shared=key.latest is not None)
        return doubts
