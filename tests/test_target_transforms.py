"""What must survive the way through a TransformedTargetRegressor and back."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)
from toys import barely_trained

import skchepan
from skchepan import SetupWarning
from skchepan._model.model import Model
from skchepan._target.support import Support

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:The provided functions",
    "ignore:statistic=.* is obeyed",
)

N, FIT, CAL, NEW = 3300, slice(300), slice(300, 1300), slice(1300, None)
rng = np.random.default_rng(0)
X, NOISE = rng.uniform(size=(N, 2)), rng.normal(size=N)
SIZES = np.exp(X[:, 0] + 0.5 * NOISE)
COUNTS = rng.poisson(np.exp(1.5 * X[:, 0] - 0.5))
SPENT = COUNTS * SIZES
LEVELS = np.linspace(0, 1, 21)


def minus_log(y):
    return -np.log(y)


def exp_minus(y):
    return np.exp(-y)


TRANSFORMS = {
    "log": FunctionTransformer(np.log, np.exp),
    "log1p": FunctionTransformer(np.log1p, np.expm1),
    "sqrt": FunctionTransformer(np.sqrt, np.square),
    "standard": StandardScaler(),
    "yeo-johnson": PowerTransformer(),
    "box-cox": PowerTransformer("box-cox"),
    "minus log": FunctionTransformer(minus_log, exp_minus),
    "reciprocal": FunctionTransformer(np.reciprocal, np.reciprocal),
}
FALLING_SCALER = make_pipeline(StandardScaler(), FunctionTransformer(np.negative, np.negative))


def inner_model(estimator=None, **settings):
    return barely_trained(estimator or Ridge(), **settings)


def wrapped(transformer, inner):
    return TransformedTargetRegressor(inner, transformer=transformer)


def bounded_at(value, y, transformer):
    """Fit with the bound where the transformer puts a value that is the least or the greatest."""
    inner = clone(transformer).fit_transform(y[FIT, None])[:, 0]
    bound = float(inner[y[FIT] == value][0])
    bounds = (bound, None) if bound == inner.min() else (None, bound)
    return wrapped(transformer, inner_model(bounds=bounds, statistic=None)).fit(X[FIT], y[FIT])


def assert_guarantee(model, y):
    skchepan.conformalize(model, X[CAL], y[CAL])
    for side in ("both", "lower", "upper"):
        low, high = skchepan.predict_interval(model, X[NEW], 0.9, side=side).T
        # The standard error is 0.012.
        assert np.mean((low <= y[NEW]) & (y[NEW] <= high)) > 0.865, side


def assert_exact_mass(model, value):
    value, rows = float(value), skchepan.predict_distribution(model, X[:20])
    rows = pickle.loads(pickle.dumps(rows))
    values = np.hstack(
        [
            skchepan.predict_quantiles(model, X[:20], LEVELS[1:-1]),
            skchepan.predict_interval(model, X[:20], 0.9),
            rows.quantile(LEVELS[1:-1]),
            rows.sample(20, random_state=0),
        ]
    )
    assert set(values[np.isclose(values, value, 1e-6, 1e-9)]) == {value}
    share = np.mean(rows.quantile((np.arange(500) + 0.5) / 500) == value, axis=1)
    assert_allclose(rows.pmf(value), share, atol=0.003)
    assert_allclose(rows.cdf(value) - rows.cdf(value - 1e-5 * (value + 1)), share, atol=0.003)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.usefixtures("_guarantee_only")
def test_a_cap_comes_back_to_the_last_bit_and_keeps_the_guarantee(name, dtype):
    y = np.minimum(500 * SIZES, 1000.1).astype(dtype)
    model = bounded_at(y.max(), y, TRANSFORMS[name])
    assert_exact_mass(model, y.max())
    assert_guarantee(model, y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ["log1p", "sqrt", "standard", "yeo-johnson"])
@pytest.mark.usefixtures("_guarantee_only")
def test_zeros_stay_zeros_and_keep_the_guarantee(name, dtype):
    y = SPENT.astype(dtype)
    model = bounded_at(0, y, TRANSFORMS[name])
    assert_exact_mass(model, 0)
    assert_array_equal(skchepan.predict_distribution(model, X[:5]).cdf(-1e-30), 0)
    assert_guarantee(model, y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("cap", [1000 * np.pi / 3, 1000 * np.e / 3])
@pytest.mark.usefixtures("_guarantee_only")
def test_a_cap_with_no_short_form_is_learnt_from_later_targets(cap, dtype):
    y = np.minimum(500 * SIZES, cap).astype(dtype)
    model = bounded_at(y.max(), y, TRANSFORMS["log"])
    assert skchepan.predict_distribution(model, X[:50]).pmf(y.max()).mean() > 0.1
    assert_guarantee(model, y)
    assert_exact_mass(pickle.loads(pickle.dumps(model)), y.max())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("transformer", "parts", "bounded"),
    [(StandardScaler(), 1, True), (MinMaxScaler(), 10, False), (FALLING_SCALER, 3, False)],
    ids=["z", "minmax", "-z"],
)
@pytest.mark.usefixtures("_guarantee_only")
def test_a_grid_comes_back_to_the_last_bit_and_keeps_the_guarantee(
    transformer, parts, bounded, dtype
):
    y, grid = (COUNTS / parts).astype(dtype), (np.arange(-40, 40) / parts).astype(dtype)
    model = (
        bounded_at(0, y, transformer)
        if bounded
        else wrapped(transformer, inner_model(bounds=None)).fit(X[FIT], y[FIT])
    )
    rows = skchepan.predict_distribution(model, X[:10])
    assert np.isin(rows.sample(200, random_state=0), grid).all()
    assert_allclose(rows.pmf(grid[None]).sum(axis=1), 1, atol=1e-3)
    assert_exact_mass(model, 0)
    assert_exact_mass(model, grid[41])
    assert_guarantee(model, y)


def test_a_float32_cap_whose_bound_is_in_double_precision():
    y = np.minimum(500 * SIZES, 1000).astype(np.float32)
    model = wrapped(TRANSFORMS["log"], inner_model(bounds=(None, np.log(1000)))).fit(X[FIT], y[FIT])
    assert_exact_mass(model, 1000)
    assert_guarantee(model, y)


def test_counts_that_a_transform_takes_off_their_grid_keep_the_guarantee():
    assert_guarantee(bounded_at(0, COUNTS, TRANSFORMS["log1p"]), COUNTS)


def test_a_cap_passes_two_transforms_and_several_targets():
    y = np.minimum(500 * SIZES, 1000)
    bound = StandardScaler().fit_transform(np.log(y[FIT, None])).max()
    scaled = wrapped(StandardScaler(), inner_model(bounds=(None, bound)))
    model = wrapped(TRANSFORMS["log"], MultiOutputRegressor(scaled)).fit(X[FIT], np.c_[y, y][FIT])
    assert_array_equal(skchepan.predict_quantiles(model, X[:5], 1), 1000)


def test_a_mass_inside_the_range_is_exact_and_keeps_the_order(monkeypatch):
    model = wrapped(TRANSFORMS["log"], inner_model()).fit(
        X[FIT], (500 * SIZES[FIT]).astype(np.float32)
    )
    mass = float(np.log(np.float32(999.9)))
    monkeypatch.setattr(Support, "exact_values", lambda _: np.array([mass]))
    monkeypatch.setattr(Model, "quantiles", lambda *_: mass + np.array([[-1e-9, 0, 1e-9]]))
    below, at, above = skchepan.predict_quantiles(model, X[:1], [0.4, 0.5, 0.6])[0]
    assert below <= at <= above
    assert at == float(np.float32(999.9))


LIMITED = {
    "yeo-johnson": (PowerTransformer(), SPENT),
    "yeo-johnson, mirrored": (PowerTransformer(), -SPENT),
    "box-cox": (PowerTransformer("box-cox"), 1 + SPENT),
    "reciprocal": (TRANSFORMS["reciprocal"], 0.1 + SPENT),
    "tanh": (FunctionTransformer(np.tanh, np.arctanh), SPENT / 10),
    "uniform": (QuantileTransformer(n_quantiles=100), SPENT),
    "normal": (QuantileTransformer(n_quantiles=100, output_distribution="normal"), SPENT),
}


@pytest.mark.parametrize("name", LIMITED)
@pytest.mark.usefixtures("_guarantee_only")
def test_a_transform_with_a_limited_range_gives_finite_ordered_quantiles(name):
    transformer, y = LIMITED[name]
    model = wrapped(transformer, inner_model(statistic=None)).fit(X[FIT], y[FIT])
    levels = np.array([1e-12, 1e-3, 0.1, 0.5, 0.9, 0.999, 1 - 1e-12])
    quantiles = skchepan.predict_quantiles(model, X[:50], levels)
    rows = skchepan.predict_distribution(model, X[:50])
    assert np.isfinite([*quantiles.T, rows.mean(), rows.std()]).all()
    assert (np.diff(quantiles) >= 0).all()
    assert_allclose(rows.quantile(levels), quantiles, 1e-6, 1e-9)
    # Ties in y make the quantile transformers' inverses flat.
    cdf, pmf = rows.cdf(quantiles), rows.pmf(quantiles)
    assert (cdf - pmf - 1e-3 <= levels).all()
    assert (levels <= cdf + 1e-3).all()
    with warnings.catch_warnings(action="ignore", category=SetupWarning):
        assert_guarantee(model, y)


def test_a_cap_on_the_quantiles_leaves_an_open_end_open():
    model = wrapped(PowerTransformer(), inner_model()).fit(X[FIT], SPENT[FIT])
    assert np.isfinite(skchepan.predict_quantiles(model, X[:5], 1)).all()
    assert_array_equal(skchepan.predict_interval(model, X[:5], side="lower")[:, 1], np.inf)


def test_targets_that_a_transform_clips_open_the_interval_or_are_refused():
    y = np.where(np.arange(N) % 15, SIZES, 100 + SIZES)
    transformer = QuantileTransformer(n_quantiles=100)
    model = wrapped(transformer, inner_model(bounds=None)).fit(X[FIT], SIZES[FIT])
    assert_guarantee(model, y)
    # One target in 15 is past the transform's reach, so only an open end holds 95% of them.
    assert_array_equal(skchepan.predict_interval(model, X[:5], 0.95)[:, 1], np.inf)
    model = wrapped(transformer, inner_model(bounds=(0, 1))).fit(X[FIT], SIZES[FIT])
    with pytest.raises(ValueError, match="of y lie beyond"):
        skchepan.conformalize(model, X[CAL], y[CAL])


def test_a_falling_transform_is_refused_for_censored_targets():
    model = wrapped(TRANSFORMS["minus log"], inner_model())
    model.fit(X[FIT], SIZES[FIT], censored=X[FIT, 1] > 0.8)
    with pytest.raises(ValueError, match="decreasing"):
        skchepan.predict_interval(model, X[:5])


def test_transformers_that_work_in_place_leave_the_users_data_alone():
    logged = wrapped(StandardScaler(copy=False), inner_model("precomputed"))
    model = make_pipeline(StandardScaler(copy=False), logged)
    point = np.exp(X[:, 0])
    scaled = (point[FIT] - SIZES[FIT].mean()) / SIZES[FIT].std()
    model.fit(X[FIT].copy(), SIZES[FIT].copy(), transformedtargetregressor__y_pred=scaled)
    given = [values[CAL].copy() for values in (X, SIZES, point)]
    skchepan.update(model, *given[:2], y_pred=given[2])
    skchepan.conformalize(model, *given[:2], y_pred=given[2])
    skchepan.predict_distribution(model, given[0], y_pred=given[2]).cdf(given[1])
    for after, before in zip(given, (X, SIZES, point), strict=True):
        assert_array_equal(after, before[CAL])


@pytest.mark.parametrize("name", ["log", "sqrt", "standard", "yeo-johnson", "minus log"])
def test_y_pred_is_on_the_original_scale_after_fit(name):
    model = wrapped(TRANSFORMS[name], inner_model(statistic="median")).fit(X[FIT], SIZES[FIT])
    point = np.exp(X[:5, 0])
    assert_allclose(skchepan.predict_quantiles(model, X[:5], 0.5, y_pred=point)[:, 0], point, 1e-6)


@pytest.mark.parametrize("name", ["log", "sqrt", "standard", "yeo-johnson", "minus log"])
def test_y_pred_that_fit_got_untransformed_is_named(name):
    model, point = wrapped(TRANSFORMS[name], inner_model("precomputed")), np.exp(X[FIT, 0])
    inner = clone(TRANSFORMS[name]).fit(SIZES[FIT, None]).transform(point[:, None])
    skchepan.predict_interval(model.fit(X[FIT], SIZES[FIT], y_pred=inner), X[FIT], y_pred=point)
    with pytest.raises(ValueError, match="y_pred already transformed"):
        skchepan.predict_interval(
            model.fit(X[FIT], SIZES[FIT], y_pred=point), X[:1], y_pred=point[:1]
        )


def test_y_pred_far_off_the_scale_or_outside_the_domain_is_named():
    model, point = wrapped(TRANSFORMS["log"], inner_model("precomputed")), 50 * np.exp(X[FIT, 0])
    with pytest.raises(ValueError, match="y_pred is far off the scale"):
        model.fit(X[FIT], 50 * SIZES[FIT], y_pred=point)
    model.fit(X[FIT], 50 * SIZES[FIT], y_pred=np.log(point))
    with pytest.raises(ValueError, match="some of y_pred, such as -1"):
        skchepan.predict_interval(model, X[:2], y_pred=[3, -1])


def test_only_our_own_function_mirrors_the_levels_of_a_falling_transform():
    model = wrapped(TRANSFORMS["minus log"], inner_model()).fit(X[FIT], SIZES[FIT])
    ours = skchepan.predict_quantiles(model, X[:5], [0.1, 0.9])
    assert (ours[:, 0] < ours[:, 1]).all()
    assert_allclose(model.predict(X[:5], quantiles=[0.9, 0.1]), ours)


def test_the_warning_filters_that_threads_share_are_left_alone():
    seen = []

    class Watchful:
        def transform(self, y):
            seen.append(warnings.filters)
            return np.log(y)

        def inverse_transform(self, y):
            seen.append(warnings.filters)
            return np.exp(y)

    model = wrapped(TRANSFORMS["log"], inner_model()).fit(X[FIT], SIZES[FIT])
    model.transformer_ = Watchful()
    skchepan.predict_distribution(model, X[:5]).cdf(1)
    assert {id(filters) for filters in seen} == {id(warnings.filters)}


def test_every_row_gets_the_jacobian_in_its_density():
    model = wrapped(TRANSFORMS["log1p"], inner_model(bounds=(0, None))).fit(X[FIT], SPENT[FIT])
    inner = model.regressor_.predict_distribution(X).logpdf(np.log1p(SPENT))
    outer = skchepan.predict_distribution(model, X).logpdf(SPENT)
    assert_allclose(outer, inner - np.log1p(SPENT), atol=1e-5)
