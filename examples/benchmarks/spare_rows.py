"""Around fitted models with a few hundred spare rows, beside a quantile forest on the residuals.

"impossible" is the percentage of 5% quantiles below 0, on targets that never are.
"""

import numpy as np
from deployed import cases, conformal, deploy, ours, scores
from harness import MIDPOINTS, Bench
from peers import dense_encoder
from quantile_forest import RandomForestQuantileRegressor
from scipy.stats import gmean


def residual_forest(case):
    """It reads the prediction too, and is clipped by hand where the target cannot be negative."""
    encode = dense_encoder(case.X)
    forest = RandomForestQuantileRegressor(
        bench.size(100, 5), min_samples_leaf=8, max_features=0.4, max_samples_leaf=None
    ).set_params(random_state=0)
    forest.fit(np.column_stack([encode(case.X), case.point]), case.y - case.point)
    new = np.column_stack([encode(case.new_X), case.new_point])
    return (case.new_point[:, None] + forest.predict(new, list(MIDPOINTS))).clip(case.floor)


METHODS = {
    "default": lambda case: ours(case, **bench.network()),
    "mean": lambda case: ours(case, statistic="mean", **bench.network()),
    "forest": residual_forest,
    "conformal": conformal,
}
bench = Bench.start(__file__, __doc__, methods=METHODS)


def measure(data, box, beyond, method):
    case = deploy(bench.options.data, data, box, beyond)
    return scores(case, METHODS[method](case)) if case else {}


jobs = [
    case | {"beyond": beyond, "method": method}
    for beyond in (False, True)
    for case in cases(bench)
    for method in bench.options.methods
]
rows = bench.run(measure, jobs).dropna(subset="crps")
forest = rows[rows["method"] == "forest"].set_index(["data", "box", "beyond"])["crps"]
rows["forest_wins"] = rows.join(forest.rename("peer"), on=forest.index.names).eval("peer < crps")
overall = rows.groupby(["beyond", "method"], sort=False).agg(
    crps=("crps", gmean),
    winkler=("winkler", gmean),
    worst_crps=("crps", "max"),
    cover_95=("cover_95", "mean"),
    lowest_95=("cover_95", "min"),
    impossible=("impossible", "mean"),
    forest_wins=("forest_wins", "sum"),
    cases=("crps", "size"),
)
bench.report("Ratios to plain conformal, and percentages", overall)
for by in ("box", "data"):
    inside = rows[~rows["beyond"]].groupby([by, "method"], sort=False)["crps"].agg(gmean)
    bench.report(f"CRPS by {by}", inside.unstack(sort=False))
