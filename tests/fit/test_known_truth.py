"""Whole fits where the true distribution is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import find_peaks
from sklearn.linear_model import Ridge
from toys import FirstColumn, covered, gaussian, noise_sd, widths

from skchepan import ChePANRegressor, SetupWarning

LEVELS = np.arange(1, 50) / 50


@pytest.mark.parametrize(
    ("rows", "columns", "scale"),
    [
        (4000, 3, lambda X: 100 ** X[:, 1]),
        (4000, 200, lambda X: np.where(np.abs(X[:, 150]) < 0.3, 4, 1.0)),
        (600, 3, lambda X: np.where(X[:, 1] > 0.3, 10, 1.0)),
    ],
    ids=["four decades", "a bent driver among many", "a step on few rows"],
)
def test_every_level_holds_in_every_region(rows, columns, scale):
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-1, 1, (2, rows, columns))
    y = 3 * X[:, 0] + scale(X) * rng.normal(size=rows)
    quantiles = (
        ChePANRegressor(FirstColumn(), random_state=0).fit(X, y).predict_quantiles(new, LEVELS)
    )
    below = stats.norm.cdf((quantiles - 3 * new[:, :1]) / scale(new)[:, None])
    for quarter in np.array_split(np.argsort(scale(new)), 4):
        assert_allclose(below[quarter].mean(axis=0), LEVELS, atol=0.035 if rows > 2000 else 0.05)


@pytest.mark.parametrize("dtype", [int, str])
def test_ids_of_unlike_noise_get_their_own_widths(dtype):
    rng = np.random.default_rng(0)
    ids, scales = rng.integers(100, size=4000), np.exp(1.5 * rng.normal(size=100))
    X = pd.DataFrame({"x": rng.uniform(size=4000), "store": ids.astype(dtype)})
    y = 3 * X["x"] + scales[ids] * rng.normal(size=4000)
    ratios = widths(ChePANRegressor(FirstColumn(), random_state=0).fit(X, y), X) / (
        3.29 * scales[ids]
    )
    # Forty rows fix a scale to about 15%.
    assert np.quantile(np.abs(np.log(ratios)), 0.9) < 0.35


def test_a_long_tail_is_followed_far_out():
    rng, noise = np.random.default_rng(0), stats.lognorm(1, loc=-np.exp(0.5))
    X = rng.uniform(size=(4000, 2))
    y = 3 * X[:, 0] + noise.rvs(4000, random_state=rng)
    rows = ChePANRegressor(FirstColumn(), random_state=0).fit(X, y).predict_distribution(X[:200])
    assert 0.4 < noise.sf(rows.ppf(0.999) - 3 * X[:200, 0]).mean() / 0.001 < 1.8
    assert_allclose(rows.mean(), 3 * X[:200, 0], atol=1e-9)


def test_a_normal_density_has_one_peak(model):
    rows = model.predict_distribution(gaussian(30, seed=1)[0])
    densities = rows.pdf(np.linspace(*rows.quantile([0.002, 0.998]).T, 200, axis=1))
    assert (
        np.mean([len(find_peaks(row, prominence=0.03 * row.max())[0]) for row in densities]) < 1.2
    )


def test_a_biased_mean_stays_exact_and_the_body_stays_with_the_targets():
    X, y = gaussian(2000)
    model = ChePANRegressor(FirstColumn(), statistic="mean", random_state=0)
    with pytest.warns(SetupWarning, match="it is biased"):
        model.fit(X, y + 4 * np.sin(6.28 * X[:, 2]))
    X, y = gaussian(2000, seed=1)
    y += 4 * np.sin(6.28 * X[:, 2])
    assert_allclose(model.predict_distribution(X).mean(), model.predict(X), atol=1e-9)
    # The bias is several times the noise, so curves that were only shifted would cover a fifth.
    assert covered(model, X, y, 0.9) == pytest.approx(0.9, abs=0.04)
    assert np.median(np.abs(model.predict_distribution(X).median() - y)) < 0.5 * np.median(
        np.abs(model.predict(X) - y)
    )


@pytest.mark.filterwarnings("error::skchepan.SetupWarning")
def test_rare_claims_are_not_wild():
    rng = np.random.default_rng(0)
    X, y = rng.uniform(size=(1000, 2)), 5000.5 * (rng.uniform(size=1000) < 0.015)
    model = ChePANRegressor(Ridge(), bounds=(0, None), hidden_layer_sizes=(4,), random_state=0).fit(
        X, y
    )
    assert model.predict_distribution(X).sf(1000).mean() == pytest.approx(np.mean(y > 0), abs=0.005)


def test_unfamiliar_rows_get_no_absurd_width():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 1)) + 0.05 * rng.normal(size=(1500, 12))
    y = 3 * X[:, 0] + np.exp(8 * (X[:, 1] - X[:, 2])) * rng.normal(size=1500)
    model = ChePANRegressor(FirstColumn(), random_state=0).fit(X, y)
    assert widths(model, rng.uniform(-3, 3, (2000, 12))).max() < 10 * widths(model, X).max()


def test_each_rows_chance_of_a_zero_is_its_own():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(size=(8000, 1)), np.linspace(0.05, 0.95, 10)[:, None]
    y = (rng.uniform(size=8000) < 0.2 + 0.4 * X[:, 0]) * rng.lognormal(X[:, 0], 1)
    means = [(0.2 + 0.4 * x) * np.exp(x + 0.5) for x in (X[:, 0], new[:, 0])]
    model = ChePANRegressor("precomputed", bounds=(0, None), random_state=0).fit(
        X, y, y_pred=means[0]
    )
    assert_allclose(
        model.predict_distribution(new, y_pred=means[1]).pmf(0), 0.8 - 0.4 * new[:, 0], atol=0.05
    )


def test_a_biased_median_gets_intervals_that_reach_only_towards_the_targets():
    (X, y), (new, truth) = gaussian(2000), gaussian(2000, seed=1)
    bias, new_bias = (6 * np.sin(6.28 * rows[:, 2]) for rows in (X, new))
    model = ChePANRegressor(FirstColumn(), statistic="median", random_state=0).fit(X, y + bias)
    assert covered(model, new, truth + new_bias, 0.95) == pytest.approx(0.95, abs=0.03)
    # The least that holds both the prediction and the noise is about the bias plus 2 sd.
    assert widths(model, new, 0.95).mean() < 1.25 * np.mean(np.abs(new_bias) + 2 * noise_sd(new))
