"""Reading times as a local clock shows them, since daily and weekly cycles follow that clock."""

import datetime
import re
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from . import columns

#: An IANA name, a fixed offset from UTC in seconds, or None if there is neither.
Zone: TypeAlias = str | float | None


def zones_of(table: Any, position: int, values: NDArray[Any]) -> list[Zone]:
    """Return the distinct zones of a column of times."""
    if values.dtype.kind != "M":
        cells = [columns.parsed(cell) for cell in values.tolist() if not columns.is_missing(cell)]
    elif columns.time_zone(table, position, values):
        # A datetime dtype has one zone, which any cell shows.
        cells = _series(table, position).drop_nulls().head(1).to_list()
    else:
        cells = []
    own = [getattr(cell, "tzinfo", None) for cell in cells if not isinstance(cell, str)]
    distinct = {id(zone): zone for zone in own}  # Not every tzinfo can be hashed.
    return sorted(set(map(_saved_form, distinct.values())), key=str) or [None]


def local_times(
    table: Any, position: int, values: NDArray[Any], zones: list[Zone]
) -> NDArray[np.datetime64]:
    """Return times in the one zone that `fit` saw, or else each in its own."""
    zone = zones[0] if len(zones) == 1 else None
    if values.dtype.kind != "M":
        target = None if zone is None else _tzinfo(zone)
        clocks = (_clock(columns.parsed(cell), target) for cell in values.tolist())
        return columns.as_instants(np.fromiter(clocks, object, len(values)))
    if columns.time_zone(table, position, values) is None:
        return values
    if isinstance(zone, float):
        return values + np.timedelta64(int(zone), "s")
    times = _series(table, position)
    times = times if zone is None else times.dt.convert_time_zone(zone)
    return np.asarray(times.dt.replace_time_zone(None).to_numpy())


def _series(table: Any, position: int) -> Any:
    return table.get_column(table.columns[position])


def _clock(cell: Any, zone: datetime.tzinfo | None) -> Any:
    if getattr(cell, "tzinfo", None) is None:
        return cell
    return (cell if zone is None else cell.astimezone(zone)).replace(tzinfo=None)


def _tzinfo(zone: str | float) -> datetime.tzinfo:
    if isinstance(zone, str):
        return ZoneInfo(zone)
    return datetime.timezone(datetime.timedelta(seconds=zone))


def _saved_form(zone: datetime.tzinfo | None) -> Zone:
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:
        return offset.total_seconds()
    # zoneinfo and pytz print as the name, and dateutil as the path of the zone's file.
    name = re.sub(r"^tzfile\('(.*zoneinfo/)?(.*)'\)$", r"\2", str(zone))
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError):
        return None
