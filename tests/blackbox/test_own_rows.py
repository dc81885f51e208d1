"""A fitted model may have been trained on the rows of `fit`."""

import pickle
import sys
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from toys import FirstColumn, barely_trained, covered, gaussian, small

from skchepan import ChePANRegressor, InSampleWarning, scorers
from skchepan._blackbox import own_rows
from skchepan._blackbox.copies import untrained
from skchepan._blackbox.seen import Comparison

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:The argument 'eval_set' is deprecated",
    "ignore:X does not have valid feature names, but LGBM",
)

(X, y), (NEW, NEW_Y) = gaussian(500), gaussian(2000, seed=1)
FOREST = RandomForestRegressor(20, random_state=0).fit(X, y)
QUIET = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 3}
MODELS = {
    "forest": lambda: FOREST,
    "frozen": lambda: FrozenEstimator(FOREST),
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=40, min_samples_leaf=4).fit(X, y),
    "neighbours": lambda: make_pipeline(
        StandardScaler(), KNeighborsRegressor(3, algorithm="brute")
    ).fit(X, y),
    "smooth": lambda: SVR(C=30, gamma=30).fit(X, y),
    "listed splits": lambda: make_pipeline(
        GridSearchCV(FOREST, {"n_estimators": [10]}, cv=list(KFold(2).split(X)))
    ).fit(X, y),
    "booster from a file": lambda: lightgbm.Booster(
        model_str=lightgbm.train(QUIET, lightgbm.Dataset(X, y), 60).model_to_string()
    ),
    "search": lambda: GridSearchCV(FOREST, {"n_estimators": [10]}, cv=2).fit(X, y),
    "xgboost": lambda: xgboost.XGBRegressor(n_estimators=40, n_jobs=1).fit(X, y),
    "native xgboost": lambda: xgboost.train({"nthread": 1}, xgboost.DMatrix(X, y), 40),
    "native lightgbm": lambda: lightgbm.train(QUIET, lightgbm.Dataset(X, y), 60),
}


class Service:
    """It can only be called."""

    def __init__(self, model):
        self.predict = model.predict


class Counted(RandomForestRegressor):
    """Records the weights of every fit."""

    fits = None

    def fit(self, X, y, sample_weight=None):
        Counted.fits.append(sample_weight)
        return super().fit(X, y, sample_weight)


@pytest.fixture
def counted():
    Counted.fits = []
    model = Counted(20, random_state=0).fit(X, y)
    Counted.fits.clear()
    return model


@pytest.mark.parametrize("name", MODELS)
def test_intervals_cover_around_a_model_that_has_seen_the_rows(name):
    deployed = MODELS[name]()
    before = pickle.dumps(deployed)
    model = small(deployed).fit(X, y)
    assert model.cross_fitted_
    assert model.estimator_ is (FOREST if name == "frozen" else deployed)
    assert pickle.dumps(deployed) == before
    assert covered(model, NEW, NEW_Y) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("rows", [slice(250), slice(750), slice(250, 750)])
def test_a_few_of_its_rows_or_a_mix_are_covered(rows):
    deployed = MODELS["xgboost"]()
    model = small(deployed).fit(np.vstack([X, NEW])[rows], np.append(y, NEW_Y)[rows])
    assert model.cross_fitted_
    assert 0.85 < covered(model, NEW[500:], NEW_Y[500:]) < 0.97


def test_a_stated_fact_is_obeyed(counted):
    assert not barely_trained(counted, seen=False).fit(X, y).cross_fitted_
    barely_trained(counted, seen=False).fit(NEW[:300], NEW_Y[:300]).conformalize(X, y)
    assert Counted.fits == []
    assert barely_trained(counted, seen=True).fit(NEW[:300], NEW_Y[:300]).cross_fitted_
    with pytest.raises(ValueError, match="its settings cannot be read"):
        barely_trained(Service(FOREST), seen=True).fit(X, y)


def test_its_own_predictions_as_y_pred_are_checked_too():
    model = small(FOREST).fit(X, y, y_pred=FOREST.predict(X))
    assert covered(model, NEW, NEW_Y) == pytest.approx(0.9, abs=0.05)


def test_the_test_holds_its_level_for_a_perfect_model():
    def accuses(seed):
        truth, noise, error = np.random.default_rng(seed).normal(size=(3, 300))
        return Comparison.of(3 * truth + noise, 3 * truth, 3 * truth + error).shows_seen(0.05)

    assert 0.02 < np.mean([accuses(seed) for seed in range(300)]) < 0.13


def test_one_mistyped_target_hides_nothing():
    prices = np.append(1e7, np.exp(y[1:] / 3))
    box = TransformedTargetRegressor(FOREST, func=np.log, inverse_func=np.exp).fit(X, prices)
    assert barely_trained(box, drop_outliers=False).fit(X, prices).cross_fitted_


def test_a_few_of_a_forests_rows_are_mostly_noticed():
    def is_noticed(seed):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(200, 5))
        targets = rows[:, 0] + rng.normal(size=200)
        box = RandomForestRegressor(15, min_samples_leaf=2, random_state=0).fit(rows, targets)
        return barely_trained(box, cv=5).fit(rows[:50], targets[:50]).cross_fitted_

    assert np.mean([is_noticed(seed) for seed in range(12)]) > 2 / 3


def test_a_copy_with_too_few_rows_to_learn_anything_still_serves():
    box = HistGradientBoostingRegressor(max_iter=60).fit(X, y)
    assert barely_trained(box, cv=5, seen=True).fit(X[:50], y[:50]).cross_fitted_


def test_a_copy_that_only_has_fewer_rows_still_serves():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1200, 3))
    targets = 3 * rows[:, 0] + 0.5 * rng.normal(size=1200)
    box = HistGradientBoostingRegressor(random_state=0).fit(rows[:400], targets[:400])
    model = barely_trained(box, seen=True).fit(rows[:120], targets[:120])
    assert covered(model, rows[400:], targets[400:]) == pytest.approx(0.9, abs=0.06)


def test_a_copy_that_learns_far_less_or_fails_is_not_passed_over():
    schedule = lightgbm.reset_parameter(learning_rate=[0.3] * 59 + [1e-4])
    deployed = lightgbm.LGBMRegressor(n_estimators=60, learning_rate=1e-4, **QUIET)
    with pytest.raises(ValueError, match="learns far less"):
        barely_trained(deployed.fit(X, y, callbacks=[schedule])).fit(X, y)
    broken = Ridge().fit(X, y).set_params(alpha=-1)
    with pytest.warns(InSampleWarning, match="one failed with.*alpha"):
        barely_trained(broken).fit(NEW[:200], NEW_Y[:200])


def test_copies_print_nothing(capfd):
    deployed = HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=4, verbose=1).fit(X, y)
    capfd.readouterr()
    assert barely_trained(make_pipeline(deployed, verbose=True)).fit(X, y).cross_fitted_
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("name", ["forest", "native xgboost"])
def test_a_score_is_the_same_after_a_pickle(name):
    model = barely_trained(MODELS[name](), cv=5).fit(X[:300], y[:300])
    before = model.score(X[300:], y[300:])
    assert pickle.loads(pickle.dumps(model)).score(X[300:], y[300:]) == before
    assert before < model.score(NEW, NEW_Y) + 0.1


def test_one_large_fold_can_clear_new_rows_but_own_rows_get_all(counted, monkeypatch):
    monkeypatch.setattr(own_rows, "_TESTED_ROWS", 300)
    assert not barely_trained(counted, cv=3).fit(NEW[:750], NEW_Y[:750]).cross_fitted_
    assert len(Counted.fits) == 1
    staged = barely_trained(counted, cv=3).fit(X, y)
    assert len(Counted.fits) == 1 + 3
    monkeypatch.undo()
    at_once = barely_trained(counted, cv=3).fit(X, y)
    assert_array_equal(staged.predict_interval(NEW), at_once.predict_interval(NEW))


def test_one_stated_fold_clears_nothing(counted, monkeypatch):
    monkeypatch.setattr(own_rows, "_TESTED_ROWS", 300)
    barely_trained(counted, cv=KFold(3)).fit(NEW[:750], NEW_Y[:750])
    assert len(Counted.fits) == 3


def test_copies_get_the_weights_and_show_progress(counted, capsys):
    barely_trained(counted, verbose=1).fit(X, y, np.full(500, 2.0))
    assert [weights.tolist() for weights in Counted.fits] == [[2.0] * 250] * 2
    assert "Copies" in capsys.readouterr().err


@pytest.mark.parametrize(
    "box", [RandomForestRegressor(15, random_state=0), xgboost.XGBRegressor(n_jobs=1), None]
)
def test_a_model_that_is_just_good_is_never_refused(box):
    def truth(X):
        return np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 2]

    rng = np.random.default_rng(0)
    X = rng.normal(size=(5800, 3))
    y = truth(X) + 0.02 * rng.normal(size=5800)
    service = Service(box.fit(X[800:], y[800:]) if box is not None else FOREST)
    service.predict = service.predict if box is not None else truth
    for given in (service, service if box is None else box):
        with warnings.catch_warnings(action="ignore", category=InSampleWarning):
            model = barely_trained(given, cv=5).fit(X[:200], y[:200])
        model.conformalize(X[200:800], y[200:800])
        # A forest on noiseless targets falls short of them as if it had seen them: a known limit.
        assert not model.cross_fitted_ or isinstance(given, RandomForestRegressor)


def shops(rng):
    """A model with more rows knows each shop far better than its copies do."""
    shop, price = rng.integers(30, size=2400), rng.normal(size=2400)
    y = rng.normal(size=30)[shop] + price + 0.3 * rng.normal(size=2400)
    return np.column_stack([shop, price]), y


def districts(rng):
    """No column shows where their borders are."""
    X = rng.uniform(size=(2400, 3))
    levels = rng.normal(size=20)[(20 * X[:, 0]).astype(int)]
    return X, levels + X[:, 1] + 0.3 * rng.normal(size=2400)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("table", "copied"), [(shops, False), (shops, True), (districts, True)])
def test_a_truth_that_jumps_is_no_memory(table, copied, seed, monkeypatch):
    X, y = table(np.random.default_rng(seed))
    deployed = xgboost.XGBRegressor(n_jobs=1).fit(X[:1600], y[:1600])
    model = barely_trained(deployed if copied else Service(deployed), cv=5)
    assert not model.fit(X[1600:2000], y[1600:2000]).cross_fitted_
    with monkeypatch.context() as server:
        server.setitem(sys.modules, "tqdm.auto", None)
        model.conformalize(X[2000:], y[2000:])
    if copied:
        with pytest.raises(ValueError, match="trained on the rows passed to conformalize"):
            model.conformalize(X[:1200], y[:1200])
    assert barely_trained(deployed, cv=5).fit(X[:400], y[:400]).cross_fitted_


def test_a_tree_that_has_seen_under_half_of_the_rows_is_not_cleared():
    tree = DecisionTreeRegressor(random_state=0).fit(X, y)
    mixed = np.vstack([X[:400], NEW[:600]]), np.append(y[:400], NEW_Y[:600])
    assert barely_trained(tree, cv=5).fit(*mixed).cross_fitted_


@pytest.mark.parametrize("table", [np.array, pd.DataFrame, pl.DataFrame])
def test_a_perfect_formula_is_no_memory_but_a_full_tree_is(table):
    class Formula:
        def predict(self, X):
            return np.asarray(X, float) @ [3, 1, 0.01] + 0.1 * np.asarray(X, float)[:, 0] ** 2

    rows = table(X[:100])
    if table is pd.DataFrame:
        rows = (rows * [1, 1, 100]).round({2: 0}).set_index(rows.index[::-1])
        rows = rows.astype({2: "Int64"})
    assert not barely_trained(Formula()).fit(rows, Formula().predict(rows)).cross_fitted_
    with pytest.raises(ValueError, match="was trained on these rows"):
        barely_trained(Service(DecisionTreeRegressor(random_state=0).fit(rows, y[:100]))).fit(
            rows, y[:100]
        )


@pytest.mark.parametrize("kind", ["service", "fitted stack", "unfitted stack"])
def test_seen_rows_are_refused_where_no_copy_can_be_made(kind):
    stack = StackingRegressor([("forest", FOREST)], cv="prefit")
    given = {"service": Service(FOREST)}.get(
        kind, stack.fit(X, y) if kind == "fitted stack" else stack
    )
    with pytest.raises(ValueError, match=r"was trained on these rows.*y_pred"):
        barely_trained(given).fit(X, y)
    barely_trained(given).fit(NEW[:200], NEW_Y[:200])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "native xgboost", "native lightgbm"])
def test_a_copy_has_the_settings_and_stops_where_the_model_did(library):
    check = NEW[:200], NEW_Y[:200]
    if library == "xgboost":
        model = xgboost.XGBRegressor(early_stopping_rounds=2, max_depth=3, n_jobs=1)
        expected = model.fit(X, y, eval_set=[check], verbose=False).predict(NEW)
    elif library == "native xgboost":
        model = xgboost.train({"max_depth": 2, "eta": 0.7, "nthread": 1}, xgboost.DMatrix(X, y), 7)
        expected = model.inplace_predict(NEW)
    else:
        settings = QUIET | {"early_stopping_round": 2, "learning_rate": 0.4}
        model = lightgbm.train(
            settings, lightgbm.Dataset(X, y), valid_sets=lightgbm.Dataset(*check)
        )
        if library == "lightgbm":
            model = lightgbm.LGBMRegressor(**settings).fit(X, y, eval_set=[check])
        expected = model.predict(NEW)
    assert_allclose(untrained(model).fit(X, y).predict(NEW), expected, atol=1e-5)


@pytest.mark.parametrize("scoring", [None, scorers.crps_scorer()])
def test_cross_validation_does_not_flatter(scoring):
    model = small(FOREST)
    said = cross_val_score(model, X, y, cv=2, scoring=scoring).mean()
    real = (scoring or ChePANRegressor.score)(model.fit(X, y), NEW, NEW_Y)
    assert real - 0.12 < said < real + 0.04


def test_scorers_do_not_flatter_one_of_several_targets():
    score, twice = scorers.crps_scorer(), np.column_stack([y, y])
    both = MultiOutputRegressor(barely_trained(FOREST)).fit(X[:250], twice[:250])
    alone = barely_trained(FOREST).fit(X[:250], y[:250])
    assert score(both, X[250:], twice[250:]) == pytest.approx(score(alone, X[250:], y[250:]))


def test_conformalize_refuses_the_rows_of_the_black_box():
    model = barely_trained(FOREST).fit(NEW[:300], NEW_Y[:300])
    before = model.conformalize(NEW[300:600], NEW_Y[300:600]).predict_interval(NEW)
    with pytest.raises(ValueError, match="trained on the rows passed to conformalize"):
        model.conformalize(X, y)
    assert_array_equal(model.predict_interval(NEW), before)


class Descent(RegressorMixin, BaseEstimator):
    """Its constructor makes its weights: zeros, or random ones."""

    def __init__(self, spread=0.0):
        self.spread, self.weights = spread, spread * np.random.default_rng().normal(size=3)

    def fit(self, X, y):
        self.weights = Ridge(fit_intercept=False).fit(X, y).coef_
        return self

    def predict(self, X):
        return X @ self.weights


def test_a_model_whose_constructor_makes_its_weights_is_never_retrained():
    fitted = Descent().fit(NEW, NEW_Y)
    assert barely_trained(fitted).fit(X, y).estimator_ is fitted
    with pytest.raises(ValueError, match="FrozenEstimator"):
        barely_trained(Descent(0.01).fit(NEW, NEW_Y)).fit(X, y)
    assert barely_trained(Descent(0.01)).fit(X, y).cross_fitted_


def test_a_model_with_the_mixin_alone():
    class Rule(RegressorMixin, FirstColumn):
        pass

    assert_array_equal(barely_trained(Rule()).fit(X, y).predict(X), 3 * X[:, 0])


def categories(count, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(6, size=(count, 5))
    return pd.DataFrame(np.array(list("abcdef"))[codes]), codes[:, 0] + rng.normal(size=count)


def test_a_category_that_comes_once_does_not_stop_the_copies():
    X, y = categories(500, seed=0)
    X.iloc[0, 1] = "lone"
    deployed = make_pipeline(OneHotEncoder(), RandomForestRegressor(15, random_state=0)).fit(X, y)
    model = small(deployed).fit(X[:300], y[:300])
    assert covered(model, *categories(1000, seed=1)) == pytest.approx(0.9, abs=0.06)
    with pytest.raises(ValueError, match="trained on the rows passed to conformalize"):
        model.conformalize(X[300:], y[300:])
    model.conformalize(*categories(200, seed=2))


def test_a_copy_keeps_the_categories_that_fit_was_told():
    codes = np.column_stack([np.arange(500) * 7 % 20, X])
    model = lightgbm.LGBMRegressor(n_estimators=10, **QUIET).fit(
        codes, y + np.sin(codes[:, 0]), categorical_feature=[0]
    )
    assert_allclose(
        untrained(model).fit(codes, y + np.sin(codes[:, 0])).predict(codes), model.predict(codes)
    )
