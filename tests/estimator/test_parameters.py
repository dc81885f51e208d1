"""Parameters survive cloning, refitting and pickling."""

import pickle

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import barely_trained, gaussian

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

X, y = gaussian(120)


def test_a_generator_of_splits_can_be_cloned_refitted_and_pickled():
    expected = barely_trained(Ridge(), cv=KFold(3)).fit(X, y).predict_interval(X)
    for prepare in (clone, lambda model: model.fit(X, y), lambda m: pickle.loads(pickle.dumps(m))):
        model = prepare(barely_trained(Ridge(), cv=KFold(3).split(X)))
        assert_array_equal(model.fit(X, y).predict_interval(X), expected)


def test_parameters_of_a_fitted_model_can_be_set_to_what_they_are():
    fitted = make_pipeline(StandardScaler(), Ridge()).fit(X, y)
    for model in (barely_trained(fitted), clone(barely_trained(fitted))):
        assert barely_trained(None).set_params(**model.get_params()).estimator is model.estimator
