"""Encodings of single columns. Each is a dict of arrays, which is how it is saved."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.stats import CensoredData, ecdf, rankdata

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices, Mask
from .._table.groups import anova

Encoding: TypeAlias = dict[str, Any]

_KNOTS = np.linspace(0, 1, 33)
_KNOT_ROWS = 30_000
_MISSING_INDICATOR = 2.0
# A standard score grows only as a logarithm past the first of these, and stops at the second.
_SOFTENING, _LIMIT = 2.0, 12.0
_MIN_LEVEL_ROWS = 5
_MAX_LEVELS = 10_000
_MAX_NUMBERED_LEVELS = 16
_MOST_PRIOR_ROWS = 20.0
_ENCODING_SCALE = 3.0


def fit_number(values: Floats) -> Encoding:
    """Learn a numeric column's ranks, centre and spread, and whether it has missing values."""
    finite = values[np.isfinite(values)]
    has_missing = 0 < np.isnan(values).mean() < 1
    encoding: Encoding = {
        "gap_flag": _MISSING_INDICATOR if has_missing else 0.0,
        "knots": np.empty(0),
    }
    if not len(finite) or finite.min() == finite.max():
        return encoding
    ends = np.clip([finite.min(), finite.max()], -1e150, 1e150)
    sample = np.sort(np.append(finite[spread_sample(len(finite), _KNOT_ROWS)], ends).clip(*ends))
    knots = np.unique(sample[np.round(_KNOTS * (len(sample) - 1)).astype(int)])
    midranks = (sample.searchsorted(knots, "left") + sample.searchsorted(knots, "right")) / 2
    # A few outliers must not flatten the rest of the column.
    trimmed = min(len(sample) // 100 + 2, len(sample) // 2 - 1)
    core = sample.clip(sample[trimmed], sample[-1 - trimmed])
    core = core if np.ptp(core) else sample
    return encoding | {
        "knots": knots,
        "ranks": (midranks / len(sample) - 0.5) * np.sqrt(12),
        "centre": float(core.mean()),
        "spread": float(max(core.std(), 1e-150)),
        "softening": _SOFTENING,
        "limit": _LIMIT,
    }


def encode_number(encoding: Encoding, values: Floats) -> list[Floats]:
    """Return the column's rank, softened standard score and missing indicator, where they vary.

    Values outside the range seen in training count as its nearest end.
    """
    knots, missing = encoding["knots"], np.isnan(values)
    features: list[Floats] = [missing * encoding["gap_flag"]] if encoding["gap_flag"] else []
    if len(knots):
        held = np.minimum(np.maximum(values, knots[0]), knots[-1])
        held[missing] = encoding["centre"]
        features.append(np.interp(held, knots, encoding["ranks"]))
    if len(knots) > 2:
        bend, limit = encoding["softening"], encoding["limit"]
        softened = bend * np.arcsinh((held - encoding["centre"]) / (bend * encoding["spread"]))
        features.append(softened.clip(-limit, limit))
    return features


def _level_of(levels: NDArray[np.int64], keys: NDArray[np.int64]) -> Indices:
    """Return each key's position in `levels`, or one past the end if it is rare or unseen."""
    found = np.searchsorted(levels, keys)
    return np.where(np.append(levels, 0)[found] == keys, found, len(levels))


def fit_category(
    keys: NDArray[np.int64], responses: Floats, weights: Floats, folds: Indices
) -> tuple[Encoding, Floats]:
    """Learn a target encoding of the common categories, and encode the training rows.

    Each response's mean in a category is shrunk towards 0, as sum / (count + prior rows).
    A training row is encoded from the other folds alone, so its own target cannot leak in.
    """
    distinct, counts = np.unique(keys, return_counts=True)
    enough_rows = np.sum(counts >= _MIN_LEVEL_ROWS)
    common = np.argsort(-counts, kind="stable")[: min(_MAX_LEVELS, enough_rows)]
    levels = np.sort(distinct[common])
    level = _level_of(levels, keys)
    if level.min() == level.max():
        return {}, np.empty((len(keys), 0))

    # For each fold and level: the weighted sum of each response, and last the sum of the weights.
    totals = np.zeros((folds.max() + 1, len(levels) + 1, responses.shape[1] + 1))
    weighted = np.column_stack([responses, np.ones(len(keys))]) * weights[:, None]
    np.add.at(totals, (folds, level), weighted)

    prior_rows = np.array([_prior_rows(each, level, weights) for each in responses.T])

    def posterior_means(sums: Floats) -> Floats:
        return _ENCODING_SCALE * sums[..., :-1] / (sums[..., -1:] + prior_rows)

    codes = posterior_means(totals.sum(axis=0))
    training = posterior_means(totals.sum(axis=0) - totals)[folds, level]
    if len(levels) <= _MAX_NUMBERED_LEVELS:
        # Categories that matter only through interactions have equal means: number them too.
        numbers = np.zeros(len(levels) + 1)
        numbers[np.searchsorted(levels, distinct[common])] = np.linspace(-1, 1, len(levels))
        codes = np.column_stack([codes, numbers])
        training = np.column_stack([training, numbers[level]])
    return {"levels": levels, "codes": codes.astype(np.float32)}, training


def _prior_rows(response: Floats, level: Indices, weights: Floats) -> float:
    """Return a response's variance within categories over that between them."""
    parts = anova(response, level, weights)
    return (parts.within + 1e-9) / max(parts.between, (parts.within + 1e-9) / _MOST_PRIOR_ROWS)


def encode_category(encoding: Encoding, keys: NDArray[np.int64]) -> list[Floats]:
    """Return the features of each key's category."""
    return list(encoding["codes"][_level_of(encoding["levels"], keys)].T)


def standard_scores(values: Floats) -> Floats:
    """Return a column with mean 0 and, if it varies, variance 1. NaN counts as the median."""
    known = np.isfinite(values)
    median = np.median(values[known]) if known.any() else 0
    filled = np.where(known, values, median).clip(-1e100, 1e100)
    return (filled - filled.mean()) / (max(filled.std(), 1e-150) if np.ptp(filled) else 1)


def standard_ranks(values: Floats, censored: Mask | None = None) -> Floats:
    """Return each column's ranks with mean 0 and, without ties, variance 1.

    A censored value gets the rank that the Kaplan-Meier curve expects of it (Peto and Peto 1972).
    """
    if censored is None:
        return ((rankdata(values, axis=0) - 0.5) / len(values) - 0.5) * np.sqrt(12)
    survival = ecdf(CensoredData.right_censored(values, censored)).sf.evaluate
    reaching, passing = survival(np.nextafter(values, -np.inf)), survival(values)
    return standard_scores(1 - reaching - np.where(censored, 0, passing))
