"""The four displays, for a shallow forest on data whose shape changes along x."""

import matplotlib.pyplot as plt
from sklearn.ensemble import RandomForestRegressor

from skchepan import ChePANRegressor
from skchepan.baselines import NormalRegressor
from skchepan.datasets import make_heterogeneous
from skchepan.plot import CalibrationDisplay, DensityDisplay, FanChartDisplay, PITDisplay

train, (X, y) = make_heterogeneous(random_state=0), make_heterogeneous(1900, random_state=1)
forest = RandomForestRegressor(50, max_depth=5, min_samples_leaf=40, random_state=0)
model = ChePANRegressor(forest, random_state=0).fit(*train)
normal = NormalRegressor(forest, random_state=0).fit(*train)

figure, axes = plt.subplot_mosaic(
    [["fan"] * 3, ["calibration", "pit", "density"]], figsize=(11, 7), layout="constrained"
)
FanChartDisplay.from_estimator(model, X, y, ax=axes["fan"])
CalibrationDisplay.from_estimator(model, X, y, ax=axes["calibration"])
CalibrationDisplay.from_estimator(normal, X, y, ax=axes["calibration"])
PITDisplay.from_estimator(model, X, y, ax=axes["pit"])
DensityDisplay.from_estimator(
    model, [[0.33], [0.55], [0.8]], names=["x = 0.33", "x = 0.55", "x = 0.8"], ax=axes["density"]
)
figure.savefig("plots.png")

FanChartDisplay.from_estimator(model, X, y).figure_.set_size_inches(9, 3.2)
plt.xlabel("x")
plt.savefig("fan.png")
print("Saved plots.png and fan.png")
