"""Finding the columns that may be a table's keys: its time, and those that name an entity.

This needs no black box. A column is a candidate if it looks like a key, and rows with one value
share what a linear fit leaves of the target. A trial then measures whether it matters.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from .._features.encodings import standard_ranks, standard_scores
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices, Mask, Table
from .._table import columns
from .._table.groups import anova, in_ranges
from .._table.profile import Profile
from .keys import entity_hashes

_FEWEST_ROWS, _SCREENED_ROWS, _MOST_COLUMNS = 50, 20_000, 200
# Groups must explain this share of the variance, at this significance.
_LEAST_SHARE, _SIGNIFICANCE = 0.01, 1e-4
# A time goes one way in this share of its steps. In a panel, it starts again with each series.
_ONE_WAY, _FINER_ONE_WAY = 0.65, 0.9
_SORTED = 0.95
_MOST_TIMES, _FEWEST_PERIODS = 2, 3
# Several series may be interleaved, so that a row's own past lies some rows back.
_LAGS, _HARMLESS_CORRELATION = 50, 0.15


@dataclass
class Candidate:
    """Columns that may be a key."""

    positions: list[int]
    kinds: list[str]
    is_time: bool
    #: Each row's entity, or its place in time, numbered from 0. An unknown time comes first.
    codes: Indices


@dataclass
class Survey:
    """What the rows show before any model is fitted."""

    #: Times come first, and then the entities that explain the most.
    candidates: list[Candidate] = field(default_factory=list)
    #: Whether neighbouring rows share their errors, though no column says why.
    is_serial: bool = False
    #: The numeric columns, standardised, by their positions.
    numbers: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Table, y: Floats, profile: Profile, distinct: Indices) -> "Survey":
        """Judge a table by its `distinct` rows, since copies of a row share everything."""
        table = columns.readable(X)
        if sparse.issparse(table) or len(distinct) < _FEWEST_ROWS or not np.ptp(y):
            return cls()
        kinds = {j: kind for j, kind in enumerate(profile.kinds) if kind}
        kinds = dict(list(kinds.items())[:_MOST_COLUMNS])
        values = {
            j: columns.read_column(table, j, kind)
            for j, kind in kinds.items()
            if kind != columns.CATEGORY
        }
        survey = cls(numbers={j: standard_scores(v).astype(np.float32) for j, v in values.items()})
        ranks = standard_ranks(y)

        left, entities = survey.unexplained(ranks)[distinct], []
        ids = profile.ids(table, left, distinct)
        for j, kind in kinds.items():
            if j in values and j not in ids:
                continue
            codes = np.unique(entity_hashes(table, j, kind), return_inverse=True)[1]
            if share := _share_explained(left, codes[distinct]):
                entities.append((share, Candidate([j], [kind], False, codes)))
        # Sorting by the target sorts its noise too, and says nothing of how the rows were drawn.
        is_serial = _one_way(y[distinct]) < _SORTED and _is_serial(left)
        in_runs = any(np.mean(np.diff(each.codes[distinct]) == 0) > 0.5 for _, each in entities)

        times = _times(values, profile, distinct)
        for positions in times:
            codes = _places_in_time([values[j] for j in positions])
            left = survey.unexplained(ranks, without=positions)[distinct]
            periods = [in_ranges(codes[distinct], most) for most in (10, len(left) // 5)]
            carries = any(_share_explained(left, each) for each in periods)
            # The series of a panel may each go their own way, and share nothing in a period.
            if carries or is_serial:
                survey.candidates.append(
                    Candidate(positions, [kinds[j] for j in positions], True, codes)
                )
        survey.candidates += [each for _, each in sorted(entities, key=lambda pair: -pair[0])]
        # Consecutive folds would hold out whole series of a panel, which few new rows are like.
        survey.is_serial = is_serial and not times and not in_runs
        return survey

    def unexplained(self, response: Floats, rows: Any = slice(None), without: Any = ()) -> Floats:
        """Return what a linear fit on the numeric columns leaves of some rows' response."""
        chosen = [each[rows] for j, each in self.numbers.items() if j not in without]
        design = np.column_stack([np.zeros(len(response), np.float32), *chosen])
        some, centred = spread_sample(len(response), _SCREENED_ROWS), response - response.mean()
        return centred - Ridge().fit(design[some].astype(np.float64), centred[some]).predict(design)


def _share_explained(values: Floats, codes: Indices) -> float:
    """Return the share of the variance that the groups explain, or 0 if it is small or unsure."""
    share, p_value, *_ = anova(values, codes)
    return share if p_value < _SIGNIFICANCE and share > _LEAST_SHARE else 0.0


def _one_way(values: Floats, counted: Mask | bool = True) -> float:
    """Return the share of a column's steps that go its usual way, or 0 if chance explains it."""
    steps = np.diff(values)
    rises, falls = int(np.sum(counted & (steps > 0))), int(np.sum(counted & (steps < 0)))
    # A sorted column of few values has few steps, but chance would not leave it so few.
    is_sure = (
        abs(rises - falls) > 4 * np.sqrt(rises + falls) or 2 <= rises + falls < len(steps) / 10
    )
    return float(max(rises, falls) / (rises + falls)) if is_sure else 0.0


def _times(values: dict[int, Floats], profile: Profile, distinct: Indices) -> list[list[int]]:
    """Return the likeliest times, each with the finer columns that go on within it."""
    values = {j: np.where(np.isinf(each), np.nan, each)[distinct] for j, each in values.items()}
    ways = {j: _one_way(each) for j, each in values.items()}
    dated = [j for j in values if profile.is_date[j]]
    ordered = [j for j in values if ways[j] > _ONE_WAY]

    def turns(j: int) -> float:
        """The coarsest part of a time turns back least often."""
        return (1 - ways[j]) * np.count_nonzero(np.diff(values[j]))

    leading = sorted(dated, key=turns) + sorted(set(ordered) - set(dated), key=turns)
    leading = [j for j in leading if len(np.unique(values[j])) >= _FEWEST_PERIODS]
    found: list[list[int]] = []
    for first in leading:
        # A part of a date is no time of its own. What goes on within another number may be one.
        if len(found) == _MOST_TIMES or any(first in each and each[0] in dated for each in found):
            continue
        positions, tied = [first], np.diff(values[first]) == 0
        for j in sorted((j for j in ordered if turns(j) > turns(first)), key=turns):
            if tied.mean() > 0.5 and _one_way(values[j], tied) > _FINER_ONE_WAY:
                positions.append(j)
                tied &= np.diff(values[j]) == 0
        found.append(positions)
    return found


def _places_in_time(parts: list[Floats]) -> Indices:
    table = np.column_stack([np.where(np.isfinite(each), each, -np.inf) for each in parts])
    order = np.lexsort(table.T[::-1])
    changes = (table[order[1:]] != table[order[:-1]]).any(axis=1)
    return np.append(0, changes.cumsum())[order.argsort()]


def _is_serial(left: Floats) -> bool:
    ranks = standard_ranks(left[:_SCREENED_ROWS])
    lags = range(1, min(_LAGS, len(ranks) // 20) + 1)
    strongest = max(np.mean(ranks[lag:] * ranks[:-lag]) for lag in lags)
    return bool(strongest > max(_HARMLESS_CORRELATION, 5 / np.sqrt(len(ranks))))
