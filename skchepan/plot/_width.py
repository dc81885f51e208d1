"""The bars of the factors that make one row's interval wide."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._inputs.checks import check_count
from .._inputs.types import Floats
from ._display import Display

# On a log axis, a factor of 0 is drawn as this.
_LEAST_FACTOR = 1e-3


@dataclass(eq=False)
class WidthDisplay(Display):
    """Bars of the factors by which a row's columns widen or narrow its interval.

    Attributes
    ----------
    labels : list of str
        The cells with the largest factors, and last all the others together.
    factors : ndarray
        Their factors.
    base : float
        The typical width that they multiply.
    """

    labels: list[str]
    factors: Floats
    base: float

    @classmethod
    def from_explanation(
        cls, explanation: Any, row: int = 0, *, max_columns: int = 10, ax: Any = None
    ) -> Self:
        """Draw one row of what :func:`skchepan.diagnostics.explain_width` has found.

        Parameters
        ----------
        explanation : WidthExplanation
            The factors.
        row : int, default=0
            The position of the row.
        max_columns : int, default=10
            The most columns to draw alone.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        WidthDisplay
            The drawn display.
        """
        factors, count = explanation.factors[row], check_count(max_columns, "max_columns")
        order = np.argsort(-np.abs(np.log(factors.clip(_LEAST_FACTOR))), kind="stable")
        labels, shown = explanation.reasons[row, order[:count]].tolist(), factors[order[:count]]
        if len(rest := order[count:]):
            labels, shown = [*labels, f"{len(rest)} others"], np.append(shown, factors[rest].prod())
        return cls(labels, shown, explanation.base).plot(ax)

    def _draw(self, ax: Any) -> None:
        factors, places = self.factors.clip(_LEAST_FACTOR), np.arange(len(self.labels))
        bars = ax.barh(
            places, factors - 1, left=1, color=np.where(factors > 1, "C3", "C0").tolist()
        )
        ax.bar_label(bars, [f"{each:.2f}" for each in self.factors], padding=3)
        ax.axvline(1, color="0.4", lw=0.8)
        ax.set_yticks(places, self.labels, parse_math=False)
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xlim(min(factors.min(), 1) / 1.4, max(factors.max(), 1) * 1.4)
        ax.set_xlabel(f"Factor on a typical width of {self.base:.3g}")
        ax.invert_yaxis()
