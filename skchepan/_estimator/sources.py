"""Where predictions come from: a black box that we train, a fitted one, or a learnt network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from .._inputs.checks import check_enough_rows, check_target, check_weights, check_within
from .._inputs.rows import count_rows, take_rows
from .._inputs.schema import check_table
from .._inputs.types import Bounds, Indices, Table
from .._learning.sample import MEMBERS, Sample
from . import black_box, cross_fitting, routing


@dataclass
class FitCall:
    """The arguments of `fit`."""

    X: Table
    y: Any
    sample_weight: Any
    groups: Any
    params: dict[str, Any]

    def check(self, bounds: Bounds) -> None:
        """Read the target, the weights and the groups, and find the rows of positive weight."""
        self.target = check_target(self.y, count_rows(self.X)).copy()
        self.weights = check_weights(self.sample_weight, len(self.target))
        self.rows = np.flatnonzero(self.weights)
        check_enough_rows(
            len(self.rows), "in X" if self.sample_weight is None else "of positive sample_weight"
        )
        self.target[self.rows] = check_within(self.target[self.rows], bounds)
        self.codes = (
            None if self.groups is None else routing.group_codes(self.groups, len(self.target))
        )

    def sample(self, rows: Indices, folds: Indices | None = None) -> Sample:
        """Return some rows as φ's sample, as yet with no predictions."""
        units = _units(rows, self.codes, folds)
        return Sample(take_rows(self.X, rows), self.target[rows], self.weights[rows], None, units)

    def refuse_params(self) -> None:
        """Refuse parameters for an estimator that is not going to be trained."""
        if self.params:
            raise ValueError(
                f"fit got {sorted(self.params)} for the estimator, but does not train a fitted "
                "estimator or 'network' with them. Drop these parameters, or pass an unfitted "
                "estimator."
            )


def _units(rows: Indices, groups: Indices | None, folds: Indices | None) -> Indices:
    """Return the labels that φ's validation folds keep whole."""
    if groups is not None:
        if len(np.unique(groups[rows])) < 2:
            raise ValueError("groups must hold at least 2 groups, so that one can be held out.")
        return groups[rows]
    # Validating on another fold model's errors is the best rehearsal for the refitted model.
    if folds is not None and len(np.unique(folds[rows])) >= MEMBERS:
        return folds[rows]
    return rows


@dataclass
class Source(ABC):
    """What the `estimator` parameter of `wrapper` stands for."""

    wrapper: Any
    #: Whether `fit` trains a black box.
    trains: ClassVar[bool] = False

    @abstractmethod
    def hold_out(self, call: FitCall, seed: int) -> tuple[Any, Sample]:
        """Return the fitted black box, or None if there is none, and φ's sample."""


class CrossFitted(Source):
    """An unfitted black box, or None for the default one."""

    trains = True

    def hold_out(self, call: FitCall, seed: int) -> tuple[Any, Sample]:
        wrapper, X, y, estimator = self.wrapper, call.X, call.target, self.wrapper.estimator
        if estimator is None:
            estimator = HistGradientBoostingRegressor(random_state=seed)
        black_box.check_regressor(estimator)
        given = None if call.sample_weight is None else call.weights
        params, split_params = routing.route(wrapper, estimator, given, call.groups, call.params)
        splits = cross_fitting.make_splits(
            wrapper.cv, X, y, call.rows, call.codes, split_params, seed
        )
        refitted, predictions, folds = cross_fitting.cross_fit(
            estimator, X, y, call.rows, splits, params, wrapper.n_jobs
        )
        rows = np.flatnonzero(folds >= 0)
        sample = call.sample(rows, folds)
        sample.prediction = predictions[rows]
        sample.pessimism = cross_fitting.pessimism(
            refitted, sample.X, sample.y, predictions[rows], len(splits)
        )
        return refitted, sample


class Fitted(Source):
    """A black box that is used as it is."""

    def hold_out(self, call: FitCall, seed: int) -> tuple[Any, Sample]:
        black_box.check_regressor(self.wrapper.estimator)
        call.refuse_params()
        estimator, sample = black_box.thaw(self.wrapper.estimator), call.sample(call.rows)
        sample.prediction = black_box.predict(estimator, sample.X).astype(np.float64)
        return estimator, sample


class Learnt(Source):
    """No black box: a second network learns the prediction."""

    def hold_out(self, call: FitCall, seed: int) -> tuple[Any, Sample]:
        call.refuse_params()
        if self.wrapper.feature_transformer is None:
            check_table(call.X)
        return None, call.sample(call.rows)


def source_of(wrapper: Any) -> Source:
    """Return the source that a regressor's `estimator` parameter names."""
    estimator = wrapper.estimator
    if isinstance(estimator, str) and estimator == "network":
        return Learnt(wrapper)
    return (Fitted if black_box.is_fitted(black_box.thaw(estimator)) else CrossFitted)(wrapper)
