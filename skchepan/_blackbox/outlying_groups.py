"""Groups that a copy misplaces only because they lie past all the others.

A tree that never saw the largest series predicts it as the second largest. The served model makes
no such error, so φ must not learn it. Rows past the data are widened by their trends instead.
"""

from typing import Any

import numpy as np

from .._inputs.rows import copy_rows
from .._inputs.types import Floats
from .._structure.folds import FoldPlan
from .._table.groups import group_means, share_constant
from .black_box import predict


def with_outlying_groups_placed(held_out: Floats, plan: FoldPlan, served: Any) -> Floats:
    """Move the held-out predictions of such a group to the mean of the served model's.

    Its means of the target, and of some column that varies within groups, lie past its copy's rows.
    """
    call, survey, result = plan.call, plan.survey, held_out.copy()
    if call.codes is None:
        return held_out
    groups = call.codes[call.rows, 0]
    amounts = [each for each in survey.numbers.values() if share_constant(each, groups) < 1]

    def is_past(values: Floats, train: Any) -> Any:
        means = group_means(values, groups)
        return (means < np.fmin.reduce(values[train])) | (means > np.fmax.reduce(values[train]))

    for train, test in plan.splits:
        train, outlying = call.rows.searchsorted(train), np.isin(call.rows, test)
        if (outlying := outlying & is_past(survey.y, train)).any():
            outlying &= np.any([is_past(each, train) for each in amounts], axis=0)
        if len(rows := call.rows[outlying]):
            gaps = predict(served, copy_rows(call.X, rows)) - held_out[rows]
            result[rows] += group_means(gaps, groups[outlying])
    return result
