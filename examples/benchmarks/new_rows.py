"""An unfitted model on tables in their own order. New rows are later, unseen or mixed in.

skchepan is told nothing. The yardstick is plain conformal with folds that stand for the new rows.
"fits" counts those of the black box, which are six on a table with no time or entity.
"""

from time import process_time

import numpy as np
import pandas as pd
from deployed import Case, scores
from harness import MIDPOINTS, Bench
from scipy.stats import gmean
from sklearn.model_selection import GroupKFold, cross_val_predict
from sources import ORDERED, load_marked
from xgboost import XGBRegressor

from skchepan import ChePANRegressor

bench = Bench.start(__file__, __doc__, situations=["later", "unseen", "mixed in"])


class Counted(XGBRegressor):
    """A black box that counts the fits of all its copies."""

    fits = 0

    def fit(self, X, y):
        Counted.fits += 1
        return super().fit(X, y)


def new_rows_and_groups(marks, situation):
    """Return which rows are new, and the groups that stand for them, if the table has any."""
    rng, rows = np.random.default_rng(1), np.arange(len(marks))
    if situation == "mixed in":
        return rng.uniform(size=len(rows)) < 0.25, rows
    if situation == "later" and "_time" in marks:
        time = marks["_time"].to_numpy()
        return time > np.quantile(time, 0.85), pd.cut(time, 6, labels=False)
    if situation == "unseen" and "_entity" in marks:
        entity = marks["_entity"].to_numpy()
        return (rng.uniform(size=entity.max() + 1) < 0.3)[entity], entity
    return None


def measure(data, situation):
    X, y, marks = load_marked(bench.options.data, "ordered", data, ORDERED[data])
    if (found := new_rows_and_groups(marks, situation)) is None:
        return {}
    (new, groups), black_box = (
        found,
        Counted(n_estimators=bench.size(100, 3), enable_categorical=True),
    )
    folds = GroupKFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(black_box, X[~new], y[~new], groups=groups[~new], cv=folds)

    Counted.fits, start = 0, process_time()
    model = ChePANRegressor(black_box, **bench.network()).fit(X[~new], y[~new])
    cost = {"fits": Counted.fits, "seconds": process_time() - start}
    case = Case(X[~new], y[~new], held_out, X[new], y[new], model.predict(X[new]), -np.inf)
    return scores(case, model.predict_quantiles(X[new], MIDPOINTS)) | cost


tables = bench.size(list(ORDERED), list(ORDERED)[:1])
jobs = [{"data": data, "situation": each} for each in bench.options.situations for data in tables]
rows = bench.run(measure, jobs).dropna(subset="crps")
overall = rows.groupby("situation", sort=False).agg(
    crps=("crps", gmean),
    winkler=("winkler", gmean),
    cover_95=("cover_95", "mean"),
    lowest_95=("cover_95", "min"),
    fits=("fits", "mean"),
    seconds=("seconds", "mean"),
    tables=("crps", "size"),
)
bench.report("Ratios to plain conformal, and percentages", overall)
