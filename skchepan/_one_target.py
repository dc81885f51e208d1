"""One target of a black box that has several. Saved files name it, so it must stay importable."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from ._inputs.types import Floats, Table


class OneTarget(RegressorMixin, BaseEstimator):
    """Predicts one column of what `estimator` does.

    While a `JointRegressor` is fitted, `shared` holds all the targets as "Y", and the black box's
    fits by their rows. Cross-fitting then trains each once, for all targets.
    """

    def __init__(
        self, estimator: Any, column: int, is_trained: bool, shared: dict[Any, Any]
    ) -> None:
        self.estimator, self.column = estimator, column
        self.is_trained, self.shared = is_trained, shared

    def fit(self, X: Table, y: Any, **params: Any) -> Self:
        """Train the black box on this target alone, as a copy is once the others are gone."""
        self.estimator.fit(X, np.asarray(y)[:, None], **params)
        self.column, self.is_trained = 0, True
        return self

    def predict(self, X: Table) -> Floats:
        """Return this target's predictions."""
        if not self.is_trained:
            raise NotFittedError("The estimator is not fitted.")
        # The first is a native XGBoost booster's.
        predict = getattr(self.estimator, "inplace_predict", self.estimator.predict)
        table = np.asarray(predict(X))
        table = table.reshape(len(table), -1)
        if self.column >= table.shape[1]:
            raise ValueError(f"The estimator predicts {table.shape[1]} target(s), and y has more.")
        return table[:, self.column]

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_trained
