"""Columns of whole numbers that turn out to be ids, such as a store's, and not amounts."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._inputs.parts import saved_as
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .._table import columns, meaning
from .block import Block, Rows, Supervision
from .encodings import Encoding, encode_category, fit_category

_SAMPLE_ROWS = 20_000
_LEAST_IDS = 8
# How many standard errors more than chance neighbouring ids must differ by.
_LEAST_EVIDENCE = 6.0


@saved_as("ids", "positions", "encodings")
@dataclass
class IdBlock(Block):
    """Such a column is also encoded as a category."""

    positions: list[int]
    encodings: list[Encoding]

    @classmethod
    def fit(cls, rows: Rows, supervision: Supervision) -> tuple[Block, list[Floats]] | None:
        if sparse.issparse(rows.table):
            return None
        block, features, sample = cls([], []), [], spread_sample(len(supervision.y), _SAMPLE_ROWS)
        responses = supervision.to_encode()[sample]
        for j, kind in enumerate(columns.column_kinds(rows.table)):
            if kind != columns.NUMBER:
                continue
            values = columns.as_numbers(columns.get_columns(rows.table, [j])[0][sample], kind)[0]
            if not _jumps(values, responses):
                continue
            if meaning.is_target(
                columns.read_column(rows.table, j, kind), supervision.y, rows.prediction
            ):
                continue
            keys = _keys(rows, j)
            encoding, training = fit_category(
                keys, supervision.to_encode(keys), supervision.weights, supervision.folds
            )
            if encoding:
                block.positions.append(j)
                block.encodings.append(encoding)
                features += list(training.T)
        return (block, features) if features else None

    def encode(self, rows: Rows) -> list[Floats]:
        pairs = zip(self.positions, self.encodings, strict=True)
        return [
            feature
            for j, encoding in pairs
            for feature in encode_category(encoding, _keys(rows, j))
        ]


def _keys(rows: Rows, position: int) -> np.ndarray:
    values = columns.read_column(rows.table, position, columns.NUMBER)
    # The bits of a float name it. Adding 0 makes one value of 0 and -0.
    return np.nan_to_num(values + 0.0, nan=0.5).view(np.int64)


def _jumps(values: Floats, responses: Floats) -> bool:
    """Tell whether the responses jump about from one whole number to the next."""
    present = ~np.isnan(values)
    if (values[present] != np.round(values[present])).any():
        return False
    _, ids, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    if not _LEAST_IDS <= len(counts) <= len(ids) / 3:
        return False
    return any(jumps_between(ids, response) for response in responses[present].T)


def jumps_between(ids: Indices, response: Floats) -> bool:
    """Tell whether a response's mean jumps from one id to the next, by more than noise does."""
    counts = np.bincount(ids)
    means = np.bincount(ids, response) / counts
    within = np.sum((response - means[ids]) ** 2) / (len(ids) - len(counts)) + 1e-9
    # Second differences ignore a smooth trend, and the cap ignores a single step in it.
    jumps = np.diff(means, 2) ** 2 / (within * np.convolve(1 / counts, [1, 4, 1], "valid"))
    return bool((np.minimum(jumps, 12).mean() - 1) * np.sqrt(len(jumps)) / 2 > _LEAST_EVIDENCE)
