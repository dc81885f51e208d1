"""Intervals for a year's visits to the doctor, around a fitted random forest and XGBoost.

The table is from the RAND Health Insurance Experiment. It is in the public domain, and comes with
statsmodels. Most people go seldom and a few very often, so one margin cannot suit them all.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
from statsmodels.datasets import randhie
from xgboost import XGBRegressor

from skchepan import ChePANRegressor, diagnostics, metrics
from skchepan.plot import FanChartDisplay

LEVELS = (np.arange(100) + 0.5) / 100


def print_scores(name, y, intervals, quantiles):
    score, crps = metrics.interval_score(y, intervals, 0.9), metrics.crps(y, quantiles, LEVELS)
    print(
        f"{name:34}{metrics.picp(y, intervals):12.1%}{metrics.mpiw(intervals):8.1f}"
        f"{score:17.2f}{crps:8.3f}"
    )


X = randhie.load_pandas().data
y = X.pop("mdvis")
X_train, X_rest, y_train, y_rest = train_test_split(X, y, train_size=0.6, random_state=0)
X_spare, X_test, y_spare, y_test = train_test_split(X_rest, y_rest, train_size=0.5, random_state=0)
black_boxes = {
    "RandomForest": RandomForestRegressor(min_samples_leaf=20, random_state=0),
    "XGBoost": XGBRegressor(objective="count:poisson"),
}

figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
print(f"{'':34}90% coverage   width   interval score    CRPS")
for ax, (name, black_box) in zip(axes, black_boxes.items(), strict=True):
    prediction = black_box.fit(X_train, y_train).predict(X_test)
    model = ChePANRegressor(black_box, random_state=0).fit(X_spare, y_spare)
    assert np.array_equal(model.predict(X_test), prediction)
    intervals = model.predict_interval(X_test, coverage=0.9)
    print_scores(f"{name} + skchepan", y_test, intervals, model.predict_quantiles(X_test, LEVELS))

    # Plain conformal adds the same margins to every prediction. Visits cannot be negative.
    residuals = y_spare - black_box.predict(X_spare)
    plain = [
        (prediction[:, None] + np.quantile(residuals, levels)).clip(0)
        for levels in ([0.05, 0.95], LEVELS)
    ]
    print_scores(f"{name} + plain conformal", y_test, *plain)

    FanChartDisplay.from_estimator(model, X_test, y_test, ax=ax)
    ax.set(title=name, ylabel="Visits in a year", ylim=(-1, 40))
figure.savefig("quickstart.png")
print("Lower scores are better. An interval of counts holds both its ends, so it covers more.")
print("Saved quickstart.png")
print(f"\n{diagnostics.summary(model)}")
print(f"\n{name}: {diagnostics.report(model, X_test, y_test)}")
