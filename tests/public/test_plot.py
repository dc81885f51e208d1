import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid
from scipy.stats import kstest
from sklearn.pipeline import make_pipeline
from toys import FirstColumn, gaussian

from skchepan import ChePANRegressor
from skchepan.plot import CalibrationDisplay, DensityDisplay, FanChartDisplay, PITDisplay

X, y = gaussian(500, seed=1)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def censored():
    X, y = gaussian(2000)
    model = ChePANRegressor(FirstColumn(), statistic="median", bounds=(1.5, None), random_state=0)
    return model.fit(X, y.clip(1.5))


def legend(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def test_fan_bands_are_the_intervals(model):
    display = FanChartDisplay.from_estimator(make_pipeline(model), X, y, coverages=[0.5, 0.9])
    assert legend(display) == ["90%", "50%", "Observed", "Prediction"]
    drawn = display.ax_.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose(np.unique(drawn), np.unique(model.predict_interval(X, 0.9)))


def test_fan_along_a_named_column():
    frame = pd.DataFrame(X, columns=["x", "spread", "z"])
    model = ChePANRegressor(FirstColumn(), random_state=0).fit(frame, y)
    display = FanChartDisplay.from_estimator(model, frame, feature="spread")
    assert display.ax_.get_xlabel() == "spread"
    assert_allclose(display.x, X[:, 1])


def test_calibration_curves_share_an_axis_and_one_band(model):
    first = CalibrationDisplay.from_estimator(model, X, y, name="ours")
    assert_allclose(first.below, first.taus, atol=0.06)
    second = CalibrationDisplay.from_predictions(
        [1, 2, 3, 4], [[4, 2]] * 4, [0.9, 0.5], name="other", ax=first.ax_
    )
    assert legend(second) == ["95% sampling band", "ours", "other"]
    assert_allclose(second.ax_.lines[-1].get_xydata(), [[0.5, 0.25], [0.9, 0.75]])


def test_pit_is_uniform_despite_a_mass(censored):
    assert (
        kstest(PITDisplay.from_estimator(censored, X, y.clip(1.5)).pit, "uniform").statistic < 0.08
    )


def test_density_and_mass_add_up_to_one(censored):
    row = np.array([[0.55, 0.5, 0.5]])
    display = DensityDisplay.from_estimator(censored, row, [2.0], names=["mine"])
    mass = censored.predict_distribution(row).cdf(1.5)[0]
    assert legend(display) == [f"mine, P(1.5) = {mass:.2f}"]
    assert trapezoid(display.density[0], display.grid[0]) + mass == pytest.approx(1, abs=0.01)
    with pytest.raises(ValueError, match="at most 10 rows"):
        DensityDisplay.from_estimator(censored, X)
