"""Targets that are only known to be at least their value. Each model is judged on the true ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from toys import FirstColumn, barely_trained, small

from skchepan import ChePANRegressor
from skchepan._features.encodings import standard_ranks
from skchepan._sample.sample import Sample
from skchepan._target.censoring import completed
from skchepan._target.support import Support
from skchepan.baselines import LaplaceRegressor, NormalRegressor

OLD, NEW = slice(1500), slice(1500, None)
LEVELS = np.array([0.1, 0.5, 0.8])
unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return rng.uniform(-1, 1, (5500, 3))


@pytest.fixture
def durations(X, rng):
    return np.exp(4 + 0.8 * X[:, 0] + 0.6 * rng.normal(size=len(X)))


@pytest.fixture
def followed(X, rng):
    """It censors a third of the durations."""
    return rng.uniform(1, 200, len(X))


def fit_cut(X, y, limits, estimator=None, kind=ChePANRegressor, weights=None, **settings):
    """Fit on the old rows, whose targets are cut at their limits. The black box sees those too."""
    settings = {"hidden_layer_sizes": (16,), "random_state": 0} | settings
    model = kind(LinearRegression() if estimator is None else estimator, **settings)
    return model.fit(X[OLD], np.minimum(y, limits)[OLD], weights, censored=(y >= limits)[OLD])


def shares_below(model, X, y, levels=LEVELS):
    return (y[:, None] <= model.predict_quantiles(X, levels)).mean(axis=0)


@pytest.mark.parametrize("estimator", [LinearRegression(), "network"])
def test_the_distribution_is_of_the_true_target(X, durations, followed, estimator):
    model = fit_cut(X, durations, followed, estimator)
    assert_allclose(shares_below(model, X[NEW], durations[NEW]), LEVELS, atol=0.04)


def test_auto_frees_the_anchor_and_predict_stays_the_black_boxes(X, rng):
    box = FirstColumn()
    y = box.predict(X) + rng.normal(size=len(X))
    model = fit_cut(X, y, rng.uniform(0, 8, len(X)), box, max_iter=5)
    assert model.statistic_ is None
    assert_array_equal(model.predict(X), box.predict(X))


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_stated_statistic_is_obeyed(X, rng, statistic):
    box = FirstColumn()
    y = box.predict(X) + rng.normal(size=len(X))
    model = fit_cut(X, y, box.predict(X) + rng.uniform(-1, 2, len(X)), box, statistic=statistic)
    rows = model.predict_distribution(X[:50])
    assert_allclose(getattr(rows, statistic)(), box.predict(X[:50]), atol=1e-5)
    assert_allclose(shares_below(model, X[NEW], y[NEW]), LEVELS, atol=0.04)


@pytest.mark.parametrize(
    ("kind", "noise"), [(NormalRegressor, stats.norm), (LaplaceRegressor, stats.laplace)]
)
def test_the_baselines_learn_the_true_scale(X, rng, kind, noise):
    box = FirstColumn()
    y = box.predict(X) + noise.rvs(size=len(X), random_state=rng)
    model = fit_cut(X, y, box.predict(X) + rng.uniform(-1, 2, len(X)), box, kind)
    assert_allclose(shares_below(model, X[NEW], y[NEW]), LEVELS, atol=0.03)


@unconverged
def test_a_mask_with_no_true_value_changes_nothing(X, durations):
    plain, masked = (
        barely_trained(LinearRegression()).fit(X[:300], durations[:300], censored=mask)
        for mask in (None, np.zeros(300, bool))
    )
    assert_array_equal(plain.predict_quantiles(X, LEVELS), masked.predict_quantiles(X, LEVELS))


def test_a_black_box_that_learnt_censored_values_does_not_blur_small_noise(X, rng):
    mean = 100 + 30 * X[:, 0] + 20 * X[:, 1]
    model = fit_cut(X, mean + rng.normal(size=len(X)), rng.uniform(50, 200, len(X)))
    widths = np.diff(model.predict_interval(X[NEW], 0.9)) / np.ptp(stats.norm.interval(0.9))
    assert_allclose(np.quantile(widths, [0.05, 0.5, 0.95]), 1, atol=0.25)


def test_rows_that_joined_late_do_not_get_short_lives(X, durations):
    joined = X[:, 2]
    forest = RandomForestRegressor(10, min_samples_leaf=15, random_state=0)
    model = fit_cut(X, durations, 125 * (1 - joined) + 1, forest)
    late = joined > 0.8
    assert model.predict(X[late]).mean() < 0.35 * durations[late].mean()
    medians = model.predict_quantiles(X[late], [0.5])[:, 0]
    assert 0.8 < np.median(medians / np.exp(4 + 0.8 * X[late, 0])) < 1.3


def test_what_no_linear_model_sees_is_learnt_from_the_limits(X, rng):
    product = X[:, 0] * X[:, 1]
    y = np.exp(4 + 1.5 * product + 0.3 * rng.normal(size=len(X)))
    model = fit_cut(X, y, rng.uniform(1, 150, len(X)), hidden_layer_sizes=(64, 64))
    lasting = NEW.start + np.flatnonzero(product[NEW] > 0.3)
    assert_allclose(shares_below(model, X[lasting], y[lasting]), LEVELS, atol=0.12)


@pytest.mark.parametrize("limit", [99.0, 999.0])
def test_one_limit_for_all_is_no_mass_bound_gap_or_outlier(X, rng, limit):
    y = np.minimum(rng.exponential(60, len(X)), np.where(X[:, 1] > 0.9, np.inf, 90 + 8 * X[:, 2]))
    y = np.where(X[:, 1] > 0.9, limit + y, y)
    model = fit_cut(X, y, limit)
    assert len(model.point_masses_) == len(model.outliers_) == 0
    assert model.bounds_ == (0, None)
    assert model.predict_distribution(X[X[:, 1] > 0.95]).sf(limit).mean() > 0.7


def test_past_the_longest_follow_up_the_risk_stays_about_as_it_was(X, rng):
    model = fit_cut(X, rng.exponential(100, len(X)), 70.0)
    levels = np.array([0.25, 0.75, 0.9, 0.99])
    ratios = model.predict_quantiles(X[NEW], levels).mean(axis=0) / stats.expon(0, 100).ppf(levels)
    assert_allclose(ratios[0], 1, atol=0.15)
    assert ((ratios > 0.5) & (ratios < 1.5)).all()


def test_zeros_beside_claims_at_their_limits(X, rng):
    y = (rng.uniform(size=len(X)) < 0.6) * np.exp(6 + X[:, 0] + rng.normal(size=len(X)))
    model = fit_cut(X, y, rng.choice([500.0, 1000.0, 5000.0], len(X)))
    assert model.point_masses_.tolist() == [0]
    rows = model.predict_distribution(X[NEW])
    for value in 0, 700, 2000:
        assert_allclose(rows.sf(value).mean(), np.mean(y > value), atol=0.03)


@pytest.mark.parametrize("short_by", [0, 0.5])
def test_demand_that_the_stock_cut_short(X, rng, short_by):
    """At least 2.5 is at least 3, and neither is at least 4."""
    demand = rng.poisson(np.exp(0.8 + 0.5 * X[:, 0]))
    model = fit_cut(X, demand, rng.integers(1, 7, len(X)) - short_by)
    assert model.grid_step_ == 1
    rows = model.predict_distribution(X[NEW])
    for count in range(6):
        assert_allclose(rows.cdf(count).mean(), np.mean(demand <= count), atol=0.035)


def test_a_real_cap_stays_a_mass_and_a_bound(X, durations, followed):
    y = np.minimum(durations, 100)
    model = fit_cut(X, y, followed)
    assert (model.point_masses_.tolist(), model.bounds_) == ([100], (0, 100))
    on_the_cap = model.predict_distribution(X[NEW]).sf(99.999).mean()
    assert_allclose(on_the_cap, np.mean(y == 100), atol=0.035)


@unconverged
def test_cases_that_end_in_the_last_period_make_no_bound(X, rng):
    months = rng.geometric(0.15, len(X)).astype(float)
    model = barely_trained(LinearRegression()).fit(X, months.clip(max=5), censored=months > 5)
    assert model.bounds_ == (1, None)


@pytest.mark.parametrize("is_open", [False, True])
def test_a_typo_is_dropped(X, durations, followed, is_open):
    seen, still_open = np.minimum(durations, followed)[OLD], (durations >= followed)[OLD]
    seen[np.argmax(still_open == is_open)] = 99999
    with pytest.warns(UserWarning, match="error or a code"):
        model = small(FirstColumn(40, 50)).fit(X[OLD], seen, censored=still_open)
    assert model.outliers_.tolist() == [99999]
    assert_allclose(shares_below(model, X[NEW], durations[NEW]), LEVELS, atol=0.04)


def test_a_few_far_limits_do_not_lengthen_the_other_rows(X, durations, followed):
    far = np.arange(len(X)) % 150 == 0
    y, limits = np.where(far, 2e5, durations), np.where(far, 99999, followed)
    model = fit_cut(X, y, limits, FirstColumn(40, 50))
    assert not len(model.outliers_)
    assert_allclose(shares_below(model, X[NEW], y[NEW]), LEVELS, atol=0.04)


def test_weights_and_stated_bounds(X, durations, followed):
    ignored = np.arange(len(X)) % 3 == 0
    y, weights = np.where(ignored, durations / 5, durations), np.where(ignored, 1e-3, 1)[OLD]
    model = fit_cut(X, y, followed, weights=weights, bounds=(0, 2000))
    assert model.bounds_ == (0, 2000)
    assert_allclose(shares_below(model, X[NEW], durations[NEW]), LEVELS, atol=0.05)


def test_one_exact_value_is_refused(X):
    y = 1.0 * (X[:, 0] > 0)
    with pytest.raises(ValueError, match="two different targets"):
        barely_trained(FirstColumn()).fit(X, y, censored=y == 1)


@unconverged
def test_two_exact_targets_are_enough(X, durations):
    model = barely_trained(FirstColumn()).fit(X[:60], durations[:60], censored=np.arange(60) > 1)
    assert np.isfinite(model.predict_quantiles(X, LEVELS)).all()


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e9, 1e-3), (0, 1e12)])
def test_completed_targets_have_the_true_distribution(X, rng, origin, unit):
    y = origin + unit * (2 * X[:, 0] + rng.logistic(size=len(X)))
    limits = origin + unit * (X[:, 1] + rng.normal(size=len(X)))
    seen, censored, ones = np.minimum(y, limits), y >= limits, np.ones(len(X))
    sample = Sample(
        X, None, seen, ones, None, ones.astype(int), censored=censored, positions=np.arange(len(X))
    )
    filled = completed(sample, X, Support((-np.inf, np.inf), None), rng).y
    assert_array_equal(filled[~censored], y[~censored])
    assert (filled >= seen).all()
    assert stats.kstest((filled - origin) / unit - 2 * X[:, 0], "logistic").statistic < 0.03


def test_a_categorys_rank_does_not_depend_on_how_long_it_was_followed(durations, X):
    briefly = X[:, 1] > 0
    limits = np.where(briefly, 30, 300)
    ranks = standard_ranks(np.minimum(durations, limits), durations >= limits)
    assert abs(ranks[briefly].mean() - ranks[~briefly].mean()) < 0.08
    assert stats.spearmanr(ranks[~briefly], durations[~briefly]).statistic > 0.99
