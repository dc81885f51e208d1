"""
What is left of income after cost?
==================================

A job that earns more than expected also costs more. So the profit is far surer than the two
intervals suggest. ``JointRegressor`` learns how the errors of several targets move together.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from skchepan import ChePANRegressor, JointRegressor, metrics

rng = np.random.default_rng(0)
X = rng.uniform(1, 10, (2000, 2))
hours = X[:, 0] * rng.lognormal(0, 0.25, 2000)
Y = pd.DataFrame({"income": 100 * hours + 20 * X[:, 1], "cost": 70 * hours + 50})
Y += rng.normal(0, 15, Y.shape)

model = JointRegressor(ChePANRegressor(Ridge(), random_state=0)).fit(X[:1500], Y[:1500])
jobs = model.predict_distribution(X[1500:])

profit = jobs.dot({"income": 1, "cost": -1}).quantile([0.05, 0.95])
actual = (Y["income"] - Y["cost"])[1500:]
print(f"90% intervals hold {metrics.picp(actual, profit):.0%} of the profits")
income_width = metrics.mpiw(jobs.marginals[0].quantile([0.05, 0.95]))
print(f"They are {metrics.mpiw(profit):.0f} wide, and those of income {income_width:.0f}")

# %%
# The box holds both targets of one job at once, nine times in ten.

draws, (income, cost) = (
    jobs[0].sample(600, random_state=0)[0],
    model.predict_region(X[1500:1501], 0.9)[0],
)
_, ax = plt.subplots(figsize=(5.5, 4), layout="constrained")
ax.plot(*draws.T, ".", alpha=0.4, label="Draws")
ax.fill_between(income, *cost, color="C3", alpha=0.15, label="90% box")
ax.set(xlabel="Income", ylabel="Cost")
ax.legend()
plt.show()
