"""The histogram of the probability integral transform."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from .._distribution import QuantileDistribution
from .._inputs.checks import check_censored, check_count, check_target
from .._inputs.outcomes import read_outcomes
from .._inputs.types import Floats, Table
from .._pit import censored_rows, completed, randomised_pit
from .._wrappers import predict_distribution
from ._display import Display, draw_legend


@dataclass(eq=False)
class PITDisplay(Display):
    """A histogram of each target's cdf value, which is flat for a calibrated model.

    A U shape means that the distributions are too narrow, a hump that they are too wide, and a
    slope that they are biased. A target on a point mass gets a uniform draw from the cdf's jump.

    Attributes
    ----------
    pit : ndarray of shape (n,)
        The transformed targets.
    bins : int
        The number of bars.
    """

    pit: Floats
    bins: int

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Table,
        y: ArrayLike,
        *,
        bins: int = 20,
        random_state: int | None = 0,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw a fitted model's histogram.

        Parameters
        ----------
        estimator : fitted estimator
            A skchepan regressor, or Pipelines and searches around one.
        X : table of n rows
            Rows that the model has not seen.
        y : array-like of shape (n,)
            Their targets.
        bins : int, default=20
            The number of bars.
        random_state : int or None, default=0
            Seeds the draws at point masses and for censored rows.
        y_pred : array-like of shape (n,), default=None
            The black box's predictions, as in :func:`skchepan.predict_interval`.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Such a row counts as a draw from its own distribution, from ``y`` upwards.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        PITDisplay
            The drawn display.
        """
        y, censored = read_outcomes(y, censored)
        mask = censored_rows(estimator, X, y, censored)
        distribution = predict_distribution(estimator, X, y_pred=y_pred)
        return cls.from_predictions(
            y, distribution, bins=bins, random_state=random_state, censored=mask, ax=ax
        )

    @classmethod
    def from_predictions(
        cls,
        y: ArrayLike,
        distribution: QuantileDistribution,
        *,
        bins: int = 20,
        random_state: int | None = 0,
        censored: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the histogram of given distributions.

        Parameters
        ----------
        y : array-like of shape (n,)
            Observed targets.
        distribution : QuantileDistribution
            Their n predicted distributions.
        bins : int, default=20
            The number of bars.
        random_state : int or None, default=0
            Seeds the draws at point masses and for censored rows.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Such a row counts as a draw from its own distribution, from ``y`` upwards.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        PITDisplay
            The drawn display.
        """
        y, censored = read_outcomes(y, censored)
        target = check_target(y, len(distribution))
        target = completed(target, check_censored(censored, y), distribution, random_state)
        pit = randomised_pit(target, distribution, random_state)
        return cls(pit, check_count(bins, "bins")).plot(ax)

    def _draw(self, ax: Any) -> None:
        count = len(self.pit)
        band = np.array(binom.interval(0.95, count, 1 / self.bins)) * self.bins / count
        ax.hist(self.pit, self.bins, range=(0, 1), density=True, edgecolor="white", alpha=0.8)
        ax.axhspan(*band, color="0.5", alpha=0.25, lw=0, label="95% sampling band")
        ax.axhline(1, color="0.3", lw=0.8)
        ax.set(xlabel="Predicted cdf at the target", ylabel="Density", xlim=(0, 1))
        draw_legend(ax, loc="lower center")
