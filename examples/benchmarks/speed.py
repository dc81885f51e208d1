"""Time and memory on Protein: XGBoost is fitted on 20,000 rows, and the wrapper on 21,157 more.

Each time is a median over repeats that alternate with the yardstick. Run it on an idle machine.
It uses every core unless OMP_NUM_THREADS says otherwise.
"""

import tracemalloc
from time import perf_counter

import numpy as np
from harness import MIDPOINTS, Bench
from peers import booster
from sources import load_split

from skchepan import ChePANRegressor

bench = Bench.start(__file__, __doc__)
X, y, X_test, _ = load_split(bench.options.data, "protein", 0)
cut = bench.size(20_000, 100)
black_box = bench.xgboost().fit(X[:cut], y[:cut])
X, y = X[cut:], y[cut:]
models = {
    bounded: ChePANRegressor(
        black_box, bounds=(0, None) if bounded else None, **bench.network()
    ).fit(X, y)
    for bounded in (False, True)
}


def side_by_side(ours, yardstick, repeats):
    times = np.empty((bench.size(repeats, 1), 2))
    for row in times:
        for side, function in enumerate([ours, yardstick]):
            start = perf_counter()
            function()
            row[side] = perf_counter() - start
    seconds, other = np.median(times, axis=0)
    return {"seconds": seconds, "yardstick_seconds": other, "ratio": seconds / other}


def fit_boosters():
    for level in np.linspace(0.025, 0.975, 13):
        booster(bench, alpha=level, n_estimators=bench.size(500, 2)).fit(X, y)


def extra_megabytes(function):
    tracemalloc.start()
    result = function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - result.nbytes) / 1e6


def measure(task, rows, bounded):
    model = models[bounded]
    if task == "fit":
        return side_by_side(lambda: model.fit(X, y), fit_boosters, 3)
    new = X_test.sample(bench.size(rows, min(rows, 100)), replace=True, random_state=0)
    if task == "memory":
        return {"extra_mb": extra_megabytes(lambda: model.predict_quantiles(new, MIDPOINTS))}
    if task == "cdf":
        distribution, start = model.predict_distribution(new), perf_counter()
        distribution.cdf(5.0)
        seconds = perf_counter() - start
        return {"seconds": seconds, "extra_mb": extra_megabytes(lambda: distribution.cdf(5.0))}
    return side_by_side(
        lambda: model.predict_quantiles(new, MIDPOINTS),
        lambda: black_box.predict(new),
        300 if rows == 1 else 5,
    )


tasks = [("fit", len(y)), ("quantiles", 200_000), ("quantiles", 1)]
tasks += [("memory", 250_000), ("memory", 1_000_000), ("cdf", 1_000_000)]
jobs = [{"task": task, "rows": rows, "bounded": False} for task, rows in tasks]
jobs += [job | {"bounded": True} for job in jobs[:3]]
rows = bench.run(measure, jobs)
bench.report("Yardsticks: 13 LightGBM models for fit, XGBoost's predict for quantiles", rows)
