"""Finding the trends that would carry the target on past the ends of the columns.

The target is regressed on each column, and on its halves below and above its median. They are
chosen by forward selection, with a score test that is robust to unequal noise (White 1980).

A column may only seem to have a trend: in an export that is sorted by store, the row id takes the
credit for the stores. So each trend is tested again within the groups that other columns form.
"""

from itertools import compress
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from .._features.column_block import read_numbers
from .._features.encoder import Encoded, Encoder
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices, Mask
from .._sample.sample import Sample
from .._table.columns import CATEGORY, TIME, as_keys, get_columns
from .._table.groups import anova, in_ranges, within_groups
from .._table.meaning import Column
from .extrapolation import Extrapolation

_MAX_ROWS, _MAX_SPLINES = 4000, 12
# What a spline must gain in χ², beside 2 log(candidates).
_SPLINE_COST = 8.0
# In standard deviations of the target, so that an absurd value gives no absurd interval.
_MOST_DISAGREEMENT = 4.0
# The truth is taken to lie halfway from the black box to the trend. The least move is a share of
# the mean error.
_MOVE_SHARE, _LEAST_MOVE = 0.5, 0.1
# A numeric column forms groups of about this many rows, within which it hardly varies.
_ROWS_PER_GROUP = 3
# A table is sorted by at most so many columns. Each explains this share of an id's variance.
_MOST_SORT_COLUMNS, _LEAST_RELATION = 3, 0.05
_SIGNIFICANCE = 0.001


def fit_trends(
    sample: Sample, encoded: Encoded, without: list[int], *, moves: bool
) -> Extrapolation | None:
    """Return what widening past the data needs, or None if no numeric column can call for it.

    `moves` says whether a distribution may leave its prediction, to go the way of a trend. Passing
    the range of the columns at the positions `without` is allowed for elsewhere.
    """
    encoder, table, profile = encoded.encoder, encoded.table, encoded.profile
    if not (columns := encoder.numeric_columns()):
        return None
    rows = spread_sample(len(sample.y), _MAX_ROWS)
    ranges = np.array([column["parts"][0]["knots"][[0, -1]] for column in columns])
    numbers = [
        read_numbers(table, [column])[0][rows].clip(*ends)
        for column, ends in zip(columns, ranges, strict=True)
    ]
    groupings = {
        column["position"]: _groups_of_numbers(values)
        for column, values in zip(columns, numbers, strict=True)
    } | _groups_of_categories(table, encoder, rows)

    responses = np.column_stack([sample.y, sample.point])[rows]
    is_id = [each["kind"] == TIME or profile.is_row_id[each["position"]] for each in columns]
    slopes, kept = _slopes(columns, is_id, numbers, groupings, responses, sample.weights[rows])
    if encoder.transformer is None:
        kept &= [each["position"] not in without for each in columns]
    if not kept.any():
        return None

    flat, flat_error = _flat_map(sample, rows, encoded.features, encoder)
    return Extrapolation(
        columns=list(compress(columns, kept)),
        ranges=ranges[kept],
        slopes=slopes[:, kept],
        flat=flat,
        flat_error=flat_error,
        limit=_MOST_DISAGREEMENT * float(sample.y.std()),
        move_share=_MOVE_SHARE if moves else 0.0,
        least_move=_LEAST_MOVE * float(np.abs(sample.y - sample.point).mean()),
    )


def _flat_map(
    sample: Sample, rows: Indices, features: Floats, encoder: Encoder
) -> tuple[Floats, float]:
    """Regress the predictions on the other features. Return the map, and its largest error.

    The features stop where the data do, so the map predicts as a black box that goes flat there.
    """
    inputs, point = features[rows].astype(np.float64), sample.point[rows]
    inputs[:, encoder.prediction_features()] = 0
    # A black box that runs away has also done so in its folds, and those rows would hide it.
    tame = point == point.clip(sample.y.min(), sample.y.max())
    if tame.mean() > 0.9:
        inputs, point = inputs[tame], point[tame]
    flat = Ridge(0.1).fit(inputs, point)
    # A learnt prediction reads only the features, so it cannot run away.
    error = np.inf if sample.prediction is None else np.abs(point - flat.predict(inputs)).max()
    return np.append(flat.coef_, flat.intercept_), float(error)


def _slopes(
    columns: list[Column],
    is_id: list[Any],
    numbers: list[Floats],
    groupings: dict[int, Indices],
    responses: Floats,
    weights: Floats,
) -> tuple[Floats, Mask]:
    """Return the slopes of the target and of the predictions, (2, columns, ends), and a mask.

    The mask leaves out the columns whose trend others explain. Passing their range means nothing.
    `groupings` has each row's group under each column, by the column's position in the table.
    """
    splines = np.stack([_splines(values) for values in numbers], axis=1)
    splines, responses = _centred(splines, weights), _centred(responses, weights)
    sizes = np.linalg.norm(splines, axis=0) + 1e-300
    splines /= sizes
    y, cost = responses[:, 0], 2 * np.log(splines[0].size) + _SPLINE_COST
    groupings, slopes = dict(groupings), np.zeros((2, len(columns), 2))

    while chosen := _forward_selection(splines.reshape(len(y), -1), y, cost):
        # Both ends of a chosen column get their slope, even if noise hid one from the test.
        used = np.unique(np.array(chosen) // 3)
        halves = splines[:, used, :2]
        fitted = np.linalg.lstsq(halves.reshape(len(y), -1), responses, rcond=None)[0]
        fitted = fitted.T.reshape(2, -1, 2)
        trends = (halves * fitted[0]).sum(axis=2)
        residuals = y - trends.sum(axis=1)

        # Of two columns that explain each other, the first to be tested goes, so ids come first.
        for k, j in sorted(enumerate(used), key=lambda pair: not is_id[pair[1]]):
            position = columns[j]["position"]
            others = [groups for other, groups in groupings.items() if other != position]
            if _is_explained(splines[:, j], trends[:, k], residuals, others, is_id[j], cost):
                splines[:, j] = 0
                del groupings[position]
                break
        else:
            slopes[:, used] = fitted / sizes[used, :2]
            break
    return slopes, np.array([column["position"] in groupings for column in columns])


def _splines(values: Floats) -> Floats:
    """Return a column's lower half, its upper half and the whole, (n, 3), from its median."""
    centred = np.nan_to_num(values - np.nanmedian(values)) if np.isfinite(values).any() else 0.0
    centred = np.broadcast_to(centred, len(values))
    return np.column_stack([np.minimum(centred, 0), np.maximum(centred, 0), centred])


def _centred(values: Floats, weights: Floats) -> Floats:
    """Return columns on which plain least squares is weighted, and has an intercept."""
    centred = values - np.average(values, axis=0, weights=weights)
    return (centred.T * np.sqrt(weights)).T


def _forward_selection(candidates: Floats, y: Floats, cost: float) -> list[int]:
    """Add the best column z whose (Σ z r)² / Σ (z r)² passes the cost, r being the residual."""
    chosen: list[int] = []
    y = y / (np.linalg.norm(y) + 1e-300)
    for _ in range(_MAX_SPLINES):
        squares, products = (candidates**2).sum(axis=0), y @ candidates
        significant = products**2 > cost * (y**2 @ candidates**2)
        # A column that the chosen ones span, or a perfect fit, leaves only rounding error.
        significant &= (squares > 1e-6) & (y @ y > 1e-12)
        if not significant.any():
            break
        chosen.append(int(np.argmax(significant * products**2 / (squares + 1e-12))))
        direction = candidates[:, chosen[-1]] / np.sqrt(squares[chosen[-1]])
        candidates = candidates - np.outer(direction, direction @ candidates)
        y = y - direction * (direction @ y)
    return chosen


def _is_explained(
    splines: Floats,
    trend: Floats,
    residuals: Floats,
    groupings: list[Indices],
    is_id: bool,
    cost: float,
) -> bool:
    """Tell whether a column's trend vanishes within the groups of other columns.

    A real cause also loses its trend within the groups of a near copy of itself. So, unless the
    column looks like an id, the groups must also explain what its trend has left in the residuals.
    """
    y: Floats = trend + residuals
    for _ in range(_MOST_SORT_COLUMNS):
        related = [
            groups
            for groups in groupings
            if anova(splines[:, 2], groups).share > _LEAST_RELATION
            and (is_id or anova(residuals, groups).p_value < _SIGNIFICANCE)
        ]
        if not related:
            return False
        groups = related[int(np.argmax([anova(y, each).share for each in related]))]
        y, residuals = within_groups(y, groups), within_groups(residuals, groups)
        splines = np.column_stack([within_groups(spline, groups) for spline in splines.T])
        if not _forward_selection(splines, y, cost):
            return True
    return False


def _groups_of_numbers(values: Floats) -> Indices:
    """Group rows by their value, or by ranges of values if there are many."""
    codes, most = np.unique(values, return_inverse=True)[1], len(values) // _ROWS_PER_GROUP
    return codes if codes.max() < most else in_ranges(codes, most)


def _groups_of_categories(table: Any, encoder: Encoder, rows: Indices) -> dict[int, Indices]:
    positions = [each["position"] for each in encoder.columns() if each["kind"] == CATEGORY]
    return {
        position: np.unique(as_keys(values[rows]), return_inverse=True)[1]
        for position, values in zip(positions, get_columns(table, positions), strict=True)
    }
