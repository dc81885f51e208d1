"""Other libraries. Each function fits one, and returns a function from X to quantiles at LEVELS.

The wrappers get the same black box as skchepan and keep a quarter of the rows for calibration.
A function that also has a density carries it as `logpdf`. Boosters stop early on such a quarter.
Nothing is tuned to a data set.
"""

import lightgbm
import numpy as np
from crepes import WrapRegressor
from crepes.extras import DifficultyEstimator
from mapie.regression import ConformalizedQuantileRegressor, SplitConformalRegressor
from ngboost import NGBRegressor
from quantile_forest import RandomForestQuantileRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict, train_test_split
from sklearn.preprocessing import OneHotEncoder

# The midpoints of 20 equal parts, for CRPS, and the ends of the 50, 80 and 99% intervals.
CRPS_LEVELS = ((np.arange(20) + 0.5) / 20).round(3)
LEVELS = np.union1d(CRPS_LEVELS, [0.005, 0.1, 0.25, 0.75, 0.9, 0.995])
COVERAGES = [round(2 * level - 1, 2) for level in LEVELS[LEVELS > 0.5]]


def hold_out(X, y):
    return train_test_split(X, y, test_size=0.25, random_state=0)


def dense_encoder(X):
    """Return a function to numbers without gaps, for the peers that need it."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categories = (one_hot, make_column_selector(dtype_include="category"))
    encoder = make_column_transformer(categories, remainder=SimpleImputer(strategy="median"))
    return encoder.fit(X).transform


def booster(bench, **settings):
    trees = {"n_estimators": bench.size(200, 2), "objective": "quantile", "verbose": -1}
    return lightgbm.LGBMRegressor(**trees | {"n_jobs": 0} | settings)


def plain_conformal(bench, X, y):
    folds = KFold(5, shuffle=True, random_state=0)
    offsets = np.quantile(y - cross_val_predict(bench.xgboost(), X, y, cv=folds), LEVELS)
    model = bench.xgboost().fit(X, y)
    return lambda X: model.predict(X)[:, None] + offsets


def reachable(y_cal):
    """Return the coverages that MAPIE accepts with so many calibration rows."""
    return [coverage for coverage in COVERAGES if 2 / (1 - coverage) < len(y_cal)]


def with_endless(ends):
    """Add infinite ends for the other coverages, as conformal prediction must."""
    missing = (len(LEVELS) - ends.shape[1]) // 2
    return np.pad(ends, ((0, 0), (missing, missing)), constant_values=(-np.inf, np.inf))


def mapie_split(bench, X, y):
    X_fit, X_cal, y_fit, y_cal = hold_out(X, y)
    model = SplitConformalRegressor(bench.xgboost().fit(X_fit, y_fit), reachable(y_cal))
    model.conformalize(X_cal, y_cal)
    return lambda X: with_endless(model.predict_interval(X)[1].reshape(len(X), -1))


def mapie_cqr(bench, X, y):
    encode = dense_encoder(X)
    X_fit, X_cal, y_fit, y_cal = hold_out(encode(X), y)
    models = [
        ConformalizedQuantileRegressor(booster(bench, alpha=0.5), coverage)
        .fit(X_fit, y_fit)
        .conformalize(X_cal, y_cal)
        for coverage in reachable(y_cal)
    ]
    return lambda X: with_endless(
        np.hstack([m.predict_interval(encode(X))[1][:, :, 0] for m in models])
    )


def crepes_normalised(bench, X, y):
    """A conformal predictive system, scaled by the spread of the neighbours' targets."""
    encode = dense_encoder(X)
    X_fit, X_cal, y_fit, y_cal = hold_out(encode(X), y)
    model = WrapRegressor(bench.xgboost())
    model.fit(X_fit, y_fit)
    model.calibrate(
        X_cal, y_cal, de=DifficultyEstimator().fit(X_fit, y=y_fit, scaler=True), cps=True
    )
    below, above = np.split(100 * LEVELS, 2)
    return lambda X: model.predict_percentiles(
        encode(X), lower_percentiles=list(below), higher_percentiles=list(above), seed=0
    )


def ngboost_normal(bench, X, y):
    encode, scale = dense_encoder(X), y.std()
    X_fit, X_val, y_fit, y_val = hold_out(encode(X), y / scale)
    model = NGBRegressor(
        n_estimators=bench.size(500, 2), learning_rate=0.04, verbose=False, random_state=0
    )
    model.fit(X_fit, y_fit, X_val=X_val, Y_val=y_val, early_stopping_rounds=30)
    best = model.best_val_loss_itr + 1

    def predict(X):
        return scale * model.pred_dist(encode(X), max_iter=best).ppf(LEVELS[:, None]).T

    predict.logpdf = lambda X, y: (
        model.pred_dist(encode(X), max_iter=best).logpdf(y / scale) - np.log(scale)
    )
    return predict


def quantile_forest(bench, X, y):
    encode = dense_encoder(X)
    model = RandomForestQuantileRegressor(bench.size(200, 5), max_features=0.5, random_state=0)
    model.fit(encode(X), y)
    return lambda X: model.predict(encode(X), quantiles=list(LEVELS))


def lightgbm_quantiles(bench, X, y):
    X_fit, X_val, y_fit, y_val = hold_out(X, y)
    stop = {"eval_set": [(X_val, y_val)], "callbacks": [lightgbm.early_stopping(30, verbose=False)]}
    models = [
        booster(bench, alpha=level, n_estimators=bench.size(1000, 2)).fit(X_fit, y_fit, **stop)
        for level in LEVELS
    ]
    return lambda X: np.column_stack([model.predict(X) for model in models])


PEERS = {
    "conformal": plain_conformal,
    "MAPIE-split": mapie_split,
    "MAPIE-CQR": mapie_cqr,
    "crepes": crepes_normalised,
    "NGBoost": ngboost_normal,
    "quantile-forest": quantile_forest,
    "LightGBM": lightgbm_quantiles,
}
