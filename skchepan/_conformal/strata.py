"""The groups of rows that each get a guarantee of their own."""

import datetime
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.parts import saved_as
from .._inputs.rows import count_rows, index_of
from .._inputs.types import Indices, Table
from .._table.columns import (
    as_keys,
    exact_categories,
    get_columns,
    instant,
    is_missing,
    parsed,
    readable,
)
from .._table.labels import label_array

_MOST_NAMED = 10
_DATE = re.compile(r"\d{4}-\d\d-\d\d($|[ T]\d\d:)")


@saved_as("strata", "keys", "counts", "column")
@dataclass(frozen=True)
class Strata:
    """The strata of the calibration rows."""

    #: The sorted hashes of the labels, and how many rows had each.
    keys: NDArray[np.int64]
    counts: Indices
    #: The column of X that holds the labels, if they were given by name.
    column: Any

    @classmethod
    def of(cls, labels: NDArray[Any], column: Any) -> "Strata":
        """Count the rows of each label."""
        keys, counts = np.unique(cls.keys_of(labels), return_counts=True)
        return cls(keys, counts, column)

    def find(self, labels: NDArray[Any]) -> Indices:
        """Return each label's position, or one past the end if it is unseen."""
        keys = self.keys_of(labels)
        found = self.keys.searchsorted(keys)
        return np.where(self.keys.take(found, mode="clip") == keys, found, len(self.keys))

    @staticmethod
    def keys_of(labels: NDArray[Any]) -> NDArray[np.int64]:
        """Return a hash of each label, which is the same in any dtype."""
        if labels.dtype.kind in "mM":
            labels = labels.astype(f"{labels.dtype.kind}8[us]")
        items = labels.tolist()
        forms = {item: _canonical(item) for item in set(items)}
        return as_keys(np.fromiter(map(forms.__getitem__, items), object, len(items)))


def _canonical(label: Any) -> Any:
    """Return one form of a label for all the dtypes that can hold it."""
    label = label.decode(errors="replace") if isinstance(label, bytes) else label
    if is_missing(label):
        return None
    if isinstance(label, datetime.timedelta | np.timedelta64):
        return np.timedelta64(label, "us").item()
    if isinstance(label, float | np.floating | Decimal) and abs(float(label)) < 1e38:
        if label == int(label):
            return int(label)
        # In float32, 0.1 is 0.10000000149.
        single = np.float32(float(label))
        return float(str(single) if float(single) == float(label) else label)
    if _DATE.match(text := str(label)) and not isinstance(time := parsed(text), str):
        return instant(time).item()
    return label


def column_name(strata: Any) -> Any:
    """Return the name in the argument `strata`, or None if it holds labels."""
    if not np.isscalar(strata):
        return None
    return strata.item() if isinstance(strata, np.generic) else strata


def read_labels(strata: Any, X: Table) -> NDArray[Any]:
    """Return one label per row of X, from the labels themselves or the name of their column."""
    if (name := column_name(strata)) is not None:
        table = readable(X)
        names = list(getattr(table, "columns", ()))
        if name not in names:
            raise ValueError(
                f"strata={name!r} is not the name of a column of X. Name a column of a data "
                "frame, or pass one label per row."
            )
        position = names.index(name)
        return exact_categories(table, position, get_columns(table, [position])[0])
    if len(getattr(strata, "shape", ())) > 1:
        raise ValueError("strata must be one column. To cross several, join them into one label.")
    return label_array(strata, "strata", count_rows(X), index_of(X))


def labels_to_serve(known: Strata | None, strata: Any, X: Table) -> NDArray[Any] | None:
    """Return the labels of new rows, which are needed if and only if strata are `known`."""
    if known is None:
        if strata is not None:
            raise ValueError(
                "strata was given, but the model has no guarantee by stratum. Call "
                "conformalize(X, y, strata=...) first, and again after fit or update."
            )
        return None
    if strata is None and known.column is None:
        raise ValueError(
            "conformalize was given strata, so predict_interval needs them too. Pass strata, "
            "with one label per row."
        )
    name = column_name(strata)
    if name is not None and known.column not in (None, name):
        raise ValueError(
            f"strata={name!r}, but conformalize was given strata={known.column!r}. Leave strata "
            "out, or call conformalize again."
        )
    return read_labels(known.column if strata is None else strata, X)


def named(labels: NDArray[Any]) -> str:
    """List the distinct labels for a message."""
    names = sorted(
        {repr(label) if isinstance(label, str) else str(label) for label in labels.tolist()}
    )
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
