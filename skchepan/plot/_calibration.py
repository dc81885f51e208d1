"""The calibration curve."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from .._inputs.checks import check_levels, check_target
from .._inputs.types import Floats, Table
from .._wrappers import predict_quantiles
from ..metrics import calibration_curve
from ._display import Display

_BAND_LABEL = "95% sampling band"


@dataclass(eq=False)
class CalibrationDisplay(Display):
    """The share of targets below each quantile, against its level (the paper's Eq. 22).

    At each level a calibrated model falls in the grey band 95% of the time. Pass the same ``ax``
    to compare several models; the band is that of the first. Where targets equal the quantile,
    as at a bound, the gap between "below" and "at or below" is shaded: the diagonal may pass
    anywhere through it.

    Attributes
    ----------
    taus : ndarray of shape (k,)
        Increasing levels.
    below, at_most : ndarray of shape (k,)
        The shares of targets strictly below the quantiles, and at or below them.
    n_samples : int
        The number of rows.
    name : str
        The model's name in the legend.
    """

    taus: Floats
    below: Floats
    at_most: Floats
    n_samples: int
    name: str

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Table,
        y: ArrayLike,
        *,
        taus: ArrayLike | None = None,
        name: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw a fitted model's curve.

        Parameters
        ----------
        estimator : fitted estimator
            A skchepan regressor, or wrappers around one.
        X : table of n rows
            Rows that the model has not seen.
        y : array-like of shape (n,)
            Their targets.
        taus : array-like of shape (k,), default=None
            Levels. The default is 0.01, 0.02, ..., 0.99.
        name : str, default=None
            The name in the legend. The default is the estimator's class name.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        CalibrationDisplay
            The drawn display.
        """
        levels = np.arange(1, 100) / 100 if taus is None else taus
        quantiles = predict_quantiles(estimator, X, levels)
        return cls.from_predictions(
            y, quantiles, levels, name=name or type(estimator).__name__, ax=ax
        )

    @classmethod
    def from_predictions(
        cls,
        y: ArrayLike,
        quantiles: ArrayLike,
        taus: ArrayLike,
        *,
        name: str = "Model",
        ax: Any = None,
    ) -> Self:
        """Draw the curve of given quantiles.

        Parameters
        ----------
        y : array-like of shape (n,)
            Observed targets.
        quantiles : array-like of shape (n, k)
            Predicted quantiles.
        taus : array-like of shape (k,)
            Their levels.
        name : str, default="Model"
            The name in the legend.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        CalibrationDisplay
            The drawn display.
        """
        target, levels = check_target(y), check_levels(taus)
        below = calibration_curve(target, quantiles, levels)
        at_most = 1 - calibration_curve(-target, -np.asarray(quantiles), levels)
        order = np.argsort(levels)
        return cls(levels[order], below[order], at_most[order], len(target), name).plot(ax)

    def _draw(self, ax: Any) -> None:
        if _BAND_LABEL not in ax.get_legend_handles_labels()[1]:
            grid = np.linspace(0, 1, 201)
            low, high = np.array(binom.interval(0.95, self.n_samples, grid)) / self.n_samples
            ax.fill_between(grid, low, high, color="0.85", lw=0, label=_BAND_LABEL)
            ax.plot([0, 1], [0, 1], color="0.4", lw=0.8)
        (line,) = ax.plot(self.taus, self.below, label=self.name)
        ax.fill_between(
            self.taus, self.below, self.at_most, color=line.get_color(), alpha=0.15, lw=0
        )
        ax.set(
            xlabel="Level τ", ylabel="Share of targets below the quantile", xlim=(0, 1), ylim=(0, 1)
        )
        ax.legend(loc="upper left", fontsize="small")
