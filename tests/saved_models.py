"""Records models in the current saved format. Run it once for each new format version."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from toys import FirstColumn, messy_table

from skchepan import ChePANRegressor
from skchepan._saving import FORMAT_VERSION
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


def answers(model):
    parts = [
        model.predict(ROWS),
        model.predict(ROWS, [0.01, 0.5, 0.9]),
        model.predict_interval(ROWS),
    ]
    return np.column_stack([*parts, model.predict_distribution(ROWS).cdf(1.0)])


def record():
    small = {"hidden_layer_sizes": (4,), "random_state": 0}
    models = {
        "mean": ChePANRegressor(FirstColumn(), **small),
        "bounded": ChePANRegressor(FirstColumn(), degree=4, bounds=(-1, None), **small),
        "free": ChePANRegressor(FirstColumn(), degree=4, statistic=None, **small),
        "learnt": ChePANRegressor("network", degree=4, statistic="q0", **small),
        "normal": NormalRegressor(FirstColumn(), **small),
        "laplace": LaplaceRegressor("network", **small),
        "ccn": CCNRegressor(**small),
    }
    X, y = messy_table(400)
    X, y = X[ROWS.columns], y.clip(-1)
    for model in models.values():
        model.fit(X[:350], y[:350])
    models["bounded"].conformalize(X[350:], y[350:])
    # Mode "x": a released format's files are never replaced.
    with open(FOLDER / f"format_{FORMAT_VERSION}.pkl", "xb") as file:
        pickle.dump(models, file)
    np.savez(FOLDER / f"format_{FORMAT_VERSION}", **{k: answers(m) for k, m in models.items()})


if __name__ == "__main__":
    record()
