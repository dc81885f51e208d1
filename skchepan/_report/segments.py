"""The segment on which a model fails most clearly, by a scan statistic (Kulldorff 1997).

Every common value and range of every column is tested, with Bonferroni's correction, first
within a column and then across columns. The best is scanned again, for a second condition.

A segment must both fail by more than a tolerance and do worse than the other rows. So each score
is the smaller of two tests' z-scores.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from .._inputs.types import Floats, Mask
from .columns import MIN_SEGMENT, Bins
from .outcomes import keep_their_sign
from .sampling import Clusters, deviance, signed_root

#: The coverage that segments are judged at, and the least that is acceptable in one.
LEVEL, ACCEPTABLE = 0.9, 0.84
#: The rarer of a mass and the other outcomes may be this many times too common, or too rare.
MASS_TOLERANCE = 1.2
#: The same for the sum of the target in a part of the rows.
SUM_TOLERANCE = 1.25
#: A part's gap is ignored if it is under this share of what all rows are expected to add up to.
LEAST_SHARE_OF_TOTAL = 0.01
# A sum that varies more than this, as a share of its mean, is too skewed for the test.
_MOST_RELATIVE_VARIANCE = 0.2


class Fault(ABC):
    """One way to fail, judged from sums over a segment's rows."""

    #: The values to sum, (k, n). The first is what was observed, and the second what was expected.
    values: Floats
    #: The chance of naming a segment in a sound model.
    alpha = 0.02
    #: The share of the rows that count as evidence.
    evidence_share = 1.0

    @abstractmethod
    def scores(self, size: Floats, sums: Floats, other_size: Floats, other_sums: Floats) -> Floats:
        """Return z-scores of the evidence against some segments, given the other rows."""


class Misses(Fault):
    """Intervals miss too often."""

    alpha = 0.05

    def __init__(self, missed: Mask) -> None:
        self.values = np.array([missed, np.full(len(missed), 1 - LEVEL)])

    def scores(self, size: Floats, sums: Floats, other_size: Floats, other_sums: Floats) -> Floats:
        inside, outside = sums[0] / size, other_sums[0] / other_size
        overall = (sums[0] + other_sums[0]) / (size + other_size)
        contrast = size * deviance(inside, overall) + other_size * deviance(outside, overall)
        against_others = np.sign(inside - outside) * np.sqrt(contrast)
        return np.minimum(signed_root(inside, 1 - ACCEPTABLE, size), against_others)


class Frequency(Fault):
    """An event, such as a claim, happens more or less often than its predicted chances say."""

    def __init__(self, events: Mask, chances: Floats, evidence_share: float) -> None:
        self.values, self.evidence_share = np.array([events, chances]), evidence_share

    def scores(self, size: Floats, sums: Floats, other_size: Floats, other_sums: Floats) -> Floats:
        observed, expected = sums / size
        # What to expect if the segment's odds were off by the same factor as the others' are.
        seen_outside, expected_outside = (other_sums + 0.5) / (other_size + 1)
        odds = _odds(expected) * _odds(seen_outside) / _odds(expected_outside)
        against_others = signed_root(
            observed, odds / (1 + odds), size * other_size / (size + other_size)
        )
        direction = np.sign(observed - expected)
        return np.minimum(frequency_score(observed, expected, size), direction * against_others)


class Amount(Fault):
    """The sum of a target that is never negative is out of proportion to its expected value."""

    def __init__(self, y: Floats, means: Floats, variances: Floats, evidence_share: float) -> None:
        self.values, self.evidence_share = np.array([y, means, variances, abs(y)]), evidence_share

    def scores(self, size: Floats, sums: Floats, other_size: Floats, other_sums: Floats) -> Floats:
        (ratio, variance), (other_ratio, other_variance) = map(
            _relative, (sums[:3], other_sums[:3])
        )
        direction = np.where(ratio > 1, 1, -1)
        beyond = _excess(ratio / SUM_TOLERANCE**direction)
        apart = _excess(ratio / (other_ratio + 1e-12))
        scores = np.minimum(
            direction * beyond / np.sqrt(variance),
            direction * apart / np.sqrt(variance + other_variance),
        )
        matters = np.abs(sums[0] - sums[1]) > LEAST_SHARE_OF_TOTAL * self.values[1].sum()
        matters &= keep_their_sign(sums[0], sums[3])
        return np.where(matters & (variance < _MOST_RELATIVE_VARIANCE), scores, 0)


def _odds(share: Floats) -> Floats:
    share = share.clip(1e-9, 1 - 1e-9)
    return share / (1 - share)


def _excess(ratio: Floats) -> Floats:
    """Return about ratio − 1, on a scale where a sum's tails are no longer than a normal's.

    A square root shortens the long upper tail. It would stretch the lower one, so that is left.
    """
    return np.where(ratio > 1, 2 * (np.sqrt(ratio) - 1), ratio - 1)


def _relative(sums: Floats) -> tuple[Floats, Floats]:
    """Return actual over expected, and its variance."""
    actual, expected, variance = np.maximum(sums, np.array([[0], [1e-100], [1e-200]]))
    return actual / expected, variance / expected**2


def frequency_score(observed: Floats, expected: Floats, size: Floats | float) -> Floats:
    """Return the z-score of the evidence that a share is off by more than the tolerance."""
    direction = np.sign(observed - expected)
    tolerance = (MASS_TOLERANCE - 1) * np.minimum(expected, 1 - expected)
    null = (expected + direction * tolerance).clip(1e-9, 1 - 1e-9)
    return direction * signed_root(observed.clip(0, 1), null, size)


@dataclass
class Segment:
    """Some rows, in words and as a mask."""

    name: str
    rows: Mask
    #: Logarithms of the corrected p-value, and of the factor that corrected it.
    log_p: float
    log_tests: float


def worst_segment(columns: list[Bins], fault: Fault, clusters: Clusters) -> Segment | None:
    """Return the rows that most clearly have a fault, and more than the others, if any do."""
    columns = [column for column in columns if np.ptp(column.codes)]
    first = _scan(columns, fault, clusters, np.ones(fault.values.shape[1], dtype=bool))
    if first is None:
        return None
    second = _scan(columns, fault, clusters, first.rows)
    if second is not None and second.log_p + first.log_tests < np.log(fault.alpha):
        return replace(second, name=f"{first.name} and {second.name}")
    return first if first.log_p < np.log(fault.alpha) else None


def _scan(columns: list[Bins], fault: Fault, clusters: Clusters, within: Mask) -> Segment | None:
    """Return the segment of `within` with the smallest p-value."""
    # The first row counts the rows.
    values = np.vstack([np.ones(within.sum()), fault.values[:, within]])
    whole, errors = values.sum(axis=1, keepdims=True), fault.values[0] - fault.values[1]
    best: Segment | None = None
    for column in columns:
        starts, stops = column.segments()
        by_bin = [np.bincount(column.codes[within], each, column.count) for each in values]
        running = np.pad(np.cumsum(by_bin, axis=1, dtype=float), ((0, 0), (1, 0)))
        sums = running[:, stops] - running[:, starts]
        valid = np.flatnonzero((sums[0] >= MIN_SEGMENT) & (sums[0] < whole[0]))
        if not len(valid):
            continue
        inside, outside = sums[:, valid], whole - sums[:, valid]
        z = fault.scores(inside[0], inside[1:], outside[0], outside[1:])
        log_tests, k = np.log(len(valid) * len(columns)), z.argmax()
        least = np.inf if best is None else best.log_p
        # Allowing for clusters is slow, and can only raise the p-value.
        if z[k] > 0 and log_ndtr(-z[k]) + log_tests < least:
            start, stop = starts[valid[k]], stops[valid[k]]
            rows = within & (column.codes >= start) & (column.codes < stop)
            effective_share = fault.evidence_share * clusters.size(errors, rows) / inside[0, k]
            log_p = log_ndtr(-z[k] * np.sqrt(effective_share)) + log_tests
            if log_p < least:
                best = Segment(column.describe(start, stop), rows, log_p, log_tests)
    return best
