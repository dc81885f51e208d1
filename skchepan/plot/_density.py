"""The densities of chosen rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._distribution import QuantileDistribution
from .._inputs.checks import check_censored, check_target
from .._inputs.outcomes import read_outcomes
from .._inputs.types import Floats, Mask, Table
from .._pit import censored_rows
from .._wrappers import predict_distribution
from ._display import Display, draw_legend, named

_MAX_ROWS = 10
_LEAST_NAMED_MASS = 0.005


def _masses(distribution: QuantileDistribution) -> Iterator[tuple[int, str]]:
    """Yield each row's point masses, which a density cannot show. On a grid, only the ends'."""
    steps = 1 if distribution._rows.grid else round(2 / _LEAST_NAMED_MASS)
    for row, values in enumerate(
        map(np.unique, distribution.quantile(np.arange(steps + 1) / steps))
    ):
        for value, mass in zip(values, distribution[[row]].pmf(values[None, :])[0], strict=True):
            if mass >= _LEAST_NAMED_MASS:
                yield row, f", P({value:g}) = {mass:.2f}"


@dataclass(eq=False)
class DensityDisplay(Display):
    """The predicted densities of up to ten rows. Point masses are given in the legend.

    A target on a grid is drawn as a histogram, with one bar for each value.

    Attributes
    ----------
    grid, density : ndarray of shape (n, m)
        Each row's target values, and its density at them.
    names : list of str
        The rows' entries in the legend.
    y : ndarray of shape (n,) or None
        The observed targets.
    censored : ndarray of shape (n,) or None
        Which of them are only lower limits.
    """

    grid: Floats
    density: Floats
    names: list[str]
    y: Floats | None
    censored: Mask | None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Table,
        y: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw a fitted model's densities.

        Parameters
        ----------
        estimator : fitted estimator
            A skchepan regressor, or Pipelines and searches around one.
        X : table of n rows
            The chosen rows.
        y : array-like of shape (n,), default=None
            Targets to mark with dotted lines.
        names : sequence of str, default=None
            The rows' names. By default they are numbered.
        y_pred : array-like of shape (n,), default=None
            The black box's predictions, as in :func:`skchepan.predict_interval`.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Its line then has an arrowhead that points to the right.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        DensityDisplay
            The drawn display.
        """
        y, censored = read_outcomes(y, censored)
        mask = censored_rows(estimator, X, y, censored)
        distribution = predict_distribution(estimator, X, y_pred=y_pred)
        return cls.from_predictions(distribution, y, names=names, censored=mask, ax=ax)

    @classmethod
    def from_predictions(
        cls,
        distribution: QuantileDistribution,
        y: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        censored: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw given distributions.

        Parameters
        ----------
        distribution : QuantileDistribution
            The chosen rows, as in ``distribution[[0, 5]]``.
        y : array-like of shape (n,), default=None
            Targets to mark with dotted lines.
        names : sequence of str, default=None
            The rows' names. By default they are numbered.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Its line then has an arrowhead that points to the right.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        DensityDisplay
            The drawn display.
        """
        count = len(distribution)
        if count > _MAX_ROWS:
            raise ValueError(f"Choose at most {_MAX_ROWS} rows to draw, as in X[:3]; got {count}.")
        labels = [f"Row {i}" for i in range(count)] if names is None else [str(n) for n in names]
        if len(labels) != count:
            raise ValueError(
                f"names must have one entry for each of {count} rows, got {len(labels)}."
            )
        for row, note in _masses(distribution):
            labels[row] += note
        first, last = distribution.quantile([0.002, 0.998]).T
        if cells := distribution._rows.grid:
            first, last = first - cells.step / 2, last + cells.step / 2
        grid = np.linspace(first, last, 502, axis=1)[:, 1:-1]
        density = np.where((first < last)[:, None], distribution.pdf(grid), 0)
        y, censored = read_outcomes(y, censored)
        target = None if y is None else check_target(y, count)
        mask = None if y is None else check_censored(censored, y)
        return cls(grid, density, labels, target, mask).plot(ax)

    def _draw(self, ax: Any) -> None:
        for row, name in enumerate(self.names):
            line = named(ax.plot(self.grid[row], self.density[row])[0], name)
            ax.fill_between(self.grid[row], self.density[row], color=line.get_color(), alpha=0.12)
            if self.y is not None:
                mark = ax.axvline(self.y[row], color=line.get_color(), linestyle=":")
                if self.censored is not None and self.censored[row]:
                    mark.set(marker=">", markevery=[1], clip_on=False)
        ax.set(xlabel="Target", ylabel="Density", ylim=(0, None))
        draw_legend(ax)
