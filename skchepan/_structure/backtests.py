"""Splits whose test rows are new to the black box, as later rows and unseen entities will be.

Each backtest trains on the rows up to an origin, and tests those up to the next: rolling-origin
evaluation (Tashman 2000). The same backtest also hides some whole entities, and tests their rows.
"""

from dataclasses import dataclass

import numpy as np

from .._inputs.types import Floats, Indices, Mask

BACKTESTS = 6
# The first origin leaves this share of the periods to be tested.
_TESTED_SHARE = 0.6


def origins_of(periods: Floats) -> Floats:
    """Return evenly spaced origins among the known periods, the oldest first."""
    known = np.unique(periods[periods <= 0])
    back = np.ceil(np.linspace(_TESTED_SHARE, 0, BACKTESTS, endpoint=False) * len(known) - 0.5)
    places = np.unique(len(known) - 1 - back.clip(1).astype(np.intp))
    return known[places[places >= 0]]


@dataclass
class Backtest:
    """Masks of the rows of `fit`."""

    origin: float
    train: Mask
    #: The later rows of entities that it trains on.
    later: Mask
    #: For each kind of entity, the rows of those that are hidden, (n, kinds).
    hidden: Mask
    #: The rows of hidden entities that are tested.
    unseen: Mask


def plan_backtests(
    count: int, periods: Floats | None, leads: Floats | None, entities: list[Indices], seed: int
) -> list[Backtest]:
    """Plan the backtests of `count` rows, given any time, any horizons and the entities to hide."""
    rng = np.random.default_rng(seed)
    lots = [rng.permutation(codes.max() + 1)[codes] % BACKTESTS for codes in entities]
    lot = np.array(lots, np.intp).reshape(-1, count).T
    if periods is None:
        hidden = [lot == k for k in range(BACKTESTS)]
        return [
            Backtest(0.0, ~h.any(axis=1), np.zeros(count, bool), h, h.any(axis=1)) for h in hidden
        ]

    # A forecast belongs to the backtest that was the latest when it was made.
    first_unknown = periods if leads is None else periods - leads + 0.5
    origins, found = origins_of(periods), []
    for k, (origin, end) in enumerate(zip(origins, [*origins[1:], 0.0], strict=True)):
        hides = lot % len(origins) == k
        is_hidden, reached = hides.any(axis=1), (first_unknown <= end) & (periods <= 0)
        later = reached & (first_unknown > origin) & ~is_hidden
        found.append(
            Backtest(origin, (periods <= origin) & ~is_hidden, later, hides, reached & is_hidden)
        )
    return found
