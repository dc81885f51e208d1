"""Bounds and grids that `fit` infers, and how they give way when they are wrong."""

import copy
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toys import SMALL, FirstColumn, covered, gaussian

from skchepan import ChePANRegressor, SetupWarning

pytestmark = pytest.mark.filterwarnings("error")


def spending(n, seed=0):
    """`FirstColumn()` is the true mean."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    return X, (rng.uniform(size=n) < 0.5) * rng.gamma(2, 3 * X[:, 0])


@pytest.mark.parametrize(
    ("target", "bounds"),
    [
        (lambda y: y, (None, None)),
        (lambda y: y + 100, (None, None)),
        (np.abs, (0, None)),
        (lambda y: -np.abs(y), (None, 0)),
        (lambda y: y.clip(0.5, 2.5), (0.5, 2.5)),
        (lambda y: y.round().clip(1, 5), (1, None)),
    ],
    ids=["signed", "far from zero", "positive", "negative", "clipped", "ratings"],
)
def test_bounds_are_inferred_where_the_targets_suggest_them(target, bounds):
    X, y = gaussian(300)
    warnings.filterwarnings("ignore", "Training stopped at max_iter=1 ")
    model = ChePANRegressor("precomputed", statistic=None, max_iter=1, **SMALL)
    point = target(3 * X[:, 0])
    assert model.fit(X, target(y), y_pred=point).bounds_ == bounds
    ends = model.predict_quantiles(X[:1], [0, 1], y_pred=point[:1])[0]
    assert tuple(None if np.isinf(end) else end for end in ends) == bounds
    assert model.set_params(bounds=None).fit(X, target(y), y_pred=point).bounds_ == (None, None)


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_an_inferred_bound_wins_as_a_stated_one_does(statistic):
    (X, y), box = spending(300), FirstColumn(offset=-0.1)
    y += np.random.default_rng(1).exponential(0.1, 300)
    inferred, stated = (
        ChePANRegressor(box, statistic=statistic, bounds=bounds, **SMALL)
        for bounds in ("auto", (0, None))
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "statistic=.* is obeyed")
        rows, same = (model.fit(X, y).predict_distribution(X) for model in (inferred, stated))
    assert inferred.bounds_ == (0, None)
    assert_array_equal(rows.quantile([0, 0.5, 0.9]), same.quantile([0, 0.5, 0.9]))
    point = box.predict(X)
    assert (point < 0).any()
    assert_allclose(getattr(rows, statistic)()[point > 0], point[point > 0], atol=1e-6)


def test_no_bounds_keep_the_anchor_on_every_row():
    (X, y), box = spending(300), FirstColumn(offset=-0.1)
    rows = (
        ChePANRegressor(box, statistic="mean", bounds=None, **SMALL)
        .fit(X, y)
        .predict_distribution(X)
    )
    assert_allclose(rows.mean(), box.predict(X), atol=1e-6)


@pytest.mark.parametrize(("zero", "statistic"), [(0, "auto"), (1e-16, "mean"), (-0.05, "mean")])
def test_many_rows_without_an_anchor_keep_their_spread(zero, statistic):
    X, y = spending(600)
    low = X[:, 0] < 0.2
    point = np.where(low, zero, 3 * X[:, 0])
    model = ChePANRegressor("precomputed", statistic=statistic, **SMALL).fit(X, y, y_pred=point)
    assert model.statistic_ == (None if statistic == "auto" else statistic)
    chances = model.predict_distribution(X[low], y_pred=point[low]).sf(0)
    assert chances.mean() == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(("ones", "top"), [(17, None), (90, 1)])
def test_rare_events_that_never_came_twice_get_no_cap(ones, top):
    X, y = gaussian(300)[0], 1.0 * (np.random.default_rng(1).permutation(300) < ones)
    model = ChePANRegressor("precomputed", **SMALL).fit(X, y, y_pred=np.full(300, y.mean()))
    assert model.bounds_ == (0, top)


def test_predictions_of_zero_that_are_right_draw_no_warning():
    X, y = spending(300)
    X[:60, 0] = y[:60] = 0
    model = ChePANRegressor(FirstColumn(), **SMALL).fit(X, y)
    assert model.predict_distribution(X[:60]).pmf(0).min() > 0.7


@pytest.fixture(scope="module")
def _inferred():
    return ChePANRegressor(FirstColumn(), **SMALL).fit(*spending(400))


@pytest.fixture
def inferred(_inferred):
    return copy.deepcopy(_inferred)


def test_a_bound_with_a_mass_on_it_holds_for_any_prediction(inferred):
    assert inferred.predict_quantiles(np.array([[-50, 0.5]]), 0).item() == 0


@pytest.mark.parametrize("statistic", ["mean", "median", None])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_guessed_bound_is_lifted_for_a_row_predicted_far_past_it(statistic, sign):
    rng = np.random.default_rng(0)
    summer, winter = (sign * rng.uniform(*ends, (400, 1)) for ends in [(3, 25), (-20, -10)])
    model = ChePANRegressor(FirstColumn(1), statistic=statistic, **SMALL)
    model.fit(summer[:200], sign * np.abs(summer[:200, 0] + 2 * rng.normal(size=200)))
    assert 0 in model.bounds_
    assert model.predict_quantiles([[-sign * 0.5]], float(sign < 0)).item() == 0
    cold = winter[:, 0] + 2 * rng.normal(size=400)
    assert covered(model, winter, cold) > 0.8
    model.conformalize(summer[200:], sign * np.abs(summer[200:, 0] + 2 * rng.normal(size=200)))
    assert covered(model, winter, cold) > 0.8
    one_sided = model.predict_interval(winter, side="upper" if sign > 0 else "lower")
    assert np.isinf(one_sided).any(axis=1).all()


@pytest.mark.parametrize("method", ["conformalize", "update"])
def test_later_targets_may_pass_an_inferred_bound(inferred, method):
    X, y = spending(6000, seed=1)
    y[::5] = -np.random.default_rng(2).exponential(size=1200)
    assert np.isfinite(inferred.score(X, y))
    with pytest.warns(SetupWarning, match="pass the bounds .* bounds_"):
        getattr(inferred, method)(X[:3000], y[:3000])
    assert inferred.bounds_[0] < y[:3000].min()
    assert covered(inferred, X[3000:], y[3000:]) > 0.88


@pytest.mark.parametrize("method", ["conformalize", "update"])
def test_later_targets_may_not_pass_a_stated_bound(method):
    X, y = spending(200)
    model = ChePANRegressor(FirstColumn(), bounds=(0, None), **SMALL).fit(X, y)
    with pytest.raises(ValueError, match="outside bounds"):
        getattr(model, method)(X, y - 1)
    assert model.bounds_ == (0, None)


@pytest.fixture(scope="module")
def on_rounded_targets():
    return [
        (ChePANRegressor(FirstColumn(), **SMALL).fit(X[:500], y[:500].round()), X, y)
        for X, y in (gaussian(5000, seed) for seed in range(4))
    ]


@pytest.mark.parametrize("method", ["conformalize", "update"])
def test_an_inferred_grid_gives_way(on_rounded_targets, method):
    coverages = []
    for model, X, y in copy.deepcopy(on_rounded_targets):
        assert model.grid_step_ == 1
        with pytest.warns(SetupWarning, match="leave the grid of 1 .* grid_step_"):
            getattr(model, method)(X[500:2500], y[500:2500])
        assert model.grid_step_ is None
        coverages.append(covered(model, X[2500:], y[2500:]))
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.025)


def test_one_row_updates_drop_a_grid_only_if_the_strays_go_on():
    X, y = gaussian(400)
    model = ChePANRegressor(FirstColumn(), **SMALL).fit(X[:300], y[:300].round())
    for row in range(300, 400):
        model.update(X[[row]], y[[row]].round(3 if row % 25 == 0 else 0))
    assert model.grid_step_ == 1
    for row in range(5):
        model.update(X[[row]], y[[row]])
    with pytest.warns(SetupWarning, match="leave the grid"):
        model.update(X[[5]], y[[5]])
