"""Weights and groups reach the black box, or a warning says that they cannot."""

import numpy as np
import pytest
from catboost import CatBoostRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import barely_trained, gaussian

from skchepan import SetupWarning

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

X, y = gaussian(120)

WEIGHTS, GROUPS = np.exp(y), np.arange(120) % 12


def catboost(**settings):
    return CatBoostRegressor(5, verbose=0, allow_writing_files=False, thread_count=1, **settings)


def search():
    return GridSearchCV(Ridge(), {"alpha": [0.1, 100]}, cv=GroupKFold(2))


class Plain(RegressorMixin, BaseEstimator):
    """Keeps what it learns under a name with no trailing underscore."""

    def fit(self, X, y):
        self.inner = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)


@pytest.mark.parametrize(
    ("estimator", "names"),
    [
        (VotingRegressor([("ridge", Ridge())]), {"sample_weight": "sample_weight"}),
        (StackingRegressor([("ridge", Ridge())], cv=2), {"sample_weight": "sample_weight"}),
        (RFE(Ridge()), {"sample_weight": "sample_weight"}),
        (RFECV(Ridge(), cv=GroupKFold(2)), {"groups": "groups"}),
        (search(), {"sample_weight": "sample_weight", "groups": "groups"}),
        (TransformedTargetRegressor(search()), {"groups": "groups"}),
        (make_pipeline(StandardScaler(), search()), {"groups": "gridsearchcv__groups"}),
    ],
)
def test_weights_and_groups_reach_meta_estimators(estimator, names):
    given = {name: {"sample_weight": WEIGHTS, "groups": GROUPS}[name] for name in names}
    alone = clone(estimator).fit(X, y, **{names[name]: given[name] for name in names})
    assert_array_equal(
        barely_trained(estimator, cv=2).fit(X, y, **given).predict(X), alone.predict(X)
    )


def test_a_vote_with_a_member_that_takes_no_weights_warns():
    with pytest.warns(SetupWarning, match="does not accept sample_weight"):
        barely_trained(VotingRegressor([("near", KNeighborsRegressor())])).fit(X, y, WEIGHTS)


def test_weights_and_groups_arrive_with_routing_on():
    with config_context(enable_metadata_routing=True):
        vote = VotingRegressor([("ridge", Ridge().set_fit_request(sample_weight=True))])
        weighted, grouped = {"sample_weight": WEIGHTS}, {"groups": GROUPS}
        for estimator, given in ((catboost(), weighted), (vote, weighted), (search(), grouped)):
            expected = clone(estimator).fit(X, y, **given).predict(X)
            assert_array_equal(
                barely_trained(estimator, cv=2).fit(X, y, **given).predict(X), expected
            )


def test_weights_that_routing_cannot_deliver_are_named():
    class Keywords(Plain):
        def fit(self, X, y, **keywords):
            return super().fit(X, y)

    with config_context(enable_metadata_routing=True):
        barely_trained(Ridge().set_fit_request(sample_weight=False)).fit(X, y, 1 + X[:, 2])
        for estimator in (Keywords(), make_pipeline(catboost())):
            with pytest.warns(SetupWarning, match="does not accept sample_weight"):
                barely_trained(estimator, cv=2).fit(X, y, 1 + X[:, 2])


def test_enormous_weights_count_by_their_ratios_or_are_named():
    fitted = Ridge().fit(*gaussian(60, seed=1))
    plain, huge = (barely_trained(fitted).fit(X, y, np.full(120, size)) for size in (1, 1e308))
    assert_allclose(huge.predict_interval(X), plain.predict_interval(X))
    assert huge.score(X, y, np.full(120, 1e308)) == pytest.approx(plain.score(X, y))
    with pytest.raises(ValueError, match="sample_weight puts nearly all its weight on about 1 "):
        barely_trained(fitted, statistic=None).fit(X, y, np.append(np.ones(119), 1e12))
