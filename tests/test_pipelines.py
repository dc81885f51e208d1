"""Samplers, searches and `return_std` around the model."""

import copy

import numpy as np
import pytest
from imblearn import FunctionSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import barely_trained, gaussian

import skchepan
from skchepan import SetupWarning, scorers

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:Converting data to scipy",
)

(X, y), (NEW, NEW_Y) = gaussian(120), gaussian(120, seed=1)


def every_other():
    return FunctionSampler(func=lambda X, y: (X[::2], y[::2]), validate=False)


def test_a_sampler_acts_in_fit_only():
    inner = make_sampling_pipeline(
        every_other(), StandardScaler(), every_other(), barely_trained(Ridge())
    )
    model = GridSearchCV(make_pipeline(StandardScaler(), inner), {}, cv=2)
    model.set_params(scoring=scorers.crps_scorer()).fit(X, y)
    assert np.isfinite(model.best_score_)
    assert_allclose(skchepan.predict_distribution(model, NEW).mean(), model.predict(NEW), atol=1e-5)


def test_a_black_box_with_a_sampler_gets_no_weights():
    box = make_sampling_pipeline(every_other(), Ridge())
    with pytest.warns(SetupWarning, match="does not accept sample_weight"):
        model = barely_trained(box).fit(X, y, 1 + X[:, 2])
    assert_array_equal(model.predict(NEW), box.fit(X, y).predict(NEW))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("estimator", [Ridge(), "network"])
def test_return_std(estimator, routing):
    with config_context(enable_metadata_routing=routing):
        model = make_pipeline(StandardScaler(), barely_trained(estimator)).fit(X, y)
        point, std = skchepan.update(model, NEW, 3 * NEW_Y).predict(X, return_std=True)
        with pytest.raises(ValueError, match="quantiles or return_std"):
            model.predict(X, quantiles=0.5, return_std=True)
    assert_array_equal(point, model.predict(X))
    assert_array_equal(std, skchepan.predict_distribution(model, X).std())


def test_a_search_that_keeps_the_groups_is_named():
    groups = np.arange(120) % 20
    search = GridSearchCV(barely_trained(Ridge()), {}, cv=GroupKFold(2))
    with pytest.raises(ValueError, match=r"kept the groups.*routing"):
        skchepan.predict_interval(search.fit(X, y, groups=groups), X)
    with config_context(enable_metadata_routing=True):
        search.fit(X, y, groups=groups)
    direct = copy.deepcopy(search.estimator).fit(X, y, groups=groups)
    assert_array_equal(skchepan.predict_interval(search, X), direct.predict_interval(X))
