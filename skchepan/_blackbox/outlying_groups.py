"""Groups that a copy misplaces only because they lie past all the others.

A tree that never saw the largest series predicts it as the second largest. The served model makes
no such error, so φ must not learn it. Rows past the data are widened by their trends instead.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._inputs.rows import copy_rows
from .._inputs.types import Floats
from .._sample.sample import Sample
from .._structure.folds import FoldPlan
from .._table.groups import group_means, share_constant
from .black_box import predict


def with_outlying_groups_placed(sample: Sample, plan: FoldPlan, served: Any) -> Sample:
    """Move the held-out predictions of such a group to the mean of the served model's.

    Its means of the target, and of some column that varies within groups, lie past its copy's rows.
    Its rows are dealt to all of φ's folds, since a member without them would misplace them too.
    """
    call, survey = plan.call, plan.survey
    if call.codes is None:
        return sample
    point, folds = sample.point.copy(), sample.folds.copy()
    groups = call.codes[call.rows, 0]
    amounts = [each for each in survey.numbers.values() if share_constant(each, groups) < 1]

    def is_past(values: Floats, train: Any) -> Any:
        means = group_means(values, groups)
        return (means < np.fmin.reduce(values[train])) | (means > np.fmax.reduce(values[train]))

    for train, test in plan.splits:
        train, outlying = call.rows.searchsorted(train), np.isin(call.rows, test)
        if (outlying := outlying & is_past(survey.y, train)).any():
            outlying &= np.any([is_past(each, train) for each in amounts], axis=0)
        if len(rows := np.flatnonzero(np.isin(sample.positions, call.rows[outlying]))):
            gaps = predict(served, copy_rows(sample.X, rows)) - sample.point[rows]
            point[rows] += group_means(gaps, call.codes[sample.positions[rows], 0])
            folds[rows] = np.resize(np.unique(sample.folds), len(rows))
    return replace(sample, prediction=point, folds=folds)
