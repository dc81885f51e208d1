"""Small problems with known answers. This file imports nothing heavy, so pickles can name it."""

import numpy as np

MIDPOINTS = (np.arange(100) + 0.5) / 100
#: Enough for a toy problem, and twice as quick as the defaults.
SMALL = {"hidden_layer_sizes": (8,), "degree": 12, "random_state": 0}


class FirstColumn:
    """A fitted black box that is no scikit-learn object: slope × the first column + offset."""

    def __init__(self, slope=3.0, offset=0.0):
        self.slope, self.offset = slope, offset

    def predict(self, X):
        first = X["x"] if hasattr(X, "columns") else np.asarray(X, dtype=object)[:, 0]
        return self.slope * np.asarray(first, dtype=float) + self.offset


class Doubting(FirstColumn):
    """A fitted black box that gives standard deviations."""

    def predict(self, X, return_std=False):
        point = super().predict(X)
        return (point, np.where(X["city"] == "loud", 1.5, 0.3)) if return_std else point


class TwoColumns(FirstColumn):
    """A fitted black box of two targets."""

    def predict(self, X):
        return np.column_stack([super().predict(X)] * 2)


class Constant:
    """A fitted black box that takes any table."""

    def predict(self, X):
        return np.full(X.shape[0], 1.5)


class CityFlag:
    """A feature transformer that is no scikit-learn object, so any version can unpickle it."""

    def get_params(self, deep=True):
        return {}

    def fit_transform(self, X, y):
        return self.transform(X)

    def transform(self, X):
        return np.column_stack([X["city"] == "loud", X["x"]])


class StoreNumber(CityFlag):
    """A feature transformer that gives a column of ids."""

    def transform(self, X):
        return (30 * X["x"].to_numpy()).astype(int)[:, None]


class Logarithm:
    """A fitted target transformer that is no scikit-learn object."""

    transform, inverse_transform = np.log, np.exp


def small(estimator, **settings):
    """A wrapper for tests that judge its intervals, but not the default network."""
    from skchepan import ChePANRegressor

    return ChePANRegressor(estimator, **SMALL | settings)


def barely_trained(estimator, **settings):
    """A wrapper that fits in a moment, for tests that do not judge its intervals."""
    tiny = {"max_iter": 5, "hidden_layer_sizes": (4,), "degree": 4, "cv": 2}
    return small(estimator, **tiny | settings)


def noise_sd(X):
    return 0.2 + X[:, 1]


def gaussian(n, seed=0):
    """Rows for which `FirstColumn()` is the true mean and `noise_sd` the true spread."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 3))
    return X, 3 * X[:, 0] + noise_sd(X) * rng.normal(size=n)


def messy_table(n, seed=0):
    """A frame of every usual column type. The noise is 5 times larger in the city "loud"."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "x": rng.uniform(size=n),
            "city": rng.choice(["calm", "quiet", "loud"], n),
            "kind": pd.Categorical(rng.choice(["a", "b", None], n), categories=["a", "b"]),
            "flag": rng.uniform(size=n) < 0.5,
            "count": pd.array(rng.choice([1, 2, 3, None], n), dtype="Int64"),
            "maybe": pd.array(rng.choice([True, False, None], n), dtype="boolean"),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D"),
            "gappy": np.where(rng.uniform(size=n) < 0.2, np.nan, rng.normal(size=n)),
        },
        index=[f"row{i % 50}" for i in range(n)],
    )
    sd = np.where(X["city"] == "loud", 1.5, 0.3)
    return X, 3 * X["x"].to_numpy() + sd * rng.normal(size=n)


def widths(model, X, coverage=0.9):
    return np.diff(model.predict_interval(X, coverage))[:, 0]


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage).T
    return np.mean((low <= y) & (y <= high))


def random_walk_backtest(origins, sizes, horizon=8, shared=0.0, memory=1.0, seed=0):
    """Each series' last value as its forecast. A step has the series' size, and may be shared.

    With a `memory` under 1 the series revert to 0. Returns X, y and the forecasts.
    """
    import pandas as pd

    rng, count = np.random.default_rng(seed), origins * horizon + 1
    values = np.sqrt(1 - shared) * rng.normal(size=(count, len(sizes)))
    values += np.sqrt(shared) * rng.normal(size=(count, 1))
    for period in range(1, count):
        values[period] += memory * values[period - 1]
    values *= sizes
    axes = horizon * np.arange(origins), np.arange(len(sizes)), np.arange(1, horizon + 1)
    origin, series, step = (each.ravel() for each in np.meshgrid(*axes, indexing="ij"))
    X = pd.DataFrame({"series": pd.Categorical(series), "period": origin + step, "horizon": step})
    return X, values[origin + step, series], memory**step * values[origin, series]
