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
from . import text

NUMBER, TIME, CATEGORY = "number", "time", "category"
#: The key of a missing category.
MISSING = 0
_DAY = 86_400.0
#: The day, the week and the year, in seconds.
CYCLES = (_DAY, 7 * _DAY, 365.2425 * _DAY)
_DURATION_TYPES = (datetime.timedelta, datetime.time, np.timedelta64)
_NUMBER_TYPES = (Real, Decimal, np.bool_, *_DURATION_TYPES)
_FLAGS = {"True": "1", "False": "0"}
_SMALL_FRAME_CELLS = 20_000
_EPOCH, _MICROSECOND = datetime.datetime(1970, 1, 1), datetime.timedelta(microseconds=1)
_NOT_A_TIME = np.iinfo(np.int64).min


def readable(X: Table) -> Any:
    """Return X as a narwhals frame, a CSR array or a 2-d array, with no columns if it has none."""
    if sparse.issparse(X):
        table = sparse.csr_array(X)
        if not table.has_canonical_format:
            # scipy would sort it on first use, in buffers that are still the user's.
            table = table.copy()
            table.sum_duplicates()
        return table
    if not isinstance(X, np.ndarray):
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return frame
    # Without `object`, a list that mixes text and numbers would become all text.
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.ndim > 2:
        return np.empty((len(array), 0))
    return array[:, None] if array.ndim == 1 else array


def every_cell(X: Table) -> Any:
    """Return X as a `readable` table, with a column for each pixel if it is a stack of images."""
    return readable(X.reshape(len(X), -1) if isinstance(X, np.ndarray) and X.ndim > 2 else X)


def column_name(table: Any, position: int) -> Any:
    """Return the label of a column, or else its position."""
    return table.columns[position] if isinstance(table, nw.DataFrame) else position


def get_columns(table: Any, positions: Sequence[int]) -> list[NDArray[Any]]:
    """Return some columns of a `readable` table."""
    if isinstance(table, nw.DataFrame):
        names = table.columns
        return [_frame_column(table, names[j]) for j in positions]
    if sparse.issparse(table):
        return list(table[:, list(positions)].T.toarray())
    return [table[:, j] for j in positions]


def _frame_column(frame: Any, name: Any) -> NDArray[Any]:
    if frame.implementation.is_pandas():
        native = frame.to_native()[name]
        if isinstance(native.dtype, np.dtype):
            return np.asarray(native.values)
    series = frame.get_column(name)
    if frame.implementation.is_polars() and series.dtype in (nw.Int128, nw.UInt128):
        return _objects(series.to_list())  # numpy has no such integers.
    values: NDArray[Any] = series.to_numpy()
    return values


def _objects(items: list[Any]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items))


def get_number_columns(table: Any, positions: Sequence[int]) -> list[NDArray[Any]]:
    """Return columns that are to be read as numbers, in one call where that is quicker."""
    if isinstance(table, nw.DataFrame) and table.implementation.is_pandas():
        frame = table.to_native()
        if frame.size <= _SMALL_FRAME_CELLS and (whole := frame.to_numpy()).dtype.kind in "biuf":
            table = whole
    return get_columns(table, positions)


def exact_categories(table: Any, position: int, values: NDArray[Any]) -> NDArray[Any]:
    """Return a column again if a missing id turned them into floats, which round past 2**53."""
    if (
        isinstance(table, nw.DataFrame)
        and values.dtype.kind == "f"
        and (abs(values) >= 2**53).any()
    ):
        return _objects(table.get_column(table.columns[position]).to_list())
    return values


def column_kinds(table: Any) -> list[str | None]:
    """Return the kind of each column of a `readable` table, or None if it cannot be used."""
    if sparse.issparse(table):
        return [NUMBER] * table.shape[1]
    types = table.schema.dtypes() if isinstance(table, nw.DataFrame) else [None] * table.shape[1]
    return [
        CATEGORY if dtype in (nw.Categorical, nw.Enum) else kind_of(get_columns(table, [j])[0])
        for j, dtype in enumerate(types)
    ]


def is_categorical(table: Any, position: int) -> bool:
    """Tell whether a column's type says that it holds categories."""
    is_frame = isinstance(table, nw.DataFrame)
    return is_frame and table.schema.dtypes()[position] in (nw.Categorical, nw.Enum)


def kind_of(values: NDArray[Any]) -> str | None:
    """Return the kind that a column's values show."""
    if values.ndim != 1 or values.dtype.kind in "cV":
        return None
    if values.dtype.kind in "biufm":
        return NUMBER
    if values.dtype.kind not in "OU":
        return TIME if values.dtype.kind == "M" else CATEGORY
    try:
        present = [value for value in set(values) if not is_missing(value)]
    except TypeError:  # Lists and dicts are not hashable, and are not categories either.
        return None
    texts = [value for value in present if isinstance(value, str)]
    others = [value for value in present if not isinstance(value, str)]
    if all(isinstance(value, _NUMBER_TYPES) for value in others) and (
        not texts or text.are_numbers_and_a_word(present)
    ):
        return NUMBER
    if all(isinstance(v, datetime.date | np.datetime64) or _is_period(v) for v in others) and (
        text.are_times(texts) or (others and all(map(text.means_missing, texts)))
    ):
        return TIME
    return CATEGORY


def is_missing(value: Any) -> bool:
    """Tell whether one cell is missing, in any library's spelling."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "NaN", "<NA>", "NaT")


def first_present(values: NDArray[Any]) -> Any:
    """Return the first cell that is not missing, or None."""
    return next((value for value in values if not is_missing(value)), None)


def first_value(values: NDArray[Any]) -> Any:
    """Return the first cell that is neither missing nor a word, with a date parsed, or None."""
    if values.dtype.kind not in "OU":
        return first_present(values)
    cells = (parsed(value) for value in values if not is_missing(value))
    return next((cell for cell in cells if not isinstance(cell, str)), None)


def holds_durations(values: NDArray[Any]) -> bool:
    """Tell whether a column holds durations or times of day, which are read in seconds."""
    kind = values.dtype.kind
    return kind == "m" or (kind == "O" and isinstance(first_value(values), _DURATION_TYPES))


def time_zone(table: Any, position: int, values: NDArray[Any]) -> str | None:
    """Return the name of the zone of a column of times, or None if they have none."""
    if values.dtype.kind == "M":
        if not isinstance(table, nw.DataFrame):
            return None
        return getattr(table.get_column(table.columns[position]).dtype, "time_zone", None)
    zone = getattr(first_value(values), "tzinfo", None)
    return None if zone is None else str(zone)


def _is_period(value: Any) -> bool:
    return hasattr(value, "to_timestamp")


def _number(value: Any) -> float:
    if isinstance(value, str):
        value = text.as_number(value)
    if is_missing(value):
        return np.nan
    if not isinstance(value, _DURATION_TYPES):
        return float(value)
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return float(value / np.timedelta64(1, "s"))


def parsed(value: Any) -> Any:
    """Return text as a datetime where Python can read it, since numpy drops its offset."""
    return (text.as_time(value) or value) if isinstance(value, str) else value


def instant(value: Any) -> np.datetime64:
    """Return one time, in UTC if it has a zone. A word is missing."""
    return np.datetime64(_microseconds(value), "us")


def _microseconds(value: Any) -> int:
    value = parsed(value)
    if type(value) is datetime.datetime and value.tzinfo is None:
        return (value - _EPOCH) // _MICROSECOND  # Several times quicker than numpy's conversion.
    if isinstance(value, str) or is_missing(value):
        return _NOT_A_TIME
    value = value.to_timestamp() if _is_period(value) else value
    if getattr(value, "tzinfo", None):
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return int(np.datetime64(value, "us").astype(np.int64))


def as_instants(values: NDArray[Any]) -> NDArray[np.datetime64]:
    """Return a column of times in numpy's type, in UTC if they have a zone."""
    if values.dtype.kind == "M":
        return values
    return np.fromiter(map(_microseconds, values.tolist()), np.int64).view("datetime64[us]")


def as_numbers(values: NDArray[Any], kind: str, cycles: Sequence[float] = ()) -> list[Floats]:
    """Return a column as floats, NaN if missing or a word. A time also gives its phases."""
    if kind == TIME:
        seconds = (as_instants(values) - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return [seconds, *(seconds % cycle for cycle in cycles)]
    if values.dtype.kind in "OU":
        return [np.array([_number(value) for value in values], dtype=np.float64)]
    if values.dtype.kind == "M":
        raise TypeError("it now holds dates")
    return [
        values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values.astype(np.float64)
    ]


def _key(value: Any) -> int:
    if is_missing(value):
        return MISSING
    # One missing value turns integer codes into floats, which must name the same categories.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return text_key(_FLAGS.get(str(value), str(value)))


def text_key(name: str) -> int:
    """Return a stable 64-bit hash."""
    digest = blake2b(name.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def as_keys(values: NDArray[Any]) -> NDArray[np.int64]:
    """Return a stable 64-bit hash of each category, so that a model need not store the text."""
    items = (values.astype("datetime64[us]") if values.dtype.kind == "M" else values).tolist()
    keys = {item: _key(item) for item in set(items)}
    return np.fromiter(map(keys.__getitem__, items), np.int64, len(items))


def read_column(table: Any, position: int, kind: str) -> NDArray[Any]:
    """Return one value for each cell of a column: its category's key, or its number."""
    (values,) = get_columns(table, [position])
    if kind == CATEGORY:
        return as_keys(exact_categories(table, position, values))
    return as_numbers(values, kind)[0]
