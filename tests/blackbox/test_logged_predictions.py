import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from toys import FirstColumn, barely_trained, covered, gaussian, small
from xgboost import XGBRegressor

from skchepan import scorers

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

X, y = gaussian(120)
LOGGED = FirstColumn().predict(X)


def test_logged_predictions_give_what_the_model_would():
    logged = pickle.loads(pickle.dumps(barely_trained("precomputed").fit(X, y, y_pred=LOGGED)))
    expected = barely_trained(FirstColumn()).fit(X, y).predict_interval(X)
    assert_array_equal(logged.predict_interval(X, y_pred=LOGGED), expected)
    assert_array_equal(logged.predict(X, y_pred=LOGGED[:, None].tolist()), LOGGED)


def test_a_fitted_model_is_not_called():
    model = (
        barely_trained(FirstColumn(np.nan)).set_params(statistic="mean").fit(X, y, y_pred=LOGGED)
    )
    assert_allclose(model.predict_distribution(X, y_pred=LOGGED).mean(), LOGGED)


def test_out_of_bag_predictions_wrap_a_deployed_forest():
    X, y = gaussian(600)
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, y)
    model = small(forest).fit(X, y, y_pred=forest.oob_prediction_)
    assert model.estimator_ is forest
    assert covered(model, *gaussian(3000, seed=1)) == pytest.approx(0.9, abs=0.04)
    with pytest.raises(ValueError, match="seen=False"):
        barely_trained("precomputed").fit(X, y, y_pred=forest.predict(X))


@pytest.mark.parametrize(
    ("y_pred", "message"),
    [
        (None, "every call needs y_pred"),
        (LOGGED[1:], "y_pred must hold one prediction for each of the 120 rows"),
        (1.0, "y_pred must hold one prediction"),
        (np.append(LOGGED[1:], np.nan), "y_pred contains NaN.*position 119"),
        (pd.Series(LOGGED)[::-1], "index of y_pred differs"),
    ],
)
def test_bad_predictions_are_refused_and_change_nothing(y_pred, message):
    frame = pd.DataFrame(X)
    model = barely_trained("precomputed").fit(frame, y, y_pred=pd.Series(LOGGED))
    expected = model.predict_interval(frame, y_pred=LOGGED)
    for method in (model.fit, model.conformalize, model.score):
        with pytest.raises(ValueError, match=message):
            method(frame, y, y_pred=y_pred)
    with pytest.raises(ValueError, match=message):
        model.predict(frame, y_pred=y_pred)
    assert_array_equal(model.predict_interval(frame, y_pred=LOGGED), expected)


@pytest.mark.parametrize("estimator", [None, Ridge(), "network"])
def test_sources_with_predictions_of_their_own_refuse_others(estimator):
    with pytest.raises(ValueError, match=r"fit got y_pred.*'precomputed'"):
        barely_trained(estimator).fit(X, y, y_pred=LOGGED)


def test_a_learnt_network_refuses_predictions_later_too():
    with pytest.raises(ValueError, match="y_pred cannot be used"):
        barely_trained("network").fit(X, y).predict_interval(X, y_pred=LOGGED)


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("scoring", [None, scorers.crps_scorer(), {"score": scorers.picp_scorer()}])
def test_routing_splits_the_predictions_with_the_rows(scoring, piped):
    if piped and scoring is None and sklearn.__version__.startswith("1.7."):
        pytest.skip("Its default scorer passes no metadata to a Pipeline.")
    expected = cross_validate(barely_trained(FirstColumn()), X, y, cv=2, scoring=scoring)[
        "test_score"
    ]
    model = barely_trained("precomputed")
    model = make_pipeline(FunctionTransformer(), model) if piped else model
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(model, X, y, cv=2, scoring=scoring, params={"y_pred": LOGGED})
        search = GridSearchCV(model, {}, cv=2, scoring=scoring, refit="score")
        assert_array_equal(search.fit(X, y, y_pred=LOGGED).best_estimator_.predict(X, y_pred=y), y)
    assert_allclose(scores["test_score"], expected)
    assert search.best_score_ == pytest.approx(expected.mean())


def test_without_routing_fit_gets_its_rows_and_scoring_says_what_to_do():
    options = {"cv": 2, "params": {"y_pred": LOGGED}, "error_score": "raise"}
    expected = cross_validate(barely_trained(FirstColumn()), X, y, cv=2)["test_score"]
    assert_allclose(
        cross_validate(barely_trained(FirstColumn()), X, y, **options)["test_score"], expected
    )
    with pytest.raises(ValueError, match="enable_metadata_routing=True"):
        cross_validate(barely_trained("precomputed"), X, y, **options)
    piped = make_pipeline(barely_trained("precomputed")).fit(X, y, chepanregressor__y_pred=LOGGED)
    assert_array_equal(piped.predict(X, y_pred=LOGGED), LOGGED)


def test_offsets_that_prediction_would_drop_are_named():
    booster = XGBRegressor(n_estimators=20, max_depth=2, n_jobs=1)
    with pytest.raises(ValueError, match=r"base_margin, a per-row offset.*y_pred"):
        barely_trained(booster).set_params(statistic=None).fit(X, y, base_margin=X[:, 2] / 10)
