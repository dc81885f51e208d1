"""Totals: what they cost, how exact the simulation is, and whether a very large one covers.

The rows are generated, in groups of ten whose errors have a correlation of 0.3.
"""

import time
import tracemalloc
from functools import cache
from unittest.mock import patch

import numpy as np
from harness import Bench
from scipy import stats
from sklearn.linear_model import PoissonRegressor

from skchepan import ChePANRegressor
from skchepan._totals.learning import learn_copula

# Each kind of target, from its mean and a standard normal score.
KINDS = {
    "plain": lambda mean, z: mean + 20 + z,
    "zeros": lambda mean, z: (z > 0.5) * mean * np.exp(z),
    "counts": lambda mean, z: stats.poisson(mean).ppf(stats.norm.cdf(z)),
}
LEVELS = np.arange(1, 100) / 100
bench = Bench.start(__file__, __doc__, needs_data=False, kinds=KINDS)


def table(kind, count, rng, correlation=0.3):
    X, group = rng.uniform(size=(count, 3)), np.arange(count) // 10
    z = np.sqrt(correlation) * rng.normal(size=count)[group]
    z += np.sqrt(1 - correlation) * rng.normal(size=count)
    return X, KINDS[kind](np.exp(2 * X[:, 0]), z), group


@cache
def fitted(kind, count):
    """Return a model, and the time spent on the copula over that of the rest of `fit`."""
    rng, spent = np.random.default_rng(0), []

    def timed(*arguments):
        began, copula = time.process_time(), learn_copula(*arguments)
        spent.append(time.process_time() - began)
        return copula

    black_box = PoissonRegressor(alpha=0).fit(*table(kind, count, rng)[:2])
    (X, y, group), began = table(kind, count, rng), time.process_time()
    with patch("skchepan._estimator.base.learn_copula", timed):
        model = ChePANRegressor(black_box, **bench.network()).fit(X, y, groups=group)
    return model, spent[0] / (time.process_time() - began - spent[0])


def cost_in_fit(kind, rows):
    fitted(kind, 100)  # The first fit also imports torch.
    model, share = fitted(kind, rows)
    return {"added_time": share, "correlation": model.group_correlation_}


def cost_of_sum(kind, rows, totals):
    X, _, group = table(kind, rows, np.random.default_rng(1))
    new, by = fitted(kind, bench.size(600, 200))[0].predict_distribution(X), group % totals
    began = time.process_time()
    new.sum(by=by, groups=group)
    seconds = time.process_time() - began
    tracemalloc.start()
    new.sum(by=by, groups=group)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return {"seconds": seconds, "megabytes": megabytes}


def simulation_error(kind, summed):
    """Sum each row alone, and compare the total's cdf with the row's own at 99 quantiles."""
    X, each = table(kind, summed, np.random.default_rng(1))[0], np.arange(summed)
    new = fitted(kind, bench.size(600, 200))[0].predict_distribution(X)
    totals, new = new.sum(by=each, groups=each)[:200], new[:200]
    values = new.quantile(LEVELS)
    errors = 100 * np.abs(totals.cdf(values) - new.cdf(values))
    return {"mean_points": errors.mean(), "worst_level_points": errors.max(axis=1).mean()}


def far_tail(seed):
    """Sum 100 policies, of which one in twenty claims, and compare with 400,000 plain draws."""
    rows, truth = policies()
    error = rows.sum(random_state=seed).ppf(0.995)[0] / truth - 1
    return {"error_percent": 100 * abs(error)}


@cache
def policies():
    rng, count = np.random.default_rng(0), bench.size(10_000, 500)
    X = rng.uniform(size=(count, 2))
    y = (rng.uniform(size=count) < 0.05) * rng.lognormal(X[:, 0], 1.5)
    model = ChePANRegressor(PoissonRegressor(alpha=0), **bench.network())
    rows = model.fit(X, y, groups=np.arange(count)).predict_distribution(X[: bench.size(100, 5)])
    draws = [rows.sample(20_000, seed).sum(axis=0) for seed in range(bench.size(20, 1))]
    return rows, np.quantile(draws, 0.995)


def large_total(kind, statistic, run):
    """Fit the black box and the wrapper on 600 independent rows each, and sum 20,000 new ones."""
    rng = np.random.default_rng([run, list(KINDS).index(kind)])
    own, spare, new = (table(kind, n, rng, 0)[:2] for n in (600, 600, bench.size(20_000, 200)))
    settings = {"statistic": {"none": None}.get(statistic, statistic)} | bench.network(run)
    model = ChePANRegressor(PoissonRegressor(alpha=0).fit(*own), **settings)
    total = model.fit(*spare, groups=np.arange(600)).predict_distribution(new[0]).sum()
    return {"covers_90": 100.0 * (0.05 <= total.cdf(new[1].sum())[0] <= 0.95)}


kinds = bench.size(bench.options.kinds, ["zeros"])
jobs = [{"kind": kind, "rows": rows} for kind in kinds for rows in bench.size([600, 20_000], [200])]
bench.report("Learning the copula", bench.run(cost_in_fit, jobs))
jobs = [{"kind": kind, "summed": n} for kind in kinds for n in bench.size([200], [20])]
bench.report("Error of the simulation", bench.run(simulation_error, jobs))
errors = bench.run(far_tail, [{"seed": seed} for seed in range(bench.size(20, 1))])
bench.report("Error at the level 99.5%", errors[["error_percent"]].agg(["mean", "max"]))
sizes = bench.size([(50_000, 1), (100_000, 1), (100_000, 10_000)], [(20, 2)])
jobs = [{"kind": kind, "rows": rows, "totals": totals} for kind in kinds for rows, totals in sizes]
bench.report("Summing", bench.run(cost_of_sum, jobs))
jobs = [
    {"kind": kind, "statistic": statistic, "run": run}
    for kind in kinds
    for statistic in bench.size(["mean", "none"], ["mean"])
    for run in range(bench.size(20, 1))
]
covered = bench.run(large_total, jobs).groupby(["statistic", "kind"])[["covers_90"]].mean()
bench.report("The total of 20,000 rows", covered)
