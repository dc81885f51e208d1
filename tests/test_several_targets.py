"""Models of several targets, in scorers, searches and displays."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from toys import barely_trained, gaussian

from skchepan import plot, scorers

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:Converting data to scipy",
    "ignore:statistic='mean' is obeyed",
)

(X, y), (NEW, NEW_Y) = gaussian(120), gaussian(120, seed=1)


@pytest.fixture(scope="module")
def two_targets():
    both = pd.DataFrame({"a": y, "b": -5 * y})
    return MultiOutputRegressor(barely_trained(Ridge(), statistic="mean")).fit(X, both), both


@pytest.mark.parametrize("name", scorers.__all__)
def test_scorers_average_over_targets(name, two_targets):
    (model, both), scorer, weights = two_targets, getattr(scorers, name)(), 1 + X[:, 2]
    pairs = zip(model.estimators_, both, strict=True)
    each = [scorer(part, X, both[column], weights) for part, column in pairs]
    assert scorer(model, X, both, weights) == pytest.approx(np.mean(each))
    with pytest.raises(ValueError, match="one column for each of 2 targets"):
        scorer(model, X, y)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_scores_several_targets(routing, two_targets):
    model, both = two_targets
    grid = {"estimator__estimator__alpha": [1e6, 0.1]}
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(model, grid, cv=2, scoring=scorers.crps_scorer()).fit(X, both)
    assert search.best_index_ == 1


@pytest.mark.parametrize("name", [name for name in plot.__all__ if name != "WidthDisplay"])
def test_displays_refuse_several_targets(name, two_targets):
    model, both = two_targets
    with pytest.raises(ValueError, match="one target at a time"):
        getattr(plot, name).from_estimator(model, X[:5], both[:5])
