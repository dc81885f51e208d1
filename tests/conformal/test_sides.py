import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from saved_models import FOLDER, ROWS
from toys import FirstColumn, gaussian

from skchepan import ChePANRegressor


def test_plain_limits_are_quantiles(model):
    X, _ = gaussian(5)
    low, high = model.predict_quantiles(X, [1 - 0.9, 0.9]).T
    assert_array_equal(model.predict_interval(X, 0.9, side="upper").T, [[-np.inf] * 5, high])
    assert_array_equal(model.predict_interval(X, 0.9, side="lower").T, [low, [np.inf] * 5])
    with pytest.raises(ValueError, match="side must be"):
        model.predict_interval(X, side="left")


@pytest.mark.parametrize("side", ["lower", "upper"])
@pytest.mark.parametrize("bias", [-30, 0.5, 30])
def test_conformal_limits_hold_exactly_their_rank_however_biased_the_model(model, side, bias):
    X, y = gaussian(99, seed=1)
    model.conformalize(X, y + bias)
    for percent in (1, 20, 50, 90, 99):
        low, high = model.predict_interval(X, percent / 100, side=side).T
        assert np.sum((low <= y + bias) & (y + bias <= high)) == percent


def test_limits_respect_bounds_and_their_masses():
    X, y = gaussian(1300)
    y = y.clip(1, 3)
    model = ChePANRegressor(FirstColumn(), bounds=(1, 3), statistic=None, degree=4, random_state=0)
    model.set_params(hidden_layer_sizes=(4,)).fit(X[:200], y[:200])
    model.conformalize(X[200:], y[200:])
    for coverage in (0.2, 0.6, 0.95):
        upper = model.predict_interval(X[200:], coverage, side="upper")
        lower = model.predict_interval(X[200:], coverage, side="lower")
        assert_array_equal(np.unique([upper[:, 0], lower[:, 1]]), [1, 3])
        assert min(np.mean(y[200:] <= upper[:, 1]), np.mean(y[200:] >= lower[:, 0])) >= coverage


def test_a_model_of_format_1_gives_its_two_sided_end():
    old = pickle.loads((FOLDER / "format_1.pkl").read_bytes())["bounded"]
    limits = old.predict_interval(ROWS, 0.9, side="upper")
    assert_array_equal(limits.T, [[-1] * 3, old.predict_interval(ROWS, 0.9)[:, 1]])
