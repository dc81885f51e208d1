"""The block of features made from the table's own columns, one at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import Floats
from .._table import columns, local_time, meaning
from .._table.meaning import Column
from . import screening
from .block import Block, Rows, Supervision
from .encodings import encode_category, encode_number, fit_category, fit_number


@saved_as("columns", "encoded")
@dataclass
class ColumnBlock(Block):
    """The encodings of the columns in use."""

    #: One {"position", "kind", "parts", "meaning"} for each column, where "parts" lists its
    #: encodings, with "cycles" unless it is a category, and "zones" if it is a time.
    encoded: list[Column]

    @classmethod
    def fit(cls, rows: Rows, supervision: Supervision) -> tuple[Block, list[Floats]]:
        kinds, block, features = supervision.profile.kinds, cls([]), []
        for j in screening.choose_columns(rows.table, kinds, supervision):
            column: Column = {"position": j, "kind": kinds[j]}
            fit = _fit_categories if kinds[j] == columns.CATEGORY else _fit_numbers
            if added := fit(rows, supervision, column, columns.get_columns(rows.table, [j])[0]):
                block.encoded.append(column)
                features += [feature.astype(np.float32) for feature in added]
                # The phases of a time come again, so they do not reveal it.
                own = (
                    len(encode_number(column["parts"][0], np.zeros(1)))
                    if column.get("cycles")
                    else len(added)
                )
                rows.sources += [j] * own + [None] * (len(added) - own)
        return block, features

    def encode(self, rows: Rows) -> list[Floats]:
        table, features = rows.table, []
        numeric = all(column["kind"] == columns.NUMBER for column in self.encoded)
        get = columns.get_number_columns if numeric else columns.get_columns
        raw = get(table, [column["position"] for column in self.encoded])
        for column, values in zip(self.encoded, raw, strict=True):
            try:
                if column["kind"] == columns.CATEGORY:
                    values = columns.exact_categories(table, column["position"], values)
                    meaning.check_categories(column, values, keys := columns.as_keys(values))
                    features += encode_category(column["parts"][0], keys)
                else:
                    meaning.check_numbers(table, column, values)
                    features += encode_numbers(table, column, values)
            except (TypeError, ValueError) as error:
                raise meaning.unreadable(table, column, error) from error
        return features


def read_numbers(table: Any, chosen: list[Column]) -> list[Floats]:
    """Return numeric columns, or times in seconds, before any encoding."""
    raw = columns.get_columns(table, [column["position"] for column in chosen])
    return [_numbers(table, *pair)[0] for pair in zip(chosen, raw, strict=True)]


def _fit_categories(
    rows: Rows, supervision: Supervision, column: Column, values: Any
) -> list[Floats]:
    values = columns.exact_categories(rows.table, column["position"], values)
    keys = columns.as_keys(values)
    encoding, training = fit_category(
        keys, supervision.to_encode(keys), supervision.weights, supervision.folds
    )
    column["parts"] = [encoding]
    if encoding:
        complete = columns.MISSING not in keys
        needed = complete and meaning.matters(keys, supervision.responses)
        column["meaning"] = meaning.of_categories(values) | {"needed": needed}
    return list(training.T)


def _fit_numbers(rows: Rows, supervision: Supervision, column: Column, values: Any) -> list[Floats]:
    column["cycles"] = ()
    if column["kind"] == columns.TIME:
        column["cycles"] = columns.CYCLES
        column["zones"] = local_time.zones_of(rows.table, column["position"], values)
    numbers = _numbers(rows.table, column, np.ascontiguousarray(values))
    if meaning.is_target(numbers[0], supervision.y, rows.prediction):
        meaning.warn_of_target(columns.column_name(rows.table, column["position"]))
        return []
    column["parts"] = [fit_number(part) for part in numbers]
    needed = any(meaning.matters(part, supervision.responses) for part in numbers)
    column["meaning"] = meaning.of_numbers(rows.table, column, values, numbers[0])
    column["meaning"]["needed"] = needed
    return _features(column, numbers)


def encode_numbers(table: Any, column: Column, values: Any) -> list[Floats]:
    """Return the features of a column of numbers or times."""
    numbers = _numbers(table, column, values)
    meaning.check_words(column, values, numbers[0])
    if not column["parts"][0]["gap_flag"]:
        meaning.check_missing(column, np.isnan(numbers[0]))
    return _features(column, numbers)


def _numbers(table: Any, column: Column, values: Any) -> list[Floats]:
    if column["kind"] == columns.TIME:
        values = local_time.local_times(table, column["position"], values, column["zones"])
    return columns.as_numbers(values, column["kind"], column["cycles"])


def _features(column: Column, numbers: list[Floats]) -> list[Floats]:
    parts = zip(column["parts"], numbers, strict=True)
    return [feature for encoding, part in parts for feature in encode_number(encoding, part)]
