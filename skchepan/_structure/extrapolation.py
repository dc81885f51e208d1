"""Widening past the data, where the black box and the target's trend disagree.

Past the range of a column, the target's trend would go on by D = Σ slope × excess. A black box
that has moved by D′ leaves the disagreement u = D − D′. The row moves a part m of that way, and its
variance grows by u² − m². A tree that goes flat on a trend, and a polynomial that runs
away without one, are thus both widened.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._curves.curves import Curves
from .._curves.mixture import Mixture
from .._features.column_block import read_numbers
from .._inputs.parts import saved_as
from .._inputs.types import Floats
from .._table.meaning import Column

# Part of the saved format. A row that is sure of its mass is not stretched without end.
_LEAST_SHARE = 0.01


@dataclass
class Uncertainty:
    """Epistemic uncertainty: how far each row moves, and the standard deviation that it gains."""

    moves: Floats
    spreads: Floats
    #: The part of that deviation, with a sign, which all rows past the data share.
    shared: Floats

    def take(self, rows: Any) -> "Uncertainty":
        """Return those of some rows."""
        return Uncertainty(self.moves[rows], self.spreads[rows], self.shared[rows])


@saved_as(
    "extrapolation",
    *("columns", "ranges", "slopes", "flat", "flat_error", "limit", "move_share", "least_move"),
)
@dataclass
class Extrapolation:
    """The numeric columns, and the trends at each of their ends."""

    columns: list[Column]
    #: Where the data stop, (columns, 2).
    ranges: Floats
    #: The slopes of the target at those ends, and then those of the predictions, (2, columns, 2).
    #: Both are 0 for a column along which the target has no trend.
    slopes: Floats
    #: A linear map from the features, which stop where the data do, and a 1. It gives what the
    #: black box would predict if it went flat there.
    flat: Floats
    #: The most by which that map missed a prediction of `fit`, wild ones aside.
    flat_error: float
    #: The most disagreement that a trend alone can cause.
    limit: float
    #: A row moves by this share of u, less `least_move`, so that one just past the data stays put.
    move_share: float
    least_move: float

    def uncertainty(self, table: Any, features: Floats, point: Floats) -> Uncertainty | None:
        """Return each row's uncertainty, or None if all rows lie within the data."""
        values = np.array(read_numbers(table, self.columns))
        low, high = self.ranges.T[..., None]
        if not len(rows := np.flatnonzero(((values < low) | (values > high)).any(axis=0))):
            return None
        excess = np.fmin(values[:, rows] - low, 0), np.fmax(values[:, rows] - high, 0)
        trend, own_trend = np.einsum("ejn,sje->sn", np.clip(excess, -1e100, 1e100), self.slopes)

        # The flat map is rough. So a move from it counts as far as the black box's own trend would
        # take it, and further only where it is too large to be that map's error.
        apparent = point[rows] - features[rows] @ self.flat[:-1] - self.flat[-1]
        plausible = apparent.clip(np.minimum(own_trend, 0), np.maximum(own_trend, 0))
        moved = plausible.clip(apparent - self.flat_error, apparent + self.flat_error)

        limit, gaps = self.limit + np.abs(moved - plausible), np.zeros(len(point))
        gaps[rows] = (trend - moved).clip(-limit, limit)
        moves = np.sign(gaps) * (self.move_share * np.abs(gaps) - self.least_move).clip(0)
        left = np.sign(gaps) * np.sqrt(gaps**2 - moves**2)
        return Uncertainty(moves, np.abs(left), left)


def widened(mixture: Mixture, uncertainty: Uncertainty, *, is_backtested: bool) -> Mixture:
    """Move each curve, and stretch it about its median. The masses carry no extra variance.

    Curves that were learnt from backtests have met some of it, so they take the larger of the two.
    """
    shares = np.sqrt(np.maximum(mixture.first.rest, _LEAST_SHARE))

    def changed(curves: Curves) -> Curves:
        moves, spreads = uncertainty.moves / shares, uncertainty.spreads / shares
        location = curves.location + moves
        # A row that moves away from a bound must not be stretched back onto it.
        room = np.abs(location - np.where(moves > 0, *curves.bounds))
        spreads = np.where(
            moves == 0, spreads, np.minimum(spreads, np.maximum(room / 2, np.abs(moves)))
        )
        factors = (np.maximum if is_backtested else np.hypot)(1, spreads / curves.sigmas)
        return replace(curves, location=location, weights=curves.weights * factors[:, None])

    return mixture.with_components([changed(curves) for curves in mixture.components])
