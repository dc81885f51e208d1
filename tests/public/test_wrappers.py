import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from toys import gaussian

import skchepan
from skchepan import ChePANRegressor, scorers

X, y = gaussian(200)


def inner(**settings):
    return ChePANRegressor(Ridge(), random_state=0, **settings)


@pytest.mark.parametrize("routing", [False, True])
def test_helpers_reach_through_a_deep_nest(routing):
    frame = pd.DataFrame(X, index=np.arange(200)[::-1])
    logged = TransformedTargetRegressor(
        make_pipeline(inner(statistic="median")), func=np.log, inverse_func=np.exp
    )
    pipeline = Pipeline([("scale", StandardScaler()), ("skip", "passthrough"), ("model", logged)])
    scaled = StandardScaler().fit_transform(X)
    direct = inner(statistic="median").fit(scaled, y)
    with config_context(enable_metadata_routing=routing):
        nest = GridSearchCV(pipeline, {}, cv=2, scoring=scorers.crps_scorer()).fit(frame, np.exp(y))
        quantiles = skchepan.predict_quantiles(nest, frame, [0.9, 0.5], as_frame=True)
        assert skchepan.conformalize(nest, frame, np.exp(2 * y)) is nest
        intervals = skchepan.predict_interval(nest, frame, coverage=0.8)
    assert quantiles.index.equals(frame.index)
    assert_allclose(quantiles[0.5], nest.predict(frame))
    assert_allclose(np.log(quantiles), direct.predict_quantiles(scaled, [0.9, 0.5]), atol=1e-3)
    expected = direct.conformalize(scaled, 2 * y).predict_interval(scaled, 0.8)
    assert_allclose(np.log(intervals), expected, atol=1e-2)


def test_distribution_passes_pipelines(model):
    through = skchepan.predict_distribution(make_pipeline(make_pipeline(model)), X)
    assert_array_equal(through.cdf(y), model.predict_distribution(X).cdf(y))


def test_ends_of_the_support_pass_through_the_inverse():
    model = TransformedTargetRegressor(inner(), func=np.log, inverse_func=np.exp).fit(X, np.exp(y))
    assert_array_equal(skchepan.predict_quantiles(model, X[:1], [0, 1]), [[0, np.inf]])


def test_power_transformer_works_until_its_inverse_is_not_finite():
    model = TransformedTargetRegressor(inner(), transformer=PowerTransformer())
    model.fit(X, np.exp(2 * y))
    assert (np.diff(skchepan.predict_quantiles(model, X, [0.2, 0.5, 0.8])) > 0).all()
    with pytest.raises(ValueError, match=r"PowerTransformer.* is not finite"):
        skchepan.predict_quantiles(model, X, [0.5, 1 - 1e-15])


def test_wrong_models_are_refused():
    with pytest.raises(TypeError, match="ends in Ridge"):
        skchepan.predict_interval(make_pipeline(Ridge()).fit(X, y), X)
    with pytest.raises(NotFittedError, match="refit=True"):
        skchepan.predict_interval(GridSearchCV(inner(), {}), X)
