"""Around fitted models, when `fit` gets rows that they were trained on, and when it gets new ones.

The yardstick is plain conformal on spare rows. "used" is the percentage of fits that learnt from
copies of the model.
"""

from time import process_time

import numpy as np
from deployed import BOXES, Case, cases, scores
from harness import MIDPOINTS, Bench
from peers import dense_encoder
from scipy.stats import gmean
from sources import load

from skchepan import ChePANRegressor

SITUATIONS = ["own rows", "a third of them", "own and spare rows", "spare rows"]
bench = Bench.start(__file__, __doc__, situations=SITUATIONS)


def measure(data, box, situation):
    X, y = load(bench.options.data, data)
    order = np.random.default_rng(1).permutation(len(y))[:3000]
    own, spare, new = np.split(order, [round(0.4 * len(order)), round(0.6 * len(order))])
    X = dense_encoder(X.iloc[own])(X)
    black_box = BOXES[box]().fit(X[own], y[own])
    rows = [own, own[::3], np.append(own, spare), spare][SITUATIONS.index(situation)]

    start = process_time()
    model = ChePANRegressor(black_box, **bench.network()).fit(X[rows], y[rows])
    cost = {"seconds": process_time() - start}
    parts = [part for rows in (spare, new) for part in (X[rows], y[rows], model.predict(X[rows]))]
    found = scores(Case(*parts, -np.inf), model.predict_quantiles(X[new], MIDPOINTS))
    return found | cost | {"used": 100 * model.cross_fitted_}


jobs = [case | {"situation": each} for each in bench.options.situations for case in cases(bench)]
rows = bench.run(measure, jobs)
overall = rows.groupby("situation", sort=False).agg(
    crps=("crps", gmean),
    winkler=("winkler", gmean),
    cover_95=("cover_95", "mean"),
    lowest_95=("cover_95", "min"),
    seconds=("seconds", "mean"),
    used=("used", "mean"),
)
bench.report("Ratios to plain conformal, and percentages", overall)
