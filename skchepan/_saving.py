"""The saved format. A model is stored as dicts, lists and arrays, under a version number.

With no private classes in the file, the version is read before anything else can fail to load,
and a later format can migrate an earlier one as plain data.
"""

from typing import Any

from sklearn.base import BaseEstimator

from ._features import Encoder
from ._model import Form, Model

FORMAT_VERSION = 1
_VERSION_KEY = "_skchepan_format"


class SavedEstimator(BaseEstimator):
    """An estimator that keeps a `Model` in `_model` once it is fitted."""

    _model: Model

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__(), **{_VERSION_KEY: FORMAT_VERSION})
        if "_model" in state:
            model = self._model
            state["_model"] = vars(model) | {
                "form": vars(model.form),
                "encoder": vars(model.encoder),
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop(_VERSION_KEY)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This model was saved in format version {version}, newer than version "
                f"{FORMAT_VERSION}, the last that this skchepan can read. Upgrade skchepan."
            )
        if saved := state.get("_model"):
            parts = {"form": Form(**saved["form"]), "encoder": Encoder(**saved["encoder"])}
            state["_model"] = Model(**saved | parts)
        super().__setstate__(state)
