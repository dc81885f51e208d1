"""Real tables with several targets, around an unfitted forest, on five splits.

The 90% box is set beside Bonferroni's, whose sides are the same model's intervals. The 90% interval
of the first target minus the second is set beside one from independent draws.
"""

import numpy as np
from harness import Bench
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
from sources import SEVERAL_TARGETS, load_several

import skchepan
from skchepan import ChePANRegressor, JointRegressor, metrics

bench = Bench.start(__file__, __doc__)


def measure(data, split):
    X, Y = load_several(bench.options.data, data)
    X, X_test, Y, Y_test = train_test_split(X, Y.to_numpy(), test_size=0.3, random_state=split)
    forest = RandomForestRegressor(bench.size(100, 3), min_samples_leaf=3, random_state=0)
    model = JointRegressor(ChePANRegressor(forest, **bench.network())).fit(X, Y)

    box = model.predict_region(X_test, 0.9)
    bonferroni = skchepan.predict_interval(model, X_test, 1 - 0.1 / Y.shape[1])
    rows, difference = model.predict_distribution(X_test), Y_test[:, 0] - Y_test[:, 1]
    joint = rows.dot(np.append([1, -1], np.zeros(Y.shape[1] - 2))).quantile([0.05, 0.95])
    first, second = (rows.marginals[j].sample(2000, random_state=j) for j in range(2))
    independent = np.quantile(first - second, [0.05, 0.95], axis=1).T

    def covers(region):
        return 100 * ((region[..., 0] <= Y_test) & (Y_test <= region[..., 1])).all(axis=1).mean()

    scores = [metrics.interval_score(difference, ends, 0.9) for ends in (joint, independent)]
    return {
        "box_covers": covers(box),
        "bonferroni_covers": covers(bonferroni),
        "volume_ratio": np.diff(box).prod(axis=1).mean() / np.diff(bonferroni).prod(axis=1).mean(),
        "difference_covers": 100 * metrics.picp(difference, joint),
        "independent_covers": 100 * metrics.picp(difference, independent),
        "winkler_ratio": scores[0] / scores[1],
    }


tables = bench.size(list(SEVERAL_TARGETS), list(SEVERAL_TARGETS)[:1])
jobs = [{"data": data, "split": split} for data in tables for split in range(bench.size(5, 1))]
rows = bench.run(measure, jobs).drop(columns="split")
bench.report(
    "Percentages, and ratios to Bonferroni and to independence", rows.groupby("data").mean()
)
