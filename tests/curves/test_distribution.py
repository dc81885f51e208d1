import numpy as np
import pytest
from families import get_basis
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from toys import MIDPOINTS

from skchepan import QuantileDistribution
from skchepan._curves.curves import Curves
from skchepan._curves.rounded import distribution_of

OPEN = (-np.inf, np.inf)
FINE = (np.arange(100_000) + 0.5) / 100_000
FORMS = [
    ("chebyshev", 1, "mean", OPEN),
    ("chebyshev", 20, "mean", OPEN),
    ("chebyshev", 128, "mean", OPEN),
    ("chebyshev", 20, 0.0, OPEN),
    ("chebyshev", 20, 1.0, OPEN),
    ("chebyshev", 20, "mean", (0.0, np.inf)),
    ("chebyshev", 20, "mean", (-1.0, 1.5)),
    ("normal", 1, "mean", OPEN),
    ("laplace", 1, "mean", OPEN),
    ("ccn", 1, 0.0, OPEN),
]


def random_rows(family, degree, anchor, bounds):
    """Six rows with wildly uneven weights."""
    rng, basis = np.random.default_rng(0), get_basis(family, degree, anchor)
    weights = np.exp(2 * rng.normal(size=(6, basis.size)))
    weights *= 3 / weights.sum(axis=1, keepdims=True)
    curves = Curves(basis, rng.normal(0, 0.5, 6), weights, bounds)
    return QuantileDistribution._of(distribution_of(curves, None))


@pytest.fixture(params=FORMS, ids=str)
def rows(request):
    return random_rows(*request.param)


def strictly_inside(rows, values):
    low, high = rows.quantile([0, 1]).T
    return (low[:, None] < values) & (values < high[:, None])


def test_cdf_inverts_quantile(rows):
    taus = np.concatenate([[1e-7], MIDPOINTS, [1 - 1e-7]])
    values = rows.quantile(taus)
    inside = strictly_inside(rows, values)
    assert np.abs(rows.cdf(values) - taus)[inside].max() < 1e-8
    assert_allclose(rows.sf(values), 1 - rows.cdf(values), atol=1e-12)


def test_pdf_is_the_slope_of_cdf(rows):
    values = rows.quantile(MIDPOINTS)
    slope = (rows.cdf(values + 1e-8) - rows.cdf(values - 1e-8)) / 2e-8
    inside = strictly_inside(rows, values)
    assert_allclose(rows.pdf(values)[inside], slope[inside], rtol=1e-4)


def test_moments_and_crps_match_numerical_integration(rows):
    table = rows.quantile(FINE)
    assert_allclose(rows.mean(), table.mean(axis=1), atol=1e-4)
    assert_allclose(rows.std(), table.std(axis=1), rtol=2e-3)
    y = np.array([-30, -1, 0, 0.3, 1.5, 30])
    errors = y[:, None] - table
    assert_allclose(rows.crps(y), 2 * (errors * (FINE - (errors < 0))).mean(axis=1), atol=1e-3)


def test_samples_follow_the_cdf_and_the_seed(rows):
    draws = rows.sample(5000, random_state=0)
    assert_array_equal(draws, rows.sample(5000, random_state=0))
    cuts = rows.quantile([0.1, 0.5, 0.9])
    assert_allclose((draws[:, :, None] <= cuts[:, None]).mean(axis=1), rows.cdf(cuts), atol=0.03)


@pytest.mark.parametrize(("family", "law"), [("normal", stats.norm), ("laplace", stats.laplace)])
def test_parametric_families_match_scipy(family, law):
    rows, y = random_rows(family, 1, "mean", OPEN), np.array([-200, -5, 0, 1, 30, 200])
    truth = law(rows.mean(), 3)
    for method in ("cdf", "sf", "logpdf"):
        assert_allclose(getattr(rows, method)(y), getattr(truth, method)(y), rtol=1e-7)


def test_far_tails():
    rows = random_rows("chebyshev", 20, "mean", OPEN)
    assert np.isfinite(rows.logpdf([[-1e100, -1e6, 1e6, 1e100]])).all()
    assert_allclose(np.log10(rows.cdf(rows.quantile(1e-200))), -200)
    assert_array_equal(rows[0].cdf([[-np.inf, np.inf]]), [[0, 1]])


def test_pdf_at_a_bound_is_its_mass_and_zero_beyond():
    rows = random_rows("chebyshev", 20, "mean", (-1.0, 1.5))
    table = rows.quantile(FINE)
    for bound in (-1.0, 1.5):
        assert_allclose(rows.pdf(bound), (table == bound).mean(axis=1), atol=1e-5)
    assert not rows.pdf([[-1.01, 1.51]]).any()
    assert_array_equal(rows[0].cdf([[-1.01, 1.5]]), [[0, 1]])


@pytest.mark.parametrize("method", ["cdf", "sf", "pdf", "logpdf", "crps"])
def test_shapes_and_row_indexing(method):
    rows, grid = random_rows("chebyshev", 5, "mean", OPEN), np.linspace(-1, 1, 6)
    table = getattr(rows, method)(grid[None, :])
    assert_allclose(getattr(rows, method)(grid), np.diag(table))
    assert_allclose(getattr(rows, method)(1.0), table[:, -1])
    for index in (2, slice(1, 3), [5, 0], grid > 0):
        assert_allclose(getattr(rows[index], method)(1.0), np.atleast_1d(table[index, -1]))
    with pytest.raises(ValueError, match="there are 6 rows"):
        getattr(rows, method)([1, 2])
    with pytest.raises(ValueError, match="NaN"):
        getattr(rows, method)(np.nan)
