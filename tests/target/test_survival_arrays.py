"""Durations in scikit-survival's form, where no event at t means T > t."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from toys import barely_trained, small

import skchepan
from skchepan import diagnostics, scorers

rng = np.random.default_rng(0)
X, TRUE, WATCHED = rng.normal(size=(2400, 2)), rng.geometric(0.3, 2400), rng.integers(1, 6, 2400)
Y = np.rec.fromarrays([np.minimum(TRUE, WATCHED), TRUE <= WATCHED], names="months,left")


def test_survival_on_whole_months_is_not_off_by_one():
    model = small(Ridge()).fit(X[:2000], Y[:2000])
    survival = model.predict_distribution(X[2000:]).sf([[1, 3, 5]]).mean(axis=0)
    assert survival == pytest.approx(0.7 ** np.array([1, 3, 5]), abs=0.05)
    assert model.predict(X[:5]) == pytest.approx(
        Ridge().fit(X[:2000], Y.months[:2000]).predict(X[:5])
    )


def test_later_calls_read_it_as_a_mask_on_the_next_month():
    pipeline = make_pipeline(barely_trained(Ridge())).fit(X[:500], Y[:500])
    new, y = X[500:900], Y[500:900]
    as_mask = {"y": y.months + ~y.left, "censored": ~y.left}
    assert pipeline.score(new, y) == pytest.approx(pipeline[-1].score(new, **as_mask), abs=1e-9)
    found = diagnostics.report(pipeline, new, y).coverage
    assert found.equals(diagnostics.report(pipeline, new, **as_mask).coverage)
    lower = skchepan.conformalize(pipeline, new, y).predict(X[:5], quantiles=0.1)
    assert (lower == 1).all()
    assert skchepan.update(pipeline, new, y)[-1]._since_fit.drift.row_count == 400


@pytest.mark.parametrize("scoring", [None, scorers.crps_scorer()])
def test_cross_validation_needs_no_routing(scoring):
    scores = cross_val_score(
        barely_trained(Ridge()), X[:400], Y[:400], cv=2, scoring=scoring, error_score="raise"
    )
    assert np.isfinite(scores).all()


def test_an_ambiguous_array_is_refused():
    with pytest.raises(ValueError, match="a boolean that is True where the event happened"):
        barely_trained(Ridge()).fit(X, np.rec.fromarrays([TRUE, WATCHED]))
    with pytest.raises(ValueError, match="drop censored"):
        barely_trained(Ridge()).fit(X, Y, censored=~Y.left)
