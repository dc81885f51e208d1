"""What the displays share."""

from abc import ABC, abstractmethod
from typing import Any, Self


class Display(ABC):
    """Numbers that know how to draw themselves."""

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure is made.

        Returns
        -------
        self
            This display, with ``ax_`` and ``figure_`` set.
        """
        from matplotlib.category import StrCategoryLocator
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(layout="constrained")
        self._draw(ax)
        if isinstance(locator := ax.xaxis.get_major_locator(), AutoDateLocator):
            # Full dates would overprint each other.
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, locator.tz))
        if isinstance(locator, StrCategoryLocator):
            # Fixed ticks, since those that matplotlib adds later would read `$` as a formula.
            ticks = ax.get_xticks()
            names = ax.xaxis.get_major_formatter().format_ticks(ticks)
            ax.set_xticks(ticks, names, parse_math=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


def named(line: Any, name: Any) -> Any:
    """Give a line the user's name for it in the legend, and return the line."""
    text = str(name)
    # matplotlib leaves out a label that starts with an underscore.
    line.set_label(f" {text}" if text.startswith("_") else text)
    return line


def draw_legend(ax: Any, **options: Any) -> None:
    """Draw a legend in which a name with dollar signs is no formula."""
    for text in ax.legend(fontsize="small", **options).get_texts():
        text.set_parse_math(False)
