"""Wrap a Pipeline on a table with text, dates, nullable numbers and gaps.

The wrapper goes around the whole Pipeline, so its network sees the raw columns. The model
below ignores the date, and the intervals still widen after it.
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skchepan import ChePANRegressor

rng, n = np.random.default_rng(0), 3000
X = pd.DataFrame(
    {
        "district": rng.choice(["centre", "harbour", "suburb"], n),
        "area": rng.uniform(30, 150, n),
        "rooms": pd.array(rng.choice([1, 2, 3, None], n), dtype="Int64"),
        "listed": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(730, size=n), "D"),
    }
)
noise = np.where(X["district"] == "harbour", 150, 50) * np.where(X["listed"] > "2024", 2, 1)
rent = 600 + 9 * X["area"] + 300 * (X["district"] == "centre") + rng.normal(0, noise)
X.loc[rng.uniform(size=n) < 0.01, "area"] = np.nan

pipeline = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["district"]),
        (SimpleImputer(), ["area", "rooms"]),
    ),
    Ridge(),
)
model = ChePANRegressor(pipeline, random_state=0).fit(X, rent)

new = pd.DataFrame(
    {
        "district": ["suburb", "suburb", "harbour", "suburb", "never seen"],
        "area": [80, 80, 80, np.nan, 80],
        "rooms": pd.array([2, 2, None, 2, 2], dtype="Int64"),
        "listed": pd.to_datetime(["2023-06-01", *["2024-06-01"] * 4]),
    }
)
intervals = model.predict_interval(new, coverage=0.9, as_frame=True).round()
print(new.join(intervals).assign(width=intervals["upper"] - intervals["lower"]))
