"""A fitted model as plain arrays: from rows and point predictions to distributions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._blackbox.own_spread import OwnSpread
from .._curves.curves import Curves
from .._curves.grid import Grid
from .._curves.hurdle import Hurdle
from .._curves.mixture import MERGED_BASIS, Mixture
from .._features.encoder import Encoder
from .._inputs.parts import saved_as
from .._inputs.rows import blocks, count_rows, table_blocks
from .._inputs.threads import for_each
from .._inputs.types import UNBOUNDED, Bounds, Floats, Mask, Table
from .._structure.entity import size_features
from .._structure.extrapolation import Extrapolation, Uncertainty, widened
from .._structure.structure import Structure
from .._table.columns import readable
from .._table.schema import arranged
from .._target.support import Support
from .anchors import Anchor, LevelAnchor, MeanAnchor
from .component import Component
from .ensemble import Ensemble
from .new_rows import Backtested, Inputs, NewRows

_TABLE_BLOCK = 16_384
_CURVE_BLOCK = 4096

SAVED_FIELDS = (
    *("components", "anchor", "support", "encoder", "centre", "point_network", "odds"),
    *("is_mixture", "extrapolation", "structure", "backtested", "own_spread"),
)


@dataclass
class EncodedRows:
    """A block of rows as the model reads them."""

    #: Where they are in the table.
    positions: slice
    features: Floats
    #: The black box's predictions, or the point network's.
    point: Floats
    #: What being past the data adds to each row, if any row is.
    uncertainty: Uncertainty | None = None
    #: The unit in which each row's error was learnt.
    units: Floats | float = 1.0
    #: Each kind of new row among them: its mask, its networks, and those rows as these read them.
    new: list[tuple[Mask, NewRows, "EncodedRows"]] = field(default_factory=list)

    def take(self, rows: Any) -> "EncodedRows":
        """Return some rows, as if none of them were new."""
        uncertainty = self.uncertainty.take(rows) if self.uncertainty else None
        units = self.units if isinstance(self.units, float) else self.units[rows]
        return EncodedRows(
            self.positions, self.features[rows], self.point[rows], uncertainty, units
        )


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
    #: Whether the curves are merged into one on `MERGED_BASIS`, as they are for a target with gaps.
    is_mixture: bool = False
    extrapolation: Extrapolation | None = None
    structure: Structure = field(default_factory=Structure)
    backtested: Backtested = field(default_factory=Backtested)
    #: Gives each row a unit, if the black box knows its own uncertainty.
    own_spread: OwnSpread | None = None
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
        if rows.new:
            forecast, usual = self.blank(len(rows.point)), np.ones(len(rows.point), bool)
            for chosen, networks, own in rows.new:
                forecast.put(chosen, self.served_by(networks)._of_one_kind(own, is_new=True))
                usual &= ~chosen
            if usual.any():
                forecast.put(usual, self._of_one_kind(rows.take(usual)))
        else:
            forecast = self._of_one_kind(rows)
        return self.drift_correction(forecast, rows.features) if self.drift_correction else forecast

    def served_by(self, networks: NewRows) -> "Model":
        """Return this model with the networks of one kind of new row in place of its own."""
        return replace(self, components=networks.components, odds=networks.odds, point_network=None)

    def _of_one_kind(self, rows: EncodedRows, *, is_new: bool = False) -> Hurdle:
        """Return what the networks have learnt, widened past the data, and anchored."""
        mixture = self.free(rows)
        if rows.uncertainty:
            mixture = widened(mixture, rows.uncertainty, is_backtested=is_new)
        if self.point_network:
            first = self.anchor.shifted_to(mixture.first.curves, rows.point)
            mixture = mixture.with_components([first, *mixture.others])
            return mixture.merged() if self.is_mixture else mixture.first
        goals = self.anchor.goals(
            mixture, rows.point, rows.uncertainty.moves if rows.uncertainty else 0.0
        )
        if mixture.others:
            mixture = self.anchor.reweighted(mixture, goals)
        return self.anchored(mixture.merged() if self.is_mixture else mixture.first, goals)

    def free(self, rows: EncodedRows) -> Mixture:
        """Return the distributions as the networks have learnt them, before any anchor."""
        features, count, masses = rows.features, len(rows.point), self.support.masses
        # A learnt prediction belongs to the first component alone.
        origin = np.full(count, self.centre) if self.point_network else rows.point
        others = [self._curves(each, rows, origin) for each in self.components[1:]]
        odds = self.odds.pooled(features)[1] if self.odds else np.empty((count, 0))
        chances = odds[:, : len(masses)] / (1 + odds.sum(axis=1, keepdims=True))
        first = self._curves(self.components[0], rows, rows.point)
        shares = np.column_stack([np.ones(count), odds[:, len(masses) :]])
        hurdle = Hurdle(first, self.grid, np.broadcast_to(masses, chances.shape), chances)
        return Mixture(hurdle, others, shares / shares.sum(axis=1, keepdims=True))

    def _curves(self, component: Component, rows: EncodedRows, point: Floats) -> Curves:
        if not (link := self.support.link):
            return component.curves(rows.features, point, rows.units, self.bounds)
        curves = component.curves(rows.features, link.origin(point), rows.units, self.bounds)
        if self.support.is_straightened:
            return curves.straightened(link)
        # A row for which a bound is lifted gets no link there, and so no latent place.
        is_lifted = (point < self.support.lifted_past[0]) | (point > self.support.lifted_past[1])
        return replace(curves, link=link, location=np.where(is_lifted, point, curves.location))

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
        basis = MERGED_BASIS if self.is_mixture else self.components[0].basis
        return Hurdle.blank(basis, self.grid, count, masses, self.support.served_link)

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
        change, link = self.scale * self.point_network.pooled(features)[0], self.support.link
        return (
            link.forward(link.origin(np.array(self.centre)) + change)
            if link
            else self.centre + change
        )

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
            whole, cases = self.encoded(part, given)
            for inner in blocks(len(whole.point), _CURVE_BLOCK):
                rows = whole.take(inner)
                rows.positions = slice(outer.start + inner.start, outer.start + inner.stop)
                for chosen, networks, inputs in cases:
                    if len(some := np.flatnonzero(chosen[inner])):
                        own, described = rows.take(some), inputs.take(inner.start + some)
                        own.features = networks.features(own.features, described)
                        own.units = networks.power_law.units(described)
                        rows.new.append((chosen[inner], networks, own))
                yield rows

    def encoded(
        self, X: Table, prediction: Floats | None
    ) -> tuple[EncodedRows, list[tuple[Mask, NewRows, Inputs]]]:
        """Return all rows of a table as if none were new, and each kind of new row among them."""
        table = self.encoder.table(X)
        features = own_features = self.encoder.encode(table, prediction)
        places = None
        if self.structure.clock or self.structure.entities:
            given = table if self.encoder.transformer is None else self.given_table(X)
            places = self.structure.places(given)
            features = np.hstack([features, size_features(places.size_classes)])
        point = self.learnt_point(features) if prediction is None else prediction
        uncertainty = (
            self.extrapolation.uncertainty(table, own_features, point)
            if self.extrapolation
            else None
        )
        cases = self.backtested.cases(self.structure, given, places, point) if places else []
        units = self.own_spread.units(arranged(X, self.encoder.labels)) if self.own_spread else 1.0
        return EncodedRows(slice(None), features, point, uncertainty, units), cases

    def given_table(self, X: Table) -> Any:
        """Return X as a `readable` table, before any `feature_transformer`."""
        return readable(arranged(X, self.encoder.labels))

    def new_cells(self, X: Table) -> list[tuple[list[int], Mask]]:
        """Return each time and entity that can widen a row: its columns, and the rows it widens."""
        structure, places = self.structure, self.structure.places(self.given_table(X))
        found = [
            (structure.entities[k].positions, places.size_classes[:, k] == 0)
            for k in structure.widening
        ]
        if structure.clock and self.backtested.later:
            found.insert(0, (structure.clock.positions, places.ahead > 0))
        return found
