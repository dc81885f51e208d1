"""Several columns of groups."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import SMALL, FirstColumn

from skchepan import ChePANRegressor, QuantileDistribution, SetupWarning, predict_distribution
from skchepan._curves.bases import NormalBasis
from skchepan._curves.curves import Curves
from skchepan._curves.rounded import distribution_of
from skchepan._table.labels import group_names
from skchepan._totals.copula import Copula

pytestmark = pytest.mark.filterwarnings("error")


def panel(weeks, shares, seed=0):
    """Return rows, targets and labels. Each named column carries its share of the variance."""
    rng, (week, store) = np.random.default_rng(seed), np.divmod(np.arange(12 * weeks), 12)
    labels = {"week": week, "month": week // 4, "store": store, "spell": week // 4 * 12 + store}
    labels |= {"junk": rng.integers(weeks, size=len(week)), "row": np.arange(len(week))}
    noise = np.sqrt(1 - sum(shares.values())) * rng.normal(size=len(week))
    for name, share in shares.items():
        noise += np.sqrt(share) * rng.normal(size=len(week))[labels[name]]
    X = rng.uniform(size=(len(week), 2))
    return X, 3 * X[:, 0] + noise, pd.DataFrame(labels)[list(shares)]


def normals(count, **copula):
    curves = Curves(NormalBasis(), np.zeros(count), np.ones((count, 1)), (-np.inf, np.inf))
    return QuantileDistribution._of(distribution_of(curves, None), Copula(True, **copula))


def test_totals_and_draws_have_the_covariance_of_the_formula():
    groups = panel(8, {"week": 0, "spell": 0})[2].to_numpy()
    loadings = np.linspace(-0.3, 0.9, 96)
    rows = normals(96, correlation=np.array([0.3, 0.5]), model_error=0.05, loadings=loadings)
    within = 0.2 * np.eye(96) + (groups[:, None] == groups) @ [0.3, 0.5]
    rest = np.sqrt(1 - loadings**2)
    covariance = np.outer(loadings, loadings) + np.outer(rest, rest) * (0.05 + 0.95 * within)
    for by in *groups.T, np.zeros(96):
        members = by == np.unique(by)[:, None]
        expected = np.sqrt(np.diag(members @ covariance @ members.T))
        assert_allclose(rows.sum(by=by, groups=groups).std(), expected, rtol=0.03)
    assert_allclose(np.cov(rows.sample(10_000, 0, groups=groups)), covariance, atol=0.06)


@pytest.mark.parametrize(
    "shares",
    [
        {"week": 0.3, "spell": 0.4, "junk": 0, "row": 0},
        {"month": 0.2, "week": 0.6},
        {"week": 0.6, "month": 0.2},
    ],
    ids=["crossed", "nested", "nested, finer first"],
)
def test_the_columns_are_learnt_together(shares):
    X, y, groups = panel(300, shares)
    model = ChePANRegressor(FirstColumn(), **SMALL).fit(X, y, groups=groups.to_numpy())
    truth = np.array(list(shares.values()))
    assert_allclose(model.group_correlation_, truth, atol=0.1)
    assert (model.group_correlation_[truth == 0] < 0.03).all()


def test_one_pipeline_gives_both_totals_of_a_panel():
    shares = {"week": 0.3, "spell": 0.4}
    (X, y, groups), (X_new, y_new, new) = panel(150, shares), panel(240, shares, seed=1)
    model = make_pipeline(StandardScaler(), ChePANRegressor(Ridge(), **SMALL))
    model = pickle.loads(pickle.dumps(model.fit(X, y, chepanregressor__groups=groups)))
    rows = predict_distribution(model, X_new)
    for by in shares:
        levels = rows.sum(by=new[by], groups=new).cdf(np.bincount(new[by], y_new))
        assert np.mean(np.abs(levels - 0.5) < 0.45) == pytest.approx(0.9, abs=0.06)


def test_columns_are_paired_by_name_if_they_have_one_and_else_by_position():
    groups = panel(4, {"week": 0, "store": 0})[2]
    rows = normals(48, correlation=np.array([0.6, 0.1]), names=group_names(groups))
    expected, swapped = rows.sum(groups=groups).std(), groups[["store", "week"]]
    as_text = [(week, f"store {store:02}") for week, store in groups.to_numpy()]
    for same in swapped, pl.DataFrame(swapped.to_dict("list")), groups.to_numpy(), as_text:
        assert_array_equal(rows.sum(groups=same).std(), expected)
    assert rows.sum(groups=np.arange(48)).std() == pytest.approx(np.sqrt(48), rel=0.03)
    for wrong, message in [
        (groups["week"], "1 column.*fit was given 2"),
        (groups.rename(columns={"week": "day"}), "has the columns.*day"),
        (groups.where(groups > 0), "groups is missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            rows.sum(groups=wrong)


def test_a_column_of_few_groups_takes_only_what_the_others_leave():
    X, y, groups = panel(100, {"week": 0.5})
    groups["region"] = 0
    model = ChePANRegressor(FirstColumn(), **SMALL).fit(X, y, groups=groups)
    assert_allclose(model.group_correlation_, [0.5, 0.5], atol=0.12)
    with pytest.warns(SetupWarning, match="only 1 groups"):
        model.predict_distribution(X[:24]).sum(groups=groups[:24])
