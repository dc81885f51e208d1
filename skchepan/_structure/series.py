"""The series of a panel, and the horizon of a table that has a row for each forecast."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import fisher_exact

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices
from .._table import columns
from .._table.groups import codes_of, joined, share_constant
from .clock import Clock
from .entity_search import LEVEL, Candidate

_MOST_CANDIDATES, _MOST_TOGETHER = 5, 3
_NEARLY_ALL = 0.99


@saved_as("horizon", "position", "kind", "is_origin", "step", "least")
@dataclass(frozen=True)
class Horizon:
    """A column that tells how far ahead each row was forecast: by the horizon, or by the origin."""

    position: int
    kind: str
    is_origin: bool
    #: One period in a horizon's unit, and the first horizon, which some tables count as 0.
    step: float = 1.0
    least: float = 1.0

    def leads(self, table: Any, clock: Clock) -> Floats:
        """Return the number of periods from each row's origin to its time, which is at least 1."""
        if self.is_origin:
            leads = clock.periods(table) - replace(clock, positions=[self.position]).periods(table)
        else:
            leads = columns.read_column(table, self.position, self.kind) / self.step
        return np.fmax(np.round(leads) - self.least + 1, 1)


def find_series(candidates: list[Candidate], periods: Floats, y: Floats) -> list[Candidate] | None:
    """Return the fewest entities that have one target in each period, or None if there are none."""
    time, few = codes_of(periods), sorted(candidates, key=lambda each: each.form)[:_MOST_CANDIDATES]
    for count in range(_MOST_TOGETHER + 1):
        for chosen in combinations(few, count):
            series = joined(np.zeros_like(time), *(each.codes for each in chosen))
            # Enough columns tell any rows apart, but a series goes on for some periods.
            if 2 * (series.max() + 1) <= len(y) and has_one_target(joined(time, series), y):
                return list(chosen)
    return None


def has_one_target(cells: Indices, y: Floats) -> bool:
    """Tell whether the rows of each cell agree in their targets."""
    # Zeros agree by chance, so the median target is left out.
    telling = y != np.median(y) if np.ptp(y) else np.ones(len(y), bool)
    return share_constant(y[telling], cells[telling]) > _NEARLY_ALL


def find_horizon(
    table: Any,
    clock: Clock,
    kinds: dict[int, str],
    series: Indices,
    periods: Floats,
    errors: Floats,
) -> Horizon | None:
    """Return the horizon among some columns, if the rows are forecasts from several origins.

    That is plain if a target has a row for each horizon, or if a date gives the origin. Otherwise
    a horizon counts up as the hour of the day does, but the errors start afresh with it.
    """
    cells = joined(series, codes_of(periods))
    overlaps, most = cells.max() + 1 < _NEARLY_ALL * len(cells), len(np.unique(periods)) / 2
    order = np.lexsort([periods, series])
    follows = (np.diff(series[order]) == 0) & (np.round(np.diff(periods[order])) == 1)
    for horizon in _readings(table, clock, kinds):
        leads = horizon.leads(table, clock)
        if not 1 < len(np.unique(leads)) <= most:
            continue
        if overlaps:
            if joined(cells, codes_of(leads)).max() + 1 > _NEARLY_ALL * len(cells):
                return horizon
            continue
        steps = np.diff(leads[order])[follows]
        counts_up = len(steps) and np.mean((steps == 1) | (steps < 0)) > _NEARLY_ALL
        agree = (np.diff(np.sign(errors[order])) == 0)[follows]
        if counts_up and (horizon.is_origin or _start_afresh(agree, steps < 0)):
            return horizon
    return None


def _readings(table: Any, clock: Clock, kinds: dict[int, str]) -> list[Horizon]:
    """Return the columns that could be an origin, and then those that could be a horizon."""
    times = columns.read_column(table, clock.positions[0], clock.kinds[0])
    origins, horizons = [], []
    for j, kind in kinds.items():
        values = columns.read_column(table, j, kind)
        if not np.isfinite(values).all() or not np.ptp(values):
            continue
        is_like_the_time = len(clock.positions) == 1 and kind == clock.kinds[0]
        if is_like_the_time and (values < times).all() and np.ptp(values) > np.nanstd(times):
            origins.append(Horizon(j, kind, is_origin=True))
        if kind == columns.NUMBER and 0 <= values.min() <= np.ptp(values):
            step = float(np.diff(np.unique(values)).min())
            horizons.append(Horizon(j, kind, False, step, least=float(values.min() > 0)))
    return origins + horizons


def _start_afresh(agree: Any, restarts: Any) -> bool:
    """Tell whether the signs of neighbouring errors agree less often across a restart."""
    counts = [[np.sum(agree[rows]), np.sum(~agree[rows])] for rows in (restarts, ~restarts)]
    return bool(fisher_exact(counts, alternative="less").pvalue < LEVEL)
