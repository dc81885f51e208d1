"""A calibrated predictive distribution for any scikit-learn regressor."""

from . import baselines, datasets, diagnostics, metrics, plot, scorers
from ._distribution import QuantileDistribution
from ._inputs.warning_classes import ColumnWarning, InSampleWarning, RowOrderWarning, SetupWarning
from ._joint import JointRegressor
from ._joint_distribution import JointDistribution
from ._regressor import ChePANRegressor
from ._wrappers import (
    conformalize,
    predict_distribution,
    predict_interval,
    predict_quantiles,
    predict_region,
    update,
)

__version__ = "1.5.0"

__all__ = [
    "ChePANRegressor",
    "ColumnWarning",
    "InSampleWarning",
    "JointDistribution",
    "JointRegressor",
    "QuantileDistribution",
    "RowOrderWarning",
    "SetupWarning",
    "baselines",
    "conformalize",
    "datasets",
    "diagnostics",
    "metrics",
    "plot",
    "predict_distribution",
    "predict_interval",
    "predict_quantiles",
    "predict_region",
    "scorers",
    "update",
]
