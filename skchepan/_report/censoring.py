"""Findings on censored targets, from what was really seen.

The other findings complete each censored target from the model's own distribution. That is fair to
a sound model, but the more rows it completes, the better an unsound one looks. These do not draw.

A row that was followed up to y is expected to have ended -log P(Y ≥ y) times: its cumulative
hazard. Comparing the sum with the number of exact targets is the one-sample log-rank test
(Breslow 1975). It is made here within ranges of each row's quantiles, and with a tolerance.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from scipy.special import xlogy

from .._inputs.types import Floats, Mask
from .bias import number, refit_advice
from .columns import Bins
from .outcomes import Outcomes
from .sampling import CRITICAL, Clusters
from .segments import Amount, worst_segment

#: Ranges of levels, and how many times too common or too rare exact targets may be in each.
#: The first factor moves the 10% quantile's share by 3 points, as the other findings tolerate.
_RANGES = ((0.0, 0.1, 1.35), (0.1, 0.5, 1.3), (0.5, 0.9, 1.3), (0.9, 0.99, 2.0))
_LEAST_SHARE_CUT = 0.01
# The odds of stopping rise smoothly from one count to the next. This factor is a wall.
_LEAST_JUMP = 5.0


def censoring_findings(served: Outcomes, clusters: Clusters, columns: list[Bins]) -> Iterator[str]:
    """Yield the broadest finding, if any target is censored."""
    if not served.censored.any():
        return
    found = chain(_limits(served), _ranges(served, clusters), _segment(served, clusters, columns))
    for evidence in islice(found, 1):
        yield f"{evidence}. {refit_advice(served)}."


def _limits(served: Outcomes) -> Iterator[str]:
    """Find a model that has learnt the limits as true values, which no count of ends can show.

    It gives a row that gets as far as its limit hardly any chance of passing it.
    """
    reach, on, before = served.at_cut[:, served.censored & (served.at_cut[0] < 1 - 1e-9)]
    if served.knows_censoring or len(reach) < _LEAST_SHARE_CUT * len(served.y):
        return
    stops, stops_before = (
        np.mean(on / (reach + 1e-300)),
        np.mean(before / (before + reach + 1e-300)),
    )
    if stops > 0.5 and stops * (1 - stops_before) > _LEAST_JUMP * stops_before * (1 - stops):
        yield (
            f"The model takes the limits for true values: it gives the censored targets a "
            f"{stops:.0%} chance of being just the value at which they were cut"
        )


def _ends(served: Outcomes, low: float, high: float) -> tuple[Mask, Floats]:
    """Return which rows ended between two of their quantiles, and their hazards there."""
    exact = ~served.censored
    levels = np.where(exact, served.pit, 1 - served.at_cut[0])
    hazards = np.log1p(-low) - np.log1p(-levels.clip(low, high))
    return exact & (low <= levels) & (levels < high), hazards


def _ranges(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    found = []
    for low, high, tolerance in _RANGES:
        ended, hazards = _ends(served, low, high)
        actual, expected = ended.sum(), hazards.sum() + 1e-9
        direction = np.sign(actual - expected)
        allowed = expected * tolerance**direction
        # The Poisson deviance, for as many independent rows as these are worth.
        share = served.evidence_share * clusters.size(ended - hazards) / len(ended)
        deviance = 2 * share * (xlogy(actual, actual / allowed) - actual + allowed)
        if direction * (actual - allowed) > 0 and deviance > CRITICAL**2:
            where = f"between their {low:.0%} and" if low else "below their"
            found.append((deviance, f"{where} {high:.0%} quantiles", actual, expected))
    if found:
        _, where, actual, expected = max(found)
        yield (
            f"The distributions are too {'high' if actual > expected else 'low'}: {actual:,} exact "
            f"targets lie {where}, and for rows followed this far the model expects "
            f"{number(expected)}"
        )


def _segment(served: Outcomes, clusters: Clusters, columns: list[Bins]) -> Iterator[str]:
    ended, hazards = _ends(served, 0.0, 0.9)
    # A count's variance is its mean.
    fault = Amount(1.0 * ended, hazards, hazards, served.evidence_share)
    if segment := worst_segment(columns, fault, clusters):
        rows = segment.rows
        yield (
            f"Where {segment.name} ({rows.sum():,} rows), {ended[rows].sum():,} exact targets lie "
            f"below their 90% quantiles, and the model expects {number(hazards[rows].sum())}"
        )
