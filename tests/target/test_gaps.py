"""Targets with a gap: two peaks, rare large losses, and the typos and codes that look like them."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from toys import FirstColumn, covered, gaussian, small, widths

from skchepan import ChePANRegressor, SetupWarning
from skchepan._curves.bases import KnotBasis
from skchepan._curves.curves import Curves
from skchepan._curves.hurdle import Hurdle
from skchepan._curves.mixture import Mixture
from skchepan._inputs.types import UNBOUNDED
from skchepan._target.gaps import find_components

pytestmark = pytest.mark.filterwarnings("error")


def losses(n, seed=0):
    """1.5% of the rows are large losses, whose mean is 4,000. `LOSSES` is the true mean."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    ordinary = 100 + 10 * X[:, 0] + 10 * rng.normal(size=n)
    return X, np.where(rng.uniform(size=n) < 0.015, rng.uniform(2000, 6000, n), ordinary)


LOSSES = FirstColumn(9.85, 158.5)


def peaks(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    return X, 20 + 10 * (rng.uniform(size=n) < 0.15 + 0.7 * X[:, 0]) + 0.5 * rng.normal(size=n)


@pytest.fixture(scope="module")
def two_peaks():
    return small(FirstColumn(7, 21.5)).fit(*peaks(1500))


def test_a_merged_curve_is_the_mixture_of_its_components():
    shares = np.array([0.002, 0.1, 0.5, 0.93])
    parts, basis = [stats.logistic(0, 1), stats.logistic(1000, 50)], KnotBasis()
    # A logistic quantile function is a straight line in this basis.
    line = np.tile(np.append(np.diff(basis.knots), [1, 1]), (4, 1))
    first = Curves(basis, np.zeros(4), line, UNBOUNDED)
    other = Curves(basis, np.full(4, 1000), 50 * line, UNBOUNDED)
    none = np.empty((4, 0))
    mixture = Mixture(Hurdle(first, None, none, none), [other], np.c_[1 - shares, shares])
    merged = mixture.merged().simplified()
    for y in -2, 0, 1, 500, 950, 1000, 1100:
        truth = (1 - shares) * parts[0].cdf(y) + shares * parts[1].cdf(y)
        assert_allclose(stats.logistic.cdf(merged.coordinate(np.full(4, y))), truth, atol=0.005)
    assert_allclose(merged.mean(), 1000 * shares, atol=1e-3)


def test_two_peaks_get_their_own_shares_and_little_lies_between(two_peaks):
    X = peaks(200, seed=1)[0]
    rows = pickle.loads(pickle.dumps(two_peaks)).predict_distribution(X)
    assert np.mean(rows.cdf(28) - rows.cdf(22)) < 0.02
    assert_allclose(rows.sf(25), 0.15 + 0.7 * X[:, 0], atol=0.08)
    within_a_sd = (rows.cdf(20.5) - rows.cdf(19.5)) / rows.cdf(25)
    assert within_a_sd.mean() == pytest.approx(0.68, abs=0.06)


def test_two_peaks_that_move_with_the_row_are_found_in_the_errors():
    X, y = peaks(1500)
    point = 21.5 + 7 * X[:, 0] + 60 * X[:, 1]
    model = small("precomputed").fit(X, y + 60 * X[:, 1], y_pred=point)
    rows = model.predict_distribution(X, y_pred=point)
    assert np.mean(rows.cdf(28 + 60 * X[:, 1]) - rows.cdf(22 + 60 * X[:, 1])) < 0.04


@pytest.mark.parametrize("method", ["conformalize", "update"])
def test_later_calls_keep_the_gap(two_peaks, method):
    model = getattr(copy.deepcopy(two_peaks), method)(*peaks(1000, seed=1))
    X, y = peaks(1000, seed=2)
    rows = model.predict_distribution(X)
    assert covered(model, X, y) == pytest.approx(0.9, abs=0.04)
    assert np.mean(rows.cdf(28) - rows.cdf(22)) < 0.03


@pytest.mark.parametrize("statistic", ["auto", "mean", None, "median"])
def test_large_losses_keep_their_probability_and_leave_the_body_tight(statistic):
    box = FirstColumn(10, 100) if statistic == "median" else LOSSES
    model = small(box, statistic=statistic).fit(*losses(2000))
    X, y = losses(1000, seed=1)
    rows = model.predict_distribution(X)
    assert not len(model.outliers_)
    assert rows.sf(1000).mean() == pytest.approx(0.015, abs=0.006)
    assert (rows.clip(2000).mean() - 2000).mean() == pytest.approx(30, rel=0.4)
    assert widths(model, X).mean() < 42  # 34 is right.
    assert covered(model, X, y) == pytest.approx(0.9, abs=0.04)
    if statistic in ("mean", "median"):
        assert_allclose(getattr(rows, statistic)(), model.predict(X), rtol=1e-6)


def test_a_black_box_that_ignores_the_large_losses_loses_its_anchor():
    model = small(FirstColumn(10, 100)).fit(*losses(2000))
    assert model.statistic_ is None
    assert model.predict_distribution(losses(100)[0]).sf(1000).mean() > 0.009


def test_a_gap_among_counts_with_zeros_keeps_the_grid_and_the_mean():
    rng = np.random.default_rng(0)
    X, kind = rng.uniform(size=(1500, 2)), rng.choice(3, 1500, p=[0.4, 0.55, 0.05])
    y = rng.poisson(np.array([0, 5, 200])[kind])
    model = small(FirstColumn(0, 12.75), statistic="mean", discrete=True)
    rows = model.fit(X, y).predict_distribution(X[:100])
    assert_array_equal(rows.quantile([0.7, 0.98]) % 1, 0)
    assert_allclose(rows.mean(), 12.75, rtol=1e-5)
    found = [rows.pmf(0).mean(), rows.sf(150).mean(), (rows.cdf(150) - rows.cdf(20)).mean()]
    assert_allclose(found, [0.4, 0.05, 0], atol=0.02)


@pytest.mark.parametrize("n", [100, 5000])
def test_smooth_noise_and_segments_have_no_gap(n):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n, 2))
    for y in (
        rng.normal(size=n),
        rng.lognormal(0, 1.5, n),
        rng.standard_t(3, n),
        rng.poisson(0.7, n),
        rng.normal(size=n) * np.where(X[:, 0] > 0.6, 100, 1),
        rng.normal(size=n) + 50 * (X[:, 0] > 0.6),
    ):
        assert not find_components(1.0 * y, np.zeros(n), X, 0, only_rare=False).any()


@pytest.mark.parametrize(
    "wrong",
    [[99999] * 10, [-999] * 50, [9998, 9999] * 5, [1e6] * 10, [4321.5], [9999999, 99999.99] * 5],
    ids=["a code", "a common code", "two codes", "a round code", "a typo", "long codes"],
)
def test_typos_and_codes_leave_the_other_rows_alone(wrong):
    X, y = gaussian(1000)
    y[: len(wrong)] = wrong
    with pytest.warns(SetupWarning, match=rf"{len(wrong)} row\(s\) look like a data-entry error"):
        model = small(FirstColumn()).fit(X, y)
    assert_array_equal(model.outliers_, np.unique(wrong))
    assert model.predict_distribution(X).std().mean() == pytest.approx(0.7, rel=0.1)
    assert covered(model, *gaussian(2000, seed=1)) == pytest.approx(0.9, abs=0.03)


def test_a_repeated_value_that_the_black_box_expects_is_real():
    X, y = gaussian(1000)
    y[:15] = 5000
    model = small(FirstColumn(3, 75)).fit(X, y)
    assert model.predict_distribution(X).sf(1000).mean() == pytest.approx(0.015, abs=0.004)


def test_codes_can_be_kept():
    X, y = gaussian(1000)
    y[:7] = 99999
    model = small(FirstColumn(), drop_outliers=False).fit(X, y)
    assert model.predict_distribution(X).sf(9e4).mean() == pytest.approx(0.007, abs=0.003)
    assert covered(model, X, y) == pytest.approx(0.9, abs=0.03)


def test_a_wild_prediction_is_shown_beside_its_ordinary_target():
    X, y = gaussian(300)
    point = 3 * X[:, 0]
    y[5], point[5] = 2, 4000
    with pytest.warns(SetupWarning, match="such as 2 where 4000 was predicted"):
        small("precomputed").fit(X, y, y_pred=point)


def test_a_rare_segment_is_not_taken_for_outliers():
    X, y = gaussian(1500)
    rare = X[:, 2] > 0.985
    X[:, 2], y = rare, y + 500 * rare
    model = ChePANRegressor("network", random_state=0).fit(X, y)
    assert np.median(model.predict(X[rare])) > 400
