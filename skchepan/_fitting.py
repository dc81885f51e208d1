"""From `fit`'s arguments to a fitted black box and the held-out sample that φ learns from."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from . import _black_box, _routing
from ._checks import check_enough_rows, check_target, check_weights, check_within
from ._learning import MEMBERS, Sample
from ._rows import count_rows, spread_sample, take_rows
from ._schema import check_table
from ._typing import Bounds, Floats, Indices, Table

_OVERFIT_ROWS = 2000
# Extra misses of a model that memorises its rows, when it sees only four fifths of them.
_FIVE_FOLD_PESSIMISM = 0.25


def is_network(estimator: Any) -> bool:
    """Tell whether the `estimator` parameter asks for a learnt β."""
    return isinstance(estimator, str) and estimator == "network"


def is_trainable(estimator: Any) -> bool:
    """Tell whether the `estimator` parameter stands for a black box that we are to fit."""
    return not is_network(estimator) and not _black_box.is_fitted(_black_box.thaw(estimator))


def _units(rows: Indices, groups: Indices | None, folds: Indices | None) -> Indices:
    """Return the labels that φ's validation folds keep whole."""
    if groups is not None:
        if len(np.unique(groups[rows])) < 2:
            raise ValueError("groups must hold at least 2 groups, so that one can be held out.")
        return groups[rows]
    # Validating on another fold model's errors is the best rehearsal for the refitted model.
    if folds is not None and len(np.unique(folds[rows])) >= MEMBERS:
        return folds[rows]
    return rows


def _pessimism(refitted: Any, X: Table, y: Floats, held_out: Floats, n_splits: int) -> float:
    """Estimate how many times more often the fold models miss than the refitted one will.

    They saw fewer rows. That costs nothing if a model fits its own rows no better than new ones,
    and little if the target is mostly noise, which no number of rows explains.
    """
    rows = spread_sample(len(y), _OVERFIT_ROWS)
    own = np.abs(y[rows] - _black_box.predict(refitted, take_rows(X, rows))).mean()
    new = np.abs(y[rows] - held_out[rows]).mean()
    overfit = 1 - own / new if own < new else 0.0
    spread = np.abs(y[rows] - np.median(y[rows])).mean()
    explained = 1 - new / spread if new < spread else 0.0
    return float(1 + _FIVE_FOLD_PESSIMISM * overfit * explained * min(5 / n_splits, 1))


def held_out_sample(
    wrapper: Any,
    X: Table,
    y: Any,
    sample_weight: Any,
    groups: Any,
    params: dict[str, Any],
    bounds: Bounds,
    seed: int,
) -> tuple[Any, Sample]:
    """Return the fitted black box, or None if β is to be learnt, and φ's sample."""
    estimator = wrapper.estimator
    target = check_target(y, count_rows(X)).copy()
    weights = check_weights(sample_weight, len(target))
    rows = np.flatnonzero(weights)
    check_enough_rows(len(rows), "in X" if sample_weight is None else "of positive sample_weight")
    target[rows] = check_within(target[rows], bounds)
    codes = None if groups is None else _routing.group_codes(groups, len(target))

    if is_trainable(estimator):
        if estimator is None:
            estimator = HistGradientBoostingRegressor(random_state=seed)
        given = None if sample_weight is None else weights
        fit_params, split_params = _routing.route(wrapper, estimator, given, groups, params)
        splits = _black_box.make_splits(wrapper.cv, X, target, rows, codes, split_params, seed)
        black_box, predictions, folds = _black_box.cross_fit(
            estimator, X, target, rows, splits, fit_params, wrapper.n_jobs
        )
        rows = np.flatnonzero(folds >= 0)
        units = _units(rows, codes, folds)
        sample = Sample(take_rows(X, rows), target[rows], weights[rows], predictions[rows], units)
        sample.pessimism = _pessimism(black_box, sample.X, sample.y, predictions[rows], len(splits))
        return black_box, sample

    if params:
        raise ValueError(
            f"fit got {sorted(params)} for the estimator, but does not train a fitted estimator or "
            "'network' with them. Drop these parameters, or pass an unfitted estimator."
        )
    sample = Sample(
        take_rows(X, rows), target[rows], weights[rows], None, _units(rows, codes, None)
    )
    if is_network(estimator):
        if wrapper.feature_transformer is None:
            check_table(X)
        return None, sample
    black_box = _black_box.thaw(estimator)
    sample.prediction = _black_box.predict(black_box, sample.X).astype(np.float64)
    return black_box, sample
