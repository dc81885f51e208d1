"""Finding rows that were copied, as by a join or by oversampling, and did not just coincide."""

import numpy as np

from .._features.fingerprints import Hashes, extended, fingerprints
from .._inputs.types import Floats, Indices, Table
from .._inputs.warning_classes import SetupWarning, warn

_FEWEST_ORIGINALS = 20
# Below this share of rows with a twin, their leak costs about a point of coverage at most.
_HARMLESS_SHARE = 0.1
# Real tables hold some exact twins, which new rows then have too.
_NATURAL_SHARE = 1 / 3


def find_originals(X: Table, y: Floats) -> Indices | None:
    """Return the position of the first copy of each row, if rows were copied, and say so.

    A resample cannot be told from sales at a list price, where new rows do repeat the old. So
    twins whose counts chance could explain are only warned of.
    """
    if _share_with_twin(np.unique(y, return_counts=True)[1]) < _HARMLESS_SHARE:
        return None
    cells = fingerprints(X, skip_ids=True)
    _, first, kinds, counts = np.unique(
        extended(cells, y), return_index=True, return_inverse=True, return_counts=True
    )
    share = _share_with_twin(counts)
    if len(first) < _FEWEST_ORIGINALS or share < _HARMLESS_SHARE:
        return None
    if _one_count_stands_out(counts):
        warn(
            f"{share:.0%} of the rows have exact duplicates, more than chance explains, so each "
            "row's copies are kept in one fold. Drop the duplicates. If new rows will repeat "
            "them too, pass groups=np.arange(len(y)) to treat every row as its own.",
            SetupWarning,
        )
        return first[kinds]
    if share > _NATURAL_SHARE and _twins_agree(cells[first], y[first], counts):
        warn(
            f"{share:.0%} of the rows have exact duplicates. If they were resampled or repeated, "
            "the intervals will be too narrow: drop the copies, or give them one label in groups. "
            "If new rows will repeat them too, pass groups=np.arange(len(y)) to silence this.",
            SetupWarning,
        )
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
