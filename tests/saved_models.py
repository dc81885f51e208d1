"""Records models in the current saved format: `python tests/saved_models.py NAME`."""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputRegressor
from toys import (
    CityFlag,
    Constant,
    Doubting,
    FirstColumn,
    Logarithm,
    StoreNumber,
    TwoColumns,
    messy_table,
    random_walk_backtest,
)

from skchepan import ChePANRegressor, JointRegressor, QuantileDistribution, predict_distribution
from skchepan.baselines import CCNRegressor, LaplaceRegressor, NormalRegressor

FOLDER = Path(__file__).parent / "saved"
ROWS = pd.DataFrame(
    {
        "x": [0.1, 0.5, 0.9],
        "city": ["loud", "calm", "unseen"],
        "day": pd.to_datetime(["2024-03-01", None, "2030-01-01"]),
        "gappy": [np.nan, 0.3, -1.0],
    }
)


def wide_sparse(X):
    """Spread the rows over more columns than the network reads."""
    x, rows = X["x"].to_numpy(), np.arange(len(X))
    columns = np.where(X["city"] == "loud", 0, 1 + (199 * x).astype(int))
    return sparse.csr_array((1 + x, (rows, columns)), shape=(len(X), 200))


def answers(name, model):
    """What the fixtures of formats 1 to 3 recorded."""
    if isinstance(model, QuantileDistribution):
        return np.column_stack([model.quantile([0.01, 0.5]), model.cdf(1.0), model.std()])
    # The last of these rows lies past the data.
    rows = ROWS.assign(x=[0, 0.5, 1.5]) if "zeros" in name else ROWS
    rows = wide_sparse(rows) if name == "sparse" else rows
    parts = [
        model.predict(rows),
        model.predict(rows, [0.01, 0.5, 0.9]),
        model.predict_interval(rows, 0.998 if name == "far conformal" else 0.95),
    ]
    return np.column_stack([*parts, model.predict_distribution(rows).cdf(1.0)])


def fuller_answers(name, model):
    """What the fixtures record from format 4 on. Some of the rows lie past the data."""
    if isinstance(model, QuantileDistribution):
        return np.column_stack(answers_of_rows(model))
    if name == "joint":
        return model.predict_region(ROWS, 0.8)
    if name == "joint distribution":
        return model.sample(4, random_state=0)
    if name == "backtest":
        rows, _, last = random_walk_backtest(12, np.ones(4))
        return np.column_stack(
            answers_of_rows(model.predict_distribution(rows[-32:], y_pred=last[-32:]))
        )
    rows = pd.concat([ROWS] * 4, ignore_index=True).assign(x=np.linspace(-0.2, 1.3, 12))
    rows = wide_sparse(rows.assign(x=rows["x"].clip(0, 0.99))) if name == "sparse" else rows
    parts = [model.predict(rows), *answers_of_rows(model.predict_distribution(rows))]
    for side in "both", "lower", "upper":
        parts.append(model.predict_interval(rows, 0.998 if "far" in name else 0.9, side=side))
    if name == "grouped":
        totals = model.predict_distribution(rows).sum(groups=rows["city"])
        parts.append(totals.quantile([0.1, 0.9]).repeat(12, axis=0))
    return np.column_stack(parts)


def answers_of_rows(rows):
    pointwise = [method(1.0) for method in (rows.cdf, rows.pdf, rows.crps)]
    return [rows.quantile([0.01, 0.5, 0.9]), *pointwise, rows.mean(), rows.std()]


def fitted_models():
    def chepan(estimator=None, **settings):
        settings = {"degree": 4, "statistic": "mean"} | settings
        return ChePANRegressor(estimator or FirstColumn(), **small, **settings)

    small = {"hidden_layer_sizes": (4,), "random_state": 0}
    models = {
        "mean": chepan(degree=20),
        "median": chepan(statistic="median"),
        "level": chepan(statistic=0.6, bounds=(-1, 2.5)),
        "free": chepan(statistic=None),
        "bounded": chepan(bounds=(-1, None)),
        "capped": chepan(bounds=(None, 2.5)),
        "learnt": chepan("network", statistic="q0"),
        "learnt within bounds": chepan("network", bounds=(-1, 2.5)),
        "sparse": chepan(Constant()),
        "transformer": chepan(feature_transformer=CityFlag()),
        "far conformal": chepan(),
        "normal": NormalRegressor(FirstColumn(), **small),
        "laplace": LaplaceRegressor("network", **small),
        "ccn": CCNRegressor(**small),
    }
    models |= {
        "counts": chepan(bounds=(0, None)),
        "tenths": chepan(statistic=None),
        "biased": chepan(FirstColumn(slope=1.5), degree=33),
        "neighbours": chepan(n_neighbors=3),
        "ids": chepan(feature_transformer=StoreNumber()),
        "updated": chepan(),
        "strata": chepan(),
        "zeros": chepan(),
        "zeros, median": chepan(statistic="median"),
        "zeros, updated": chepan(statistic=None),
    }
    X, y = messy_table(1000)
    X = X[ROWS.columns]
    for name, model in models.items():
        rows = wide_sparse(X) if name == "sparse" else X
        target = y.round({"counts": 0, "tenths": 1}.get(name, 16))
        if name == "ids":
            target += np.tile([-3, 3, 0], 10)[StoreNumber().transform(X)[:, 0]]
        bounds = getattr(model, "bounds", "auto")
        bounds = (0, 9) if "zeros" in name else (-9, 9) if bounds == "auto" else bounds
        model.fit(rows[:350], target[:350].clip(*bounds))
    models["zeros, updated"].update(X[350:600], (y[350:600] - 1).clip(0))
    models["bounded"].conformalize(X[350:400], y[350:400].clip(-1))
    models["far conformal"].conformalize(X[350:], 2 * y[350:])
    models["updated"].update(X[350:600], y[350:600] + 1)
    models["strata"].conformalize(X[350:].replace("quiet", "unseen"), y[350:], strata="city")
    logged = TransformedTargetRegressor(
        MultiOutputRegressor(chepan()), func=np.log, inverse_func=np.exp
    ).fit(X[:350], np.exp([y[:350], -y[:350]]).T)
    # scikit-learn's own objects need not load in its later releases.
    logged.transformer_ = Logarithm()
    models["layer of a log target"] = predict_distribution(logged, ROWS)[0].clip(1, 20)
    models["layer of counts"] = models["counts"].predict_distribution(ROWS).clip(1, 2)
    for name in ("zeros", "counts", "bounded", "learnt", "normal", "laplace", "ccn"):
        models[f"{name} distribution"] = models[name].predict_distribution(ROWS)
    days = np.arange(350) // 7
    models["grouped"] = chepan().fit(X[:350], y[:350] + np.sin(days), groups=days)
    models["guessed bound"] = chepan(FirstColumn(30, 1)).fit(
        X[:350], np.abs(y + 27 * X["x"] + 1)[:350]
    )
    for name in "zeros", "counts":
        rows = models[name].predict_distribution(X[:40])
        models[f"totals of {name}"] = rows.sum(by=days[:40], groups=np.arange(40))
    X_fit, y_fit, noise = X[:350], y[:350], np.random.default_rng(0).normal(size=350)
    models["auto"] = chepan(statistic="auto").fit(X_fit, 3 * X_fit["x"] + noise)
    models["two peaks"] = chepan(statistic="auto").fit(
        X_fit, 3 * X_fit["x"] + noise + 15 * (y_fit % 1 < 0.4)
    )
    by_week_and_city = 8 * X_fit["day"].rank(pct=True) + 4 * (X_fit["city"] == "calm")
    models["keys"] = chepan(statistic="auto").fit(X_fit, y_fit + by_week_and_city)
    models["stated"] = chepan(statistic="auto", time="day", entities="city")
    models["stated"].fit(X_fit, y_fit + by_week_and_city)
    rows, walks, last = random_walk_backtest(12, np.ones(4))
    backtest = chepan("precomputed").fit(rows[:-32], walks[:-32], y_pred=last[:-32])
    models["backtest"] = backtest
    models["paths"] = backtest.predict_distribution(rows[-32:], y_pred=last[-32:])
    models["positive"] = chepan(bounds=(0, None)).fit(X_fit, np.exp(y_fit / 2))
    models["rest of a life"] = models["positive"].predict_distribution(ROWS).truncate(0.5)
    models["own spread"] = chepan(Doubting()).fit(X_fit, y_fit)
    both = JointRegressor(chepan(TwoColumns(), seen=False)).fit(
        X_fit, np.column_stack([y_fit, noise + y_fit])
    )
    models["joint"] = both.conformalize(X[350:], np.column_stack([y[350:], 2 * y[350:]]))
    models["joint distribution"] = both.predict_distribution(ROWS)
    models["censored"] = chepan(statistic="auto").fit(
        X_fit, y_fit.clip(max=2.5), censored=y_fit > 2.5
    )
    models["censored"].conformalize(X[350:], y[350:].clip(max=5), censored=y[350:] > 5)
    return models


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        saved = fitted_models()
    # Mode "x": a released format's files are never replaced.
    with open(FOLDER / f"{sys.argv[1]}.pkl", "xb") as file:
        pickle.dump(saved, file)
    np.savez(
        FOLDER / sys.argv[1], **{name: fuller_answers(name, each) for name, each in saved.items()}
    )
