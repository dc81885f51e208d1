"""Labels that say which rows belong together, such as a day or a store."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from .._inputs.checks import check_index
from .._inputs.types import Indices, Mask
from .columns import is_missing


def label_array(labels: Any, name: str, count: int, index: Any = None) -> NDArray[Any]:
    """Return one label for each of `count` rows, which may have a pandas index."""
    # Without `object`, a list that mixes text and numbers would become all text.
    values = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    if values.shape != (count,):
        raise ValueError(
            f"{name} must hold one label for each of the {count} rows, got shape {values.shape}."
        )
    check_index(labels, name, index)
    if values.dtype.kind == "f" and (abs(values) >= 2**53).any():
        return np.array(list(labels), object)  # A missing id has made numpy round the others.
    return values


def missing_labels(values: NDArray[Any]) -> Mask:
    """Tell which labels are missing, in any library's spelling."""
    if values.dtype.kind != "O":
        return values != values
    return np.array([is_missing(value) for value in values.tolist()], bool)


def label_codes(
    labels: Any, name: str, count: int, index: Any = None, *, allow_missing: bool = False
) -> Indices:
    """Number the labels from 0, in the order in which pandas' `groupby` sorts them.

    Where they are allowed, rows with no label come last, each with a number of its own.
    """
    values = label_array(labels, name, count, index)
    missing = missing_labels(values)
    if missing.any() and not allow_missing:
        raise ValueError(
            f"{name} is missing in {missing.sum()} row(s), first at position {missing.argmax()}. "
            "Give those rows a label, or drop them."
        )
    # Categories with an order of their own, in pandas and in polars.
    series = nw.from_native(labels, series_only=True, pass_through=True)
    if hasattr(categorical := getattr(labels, "cat", labels), "categories"):
        values = np.asarray(categorical.codes)
    elif isinstance(series, nw.Series) and series.dtype == nw.Enum:
        values = np.asarray(labels.to_physical())
    codes = np.empty(count, np.intp)
    codes[~missing] = _ranks(values[~missing], name)
    codes[missing] = codes[~missing].max(initial=-1) + 1 + np.arange(missing.sum())
    return codes


def _ranks(values: NDArray[Any], name: str) -> Indices:
    if values.dtype.kind != "O":
        return np.unique(values, return_inverse=True)[1]
    items = values.tolist()
    try:
        distinct = sorted(set(items), key=lambda label: (isinstance(label, str), label))
    except TypeError as error:
        raise ValueError(f"The labels of {name} cannot be sorted: {error}.") from error
    codes = {label: code for code, label in enumerate(distinct)}
    return np.array([codes[item] for item in items], np.intp)


def group_columns(groups: Any) -> list[Any]:
    """Return the columns of `groups`, each in its own type. A vector is one column."""
    if getattr(groups, "nlevels", 1) > 1:  # A pandas MultiIndex.
        return [groups.get_level_values(level) for level in range(groups.nlevels)]
    frame = nw.from_native(groups, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return [column.to_native() for column in frame.iter_columns()]
    table = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    return list(table.T) if table.ndim == 2 and table.shape[1] else [groups]


def group_names(groups: Any) -> list[str] | None:
    """Return the names of the columns of `groups`, if it is a frame with several."""
    frame = nw.from_native(groups, eager_only=True, pass_through=True)
    several = isinstance(frame, nw.DataFrame) and len(frame.columns) > 1
    return [str(name) for name in frame.columns] if several else None


def group_codes(groups: Any, count: int, index: Any, *, allow_missing: bool) -> Indices:
    """Return the `label_codes` of each column of `groups`, (count, columns)."""
    columns = [
        label_codes(column, "groups", count, index, allow_missing=allow_missing)
        for column in group_columns(groups)
    ]
    return np.column_stack(columns)
