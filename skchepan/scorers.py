"""Scorers for ``GridSearchCV`` and ``cross_validate``.

Each function returns a picklable ``scorer(model, X, y, sample_weight=None)`` that reaches through
wrappers as :func:`skchepan.predict_quantiles` does. Losses are negated, so greater is better.
The scores of several targets are averaged.
With metadata routing on, a scorer requests ``sample_weight``; change that with its
``set_score_request``. It also requests ``y_pred``, and passes it on to the model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from . import metrics
from ._inputs.checks import check_coverage, check_levels
from ._inputs.types import Floats, Table
from ._unwrapping import check_several_targets, unseen_predictions
from ._wrappers import predict_interval, predict_quantiles

__all__ = [
    "calibration_error_scorer",
    "crps_scorer",
    "interval_score_scorer",
    "mpiw_scorer",
    "picp_scorer",
    "pinball_loss_scorer",
]

_MIDPOINTS = (np.arange(100) + 0.5) / 100


@dataclass(repr=False, eq=False)
class _Scorer:
    """Scores quantiles at levels, if `asked` is an array, or else intervals of that coverage."""

    metric: Callable[..., float]
    asked: Floats | float
    weight_request: bool | str | None = True

    def __call__(
        self,
        model: Any,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        y_pred: ArrayLike | None = None,
    ) -> float:
        y_pred = unseen_predictions(model, X, y) if y_pred is None else y_pred
        if isinstance(self.asked, np.ndarray):
            predicted = predict_quantiles(model, X, self.asked, y_pred=y_pred)
        else:
            predicted = predict_interval(model, X, self.asked, y_pred=y_pred)
        if predicted.ndim == 2:
            return self._score(y, predicted, sample_weight)
        targets = check_several_targets(y, predicted.shape[1], "y").T
        scores = [self._score(y, predicted[:, j], sample_weight) for j, y in enumerate(targets)]
        return float(np.mean(scores))

    def _score(self, y: ArrayLike, predicted: Floats, sample_weight: ArrayLike | None) -> float:
        if self.metric is metrics.picp:
            return metrics.picp(y, predicted, sample_weight=sample_weight)
        if self.metric is metrics.mpiw:
            return -metrics.mpiw(predicted, sample_weight=sample_weight)
        return -self.metric(y, predicted, self.asked, sample_weight=sample_weight)

    def __repr__(self) -> str:
        return f"<{self.metric.__name__} scorer>"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether, or under which name, metadata routing passes weights to this scorer."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the request for weights and predictions."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        request.score.add_request(param="y_pred", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # With routing off, a search asks this of each scorer in a dict, and fails without it.
        return True


def crps_scorer(taus: ArrayLike | None = None) -> _Scorer:
    """Return a scorer of minus :func:`~skchepan.metrics.crps`.

    Parameters
    ----------
    taus : array-like of shape (k,), default=None
        Levels. The default is 100 evenly spaced midpoints.

    Returns
    -------
    callable
        The scorer.
    """
    return _Scorer(metrics.crps, check_levels(_MIDPOINTS if taus is None else taus))


def pinball_loss_scorer(taus: ArrayLike | None = None) -> _Scorer:
    """Return a scorer of minus :func:`~skchepan.metrics.pinball_loss`.

    Parameters
    ----------
    taus : float or array-like of shape (k,), default=None
        Levels. The default is 100 evenly spaced midpoints.

    Returns
    -------
    callable
        The scorer.
    """
    return _Scorer(metrics.pinball_loss, check_levels(_MIDPOINTS if taus is None else taus))


def calibration_error_scorer(taus: ArrayLike | None = None) -> _Scorer:
    """Return a scorer of minus :func:`~skchepan.metrics.calibration_error`.

    Parameters
    ----------
    taus : array-like of shape (k,), default=None
        Levels. The default is 100 evenly spaced midpoints.

    Returns
    -------
    callable
        The scorer.
    """
    return _Scorer(metrics.calibration_error, check_levels(_MIDPOINTS if taus is None else taus))


def interval_score_scorer(coverage: float = 0.95) -> _Scorer:
    """Return a scorer of minus :func:`~skchepan.metrics.interval_score`.

    Parameters
    ----------
    coverage : float, default=0.95
        The intervals' nominal coverage.

    Returns
    -------
    callable
        The scorer.
    """
    return _Scorer(metrics.interval_score, check_coverage(coverage))


def picp_scorer(coverage: float = 0.95) -> _Scorer:
    """Return a scorer of :func:`~skchepan.metrics.picp`, for reports: wider always scores higher.

    Parameters
    ----------
    coverage : float, default=0.95
        The intervals' nominal coverage.

    Returns
    -------
    callable
        The scorer.
    """
    return _Scorer(metrics.picp, check_coverage(coverage))


def mpiw_scorer(coverage: float = 0.95) -> _Scorer:
    """Return a scorer of minus :func:`~skchepan.metrics.mpiw`, for reports: it ignores the targets.

    Parameters
    ----------
    coverage : float, default=0.95
        The intervals' nominal coverage.

    Returns
    -------
    callable
        The scorer.
    """
    return _Scorer(metrics.mpiw, check_coverage(coverage))
