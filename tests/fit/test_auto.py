"""The default statistic, and the bounds that it must cross without a cliff."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import clone
from toys import FirstColumn, covered, gaussian, small

from skchepan import ChePANRegressor, SetupWarning, diagnostics

pytestmark = pytest.mark.filterwarnings("error")


def test_a_true_mean_keeps_its_anchor():
    model = ChePANRegressor(FirstColumn(), random_state=0).fit(*gaussian(2000))
    X, y = gaussian(200, seed=1)
    assert (model.statistic, model.statistic_) == ("auto", "mean")
    assert_allclose(model.predict_distribution(X).mean(), model.predict(X), atol=1e-9)
    assert "anchored: the prediction is their mean" in repr(diagnostics.report(model, X, y))


def test_a_model_of_the_log_is_freed_and_predicts_as_it_did():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2000, 2))
    median = np.exp(3 + 2 * X[:, 0])
    y = median * rng.lognormal(size=2000)
    model = ChePANRegressor("precomputed", random_state=0).fit(X, y, y_pred=median)
    rows = model.predict_distribution(X, y_pred=median)
    assert model.statistic_ is None
    assert_array_equal(model.predict(X, y_pred=median), median)
    assert np.median(rows.median() / median) == pytest.approx(1, abs=0.1)
    assert "are free" in repr(diagnostics.report(model, X, y, y_pred=median))


def test_a_stated_mean_is_obeyed_and_its_cost_is_told():
    X, y = gaussian(500)
    with pytest.warns(SetupWarning, match=r"'mean' is obeyed.*CRPS about \d+% worse"):
        model = small(FirstColumn(3, 2), statistic="mean").fit(X, y)
    assert model.statistic_ == clone(model).statistic == "mean"
    assert_allclose(model.predict_distribution(X).mean(), model.predict(X), atol=1e-9)


def test_rare_claims_keep_a_true_mean_that_few_rows_cannot_improve_on():
    kept = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(400, 2))
        y = (rng.uniform(size=400) < 0.05) * rng.exponential(1000 + 2000 * X[:, 0])
        kept.append(small(FirstColumn(100, 50)).fit(X, y).statistic_)
    assert kept.count("mean") >= 3


def spending(n, seed=0, least=0.0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(least, 1, size=(n, 1))
    return X, np.maximum(4 * X[:, 0] - 1 + rng.normal(size=n), 0)


@pytest.fixture(scope="module")
def spent():
    return small(FirstColumn(3.2, -0.3)).fit(*spending(2000))


def test_no_cliff_where_predictions_cross_a_bound(spent):
    X = (np.array([[-0.001], [0.001], [0.03]]) + 0.3) / 3.2
    assert_allclose(spent.predict_distribution(X).sf(0), stats.norm.cdf(4 * X[:, 0] - 1), atol=0.08)


def test_no_cliff_where_only_later_predictions_cross_it():
    X, y = spending(1500, least=0.3)
    centre = 4 * X[:, 0] - 1
    means = centre * stats.norm.cdf(centre) + stats.norm.pdf(centre)
    model = small("precomputed").fit(X, y, y_pred=means)
    point = np.linspace(-0.02, 0.6, 200)
    rows = model.predict_distribution(np.full((200, 1), 0.31), y_pred=point)
    assert model.statistic_ == "mean"
    assert np.abs(np.diff(rows.sf(0))).max() < 0.02
    assert_allclose(rows.mean()[-90:], point[-90:], rtol=1e-5)


@pytest.mark.parametrize("method", ["conformalize", "update"])
def test_one_refund_moves_the_bound_by_that_refund(spent, method):
    model, (X, y) = copy.deepcopy(spent), spending(300, seed=1)
    y[0] = -0.01
    with pytest.warns(SetupWarning, match="pass the bounds"):
        getattr(model, method)(X, y)
    assert model.bounds_ == (-0.01, None)
    assert model.predict_interval(X, 0.98).min() == -0.01
    assert covered(model, *spending(2000, seed=2)) > 0.87


def test_a_bound_gets_out_of_the_way_of_targets_that_keep_falling(spent):
    model = copy.deepcopy(spent)
    with pytest.warns(SetupWarning, match="pass the bounds") as caught:
        [model.update([[0.1]], [-step]) for step in np.arange(1, 21) / 10]
    assert len(caught) == 1
    assert -4.1 < model.bounds_[0] < -2.5


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_that_crowd_their_limit_stay_under_it(whole):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(600, 2))
    means = 0.5 + 0.45 * X[:, 0]
    y = whole * rng.beta(25 * means, 25 * (1 - means))
    model = small(FirstColumn(0.45 * whole, 0.5 * whole)).fit(X, y)
    assert model.bounds_[1] == whole
    assert 0.995 * whole < model.predict_quantiles(X, 0.9999).max() <= whole
    assert clone(model).fit(X, 0.7 * y).bounds_[1] is None


def test_rising_counts_widen_upwards():
    rng = np.random.default_rng(0)
    day = rng.uniform(0, 1000, (1000, 1))
    means = 1 + 0.005 * day[:, 0]
    model = small("precomputed")
    model.fit(day, rng.poisson(means), y_pred=means)
    # The black box has gone flat. The true means are 11 and 16.
    rows = model.predict_distribution([[2000.0], [3000.0]], y_pred=[6, 6])
    assert rows.pmf(0).max() < 0.05
    assert (rows.median() > 7).all()
    assert (rows.ppf(0.95) > [11, 16]).all()
