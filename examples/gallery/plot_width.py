"""
Why is this interval wide?
==========================

``explain_width`` gives each column a factor. A typical width, times a row's factors, is its own.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skchepan import ChePANRegressor, diagnostics

# Distance sets a delivery's time, but the vehicle and the parcels set how sure it is.
rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "km": rng.uniform(0, 20, 3000),
        "parcels": rng.integers(1, 10, 3000),
        "vehicle": rng.choice(["bicycle", "van"], 3000, p=[0.7, 0.3]),
    }
)
spread = np.where(X["vehicle"] == "van", 3, 1) * np.sqrt(X["parcels"])
model = ChePANRegressor(random_state=0).fit(X, 30 + 3 * X["km"] + rng.normal(0, spread))

# %%
# No outcomes are needed, only some ordinary rows to compare with.

delivery = pd.DataFrame({"km": [12.0], "parcels": [2], "vehicle": ["van"]})
found = diagnostics.explain_width(model, delivery, background=X, coverage=0.9)
print(found)

found.plot(ax=plt.subplots(figsize=(7, 2.5), layout="constrained")[1])
plt.show()
