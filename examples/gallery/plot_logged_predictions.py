"""
What if I only have logged predictions?
=======================================

The model may be a vendor's service, or long retired. A log of its inputs, its predictions and
what then happened is enough: pass ``estimator="precomputed"``, and give every call ``y_pred``.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skchepan import ChePANRegressor, metrics

# %%
# A log of delivery times. The quotes are right on average, but rain makes them less sure.
rng = np.random.default_rng(0)
log = pd.DataFrame({"km": rng.uniform(1, 20, 3000), "weather": rng.choice(["dry", "rain"], 3000)})
log["quoted"] = 10 + 2 * log["km"]
spread = np.where(log["weather"] == "rain", 0.15, 0.05) * log["quoted"]
log["took"] = log["quoted"] + spread * (rng.gamma(4, 0.5, 3000) - 2)
past, today, features = log[:2000], log[2000:].sort_values("km"), ["km", "weather"]

# %%
# The predictions must have been made before their outcomes were known, as logged ones are.
model = ChePANRegressor("precomputed", random_state=0)
model.fit(past[features], past["took"], y_pred=past["quoted"])
ends = model.predict_interval(today[features], 0.9, y_pred=today["quoted"], as_frame=True)
print(f"90% intervals cover {metrics.picp(today['took'], ends):.1%} of new deliveries")

# %%
figure, axes = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
for ax, (weather, rows) in zip(axes, today.join(ends).groupby("weather"), strict=True):
    ax.fill_between(rows["km"], rows["lower"], rows["upper"], alpha=0.3, label="90% interval")
    ax.plot(rows["km"], rows["quoted"], label="logged prediction")
    ax.scatter(rows["km"], rows["took"], s=4, color="black", label="outcome")
    ax.set(title=weather, xlabel="km")
axes[0].set_ylabel("minutes")
axes[0].legend()
plt.show()
