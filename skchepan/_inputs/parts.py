"""Declaring what is saved of an object, so that files hold plain data and no private classes."""

from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

KIND = "__part__"
#: Each kind of saved part: its class, and the fields that are written.
PARTS: dict[str, tuple[type, tuple[str, ...]]] = {}
_KINDS: dict[type, str] = {}


def saved_as(kind: str, *fields: str) -> Callable[[Class], Class]:
    """Save a class under a lasting name, as these attributes, which its constructor must take."""

    def declare(cls: Class) -> Class:
        PARTS[kind], _KINDS[cls] = (cls, fields), kind
        return cls

    return declare


def to_plain(value: Any) -> Any:
    """Turn declared parts, at any depth, into dicts. Other objects are the user's, and stay."""
    if kind := _KINDS.get(type(value)):
        return {KIND: kind} | {name: to_plain(getattr(value, name)) for name in PARTS[kind][1]}
    return [to_plain(item) for item in value] if type(value) is list else value


def from_plain(value: Any) -> Any:
    """Undo `to_plain`."""
    if type(value) is dict and KIND in value:
        fields = {name: from_plain(item) for name, item in value.items() if name != KIND}
        return PARTS[value[KIND]][0](**fields)
    return [from_plain(item) for item in value] if type(value) is list else value
