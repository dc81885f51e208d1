"""Real durations, some of which have not ended, around an unfitted forest.

The Brier score of P(ended by t) is weighted for censoring (Graf et al. 1999), averaged over the
deciles of the ended durations, and given as a ratio to that of one Kaplan-Meier curve. "gap" is the
most by which the mean predicted curve misses the test rows' own Kaplan-Meier curve, in points.
"""

from time import process_time

import numpy as np
from harness import Bench
from peers import dense_encoder
from scipy.stats import CensoredData, ecdf, gmean
from sklearn.ensemble import RandomForestRegressor
from sources import DURATIONS, load_marked

from skchepan import ChePANRegressor

bench = Bench.start(__file__, __doc__)


def kaplan_meier(y, censored):
    return ecdf(CensoredData.right_censored(y, censored)).sf.evaluate


def measure(data, mask):
    X, y, _ = load_marked(bench.options.data, "durations", data, "time")
    censored = X.pop("censored").to_numpy(bool)
    X, test = dense_encoder(X)(X), np.random.default_rng(1).uniform(size=len(y)) < 0.3
    forest = RandomForestRegressor(bench.size(50, 3), min_samples_leaf=20, random_state=0)
    model, start = ChePANRegressor(forest, **bench.network()), process_time()
    model.fit(X[~test], y[~test], censored=censored[~test] if mask == "passed" else None)
    seconds = process_time() - start

    times = np.quantile(y[~censored], np.linspace(0.1, 0.9, 9))
    predicted = model.predict_distribution(X[test]).sf(times[None])
    lasts, ended = y[test, None] > times, ~censored[test, None]
    known_at = np.nextafter(np.minimum(y[test, None], times), np.where(lasts, np.inf, -np.inf))
    weights = (lasts | ended) / kaplan_meier(y, ~censored)(known_at).clip(0.01)
    own, marginal = (
        np.mean(weights * (lasts - chances) ** 2)
        for chances in (predicted, kaplan_meier(y[~test], censored[~test])(times))
    )
    gap = np.abs(predicted.mean(axis=0) - kaplan_meier(y[test], censored[test])(times)).max()
    return {"brier": own / marginal, "gap": 100 * gap, "seconds": seconds}


tables = bench.size(DURATIONS, DURATIONS[:1])
jobs = [{"data": data, "mask": mask} for mask in ("passed", "left out") for data in tables]
groups = bench.run(measure, jobs).groupby("mask", sort=False)
bench.report("Overall", groups.agg({"brier": gmean, "gap": "mean", "seconds": "mean"}))
