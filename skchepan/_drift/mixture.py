"""The correction that is served: a mixture of the candidates, in shares that their record earns."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from .._curves.curves import Curves
from .._inputs.parts import saved_as
from .._inputs.types import Floats

#: The width of a standard normal's 90% interval. Shifts are measured in such widths.
WIDTH = 2 * ndtri(0.95)
# So many earlier states are kept within one delay.
_PER_DELAY = 16


@saved_as("drift inputs", "spans", "typical_width", "n_features", "limit")
@dataclass(frozen=True)
class Inputs:
    """The regressors of the shift: g = (1, v, v x), with v = typical width / the row's width.

    The shift is width × g·b. So it is linear in the width and in the features x, and least squares
    on g weighs each row by 1 / width².
    """

    #: What each function of the basis adds to the width of a 90% interval.
    spans: Floats
    #: The geometric mean of all rows' widths so far.
    typical_width: float
    n_features: int
    #: The limit on v and on x, so that one odd row has little leverage.
    limit: float = 5.0

    def __call__(self, curves: Curves, features: Floats) -> tuple[Floats, Floats]:
        """Return each row's width and regressors."""
        widths = curves.weights @ self.spans
        ratios = np.minimum(self.typical_width / widths, self.limit)
        scaled = self.hashed(features) * ratios[:, None]
        return widths, np.column_stack([np.ones(len(widths)), ratios, scaled])

    def hashed(self, features: Floats) -> Floats:
        """Return x, in which feature j is added to column j modulo `n_features`."""
        columns = features[:, : self.n_features].astype(np.float64)
        for start in range(self.n_features, features.shape[1], self.n_features):
            extra = features[:, start : start + self.n_features]
            columns[:, : extra.shape[1]] += extra
        return columns.clip(-self.limit, self.limit)

    def with_rows(self, curves: Curves, seen: int) -> "Inputs":
        """Add these rows to the typical width of the `seen` earlier ones."""
        logs = np.log(curves.weights @ self.spans)
        mean = (seen * np.log(self.typical_width) + logs.sum()) / (seen + len(logs))
        return replace(self, typical_width=float(np.exp(mean)))


@saved_as("drift correction", "inputs", "coefficients", "multipliers")
@dataclass(frozen=True)
class Correction:
    """A shift and a stretch. Weights stay positive, so quantiles still cannot cross."""

    inputs: Inputs
    coefficients: Floats
    #: One for each function of the basis, shared by all rows.
    multipliers: Floats

    def __call__(self, curves: Curves, features: Floats) -> Curves:
        widths, regressors = self.inputs(curves, features)
        location = curves.location + widths * (regressors @ self.coefficients)
        return replace(curves, location=location, weights=curves.weights * self.multipliers)


@saved_as("drift snapshot", "seen", "coefficients", "shift_shares", "logs", "stretch_shares")
@dataclass(frozen=True)
class Snapshot:
    """The candidates after `seen` outcomes, one to a row, and their shares in the mixture."""

    seen: int
    coefficients: Floats
    shift_shares: Floats
    #: The log multipliers of the basis.
    logs: Floats
    stretch_shares: Floats

    def mixed(self, inputs: Inputs) -> Correction:
        """Return the correction whose quantiles are the candidates' weighted mean."""
        multipliers = self.stretch_shares @ np.exp(self.logs)
        return Correction(inputs, self.shift_shares @ self.coefficients, multipliers)


def served_at(snapshots: list[Snapshot], seen: int) -> Snapshot:
    """Return the last state from at most `seen` outcomes, or else the oldest that is kept."""
    return next((each for each in reversed(snapshots) if each.seen <= seen), snapshots[0])


def thinned(snapshots: list[Snapshot], delay: int) -> list[Snapshot]:
    """Keep the present, and evenly spaced earlier states that reach back `delay` rows."""
    if len(snapshots) > 2 and snapshots[-2].seen - snapshots[-3].seen < delay / _PER_DELAY:
        del snapshots[-2]
    while len(snapshots) > 1 and snapshots[1].seen <= snapshots[-1].seen - delay:
        del snapshots[0]
    return snapshots


def match_regrets(regrets: Floats, served: Floats, gradient: Floats) -> tuple[Floats, Floats]:
    """Return the regrets after a round that had the shares `served`, and the next shares.

    This is regret matching (Hart and Mas-Colell, 2000), which has nothing to tune. The shares p are
    proportional to the positive regrets R. A round's convex loss has a gradient g at p, and adds
    Δ = p·g − g to R. Since p·Δ = 0, no regret exceeds √(Σ‖Δ‖²). By convexity, that bound holds for
    the loss over that of any fixed mixture (Cesa-Bianchi and Lugosi, 2006), if no round is late.
    """
    regrets = regrets + (gradient @ served - gradient)
    positive = np.maximum(regrets, 0)
    return regrets, positive / positive.sum() if positive.any() else served
