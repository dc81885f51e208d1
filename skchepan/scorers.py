"""Scorers for ``GridSearchCV`` and ``cross_validate``.

Each function returns a picklable ``scorer(model, X, y, sample_weight=None)`` that reaches through
wrappers as :func:`skchepan.predict_quantiles` does. Losses are negated, so greater is better.
The scores of several targets are averaged.
With metadata routing on, a scorer requests ``sample_weight``; change that with its
``set_score_request``. It also requests ``y_pred``, which it passes on to the model, and
``censored``. Censored targets are scored by inverse probability weighting (Graf et al. 1999), which
takes the follow-up to be independent of X. Targets and predictions are both cut off where under a
tenth of the rows would still be followed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import CensoredData, ecdf
from sklearn.utils.metadata_routing import MetadataRequest

from . import metrics
from ._inputs.checks import (
    check_censored,
    check_coverage,
    check_levels,
    check_target,
    check_weights,
)
from ._inputs.outcomes import read_outcomes
from ._inputs.types import Floats, Mask, Table
from ._unwrapping import unwrap

__all__ = [
    "calibration_error_scorer",
    "crps_scorer",
    "interval_score_scorer",
    "mpiw_scorer",
    "picp_scorer",
    "pinball_loss_scorer",
]

_MIDPOINTS = (np.arange(100) + 0.5) / 100
_LEAST_FOLLOWED = 0.1


def _followed(y: Floats, censored: Mask) -> tuple[Floats, float, Floats]:
    """Return the targets cut off at a horizon, that horizon, and 1 / the chance to see each one."""
    follow_up = ecdf(CensoredData.right_censored(y, ~censored)).sf
    reached = follow_up.evaluate(np.nextafter(y, -np.inf))
    horizon = y[reached >= _LEAST_FOLLOWED].max()
    # A target is seen if its limit lies past it. One at the horizon needs only to be reached.
    chances = np.where(y < horizon, follow_up.evaluate(y), reached[y == horizon][0])
    return np.minimum(y, horizon), horizon, (~censored | (y >= horizon)) / chances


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
        censored: ArrayLike | None = None,
    ) -> float:
        targets, (y, censored) = unwrap(model, X), read_outcomes(y, censored)
        needs_mask = any(inner.model._fit_summary.censored for inner in targets)
        is_censored, scores = check_censored(censored, X, required=needs_mask), []
        for inner in targets:
            point = inner.unseen_predictions(y) if y_pred is None else y_pred
            if isinstance(self.asked, np.ndarray):
                predicted = inner.quantiles(self.asked, point)
            else:
                predicted = inner.intervals(self.asked, "both", None, point)
            scores.append(self._score(inner.own(y, "y"), predicted, sample_weight, is_censored))
        return float(np.mean(scores))

    def _score(
        self,
        y: ArrayLike,
        predicted: Floats,
        sample_weight: ArrayLike | None,
        censored: Mask | None,
    ) -> float:
        if self.metric is metrics.mpiw:
            return -metrics.mpiw(predicted, sample_weight=sample_weight)
        if censored is not None:
            y, horizon, weights = _followed(check_target(y), censored)
            predicted = np.minimum(predicted, horizon)
            sample_weight = weights * check_weights(sample_weight, len(weights))
        if self.metric is metrics.picp:
            return metrics.picp(y, predicted, sample_weight=sample_weight)
        return -self.metric(y, predicted, self.asked, sample_weight=sample_weight)

    def __repr__(self) -> str:
        return f"<{self.metric.__name__} scorer>"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether, or under which name, metadata routing passes weights to this scorer."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the request for weights, predictions and the censoring mask."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        request.score.add_request(param="y_pred", alias=True)
        request.score.add_request(param="censored", alias=True)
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
