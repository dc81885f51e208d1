"""The paper's 80/10/10 protocol, for room prices and Year-MSD.

Our models choose their own validation rows, so they are fitted on the first two parts together.
"""

import numpy as np
from harness import distribution_scores, mean_and_sd
from systems import WRAPPERS, Remembered


def compare(bench, load, names, runs):
    """Report N, LP and ChePAN. `load(name, seed)` gives X, y and the rows of the three parts."""

    def measure(data, run, point, model):
        X, y, (*known, test) = load(data, run)
        rows = np.concatenate(known)
        estimator = Remembered(bench.xgboost()) if point == "XGBoost" else "network"
        bounds = {"bounds": (0, None)} if model == "ChePAN" else {}
        fitted = WRAPPERS[model](estimator, **bounds, **bench.network(run))
        return distribution_scores(fitted.fit(X.iloc[rows], y[rows]), X.iloc[test], y[test])

    jobs = [
        {"data": data, "run": run, "point": point, "model": model}
        for data in names
        for run in range(bench.size(runs, 1))
        for point in ("XGBoost", "network")
        for model in WRAPPERS
    ]
    columns = ["quantile_loss", "picp", "mpiw", "calibration_error"]
    table = mean_and_sd(bench.run(measure, jobs), ["data", "point", "model"], columns)
    bench.report("Test rows", table)
