"""Time and peak memory of `fit` on generated rows with 90 columns, up to Year-MSD's size.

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
        "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "steps": model.n_iter_,
        "coverage": metrics.picp(y, model.predict_interval(X)),
    }


def main():
    bench = Bench.start(__file__, __doc__, needs_data=False)

    def measure(rows):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(fit, bench, rows).result()

    sizes = bench.size([50_000, 150_000, 515_345], [200])
    bench.report("Fitted XGBoost", bench.run(measure, [{"rows": rows} for rows in sizes]))


if __name__ == "__main__":
    main()
