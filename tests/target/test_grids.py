import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.integrate import trapezoid
from toys import FirstColumn, barely_trained, gaussian

from skchepan import ChePANRegressor
from skchepan._target.grid import find_grid
from skchepan.plot import DensityDisplay, PITDisplay

TINY = {"hidden_layer_sizes": (8,), "random_state": 0}


def counts(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.1, 2, size=(n, 2))
    return X, rng.poisson(3 * X[:, 0]).astype(float)


@pytest.fixture(scope="module", params=[None, (0, None)])
def poisson(request):
    return ChePANRegressor(FirstColumn(), bounds=request.param, random_state=0).fit(*counts(6000))


def test_poisson_probabilities_are_recovered(poisson):
    X, values = counts(300, seed=1)[0], np.arange(-3.0, 40)[None, :]
    rows, truth = poisson.predict_distribution(X), stats.poisson(3 * X[:, :1])
    assert poisson.grid_step_ == 1
    assert np.abs(rows.cdf(values) - truth.cdf(values)).mean(axis=0).max() < 0.025
    assert np.abs(rows.pmf(values) - truth.pmf(values)).mean(axis=0).max() < 0.025
    assert_allclose(rows.mean(), poisson.predict(X), atol=1e-6)
    assert_allclose(rows.pmf(values) @ values[0], poisson.predict(X), atol=1e-3)
    assert_array_equal(poisson.predict_interval(X) % 1, 0)


def test_plots_count_ties(poisson):
    X, y = counts(2000, seed=1)
    assert stats.kstest(PITDisplay.from_estimator(poisson, X, y).pit, "uniform").statistic < 0.04
    drawn = DensityDisplay.from_estimator(poisson, X[:2])
    assert_allclose(trapezoid(drawn.density, drawn.grid), 1, atol=0.02)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("origin", "step"), [(0, 1), (3, 5), (0.5, 1), (0, 0.1), (20.05, 0.1), (0, 1 / 3), (1e6, 250)]
)
def test_any_step_is_found(origin, step, dtype):
    y = (origin + step * np.array([-4, 0, 2, 5, 9, 9, 17, 30])).astype(dtype).astype(float)
    grid = find_grid(y)
    assert grid.step == pytest.approx(step, rel=1e-6)
    assert_array_equal(grid.positions(y) % 1, 0)


def test_continuous_targets_have_no_grid():
    rng = np.random.default_rng(0)
    for n in (10, 30, 5000):
        for dtype in (np.float64, np.float32):
            assert find_grid((50 + rng.normal(size=n)).astype(dtype).astype(float)) is None


@pytest.mark.parametrize(
    ("stray", "count", "step"), [(np.pi, 1, 1), (2.5, 3, 1), (3.012, 20, 1), (2.5, 20, 0.5)]
)
def test_a_few_strays_do_not_disprove_a_grid(stray, count, step):
    X, y = counts(500)
    y[:count] = stray
    assert barely_trained(FirstColumn()).fit(X, y).grid_step_ == step


def test_zeros_neither_make_a_rare_value_a_stray_nor_keep_a_broken_grid():
    X, rng = gaussian(2000)[0], np.random.default_rng(0)
    y = rng.permutation(np.repeat([0.0, 10, 15, 20], [1930, 30, 15, 25]))
    model = barely_trained(FirstColumn(0, 0.5), statistic=None).fit(X, y)
    assert model.grid_step_ == 5
    with pytest.warns(UserWarning, match="leave the grid"):
        model.update(gaussian(2000, seed=1)[0], y * rng.uniform(0.9, 1, 2000))


def test_rare_amounts_beside_zeros_and_a_flat_fee_are_no_strays():
    X, y = gaussian(500)
    y = np.where(np.arange(500) < 15, 30 + 5 * np.abs(y), 25.0 * (y > 2))
    assert barely_trained(FirstColumn(6), statistic=None).fit(X, y).grid_step_ is None


def test_tenths_come_back_as_they_were_written():
    X, y = gaussian(300)
    model = ChePANRegressor(FirstColumn(), **TINY).fit(X, y.round(1))
    quantiles = model.predict_quantiles(X, [0.1, 0.5])
    assert_array_equal(quantiles, quantiles.round(1))
    assert model.predict_distribution(X).pmf(y.round(1)).all()


def test_auto_leaves_fine_steps_and_quantile_anchors_continuous():
    X, y = gaussian(200)
    assert barely_trained(FirstColumn(300)).fit(X, (100 * y).round()).grid_step_ is None
    for settings in ({"statistic": "median"}, {"discrete": False}):
        assert barely_trained(FirstColumn(), **settings).fit(X, y.round()).grid_step_ is None


def test_true_under_a_quantile_anchor_gives_the_nearest_value():
    X, y = gaussian(200)
    model = ChePANRegressor(FirstColumn(), statistic="median", discrete=True, **TINY).fit(
        X, y.round()
    )
    assert_array_equal(model.predict_distribution(X).median(), model.predict(X).round())


def test_learnt_mean_is_that_of_the_discrete_distribution():
    X, y = counts(200)
    model = ChePANRegressor("network", bounds=(-0.3, None), **TINY).fit(X, y)
    assert_allclose(model.predict_distribution(X).mean(), model.predict(X), atol=1e-6)
    assert_array_equal(model.predict_quantiles(X, 0), 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"discrete": True}, "lies on none"),
        ({"discrete": "yes"}, "discrete must be"),
        ({"n_neighbors": -1}, "n_neighbors == -1, must be >= 0"),
        ({"n_neighbors": 10**9}, "n_neighbors == 1000000000, must be <= 256"),
        ({"drop_outliers": "no"}, "drop_outliers must be"),
        ({"bounds": "positive"}, "bounds must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ChePANRegressor(FirstColumn(), **settings).fit(*gaussian(50))


def test_a_perfect_model_of_a_grid_is_sure():
    X, y = counts(300)
    model = ChePANRegressor("precomputed", **TINY).fit(X, y, y_pred=y)
    assert model.predict_distribution(X, y_pred=y).pmf(y).min() > 0.98
