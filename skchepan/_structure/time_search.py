"""Finding the columns that look like a table's time."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from .._features.encodings import standard_ranks
from .._inputs.types import Floats, Indices
from .._table import columns
from .._table.groups import anova, codes_of, joined, within_groups
from .._table.profile import Profile
from .entity_search import LABEL, MEASUREMENT, Candidate
from .series import has_one_target

FEWEST_PERIODS = 3
# A column is in order if its ranks correlate with the rows' own this closely.
_SORTED = 0.9
_MOST_GROUPINGS = 5
# Neighbouring periods are alike if they correlate by so many standard errors.
_EVIDENCE = 3.0
# The greatest values of the parts of a calendar that go on within a year, a month and a day.
_WITHIN_A_YEAR, _WITHIN_A_MONTH, _WITHIN_A_DAY = (4, 12, 52, 53, 365, 366), (30, 31), (23, 24)


def likely_times(
    table: Any, profile: Profile, numbers: dict[int, Floats], y: Floats, groupings: list[Candidate]
) -> list[list[int]]:
    """Return each time's columns from coarse to fine, the likeliest time first.

    A time is a date, or a number by which the rows are sorted, perhaps within each series. A column
    that cycles is neither. `numbers` has the columns that are no categories, by their positions.
    """
    everything = np.zeros(len(y), np.intp)
    groupings = [each for each in groupings if each.form != MEASUREMENT][:_MOST_GROUPINGS]
    # Sorting by the target says nothing of when the rows came.
    by_target = is_sorted_by(y)

    def is_sorted(j: int) -> bool:
        within = [each.codes for each in groupings if j not in each.entity.positions]
        return any(_follows_the_rows(numbers[j], codes) for codes in [everything, *within])

    varied = [j for j in numbers if profile.distinct[j] >= FEWEST_PERIODS]
    in_order = {j for j in varied if not by_target and is_sorted(j)}
    smoothness = {
        j: _autocorrelation(numbers[j], y, groupings, j)
        for j in varied
        if j in in_order or profile.is_date[j]
    }

    def is_an_id(j: int) -> bool:
        """Stores may be in order too, but one tells nothing of the next, and they form no panel."""
        if profile.is_row_id[j]:
            return _numbers_an_export(numbers[j], groupings)
        others = [each for each in groupings if each.entity.positions != [j]]
        codes = codes_of(numbers[j])
        in_a_panel = any(
            each.form == LABEL and _are_crossed(codes, each.codes, y) for each in others
        )
        return len(others) < len(groupings) and not in_a_panel and smoothness[j] < _EVIDENCE

    def is_surely_a_date(j: int) -> bool:
        return bool(
            profile.is_date[j]
            and (j in in_order or profile.is_row_id[j] or not profile.is_number[j])
        )

    found = [j for j in smoothness if is_surely_a_date(j) or not is_an_id(j)]

    def likelihood(j: int) -> tuple[Any, ...]:
        """A row's own time is later than a date of birth, or than the origin of its forecast."""
        is_time, is_date = profile.kinds[j] == columns.TIME, profile.is_date[j]
        is_counter = profile.is_whole[j] and not profile.is_row_id[j]
        is_smooth, in_rows = smoothness.get(j, 0) > _EVIDENCE, j in in_order
        latest = np.nanmedian(numbers[j])
        return in_rows and is_date, is_time, in_rows, is_date, is_counter, is_smooth, latest

    found.sort(key=likelihood, reverse=True)
    return [_with_finer_parts(j, profile, numbers, y) for j in found]


def is_sorted_by(y: Floats) -> bool:
    """Tell whether the rows are sorted by their targets, but for a few that were added later."""
    steps = np.sign(np.diff(y))
    return bool(abs(steps.sum()) >= 0.98 * np.abs(steps).sum())


def _follows_the_rows(values: Floats, codes: Indices) -> bool:
    known = np.flatnonzero(np.isfinite(values))
    # Most columns are settled by how often they turn back.
    steps = np.sign(np.diff(values[known[np.argsort(codes[known], kind="stable")]]))
    if abs(steps.sum()) < np.abs(steps).sum() / 4:
        return False
    ranks, places = (
        within_groups(each, codes[known]) for each in (rankdata(values[known]), rankdata(known))
    )
    return bool(abs(ranks @ places) > _SORTED * np.linalg.norm(ranks) * np.linalg.norm(places))


def _autocorrelation(values: Floats, y: Floats, groupings: list[Candidate], position: int) -> float:
    """Return the z score of the correlation between the mean targets at neighbouring values."""
    others = [each.codes for each in groupings if each.entity.positions != [position]]
    ranks, codes = rankdata(y), codes_of(values)
    left = within_groups(ranks, others[-1]) if others else ranks
    means = standard_ranks(np.bincount(codes, left) / np.bincount(codes))
    return float(means[1:] @ means[:-1] / np.sqrt(len(means)))


def _are_crossed(periods: Indices, series: Indices, y: Floats) -> bool:
    """Tell whether periods hold several series, and each pair of the two has one target."""
    cells = joined(periods, series)
    return bool(cells.max() > 1.5 * periods.max() and has_one_target(cells, y))


def _numbers_an_export(values: Floats, groupings: list[Candidate]) -> bool:
    """Tell whether a row id runs through one entity after another."""
    ranks = rankdata(np.nan_to_num(values))
    return any(anova(ranks, each.codes).share > 1 - 2 / each.count**2 for each in groupings)


def _with_finer_parts(
    first: int, profile: Profile, numbers: dict[int, Floats], y: Floats
) -> list[int]:
    """Add the month that goes on within a year, the day within that, and the hour within a day."""
    positions, is_year = [first], profile.is_date[first] and np.nanmedian(numbers[first]) < 1e4
    ends: tuple[int, ...] = _WITHIN_A_DAY
    if is_year and profile.is_number[first]:
        ends = _WITHIN_A_YEAR
    elif np.nanmax(numbers[first]) <= 12:
        ends = _WITHIN_A_MONTH
    tied = (np.diff(numbers[first]) == 0) & (np.diff(y) != 0)
    while ends:
        parts = [
            j
            for j in np.flatnonzero(profile.is_whole).tolist()
            if j in numbers and j not in positions and np.nanmax(numbers[j]) in ends
        ]
        steps = {j: np.sign(np.nan_to_num(np.diff(numbers[j])))[tied] for j in parts}
        rising = [j for j in parts if steps[j].sum() > _SORTED * np.abs(steps[j]).sum() > 2]
        if not rising:
            break
        positions.append(part := max(rising, key=lambda j: profile.distinct[j]))
        tied &= np.diff(numbers[part]) == 0
        end = np.nanmax(numbers[part])
        ends = _WITHIN_A_MONTH if end == 12 else _WITHIN_A_DAY if end in (30, 31, 365, 366) else ()
    return positions
