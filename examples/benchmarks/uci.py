"""The paper's Table 3 and calibration errors: XGBoost on the published splits of nine UCI sets."""

import numpy as np
from harness import Bench, distribution_scores, mean_and_sd
from paper_chepan import PaperChePAN
from sklearn.model_selection import KFold, cross_val_predict
from sources import UCI, load_split
from systems import WRAPPERS, Remembered

# Table 3 of the paper: 100 × PICP (MPIW) of N, LP and ChePAN. It has no row for Protein.
PRINTED = {
    "yacht": ("93.22 (2.42)", "94.03 (2.45)", "99.19 (8.16)"),
    "boston": ("51.9 (3.25)", "63.73 (4.2)", "89.12 (10.4)"),
    "energy": ("95.5 (2.16)", "95.8 (2.11)", "99.48 (6.17)"),
    "concrete": ("46.55 (3.34)", "54.66 (4.38)", "85.58 (17.7)"),
    "wine": ("95.78 (2.66)", "96.7 (2.77)", "95.81 (3.86)"),
    "kin8nm": ("94.77 (0.67)", "98.33 (0.87)", "95.51 (1.39)"),
    "power": ("79.44 (6.99)", "88.23 (9.19)", "92.93 (12.03)"),
    "naval": ("99.52 (0.05)", "99.68 (0.08)", "96.95 (0.11)"),
}
REFERENCES = ["paper-in-sample", "paper-out-of-fold"]
bench = Bench.start(__file__, __doc__, sets=UCI, models=[*WRAPPERS, *REFERENCES])


def fit_reference(model, X, y):
    """The paper keeps a fifth of the training rows for validation."""
    black_box, validation = Remembered(bench.xgboost()), np.arange(len(y)) >= 0.8 * len(y)
    if model == "paper-in-sample":
        beta = black_box.fit(X[~validation], y[~validation]).predict(X)
    else:
        beta = cross_val_predict(black_box, X, y, cv=KFold(5))
        black_box.fit(X, y)
    return PaperChePAN(black_box, max_epochs=bench.size(2000, 3)).fit(X, y, beta, validation)


def measure(data, split, model):
    X, y, *test = load_split(bench.options.data, data, split)
    if model in REFERENCES:
        return distribution_scores(fit_reference(model, X, y), *test)
    wrapper = WRAPPERS[model](Remembered(bench.xgboost()), **bench.network())
    return distribution_scores(wrapper.fit(X, y), *test)


def split_count(data, model):
    if model in REFERENCES:  # It is slow, and the paper has no Protein figure to compare with.
        return 3 if data in UCI[:5] else int(data in PRINTED)
    return 20 if data in UCI[:5] else 5


jobs = [
    {"data": data, "split": split, "model": model}
    for data in bench.size(bench.options.sets, bench.options.sets[:1])
    for split in range(bench.size(20, 1))
    for model in bench.options.models
    if split < split_count(data, model)
]
columns = ["picp", "mpiw", "calibration_error", "quantile_loss", "crossed"]
table = mean_and_sd(bench.run(measure, jobs), ["data", "model"], columns)
table["paper"] = [
    dict(zip(WRAPPERS, PRINTED.get(data, "---"), strict=True)).get(model, "-")
    for data, model in table.index
]
bench.report("95% intervals around XGBoost", table)
