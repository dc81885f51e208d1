"""
Does it hold in every region?
=============================

An interval can cover 90% of all rows and only half of one region's. Here the model was never
told the region, and the west is much noisier. ``strata`` gives each region its own guarantee.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression

from skchepan import ChePANRegressor, metrics

rng = np.random.default_rng(0)
NAMES, SHARES, NOISE = np.array(["north", "south", "west"]), [0.5, 0.4, 0.1], np.array([0.6, 1, 3])


def draw(n):
    size, region = rng.uniform(size=n), rng.choice(3, n, p=SHARES)
    return size[:, None], 5 * size + NOISE[region] * rng.normal(size=n), NAMES[region]


(X_fit, y_fit, _), (X_cal, y_cal, regions_cal), (X, y, regions) = map(draw, (1000, 5000, 10_000))
model = ChePANRegressor(LinearRegression(), random_state=0).fit(X_fit, y_fit)

overall = model.conformalize(X_cal, y_cal).predict_interval(X, 0.9)
model.conformalize(X_cal, y_cal, strata=regions_cal)
by_region = model.predict_interval(X, 0.9, strata=regions)

# %%
# The west's intervals grow, and the others shrink to what they need.

_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
for offset, label, intervals in [(-0.2, "One guarantee", overall), (0.2, "By region", by_region)]:
    shares = [metrics.picp(y[regions == name], intervals[regions == name]) for name in NAMES]
    print(f"{label}:", *(f"{name} {share:.0%}" for name, share in zip(NAMES, shares, strict=True)))
    ax.bar(np.arange(3) + offset, shares, width=0.4, label=label)
ax.axhline(0.9, color="0.3", lw=0.8)
ax.set(xticks=range(3), xticklabels=NAMES, ylabel="Coverage of 90% intervals")
ax.legend(loc="lower left", framealpha=1)
plt.show()
