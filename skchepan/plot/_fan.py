"""The fan chart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.checks import (
    check_censored,
    check_coverage,
    check_index,
    check_levels,
    check_quantiles,
    check_target,
)
from .._inputs.outcomes import read_outcomes
from .._inputs.rows import count_rows, index_of
from .._inputs.types import Floats, Mask, Table
from .._pit import censored_rows
from .._table.columns import readable
from .._table.labels import missing_labels
from .._wrappers import predict_interval
from ._axis import column_values, horizontal_values
from ._display import Display, draw_legend

# Lines that go up and down more than this many times the chart's height hide the bands.
_MOST_ZIGZAG = 4.0
_MOST_BARS, _MOST_RAGGED_ROWS, _MOST_BINS = 100, 1000, 25
_DARKEST = np.array([0.17, 0.45, 0.7])


def _feature(X: Table, feature: Any) -> tuple[Any, str]:
    """Return the values on the horizontal axis, and their name."""
    if np.ndim(feature):
        if np.shape(feature) != (count_rows(X),):
            raise ValueError("feature must hold one value for each row of X.")
        check_index(feature, "feature", index_of(X))
        name = getattr(feature, "name", None)
        return feature, "Feature" if name in (None, "") else str(name)
    table = readable(X)
    names = list(getattr(table, "columns", ()))
    if isinstance(feature, str):
        if feature not in names:
            raise ValueError(f"feature={feature!r} is not the name of a column of X.")
        feature = names.index(feature)
    return column_values(table, feature), str(names[feature]) if names else f"Feature {feature}"


@dataclass(eq=False)
class FanChartDisplay(Display):
    """Nested bands of quantiles along one variable.

    Where the rows differ in other columns too, bands through every row would be a scribble. Up to
    100 rows then get a bar each. More are put into bins, and the legend says so. A bin shows the
    median of its rows' quantiles, so its targets scatter more widely than its bands.

    Attributes
    ----------
    x : ndarray of shape (n,)
        Each row's horizontal position.
    quantiles : ndarray of shape (n, k)
        The quantiles at ``taus``.
    taus : ndarray of shape (k,)
        Increasing levels. The outermost pair makes the widest band, and so on inwards.
    y, prediction : ndarray of shape (n,) or None
        The targets and the point predictions.
    xlabel : str
        The name of the horizontal axis.
    censored : ndarray of shape (n,) or None
        Which targets are only lower limits.
    """

    x: Any
    quantiles: Floats
    taus: Floats
    y: Floats | None
    prediction: Floats | None
    xlabel: str
    censored: Mask | None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Table,
        y: ArrayLike | None = None,
        *,
        feature: int | str | ArrayLike | None = None,
        coverages: ArrayLike = (0.5, 0.8, 0.95),
        strata: ArrayLike | None = None,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the central intervals that a fitted model serves, after any ``conformalize``.

        Parameters
        ----------
        estimator : fitted estimator
            A skchepan regressor, or wrappers around one.
        X : table of n rows
            The rows to draw.
        y : array-like of shape (n,), default=None
            Targets to show as dots.
        feature : int, str, array-like of shape (n,) or None, default=None
            The position or name of the column on the horizontal axis, or the values themselves,
            such as a Series. By default it is the only column of ``X``, or if there are several,
            the point prediction.
        coverages : array-like, default=(0.5, 0.8, 0.95)
            One band is drawn for each.
        strata : array-like of shape (n,) or str, default=None
            Each row's stratum, as in :func:`skchepan.predict_interval`.
        y_pred : array-like of shape (n,), default=None
            The black box's predictions, as in :func:`skchepan.predict_interval`.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Such a target is drawn as a triangle that points up.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        FanChartDisplay
            The drawn display.
        """
        y, censored = read_outcomes(y, censored)
        mask = censored_rows(estimator, X, y, censored)
        shares = np.array([check_coverage(share) for share in np.atleast_1d(coverages)])
        taus = np.concatenate([1 - shares, 1 + shares]) / 2
        ends = [predict_interval(estimator, X, c, strata=strata, y_pred=y_pred) for c in shares]
        quantiles = np.transpose(ends, (1, 2, 0)).reshape(-1, len(taus))
        prediction = np.ravel(estimator.predict(X) if y_pred is None else y_pred)
        if feature is None and getattr(X, "shape", ())[1:] != (1,):
            x, xlabel = prediction, "Prediction"
        else:
            x, xlabel = _feature(X, 0 if feature is None else feature)
        return cls.from_predictions(
            x, quantiles, taus, y=y, prediction=prediction, xlabel=xlabel, censored=mask, ax=ax
        )

    @classmethod
    def from_predictions(
        cls,
        x: ArrayLike,
        quantiles: ArrayLike,
        taus: ArrayLike,
        *,
        y: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
        xlabel: str = "x",
        censored: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw given quantiles.

        Parameters
        ----------
        x : array-like of shape (n,)
            Each row's horizontal position: numbers, times, periods or text. A row with none is
            left out.
        quantiles : array-like of shape (n, k)
            Predicted quantiles.
        taus : array-like of shape (k,)
            Their levels, which are paired from the outside in. An odd one out is a dashed line.
        y : array-like of shape (n,), default=None
            Targets to show as dots.
        prediction : array-like of shape (n,), default=None
            Point predictions to show as a line.
        xlabel : str, default="x"
            The name of the horizontal axis.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least ``y``.
            Such a target is drawn as a triangle that points up.
        ax : matplotlib Axes, default=None
            Where to draw.

        Returns
        -------
        FanChartDisplay
            The drawn display.
        """
        positions = horizontal_values(x if np.ndim(x) == 1 else np.ravel(x))
        levels = check_levels(taus)
        order, count = np.argsort(levels), len(positions)
        table = check_quantiles(quantiles, count, len(levels))[:, order]
        y, censored = read_outcomes(y, censored)
        dots, line = (None if v is None else check_target(v, count) for v in (y, prediction))
        if missing_labels(positions).all():
            raise ValueError(f"{xlabel!r} is missing from every row. Draw along another column.")
        mask = None if y is None else check_censored(censored, y)
        return cls(positions, table, levels[order], dots, line, xlabel, mask).plot(ax)

    def _draw(self, ax: Any) -> None:
        # Dates and categories become the numbers at which matplotlib draws them.
        present, positions = ~missing_labels(self.x), np.full(len(self.x), np.nan)
        ax.xaxis.update_units(self.x[present])
        positions[present] = ax.convert_xunits(self.x[present])
        order = np.argsort(positions, kind="stable")
        order = order[np.isfinite(positions[order])]
        point = np.full(len(positions), np.nan) if self.prediction is None else self.prediction
        x, table = positions[order], np.column_stack([self.quantiles, point])[order]

        # Ragged bands around a smooth prediction stay readable until the rows are very many.
        # Between a few values that rows share, they would join just one row of each.
        distinct = len(np.unique(x)) > len(x) / 2
        only_prediction = self.prediction is not None and distinct and len(x) <= _MOST_RAGGED_ROWS
        note = None
        if _zigzag(table[:, -1:] if only_prediction else table) <= _MOST_ZIGZAG:
            self._draw_bands(ax, x, table)
        elif len(x) <= _MOST_BARS and distinct:
            self._draw_bars(ax, x, table)
        else:
            note = self._draw_bins(ax, x, table)
        if self.y is not None:
            size = float(np.clip(3000 / len(x), 2, 12))
            dots = {"s": size, "color": "0.1", "alpha": 0.6 if len(x) < 1500 else 0.25, "lw": 0}
            y, cut = self.y[order], np.zeros(len(x), bool)
            if self.censored is not None:
                cut = self.censored[order]
                arrows = dots | {"s": 2 * size, "color": "firebrick", "marker": "^"}
                ax.scatter(x[cut], y[cut], label="At least", zorder=2, **arrows)
            ax.scatter(x[~cut], y[~cut], label="Observed", zorder=2, **dots)
        ax.set_xlabel(self.xlabel, parse_math=False)
        ax.set_ylabel("Target")
        handles = sorted(ax.get_legend_handles_labels()[0], key=lambda each: each.get_zorder())
        draw_legend(
            ax, handles=handles, loc="upper left", ncols=2, title=note, title_fontsize="small"
        )

    def _bands(self, table: Floats) -> Iterator[tuple[Floats, Floats, dict[str, Any]]]:
        """Yield the ends and the style of each band, from the widest inwards."""
        count, last = len(self.taus) // 2, len(self.taus) - 1
        for i in range(count):
            shade = 1 - (1 - _DARKEST) * 0.8 * (i + 1) / count
            label = f"{100 * (self.taus[last - i] - self.taus[i]):.4g}%"
            yield table[:, i], table[:, last - i], {"color": shade, "label": label}

    def _lines(self, table: Floats) -> Iterator[tuple[Floats, dict[str, Any]]]:
        """Yield the heights and the style of a level that is left over, and of the prediction."""
        if len(self.taus) % 2:
            middle = len(self.taus) // 2
            label = f"τ = {self.taus[middle]:g}"
            yield table[:, middle], {"color": "navy", "ls": "--", "label": label}
        if self.prediction is not None:
            yield table[:, -1], {"color": "darkorange", "label": "Prediction"}

    def _draw_bands(self, ax: Any, x: Floats, table: Floats) -> None:
        for low, high, style in self._bands(table):
            ax.fill_between(x, low, high, lw=0, **style)
        for heights, style in self._lines(table):
            ax.plot(x, heights, zorder=3, **style)

    def _draw_bars(self, ax: Any, x: Floats, table: Floats) -> None:
        """Give each row a bar of its own."""
        for low, high, style in self._bands(table):
            ax.vlines(x, low, high, lw=4, zorder=1, **style)
        for heights, style in self._lines(table):
            ax.plot(x, heights, marker="_", mew=2, zorder=3, **style | {"ls": ""})

    def _draw_bins(self, ax: Any, x: Floats, table: Floats) -> str:
        """Draw the median row of each bin, and return a note that says so."""
        count = min(int(np.sqrt(len(x))), _MOST_BINS)
        values, starts = np.unique(x, return_index=True)
        if len(values) > count:
            # A bin starts with a new value, so that equal values stay together.
            starts = np.unique(x.searchsorted(x[len(x) * np.arange(count) // count]))
        medians = np.array([np.median(part, axis=0) for part in np.split(table, starts[1:])])
        if len(values) > count:
            centres = np.array([np.median(part) for part in np.split(x, starts[1:])])
            self._draw_bands(ax, centres, medians)
        else:  # Each value, such as a category, gets a step of its own.
            half_step = np.diff(values).min() / 2 if len(values) > 1 else 0.5
            edges = np.column_stack([values - half_step, values + half_step]).ravel()
            self._draw_bands(ax, edges, medians.repeat(2, axis=0))
        return f"Binned: the median row in each of {len(starts)} bins"


def _zigzag(table: Floats) -> float:
    """Return how many times the lines, one in each column, travel the height of the chart."""
    finite = table[:, np.isfinite(table).all(axis=0)]
    if not finite.size or not np.ptp(finite):
        return 0.0
    return float(np.abs(np.diff(finite, axis=0)).sum(axis=0).mean() / np.ptp(finite))
