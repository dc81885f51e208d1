"""Forecasts of real series by mlforecast, eight periods ahead, from each of three cutoffs.

All methods surround the same recursive XGBoost, and learn from up to twelve backtests. The
yardstick is a scaled conformal. It divides the errors by a scale for each series and one for each
horizon, and pools them with their mirror images. Each series counts alike.
"""

import numpy as np
import pandas as pd
from harness import MIDPOINTS, Bench
from mlforecast import MLForecast
from mlforecast.target_transforms import LocalStandardScaler
from mlforecast.utils import PredictionIntervals
from scipy.stats import gmean
from sources import PANELS
from xgboost import XGBRegressor

from skchepan import ChePANRegressor, metrics

HORIZON, COLUMNS = 8, ["unique_id", "ds", "cutoff"]
bench = Bench.start(__file__, __doc__)
windows, step = bench.size(12, 3), 2


def forecaster(season):
    box = XGBRegressor(n_estimators=bench.size(100, 2), learning_rate=0.1, max_depth=4, n_jobs=1)
    lags = sorted({1, 2, 3, season if season <= 12 else 1})
    return MLForecast({"point": box}, freq=1, lags=lags, target_transforms=[LocalStandardScaler()])


def scaled_conformal(backtest, future):
    errors, scales = backtest["y"] - backtest["point"], 1.0
    for by in "unique_id", "ahead":
        sizes = errors.abs().groupby(backtest[by]).mean() + 1e-9
        errors, scales = errors / backtest[by].map(sizes), scales * future[by].map(sizes).to_numpy()
    margins = np.quantile(np.append(errors, -errors), MIDPOINTS)
    return future[["point"]].to_numpy() + np.outer(scales, margins)


def its_own_intervals(past, season):
    """Return the quantiles that mlforecast's own conformal intervals give."""
    # Its windows do not overlap, so a short table allows fewer.
    count = int(np.clip((past["ds"].nunique() - 16) // HORIZON, 2, windows))
    model = forecaster(season).fit(past, prediction_intervals=PredictionIntervals(count, HORIZON))
    found = model.predict(HORIZON, level=list(range(1, 100, 2)))
    return np.sort(found.filter(regex="-(lo|hi)-").to_numpy())


def measure(data, back):
    table = pd.read_csv(bench.options.data / "panels" / f"{data}.csv.gz")
    table = table.assign(
        unique_id=table["series"], ds=table["date"].rank(method="dense").astype(int)
    )
    table, season = table[["unique_id", "ds", "y"]].sort_values(["unique_id", "ds"]), PANELS[data]
    cutoff = table["ds"].max() - HORIZON * back
    past, model = table[table["ds"] <= cutoff], forecaster(season)
    backtest = model.cross_validation(past, n_windows=windows, h=HORIZON, step_size=step)
    future = model.fit(past).predict(HORIZON).assign(cutoff=cutoff).merge(table)
    for each in backtest, future:
        each["ahead"] = each["ds"] - each["cutoff"]

    wrapper = ChePANRegressor("precomputed", time="ds", entities="unique_id", **bench.network())
    wrapper.fit(backtest[COLUMNS], backtest["y"], y_pred=backtest["point"])
    methods = {
        "skchepan": wrapper.predict_quantiles(future[COLUMNS], MIDPOINTS, y_pred=future["point"]),
        "mlforecast": its_own_intervals(past, season),
        "scaled conformal": scaled_conformal(backtest, future),
    }
    units = past.groupby("unique_id")["y"].agg(lambda y: y.diff().abs().mean())
    units, scores = future["unique_id"].map(units).to_numpy(), {}
    for name, quantiles in methods.items():
        y, quantiles = future["y"] / units, quantiles / units[:, None]
        scores[f"crps {name}"] = metrics.crps(y, quantiles, MIDPOINTS)
        scores[f"winkler {name}"] = metrics.interval_score(y, quantiles[:, [2, 97]], 0.95)
        scores[f"cover_95 {name}"] = 100 * metrics.picp(y, quantiles[:, [2, 97]])
    return scores


tables, backs = bench.size(list(PANELS), list(PANELS)[:1]), bench.size([1, 2, 3], [1])
rows = bench.run(measure, [{"data": data, "back": back} for data in tables for back in backs])
means = rows.drop(columns="back").groupby("data").mean()
means.columns = means.columns.str.split(" ", n=1, expand=True)
overall = {
    score: means[score].div(means[score]["scaled conformal"], axis=0).apply(gmean)
    for score in ("crps", "winkler")
}
overall |= {"cover_95": means["cover_95"].mean(), "lowest_95": means["cover_95"].min()}
bench.report("Ratios to the scaled conformal, and percentages", pd.DataFrame(overall))
