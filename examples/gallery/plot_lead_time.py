"""
How much to order for the lead time?
====================================

An order must cover the demand of the next eight weeks. If a forecast is too low in the first week,
it tends to be so in the next, and those errors add up. A model that knows its time and its series
draws whole paths, and sums along them.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skchepan import ChePANRegressor

# Each of 100 products has a level that wanders. Its forecast is its last four weeks' mean.
rng = np.random.default_rng(0)
levels = rng.uniform(30, 200, 100) * np.exp(rng.normal(0, 0.05, (140, 100)).cumsum(axis=0))
sales = rng.poisson(levels)

axes = np.arange(3, 132, 8), np.arange(100), np.arange(1, 9)
origin, product, horizon = (each.ravel() for each in np.meshgrid(*axes, indexing="ij"))
X = pd.DataFrame({"product": product, "week": origin + horizon, "horizon": horizon})
y, forecast = (
    sales[origin + horizon, product],
    np.mean([sales[origin - k, product] for k in range(4)], axis=0),
)
old = origin < origin.max()

model = ChePANRegressor("precomputed", time="week", entities="product", random_state=0)
model.fit(X[old], y[old], y_pred=forecast[old])
rows = model.predict_distribution(X[~old], y_pred=forecast[~old])

# %%
# An order at the 90% quantile of the total should run out for one product in ten.

demand = np.bincount(product[~old], y[~old])
orders = {
    "along paths": rows.sum(by=product[~old]).quantile(0.9)[:, 0],
    "as if independent": rows.sum(by=product[~old], groups=np.arange(len(rows))).quantile(0.9)[
        :, 0
    ],
}
for name, order in orders.items():
    print(f"Ordering {name}: {np.mean(demand > order):.0%} of the products run out")

# %%

paths = rows[product[~old] == 0].sample(60, random_state=0, groups="auto")
_, ax = plt.subplots(figsize=(7, 4), layout="constrained")
ax.plot(np.arange(1, 9), paths.cumsum(axis=0), color="C0", alpha=0.25, lw=1)
ax.axhline(orders["along paths"][0], color="C3", label="The order")
ax.set(title="Paths of one product", xlabel="Week", ylabel="Demand so far")
ax.legend()
plt.show()
