"""Displays in scikit-learn's style. Drawing needs matplotlib, but importing this module does not.

Make one with ``from_estimator``, which reaches through wrappers, or ``from_predictions``. It keeps
its numbers as attributes, and ``ax_`` and ``figure_`` once drawn.
"""

from ._calibration import CalibrationDisplay
from ._density import DensityDisplay
from ._fan import FanChartDisplay
from ._pit import PITDisplay
from ._rolling import RollingCoverageDisplay
from ._width import WidthDisplay

__all__ = [
    "CalibrationDisplay",
    "DensityDisplay",
    "FanChartDisplay",
    "PITDisplay",
    "RollingCoverageDisplay",
    "WidthDisplay",
]
