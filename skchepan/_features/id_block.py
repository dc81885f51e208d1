"""Columns of whole numbers that turn out to be ids, such as a store's, and not amounts."""

from dataclasses import dataclass

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import spread_sample
from .._inputs.types import Floats
from .._table import columns, meaning
from .block import EVERY_COLUMN, Block, Rows, Supervision
from .encodings import Encoding, encode_category, fit_category

_SAMPLE_ROWS = 20_000


@saved_as("ids", "positions", "encodings")
@dataclass
class IdBlock(Block):
    """Such a column is also encoded as a category."""

    positions: list[int]
    encodings: list[Encoding]

    @classmethod
    def fit(cls, rows: Rows, supervision: Supervision) -> tuple[Block, list[Floats]] | None:
        block, features, sample = cls([], []), [], spread_sample(len(supervision.y), _SAMPLE_ROWS)
        for j in supervision.profile.ids(rows.table, supervision.to_encode()[sample], sample):
            values = columns.read_column(rows.table, j, columns.NUMBER)
            is_target = meaning.is_target(values, supervision.y, rows.prediction)
            if is_target or not supervision.profile.is_whole[j]:
                continue
            keys = _keys(rows, j)
            encoding, training = fit_category(
                keys, supervision.to_encode(keys), supervision.weights, supervision.folds
            )
            if encoding:
                block.positions.append(j)
                block.encodings.append(encoding)
                features += list(training.T)
                rows.sources += [EVERY_COLUMN] * training.shape[1]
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
