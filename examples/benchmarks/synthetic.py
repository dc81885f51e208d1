"""The paper's synthetic experiment: ten fresh draws, each with 1,900 rows to fit and to test."""

import matplotlib.pyplot as plt
from harness import MIDPOINTS, Bench, distribution_scores, mean_and_sd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
from systems import ANCHORED, WRAPPERS

from skchepan import metrics
from skchepan.baselines import CCNRegressor
from skchepan.datasets import heterogeneous_quantiles, make_heterogeneous
from skchepan.plot import CalibrationDisplay, FanChartDisplay

MODELS = WRAPPERS | ANCHORED | {"CCN": CCNRegressor}
SYSTEMS = [(point, model) for point in ("forest", "XGBoost", "network") for model in WRAPPERS]
SYSTEMS += [("network", model) for model in (*ANCHORED, "CCN")]
bench = Bench.start(__file__, __doc__, needs_data=False)


def fit(point, model, run):
    data = make_heterogeneous(bench.size(3800, 100), random_state=run)
    X, X_test, y, y_test = train_test_split(*data, test_size=0.5, shuffle=False)
    estimator = {
        "forest": RandomForestRegressor(bench.size(100, 3), max_depth=5, random_state=run),
        "XGBoost": bench.xgboost(),
        "network": "network",
    }[point]
    return MODELS[model](estimator, **bench.network(run)).fit(X, y), X_test, y_test


def measure(point, model, run):
    fitted, X, y = fit(point, model, run)
    scores = distribution_scores(fitted, X, y)
    truth = metrics.pinball_loss(y, heterogeneous_quantiles(X, MIDPOINTS), MIDPOINTS)
    return scores | {"crps_over_truth": scores["quantile_loss"] / truth}


def draw():
    fans, axes = plt.subplots(2, 2, figsize=(11, 6.5), sharex=True, layout="constrained")
    for ax, model in zip(axes.flat, ["ChePAN", *ANCHORED], strict=True):
        FanChartDisplay.from_estimator(*fit("network", model, 0), ax=ax)
        ax.set(title=f"Learnt {model.removeprefix('ChePAN').strip() or 'mean'}", xlabel="x")
    fans.savefig(bench.options.results / "statistics.png")
    curves, axes = plt.subplots(1, 2, figsize=(9, 4.3), layout="constrained")
    for ax, point in zip(axes, ["forest", "network"], strict=True):
        for model in WRAPPERS:
            CalibrationDisplay.from_estimator(*fit(point, model, 0), name=model, ax=ax)
        ax.set_title(f"Around the {point}")
    curves.savefig(bench.options.results / "calibration.png")


jobs = [
    {"point": point, "model": model, "run": run}
    for point, model in SYSTEMS
    for run in range(bench.size(10, 1))
]
columns = ["quantile_loss", "crps_over_truth", "picp", "calibration_error", "crossed"]
bench.report("Synthetic set", mean_and_sd(bench.run(measure, jobs), ["point", "model"], columns))
draw()
