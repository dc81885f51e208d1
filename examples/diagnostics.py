"""Find where intervals fail: one site's sensor has become noisy since training."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from skchepan import ChePANRegressor
from skchepan.diagnostics import coverage_by_bin, coverage_by_group

rng = np.random.default_rng(0)
X = pd.DataFrame({"load": rng.uniform(size=4000)})
site = rng.choice(["east", "north", "west"], 4000)
is_new = np.arange(4000) >= 2000
y = 5 * X["load"] + rng.normal(0, np.where(is_new & (site == "west"), 2, 1))

model = ChePANRegressor(LinearRegression(), random_state=0).fit(X[~is_new], y[~is_new])
intervals = model.predict_interval(X[is_new], coverage=0.9)
print(coverage_by_group(y[is_new], intervals, site[is_new]).round(2))
print(coverage_by_bin(y[is_new], intervals, X.loc[is_new, "load"], bins=[0, 0.5, 1]).round(2).T)
