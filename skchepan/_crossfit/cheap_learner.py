"""A quick learner for any table. Its errors show what can be had from the rows honestly."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

from .._features import columns
from .._inputs.types import Floats, Table

_TREES, _TRIED_COLUMNS, _MOST_COLUMNS = 30, 8, 200


def plain_numbers(X: Table) -> Floats:
    """Return standardised numbers for a table, with a category's number in place of it."""
    table = columns.every_cell(X)
    if sparse.issparse(table):
        fullest = np.argsort(-np.bincount(table.indices, minlength=table.shape[1]))
        table = table[:, fullest[:_MOST_COLUMNS]].toarray()
    found: list[Any] = [np.zeros(table.shape[0])]
    for j, kind in enumerate(columns.column_kinds(table)[:_MOST_COLUMNS]):
        if kind == columns.CATEGORY:
            found.append(rankdata(columns.read_column(table, j, kind), "dense"))
        elif kind is not None:
            values = columns.read_column(table, j, kind)
            known = np.isfinite(values)
            found.append(np.where(known, values, np.median(values[known]) if known.any() else 0))
    numbers = np.column_stack(found).clip(-1e100, 1e100)
    return (numbers - numbers.mean(axis=0)) / np.where(
        np.ptp(numbers, axis=0), numbers.std(axis=0), 1
    )


def cheap_forest(column_count: int, **settings: Any) -> Any:
    """Return a small forest, which can memorise whatever a flexible black box can."""
    tried = min(column_count, _TRIED_COLUMNS)
    return ExtraTreesRegressor(_TREES, max_features=tried, random_state=0, **settings)


def cheap_predictions(X: Table, y: Floats) -> Floats:
    """Predict each row from the others, by the best of a forest, a ridge and their mean."""
    numbers, centre, spread = plain_numbers(X), y.mean(), y.std()
    target = (y - centre) / spread
    forest = cheap_forest(numbers.shape[1], bootstrap=True, oob_score=True)
    out_of_bag = forest.fit(numbers, target).oob_prediction_
    # With a scoring, the stored results are the leave-one-out predictions.
    ridge = RidgeCV([1.0], scoring="r2", store_cv_results=True)
    left_out = ridge.fit(numbers, target).cv_results_[:, 0]
    candidates = out_of_bag, left_out, (out_of_bag + left_out) / 2
    return centre + spread * min(candidates, key=lambda each: np.abs(target - each).mean())
