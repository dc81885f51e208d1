import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import norm
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from toys import (
    MIDPOINTS,
    FirstColumn,
    barely_trained,
    covered,
    gaussian,
    noise_sd,
    small,
    widths,
)

from skchepan import ChePANRegressor, SetupWarning, metrics

LEVEL_OF = {"median": 0.5, "q0": 0.0, "q1": 1.0, 0.2: 0.2}


def suited_to(statistic, n, seed=0):
    """Rows for which `FirstColumn()` really is the statistic."""
    X, _ = gaussian(n, seed)
    noise = np.random.default_rng(seed + 1).exponential(size=n)
    if statistic == "q1":
        noise = -noise
    else:
        noise -= -np.log(1 - LEVEL_OF[statistic]) if statistic in LEVEL_OF else 1
    return X, 3 * X[:, 0] + noise_sd(X) * noise


def test_recovers_the_true_quantiles(model):
    X, y = gaussian(5000, seed=1)
    truth = 3 * X[:, :1] + noise_sd(X)[:, None] * norm.ppf(MIDPOINTS)
    ours = model.predict_quantiles(X, MIDPOINTS)
    assert metrics.crps(y, ours, MIDPOINTS) < 1.01 * metrics.crps(y, truth, MIDPOINTS)
    for rows in (X[:, 1] < 0.25, X[:, 1] > 0.75):
        assert covered(model, X[rows], y[rows]) == pytest.approx(0.9, abs=0.04)


def test_cross_fitting_keeps_an_overfitted_forest_honest():
    forest = RandomForestRegressor(30, random_state=0)
    model = ChePANRegressor(forest, random_state=0).fit(*gaussian(1000))
    assert covered(model, *gaussian(5000, seed=1)) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("statistic", ["mean", None])
def test_networks_that_overfit_a_small_sample_still_cover(statistic):
    # A linear black box leaves a pattern in the residuals, which the networks then overfit.
    coverages = []
    for seed in range(4):
        X, y = make_friedman1(3350, noise=1, random_state=seed)
        model = ChePANRegressor(Ridge(0.1), statistic=statistic, random_state=seed)
        coverages.append(covered(model.fit(X[:350], y[:350]), X[350:], y[350:]))
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("statistic", ["mean", *LEVEL_OF])
@pytest.mark.parametrize("learnt", [False, True])
def test_anchor_holds_and_intervals_cover(statistic, learnt):
    estimator = "network" if learnt else FirstColumn()
    model = ChePANRegressor(estimator, statistic=statistic, random_state=0)
    model.fit(*suited_to(statistic, 1000))
    X, y = suited_to(statistic, 3000, seed=5)
    assert covered(model, X, y) == pytest.approx(0.9, abs=0.04)
    assert_array_equal(model.predict(X), model.estimator_.predict(X))
    if statistic == "mean":
        row = model.predict_distribution(X[:1])
        # In the logit of the level, a long tail is smooth enough to integrate.
        integral = quad(
            lambda z: row.quantile(expit(z))[0, 0] * expit(z) * expit(-z),
            -35,
            35,
            epsabs=1e-11,
            limit=200,
        )[0]
        assert integral == pytest.approx(model.predict(X)[0], abs=1e-8)
        anchored = model.predict_distribution(X).mean()
    else:
        anchored = model.predict_quantiles(X, LEVEL_OF[statistic])[:, 0]
    assert_allclose(anchored, model.predict(X), rtol=0, atol=1e-9)


def test_no_anchor_corrects_a_biased_black_box():
    X, y = gaussian(1000)
    model = small(FirstColumn(1.0, 5.0), statistic=None).fit(X, y)
    assert np.abs(model.predict_quantiles(X, 0.5)[:, 0] - 3 * X[:, 0]).mean() < 0.12
    assert_array_equal(model.predict(X), X[:, 0] + 5)


@pytest.mark.parametrize(("statistic", "offset"), [("q0", 0), ("q1", 0), (0.1, 0), (0.5, 3)])
def test_a_contradicted_anchor_is_warned_of(statistic, offset):
    model = barely_trained(FirstColumn(offset=offset), statistic=statistic)
    with pytest.warns(
        UserWarning, match=r"does not suit the estimator: \d+% of the targets lie below"
    ):
        model.fit(*gaussian(200))


def test_a_costly_mean_anchor_warns_of_about_what_it_costs():
    (X, y), (new, new_y) = gaussian(600), gaussian(3000, seed=1)
    with pytest.warns(SetupWarning, match=r"CRPS about .*'auto'") as caught:
        pinned = small(FirstColumn(offset=2), statistic="mean").fit(X, y)
    free = small(FirstColumn(offset=2), statistic=None).fit(X, y)
    scores = [each.predict_distribution(new).crps(new_y).mean() for each in (pinned, free)]
    (warning,) = caught
    stated = float(re.search(r"(\d+)%", str(warning.message))[1]) / 100
    assert stated == pytest.approx(scores[0] / scores[1] - 1, abs=0.1)


@pytest.mark.filterwarnings("error")
def test_a_slight_bias_is_not_warned_of_however_sure_it_is():
    X, y = gaussian(3000)
    model = small(FirstColumn(offset=0.1), statistic="mean").fit(X, y)
    assert_allclose(model.predict_distribution(X[:9]).mean(), model.predict(X[:9]))


@pytest.mark.parametrize("degree", [1, 2, 20, 128])
def test_quantiles_rise_strictly_however_far_from_the_data(degree):
    X, y = gaussian(200)
    model = small(FirstColumn(), degree=degree, bounds=None)
    model.fit(X, np.exp(y) / 4)
    far = np.vstack([X, X * [1, 1e30, -1e30], X * 1e3])
    taus = np.concatenate([[1e-300, 1e-20], np.linspace(1e-4, 1 - 1e-4, 500), [1 - 1e-16]])
    quantiles = model.predict_quantiles(far, taus)
    assert np.isfinite(quantiles).all()
    # Strictly, which a running maximum over a crossing curve would not give.
    assert (np.diff(quantiles) > 0).all()
    assert_array_equal(model.predict_quantiles(X[:1], [0, 1]), [[-np.inf, np.inf]])


def test_shapes_order_and_types(model):
    X, _ = gaussian(4)
    ordered = model.predict_quantiles(X, [0.05, 0.5, 0.95])
    assert ordered.dtype == np.float64
    assert_allclose(model.predict_quantiles(X, [0.95, 0.05, 0.95]), ordered[:, [2, 0, 2]])
    assert_allclose(model.predict_quantiles(X, 0.5), ordered[:, [1]])
    assert_allclose(model.predict(X, quantiles=[0.05, 0.5, 0.95]), ordered)
    assert_allclose(model.predict_interval(X, 0.9), ordered[:, [0, 2]])


def test_score_is_crps_skill_over_the_marginal(model):
    X, y = gaussian(300, seed=1)
    taus = (np.arange(4000) + 0.5) / 4000
    crps = 2 * metrics.pinball_loss(y, model.predict_quantiles(X, taus), taus)
    marginal = np.abs(y[:, None] - y).mean() / 2
    assert model.score(X, y) == pytest.approx(1 - crps / marginal, abs=1e-4)
    counts = np.arange(300) % 3
    repeated = model.score(X.repeat(counts, axis=0), y.repeat(counts))
    assert model.score(X, y, sample_weight=counts) == pytest.approx(repeated)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_units_of_x_and_y_do_not_matter(model, scale, shift):
    X, y = gaussian(2000)
    units = [1, 1e12, 1e-12]
    other = ChePANRegressor(FirstColumn(3 * scale, shift), random_state=0)
    other.fit(X * units, y * scale + shift)
    assert np.abs(widths(other, X * units) / scale / widths(model, X) - 1).mean() < 0.02


def test_random_state_fixes_the_default_model_and_spares_the_users():
    X, y = gaussian(100)
    first, again, other = (barely_trained(None, random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert isinstance(first.estimator_, HistGradientBoostingRegressor)
    assert_array_equal(first.predict_interval(X), again.predict_interval(X))
    assert not np.allclose(first.predict_interval(X), other.predict_interval(X))
    assert barely_trained(Ridge()).fit(X, y).estimator_.random_state is None


@pytest.mark.parametrize("estimator", [Ridge(), FirstColumn(), "network"])
@pytest.mark.parametrize("case", ["constant y", "zero y", "perfect", "constant X", "duplicates"])
def test_degenerate_data_gives_finite_results(case, estimator):
    X, y = gaussian(60)
    X, y = {
        "constant y": (X * [0, 1, 1] + [2, 0, 0], np.full(60, 6.0)),
        "zero y": (X * [0, 1, 1], np.zeros(60)),
        "perfect": (X, 3 * X[:, 0]),
        "constant X": (np.full_like(X, 0.5), y),
        "duplicates": (X[:6].repeat(10, axis=0), y[:6].repeat(10)),
    }[case]
    model = small(estimator).fit(X, y)
    assert np.isfinite(model.predict_quantiles(X, MIDPOINTS)).all()
    assert np.isfinite(model.score(X, y))
    if case.endswith(" y"):
        assert_allclose(model.predict_interval(X), y[0], atol=1e-6)


def test_one_wild_target_barely_changes_the_widths(model):
    X, y = gaussian(2000)
    y[7] = 1e12
    with pytest.warns(SetupWarning, match=r"1 row\(s\) look like a data-entry error"):
        spoilt = small(FirstColumn()).fit(X, y)
    assert np.median(widths(spoilt, X)) == pytest.approx(np.median(widths(model, X)), rel=0.2)
