"""Finding gaps in the targets, or in their errors, which one smooth curve could not jump.

Values are measured as t = asinh((value − median) / spread), which is linear among ordinary ones and
logarithmic far out. A long tail thins out steadily in t, so it has no gap. What lies past a gap is
a component of its own, unless it is a data-entry error or a code, such as 99999 for "unknown".
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from scipy.stats import median_abs_deviation
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices, Mask
from .._sample.sample import Sample
from .inference import exact_rows

#: A side of a gap is rare if it holds at most this share of the rows.
RARE_SHARE = 0.1
_MOST_GAPS = 3
# A valley is a window of t with so many times fewer rows than a window on each side of it.
_LEAST_DEPTH, _LEAST_CHI_SQUARE = 6.0, 20.0
_WINDOWS = 0.4 * np.sqrt(2) ** np.arange(7)
# Too few rows to show a valley may lie past a leap: a step of t that is empty. One row needs a leap
# to twenty times the distance of all the others. Several share that, down to a factor of e.
_LONE_LEAP, _LEAST_LEAP = np.log(20), 1.0
# The rows past a gap are a segment, which the scale and the offset can follow, if a tree gives them
# this probability out of fold.
_PREDICTABLE, _TREE_ROWS = 0.8, 5000
_NINES = re.compile(r"9{2,}\d?")


class Gap(NamedTuple):
    """A place to cut, and the evidence for it as a χ²."""

    evidence: float
    cut: float


def find_outliers(sample: Sample, classes: Indices, features: Floats) -> Indices:
    """Return the rows that lie past a leap, and are a single data-entry error or a code.

    Rows on a point mass are left aside, unless it is so rare that it may be a code itself.
    """
    most = RARE_SHARE * len(classes)
    rows = np.flatnonzero((classes == 0) | (np.bincount(classes) <= most)[classes])
    y, errors = sample.y[rows], (sample.y - sample.point)[rows]
    found = np.zeros(len(rows), bool)
    for values in (y, errors) if len(rows) else ():
        t = _compressed(values)
        for gap in _leaps(t, min(most, len(rows) / 2 - 1)):
            far = t > gap.cut if gap.cut > 0 else t < gap.cut
            leap = np.abs(t[far] - gap.cut).min() * 2
            missed = np.abs(errors[far]).mean() > np.abs(values[far] - np.median(values)).mean() / 2
            suspect = missed and _are_no_outcomes(y, errors, far, leap)
            # A limit explains a censored target that is low, or that others share.
            is_lone_and_high = far.sum() == 1 and gap.cut > 0
            suspect = suspect and (is_lone_and_high or exact_rows(sample)[rows[far]].all())
            if suspect and not _are_predictable(features[rows], far):
                found |= far
    return rows[found]


def _are_no_outcomes(y: Floats, errors: Floats, far: Mask, leap: float) -> bool:
    """Tell whether far targets are codes by their digits, or one value that nothing allows for."""
    distinct = np.unique(y[far])
    if all(_NINES.fullmatch(f"{abs(value):.15g}".replace(".", "")) for value in distinct):
        return True
    if len(distinct) > 1 or leap < _LONE_LEAP:
        return False
    # A black box that expects a repeated value predicts the other rows too high, or too low.
    expected = -errors[~far].sum() / errors[far].sum() > 0.5
    return far.sum() == 1 or not expected


def find_components(
    y: Floats, point: Floats, features: Floats, step: float, *, only_rare: bool
) -> Indices:
    """Return each row's component. The largest is 0, and is the only one if there is no gap.

    `step` is that of the target's grid, or 0. `only_rare` leaves a second peak to the first curve.
    """
    # Jitter closes the gaps between the values of a grid, even of one that is not in use.
    distinct = np.unique(y)
    step = max(step, float(np.median(np.diff(distinct)))) if len(distinct) > 1 else 0.0
    jitter = step * np.random.default_rng(0).uniform(-0.5, 0.5, len(y))
    best, labels = 0.0, np.zeros(len(y), np.intp)
    for values in y, y - point:
        t = _compressed(values + jitter)
        gaps = [
            gap
            for gap in _gaps(t)
            if not (only_rare and RARE_SHARE < np.mean(t > gap.cut) < 1 - RARE_SHARE)
            and not _is_a_segment(t, gap.cut, features)
        ]
        if (evidence := sum(gap.evidence for gap in gaps)) > best:
            best, labels = evidence, np.sort([gap.cut for gap in gaps]).searchsorted(t)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _compressed(values: Floats) -> Floats:
    deviations = values - np.median(values)
    spread = median_abs_deviation(values, scale="normal") or np.abs(deviations).mean() or 1.0
    return np.arcsinh(deviations / spread)


def _gaps(t: Floats) -> list[Gap]:
    """Cut at the clearest gap, and then again within the parts."""
    found: list[Gap] = []
    for _ in range(_MOST_GAPS):
        labels = np.sort([gap.cut for gap in found]).searchsorted(t)
        parts = [t[labels == label] for label in range(len(found) + 1)]
        gaps = [gap for part in parts for gap in _valleys(part)]
        gaps += _leaps(max(parts, key=len), RARE_SHARE * len(t))
        if not gaps:
            break
        found.append(max(gaps))
    return found


def _valleys(t: Floats) -> Iterator[Gap]:
    """Yield the deepest valley for each width of window, by a test of equal Poisson counts."""
    for width in _WINDOWS[np.ptp(t) > _WINDOWS]:
        # Windows overlap: each covers four bins, and so the fourth after it is its neighbour.
        bins = np.bincount(((t - t.min()) / (width / 4)).astype(int))
        counts = np.convolve(bins, np.ones(4))
        before, after = np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]
        inside, beside = counts[4:-4], np.minimum(before[:-8], after[8:])
        mean = (inside + beside) / 2
        evidence = 2 * (xlogy(inside, inside / mean) + xlogy(beside, beside / mean))
        evidence[beside < _LEAST_DEPTH * inside] = 0
        if evidence.max(initial=0) > _LEAST_CHI_SQUARE:
            middle = np.median(np.flatnonzero(evidence == evidence.max()))
            yield Gap(float(evidence.max()), t.min() + (middle + 3) * width / 4)


def _leaps(t: Floats, most: float) -> Iterator[Gap]:
    """Yield the leaps that have at most so many rows past them."""
    for side in -1, 1:
        outermost = np.sort(side * t)[::-1][: int(most) + 1]
        leaps, beyond = -np.diff(outermost), np.arange(1, len(outermost))
        for k in np.flatnonzero(leaps > np.maximum(_LEAST_LEAP, _LONE_LEAP / beyond)):
            yield Gap(float(beyond[k] * leaps[k]), side * (outermost[k] - leaps[k] / 2))


def _is_a_segment(t: Floats, cut: float, features: Floats) -> bool:
    """Tell whether X predicts the rows past a cut, or those as far out on either side."""
    past, wide = (t > cut if cut > 0 else t < cut), np.abs(t) > abs(cut)
    # Where two peaks are alike, the median lies between them, and nearly all rows are far out.
    return _are_predictable(features, past) or (
        wide.mean() < 0.5 and _are_predictable(features, wide)
    )


def _are_predictable(features: Floats, chosen: Mask) -> bool:
    rows = np.union1d(spread_sample(len(chosen), _TREE_ROWS), np.flatnonzero(chosen)[:_TREE_ROWS])
    tree = DecisionTreeRegressor(max_depth=3, random_state=0)
    folds = KFold(min(5, len(rows)), shuffle=True, random_state=0)
    chances = cross_val_predict(tree, features[rows], 1.0 * chosen[rows], cv=folds)
    return bool(chances[chosen[rows]].mean() > _PREDICTABLE)
