"""How much a row's width depends on the seed, on tables of prices.

XGBoost is fitted to 40% of the rows, the wrapper to 30%, and the rest are the test.
"""

import numpy as np
from harness import Bench
from sources import load

from skchepan import ChePANRegressor

bench = Bench.start(__file__, __doc__, tables=["ames", "vancouver", "barcelona"])


def measure(data):
    X, y = load(bench.options.data, data)
    order = np.random.default_rng(0).permutation(len(y))
    own, spare, new = np.split(order, [int(0.4 * len(y)), int(0.7 * len(y))])
    black_box, widths = bench.xgboost().fit(X.iloc[own], y[own]), []
    for seed in range(bench.size(5, 2)):
        model = ChePANRegressor(black_box, **bench.network(seed)).fit(X.iloc[spare], y[spare])
        widths.append(np.diff(model.predict_interval(X.iloc[new], 0.9))[:, 0])
    overall = np.mean(widths, axis=1)
    return {
        "sd_of_a_row": 100 * np.median(np.std(widths, axis=0, ddof=1) / np.mean(widths, axis=0)),
        "sd_of_the_mean": 100 * overall.std(ddof=1) / overall.mean(),
    }


rows = bench.run(measure, [{"data": data} for data in bench.size(bench.options.tables, ["ames"])])
bench.report("Standard deviation of the 90% width across seeds, in percent", rows)
