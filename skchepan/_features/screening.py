"""Choosing which columns of a wide table the network sees."""

from typing import Any

import numpy as np
from scipy import sparse

from .._inputs.rows import spread_sample
from .._inputs.types import Floats
from .._table import columns
from .block import Supervision
from .encodings import encode_number, fit_category, fit_number

MAX_COLUMNS = 128
_SCREENED_ROWS = 20_000
_STRETCHES, _SEARCH_COST = 16, 8.0


def association(values: Any, responses: Floats) -> Floats:
    """Return |z| of each column's correlation with each standardised response, dense or sparse."""
    values = values.astype(np.float64)
    values = values.copy() if sparse.issparse(values) else values
    np.nan_to_num(values.data if sparse.issparse(values) else values, False, 0, 0, 0)
    squares = (values * values).sum(axis=0)
    variation = np.maximum(squares - values.sum(axis=0) ** 2 / values.shape[0], 1e-12 * squares)
    return np.abs(values.T @ responses) / np.sqrt(variation + 1e-300)[:, None]


def bent_association(values: Floats, responses: Floats) -> Floats:
    """Return how far each centred response differs in the best stretch of one column, like a |z|.

    A correlation misses noise that grows at both ends of a column, or only in its middle.
    """
    edges = np.sort(values)[np.arange(1, _STRETCHES) * len(values) // _STRETCHES]
    bins = edges.searchsorted(values)
    # Running totals of the rows, and then of each response. Their differences give every stretch.
    by_bin = [np.bincount(bins + 1, part, _STRETCHES + 1) for part in (None, *responses.T)]
    totals = np.cumsum(by_bin, axis=1)
    counts, *sums = totals[:, :, None] - totals[:, None, :]
    variances = np.abs(counts) * (1 - np.abs(counts) / len(values)) + 1
    squares = np.square(sums) / variances
    # The best of so many stretches gains about this much by chance.
    return np.sqrt(np.maximum(squares.max(axis=(1, 2)) - _SEARCH_COST, 0))


def strongest(scores: Floats) -> list[int]:
    """Return the sorted positions of the `MAX_COLUMNS` most promising rows of `scores`.

    Its columns are associations with the residual, the residual's size and the prediction.
    Columns that beat chance on the first two come first. The rest go by the prediction, because
    ranking them by the residual would pick noise that the validation rows then seem to confirm.
    """
    evidence = scores[:, :2].max(axis=1)
    significant = evidence > np.sqrt(2 * np.log(20 * len(scores)))
    order = np.lexsort((-scores[:, 2], -evidence * significant))
    return sorted(order[:MAX_COLUMNS].tolist())


def choose_columns(table: Any, kinds: list[str | None], supervision: Supervision) -> list[int]:
    """Return the positions of the columns to encode."""
    responses, weights, folds = supervision.responses, supervision.weights, supervision.folds
    usable = [j for j, kind in enumerate(kinds) if kind is not None]
    if len(usable) <= MAX_COLUMNS:
        return usable
    if sparse.issparse(table):
        return strongest(association(table, responses))
    rows = spread_sample(len(responses), _SCREENED_ROWS)
    responses = responses[rows] - responses[rows].mean(axis=0)
    scores = np.zeros((len(usable), responses.shape[1]))
    for i, j in enumerate(usable):
        values = columns.get_columns(table, [j])[0][rows]
        if kinds[j] == columns.CATEGORY:
            probes = fit_category(columns.as_keys(values), responses, weights[rows], folds[rows])[1]
        else:
            numbers = columns.as_numbers(values, str(kinds[j]))[0]
            probes = np.array(encode_number(fit_number(numbers), numbers)).reshape(-1, len(rows)).T
        scores[i] = association(probes, responses).max(axis=0, initial=0)
        if kinds[j] != columns.CATEGORY:
            scores[i] = np.maximum(scores[i], bent_association(numbers, responses))
    return [usable[i] for i in strongest(scores)]
