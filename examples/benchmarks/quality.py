"""Quality and time against other libraries, as ratios to plain conformal around XGBoost.

Every method's quantiles are sorted, and clipped at 0 where the target cannot be negative.
"""

from time import perf_counter

import numpy as np
from harness import Bench
from peers import LEVELS, PEERS, hold_out
from scipy.stats import gmean
from sources import TABLES, UCI, load_split

from skchepan import ChePANRegressor, metrics

OURS = {"mean": "mean", "median": "median", "none": None, "held-out": "mean"}
SMALL = [*UCI[:5], "vancouver", "ames"]
bench = Bench.start(__file__, __doc__, sets=[*UCI, *TABLES])


def fit_ours(method, X, y, low):
    black_box = bench.xgboost()
    if method == "held-out":
        X_fit, X, y_fit, y = hold_out(X, y)
        black_box.fit(X_fit, y_fit)
    model = ChePANRegressor(
        black_box, statistic=OURS[method], bounds=(low, None), **bench.network()
    )
    model.fit(X, y)
    return lambda X: model.predict_quantiles(X, LEVELS)


def measure(data, split, method):
    X, y, X_test, y_test = load_split(bench.options.data, data, split)
    low, start = 0 if data in TABLES else -np.inf, perf_counter()
    predict = fit_ours(method, X, y, low) if method in OURS else PEERS[method](bench, X, y)
    fitted = perf_counter()
    quantiles = np.sort(predict(X_test)).clip(low)
    return {
        "fit_seconds": fitted - start,
        "predict_seconds": perf_counter() - fitted,
        "crps": metrics.crps(y_test, quantiles, LEVELS),
        "winkler": metrics.interval_score(y_test, quantiles[:, [0, -1]], 0.95),
        "coverage": metrics.picp(y_test, quantiles[:, [0, -1]]),
    }


jobs = [
    {"data": data, "split": split, "method": method}
    for data in bench.size(bench.options.sets, ["ames"])
    for split in range(bench.size(3 if data in SMALL else 1, 1))
    for method in [*OURS, *PEERS]
]
means = (
    bench.run(measure, jobs).groupby(["data", "method"], sort=False).mean().drop(columns="split")
)
for score in ("crps", "winkler"):
    means[score] = means[score].div(means[score].xs("conformal", level="method"), level="data")
for score in ("crps", "winkler", "coverage"):
    bench.report(score, means[score].unstack(sort=False))
overall = means.groupby("method", sort=False).agg(
    crps=("crps", gmean),
    winkler=("winkler", gmean),
    worst_crps=("crps", "max"),
    coverage=("coverage", "mean"),
    lowest_coverage=("coverage", "min"),
    fit_seconds=("fit_seconds", "sum"),
    predict_seconds=("predict_seconds", "sum"),
)
bench.report("Overall", overall)
