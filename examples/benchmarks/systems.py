"""The paper's systems, by the names that the tables use."""

from functools import partial
from typing import ClassVar

import joblib
from sklearn.base import BaseEstimator, RegressorMixin, clone

from skchepan import ChePANRegressor
from skchepan.baselines import LaplaceRegressor, NormalRegressor

WRAPPERS = {
    "N": NormalRegressor,
    "LP": LaplaceRegressor,
    "ChePAN": partial(ChePANRegressor, statistic="mean"),
}
ANCHORED = {f"ChePAN {s}": partial(ChePANRegressor, statistic=s) for s in ("median", "q0", "q1")}


class Remembered(RegressorMixin, BaseEstimator):
    """A black box that reuses its latest fits, so that wrappers with the same folds share them."""

    _fits: ClassVar[dict] = {}

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        key = joblib.hash((self.estimator, X.to_numpy(), y))
        if key not in self._fits:
            self._fits[key] = clone(self.estimator).fit(X, y)
        self.estimator_ = self._fits[key]
        if len(self._fits) > 12:
            del self._fits[next(iter(self._fits))]
        return self

    def predict(self, X):
        return self.estimator_.predict(X)
