import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from toys import FirstColumn, barely_trained, gaussian

from skchepan import ChePANRegressor

X, y = gaussian(40)


class NeverFitted(Ridge):
    def fit(self, X, y, sample_weight=None):
        raise AssertionError("The long work began before the check.")


def spoilt(value):
    return np.append(y[1:], value)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"y": spoilt(np.nan)}, "y contains NaN.*Drop"),
        ({}, {"y": spoilt(np.inf)}, "y contains infinity.*censored"),
        ({}, {"y": np.ma.masked_less(y, 1)}, "y contains NaN"),
        ({}, {"y": ["high"] * 40}, "y must hold numbers"),
        ({}, {"y": np.column_stack([y, y])}, "y must hold a single target.*JointRegressor"),
        ({}, {"y": y[1:]}, "inconsistent numbers of samples"),
        ({}, {"X": X[:5], "y": y[:5]}, "Too few rows.*at least 10"),
        ({}, {"sample_weight": -np.ones(40)}, "sample_weight must be finite and not negative"),
        ({}, {"sample_weight": np.zeros(40)}, "sample_weight is zero"),
        ({}, {"groups": [1, 2]}, "groups must hold one label"),
        ({}, {"groups": np.arange(40) % 2}, r"cv must be from 2 to the number of groups \(2\)"),
        ({"estimator": LogisticRegression()}, {}, "estimator is a classifier.*Pass a regressor"),
        ({"estimator": Ridge}, {}, "estimator must be a regressor instance"),
        ({"estimator": "forest"}, {}, "estimator must be a regressor instance"),
        ({"estimator": FrozenEstimator(Ridge())}, {}, "frozen but not fitted"),
        ({"estimator": FirstColumn(np.nan)}, {}, "estimator .* predicted NaN.*Repair"),
        ({"estimator": Ridge().fit(X, X)}, {}, "one number per row"),
        ({"estimator": FirstColumn()}, {"eval_set": []}, "Drop these parameters"),
        ({"estimator": "network", "statistic": None}, {}, "statistic=None.*Choose"),
        ({"statistic": "mode"}, {}, "statistic must be 'auto', 'mean'"),
        ({"statistic": 50}, {}, "statistic must be 'auto', 'mean'"),
        ({"degree": 129}, {}, "degree == 129, must be <= 128"),
        ({"degree": 0}, {}, "degree == 0, must be >= 1"),
        ({"bounds": (1, 0)}, {}, "bounds must be"),
        ({"bounds": (2, None)}, {}, "outside bounds.*Widen"),
        ({"cv": "prefit"}, {}, "cv must be.*needs no setting"),
        ({"cv": [(np.arange(40), np.arange(40))]}, {}, "cv tests on rows that it trains on"),
        ({"device": "cuda:99"}, {}, "device='cuda:99' is not available"),
        ({"hidden_layer_sizes": (0,)}, {}, "hidden_layer_sizes"),
        ({"learning_rate_init": 0}, {}, "learning_rate_init"),
        ({"max_iter": 0}, {}, "max_iter"),
    ],
)
@pytest.mark.usefixtures("_guarantee_only")
def test_bad_fit_is_refused_early_and_changes_nothing(model, settings, arguments, message):
    expected = model.conformalize(X, y).predict_interval(X)
    model.set_params(**{"estimator": NeverFitted()} | settings)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X[:, ::-1], "y": y} | arguments)
    assert_array_equal(model.predict_interval(X), expected)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("predict_quantiles", (X, [5, 95]), r"taus must be .*\[0.05, 0.95\]"),
        ("predict_quantiles", (X, [np.nan]), "taus must be"),
        ("predict_quantiles", (X, []), "taus must be"),
        ("predict", (X, [5, 95]), "quantiles must be"),
        ("predict_interval", (X, 90), "coverage must be.*coverage=0.9"),
        ("predict_interval", (X, np.nan), "coverage must be"),
        ("predict_interval", (X[:, :2],), "X has 2 features.*columns it had in fit"),
        ("predict_interval", (X[0],), "one-dimensional"),
        ("predict_interval", (X[:0],), "no rows"),
        ("predict_interval", (X * np.nan,), "predicted NaN"),
        ("conformalize", (X, spoilt(np.nan)), "y contains NaN"),
        ("score", (X, y[1:]), "inconsistent"),
    ],
)
@pytest.mark.usefixtures("_guarantee_only")
def test_bad_call_is_refused_and_changes_nothing(model, method, arguments, message):
    expected = model.conformalize(X, y).predict_interval(X)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(*arguments)
    assert_array_equal(model.predict_interval(X), expected)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [0, 1, 2]])
def test_reordered_columns_are_refused(labels):
    frame = pd.DataFrame(X, columns=labels)
    model = barely_trained(Ridge()).fit(frame, y)
    with pytest.raises(ValueError, match="had in fit"):
        model.predict_interval(frame[labels[::-1]])


def test_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        ChePANRegressor().predict_distribution(X)


def test_a_count_must_be_whole():
    with pytest.raises(TypeError, match="degree must be an instance of int"):
        barely_trained(None, degree=2.5).fit(X, y)
