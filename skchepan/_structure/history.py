"""What each series has shown up to an origin, from which the size of its next errors is forecast.

Sizes are plain and exponentially weighted means of absolute values, as in models of volatility. A
short or unknown series gets the size that is usual at its level.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices
from .._table.groups import codes_of, group_means, joined

# Only the longest series are kept, so that a model's size is bounded.
_MOST_SERIES = 20_000
# Part of the saved format. A series' own sizes count for half once it has so many periods, and
# none is under this share of the usual one.
_PRIOR_PERIODS, _LEAST_SHARE = 2.0, 0.01


@dataclass
class Panel:
    """Held-out rows, each with its series' hash and its period."""

    series: NDArray[np.int64]
    periods: Floats
    y: Floats
    errors: Floats

    def __post_init__(self) -> None:
        self.hashes, self.codes = np.unique(self.series, return_inverse=True)
        cells = joined(self.codes, codes_of(self.periods))
        first = np.unique(cells, return_index=True)[1]
        steps = np.abs(np.diff(group_means(self.y, cells)[first], prepend=np.nan))
        steps[np.diff(self.codes[first], prepend=-1) != 0] = np.nan
        #: How far each row's series has moved since its period before, or NaN in its first.
        self.changes = steps[cells]


@saved_as("history", "hashes", "counts", "sizes", "floor", "usual")
@dataclass(frozen=True)
class History:
    """A few means for each series, and no rows."""

    #: The series' sorted hashes, and their numbers of rows.
    hashes: NDArray[np.int64]
    counts: Floats
    #: The mean absolute error, and the recent absolute error, change and target, (4, series).
    sizes: Floats
    #: The usual log size of an error is linear in log(|level| + floor): its slope and intercept.
    floor: float
    usual: Floats

    @classmethod
    def of(cls, panel: Panel, origin: float, half_life: float) -> "History":
        """Summarise the rows up to an origin."""
        ages = origin - panel.periods
        past = ages >= 0
        decay = past * 0.5 ** (np.nan_to_num(ages).clip(0, 100 * half_life) / half_life)

        def means(values: Floats, weights: Floats) -> Floats:
            weights = weights * np.isfinite(values)
            totals = np.bincount(panel.codes, weights * np.nan_to_num(values))
            return totals / np.maximum(np.bincount(panel.codes, weights), 1e-300)

        absolute = np.abs([panel.errors, panel.changes, panel.y])
        sizes = np.array(
            [means(absolute[0], 1.0 * past), *(means(each, decay) for each in absolute)]
        )
        counts: Floats = np.bincount(panel.codes, past).astype(float)
        kept = np.sort(
            np.argsort(-counts, kind="stable")[: min(_MOST_SERIES, np.count_nonzero(counts))]
        )
        floor, usual = _usual_size(sizes[0, kept], sizes[3, kept], counts[kept])
        counts, sizes = (each[..., kept].astype(np.float32) for each in (counts, sizes))
        return cls(panel.hashes[kept], counts, sizes, floor, usual)

    def describe(self, series: NDArray[np.int64], point: Floats) -> tuple[Floats, Floats]:
        """Return the rows' log units and their covariates.

        A unit is the series' mean absolute error. The covariates, (n, 3), are the logs of its
        recent error and change in that unit, and of the prediction over its recent level.
        """
        found: Indices = self.hashes.searchsorted(series).clip(max=len(self.hashes) - 1)
        counts = self.counts[found] * (self.hashes[found] == series)
        trust = counts / (counts + _PRIOR_PERIODS)
        usual = np.polyval(self.usual, np.log(np.abs(point) + self.floor))
        overall, recent, change, level = self.sizes[:, found].astype(np.float64)

        logs = trust * np.log(overall + _LEAST_SHARE * np.exp(usual)) + (1 - trust) * usual
        unit = np.exp(logs)
        ratios = [
            recent / unit + _LEAST_SHARE,
            change / unit + _LEAST_SHARE,
            (np.abs(point) + unit) / (level + unit),
        ]
        return logs, (trust * np.log(ratios)).T


def _usual_size(errors: Floats, levels: Floats, counts: Floats) -> tuple[float, Floats]:
    """Regress the series' log errors on their log levels, with a slope from 0 to 1."""
    if not (erring := errors > 0).any():
        return 1.0, np.zeros(2)
    floor, weights = float(np.quantile(errors[erring], 0.1)), np.minimum(counts[erring], 20)
    x, logs = np.log(levels[erring] + floor), np.log(errors[erring])
    centred = x - np.average(x, weights=weights)
    slope = np.clip(weights @ (centred * logs) / (weights @ centred**2 + 1), 0, 1)
    return floor, np.array([slope, np.average(logs - slope * x, weights=weights)])
