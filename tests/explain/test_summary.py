import pickle

import numpy as np
import pytest
from saved_models import FOLDER
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from toys import FirstColumn, barely_trained, gaussian, random_walk_backtest

from skchepan import diagnostics


def decisions(model):
    return {each.subject: each for each in diagnostics.summary(model).sections[0][1]}


def test_it_shows_what_was_found_and_what_was_stated():
    X, y, last = random_walk_backtest(15, np.ones(5))
    X = X.rename(columns={"series": "<b>$shop"})
    model = barely_trained("precomputed", bounds=(-99, None)).fit(X, y, y_pred=last)
    model.set_params(time=None)  # That changes nothing until the next fit.
    found = decisions(pickle.loads(pickle.dumps(model)))
    assert found["Time"][1:3] == ("period; series by <b>$shop; horizon by horizon", "found")
    assert found["Bounds"][1:3] == ("-99 to open", "stated")
    summary = diagnostics.summary(model)
    assert "<b>" not in summary._repr_html_()
    assert "&lt;b&gt;$shop" in summary._repr_html_()
    lines = str(summary).splitlines()
    assert len(lines) < 30
    assert max(map(len, lines)) <= 100


def test_it_counts_the_fits_and_follows_later_calls():
    X, y = gaussian(300)
    tree = DecisionTreeRegressor(min_samples_leaf=2, random_state=0).fit(X, y.round().clip(0))
    pipeline = make_pipeline(barely_trained(tree, cv=3)).fit(X, y.round().clip(0))
    found = decisions(pipeline)
    assert found["Seen rows"].decided.startswith("yes")
    assert found["Counts"].decided == "steps of 1"
    assert "Fits of the black box: 3.\nNeither" in str(diagnostics.summary(pipeline))
    model = (
        barely_trained(FirstColumn())
        .fit(X, y)
        .update(*gaussian(40, 1))
        .conformalize(*gaussian(50, 2))
    )
    assert "after 40 rows.\nconformalize: intervals are guaranteed, by 50 rows" in str(
        diagnostics.summary(model)
    )


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("format_[1-5]*.pkl")), ids=lambda path: path.stem
)
def test_an_older_model_says_what_it_did_not_record(path):
    for model in pickle.loads(path.read_bytes()).values():
        if hasattr(model, "predict"):
            assert "Fits of the black box: not recorded" in str(diagnostics.summary(model))
