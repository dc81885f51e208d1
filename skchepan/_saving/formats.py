"""Format 6: dicts, lists and arrays under a version number, each part with its declared fields.

With no private classes in the file, the version is read before anything else can fail to load,
and a later format can migrate an earlier one as plain data.
"""

from typing import Any

from sklearn.base import BaseEstimator

from .._inputs.parts import from_plain, to_plain
from .._inputs.types import Table
from .._model.model import Model
from .._table.schema import check_columns
from .legacy import format_1, format_2, format_3, format_4, format_5

FORMAT_VERSION = 6
_VERSION_KEY = "_skchepan_format"
# Distributions of format 1 carried no version.
_FIRST_VERSION = 1


def write(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return an object's attributes as they are saved. Public ones are the user's, and stay."""
    state = {
        name: to_plain(value) if name[0] == "_" else value for name, value in attributes.items()
    }
    return state | {_VERSION_KEY: FORMAT_VERSION}


def read(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of an object saved in this format or an earlier one."""
    state = dict(state)
    version = state.pop(_VERSION_KEY, _FIRST_VERSION)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format version {version}, newer than version "
            f"{FORMAT_VERSION}, the last that this skchepan can read. Upgrade skchepan."
        )
    for older in (format_1, format_2, format_3, format_4, format_5)[version - 1 :]:
        state = older.migrate(state)
    return {name: from_plain(value) if name[0] == "_" else value for name, value in state.items()}


class SavedEstimator(BaseEstimator):
    """An estimator that keeps a `Model` in `_model` once it is fitted."""

    _model: Model
    #: The labels of X's columns, if they were not all text.
    _labels: list[str] | None = None

    def _arranged(self, X: Table) -> Table:
        return check_columns(self, X, self._model.encoder.labels, self._labels)

    def __getstate__(self) -> dict[str, Any]:
        return write(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(read(state))
