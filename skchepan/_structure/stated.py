"""Reading the parameters `time` and `entities`, which name columns of X."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from .._inputs.types import Table
from .._table import columns


@dataclass(frozen=True)
class Stated:
    """The positions of the columns. A list is empty if there is none, and None under "auto"."""

    time: list[int] | None = None
    entities: list[list[int]] | None = None

    @classmethod
    def of(cls, X: Table, time: Any, entities: Any) -> "Stated":
        """Find the columns, or name the one that X lacks."""
        table = columns.readable(X)

        def positions(given: Any, name: str) -> list[int]:
            return [_position(table, each, name) for each in _listed(given)]

        stated = cls(
            None if _is_auto(time) else positions(time, "time"),
            None
            if _is_auto(entities)
            else [positions(each, "entities") for each in _listed(entities)],
        )
        if [] in (stated.entities or ()):
            raise ValueError("entities holds an empty list. Each entity needs a column.")
        return stated

    @property
    def positions(self) -> list[int]:
        """All the columns that are named."""
        return sorted({*(self.time or ()), *(j for each in self.entities or () for j in each)})


def _is_auto(given: Any) -> bool:
    return isinstance(given, str) and given == "auto"


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)


def _position(table: Any, column: Any, name: str) -> int:
    labels, width = list(getattr(table, "columns", ())), table.shape[1]
    is_whole = isinstance(column, Integral) and not isinstance(column, bool)
    if (is_whole or isinstance(column, str)) and column in labels:
        return labels.index(column)
    if is_whole and -width <= column < width:
        return int(column) % width
    cure = (
        "Name a column of X, or give its position."
        if labels
        else f"X has {width} columns and no names, so give a position. Pipeline steps keep the "
        "names after set_output(transform='pandas')."
    )
    raise ValueError(f"{name} names the column {column!r}, which X lacks. {cure}")
