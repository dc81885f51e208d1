"""The point predictor that `estimator="network"` learns."""

from typing import Any

from sklearn.base import RegressorMixin

from ._inputs.types import Floats, Table
from ._model.model import Model
from ._saving.formats import SavedEstimator


class LearntRegressor(RegressorMixin, SavedEstimator):
    """The learnt β, as a fitted regressor that predicts without torch."""

    @classmethod
    def of(cls, model: Model, schema: dict[str, Any]) -> "LearntRegressor":
        """Return the predictor of a model that has a point network."""
        predictor = cls()
        predictor.__dict__.update(schema, _model=model)
        return predictor

    def fit(self, X: Table, y: Any) -> "LearntRegressor":
        """Refuse: β is only ever learnt together with φ."""
        raise TypeError("This predictor cannot be refitted. Fit a model with estimator='network'.")

    def predict(self, X: Table) -> Floats:
        """Return β for each row."""
        self._arranged(X)
        return self._model.learnt_prediction(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")
