"""
Why is this interval wide?
==========================

scikit-learn's inspection tools explain whatever ``predict`` returns. Give them a regressor that
returns the interval's width, and they explain the uncertainty instead of the prediction.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import LinearRegression

from skchepan import ChePANRegressor


class Width(RegressorMixin, BaseEstimator):
    def __init__(self, model):
        self.model = model

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def predict(self, X):
        lower, upper = self.model.predict_interval(X, coverage=0.9).T
        return upper - lower


# Distance sets a delivery's time, but the traffic and the parcels set how sure it is.
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(size=(3000, 3)) * [20, 1, 10], columns=["km", "traffic", "parcels"])
spread = 1 + 6 * X["traffic"] ** 2 + 0.2 * X["parcels"]
minutes = 30 + 3 * X["km"] + rng.normal(0, spread)
model = ChePANRegressor(LinearRegression(), random_state=0).fit(X, minutes)

# %%
# Shuffling a column changes the widths only if they depend on it. No outcomes are needed.

rows = X[:300]
width = Width(model).fit(rows)
change = permutation_importance(
    width, rows, width.predict(rows), scoring="neg_mean_absolute_error", random_state=0
)
for column, size in zip(X, change.importances_mean, strict=True):
    print(f"Shuffling {column} changes the width by {size:.1f} minutes")

_, ax = plt.subplots(figsize=(9, 3), layout="constrained")
display = PartialDependenceDisplay.from_estimator(width, rows, list(X), grid_resolution=20, ax=ax)
display.axes_[0, 0].set_ylabel("Width of the 90% interval")
plt.show()
