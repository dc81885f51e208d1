"""The models that the ChePAN paper compares with.

They share :class:`~skchepan.ChePANRegressor`'s handling of the black box, its features, its
trainer and its methods, so that a comparison isolates the form of the distribution.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._curves.bases import LaplaceBasis, NormalBasis, RampBasis
from .._estimator.base import DistributionRegressor
from .._fit.objectives import Objective
from .._inputs.checks import MAX_DEGREE, check_count
from .._model.anchors import LevelAnchor, MeanAnchor
from ._clenshaw_curtis import ClenshawCurtisObjective
from ._location_scale import LocationScaleObjective

__all__ = ["CCNRegressor", "LaplaceRegressor", "NormalRegressor"]


class NormalRegressor(DistributionRegressor):
    """A normal distribution centred on the prediction, its scale fitted by likelihood.

    Parameters
    ----------
    estimator : regressor, "network" or None, default=None
        The centre. A fitted one needs rows in ``fit`` that it was not trained on.
    cv, drop_outliers, feature_transformer, hidden_layer_sizes, learning_rate_init, max_iter, \
device, n_jobs, random_state, verbose
        As in :class:`~skchepan.ChePANRegressor`, whose attributes it also has.
    """

    def _objective(self) -> Objective:
        return LocationScaleObjective(NormalBasis(), MeanAnchor(), power=2, unit_scale=1.25)


class LaplaceRegressor(DistributionRegressor):
    """A Laplace distribution centred on the prediction, its scale fitted by likelihood.

    Parameters
    ----------
    estimator : regressor, "network" or None, default=None
        The centre. A fitted one needs rows in ``fit`` that it was not trained on.
    cv, drop_outliers, feature_transformer, hidden_layer_sizes, learning_rate_init, max_iter, \
device, n_jobs, random_state, verbose
        As in :class:`~skchepan.ChePANRegressor`, whose attributes it also has.
    """

    def _objective(self) -> Objective:
        return LocationScaleObjective(LaplaceBasis(), MeanAnchor(), power=1, unit_scale=1.0)


@dataclass(eq=False, repr=False)
class CCNRegressor(DistributionRegressor):
    """The Clenshaw-Curtis network: the prediction plus the integral of φ(t, x) from 0 to τ.

    Every level is a separate integral on its own nodes, so prediction is slow and **quantiles
    can cross**. ``predict_distribution`` joins 65 of them, sorted, by straight lines.

    Parameters
    ----------
    estimator : regressor, "network" or None, default="network"
        The distribution's minimum, so an ordinary regressor is a poor choice. A fitted one needs
        rows in ``fit`` that it was not trained on.
    degree : int, default=12
        Each integral uses ``degree + 1`` nodes. From 1 to 128.
    cv, drop_outliers, feature_transformer, hidden_layer_sizes, learning_rate_init, max_iter, \
device, n_jobs, random_state, verbose
        As in :class:`~skchepan.ChePANRegressor`, whose attributes it also has.
    """

    estimator: Any = "network"
    _: KW_ONLY
    degree: int = 12
    hidden_layer_sizes: tuple[int, ...] = (32, 32)

    def _objective(self) -> Objective:
        degree = check_count(self.degree, "degree", MAX_DEGREE)
        return ClenshawCurtisObjective(RampBasis(), LevelAnchor(0), degree)
