"""Saving and loading an estimator."""

from typing import Any

from sklearn.base import BaseEstimator

from .._model.model import Model
from . import formats


class SavedEstimator(BaseEstimator):
    """An estimator that keeps a `Model` in `_model` once it is fitted."""

    _model: Model

    def __getstate__(self) -> dict[str, Any]:
        return formats.write(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(formats.read(state))
