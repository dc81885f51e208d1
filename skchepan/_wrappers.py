"""Reaching a model through Pipelines, searches and target transforms."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._distribution import QuantileDistribution
from ._estimator.base import DistributionRegressor
from ._inputs.checks import check_coverage, check_levels, check_target
from ._inputs.frames import INTERVAL_LABELS, labelled
from ._inputs.types import Floats, Table
from ._target_transform import to_inner_scale, to_outer_scale

Wrapped = TypeVar("Wrapped")


@dataclass
class _Reached:
    """The innermost model, X as it gets it, and the target transformers, outermost first."""

    model: Any
    X: Table
    transformers: list[Any] = field(default_factory=list)

    def outer_scale(self, quantiles: Floats) -> Floats:
        for transformer in reversed(self.transformers):
            quantiles = to_outer_scale(transformer, quantiles)
        return quantiles


def _reach(model: Any, X: Table) -> _Reached:
    transformers = []
    while not isinstance(model, DistributionRegressor):
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            check_is_fitted(model)
            for _, step in model.steps[:-1]:
                if step is not None and not isinstance(step, str):
                    X = step.transform(X)
            model = model.steps[-1][1]
        elif isinstance(model, TransformedTargetRegressor):
            check_is_fitted(model)
            transformers.append(model.transformer_)
            model = model.regressor_
        elif hasattr(model, "refit") and hasattr(model, "estimator"):  # Any *SearchCV.
            check_is_fitted(model, "best_estimator_", msg="Fit %(name)s with refit=True first.")
            model = model.best_estimator_
        else:
            raise TypeError(
                "model must be a skchepan regressor, or a Pipeline, search or "
                "TransformedTargetRegressor that ends in one, but it ends in "
                f"{type(model).__name__}."
            )
    return _Reached(model, X, transformers)


def predict_quantiles(model: Any, X: Table, taus: ArrayLike, *, as_frame: bool = False) -> Any:
    """Return quantiles from a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        A skchepan regressor, alone or at the end of Pipelines, ``*SearchCV`` objects and
        ``TransformedTargetRegressor`` objects. A target transform must be increasing.
    X : table of n rows
        Rows as the outermost wrapper takes them.
    taus : float or array-like of shape (k,)
        Levels in [0, 1], in any order.
    as_frame : bool, default=False
        Return a pandas frame with the levels as columns, and the index of ``X``.

    Returns
    -------
    ndarray or DataFrame of shape (n, k)
        Quantiles on the scale of the original target.
    """
    levels, inner = check_levels(taus), _reach(model, X)
    quantiles = inner.outer_scale(inner.model.predict_quantiles(inner.X, levels))
    return labelled(quantiles, levels, X) if as_frame else quantiles


def predict_interval(
    model: Any, X: Table, coverage: float = 0.95, *, as_frame: bool = False
) -> Any:
    """Return central intervals from a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`predict_quantiles`.
    X : table of n rows
        Rows as the outermost wrapper takes them.
    coverage : float, default=0.95
        The probability that an interval holds its target, strictly between 0 and 1.
    as_frame : bool, default=False
        Return a pandas frame with columns "lower" and "upper", and the index of ``X``.

    Returns
    -------
    ndarray or DataFrame of shape (n, 2)
        Lower and upper ends on the scale of the original target.
    """
    coverage, inner = check_coverage(coverage), _reach(model, X)
    intervals = inner.outer_scale(inner.model.predict_interval(inner.X, coverage))
    return labelled(intervals, INTERVAL_LABELS, X) if as_frame else intervals


def predict_distribution(model: Any, X: Table) -> QuantileDistribution:
    """Return distributions from a model inside Pipelines and searches.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`predict_quantiles`, but with no target transform.
    X : table of n rows
        Rows as the outermost wrapper takes them.

    Returns
    -------
    QuantileDistribution
        The n distributions.
    """
    inner = _reach(model, X)
    if inner.transformers:
        raise ValueError(
            "predict_distribution cannot pass through a TransformedTargetRegressor. Use "
            "skchepan.predict_quantiles, or put the target transform inside the estimator."
        )
    distribution: QuantileDistribution = inner.model.predict_distribution(inner.X)
    return distribution


def conformalize(model: Wrapped, X: Table, y: ArrayLike) -> Wrapped:
    """Conformalize, in place, a model inside any nesting of wrappers.

    Parameters
    ----------
    model : fitted estimator
        As in :func:`predict_quantiles`.
    X : table of n rows
        Rows that no part of the model has seen, as the outermost wrapper takes them.
    y : array-like of shape (n,)
        Their targets, on the original scale.

    Returns
    -------
    estimator
        ``model`` itself. :func:`predict_interval` now has the guarantee described in
        :meth:`ChePANRegressor.conformalize`.
    """
    target, inner = check_target(y), _reach(model, X)
    for transformer in inner.transformers:
        target = to_inner_scale(transformer, target)
    inner.model.conformalize(inner.X, np.asarray(target))
    return model
