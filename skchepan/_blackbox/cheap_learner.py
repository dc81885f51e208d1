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


def cheap_predictions(X: Table, y: Floats, good_enough: float) -> Floats:
    """Predict each row from the others, by the best of a ridge, a forest and their mean.

    The forest is spared if the ridge's mean absolute error is `good_enough`.
    """
    numbers, centre, spread = _plain_numbers(X), y.mean(), y.std()
    target = (y - centre) / spread

    def error(predictions: Floats) -> float:
        return float(spread * np.abs(target - predictions).mean())

    # With a scoring, the stored results are the leave-one-out predictions.
    ridge = RidgeCV([1.0], scoring="r2", store_cv_results=True)
    best = ridge.fit(numbers, target).cv_results_[:, 0]
    if error(best) > good_enough:
        tried = min(numbers.shape[1], _TRIED_COLUMNS)
        forest = ExtraTreesRegressor(
            _TREES, max_features=tried, bootstrap=True, oob_score=True, random_state=0
        )
        out_of_bag = forest.fit(numbers, target).oob_prediction_
        best = min(best, out_of_bag, (best + out_of_bag) / 2, key=error)
    return centre + spread * best
