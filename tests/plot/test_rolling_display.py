import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from toys import gaussian

from skchepan.plot import RollingCoverageDisplay


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_windows_follow_the_times_and_count_the_ends_as_covered():
    days = pd.to_datetime(["2024-01-04", "2024-01-01", "2024-01-02", "2024-01-03"])
    display = RollingCoverageDisplay.from_predictions(
        [9, 0, 1, 9], [[0, 1]] * 4, 0.9, window=2, times=days
    )
    assert_array_equal(display.times, days.sort_values()[1:])
    assert_allclose(display.ax_.lines[-1].get_ydata(), [1, 0.5, 0])


def test_drift_shows_and_models_share_one_band(model):
    X, y = gaussian(2000, seed=1)
    y[1000:] += 50
    first = RollingCoverageDisplay.from_estimator(make_pipeline(model), X, y, coverage=0.8)
    assert first.rolling_coverage[:800].mean() == pytest.approx(0.8, abs=0.05)
    assert first.rolling_coverage[-1] == 0
    RollingCoverageDisplay.from_estimator(model, X, y, name="other", ax=first.ax_)
    names = [text.get_text() for text in first.ax_.get_legend().get_texts()]
    assert names == ["95% sampling band", "Pipeline", "other"]


@pytest.mark.parametrize("wrong", [{"window": 3}, {"times": [1]}, {"times": [1, np.nan]}])
def test_bad_windows_and_times_are_refused(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} .*must"):
        RollingCoverageDisplay.from_predictions([0, 1], [[0, 1]] * 2, 0.9, **wrong)
