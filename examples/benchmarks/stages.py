"""What is lost without each stage of the method. A stage is patched out while it is scored.

The scores are changes in percent on the small tables of spare_rows.py. Then come the cases of
known_truth.py: the error of the worst level in a quarter of the rows, in points, and how many
targets in 1,000 pass the 0.999 quantile.
"""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import truth_cases
from deployed import cases, deploy, ours, scores
from harness import Bench
from scipy import stats

from skchepan._fit.curve_fit import fit_curve


def without(name, replacement):
    return lambda: patch(f"skchepan.{name}", replacement)


def normal_curve(basis, y, weights, statistic, **settings):
    values = stats.norm(y.mean(), y.std()).ppf((np.arange(len(y)) + 0.5) / len(y))
    return fit_curve(basis, values, np.ones(len(y)), statistic, **settings)


def no_correction(curves, *_, **__):
    return curves.basis, 0.0, np.zeros(curves.basis.size)


SETTINGS = {"mean": {"statistic": "mean"}, "none": {"statistic": None}, "beyond": {}}
# What patches each stage out, and the setting that it is scored in.
STAGES = {
    "masses": (without("_fit.stages.find_masses", lambda *_: np.empty(0)), "none"),
    "bounds": (without("_target.inference._lower_bound", lambda *_: (-np.inf, -np.inf)), "none"),
    "grid": (without("_target.inference.choose_grid", lambda *_: None), "none"),
    "scale": (without("_fit.scale._MAX_SPLINES", 0), "none"),
    "offset": (without("_fit.standardise.fit_offset", lambda *_: []), "none"),
    "start": (without("_fit.objectives.fit_curve", normal_curve), "none"),
    "training": (without("_network.optimizer.Soap.step", lambda *_: None), "none"),
    "calibration": (without("_fit.objectives.recalibrate", no_correction), "none"),
    "trends": (without("_fit.stages.fit_trends", lambda *_, **__: None), "beyond"),
    "bending": (without("_model.bending.Bending.bend", lambda _, free, *__: free), "mean"),
}
bench = Bench.start(__file__, __doc__, stages=STAGES)
chosen = bench.options.stages


def on_table(data, box, stage, setting):
    if not (case := deploy(bench.options.data, data, box, setting == "beyond")):
        return {}
    seed = int(stage == "another seed")
    with STAGES.get(stage, [nullcontext])[0]():
        return scores(case, ours(case, **SETTINGS[setting], **bench.network(seed)))


def on_truth(case, run, stage):
    with STAGES.get(stage, [nullcontext])[0]():
        return truth_cases.measure(bench, case, run)


variants = [("whole", setting) for setting in SETTINGS] + [("another seed", "none")]
variants += [(stage, STAGES[stage][1]) for stage in chosen]
jobs = [
    case | {"stage": stage, "setting": setting}
    for stage, setting in variants
    for case in cases(bench)
]
rows = bench.run(on_table, jobs).set_index(["setting", "stage"])
logs = np.log(rows[["crps", "winkler"]]).groupby(["setting", "stage"], sort=False).mean()
table = 100 * np.expm1(logs.sub(logs.xs("whole", level="stage"), level="setting"))
table[["cover_95", "impossible"]] = rows.groupby(["setting", "stage"])[
    ["cover_95", "impossible"]
].mean()

# These cases have no masses, bounds, grid or rows past the data.
shaping = [stage for stage in chosen if stage not in ("masses", "bounds", "grid", "trends")]
jobs = [
    {"case": case, "run": run, "stage": stage}
    for stage in ["whole", *shaping]
    for case in bench.size(truth_cases.CASES, ["gamma"])
    for run in range(bench.size(2, 1))
]
truths = bench.run(on_truth, jobs)
bench.report("Without each stage", table)
for score in ("in_a_quarter", "past_999"):
    bench.report(score, truths.groupby(["case", "stage"], sort=False)[score].mean().unstack())
