"""The guarantee and the scores, where later targets are only known to be at least their value."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from toys import FirstColumn, barely_trained, gaussian, small

import skchepan
from skchepan import ChePANRegressor, scorers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, TRUE = gaussian(6000, seed=3)


def cut_off(highest):
    limit = np.random.default_rng(0).uniform(0, highest, len(TRUE))
    return np.minimum(TRUE, limit), limit < TRUE


SEEN, OPEN = cut_off(5)


@pytest.fixture(scope="module")
def aware():
    return small(FirstColumn()).fit(X[:1000], SEEN[:1000], censored=OPEN[:1000])


@pytest.mark.parametrize("side", ["both", "lower", "upper"])
@pytest.mark.parametrize("highest", [5, 60])
def test_the_guarantee_is_for_the_true_target_however_wrong_the_model(side, highest):
    seen, is_open = cut_off(highest)
    model = barely_trained(FirstColumn(), bounds=None).fit(
        X[:100], 3 * X[:100, 0] + 0.1 * TRUE[100:200]
    )
    skchepan.conformalize(
        make_pipeline(model), X[200:3000], seen[200:3000], censored=is_open[200:3000]
    )
    low, high = model.predict_interval(X[3000:], 0.8, side=side).T
    most = 1 if side != "lower" and highest == 5 else 0.95
    assert 0.785 < np.mean((low <= TRUE[3000:]) & (TRUE[3000:] <= high)) <= most
    assert np.isfinite(low).all() == (side != "upper")
    assert np.isfinite(high).all() == (side != "lower" and highest == 60)


def test_the_scores_prefer_the_model_that_knew_of_the_censoring(aware):
    naive = small(FirstColumn()).fit(X[:1000], SEEN[:1000])
    for score in (ChePANRegressor.score, scorers.crps_scorer()):
        better, worse = (
            score(each, X[1000:], SEEN[1000:], censored=OPEN[1000:]) for each in (aware, naive)
        )
        assert better > worse


def test_weighting_recovers_the_score_of_the_true_targets(aware):
    (seen, is_open), scorer = cut_off(12), scorers.pinball_loss_scorer([0.2, 0.8])
    exact = scorer(aware, X, TRUE, censored=np.zeros(6000, bool))
    assert scorer(aware, X, seen, censored=is_open) == pytest.approx(exact, rel=0.03)


def test_a_model_that_is_no_better_than_one_curve_scores_about_0(aware):
    rows = X[1000:], SEEN[1000:]
    blind = small(FirstColumn(0.0))
    blind.fit(0 * X[:1000], SEEN[:1000], censored=OPEN[:1000])
    assert abs(blind.score(*rows, censored=OPEN[1000:])) < 0.06
    assert aware.score(*rows, censored=OPEN[1000:]) > 0.25


def test_the_score_does_not_depend_on_the_unit_of_a_target_with_zeros():
    y, scores = np.where(X[:, 2] < 0.5, 0, np.abs(SEEN))[:400], []
    for unit in 1e-3, 1e3:
        mask = OPEN[:400] & (y > 0)
        model = barely_trained(FirstColumn(3 * unit)).fit(X[:400], unit * y, censored=mask)
        scores.append(model.score(X[:400], unit * y, censored=mask))
    assert scores[0] == pytest.approx(scores[1], abs=0.02)
    assert -1 < scores[0] < 1


def test_weighting_recovers_the_mean_of_counts_that_a_stock_cut_short():
    rng = np.random.default_rng(0)
    demand, stock = rng.poisson(3, 50_000), rng.integers(1, 8, 50_000)
    y, horizon, weights = scorers._followed(1.0 * np.minimum(demand, stock), demand >= stock)
    assert np.mean(weights * y) == pytest.approx(np.minimum(demand, horizon).mean(), rel=0.01)


def test_true_predictions_are_not_refused_for_lying_far_above_the_limits():
    y = 100 + 10 * TRUE[:300]
    limit = np.quantile(y, 0.1)
    model = barely_trained("precomputed")
    model.fit(X[:300], y.clip(max=limit), y_pred=100 + 30 * X[:300, 0], censored=y > limit)
    assert model.statistic_ is None


@pytest.mark.parametrize("scoring", [None, scorers.crps_scorer()])
def test_routing_brings_the_mask_to_fit_and_to_the_score(scoring):
    model, rows = barely_trained(FirstColumn()), (X[:300], SEEN[:300])
    if scoring is not None:
        model = make_pipeline(FunctionTransformer(), model)
    options = {
        "cv": 2,
        "scoring": scoring,
        "error_score": "raise",
        "params": {"censored": OPEN[:300]},
    }
    with config_context(enable_metadata_routing=True):
        assert np.isfinite(cross_val_score(model, *rows, **options)).all()


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (None, "fitted with censored targets"),
        (OPEN[:99], "one boolean for each of the 100 rows"),
        (OPEN[:100].astype(int), r"must hold booleans.*event == 1"),
        (pd.Series(OPEN[:100])[::-1], "index of censored differs"),
    ],
)
def test_a_bad_mask_is_refused_and_changes_nothing(mask, message):
    model = barely_trained(FirstColumn())
    frame = pd.DataFrame(X[-100:]).set_axis(["x", "a", "b"], axis=1)
    model.fit(frame[:50], SEEN[-100:-50], censored=OPEN[-100:-50])
    before = model.predict_interval(frame)
    for method in (model.conformalize, model.update, model.score):
        with pytest.raises(ValueError, match=message):
            method(frame, TRUE[:100], censored=mask)
    assert np.array_equal(model.predict_interval(frame), before)


def test_every_row_censored_and_an_infinite_target_name_the_mask():
    with pytest.raises(ValueError, match="Every row is censored"):
        barely_trained(FirstColumn()).fit(X[:50], SEEN[:50], censored=np.ones(50, bool))
    with pytest.raises(ValueError, match="censored="):
        barely_trained(FirstColumn()).fit(X[:50], np.where(OPEN, np.inf, SEEN)[:50])
