import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from toys import MIDPOINTS, FirstColumn, covered, gaussian, small

from skchepan import ChePANRegressor

FINE = (np.arange(200_000) + 0.5) / 200_000


def zero_inflated(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    return X, (rng.uniform(size=n) > 0.6) * rng.gamma(2, 1 + X[:, 0])


@pytest.mark.parametrize(
    ("estimator", "statistic"), [(Ridge(), "mean"), (Ridge(), None), ("network", "mean")]
)
def test_zeros_get_their_mass(estimator, statistic):
    model = small(estimator, statistic=statistic, bounds=(0, None))
    X, _ = zero_inflated(500, seed=1)
    rows = model.fit(*zero_inflated(3000)).predict_distribution(X)
    assert rows.cdf(0).mean() == pytest.approx(0.6, abs=0.05)
    assert rows.quantile(MIDPOINTS).min() == 0
    if statistic:
        assert_allclose(rows.mean(), model.predict(X), atol=1e-6)
        assert_allclose(rows[:3].quantile(FINE).mean(axis=1), model.predict(X[:3]), atol=1e-4)


@pytest.mark.parametrize("statistic", ["median", None])
def test_rows_that_are_nearly_all_mass_do_not_narrow_the_others(statistic):
    (X, y), (X_new, y_new) = gaussian(2000), gaussian(5000, seed=1)
    model = small(FirstColumn(), statistic=statistic, bounds=(2, None))
    model.fit(X, y.clip(2))
    high = X_new[:, 0] > 0.8
    assert covered(model, X_new[high], y_new[high].clip(2)) > 0.88


def test_top_coded_target_gets_its_mass_at_the_cap():
    X, y = gaussian(3000)
    model = small(Ridge(), bounds=(None, 2)).fit(X, y.clip(max=2))
    rows = model.predict_distribution(X)
    assert rows.pdf(2).mean() == pytest.approx(np.mean(y >= 2), abs=0.06)
    assert rows.quantile(1).max() == 2


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_anchor_holds_inside_the_bounds_and_lets_go_outside(statistic):
    X, y = gaussian(1000)
    model = small(FirstColumn(), statistic=statistic, bounds=(0.5, 2.5))
    model.fit(X, y.clip(0.5, 2.5))
    X[:2, 0] = (0.5 + 1e-9) / 3, (2.5 - 1e-9) / 3
    rows, point = model.predict_distribution(X), model.predict(X)
    assert_array_equal(point, 3 * X[:, 0])
    anchored = rows.mean() if statistic == "mean" else rows.quantile(0.5)[:, 0]
    inside = (point > 0.5) & (point < 2.5)
    assert_allclose(anchored[inside], point[inside], atol=1e-6, rtol=0)
    assert_array_equal(np.unique(rows.quantile([0, 1])), [0.5, 2.5])
    assert rows[~inside].std().mean() > 0.1


@pytest.mark.filterwarnings("ignore:statistic='mean' is obeyed")
@pytest.mark.parametrize(("sign", "bounds"), [(1, (0, None)), (-1, (None, 0))])
def test_a_low_mean_does_not_push_a_wide_curve_onto_its_bound(sign, bounds):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1500, 2))
    wild = X[:, 1] > 0.9
    # The black box gives the median, which in the wild segment is a seventh of the mean.
    point = sign * (50 + 100 * X[:, 0])
    y = point * rng.lognormal(0, np.where(wild, 2, 0.3))
    model = ChePANRegressor("precomputed", statistic="mean", bounds=bounds, random_state=0)
    model.fit(X[:700], y[:700], y_pred=point[:700])

    new = wild & (np.arange(1500) >= 700)
    rows = model.predict_distribution(X[new], y_pred=point[new])
    low, high = rows.quantile([0.05, 0.95]).T
    assert np.mean((low <= y[new]) & (y[new] <= high)) > 0.7
    assert_allclose(rows.mean(), point[new], rtol=1e-6)
