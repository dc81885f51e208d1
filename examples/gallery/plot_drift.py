"""
Does it still hold after drift?
===============================

A model is fitted once and serves a batch a day. On day 40 prices jump, and on day 80 they turn
three times noisier. Left alone, its 90% intervals fail. Given each day's outcomes, they recover.
"""

import copy

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression

from skchepan import ChePANRegressor, metrics
from skchepan.plot import RollingCoverageDisplay

rng = np.random.default_rng(0)


def draw(n, day):
    size = rng.uniform(size=n)
    noise = (3 if day >= 80 else 1) * (0.2 + size) * rng.normal(size=n)
    return size[:, None], 5 * size + (1 if day >= 40 else 0) + noise


stale = ChePANRegressor(LinearRegression(), random_state=0).fit(*draw(1000, day=0))
live = copy.deepcopy(stale)

# %%
# Each day's intervals are logged before ``update`` sees that day's outcomes.

outcomes, logs = [], {"Left alone": [], "Updated": []}
for day in range(120):
    X, y = draw(50, day)
    logs["Left alone"].append(stale.predict_interval(X, 0.9))
    logs["Updated"].append(live.predict_interval(X, 0.9))
    live.update(X, y)
    outcomes.append(y)

y = np.concatenate(outcomes)
_, ax = plt.subplots(figsize=(8, 3.5), layout="constrained")
for name, log in logs.items():
    intervals = np.vstack(log)
    print(f"{name}: 90% intervals cover {metrics.picp(y, intervals):.1%}")
    RollingCoverageDisplay.from_predictions(
        y, intervals, 0.9, window=400, times=np.arange(len(y)) / 50, name=name, ax=ax
    )
ax.set_xlabel("Day")
plt.show()
