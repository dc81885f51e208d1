"""The block of features made from the table's own columns, one at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import Floats
from . import columns, screening
from .block import Block, Lesson, Rows
from .encodings import encode_category, encode_number, fit_category, fit_number


@saved_as("columns", "encoded")
@dataclass
class ColumnBlock(Block):
    """The encodings of the columns in use."""

    #: One {"position", "kind", "parts"} for each column, where "parts" lists its encodings.
    encoded: list[dict[str, Any]]

    @classmethod
    def fit(cls, rows: Rows, lesson: Lesson) -> tuple[Block, list[Floats]]:
        table, signals, weights, folds = rows.table, lesson.signals, lesson.weights, lesson.folds
        kinds, block, features = columns.column_kinds(table), cls([]), []
        for j in screening.choose_columns(table, kinds, lesson):
            (values,) = columns.get_columns(table, [j])
            column: dict[str, Any] = {"position": j, "kind": kinds[j]}
            if kinds[j] == columns.CATEGORY:
                keys = columns.as_keys(values)
                encoding, training = fit_category(keys, signals[:, :2], weights, folds)
                column["parts"], added = [encoding], list(training.T)
            else:
                values = np.ascontiguousarray(values)
                column["parts"] = [
                    fit_number(x) for x in columns.as_numbers(values, column["kind"])
                ]
                added = _encode_column(column, values)
            if added:
                block.encoded.append(column)
                features += [feature.astype(np.float32) for feature in added]
        return block, features

    def encode(self, rows: Rows) -> list[Floats]:
        table, features = rows.table, []
        raw = columns.get_columns(table, [column["position"] for column in self.encoded])
        for column, values in zip(self.encoded, raw, strict=True):
            try:
                features += _encode_column(column, values)
            except (TypeError, ValueError) as error:
                name = getattr(table, "columns", range(table.shape[1]))[column["position"]]
                raise ValueError(
                    f"Column {name!r} of X held a {column['kind']} in fit, and cannot be read as "
                    f"one now ({error}). Give it the type it had in fit."
                ) from error
        return features


def _encode_column(column: dict[str, Any], values: Any) -> list[Floats]:
    if column["kind"] == columns.CATEGORY:
        return encode_category(column["parts"][0], columns.as_keys(values))
    parts = zip(column["parts"], columns.as_numbers(values, column["kind"]), strict=True)
    return [feature for encoding, numbers in parts for feature in encode_number(encoding, numbers)]
