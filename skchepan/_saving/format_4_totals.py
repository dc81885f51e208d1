"""Migrating the copula and the drift of format 4 to format 5."""

from collections.abc import Callable

from .migration import State

MIGRATIONS: dict[str, Callable[[State], State]] = {}
