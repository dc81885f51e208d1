"""Finding the columns that may name an entity. Held-out errors then show whether they matter."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from .._features.encodings import standard_ranks
from .._inputs.types import Floats, Indices
from .._table import columns
from .._table.groups import anova, codes_of, joined, share_constant, within_groups
from .._table.one_hot import find_blocks
from .._table.profile import Profile
from .entity import Entity

#: Groups must explain this share of the variance, at this level.
LEAST_SHARE, LEVEL = 0.01, 1e-4
_MOST_COMPARED, _MOST_COMBINED = 12, 30
_NEARLY_ALL = 0.95
# A column joins a combination if rows that agree in that agree in it too, beyond chance by this κ.
_LEAST_KAPPA = 0.05
# What kind of columns an entity has, from the likeliest to be its name.
LABEL, WHOLE_NUMBER, MEASUREMENT = range(3)


@dataclass(eq=False)
class Candidate:
    """An entity, with the group of each row of `fit`."""

    entity: Entity
    codes: Indices
    form: int = LABEL

    @classmethod
    def of(cls, table: Any, profile: Profile, positions: list[int]) -> "Candidate":
        """Read the entity that some columns name together."""
        if None in (kinds := [profile.kinds[j] for j in positions]):
            raise ValueError("entities names a column that holds no labels, numbers or dates.")
        entity, form = Entity(positions, list(map(str, kinds))), MEASUREMENT
        if len(positions) == 1 and (profile.is_whole | ~profile.is_number)[positions[0]]:
            form = WHOLE_NUMBER if profile.is_number[positions[0]] else LABEL
        return cls(entity, codes_of(entity.hashes(table)), form)

    @property
    def count(self) -> int:
        """The number of entities."""
        return int(self.codes.max()) + 1


def share_explained(values: Floats, codes: Indices) -> float:
    """Return the share of the variance that the groups explain, or 0 if it is small or unsure."""
    found = anova(values, codes)
    return found.share if found.p_value < LEVEL and found.share > LEAST_SHARE else 0.0


def labels_of(table: Any, profile: Profile) -> list[Candidate]:
    """Return each category, whether it is in one column or spread over a one-hot block."""
    found = [
        Candidate.of(table, profile, [j])
        for j, kind in enumerate(profile.kinds)
        if kind == columns.CATEGORY and profile.distinct[j] > 1 and not profile.is_row_id[j]
    ]
    for positions, thresholds in find_blocks(table, profile):
        entity = Entity(positions, [columns.NUMBER] * len(positions), thresholds)
        found.append(Candidate(entity, codes_of(entity.hashes(table))))
    return found


def numbers_of(
    table: Any, profile: Profile, ranks: Floats, left: Floats, rows: Indices, taken: set[int]
) -> list[Candidate]:
    """Return the ids among the columns that are not `taken`, and those that repeat only together.

    `ranks` are those of the targets of some `rows`, and `left` is what a linear fit leaves of them.
    """
    found = [
        Candidate.of(table, profile, [j])
        for j in profile.ids(table, left, rows)
        if j not in taken
        and not _is_a_measurement(columns.read_column(table, j, columns.NUMBER)[rows], ranks)
    ]
    repeating = [j for j in np.flatnonzero(profile.repeats).tolist() if j not in taken]
    richest = sorted(repeating, key=lambda j: -profile.distinct[j])[:_MOST_COMBINED]
    codes = {j: codes_of(columns.read_column(table, j, columns.NUMBER)[rows]) for j in richest}
    # The richest column may be one that changes from one row of an entity to the next.
    combinations = {tuple(_combination(first, codes)) for first in richest[:3]}
    return found + [
        Candidate.of(table, profile, list(each)) for each in sorted(combinations) if len(each) > 1
    ]


def _is_a_measurement(values: Floats, ranks: Floats) -> bool:
    """Tell whether a straight line gives most of what a column's values tell, as an id's cannot."""
    codes = codes_of(values)
    along_a_line = np.mean(standard_ranks(codes.astype(float)) * ranks) ** 2
    return bool(along_a_line > anova(ranks, codes).share / 2)


def _combination(first: int, codes: dict[int, Indices]) -> list[int]:
    """Grow a set of columns in which rows agree all at once, as one patient's rows do."""

    def pairs(groups: Indices) -> float:
        counts = np.bincount(groups)
        return float(counts @ (counts - 1.0))

    chosen, groups, count = [first], codes[first], len(codes[first])
    chances = {j: pairs(each) / count / (count - 1) for j, each in codes.items()}
    while others := [j for j in codes if j not in chosen and chances[j] < 1]:
        agreeing = pairs(groups) + 1e-300
        # Cohen's κ: how much of the way from chance to certainty the agreement goes.
        kappas = {
            j: (pairs(joined(groups, codes[j])) / agreeing - chances[j]) / (1 - chances[j])
            for j in others
        }
        if kappas[best := max(kappas, key=kappas.__getitem__)] < _LEAST_KAPPA:
            break
        chosen.append(best)
        groups = joined(groups, codes[best])
    return sorted(chosen) if pairs(groups) >= count else []


def telling(candidates: list[Candidate], response: Floats, rows: Indices) -> list[Candidate]:
    """Return those whose groups differ in a response, the most telling first.

    Where one's groups lie within another's, the finer is kept if it tells more. The coarser then
    stays only if it is a label. Of two that split the rows alike, the likelier name is kept.
    """
    shares = [share_explained(response, each.codes[rows]) for each in candidates]
    order = sorted(np.flatnonzero(shares), key=lambda k: (-round(shares[k], 9), candidates[k].form))
    ranked, dropped = [candidates[k] for k in order[:_MOST_COMPARED]], set()
    for (i, fine), (j, coarse) in permutations(enumerate(ranked), 2):
        if fine.count < coarse.count or share_constant(coarse.codes, fine.codes) < _NEARLY_ALL:
            continue
        if fine.count == coarse.count:
            dropped.add(
                max(i, j, key=lambda k: (ranked[k].form, -len(ranked[k].entity.positions), k))
            )
        elif not share_explained(within_groups(response, coarse.codes[rows]), fine.codes[rows]):
            dropped.add(i if coarse.form <= fine.form else j)
        elif coarse.form != LABEL:
            dropped.add(j)
    return [each for k, each in enumerate(ranked) if k not in dropped]
