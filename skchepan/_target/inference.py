"""Reading from the targets what values they can take: point masses, bounds and a grid."""

from dataclasses import replace

import numpy as np

from .._curves.link import Link
from .._inputs.precision import in_float32
from .._inputs.settings import Settings
from .._inputs.types import UNBOUNDED, Bounds, Floats, Indices, Mask
from .._sample.sample import Sample, typical_error
from .grid import choose_grid
from .support import Support

# A point mass holds this share and number of the rows, and this many times as many as its rivals.
_LEAST_SHARE, _LEAST_COUNT, _LEAST_RATIO = 0.01, 5, 3
# With no more distinct values than this, as in ratings, each is common, and only an end can count.
_FEW_VALUES = 10
_MOST_INNER_MASSES, _MOST_MASSES_AT_AN_END = 2, 4
_LEAST_RATIO_IN_A_ROW = 5
# An end that holds this share of the targets can be a bound, even if its neighbour holds more.
_CROWDED_END = 0.05
# At most this share of the targets lies within a link's width, and this one is unusually far out.
_WITHIN_THE_LINK, _UNUSUAL = 0.25, 0.01


def find_masses(sample: Sample, settings: Settings) -> Floats:
    """Return the exact targets that are far commoner than their rivals."""
    y = sample.y[exact_rows(sample)]
    values, counts = np.unique(y, return_counts=True)
    common = counts >= max(_LEAST_SHARE * len(y), _LEAST_COUNT)
    chosen = np.ones(1, bool) if len(values) == 1 else _inner_masses(counts) & common
    ends = (slice(None), True), (slice(None, None, -1), _largest_limit(sample) < values[-1])
    for from_end, is_an_end in ends if len(values) > 1 else ():
        chosen[from_end] |= _end_masses(counts[from_end], common[from_end], chosen[from_end])
        # Where no grid will give a crowded end its probability, a mass must.
        if is_an_end and not settings.may_have_grid and len(values) > 2:
            chosen[from_end][0] |= _stops_abruptly(counts[from_end])
    if settings.discrete is False:
        # Only a bound can then carry a mass.
        bounds = values[[0, -1]] if settings.stated_bounds is None else settings.stated_bounds
        chosen &= np.isin(in_float32(values), in_float32(bounds))
    return values[chosen]


def exact_rows(sample: Sample) -> Mask:
    """Mark the targets that are not censored. Only they show what values a target can take."""
    return np.ones(len(sample.y), bool) if sample.censored is None else ~sample.censored


def _largest_limit(sample: Sample) -> float:
    return float(sample.y[~exact_rows(sample)].max(initial=-np.inf))


def _inner_masses(counts: Indices) -> Mask:
    """Mark the values inside the range that are far commoner than every other there.

    Heaping on round numbers thus makes no masses: each heap has others as its rivals.
    """
    chosen = np.zeros(len(counts), bool)
    if len(counts) > _FEW_VALUES:
        commonest = 1 + np.argsort(-counts[1:-1], kind="stable")[: _MOST_INNER_MASSES + 1]
        drops = np.flatnonzero(counts[commonest[:-1]] >= _LEAST_RATIO * counts[commonest[1:]])
        if len(drops):
            chosen[commonest[: drops[-1] + 1]] = True
    return chosen


def _end_masses(counts: Indices, common: Mask, masses: Mask) -> Mask:
    """Mark the masses at the first end, given those that are known already.

    The end's rival is the next value that is no mass. Several common values in a row, such as 0
    and two flat fees, all count if the values after them are rare.
    """
    chosen = np.zeros(len(counts), bool)
    rivals = counts[1:][~masses[1:]]
    chosen[0] = common[0] and len(rivals) > 0 and counts[0] >= _LEAST_RATIO * rivals[0]
    first_rare = int(np.argmin(common))
    if len(counts) > _FEW_VALUES and 0 < first_rare <= _MOST_MASSES_AT_AN_END:
        # One rare value may be a stray among counts, so a few are looked at.
        rival = counts[first_rare : first_rare + _MOST_MASSES_AT_AN_END].max()
        chosen[:first_rare] |= counts[:first_rare].min() >= _LEAST_RATIO_IN_A_ROW * rival
    return chosen


def mass_classes(y: Floats, masses: Floats) -> Indices:
    """Return k for each target that is on the k-th mass, and 0 for the others."""
    return (y[:, None] == masses) @ np.arange(1, len(masses) + 1)


def find_support(sample: Sample, masses: Floats, settings: Settings) -> Support:
    """Return the masses, with the bounds and the grid that the settings state or ask for."""
    exact = exact_rows(sample)
    y, point, weights = sample.y[exact], sample.point[exact], sample.weights[exact]
    if settings.stated_bounds is None:
        bounds, lifted_past = _inferred_bounds(y, point, masses, _largest_limit(sample))
    else:
        bounds, lifted_past = settings.stated_bounds, UNBOUNDED
    discrete = settings.may_have_grid and settings.discrete
    others = ~np.isin(y, masses) | (np.ptp(y) == 0)
    error = typical_error(y[others], point[others], weights[others])
    support = Support(
        bounds=bounds,
        stated_bounds=settings.stated_bounds,
        lifted_past=lifted_past,
        grid=choose_grid(discrete, y, masses, error),
        stated_grid=discrete is True,
        masses=masses,
    )
    return _short_of_unreached_bounds(support.in_precision_of(y), bounds, y, error)


def _short_of_unreached_bounds(
    support: Support, bounds: Bounds, y: Floats, error: float
) -> Support:
    """Keep all probability off each bound that no target equals."""
    ends, extremes = np.array(support.bounds), np.array([y.min(), y.max()])
    is_unreached = np.isfinite(ends) & (in_float32(ends) != in_float32(extremes))
    if not is_unreached.any() or np.isin(y, support.masses).all():
        return support
    if grid := support.grid:
        steps = np.array([1, -1]) * (is_unreached & (ends == bounds))
        low, high = grid.values(grid.positions(ends) + steps).tolist()
        return replace(support, bounds=(low, high))
    low, high = np.where(is_unreached, ends, UNBOUNDED).tolist()
    # A link that reached further than the errors do would only distort them.
    width = min(float(np.quantile(np.minimum(y - low, high - y), _WITHIN_THE_LINK)), error)
    least, greatest = np.quantile(y, [_UNUSUAL, 1 - _UNUSUAL]).tolist()
    return replace(support, link=Link((low, high), width, (least, greatest)))


def _inferred_bounds(
    y: Floats, point: Floats, masses: Floats, largest_limit: float
) -> tuple[Bounds, Bounds]:
    """Return the bounds that the targets suggest, and the predictions past which each is lifted."""
    large_error = float(np.quantile(np.abs(y - point), 0.99))
    low, lifted_below = _lower_bound(y, point, masses, large_error)
    # The upper bound is the lower bound of the mirror image. Zeros alone suggest only a floor.
    mirrored = _lower_bound(-y, -point, -masses, large_error) if y.any() else (-np.inf, -np.inf)
    high, lifted_above = (0.0 - end for end in mirrored)
    if largest_limit >= y.max():  # It is the watching that stopped there, and not the targets.
        high, lifted_above = np.inf, np.inf
    elif np.isinf(high) and (whole := _crowded_whole(y, largest_limit)):
        high, lifted_above = whole, max(float(point.max()) + large_error, whole)
    return (low, high), (lifted_below, lifted_above)


def _crowded_whole(y: Floats, largest_limit: float) -> float | None:
    """Return 1 for fractions or 100 for percentages, if the targets crowd that limit."""
    whole = 1.0 if y.max() <= 1 else 100.0
    # Counts of rare events may stop at 1, and are no fractions.
    are_shares = y.min() >= 0 and y.max() <= whole and not np.isin(y, [0, 1]).all()
    near = (1 - _CROWDED_END) * whole
    # A study that ends just short of 100 days has no percentages.
    crowd = np.sum(y > near) if largest_limit <= near else 0
    return whole if are_shares and crowd >= max(_LEAST_SHARE * len(y), _LEAST_COUNT) else None


def _lower_bound(
    y: Floats, point: Floats, masses: Floats, large_error: float
) -> tuple[float, float]:
    """Return the lower bound that the targets suggest, and the prediction that would lift it."""
    least, counts = float(y.min()), np.unique(y, return_counts=True)[1]
    # A constant target says nothing of where others would lie, unless it is 0.
    piled_up = least == 0 if len(counts) == 1 else least in masses or _stops_abruptly(counts)
    if piled_up:
        return least + 0.0, -np.inf
    # The errors could have carried some targets across 0, and none went. That is only a guess.
    if least == 0 or (least > 0 and np.mean(point < large_error) > 0.01):
        return 0.0, min(float(point.min()) - large_error, 0.0)
    return -np.inf, -np.inf


def _stops_abruptly(counts: Indices) -> bool:
    """Tell whether the first value is common, and its neighbour outside would have been seen.

    Counts that fall off steeply, as those of rare events do, may simply have run out.
    """
    expected_outside = counts[0] * min(counts[0] / counts[1], 1)
    return bool(counts[0] >= _CROWDED_END * counts.sum() and expected_outside >= _LEAST_COUNT)
