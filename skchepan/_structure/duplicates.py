"""Finding rows that were copied, as by a join or a resample, and did not just coincide."""

import numpy as np

from .._inputs.types import Floats, Indices, Table
from .._table.fingerprints import Hashes, extended, fingerprints
from .._table.profile import Profile

_FEWEST_ORIGINALS = 20
# Below this share of rows with a twin, their leak costs about a point of coverage at most.
_HARMLESS_SHARE = 0.1
# A row that comes more often is so by nature, as a solar plant's night is, and will come again.
_MOST_COPIES = 12


def find_originals(X: Table, y: Floats, profile: Profile) -> Indices | None:
    """Return the position of the first copy of each row, or None if no rows were copied."""
    if _share_with_twin(np.unique(y, return_counts=True)[1]) < _HARMLESS_SHARE:
        return None
    cells = fingerprints(X, without=profile.row_ids)
    _, first, kinds, counts = np.unique(
        extended(cells, y), return_index=True, return_inverse=True, return_counts=True
    )
    is_rare = counts <= _MOST_COPIES
    rare_counts = counts[is_rare]
    if np.sum(rare_counts > 1) < _FEWEST_ORIGINALS:
        return None
    if _share_with_twin(rare_counts) < _HARMLESS_SHARE:
        return None
    if _one_count_stands_out(rare_counts) or _twins_agree(cells[first], y[first], counts):
        return np.where(is_rare[kinds], first[kinds], np.arange(len(y)))
    return None


def _share_with_twin(counts: Indices) -> float:
    return float(counts[counts > 1].sum() / counts.sum())


def _one_count_stands_out(counts: Indices) -> bool:
    """Tell whether too many rows occur exactly k times, for some k.

    Independent draws give Poisson counts, whatever each row's chance. The numbers c of rows
    that occur k times then obey k c[k]² <= (k + 1) c[k - 1] c[k + 1], up to noise.
    """
    roots = np.sqrt(np.append(np.bincount(counts), 0))
    k = np.arange(2, len(roots) - 1)
    # The root of a count has a standard error of 1/2.
    least, below, above = np.maximum(roots[k] - 1.5, 0), roots[k - 1] + 1, roots[k + 1] + 1
    holds_many_rows = k * roots[k] ** 2 > _HARMLESS_SHARE / 2 * counts.sum()
    breaks_the_rule = k * least**4 > 1.5 * (k + 1) * (below * above) ** 2
    return bool((holds_many_rows & breaks_the_rule).any())


def _twins_agree(cells: Hashes, y: Floats, counts: Indices) -> bool:
    """Tell whether rows with the same X have the same target nearly always, as copies do."""
    cell = np.unique(cells, return_inverse=True)[1]
    sizes, agreeing = np.bincount(cell, counts), np.bincount(cell, counts * (counts - 1.0))
    shared = sizes > 1
    disagreement = 1 - np.mean(agreeing[shared] / (sizes * (sizes - 1))[shared])
    target_shares = np.bincount(np.unique(y, return_inverse=True)[1], counts) / counts.sum()
    disagreement_by_chance = 1 - np.sum(target_shares**2)
    return bool(disagreement < 0.05 * disagreement_by_chance)
