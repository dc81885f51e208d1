"""How often diagnostics.report accuses a sound model, and names a segment whose noise has doubled.

Every model is really fitted, and is then judged on many fresh samples.
"""

import time

import numpy as np
import pandas as pd
from harness import Bench
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline

from skchepan import ChePANRegressor
from skchepan.diagnostics import report

bench = Bench.start(__file__, __doc__, needs_data=False)
TOWNS = ["Ayr", "Bath", "Cork", "Derby", "Ely", "Fife", "Goole", "Hull"]
LINEAR, FOREST = LinearRegression(), RandomForestRegressor(30, min_samples_leaf=20, random_state=0)
# Each case's kind of target, black box, training rows and settings.
CASES = {
    "constant noise": ("constant", LINEAR, 2000, {}),
    "varying noise": ("varying", LINEAR, 2000, {}),
    "300 training rows": ("varying", LINEAR, 300, {}),
    "forest": ("varying", FOREST, 2000, {}),
    "conformalized": ("varying", LINEAR, 1000, {}),
    "skewed, median": ("skewed", LINEAR, 2000, {"statistic": "median"}),
    "counts": ("counts", PoissonRegressor(alpha=0), 2000, {"bounds": (0, None)}),
    "70% zeros": ("zeros", LINEAR, 2000, {"bounds": (0, None)}),
    "70% zeros, conformalized": ("zeros", LINEAR, 2000, {"bounds": (0, None)}),
    "clusters of 25": ("clusters", LINEAR, 5000, {}),
    "40% censored": ("censored", LINEAR, 2000, {}),
}
# What the finding must say, and the rows whose noise is doubled.
SEGMENTS = {
    "town = 'Cork'": lambda X: X["town"] == "Cork",
    "z > ": lambda X: X["z"] > 0.85,
    "age is missing": lambda X: X["age"].isna(),
}


def sample(kind, count, rng, loud=None):
    """Return X, y, and the groups or the censoring as arguments, if there are any."""
    X = pd.DataFrame(rng.uniform(size=(count, 4)), columns=["x", "spread", "z", "age"])
    X["age"] = X["age"].mask(rng.uniform(size=count) < 0.1)
    groups = np.arange(count) // (25 if kind == "clusters" else 1)
    X["town"] = pd.Categorical(rng.choice(TOWNS, count)[groups], TOWNS)
    x, scale = X["x"].to_numpy(), 0.2 + X["spread"].to_numpy()
    noise = rng.normal(size=count) * (1 if loud is None else 1 + loud(X).to_numpy())
    y = {
        "constant": 3 * x + noise,
        "varying": 3 * x + scale * noise,
        "censored": 3 * x + scale * noise,
        "skewed": 3 * x + scale * (np.exp(noise / 2) - 1) * 2,
        "counts": rng.poisson(np.exp(2 * x - 0.5)),
        "zeros": (rng.uniform(size=count) < 0.1 + 0.4 * x) * np.exp(noise / 2),
        "clusters": 3 * x + noise + rng.normal(size=count)[groups],
    }[kind]
    if kind == "censored":
        limits = rng.uniform(-1, 5, count)
        return X, np.minimum(y, limits), {"censored": y > limits}
    return X, y, {"groups": groups} if kind == "clusters" else {}


def measure(case, run):
    kind, black_box, rows, settings = CASES[case]
    rng, repeats = np.random.default_rng(run), bench.size(10, 1)
    numbers = make_column_transformer(("passthrough", ["x", "spread", "z"]))
    model = ChePANRegressor(make_pipeline(numbers, black_box), **settings, **bench.network(run))
    X, y, arguments = sample(kind, bench.size(rows, 100), rng)
    model.fit(X, y, **arguments)
    if "conformalized" in case:
        model.conformalize(*sample(kind, 500, rng)[:2])

    def findings(count, loud=None):
        X, y, arguments = sample(kind, count, rng, loud)
        text = " ".join(report(model, X, y, **arguments).findings)
        if text and loud is None:
            print(f"{case}, run {run}, {count} rows: {text}")
        return text

    row = {}
    for count in bench.size([100, 500, 2000], [100]):
        row[f"alarm_{count}"] = np.mean([bool(findings(count)) for _ in range(repeats)])
    start = time.process_time()
    row["alarm_100000"] = float(bool(findings(bench.size(100_000, 100))))
    row["seconds"] = time.process_time() - start
    if case in ("constant noise", "forest", "conformalized", "clusters of 25"):
        for name, loud in SEGMENTS.items():
            row[name] = np.mean([name in findings(2000, loud) for _ in range(repeats)])
    return row


jobs = [
    {"case": case, "run": run}
    for case in bench.size(CASES, ["constant noise"])
    for run in range(bench.size(3, 1))
]
table = bench.run(measure, jobs).groupby("case", sort=False).mean().drop(columns="run")
bench.report("Shares of reports with any finding, by rows, and that name each segment", table)
