"""Restore coverage with a guarantee after the noise has tripled."""

import numpy as np
from sklearn.linear_model import LinearRegression

from skchepan import ChePANRegressor, metrics

rng = np.random.default_rng(0)


def draw(n, noise):
    x = rng.uniform(size=n)
    return x[:, None], 5 * x + noise * (0.2 + x) * rng.normal(size=n)


model = ChePANRegressor(LinearRegression(), random_state=0).fit(*draw(2000, noise=1))
X, y = draw(10_000, noise=3)
print(f"90% intervals after the drift cover {metrics.picp(y, model.predict_interval(X, 0.9)):.1%}")

model.conformalize(*draw(1000, noise=3))
for coverage in (0.5, 0.9, 0.99):
    covered = metrics.picp(y, model.predict_interval(X, coverage))
    print(f"Conformalized, {coverage:.0%} intervals cover {covered:.1%}")
