import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from toys import MIDPOINTS, FirstColumn, covered, gaussian, noise_sd, widths

from skchepan import ChePANRegressor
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


@pytest.mark.parametrize("shift", [0, -1.5, 1])
def test_masses_at_bounds_follow_their_true_size(shift):
    X, y = gaussian(400)
    model = ChePANRegressor(FirstColumn(), bounds=(1, 3), statistic=None, degree=8, **TINY)
    model.fit(X, y.clip(1, 3))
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


def test_update_voids_conformalize_which_builds_on_it_and_fit_clears_both(model):
    X, y = drifted(2000, 1, shift=10)
    fresh, twin = model.predict_interval(X), copy.deepcopy(model).update(X, y)
    model.conformalize(X, y).update(X, y)
    assert_array_equal(model.predict_interval(X), twin.predict_interval(X))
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
        (X, y, {"delay": -1}, "delay must be"),
        (X, y, {"delay": 0.5}, "delay must be"),
    ]:
        with pytest.raises(ValueError, match=message):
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
    assert b"_recalibration." not in pickle.dumps(model)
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
