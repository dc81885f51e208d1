"""Where predictions come from: a black box, trained or fitted, a learnt network, or the caller."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from .._inputs.rows import copy_rows, copy_table, spread_sample
from .._inputs.schema import check_table
from .._inputs.types import Floats
from . import black_box, fittedness, routing
from .cross_fitting import predict_folds
from .folds import FoldPlan, Splits
from .predictions import NEEDS_Y_PRED
from .sample import Sample

_WATCHED_ROWS = 2000


@dataclass
class HeldOut:
    """What a source gives `fit`."""

    sample: Sample
    #: The fitted black box, or None if there is none.
    estimator: Any = None
    #: Whether its `predict` may change the table that it is given.
    overwrites: bool = False
    #: Cross-fits the black box again, on other splits of the sample, if `fit` trains it.
    predict_again: Callable[[Splits], Floats] | None = None
    #: Whether its predictions were made without an argument that they need, such as an offset.
    lacks_arguments: bool = False


@dataclass
class Source(ABC):
    """What the `estimator` parameter of `wrapper` stands for."""

    wrapper: Any
    #: Whether `fit` trains a black box.
    trains: ClassVar[bool] = False

    @abstractmethod
    def hold_out(self, plan: FoldPlan) -> HeldOut:
        """Return φ's sample, with the black box."""

    def _whole_sample(self, plan: FoldPlan) -> Sample:
        """Return every row, where nothing is cross-fitted and `cv` only guides the network."""
        plan.call.refuse_params()
        return plan.sample(cross_fitted=False)


class CrossFitted(Source):
    """An unfitted black box, or None for the default one."""

    trains = True

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        call, wrapper, estimator = plan.call, self.wrapper, self.wrapper.estimator
        if estimator is None:
            estimator = HistGradientBoostingRegressor(random_state=plan.seed)
        black_box.check_regressor(estimator)
        if call.prediction is not None:
            raise ValueError(
                "fit got y_pred, but the estimator is unfitted, and makes its own predictions by "
                "cross-fitting. Pass the fitted model, or estimator='precomputed', or drop y_pred."
            )
        black_box.check_trainable(estimator, call.X)
        params = routing.fit_params(wrapper, estimator, call)
        lacks = routing.warn_of_arguments_that_predict_needs(estimator, params, len(call.target))
        pairs, rows, sample = plan.splits, plan.tested, plan.sample(cross_fitted=True)
        refitted, held_out = predict_folds(estimator, call, pairs, params, wrapper.n_jobs, True)
        sample.prediction = held_out[rows]

        def predict_again(pairs: Splits) -> Floats:
            pairs = [(rows[train], rows[test]) for train, test in pairs]
            return predict_folds(estimator, call, pairs, params, wrapper.n_jobs, False)[1][rows]

        some = copy_rows(call.X, rows[spread_sample(len(rows), _WATCHED_ROWS)])
        overwrites = black_box.predict_and_watch(refitted, some)[1]
        return HeldOut(sample, refitted, overwrites, predict_again, lacks)


class Fitted(Source):
    """A black box that is used as it is."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        black_box.check_regressor(self.wrapper.estimator)
        estimator, sample = black_box.unfreeze(self.wrapper.estimator), self._whole_sample(plan)
        if sample.prediction is not None:
            # It is not called, so nothing shows that it leaves its input alone.
            return HeldOut(sample, estimator, overwrites=True)
        given = copy_table(sample.X)
        if hasattr(given, "columns") and not black_box.works_in_place(estimator):
            # A black box is promised the very frame, so the network takes the copy.
            given, sample.X = sample.X, given
        with black_box.used_as_it_is(self.wrapper.estimator):
            prediction, overwrites = black_box.predict_and_watch(estimator, given)
        sample.prediction = prediction.astype(np.float64)
        return HeldOut(sample, estimator, overwrites)


class Precomputed(Source):
    """No black box: every call brings its predictions."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        if plan.call.prediction is None:
            raise ValueError(NEEDS_Y_PRED)
        return HeldOut(self._whole_sample(plan))


class Learnt(Source):
    """No black box: a second network learns the prediction."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        if plan.call.prediction is not None:
            raise ValueError(
                "fit got y_pred, but estimator='network' learns its own predictions. "
                "Use estimator='precomputed', or drop y_pred."
            )
        if self.wrapper.feature_transformer is None:
            check_table(plan.call.X)
        return HeldOut(self._whole_sample(plan))


_NAMED: dict[str, type[Source]] = {"network": Learnt, "precomputed": Precomputed}


def source_of(wrapper: Any) -> Source:
    """Return the source that a regressor's `estimator` parameter names."""
    estimator = wrapper.estimator
    if isinstance(estimator, str) and estimator in _NAMED:
        return _NAMED[estimator](wrapper)
    return (Fitted if fittedness.is_fitted(estimator) else CrossFitted)(wrapper)
