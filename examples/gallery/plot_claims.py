"""
What will the claims cost?
==========================

Most policies claim nothing, and a few claim a lot. A bound at zero carries the first, and the
tail the second. ``clip`` prices a layer of cover, and ``expected_shortfall`` a bad year.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import TweedieRegressor

from skchepan import ChePANRegressor

rng = np.random.default_rng(0)


def claims(risk):
    happens = rng.uniform(size=risk.shape) < 0.15 + 0.3 * risk
    return happens * rng.lognormal(6 + risk, 0.8)


risk = rng.uniform(size=10_000)
pricing = TweedieRegressor(power=1.5, alpha=0)
model = ChePANRegressor(pricing, bounds=(0, None), random_state=0).fit(risk[:, None], claims(risk))

new = np.linspace(0.05, 0.95, 10)
policies = model.predict_distribution(new[:, None])
answers = {
    "Chance of no claim": policies.pmf(0),
    "Cost of the layer 500 to 2,000": policies.clip(500, 2000).mean() - 500,
    "Mean of the worst 5%": policies.expected_shortfall(0.95),
}

# %%
# The truth comes from 100,000 simulated years of each policy.

years = np.sort(claims(np.tile(new, (100_000, 1))), axis=0)
truths = [years == 0, years.clip(500, 2000) - 500, years[95_000:]]
_, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
for ax, (name, answer), truth in zip(axes, answers.items(), truths, strict=True):
    print(f"{name}: {answer.mean() / truth.mean():.2f} times the truth")
    ax.plot(new, answer, label="predicted")
    ax.plot(new, truth.mean(axis=0), "k.", label="true")
    ax.set(title=name, xlabel="Risk", ylim=(0, 1.15 * answer.max()))
axes[0].legend()
plt.show()
