"""Choosing which columns of a very wide table the network sees."""

from typing import Any

import numpy as np
from scipy import sparse

from ._typing import Floats

MAX_COLUMNS = 128


def association(values: Any, signals: Floats) -> Floats:
    """Return |z| of each column's correlation with each standardised signal, dense or sparse."""
    values = values.astype(np.float64)
    values = values.copy() if sparse.issparse(values) else values
    np.nan_to_num(values.data if sparse.issparse(values) else values, False, 0, 0, 0)
    squares = (values * values).sum(axis=0)
    variation = np.maximum(squares - values.sum(axis=0) ** 2 / values.shape[0], 1e-12 * squares)
    return np.abs(values.T @ signals) / np.sqrt(variation + 1e-300)[:, None]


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
