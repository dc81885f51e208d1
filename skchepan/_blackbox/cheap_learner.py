"""A quick learner for any table. Its errors show what can be had from the rows honestly."""

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

from .._features.encodings import standard_scores
from .._inputs.types import Floats, Table
from .._table import columns

_TREES, _TRIED_COLUMNS, _MOST_COLUMNS = 30, 8, 200
# One mistyped target must not spoil it.
_TRIMMED = 0.002


def _plain_numbers(X: Table) -> Floats:
    """Return standardised numbers for a table, with a category's number in place of it."""
    table = columns.every_cell(X)
    if sparse.issparse(table):
        fullest = np.argsort(-np.bincount(table.indices, minlength=table.shape[1]))
        table = table[:, fullest[:_MOST_COLUMNS]].toarray()
    found = [np.zeros(table.shape[0])]
    for j, kind in enumerate(columns.column_kinds(table)[:_MOST_COLUMNS]):
        if kind is not None:
            values = columns.read_column(table, j, kind)
            found.append(rankdata(values, "dense") if kind == columns.CATEGORY else values)
    return np.column_stack([standard_scores(each) for each in found])


def cheap_predictions(X: Table, y: Floats) -> Floats:
    """Predict each row from the others, by the best of a ridge, a forest and their mean."""
    numbers, held = _plain_numbers(X), y.clip(*np.quantile(y, [_TRIMMED, 1 - _TRIMMED]))
    # With a scoring, the stored results are the leave-one-out predictions.
    ridge = RidgeCV([1.0], scoring="r2", store_cv_results=True).fit(numbers, held).cv_results_[:, 0]
    tried = min(numbers.shape[1], _TRIED_COLUMNS)
    forest = ExtraTreesRegressor(
        _TREES, max_features=tried, bootstrap=True, oob_score=True, random_state=0
    )
    trees = forest.fit(numbers, held).oob_prediction_
    return min(ridge, trees, (ridge + trees) / 2, key=lambda each: np.abs(held - each).mean())
