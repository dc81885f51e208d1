"""Several targets, whose errors have known correlations."""

import copy
import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import HuberRegressor, MultiTaskLasso, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from toys import barely_trained, small

import skchepan
from skchepan import JointRegressor, diagnostics, scorers

TRUTH = np.array([[1, 0.8, -0.5], [0.8, 1, -0.3], [-0.5, -0.3, 1]])


def table(count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 3))
    Y = pd.DataFrame(
        X + rng.multivariate_normal(np.zeros(3), TRUTH, count), columns=["income", "cost", "calls"]
    )
    return X, Y.assign(calls=Y["calls"].round().clip(0))


(X, Y), (NEW, NEW_Y) = table(1200, seed=0), table(2000, seed=1)


def held(region, Y):
    return ((region[..., 0] <= Y) & (region[..., 1] >= Y)).all(axis=1).mean()


class Counted(Ridge):
    shapes: ClassVar = []

    def fit(self, X, y):
        self.shapes.append(np.shape(y)[1:])
        return super().fit(X, y)


@pytest.fixture(scope="module")
def model():
    return pickle.loads(pickle.dumps(JointRegressor(small(Ridge())).fit(X, Y)))


def test_it_keeps_the_predictions_the_names_and_the_correlations(model):
    assert_array_equal(model.predict(NEW), Ridge().fit(X, Y).predict(NEW))
    assert model.predict_distribution(NEW[:2]).names == list(model.target_names_) == list(Y)
    assert_allclose(model.correlation_, TRUTH, atol=0.07)
    assert "for the target calls" in str(diagnostics.summary(model))


def test_a_weighted_sum_has_its_true_spread_and_agrees_with_the_draws(model):
    rows = pickle.loads(pickle.dumps(model.predict_distribution(NEW[:20])))
    profit = rows.dot({"cost": -1, "income": 1})
    assert profit.std().mean() == pytest.approx(np.sqrt(2 - 1.6), rel=0.1)
    assert_allclose(profit.mean(), rows.marginals[0].mean() - rows.marginals[1].mean(), atol=1e-4)
    assert_allclose(
        rows[:5].dot([2, 0, 3]).std(), (rows[:5].sample(8000, 0) @ [2, 0, 3]).std(axis=1), rtol=0.06
    )
    assert not (rows.dot([0, 0, 2]).quantile([0.5, 0.9, 0.99]) % 2).any()


def test_a_box_holds_all_targets_and_is_smaller_than_for_independent_ones(model):
    region = model.predict_region(NEW, 0.8)
    # An interval of counts holds both its ends, so it covers more.
    assert 0.8 < held(region, NEW_Y) < 0.9
    # Independent targets would each need the cube root of the coverage.
    assert (
        np.diff(region).mean()
        < 0.96 * np.diff(skchepan.predict_interval(model, NEW, 0.8 ** (1 / 3))).mean()
    )


def test_conformalize_guarantees_the_box_of_a_wrong_model_until_an_update(model):
    model, wrong = (
        copy.deepcopy(model),
        NEW_Y + np.random.default_rng(0).normal(size=(2000, 1)) * [2, 2, 0],
    )
    before = model.predict_region(NEW, 0.8)
    assert held(before, wrong) < 0.7
    with pytest.raises(ValueError, match="NaN"):
        model.conformalize(NEW, wrong.assign(calls=np.nan))
    assert_array_equal(model.predict_region(NEW, 0.8), before)
    model.conformalize(NEW[:1000], wrong[:1000][["calls", "cost", "income"]])
    assert held(model.predict_region(NEW[1000:], 0.8), wrong[1000:]) == pytest.approx(0.8, abs=0.04)
    assert (
        not skchepan.update(model, NEW[1000:1010], wrong[1000:1010])
        .estimators_[0]
        ._since_fit.region
    )


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_black_box_of_all_targets_is_trained_once_for_each_fold(n_jobs):
    Counted.shapes.clear()
    JointRegressor(barely_trained(Counted(), cv=3, n_jobs=n_jobs)).fit(X[:200], Y[:200])
    assert Counted.shapes == [(3,)] * 4


def test_a_black_box_of_one_target_is_trained_on_each():
    found = JointRegressor(barely_trained(HuberRegressor())).fit(X[:200], Y[:200]).predict(NEW)
    assert_allclose(found[:, 1], HuberRegressor().fit(X[:200], Y["cost"][:200]).predict(NEW))


def test_a_forest_that_has_seen_the_rows_is_copied():
    forest = RandomForestRegressor(15, random_state=0).fit(X[:500], Y[:500])
    model = JointRegressor(small(forest)).fit(X[:500], Y[:500])
    assert_array_equal(model.predict(NEW), forest.predict(NEW))
    assert held(model.predict_region(NEW, 0.8), NEW_Y) == pytest.approx(0.82, abs=0.06)


def test_it_works_in_a_search_and_behind_a_falling_transform():
    pipeline = make_pipeline(StandardScaler(), JointRegressor(barely_trained(Ridge())))
    grid = {"jointregressor__estimator__estimator__alpha": [1, 1e5]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X[:300], Y[:300])
    assert search.best_index_ == 0
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    mirrored = TransformedTargetRegressor(pipeline, func=np.negative, inverse_func=np.negative)
    skchepan.conformalize(mirrored.fit(X[:300], Y[:300]), NEW[:600], NEW_Y[:600])
    assert held(skchepan.predict_region(mirrored, NEW[600:], 0.8), NEW_Y[600:]) == pytest.approx(
        0.8, abs=0.05
    )


def test_wrappers_read_a_frame_by_its_names(model):
    score = scorers.crps_scorer()
    assert score(model, NEW, NEW_Y[["calls", "cost", "income"]]) == score(model, NEW, NEW_Y)


def test_a_pipeline_that_reads_one_target_and_a_search_that_needs_all():
    selecting = make_pipeline(SelectKBest(f_regression, k=1), Ridge())
    found = JointRegressor(barely_trained(selecting)).fit(X[:200], Y[:200]).predict(NEW)
    assert_allclose(found[:, 1], selecting.fit(X[:200], Y["cost"][:200]).predict(NEW))
    search = GridSearchCV(MultiTaskLasso(), {"alpha": [0.1]}, cv=2)
    found = JointRegressor(barely_trained(search)).fit(X[:200], Y[:200]).predict(NEW)
    assert_allclose(found, search.fit(X[:200], Y[:200]).predict(NEW))


def test_a_constant_target_has_no_correlation():
    model = JointRegressor(barely_trained(Ridge())).fit(X[:200], Y[:200].assign(calls=1.0))
    assert_allclose(model.correlation_[2], [0, 0, 1], atol=1e-9)


def test_a_transform_that_mirrors_one_target_keeps_the_user_s_correlations():
    def mirror(Y):
        return Y * np.array([-1, 1, 1])

    model = TransformedTargetRegressor(
        JointRegressor(barely_trained(Ridge())), func=mirror, inverse_func=mirror
    )
    rows = skchepan.predict_distribution(model.fit(X[:500], Y[:500]), NEW[:2])
    assert_allclose(rows.correlation, TRUTH, atol=0.12)


def test_each_estimator_names_the_other():
    with pytest.raises(ValueError, match="JointRegressor"):
        barely_trained(Ridge()).fit(X, Y)
    with pytest.raises(ValueError, match="ChePANRegressor"):
        JointRegressor().fit(X, Y["cost"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([JointRegressor(barely_trained(Ridge(random_state=0), max_iter=3))])
def test_estimator_checks(estimator, check):
    check(estimator)
