"""From `fit`'s arguments to a fitted black box and the held-out sample that φ learns from."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from . import _black_box, _routing
from ._checks import check_enough_rows, check_target, check_weights, check_within
from ._learning import MEMBERS, Sample
from ._rows import count_rows, take_rows
from ._schema import check_table
from ._typing import Bounds, Indices, Table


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
        return black_box, Sample(
            take_rows(X, rows), target[rows], weights[rows], predictions[rows], units
        )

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
