"""Black boxes from outside scikit-learn. Each stand-in has the one trait that matters."""

import threading

import catboost
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import FirstColumn, covered, gaussian

from skchepan import ChePANRegressor

pytestmark = pytest.mark.filterwarnings("error::skchepan.SetupWarning")
SMALL = {"hidden_layer_sizes": (4,), "degree": 8, "random_state": 0}
X, y = gaussian(300)


class Formula:
    """As with pyGAM's terms, `get_params` leaves the content out, so `clone` loses it."""

    def __init__(self, *positions):
        self.positions = list(positions)

    def get_params(self, deep=False):
        return {}


class ByFormula(RegressorMixin, BaseEstimator):
    def __init__(self, formula):
        self.formula = formula

    def fit(self, X, y):
        self.slopes_ = np.linalg.lstsq(X[:, self.formula.positions], y, rcond=None)[0]
        return self

    def predict(self, X):
        return X[:, self.formula.positions] @ self.slopes_


@pytest.mark.parametrize("nested", [False, True])
def test_an_unfitted_model_is_the_one_its_user_would_have_fitted(nested):
    def black_box():
        model = ByFormula(Formula(0, 2))
        return make_pipeline(StandardScaler(with_mean=False), model) if nested else model

    cloned = clone(ChePANRegressor(black_box(), **SMALL))
    assert_allclose(cloned.fit(X, y).predict(X), black_box().fit(X, y).predict(X))


def test_a_frozen_step_that_cannot_be_copied_is_shared():
    scaler = StandardScaler().fit(X)
    scaler.lock_ = threading.Lock()
    black_box = make_pipeline(FrozenEstimator(scaler), ByFormula(Formula(0)))
    fitted = ChePANRegressor(black_box, statistic=None, **SMALL).fit(X, y).estimator_
    assert fitted[0].estimator is scaler
    assert fitted[1].formula.positions == [0]


@pytest.mark.parametrize("classes", [np.array([]), None])
def test_a_regressor_with_no_classes_is_no_classifier(classes):
    black_box = FirstColumn()
    black_box.classes_ = classes
    assert covered(ChePANRegressor(black_box, **SMALL).fit(X, y), *gaussian(1000, 1)) > 0.85
    black_box.classes_ = np.array([0, 1])
    with pytest.raises(ValueError, match="is a classifier"):
        ChePANRegressor(black_box).fit(X, y)


class WithExposure(RegressorMixin, BaseEstimator):
    def fit(self, X, y, exposure=1.0, sample_weight=None, tags=None):
        self.rate_ = np.mean(y / exposure)
        return self

    def predict(self, X, exposure=1.0, sample_weight=None):
        return np.full(len(X), self.rate_) * exposure


@pytest.mark.parametrize("nested", [False, True])
def test_a_per_row_argument_that_predict_takes_is_refused(nested):
    years, key = np.full(300, 10.0), "withexposure__exposure" if nested else "exposure"
    black_box = make_pipeline(StandardScaler(), WithExposure()) if nested else WithExposure()
    with pytest.raises(ValueError, match=f"fit got {key}"):
        ChePANRegressor(black_box, **SMALL).fit(X, y + 10, **{key: years})


def test_weights_and_arguments_for_fit_alone_draw_no_warning():
    model = ChePANRegressor(WithExposure(), statistic=None, **SMALL)
    assert model.fit(X, y, np.ones(300), tags=np.arange(300)).estimator_.rate_ == y.mean()


def test_a_pool_is_passed_on_whole_and_refused_as_x():
    black_box = catboost.CatBoostRegressor(10, verbose=0, allow_writing_files=False, thread_count=1)
    pool, model = (
        catboost.Pool(*gaussian(300, 1)),
        ChePANRegressor(black_box, statistic=None, **SMALL),
    )
    model.fit(X, y, eval_set=pool)
    assert_allclose(model.predict(X), black_box.fit(X, y, eval_set=pool).predict(X))
    for call in model.predict, lambda table: model.fit(table, y):
        with pytest.raises(TypeError, match="got Pool"):
            call(pool)


def test_a_statsmodels_result_is_a_fitted_model():
    result = sm.OLS(*gaussian(500, 1)[::-1]).fit()
    assert_allclose(ChePANRegressor(result, **SMALL).fit(X, y).predict(X), result.predict(X))


def test_no_device_is_refused():
    with pytest.raises(ValueError, match="device must name"):
        ChePANRegressor(Ridge(), device=None).fit(X, y)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_a_callers_autocast_is_off_on_the_device_while_training():
    import torch

    from skchepan._network.torch_state import training_state

    torch.set_autocast_enabled("cuda", True)
    try:
        with training_state("cuda:0"):
            assert not torch.is_autocast_enabled("cuda")
        assert torch.is_autocast_enabled("cuda")
    finally:
        torch.set_autocast_enabled("cuda", False)
