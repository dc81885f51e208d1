"""Every kind of distribution, against sums over a fine grid of its own quantiles."""

import pickle

import numpy as np
import pytest
from families import get_basis
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn.preprocessing import FunctionTransformer

from skchepan import QuantileDistribution
from skchepan._curves.curves import Curves
from skchepan._curves.grid import Grid
from skchepan._curves.hurdle import Hurdle
from skchepan._curves.means import location_for_mean
from skchepan._curves.rounded import distribution_of
from skchepan._curves.target_map import TargetMap
from skchepan._curves.target_transform import TargetTransform
from skchepan._curves.transformed import Transformed

OPEN = (-np.inf, np.inf)
# Even steps in the logit reach far into a long tail.
EDGES = expit(np.linspace(-30, 30, 240_001))
LEVELS, SHARES = (EDGES[1:] + EDGES[:-1]) / 2, np.diff(EDGES)


def curves(shape=0.0, bounds=OPEN, size=3.0):
    rng, basis = np.random.default_rng(0), get_basis("chebyshev", 12, "mean", shape)
    weights = np.exp(rng.normal(size=(4, basis.size)))
    weights *= size / weights.sum(axis=1, keepdims=True)
    return Curves(basis, rng.normal(0.5, 0.5, 4), weights, bounds)


def rows_of(grid=None, **settings):
    return QuantileDistribution._of(distribution_of(curves(**settings), grid))


def through(rows, func, inverse, masses=()):
    transformer = FunctionTransformer(func, inverse, check_inverse=False).fit([[1.0]])
    steps = [TargetTransform.of(transformer, 1.0, None)]
    target_map = TargetMap(steps, "float64", None, np.empty((2, 0)), np.empty((3, 0)))
    return QuantileDistribution._of(
        Transformed.of(rows._rows, target_map.with_exact(np.array(masses)))
    )


def with_masses(values, grid=None, **settings):
    chances = np.outer([0.02, 0.3, 0.7, 0.995], np.ones(len(values))) / len(values)
    return QuantileDistribution._of(
        Hurdle(curves(**settings), grid, np.tile(values, (4, 1)), chances)
    )


def negated_log(y):
    return -np.log(y)


def negated_exp(x):
    return np.exp(-x)


CASES = {
    "plain": rows_of,
    "long tails": lambda: rows_of(shape=0.55),
    "long tail and a mass": lambda: rows_of(shape=0.4, bounds=(0.0, np.inf)),
    "counts": lambda: rows_of(Grid(0, 1), bounds=(0.0, np.inf), shape=0.3),
    "half steps": lambda: rows_of(Grid(0.25, 0.5)),
    "ratings": lambda: rows_of(Grid(0, 1), bounds=(-1.0, 2.0)),
    "layer": lambda: rows_of(shape=0.5).clip([0, 0.5, 1, -9], [1, 2, 1, np.inf]),
    "layer of counts": lambda: rows_of(Grid(0, 1)).clip(-0.5, 2),
    "log": lambda: through(rows_of(size=1), np.log, np.exp),
    "decreasing": lambda: through(rows_of(size=1, bounds=(0.0, 3.0)), negated_log, negated_exp),
    "square root": lambda: through(rows_of(), np.sqrt, np.square),
    "hurdle at a bound": lambda: with_masses([0.0], shape=0.3, bounds=(0.0, np.inf)),
    "masses inside and on a cap": lambda: with_masses([0.6, 1.3, 2.0], bounds=(-np.inf, 2.0)),
    "zero-inflated counts": lambda: with_masses([0.0], Grid(0, 1), bounds=(0.0, np.inf)),
    "layer of a hurdle": lambda: with_masses([0.6]).clip(0.1, 1.3),
    "falling log of a hurdle": lambda: through(
        with_masses([0.6], size=1), negated_log, negated_exp, [0.6]
    ),
    "log of a grid": lambda: through(rows_of(Grid(0, 0.25), size=1), np.log, np.exp),
}


@pytest.fixture(params=CASES, scope="module")
def case(request):
    rows = CASES[request.param]()
    return rows, rows.quantile(LEVELS)


def test_moments(case):
    rows, table = case
    mean = table @ SHARES
    assert_allclose(rows.mean(), mean, atol=1e-4)
    variance = (table - mean[:, None]) ** 2 @ SHARES
    assert_allclose(rows.var(), variance, rtol=5e-3, atol=1e-12)
    assert_allclose(rows.std(), np.sqrt(variance), rtol=3e-3, atol=1e-6)


@pytest.mark.parametrize("z", [-np.inf, -1, 2, 7])
def test_expected_shortfall(case, z):
    rows, table = case
    above = expit(z) < LEVELS
    expected = table[:, above] @ SHARES[above] / SHARES[above].sum()
    assert_allclose(rows.expected_shortfall(expit(z)), expected, rtol=1e-3, atol=2e-4)


def test_crps(case):
    rows, table = case
    y = np.array([-3, 0, 1, 2.2])
    errors = y[:, None] - table
    assert_allclose(rows.crps(y), 2 * (errors * (LEVELS - (errors < 0))) @ SHARES, atol=3e-4)


def test_probabilities_count_ties(case):
    rows, table = case
    values = np.column_stack([table[:, [100_000, 120_000, 129_000]], [0.1, 0.6, 1.3, 7.7]])
    for y in values.T:
        ties = np.isclose(table, y[:, None], rtol=1e-12, atol=0)
        assert_allclose(rows.cdf(y), (ties | (table < y[:, None])) @ SHARES, atol=1e-4)
        assert_allclose(rows.pmf(y), ties @ SHARES, atol=1e-4)
        assert_allclose(rows.sf(y), 1 - rows.cdf(y), atol=1e-12)


def test_ppf_pairs_levels_with_rows(case):
    rows, levels = case[0], np.array([0, 0.3, 0.9, 1])
    assert_allclose(rows.ppf(levels), np.diag(rows.quantile(levels)), atol=1e-12)
    assert_allclose(rows.ppf(levels[None, :]), rows.quantile(levels), atol=1e-12)
    assert_allclose(rows.median(), rows.ppf(0.5), atol=1e-12)
    assert_array_equal(rows.expected_shortfall(1), rows.ppf(1))


def test_survives_a_pickle_and_indexing(case):
    rows = case[0]
    assert_allclose(pickle.loads(pickle.dumps(rows[1:3])).crps(1.0), rows.crps(1.0)[1:3])


def test_exp_of_a_normal_is_scipys_lognormal():
    curve = Curves(get_basis("normal", 1, "mean"), np.ones(1), np.array([[0.5]]), OPEN)
    normal = QuantileDistribution._of(distribution_of(curve, None))
    rows, truth, y = (
        through(normal, np.log, np.exp),
        stats.lognorm(0.5, scale=np.e),
        [[-1, 0, 0.1, 3, 40]],
    )
    for method in ("cdf", "sf", "logpdf"):
        assert_allclose(getattr(rows, method)(y), getattr(truth, method)(y), rtol=1e-6)
    assert_allclose([rows.mean()[0], rows.var()[0]], truth.stats(), rtol=2e-4)


@pytest.mark.parametrize("name", ["decreasing", "square root", "long tails"])
def test_density_is_the_slope_of_cdf(name):
    rows = CASES[name]()
    y = rows.quantile([0.45, 0.8])
    smooth = rows.pmf(y) == 0
    slope = (rows.cdf(y + 1e-7) - rows.cdf(y - 1e-7)) / 2e-7
    assert smooth.sum() > 3
    assert_allclose(rows.pdf(y), np.where(smooth, slope, rows.pmf(y)), rtol=1e-4)


def test_density_on_a_grid_is_the_mass_over_the_step():
    rows, values = CASES["half steps"](), 0.25 + 0.5 * np.arange(-80, 80)[None, :]
    assert_allclose(rows.pmf(values).sum(axis=1), 1)
    assert_allclose(rows.pdf(values + 0.2), rows.pmf(values) / 0.5, atol=1e-12)
    assert np.isfinite(rows.logpdf(1e6)).all()
    assert np.isin(rows.sample(50, random_state=0), values).all()


@pytest.mark.parametrize("grid", [None, Grid(0, 1)])
@pytest.mark.parametrize("bounds", [OPEN, (0.0, np.inf), (-np.inf, 4.0), (0.0, 4.0)])
def test_any_mean_within_the_bounds_can_be_met(bounds, grid):
    free, means = curves(0.4, bounds), np.array([1e-3, 0.4, 2.5, 3.99])
    free.location = location_for_mean(free, grid, means)
    assert_allclose(distribution_of(free, grid).mean(), means, atol=1e-6)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda rows: rows.ppf(90), "between 0 and 1"),
        (lambda rows: rows.ppf([0.1, 0.9]), "levels has shape"),
        (lambda rows: rows.expected_shortfall(np.nan), "between 0 and 1"),
        (lambda rows: rows.clip(2, 1), "low <= high"),
        (lambda rows: rows.clip([1, 2]), "one for each of 4 rows"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(rows_of())


def test_many_levels_in_any_order_equal_few():
    rows, taus = rows_of(), np.random.default_rng(0).uniform(size=5000)
    assert_allclose(rows.quantile(taus)[:, ::50], rows.quantile(taus[::50]), atol=1e-12)
