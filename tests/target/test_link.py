"""No probability lies on a bound that no target equals."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from sklearn.linear_model import Ridge
from toys import FirstColumn, barely_trained, covered, small

from skchepan import SetupWarning
from skchepan._curves.link import Link


def prices(count, seed=0):
    X, noise = np.split(np.random.default_rng(seed).normal(size=(count, 2)), 2, axis=1)
    return X, np.exp(X + 0.6 * noise)[:, 0]


class Mean:
    def __init__(self, sign=1):
        self.sign = sign

    def predict(self, X):
        return self.sign * np.exp(X[:, 0] + 0.18)


(X, y), (NEW, NEW_Y) = prices(1000), prices(1500, seed=1)


@pytest.mark.parametrize("ends", [(0, np.inf), (-np.inf, 3), (-1, 3)])
def test_the_link_has_its_inverse_and_its_slope(ends):
    link, z = Link(ends, 0.7, (1, 2)), np.linspace(-6, 8, 30)
    assert_allclose(link.inverse(link.forward(z)), z, atol=1e-8)
    slopes = (link.forward(z + 1e-5) - link.forward(z - 1e-5)) / 2e-5
    assert_allclose(link.slopes(link.forward(z)), slopes, rtol=1e-5)
    assert link.forward(np.array([-np.inf, np.inf])).tolist() == list(ends)


def test_cheap_rows_are_covered_around_a_model_that_predicts_below_zero():
    model, cheap = small(Ridge()).fit(X, y), NEW[:, 0] < -1
    assert model.predict(NEW[cheap]).max() < 0.3
    assert model.predict_distribution(NEW).cdf(0).max() == 0
    assert covered(model, NEW[cheap], NEW_Y[cheap]) == pytest.approx(0.9, abs=0.05)


@pytest.mark.filterwarnings("ignore::skchepan.SetupWarning")
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("statistic", ["mean", "median", 0.8])
def test_every_anchor_holds_and_keeps_off_either_bound(statistic, sign):
    model = barely_trained(Mean(sign), statistic=statistic).fit(X, sign * y)
    rows = pickle.loads(pickle.dumps(model.predict_distribution(NEW[:100])))
    level = {"median": 0.5}.get(statistic, statistic)
    found = rows.mean() if statistic == "mean" else rows.quantile(level)[:, 0]
    assert_allclose(found, model.predict(NEW[:100]), rtol=1e-5)
    assert not rows.pmf(0).any()
    assert (sign * rows.quantile([1e-4, 1 - 1e-4]) > 0).all()


def test_the_density_the_cdf_and_the_mean_agree():
    row = barely_trained(Mean(), statistic=None).fit(X, y).predict_distribution(-np.ones((1, 1)))
    assert quad(lambda at: row.pdf(at)[0], 0.05, 0.6)[0] == pytest.approx(
        np.diff(row.cdf([[0.05, 0.6]]))[0, 0], abs=1e-4
    )
    assert row.mean()[0] == pytest.approx(
        row.quantile((np.arange(50_000) + 0.5) / 50_000).mean(), rel=2e-3
    )


def test_a_real_mass_at_the_other_end_stays():
    rows = small(Mean(), statistic=None).fit(X, y.clip(max=3)).predict_distribution(NEW)
    assert not rows.cdf(0).any()
    assert rows.pmf(3).mean() == pytest.approx(np.mean(NEW_Y > 3), abs=0.03)


def test_whole_days_that_are_never_zero_start_at_one():
    days = 1 + np.random.default_rng(0).poisson(3 + X[:, 0].clip(-2.5))
    model = barely_trained(FirstColumn(1, 4), bounds=(0, None)).fit(X, days)
    assert not model.predict_distribution(NEW).pmf(0).any()
    model.update(NEW[:3], [0, 0, 2])
    assert model.bounds_ == (0, None)


def test_later_targets_past_the_bound_can_be_reached():
    model = small(Mean(), statistic=None).fit(X, y)
    before = model.predict_quantiles(NEW, [0.25, 0.5, 0.9])
    with pytest.warns(SetupWarning, match="pass the bounds"):
        model.conformalize(NEW[:200], np.append(-0.01, NEW_Y[1:200]))
    assert np.abs(model.predict_quantiles(NEW, [0.25, 0.5, 0.9]) / before - 1).mean() < 0.04
    for rows in np.arange(200, 1000).reshape(-1, 50):
        model.update(NEW[rows], NEW_Y[rows] - 3)
    assert covered(model, NEW[1000:], NEW_Y[1000:] - 3) > 0.85


def test_guaranteed_intervals_keep_off_the_bound_too():
    model = barely_trained(Ridge()).fit(X, y).conformalize(NEW[:500], NEW_Y[:500])
    assert model.predict_interval(NEW, [0.95, 0.99])[:, 0].min() > 0
    assert covered(model, NEW[500:], NEW_Y[500:]) == pytest.approx(0.9, abs=0.035)
