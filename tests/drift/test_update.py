import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.stats import norm
from toys import MIDPOINTS, FirstColumn, covered, gaussian, messy_table, noise_sd, widths

from skchepan import ChePANRegressor
from skchepan._curves.bases import NormalBasis, RampBasis
from skchepan._curves.curves import Curves
from skchepan._curves.hurdle import Hurdle
from skchepan._drift.candidates import robust_errors
from skchepan._drift.drift import Drift
from skchepan._drift.mixture import match_regrets
from skchepan.baselines import CCNRegressor, LaplaceRegressor, NormalRegressor

TINY = {"hidden_layer_sizes": (4,), "random_state": 0}


def drifted(n, seed, shift=2.0, factor=2.0):
    X, y = gaussian(n, seed)
    return X, 3 * X[:, 0] + shift + factor * (y - 3 * X[:, 0])


def fed(model, X, y, batch=50):
    for start in range(0, len(y), batch):
        model.update(X[start : start + batch], y[start : start + batch])
    return model


def served(model, X, y, levels, batch=50, batches_late=0, **keywords):
    """Return the share of outcomes below each quantile, issued before the outcome was known."""
    batches, below = np.arange(len(y)).reshape(-1, batch), []
    for number, rows in enumerate(batches):
        below.append(y[rows, None] <= model.predict_quantiles(X[rows], levels))
        if number >= batches_late:
            known = batches[number - batches_late]
            model.update(X[known], y[known], **keywords)
    return np.vstack(below).mean(axis=0)


def crps(model, X, y):
    return model.predict_distribution(X).crps(y).mean()


def cost_of_updating(model, X, y, batch):
    """Return the CRPS of a stream as it is served, over that of the model left alone."""
    alone, scores = crps(model, X, y), []
    for rows in np.arange(len(y)).reshape(-1, batch):
        scores.append(crps(model, X[rows], y[rows]))
        model.update(X[rows], y[rows])
    return np.mean(scores) / alone


def wandering(n, seed):
    X, y = gaussian(n, seed)
    steps = np.random.default_rng(seed + 1).normal(scale=0.1, size=n)
    return X, y + lfilter([1], [1, -0.998], steps)


def normals(n, sd=1.0):
    return Curves(NormalBasis(), np.zeros(n), np.ones((n, 1)) * sd, (-np.inf, np.inf))


def started(basis, columns=1):
    return Drift.start(basis, columns, np.empty(0))


def without_masses(curves):
    none = np.empty((len(curves.location), 0))
    return Hurdle(curves, None, none, none)


def replayed(batches, columns=1, late=0):
    """Serve standard normal curves for each batch of outcomes, whose features may come with it.

    Return the final state, and each batch's 90% coverage and interval score.
    """
    drift, results, waiting = started(NormalBasis(), columns), [], []
    for batch in batches:
        X, y = batch if isinstance(batch, tuple) else (np.zeros((len(batch), columns)), batch)
        ends = drift.correction(normals(len(y)), X).quantiles(np.array([0.05, 0.95]))
        results.append(coverage_and_score(y, *ends.T))
        waiting.append((without_masses(normals(len(y))), X, y, late * len(y), np.empty(0)))
        if len(waiting) > late:
            drift = drift.updated(*waiting.pop(0))
    return drift, *np.transpose(results)


def coverage_and_score(y, low, high):
    miss = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return np.mean(miss == 0), np.mean(high - low + 20 * miss)


#: The interval score of the standard normal on its own outcomes.
BEST_SCORE = 20 * 2 * norm.pdf(norm.ppf(0.95))


@pytest.mark.parametrize("correlation", [0.1, 0.5, 0.8])
@pytest.mark.parametrize(
    "week", [[40] * 7, [200] * 7, [5000] * 7, [2000] * 5 + [40] * 2], ids=[40, 200, 5000, "mixed"]
)
def test_it_does_no_harm_when_a_days_rows_share_a_shock(week, correlation):
    rng = np.random.default_rng(0)
    shared, own = np.sqrt([correlation, 1 - correlation])
    days = [shared * rng.normal() + own * rng.normal(size=rows) for rows in 30 * week]
    _, coverages, scores = replayed(days)
    alone = [coverage_and_score(y, *norm.ppf([0.05, 0.95]))[1] for y in days]
    assert coverages[20:].mean() == pytest.approx(0.9, abs=0.02)
    assert scores[20:].mean() < 1.1 * np.mean(alone[20:])


def test_a_large_batch_of_the_usual_size_is_one_round(model):
    X, y = gaussian(5000, seed=1)
    model.update(X, y)
    # A backlog would be learnt in order, and its last rows would count the most.
    y[:2500] += 1
    reverse = copy.deepcopy(model).update(X[::-1], y[::-1])
    assert_allclose(model.update(X, y).predict_interval(X), reverse.predict_interval(X), atol=1e-6)


def test_regret_keeps_its_bound_against_an_adversary():
    regrets, shares, losses, squares = np.zeros(3), np.eye(3)[0], np.zeros(4), 0.0
    for _ in range(2000):
        # The favourite always loses, and the last candidate loses a little besides.
        loss = np.eye(3)[shares.argmax()] + [0, 0, 0.3]
        losses += [shares @ loss, *loss]
        squares += np.sum((shares @ loss - loss) ** 2)
        regrets, shares = match_regrets(regrets, shares, loss)
        assert losses[0] - losses[1:].min() <= np.sqrt(squares)


def test_a_level_that_wanders_fast_is_followed_closely():
    rng = np.random.default_rng(0)
    levels = np.cumsum(0.5 * rng.normal(size=150))
    _, _, scores = replayed(level + rng.normal(size=50) for level in levels)
    # Even knowing the last level exactly would leave a standard deviation of √1.25.
    assert scores[20:].mean() < 1.1 * np.sqrt(1.25) * BEST_SCORE


# Past 64 columns, the last shares its slope with an earlier one. Ignoring it would cost a fifth.
@pytest.mark.parametrize(("columns", "cost"), [(60, 1.03), (70, 1.17)])
def test_a_lasting_slope_among_many_features_is_learnt_well(columns, cost):
    rng = np.random.default_rng(0)
    days = [(X, 0.7 * X[:, -1] + rng.normal(size=50)) for X in rng.normal(size=(200, 50, columns))]
    assert replayed(days, columns)[2][75:].mean() < cost * BEST_SCORE


def test_one_biased_batch_hardly_skews_the_curve():
    basis = RampBasis()
    weights = np.diff(norm.ppf(basis.knots.clip(1e-4, 1 - 1e-4)))
    curves = Curves(basis, np.zeros(50), np.tile(weights, (50, 1)), (-np.inf, np.inf))
    y = 0.5 + norm.ppf((np.arange(50) + 0.5) / 50)
    drift = started(basis).updated(without_masses(curves), np.zeros((50, 1)), y, 0, np.empty(0))
    low, high = (weights * drift.correction.multipliers) @ basis.at_levels(np.array([0.05, 0.95]))
    assert high / -low < 1.025


def test_a_skewed_distribution_is_moved_by_the_shift_of_its_outcomes():
    def skewed(n, seed):
        X = gaussian(n, seed)[0]
        return X, 3 * X[:, 0] + np.random.default_rng(seed + 9).exponential(size=n) - 1

    model = ChePANRegressor(FirstColumn(), degree=8, **TINY).fit(*skewed(1000, 0))
    X, y = skewed(6000, 1)
    fed(model, X[:3000], y[:3000] + 3)
    assert served(model, X[3000:], y[3000:] + 3, [0.5])[0] == pytest.approx(0.5, abs=0.04)


def test_very_late_outcomes_do_not_make_it_oscillate():
    _, _, scores = replayed(3 * np.random.default_rng(0).normal(size=(400, 50)), late=30)
    assert scores[200:].mean() < 1.1 * 3 * BEST_SCORE


def test_the_robust_error_has_mean_zero_under_a_skewed_curve():
    basis = RampBasis()
    weights = np.tile(np.diff(-np.log1p(-0.999 * basis.knots)), (100, 1))
    errors = weights[0] @ basis.at_levels(MIDPOINTS)
    assert errors.mean() > 0.25
    assert robust_errors(errors, weights, basis).mean() == pytest.approx(0, abs=0.01)


def test_it_recovers_from_outcomes_that_were_stuck():
    rng = np.random.default_rng(0)
    _, coverages, _ = replayed([np.zeros(50)] * 300 + list(rng.normal(size=(60, 50))))
    assert coverages[-40:].mean() == pytest.approx(0.9, abs=0.03)


def test_a_run_of_absurd_outcomes_leaves_finite_answers():
    _, _, scores = replayed(1e300 * np.random.default_rng(0).normal(size=(600, 50)))
    assert np.isfinite(scores).all()


def test_a_row_of_next_to_no_width_has_little_leverage():
    rng = np.random.default_rng(0)
    X, y, sd = np.zeros((2000, 1)), 2 + rng.normal(size=2000), np.ones((2000, 1))
    sd[1:, 0] = rng.uniform(0.5, 1.5, 1999)
    sd[-100], y[-100] = 1e-6, 0
    drift = started(NormalBasis()).updated(without_masses(normals(2000, sd)), X, y, 0, np.empty(0))
    assert_allclose(drift.correction(normals(2, sd[1:3]), X[:2]).location, 2, atol=0.25)


def test_a_model_of_format_2_carries_on_from_what_it_had_learnt():
    model = pickle.loads((Path(__file__).parents[1] / "saved/format_2.pkl").read_bytes())["updated"]
    X, y = messy_table(300, seed=1)
    X = X[model.feature_names_in_]
    for rows in np.arange(300).reshape(-1, 50):
        model.update(X.iloc[rows], y[rows] + 1)
        moved = model.predict_quantiles(X, [0.5])[:, 0] - model.predict(X)
        assert moved.mean() == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    "change",
    [
        lambda X, noise, time: noise + 5 * (time > 0.3),
        lambda X, noise, time: noise * np.where(time > 0.3, 4, 0.5),
        lambda X, noise, time: noise + 6 * time * (X[:, 2] - 0.5),
        lambda X, noise, time: np.expm1(noise),
    ],
    ids=["jump", "spread", "slope", "skew"],
)
def test_served_quantiles_stay_calibrated(model, change):
    X, y = gaussian(6000, seed=1)
    y = 3 * X[:, 0] + change(X, y - 3 * X[:, 0], np.linspace(0, 1, 6000))
    below = served(model, X, y, [0.05, 0.25, 0.75, 0.95])
    assert below[3] - below[0] == pytest.approx(0.9, abs=0.015)
    assert below[2] - below[1] == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize(("rows", "batch"), [(800, 1), (2000, 50), (10_000, 10_000)])
def test_any_batch_size_finds_the_new_distribution(model, rows, batch):
    def changed(n, seed):
        X, y = drifted(n, seed)
        return X, y + 4 * X[:, 2]

    fed(model, *changed(rows, 1), batch)
    X, y = changed(3000, 2)
    assert covered(model, X, y) == pytest.approx(0.9, abs=0.05)
    assert crps(model, X, y) < 1.05 * 2 * noise_sd(X).mean() / np.sqrt(np.pi)
    assert np.corrcoef(widths(model, X), noise_sd(X))[0, 1] > 0.9


@pytest.mark.parametrize("columns", [3, 60])
def test_without_drift_it_costs_under_two_percent(columns):
    X, y = gaussian(5000, seed=1)
    X = np.column_stack([X, np.random.default_rng(2).normal(size=(5000, columns - 3))])
    model = NormalRegressor(FirstColumn(), **TINY).fit(X[:1000], y[:1000])
    assert cost_of_updating(model, X[1000:], y[1000:], batch=40) < 1.02


def test_two_sharp_modes_do_not_make_it_overshoot():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(5000, 1))
    y = 3 * X[:, 0] + rng.choice([-1, 1], 5000) + 0.1 * rng.normal(size=5000)
    model = ChePANRegressor(FirstColumn(), **TINY).fit(X[:2000], y[:2000])
    assert cost_of_updating(model, X[2000:], y[2000:], batch=100) < 1.02


def test_late_outcomes_keep_their_coverage_once_the_delay_is_given(model):
    X, y = wandering(12_000, seed=1)
    unaware = served(copy.deepcopy(model), X, y, [0.05, 0.95], batches_late=4)
    aware = served(model, X, y, [0.05, 0.95], batches_late=4, delay=200)
    assert np.diff(aware)[0] == pytest.approx(0.9, abs=0.02)
    assert np.diff(unaware)[0] < np.diff(aware)[0]


@pytest.mark.parametrize("before", [0, 500])
def test_one_wild_outcome_does_little(model, before):
    fed(model, *gaussian(before, seed=1))
    X, y = gaussian(2000, seed=2)
    calm = crps(model, X, y)
    model.update(X[:1], [1e300])
    assert crps(model, X, y) < 1.01 * calm
    assert crps(fed(model, *gaussian(100, seed=3)), X, y) < 1.03 * calm


def test_every_answer_agrees_and_predict_stays(model):
    X, y = drifted(1000, 1)
    point = model.predict(X)
    assert model.update(X, y) is model
    rows, quantiles = model.predict_distribution(X[:50]), model.predict_quantiles(X[:50], MIDPOINTS)
    assert_array_equal(model.predict(X), point)
    assert (np.diff(quantiles) > 0).all()
    assert_allclose(rows.cdf(quantiles), np.tile(MIDPOINTS, (50, 1)), atol=1e-6)
    assert_allclose(model.predict_interval(X[:50], 0.95), quantiles[:, [2, 97]], atol=1e-9)
    assert np.mean(rows.mean() - point[:50]) == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize(
    "unfitted",
    [
        ChePANRegressor(FirstColumn(), statistic=0.6, degree=8, **TINY),
        ChePANRegressor(FirstColumn(offset=-5), statistic="q0", degree=8, **TINY),
        ChePANRegressor(FirstColumn(offset=5), statistic="q1", degree=8, **TINY),
        ChePANRegressor("network", statistic="median", degree=8, **TINY),
        NormalRegressor("network", **TINY),
        LaplaceRegressor(FirstColumn(), **TINY),
        CCNRegressor(degree=4, **TINY),
    ],
    ids=["level", "q0", "q1", "network", "normal", "laplace", "ccn"],
)
def test_every_kind_of_model_follows(unfitted):
    model = copy.deepcopy(unfitted).fit(*gaussian(200))
    X, y = drifted(2000, 2, shift=-6)
    point = model.predict(X)
    fed(model, *drifted(3000, 1, shift=-6), batch=100)
    assert covered(model, X, y, 0.8) == pytest.approx(0.8, abs=0.06)
    assert_array_equal(model.predict(X), point)


@pytest.fixture(scope="module")
def bounded():
    # Half the rows lie on a mass. With few of the others, the fit's own error would be tested.
    X, y = gaussian(2000)
    model = ChePANRegressor(FirstColumn(), bounds=(1, 3), statistic=None, degree=8, **TINY)
    return model.fit(X, y.clip(1, 3))


@pytest.mark.parametrize("shift", [0, -1.5, 1])
def test_masses_at_bounds_follow_their_true_size(bounded, shift):
    model = copy.deepcopy(bounded)
    X, y = drifted(6000, 1, shift, factor=1)
    y = y.clip(1, 3)
    fed(model, X[:2000], y[:2000])
    values, gaps = np.array([[1, 2, 3 - 1e-9]]), []
    for rows in np.arange(2000, 6000).reshape(-1, 100):
        gaps.append(model.predict_distribution(X[rows]).cdf(values) - (y[rows, None] <= values))
        model.update(X[rows], y[rows])
    assert_allclose(np.vstack(gaps).mean(axis=0), 0, atol=0.04)
    with pytest.raises(ValueError, match="outside bounds"):
        model.update(X[:1], [0])


@pytest.mark.parametrize("later", [0.3, 0.95])
def test_the_chance_of_a_zero_is_followed(later):
    def spending(n, zeros, seed):
        rng = np.random.default_rng(seed)
        return rng.uniform(size=(n, 2)), (rng.uniform(size=n) > zeros) * rng.gamma(3, size=n)

    model = ChePANRegressor(FirstColumn(0, 0.9), degree=8, **TINY).fit(*spending(500, 0.7, 0))
    X, y = spending(1500, later, 1)
    assert fed(model, X, y).predict_distribution(X).pmf(0).mean() == pytest.approx(later, abs=0.04)


def test_update_voids_conformalize_which_builds_on_it_and_fit_clears_both(model):
    X, y = drifted(2000, 1, shift=10)
    fresh = model.predict_interval(X)
    twin = copy.deepcopy(model.conformalize(X, y).update(X, y))
    assert_array_equal(model.predict_interval(X, 0.5), model.predict_quantiles(X, [0.25, 0.75]))
    X_cal, y_cal = drifted(199, 2, shift=10)
    assert covered(model.conformalize(X_cal, y_cal), X_cal, y_cal) == 180 / 199
    assert_array_equal(model.predict_quantiles(X, 0.3), twin.predict_quantiles(X, 0.3))
    assert widths(model, X).mean() < 1.3 * widths(twin, X).mean()
    assert_array_equal(model.fit(*gaussian(2000)).predict_interval(X), fresh)


def test_a_failed_call_changes_nothing_and_a_good_one_leaves_the_old_state_alone(model):
    X, y = drifted(300, 1)
    model.update(X, y, delay=100).conformalize(X, y)
    saved, reader = pickle.dumps(model), copy.copy(model)
    for rows, targets, keywords, message in [
        (X, np.append(y[1:], np.nan), {}, "NaN"),
        (X, y[1:], {}, "inconsistent numbers"),
        (X[:, :2], y, {}, "features"),
        (X[:0], y[:0], {}, "no rows"),
        (X, y, {"delay": -1}, "delay == -1, must be >= 0"),
        (X, y, {"delay": 0.5}, "delay must be"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            model.update(rows, targets, **keywords)
    assert pickle.dumps(model) == saved
    model.update(X, y, delay=100)
    assert pickle.dumps(reader) == saved


@pytest.mark.parametrize("delay", [0, 500])
def test_the_state_is_bounded_and_a_pickle_carries_on_exactly(model, delay):
    X, y = drifted(4000, 1)
    sizes = []
    for rows in np.arange(4000).reshape(-1, 20):
        model.update(X[rows], y[rows], delay=delay)
        sizes.append(len(pickle.dumps(model)))
    assert max(sizes[100:]) <= max(sizes[:100]) + 100
    loaded = pickle.loads(pickle.dumps(model))
    assert b"skchepan._drift" not in pickle.dumps(model)
    both = [each.update(X, y, delay=delay).predict_interval(X) for each in (model, loaded)]
    assert_array_equal(*both)


def test_logged_predictions_replace_the_call(model):
    X, y = drifted(300, 1)
    logged = copy.deepcopy(model)
    logged.estimator_ = FirstColumn(offset=99)
    point = model.predict(X)
    logged.update(X, y, y_pred=point)
    assert_array_equal(
        logged.predict_interval(X, y_pred=point), model.update(X, y).predict_interval(X)
    )


def test_no_torch_is_needed(model):
    code = (
        "import pickle, sys; model, X, y = pickle.load(sys.stdin.buffer);"
        "model.update(X, y).conformalize(X, 2 * y, strata=y > 1);"
        "model.predict_interval(X, 0.5, strata=y > 1);"
        "print('torch' in sys.modules)"
    )
    given = pickle.dumps((model, *gaussian(100, seed=1)))
    output = subprocess.check_output(
        [sys.executable, "-c", code], input=given, cwd=Path(__file__).parents[1]
    )
    assert output.strip() == b"False"
