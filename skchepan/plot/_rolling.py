"""Coverage over time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from .._inputs.checks import check_count, check_coverage, check_intervals, check_target
from .._inputs.outcomes import read_outcomes
from .._inputs.types import Floats, Table
from .._pit import censored_rows, completed
from .._table.labels import missing_labels
from .._wrappers import predict_distribution, predict_interval
from ._axis import horizontal_values
from ._display import Display, draw_legend, named

_BAND_LABEL = "95% sampling band"


@dataclass(eq=False)
class RollingCoverageDisplay(Display):
    """The share of targets inside their intervals, over a window that moves along the rows.

    At any one time, a calibrated model with independent errors is in the grey band 95% of the
    time. Pass the same ``ax`` to compare several models; the band is that of the first. For a
    model that is being updated, log the intervals as they are served, and use
    :meth:`from_predictions`.

    Attributes
    ----------
    times : ndarray of shape (n - window + 1,)
        The time, or the position, of each window's last row.
    rolling_coverage : ndarray of shape (n - window + 1,)
        The share of each window that was covered.
    coverage : float
        The nominal coverage.
    window : int
        The number of rows in a window.
    name : str
        The model's name in the legend.
    """

    times: Any
    rolling_coverage: Floats
    coverage: float
    window: int
    name: str

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Table,
        y: ArrayLike,
        *,
        coverage: float = 0.95,
        window: int | None = None,
        times: ArrayLike | None = None,
        name: str | None = None,
        strata: ArrayLike | None = None,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the coverage of a fitted model as it stands. The model is not updated.

        Parameters
        ----------
        estimator : fitted estimator
            A skchepan regressor, or wrappers around one.
        X : table of n rows
            Rows that the model has not seen.
        y : array-like of shape (n,)
            Their targets.
        coverage : float, default=0.95
            The intervals' nominal coverage.
        window : int, default=None
            The number of rows in a window. The default is a tenth of them.
        times : array-like of shape (n,), default=None
            Numbers or dates to order the rows by. By default they are in order already.
        name : str, default=None
            The name in the legend. The default is the estimator's class name.
        strata : array-like of shape (n,) or str, default=None
            Each row's stratum, as in :func:`skchepan.predict_interval`.
        y_pred : array-like of shape (n,), default=None
            The black box's predictions, as in :func:`skchepan.predict_interval`.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Such a row counts as a draw from its own distribution, from ``y`` upwards.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        RollingCoverageDisplay
            The drawn display.
        """
        y, censored = read_outcomes(y, censored)
        if (mask := censored_rows(estimator, X, y, censored)) is not None:
            rows = predict_distribution(estimator, X, y_pred=y_pred)
            y = completed(check_target(y, len(rows)), mask, rows, seed=0)
        intervals = predict_interval(estimator, X, coverage, strata=strata, y_pred=y_pred)
        name = name or type(estimator).__name__
        return cls.from_predictions(
            y, intervals, coverage, window=window, times=times, name=name, ax=ax
        )

    @classmethod
    def from_predictions(
        cls,
        y: ArrayLike,
        intervals: ArrayLike,
        coverage: float,
        *,
        window: int | None = None,
        times: ArrayLike | None = None,
        name: str = "Model",
        ax: Any = None,
    ) -> Self:
        """Draw the coverage of given intervals.

        Parameters
        ----------
        y : array-like of shape (n,)
            Observed targets.
        intervals : array-like of shape (n, 2)
            Lower and upper ends.
        coverage : float
            Their nominal coverage.
        window : int, default=None
            The number of rows in a window. The default is a tenth of them.
        times : array-like of shape (n,), default=None
            Numbers or dates to order the rows by. By default they are in order already.
        name : str, default="Model"
            The name in the legend.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        RollingCoverageDisplay
            The drawn display.
        """
        target = check_target(y)
        count = len(target)
        low, high = check_intervals(intervals, count).T
        size = check_count(max(count // 10, 1) if window is None else window, "window", count)
        when = np.arange(count) if times is None else horizontal_values(times)
        if when.shape != (count,) or missing_labels(when).any():
            raise ValueError(
                f"times must hold one time for each of the {count} rows, none missing."
            )
        order = np.argsort(when, kind="stable")
        totals = np.append(0, np.cumsum(((low <= target) & (target <= high))[order]))
        shares = (totals[size:] - totals[:-size]) / size
        return cls(when[order][size - 1 :], shares, check_coverage(coverage), size, name).plot(ax)

    def _draw(self, ax: Any) -> None:
        if _BAND_LABEL not in ax.get_legend_handles_labels()[1]:
            band = np.array(binom.interval(0.95, self.window, self.coverage)) / self.window
            ax.axhspan(*band, color="0.85", lw=0, label=_BAND_LABEL)
            ax.axhline(self.coverage, color="0.4", lw=0.8)
        named(ax.plot(self.times, self.rolling_coverage)[0], self.name)
        ax.set(xlabel="Time", ylabel=f"Coverage of the last {self.window} rows")
        draw_legend(ax, loc="lower left")
