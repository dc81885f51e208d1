"""`update` starts from what `conformalize` has found."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from toys import SMALL, FirstColumn, barely_trained, covered, gaussian, messy_table, widths

from skchepan import ChePANRegressor

CHANGES = {
    "wider": lambda noise: 2.5 * noise,
    "far wider": lambda noise: 30 * noise,
    "narrower": lambda noise: noise / 4,
    "shifted": lambda noise: noise + 5,
    "heavier": lambda noise: noise * np.abs(noise),
}


def changed(name, count, seed):
    X, y = gaussian(count, seed)
    return X, 3 * X[:, 0] + CHANGES[name](y - 3 * X[:, 0])


@pytest.mark.parametrize("name", CHANGES)
def test_one_row_does_not_undo_conformalize(model, name):
    model.conformalize(*changed(name, 1000, 1))
    model = pickle.loads(pickle.dumps(model)).update(*changed(name, 1, 2))
    X, y = changed(name, 4000, 3)
    assert covered(model, X, y, 0.9) == pytest.approx(0.9, abs=0.035)
    assert covered(model, X, y, 0.5) == pytest.approx(0.5, abs=0.07)


def test_it_builds_on_earlier_updates_and_lasts_through_late_ones(model):
    model.update(*changed("narrower", 1000, 1), delay=100).conformalize(*changed("wider", 1000, 2))
    X, y = changed("wider", 4000, 3)
    for seed in range(4, 10):
        model.update(*changed("wider", 20, seed), delay=100)
        assert covered(model, X, y, 0.9) == pytest.approx(0.9, abs=0.05)


def test_only_the_last_conformalize_counts_and_the_order_of_its_rows_does_not(model):
    X, y = changed("wider", 500, 1)
    twin, order = copy.deepcopy(model).conformalize(*changed("shifted", 500, 2)), y.argsort()
    model.conformalize(X, y).update(X[:1], y[:1])
    twin.conformalize(X[order], y[order]).update(X[:1], y[:1])
    assert_allclose(model.predict_interval(X), twin.predict_interval(X))


def test_the_quantiles_wait_for_update(model):
    X, y = changed("wider", 300, 1)
    before = model.predict_quantiles(X, [0.1, 0.9])
    assert_array_equal(model.conformalize(X, y).predict_quantiles(X, [0.1, 0.9]), before)


def test_the_chance_of_a_mass_is_kept_too():
    def spending(count, zeros, size, seed):
        rng = np.random.default_rng(seed)
        amounts = (rng.uniform(size=count) > zeros) * size * rng.gamma(3, size=count)
        return rng.uniform(size=(count, 2)), amounts

    model = ChePANRegressor(FirstColumn(0, 0.6), **SMALL).fit(*spending(600, 0.8, 1, 0))
    model.conformalize(*spending(1000, 0.4, 2, 1)).update(*spending(1, 0.4, 2, 2))
    rows = model.predict_distribution(spending(100, 0.4, 2, 3)[0])
    assert rows.pmf(0).mean() == pytest.approx(0.4, abs=0.06)
    assert rows.ppf(0.94).mean() == pytest.approx(2 * stats.gamma(3).ppf(0.9), rel=0.15)


def test_censored_calibration_rows_give_the_true_width(model):
    X, y = changed("wider", 2000, 1)
    limits = np.random.default_rng(0).uniform(-2, 12, 2000)
    model.conformalize(X, np.minimum(y, limits), censored=y > limits)
    model.update(*changed("wider", 1, 2))
    X, y = changed("wider", 4000, 3)
    below = (y[:, None] <= model.predict_quantiles(X, [0.05, 0.5, 0.95])).mean(axis=0)
    assert_allclose(below, [0.05, 0.5, 0.95], atol=0.04)


@pytest.mark.parametrize("version", [2, 3, 4])
def test_an_older_model_keeps_the_width_that_its_scores_show(version):
    path = Path(__file__).parents[1] / f"saved/format_{version}.pkl"
    model = pickle.loads(path.read_bytes())["far conformal"]
    X, y = messy_table(300, seed=1)
    X = X[model.feature_names_in_]
    conformal, plain = widths(model, X).mean(), np.diff(model.predict(X, [0.05, 0.95])).mean()
    assert conformal > 1.5 * plain
    assert widths(model.update(X[:1], 2 * y[:1]), X).mean() == pytest.approx(conformal, rel=0.2)


def test_the_start_of_update_is_found_late_and_saves_no_rows():
    (X, y), model = gaussian(200, seed=1), barely_trained(FirstColumn()).fit(*gaussian(100))
    model.conformalize(X, 2 * y)
    assert callable(model._since_fit.calibration)
    lazy, saved, first = copy.copy(model._since_fit), pickle.dumps(model), X[0].tobytes()
    assert first not in saved
    X[:], model._since_fit = 0, lazy
    updated = [each.update(*gaussian(20, seed=2)) for each in (model, pickle.loads(saved))]
    assert_array_equal(*(each.predict_interval(gaussian(5)[0]) for each in updated))
