"""Rewriting the parts of a saved state while they are still plain data."""

from collections.abc import Callable, Mapping
from typing import Any

from ..._inputs.parts import KIND

State = dict[str, Any]


def migrate_parts(state: State, migrations: Mapping[str, Callable[[State], State]]) -> State:
    """Apply to each part the migration of its kind, if any, after those of its own parts."""

    def migrated(value: Any) -> Any:
        if type(value) is list:
            return [migrated(item) for item in value]
        if type(value) is not dict or KIND not in value:
            return value
        part = {name: migrated(item) for name, item in value.items()}
        return migrations[part[KIND]](part) if part[KIND] in migrations else part

    # Public attributes are the user's, and hold no parts.
    return {name: migrated(value) if name[0] == "_" else value for name, value in state.items()}
