"""Insurance claims: never negative, often zero, and capped by the policy."""

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor

from skchepan import ChePANRegressor

rng = np.random.default_rng(0)
risk = rng.uniform(size=(8000, 1))
claims = (rng.uniform(size=8000) < 0.2 + 0.5 * risk[:, 0]) * rng.exponential(500, 8000)
claims = claims.clip(max=1000)

booster = GradientBoostingRegressor(n_estimators=40, max_depth=1, random_state=0)
model = ChePANRegressor(booster, bounds=(0, 1000), random_state=0).fit(risk, claims)

new = np.array([0.1, 0.5, 0.9])
policies, claiming = model.predict_distribution(new[:, None]), 0.2 + 0.5 * new
print("P(no claim):", policies.cdf(0).round(2), "truth:", 1 - claiming)
print("P(capped):  ", policies.pdf(1000).round(2), "truth:", (claiming * np.exp(-2)).round(2))
print("Mean:       ", policies.mean().round(), "prediction:", model.predict(new[:, None]).round())
