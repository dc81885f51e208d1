"""Time and peak memory of `fit` on generated rows with 90 columns, up to Year-MSD's size.

It also fits an unfitted XGBoost to panels of 250 periods, up to a million rows.
Each size runs in a fresh process, so the figures include importing torch. Linux only.
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter

import numpy as np
from harness import Bench

from skchepan import ChePANRegressor, metrics


def generate(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 90))
    noise = np.exp(0.5 * X[:, 3]) * (rng.gamma(2, size=n) - 2)
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 4] + noise


def fit(bench, rows):
    black_box = bench.xgboost().fit(*generate(bench.size(10_000, 100), seed=0))
    data = generate(rows, seed=1)
    start = perf_counter()
    model = ChePANRegressor(black_box, **bench.network()).fit(*data)
    seconds, (X, y) = perf_counter() - start, generate(10_000, seed=2)
    return {
        "seconds": seconds,
        "peak_gb": peak_gb(),
        "steps": model.n_iter_,
        "coverage": metrics.picp(y, model.predict_interval(X)),
    }


def fit_panel(bench, rows):
    rng, (period, series) = np.random.default_rng(0), np.divmod(np.arange(rows), rows // 250)
    y = rng.normal(size=(250, rows // 250)).cumsum(axis=0).ravel()
    X = np.column_stack([series, period, y + rng.normal(0, 2, rows)])
    black_box, start = bench.xgboost().set_params(n_estimators=bench.size(50, 2)), perf_counter()
    ChePANRegressor(black_box, time=1, entities=0, **bench.network()).fit(X, y)
    return {"seconds": perf_counter() - start, "peak_gb": peak_gb()}


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main():
    bench = Bench.start(__file__, __doc__, needs_data=False, tables=["wide", "panel"])
    sizes = {
        "wide": bench.size([50_000, 150_000, 515_345], [200]),
        "panel": bench.size([62_500, 250_000, 1_000_000], []),
    }

    def measure(table, rows):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(fit if table == "wide" else fit_panel, bench, rows).result()

    jobs = [
        {"table": table, "rows": rows} for table in bench.options.tables for rows in sizes[table]
    ]
    bench.report("Around XGBoost", bench.run(measure, jobs))


if __name__ == "__main__":
    main()
