"""What the rows show of their time, their entities and their order, before any model is fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from .._features.encodings import standard_ranks, standard_scores
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .._sample.fit_call import FitCall
from .._table import columns
from .._table.groups import (
    codes_of,
    group_effects,
    in_ranges,
    joined,
    share_constant,
    within_groups,
)
from .clock import Clock
from .entity_search import LABEL, Candidate, labels_of, numbers_of, share_explained, telling
from .series import find_series
from .stated import Stated
from .time_search import is_sorted_by, likely_times

_FEWEST_ROWS, _FITTED_ROWS, _MOST_COLUMNS = 50, 20_000, 200
_MOST_TIMES, _BLOCKS = 3, 10
# Several series may be interleaved, so that a row's own past lies some rows back.
_LAGS, _HARMLESS_CORRELATION = 50, 0.15
# In shuffled rows, the time steps back from nearly every second one to the next.
_MOST_RESTARTS = 0.35


@dataclass
class Survey:
    """Rows are those of positive weight. What is stated is obeyed, and the rest is sought."""

    call: FitCall
    stated: Stated
    #: The rows that are no copies of others. Only they are judged, since copies share everything.
    distinct: Indices

    @cached_property
    def table(self) -> Any:
        """The rows, as a `readable` table."""
        return columns.readable(self.call.kept)

    @cached_property
    def y(self) -> Floats:
        """Their targets."""
        return self.call.target[self.call.rows]

    @cached_property
    def groupings(self) -> list[Candidate]:
        """The stated entities, or all the categories and ids."""
        if self.stated.entities is None:
            return self._found_groupings
        return [Candidate.of(self.table, self.call.profile, each) for each in self.stated.entities]

    @cached_property
    def entities(self) -> list[Candidate]:
        """The stated entities, or the groupings whose groups differ in their targets."""
        if self.stated.entities is not None:
            return self.groupings
        if not self.clock:
            return self._telling
        found = _besides(self._telling, self.clock)
        if not (series := self.series(self.clock)):
            return found
        # In a panel, numbers that repeat within a series are its lags or its seasons.
        codes = joined(*(each.codes for each in series))
        return [
            each for each in found if each.form == LABEL or share_constant(each.codes, codes) == 1
        ]

    def columns_within(self, entity: Candidate) -> list[int]:
        """Return the columns of an entity, and of the groupings that never join two of them."""
        finer = [each for each in self._labels if share_constant(entity.codes, each.codes) == 1]
        return [j for each in (entity, *finer) for j in each.entity.positions]

    def series(self, clock: Clock) -> list[Candidate] | None:
        """Return the groupings that name the series of a panel, or None if the rows form none."""
        telling = self._telling if self.stated.entities is None else []
        ranked = telling + [each for each in self.groupings if each not in telling]
        return find_series(_besides(ranked, clock), clock.periods(self.table), self.y)

    @cached_property
    def clock(self) -> Clock | None:
        """The stated time, or the likeliest one along which the targets change."""
        if self.stated.time is not None:
            return Clock.of(self.table, self.stated.time) if self.stated.time else None
        for clock in self._clocks:
            responses = [self.unexplained(self._ranks, without=clock.positions)]
            # A lag explains the change to a linear fit, and may still lead a tree past its data.
            responses += [] if self.call.profile.is_row_id[clock.positions[0]] else [self._ranks]
            if self._is_serial or any(self._changes_along(clock, each) for each in responses):
                return clock
        return None

    def clock_of(self, errors: Floats, rows: Indices) -> Clock | None:
        """Return the time, or else one along which some rows' errors, or their sizes, change."""
        if self.clock or self.stated.time is not None:
            return self.clock
        responses = standard_ranks(np.column_stack([errors, np.abs(errors)])).T
        changing = (
            c for c in self._clocks for each in responses if self._changes_along(c, each, rows)
        )
        return next(changing, None)

    @property
    def is_in_order(self) -> bool:
        """Whether neighbouring rows share their errors, though no column says why."""
        if self.stated.time == [] or not self._is_serial:
            return False
        if not self.clock:
            return True
        # A time that starts again and again runs through series that no column names.
        restarts = np.mean(np.diff(self.clock.periods(self.table)) < 0)
        is_unnamed = self.stated.entities is None and self.series(self.clock) is None
        return bool(is_unnamed and 0 < restarts < _MOST_RESTARTS)

    @cached_property
    def numbers(self) -> dict[int, Floats]:
        """The columns of numbers and times, by their positions. Flags come last, if at all."""
        profile = self.call.profile
        if sparse.issparse(self.table) or not self._can_tell:
            return {}
        found = [
            j for j, kind in enumerate(profile.kinds) if kind in (columns.NUMBER, columns.TIME)
        ]
        found = sorted(found, key=lambda j: profile.is_flag[j])[:_MOST_COLUMNS]
        return {j: columns.read_column(self.table, j, str(profile.kinds[j])) for j in found}

    def unexplained(self, response: Floats, rows: Any = slice(None), without: Any = ()) -> Floats:
        """Return what a linear fit on the numeric columns leaves of some rows' response."""
        chosen = [each[rows] for j, each in self._standardised.items() if j not in without]
        design = np.column_stack([np.zeros(len(response), np.float32), *chosen])
        some, centred = spread_sample(len(response), _FITTED_ROWS), response - response.mean()
        return centred - Ridge().fit(design[some].astype(np.float64), centred[some]).predict(design)

    @property
    def _can_tell(self) -> bool:
        return len(self.distinct) >= _FEWEST_ROWS and bool(np.ptp(self.y))

    @cached_property
    def _labels(self) -> list[Candidate]:
        return labels_of(self.table, self.call.profile) if self._can_tell else []

    @cached_property
    def _spread_labels(self) -> set[int]:
        return {j for each in self._labels for j in each.entity.positions}

    @cached_property
    def _standardised(self) -> dict[int, Floats]:
        plain = {j: each for j, each in self.numbers.items() if j not in self._spread_labels}
        return {j: standard_scores(each).astype(np.float32) for j, each in plain.items()}

    @cached_property
    def _ranks(self) -> Floats:
        return standard_ranks(self.y)

    @cached_property
    def _left(self) -> Floats:
        return self.unexplained(self._ranks)

    @cached_property
    def _found_groupings(self) -> list[Candidate]:
        if not self.numbers:
            return self._labels
        taken, rows = self._spread_labels | set(self.stated.time or ()), self.distinct
        return self._labels + numbers_of(
            self.table, self.call.profile, self._ranks[rows], self._left[rows], rows, taken
        )

    @cached_property
    def _telling(self) -> list[Candidate]:
        if not self._found_groupings:
            return []
        return telling(self._found_groupings, self._left[self.distinct], self.distinct)

    @cached_property
    def _clocks(self) -> list[Clock]:
        labels = [each for each in self._labels if each not in self.groupings]
        groupings = sorted(self.groupings + labels, key=lambda each: -each.count)
        found = likely_times(self.table, self.call.profile, self.numbers, self.y, groupings)
        named = {j for each in self.stated.entities or () for j in each}
        return [Clock.of(self.table, each) for each in found if each[0] not in named][:_MOST_TIMES]

    def _series_besides(self, time: list[int]) -> Indices:
        """Return the groups of the most telling entity, or one group if there is none."""
        entities = self._telling if self.stated.entities is None else self.groupings
        ranked = sorted(entities, key=lambda each: each.form)
        others = (each.codes for each in ranked if set(time).isdisjoint(each.entity.positions))
        return next(others, np.zeros(len(self.y), np.intp))

    def _changes_along(self, clock: Clock, response: Floats, rows: Indices | None = None) -> bool:
        """Tell whether a response differs between periods, in all series alike or in each."""
        rows, response = (
            (self.distinct, response[self.distinct]) if rows is None else (rows, response)
        )
        periods, series = (
            codes_of(clock.periods(self.table)[rows]),
            self._series_besides(clock.positions)[rows],
        )
        left, blocks = within_groups(response, series), in_ranges(periods, _BLOCKS)
        groupings = blocks, in_ranges(periods, len(rows) // 5), joined(series, blocks // 2)
        return any(share_explained(left, each) for each in groupings)

    @cached_property
    def _is_serial(self) -> bool:
        y = self.y[self.distinct]
        # Sorting by the target sorts its noise too, and says nothing of how the rows were drawn.
        if not self.numbers or is_sorted_by(y):
            return False
        left, series = self._left[self.distinct], self._series_besides([])[self.distinct]
        ranks = standard_ranks((left - group_effects(left, series))[:_FITTED_ROWS])
        lags = range(1, min(_LAGS, len(ranks) // 20) + 1)
        strongest = max(np.mean(ranks[lag:] * ranks[:-lag]) for lag in lags)
        return bool(strongest > max(_HARMLESS_CORRELATION, 5 / np.sqrt(len(ranks))))


def _besides(groupings: list[Candidate], clock: Clock) -> list[Candidate]:
    """Return the groupings that use no column of the time."""
    return [each for each in groupings if set(clock.positions).isdisjoint(each.entity.positions)]
