"""Reading the columns of any table as numbers, times or category keys."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from hashlib import blake2b
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._inputs.types import Floats, Table

NUMBER, TIME, CATEGORY = "number", "time", "category"
_DAY = 86_400.0
_CYCLES = (_DAY, 7 * _DAY, 365.2425 * _DAY)
_NUMBER_TYPES = (Real, Decimal, np.bool_, datetime.timedelta)


def readable(X: Table) -> Any:
    """Return X as a narwhals frame, a CSR array or a 2-d array, with no columns if it has none."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    if not isinstance(X, np.ndarray):
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return frame
    # Without `object`, a list that mixes text and numbers would become all text.
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.ndim > 2:
        return np.empty((len(array), 0))
    return array[:, None] if array.ndim == 1 else array


def get_columns(table: Any, positions: Sequence[int]) -> list[NDArray[Any]]:
    """Return some columns of a `readable` table."""
    if isinstance(table, nw.DataFrame):
        names = table.columns
        return [table.get_column(names[j]).to_numpy() for j in positions]
    if sparse.issparse(table):
        return list(table[:, list(positions)].T.toarray())
    return [table[:, j] for j in positions]


def column_kinds(table: Any) -> list[str | None]:
    """Return the kind of each column of a `readable` table, or None if it cannot be used."""
    if sparse.issparse(table):
        return [NUMBER] * table.shape[1]
    types = table.schema.dtypes() if isinstance(table, nw.DataFrame) else [None] * table.shape[1]
    return [
        CATEGORY if dtype in (nw.Categorical, nw.Enum) else _kind(get_columns(table, [j])[0])
        for j, dtype in enumerate(types)
    ]


def _kind(values: NDArray[Any]) -> str | None:
    if values.ndim != 1 or values.dtype.kind in "cV":
        return None
    if values.dtype.kind in "biufm":
        return NUMBER
    if values.dtype.kind != "O":
        return TIME if values.dtype.kind == "M" else CATEGORY
    try:
        present = [value for value in set(values) if not _is_missing(value)]
    except TypeError:  # Lists and dicts are not hashable, and are not categories either.
        return None
    if all(isinstance(value, _NUMBER_TYPES) for value in present):
        return NUMBER
    if all(isinstance(value, datetime.date | np.datetime64) for value in present):
        return TIME
    return CATEGORY


def _is_missing(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "NaN", "<NA>", "NaT")


def _number(value: Any) -> float:
    if _is_missing(value):
        return np.nan
    return value.total_seconds() if isinstance(value, datetime.timedelta) else float(value)


def _instant(value: Any) -> np.datetime64:
    if _is_missing(value):
        return np.datetime64("NaT", "us")
    if getattr(value, "tzinfo", None):
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(value, "us")


def as_numbers(values: NDArray[Any], kind: str) -> list[Floats]:
    """Return a column as floats, NaN for gaps. A time also gives its day, week and year phase."""
    if kind == TIME:
        if values.dtype.kind != "M":
            values = np.array([_instant(value) for value in values.tolist()], "datetime64[us]")
        seconds = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return [seconds, *(seconds % cycle for cycle in _CYCLES)]
    if values.dtype.kind == "O":
        return [np.array([_number(value) for value in values], dtype=np.float64)]
    if values.dtype.kind == "M":
        raise TypeError("it now holds dates")
    return [
        values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values.astype(np.float64)
    ]


def _key(value: Any) -> int:
    if _is_missing(value):
        return 0
    # One gap turns a column of integer codes into floats, which must name the same categories.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    digest = blake2b(str(value).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def as_keys(values: NDArray[Any]) -> NDArray[np.int64]:
    """Return a stable 64-bit hash of each category, so that a model need not store the text."""
    items = (values.astype("datetime64[us]") if values.dtype.kind == "M" else values).tolist()
    keys = {item: _key(item) for item in set(items)}
    return np.fromiter(map(keys.__getitem__, items), np.int64, len(items))
