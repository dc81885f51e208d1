"""How often InSampleWarning fires on a model's own training rows, and on new rows."""

import warnings

import numpy as np
from harness import Bench
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sources import UCI, load

from skchepan import ChePANRegressor, InSampleWarning

bench = Bench.start(__file__, __doc__)
MODELS = {
    "full forest": RandomForestRegressor(bench.size(100, 5), random_state=0),
    "full tree": DecisionTreeRegressor(random_state=0),
    "XGBoost": bench.xgboost(),
    "HistGradientBoosting": HistGradientBoostingRegressor(max_iter=bench.size(100, 2)),
    "5 neighbours": make_pipeline(StandardScaler(), KNeighborsRegressor()),
    "depth-5 forest": RandomForestRegressor(bench.size(100, 5), max_depth=5, random_state=0),
    "ridge": make_pipeline(StandardScaler(), RidgeCV()),
}


def warns(black_box, X, y):
    with warnings.catch_warnings(record=True, action="always") as caught:
        # The check does not depend on the network, so one step will do.
        ChePANRegressor(black_box, max_iter=1, random_state=0).fit(X, y)
    return any(warning.category is InSampleWarning for warning in caught)


def measure(data, rows, model):
    X, y = load(bench.options.data, data)
    order = np.random.default_rng(rows).permutation(len(y))[: 2 * rows]
    own, new = ((X.iloc[part], y[part]) for part in np.array_split(order, 2))
    black_box = clone(MODELS[model]).fit(*own)
    own_error, new_error = (np.abs(y - black_box.predict(X)).mean() for X, y in (own, new))
    return {
        "caught": warns(black_box, *own),
        "false_alarms": warns(black_box, *new),
        "error_ratio": float(own_error / new_error),
    }


jobs = [
    {"data": data, "rows": rows, "model": model}
    for data in bench.size(UCI, UCI[:1])
    for rows in bench.size([100, 2000], [100])
    for model in MODELS
]
results = bench.run(measure, jobs)
table = results.groupby("model", sort=False).agg(
    trials=("caught", "size"),
    caught=("caught", "sum"),
    false_alarms=("false_alarms", "sum"),
    median_error_ratio=("error_ratio", "median"),
)
bench.report("The error ratio is training over new rows", table)
