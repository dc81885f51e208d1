"""
How sure is this price?
=======================

Three flats get about the same estimate, but not the same certainty. The wrapper goes around the
whole Pipeline, so it reads the raw table, with its text and its gaps.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skchepan import ChePANRegressor
from skchepan.plot import DensityDisplay

rng, n = np.random.default_rng(0), 3000
X = pd.DataFrame({"age": rng.choice(["new", "old"], n), "area": rng.uniform(40, 120, n)})
price = (100 + 3 * X["area"]) * rng.lognormal(0, np.where(X["age"] == "old", 0.12, 0.04))
X.loc[rng.uniform(size=n) < 0.15, "area"] = np.nan

columns = make_column_transformer((OneHotEncoder(), ["age"]), (SimpleImputer(), ["area"]))
model = ChePANRegressor(make_pipeline(columns, Ridge()), random_state=0).fit(X, price)

# %%
# Old flats vary more, and a flat of unknown size could be worth almost anything.

names = ["new, 80 m²", "old, 80 m²", "old, size unknown"]
flats = pd.DataFrame({"age": ["new", "old", "old"], "area": [80, 80, np.nan]}, index=names)
table = model.predict_interval(flats, coverage=0.9, as_frame=True)
table["estimate"] = model.predict(flats)
table["% over 400"] = 100 * model.predict_distribution(flats).sf(400)
print(table.round().astype(int))

_, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
DensityDisplay.from_estimator(model, flats, names=names, ax=ax)
ax.set_xlabel("Price, in thousands")
plt.show()
