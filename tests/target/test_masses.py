"""Point masses: where they are found, how likely they are, and that they stay exact."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from toys import SMALL, FirstColumn, covered, gaussian

from skchepan import ChePANRegressor, SetupWarning

pytestmark = pytest.mark.filterwarnings("error")
FINE = (np.arange(100_000) + 0.5) / 100_000
SIZES = stats.lognorm(0.8, scale=100)


def masses_of(X, y, box=None, **settings):
    """They are found before any training, so one step will do."""
    model = ChePANRegressor(box or FirstColumn(), max_iter=1, **SMALL | settings)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, y).point_masses_.tolist()


def claims(n, share, seed=0):
    """Return X, costs, their true means, and the true chances, whose mean is `share`."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    chance = share + 1.2 * min(share, 1 - share) * (X[:, 0] - 0.5)
    y = (rng.uniform(size=n) < chance) * SIZES.rvs(n, random_state=rng)
    return X, y, chance * SIZES.mean(), chance


@pytest.mark.parametrize("statistic", ["mean", None])
@pytest.mark.parametrize(("n", "share"), [(20_000, 0.005), (3000, 0.1), (400, 0.5), (2000, 0.98)])
def test_events_and_layers_are_as_common_as_they_were(n, share, statistic):
    X, y, mean, _ = claims(n, share)
    model = ChePANRegressor("precomputed", statistic=statistic, **SMALL).fit(X, y, y_pred=mean)
    rows = model.predict_distribution(X[:1000], y_pred=mean[:1000])
    assert (model.bounds_, model.point_masses_.tolist()) == ((0, None), [0])
    assert rows.sf(0).mean() == pytest.approx(np.mean(y > 0), rel=0.15)
    assert rows.pmf(0).mean() == pytest.approx(np.mean(y == 0), rel=0.15)
    for low, high in (0, 50), (50, 150), (150, 400):
        cost = (y.clip(low, high) - low).mean()
        assert (rows.clip(low, high).mean() - low).mean() == pytest.approx(cost, rel=0.25)


@pytest.fixture(scope="module")
def changes():
    """Prices that mostly stay as they are, and do so more often as the second column grows."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(3000, 2))
    return X, (rng.uniform(size=3000) > 0.5 + 0.45 * X[:, 1]) * rng.normal(X[:, 0], 5)


def test_a_mass_inside_the_range_has_each_rows_own_chance(changes):
    X, y = changes
    model = ChePANRegressor(FirstColumn(0.3), statistic=None, **SMALL).fit(X, y)
    rows, moves = model.predict_distribution(X[:300]), 0.5 - 0.45 * X[:300, 1]
    assert model.bounds_ == (None, None)
    assert np.abs(rows.pmf(0) - (1 - moves)).mean() < 0.03
    assert np.mean(rows.std() / (5 * np.sqrt(moves))) == pytest.approx(1, abs=0.1)
    assert np.mean(rows.sample(100, random_state=0) == 0) == pytest.approx(
        rows.pmf(0).mean(), abs=0.01
    )


@pytest.mark.parametrize("statistic", ["mean", "median", 0.9])
@pytest.mark.parametrize("floor", [-np.inf, 0])
def test_the_anchor_holds_beside_a_mass(changes, statistic, floor):
    X, y = changes[0][:500], changes[1][:500].clip(floor)
    with warnings.catch_warnings(action="ignore", category=SetupWarning):
        model = ChePANRegressor(FirstColumn(1), statistic=statistic, **SMALL).fit(X, y)
    X = np.vstack([[max(floor + 1e-4, 0), 0.5], [max(floor + 0.01, -2), 0.5], [9, 0.5], X[:5]])
    rows = model.predict_distribution(X)
    assert rows.pmf(0)[3:].min() > 0.1
    if statistic == "mean":
        assert_allclose(rows.mean(), X[:, 0], atol=1e-6)
        assert_allclose(rows.quantile(FINE).mean(axis=1), X[:, 0], atol=2e-3)
    else:
        assert_allclose(rows.ppf(0.5 if statistic == "median" else statistic), X[:, 0], atol=1e-8)


def test_heaps_on_round_numbers_are_no_masses_and_discrete_false_finds_none_inside():
    X, y = gaussian(1000)
    heaped = np.where(np.arange(1000) % 2, y, (2 * y).round() / 2)
    assert not masses_of(X, heaped)
    y[::5] = 1.25
    for discrete, masses in ("auto", [1.25]), (False, []):
        assert masses_of(X, y, discrete=discrete) == masses


def test_weights_count_in_the_mass():
    X, y, mean, _ = claims(1000, 0.3)
    weights = np.where(y > 0, 3.0, 1.0)
    model = ChePANRegressor("precomputed", statistic=None, **SMALL).fit(X, y, weights, y_pred=mean)
    chances = model.predict_distribution(X, y_pred=mean).sf(0)
    assert np.average(chances, weights=weights) == pytest.approx(
        np.average(y > 0, weights=weights), abs=0.02
    )


def test_the_recipe_for_exposure_gives_each_policy_its_count():
    rng = np.random.default_rng(0)
    risk, exposure = rng.uniform(size=6000), rng.uniform(0.05, 1, 6000)
    X, expected = np.column_stack([risk, exposure]), (0.1 + 0.4 * risk) * exposure
    model = ChePANRegressor("precomputed", random_state=0)
    model.fit(X, rng.poisson(expected), y_pred=expected)
    chances = model.predict_distribution(X, y_pred=expected).pmf([[0, 1, 2]])
    truth = stats.poisson(expected[:, None]).pmf([0, 1, 2])
    for rows in exposure < 0.3, exposure > 0.75:
        assert_allclose(chances[rows].mean(axis=0), truth[rows].mean(axis=0), atol=0.02)


EXACT = {
    "a float32 cap": (lambda y: y.clip(max=1.8).astype(np.float32), np.float32(1.8)),
    "a mass inside": (lambda y: np.where(np.abs(y - 1.5) < 1, 1 / 3 + 1, y), 1 / 3 + 1),
    "float32 tenths": (lambda y: y.round(1).astype(np.float32), np.float32(1.7)),
    "a large integer": (lambda y: 10**9 + y.round().astype(int), 10**9 + 2),
}


@pytest.mark.filterwarnings("ignore::skchepan.SetupWarning")
@pytest.mark.parametrize("kind", EXACT)
@pytest.mark.usefixtures("_guarantee_only")
def test_exact_values_come_back_to_the_bit_and_keep_the_guarantee(kind):
    (recorded, value), (X, y) = EXACT[kind], gaussian(2000)
    y, black_box = recorded(y), FirstColumn(offset=1e9 * (kind == "a large integer"))
    model = ChePANRegressor(black_box, statistic=None, **SMALL).fit(X[:400], y[:400])
    rows = model.predict_distribution(X[np.abs(X[:, 0] - 0.55) < 0.02])
    assert rows.pmf(value).min() > 0.01
    assert_array_equal(rows.ppf(rows.cdf(value)), float(value))
    # Each of these 40 sets of rows calibrates in turn, and the others are new to it.
    point = black_box.predict(X)
    rates = [
        covered(model.conformalize(X[own], y[own], y_pred=point[own]), X[400:], y[400:], 0.8)
        for own in np.arange(400, 2000).reshape(40, -1)
    ]
    assert np.mean(rates) > 0.8 - 2 * np.std(rates) / np.sqrt(40)


@pytest.mark.parametrize("statistic", ["mean", None])
@pytest.mark.parametrize("events", [1, 2])
def test_one_or_two_events_in_one_fold_stay_rare(events, statistic):
    X, y, point = gaussian(300)[0], np.zeros(300), np.full(300, 0.4 * events)
    y[:events] = [95.06, 153.83][:events]
    model = ChePANRegressor("precomputed", statistic=statistic, **SMALL)
    model.fit(X, y, y_pred=point, groups=np.arange(300) // 2)
    assert_allclose(model.predict_distribution(X, y_pred=point).sf(0), events / 300, rtol=0.5)


@pytest.mark.parametrize("ends", [(0.04, 0.96), (0.04, 1), (0, 0.96)])
def test_a_cap_that_few_rows_reach_is_left_to_the_rows_near_it(ends):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 2))
    free = X[:, 0] + 0.3 * rng.normal(size=1300)
    y = free.clip(*np.quantile(free[:300], ends))
    model = ChePANRegressor(FirstColumn(), statistic=None, **SMALL).fit(X[:300], y[:300])
    middle = X[300:][np.abs(X[300:, 0]) < 0.3]
    assert np.diff(model.predict_interval(middle, 0.95)).mean() == pytest.approx(1.18, rel=0.25)


@pytest.mark.parametrize("fees", [[25], [5, 10, 25]])
def test_masses_beside_masses_all_count(fees):
    X, y, mean, _ = claims(1500, 0.6)
    y = np.where((y > 0) & (y < 80), np.resize(fees, 1500), y)
    model = ChePANRegressor("precomputed", statistic=None, **SMALL).fit(X, y, y_pred=mean)
    assert model.point_masses_.tolist() == [0, *fees]
    chances = model.predict_distribution(X, y_pred=mean).pmf([[0, *fees]]).mean(axis=0)
    assert_allclose(chances, np.mean(y[:, None] == [0, *fees], axis=0), atol=0.02)


@pytest.mark.parametrize("statistic", ["mean", "median", None])
@pytest.mark.parametrize("value", [0, 7.3])
def test_a_constant_target_is_a_mass(value, statistic):
    X = gaussian(200)[0]
    model = ChePANRegressor(Ridge(), statistic=statistic, **SMALL).fit(X, np.full(200, value))
    assert model.point_masses_.tolist() == [value]
    assert model.predict_distribution(X).pmf(value).min() > 0.99
    assert_array_equal(model.predict_interval(X), value)


@pytest.mark.filterwarnings("ignore::skchepan.SetupWarning")
@pytest.mark.parametrize(("value", "prediction"), [(0, 0.3), (7.3, 7.5), (7.3, 7.2999)])
def test_a_constant_target_keeps_its_mass_under_a_biased_mean(value, prediction):
    X, box = gaussian(200)[0], FirstColumn(0, prediction)
    model = ChePANRegressor(box, statistic="mean", **SMALL)
    rows = model.fit(X, np.full(200, value)).predict_distribution(X)
    assert rows.pmf(value).min() > 0.9
    assert_allclose(rows.mean(), prediction)


def test_a_median_anchor_does_not_drag_the_curve_off_its_targets():
    """The mass at 0 all but fills the lower half, so β would have to be the curve's minimum."""
    rng = np.random.default_rng(0)
    X, y = rng.uniform(size=(2000, 1)), (rng.uniform(size=2000) < 0.52) * rng.normal(3, 1, 2000)
    model = ChePANRegressor(FirstColumn(0, 3), statistic="median", bounds=None, **SMALL)
    with pytest.warns(SetupWarning, match="'median' is obeyed, but does not suit"):
        rows = model.fit(X, y).predict_distribution(X[:200])
    assert_allclose(rows.median(), 3)
    assert rows.ppf(0.99).max() < 7
    assert rows.pmf(0).min() > 0.25


def test_a_median_within_rounding_of_a_mass_is_on_it(changes):
    X, y = changes
    model = ChePANRegressor(FirstColumn(0, 1e-9), statistic="median", **SMALL).fit(X, y)
    assert model.predict_distribution(X).pmf(0).mean() == pytest.approx(np.mean(y == 0), abs=0.02)


def capped(cap, dtype=np.float64):
    X, y = gaussian(900)
    point = cap * (3 * X[:, 0]).clip(max=1.9) / 2
    y = (cap * y / 2).clip(max=cap).astype(dtype)
    model = ChePANRegressor("precomputed", statistic=None, **SMALL)
    return model.fit(X[:300], y[:300], y_pred=point[:300]), X[300:], y[300:], point[300:]


@pytest.mark.parametrize(
    ("cap", "dtype", "below"),
    [(1e6, np.float64, 999_999.99), (1e6, np.float32, 999_999.99), (1e6 + 0.01, np.float64, 1e6)],
)
def test_a_cent_under_a_cap_is_not_the_cap(cap, dtype, below):
    model, X, _, point = capped(cap, dtype)
    model.update(X[:1], [below], y_pred=point[:1])
    assert (model.bounds_, model.point_masses_.tolist()) == ((None, cap), [cap])


def test_a_cent_over_a_stated_cap_is_refused():
    X, y = gaussian(100)
    with pytest.raises(ValueError, match="outside bounds"):
        ChePANRegressor(FirstColumn(), bounds=(None, 1e6)).fit(X, np.append(y[1:], 1e6 + 0.01))


@pytest.mark.parametrize("dtypes", [(np.float64, np.float32), (np.float32, np.float64)])
@pytest.mark.parametrize("cap", [1.8, 0.8, 1 / 3])
def test_targets_in_another_precision_keep_the_cap_and_what_update_has_learnt(cap, dtypes):
    model, X, y, point = capped(cap, dtypes[0])
    later = (y.astype(float) + cap / 2).clip(max=cap)
    model.update(X[:300], later[:300].astype(dtypes[0]), y_pred=point[:300])
    before = model.predict_distribution(X, y_pred=point).pmf(dtypes[0](cap))
    model.conformalize(X[300:], later[300:].astype(dtypes[1]), y_pred=point[300:])
    assert model.bounds_ == (None, float(dtypes[1](cap)))
    assert_allclose(model.predict_distribution(X, y_pred=point).pmf(dtypes[1](cap)), before, 1e-4)


@pytest.mark.filterwarnings("ignore::skchepan.SetupWarning")
@pytest.mark.parametrize(("statistic", "masses"), [("median", [0]), ("mean", [])])
def test_zeros_among_counts_are_a_mass_only_where_the_anchor_rules_out_a_grid(statistic, masses):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(600, 2))
    rate = 0.5 + 2 * X[:, 0]
    assert masses_of(X, rng.poisson(rate), FirstColumn(2, 0.5), statistic=statistic) == masses
