"""Quality and time against other libraries, as ratios to plain conformal around XGBoost.

Every method's quantiles are sorted, and clipped at 0 where the target cannot be negative.
"""

from time import perf_counter

import numpy as np
from harness import Bench
from peers import CRPS_LEVELS, LEVELS, PEERS, hold_out
from scipy.stats import gmean
from sources import TABLES, UCI, load_split

from skchepan import ChePANRegressor, metrics

OURS = {
    "default": {},
    "mean": {"statistic": "mean"},
    "neighbours": {"n_neighbors": 8},
    "held-out": {},
}
COVERAGES = (50, 80, 95, 99)
SMALL = [*UCI[:5], "vancouver", "ames"]
ON_A_GRID = ["wine", "naval", "visits"]
bench = Bench.start(__file__, __doc__, sets=[*UCI, *TABLES], methods=[*OURS, *PEERS])


def fit_ours(method, X, y, low):
    black_box = bench.xgboost()
    if method == "held-out":
        X_fit, X, y_fit, y = hold_out(X, y)
        black_box.fit(X_fit, y_fit)
    model = ChePANRegressor(black_box, bounds=(low, None), **OURS[method], **bench.network())
    model.fit(X, y)

    def predict(X):
        return model.predict_quantiles(X, LEVELS)

    predict.logpdf = lambda X, y: model.predict_distribution(X).logpdf(y)
    return predict


def measure(data, split, method):
    X, y, X_test, y_test = load_split(bench.options.data, data, split)
    low, start = 0 if data in TABLES else -np.inf, perf_counter()
    predict = fit_ours(method, X, y, low) if method in OURS else PEERS[method](bench, X, y)
    fitted = perf_counter()
    quantiles = np.sort(predict(X_test)).clip(low)
    seconds = {"fit_seconds": fitted - start, "predict_seconds": perf_counter() - fitted}

    def at(levels):
        return quantiles[:, LEVELS.searchsorted(np.round(levels, 3))]

    intervals = {c: at([0.5 - c / 200, 0.5 + c / 200]) for c in COVERAGES}
    return seconds | {
        "crps": metrics.crps(y_test, at(CRPS_LEVELS), CRPS_LEVELS),
        "winkler": metrics.interval_score(y_test, intervals[95], 0.95),
        "log_score": -predict.logpdf(X_test, y_test).mean()
        if hasattr(predict, "logpdf")
        else np.nan,
        **{f"cover_{c}": metrics.picp(y_test, ends) for c, ends in intervals.items()},
    }


jobs = [
    {"data": data, "split": split, "method": method}
    for data in bench.size(bench.options.sets, ["ames"])
    for split in range(bench.size(3 if data in SMALL else 1, 1))
    for method in bench.options.methods
]
means = (
    bench.run(measure, jobs).groupby(["data", "method"], sort=False).mean().drop(columns="split")
)
for score in ("crps", "winkler"):
    means[score] = means[score].div(means[score].xs("conformal", level="method"), level="data")
for score in ("crps", "winkler", "log_score", *(f"cover_{c}" for c in COVERAGES)):
    bench.report(score, means[score].unstack(sort=False).dropna(axis=1))
# Naval is almost free of noise, and its ratios would carry the mean.
noisy = means.drop("naval", level="data", errors="ignore")
overall = noisy.groupby("method", sort=False).agg(
    crps=("crps", gmean),
    winkler=("winkler", gmean),
    median_crps=("crps", "median"),
    median_winkler=("winkler", "median"),
    worst_crps=("crps", "max"),
    lowest_95=("cover_95", "min"),
    fit_seconds=("fit_seconds", "sum"),
    predict_seconds=("predict_seconds", "sum"),
)
bench.report("Overall, without Naval", overall)
# An interval on a grid holds whole cells, so it covers more than its level.
continuous = means.drop(ON_A_GRID, level="data", errors="ignore").filter(like="cover_")
bench.report("Coverage of continuous targets", continuous.groupby("method", sort=False).mean())
