"""The calibration curve."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from .._inputs.checks import check_levels, check_target
from .._inputs.outcomes import read_outcomes
from .._inputs.types import Floats, Table
from .._pit import censored_rows, completed
from .._wrappers import predict_distribution
from ..metrics import calibration_curve
from ._display import Display, draw_legend, named

_BAND_LABEL = "95% sampling band"


def _shares(y: Floats, quantiles: ArrayLike, taus: Floats) -> Floats:
    """Return the shares of targets strictly below the quantiles, and at or below them, (2, k)."""
    below = calibration_curve(y, quantiles, taus)
    return np.stack([below, 1 - calibration_curve(-y, -np.asarray(quantiles), taus)])


@dataclass(eq=False)
class CalibrationDisplay(Display):
    """The share of targets below each quantile, against its level (the paper's Eq. 22).

    At each level a calibrated model falls in the grey band 95% of the time. Pass the same ``ax``
    to compare several models; the band is that of the first.

    A target that equals its quantile, as counts and zeros do, is partly below it.
    :meth:`from_estimator` counts the part (τ - P(Y < y)) / P(Y = y), which gives the
    non-randomised PIT of Czado, Gneiting and Held (2009). :meth:`from_predictions` does not know
    the masses. It shades the range from "below" to "at or below", and if targets repeat, draws
    the point of that range which is nearest the diagonal.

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
    observed : ndarray of shape (k,)
        The shares that are drawn, with ties counted in part.
    """

    taus: Floats
    below: Floats
    at_most: Floats
    n_samples: int
    name: str
    observed: Floats
    _masses: bool = field(default=False, repr=False)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Table,
        y: ArrayLike,
        *,
        taus: ArrayLike | None = None,
        name: str | None = None,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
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
        y_pred : array-like of shape (n,), default=None
            The black box's predictions, as in :func:`skchepan.predict_interval`.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Such a row counts as a draw from its own distribution, from ``y`` upwards.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        CalibrationDisplay
            The drawn display.
        """
        levels = np.sort(check_levels(np.arange(1, 100) / 100 if taus is None else taus))
        y, censored = read_outcomes(y, censored)
        mask = censored_rows(estimator, X, y, censored)
        rows = predict_distribution(estimator, X, y_pred=y_pred)
        target = completed(check_target(y, len(rows)), mask, rows, seed=0)
        quantiles = rows.quantile(levels)
        below, at_most = _shares(target, quantiles, levels)
        tied, level = np.nonzero(quantiles == target[:, None])
        cdf, mass = rows.cdf(target)[tied], rows.pmf(target)[tied]
        parts = (levels[level] - cdf + mass).clip(0, mass) / np.where(mass > 0, mass, 1)
        observed = below + np.bincount(level, parts, len(levels)) / len(target)
        name = name or type(estimator).__name__
        return cls(levels, below, at_most, len(target), name, observed, _masses=True).plot(ax)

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
        order = np.argsort(levels)
        below, at_most = _shares(target, quantiles, levels)[:, order]
        repeat = len(np.unique(target)) < len(target)
        observed = levels[order].clip(below, at_most) if repeat else below
        return cls(levels[order], below, at_most, len(target), name, observed).plot(ax)

    def _draw(self, ax: Any) -> None:
        if _BAND_LABEL not in ax.get_legend_handles_labels()[1]:
            grid = np.linspace(0, 1, 201)
            low, high = np.array(binom.interval(0.95, self.n_samples, grid)) / self.n_samples
            ax.fill_between(grid, low, high, color="0.85", lw=0, label=_BAND_LABEL)
            ax.plot([0, 1], [0, 1], color="0.4", lw=0.8)
        line = named(ax.plot(self.taus, self.observed)[0], self.name)
        if not self._masses:
            ax.fill_between(
                self.taus, self.below, self.at_most, color=line.get_color(), alpha=0.15, lw=0
            )
        ax.set(
            xlabel="Level τ", ylabel="Share of targets below the quantile", xlim=(0, 1), ylim=(0, 1)
        )
        draw_legend(ax, loc="upper left")
