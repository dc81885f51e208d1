"""Findings of bias: targets that are larger or smaller, or more often on a mass, than expected.

They compare the targets with what the distribution expects, whatever statistic it is anchored to. A
bias that a free distribution or `update` has absorbed is thus no finding.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from .._inputs.precision import in_float32
from .columns import Bins
from .outcomes import Outcomes, keep_their_sign
from .sampling import ALPHA, CRITICAL, Clusters
from .segments import (
    LEAST_SHARE_OF_TOTAL,
    SUM_TOLERANCE,
    Amount,
    Frequency,
    frequency_score,
    worst_segment,
)
from .sums import PARTS, Sums

# The sum of all targets may be this many times too large or too small.
_TOTAL_TOLERANCE = 1.1
# The share of the targets above the prediction may be off by this much.
_LEVEL_TOLERANCE = 0.1


def bias_findings(
    served: Outcomes, clusters: Clusters, sums: Sums, columns: list[Bins]
) -> Iterator[str]:
    """Yield the findings. One bias shows in many ways, so only the broadest is told."""
    amounts = chain(
        _in_standard_deviations(served, clusters),
        _in_proportion(served, sums),
        _in_a_segment(served, clusters, columns),
    )
    remedy = f"{refit_advice(served)}, or call skchepan.update if the data drift."
    for evidence in islice(chain(amounts, _of_the_level(served, clusters)), 1):
        yield f"The black box is biased: {evidence}. {remedy}"
    for evidence in islice(_of_masses(served, clusters, columns), 1):
        yield f"{evidence}. {remedy}"


def refit_advice(served: Outcomes) -> str:
    """Return the first thing to try against a bias."""
    if served.censored.any() and not served.knows_censoring:
        return "Fit again with censored=, which fit did not have"
    if served.anchored:
        return 'Fit again with statistic="auto", which lets the distribution leave the prediction'
    return "Fit again on more, or more recent, rows"


def _in_standard_deviations(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    errors, (low, high) = served.y - served.mean, np.quantile(served.prediction, [0.25, 0.75])
    # The tolerances are in standard deviations of the errors.
    for where, rows, tolerance in (
        ("", np.ones(len(errors), dtype=bool), 0.2),
        ("in the top quarter of its predictions, ", served.prediction > high, 0.4),
        ("in the bottom quarter of its predictions, ", served.prediction < low, 0.4),
    ):
        if not rows.any() or not np.isfinite(errors).all():
            continue
        bias, spread = errors[rows].mean(), max(errors[rows].std(), errors.std())
        # A sample may hold none of the rare large targets that the model allows for.
        noise = np.sqrt(max(spread**2, served.variance.mean()) / clusters.size(errors, rows))
        if abs(bias) > tolerance * spread + CRITICAL * noise:
            yield (
                f"{where}the targets are on average {abs(bias):.3g} "
                f"{'higher' if bias > 0 else 'lower'} than the model expects"
            )


def _in_proportion(served: Outcomes, sums: Sums) -> Iterator[str]:
    """Judge the sums of a target of one sign, whose noise may dwarf its mean, as claims' does."""
    if not served.sign:
        return
    for k, part in enumerate(PARTS):
        if not keep_their_sign(served.sign * sums.actual[k], sums.size[k]):
            continue
        # The fifths share one test's chance of a false finding.
        tail, tolerance = (ALPHA / 5, SUM_TOLERANCE) if k else (ALPHA, _TOTAL_TOLERANCE)
        low, high = np.sort(served.sign * sums.limits(tail)[:, k])
        tolerated = low / tolerance <= served.sign * sums.actual[k] <= high * tolerance
        gap = abs(sums.actual[k] - sums.expected[k])
        if low >= 0 and not tolerated and gap > LEAST_SHARE_OF_TOTAL * abs(sums.expected[0]):
            where = f"in the {part} of its predictions, " if k else ""
            yield where + _sum_against_expected(sums.actual[k], sums.expected[k])


def _in_a_segment(served: Outcomes, clusters: Clusters, columns: list[Bins]) -> Iterator[str]:
    if not served.sign or not np.isfinite(served.variance).all():
        return
    fault = Amount(
        served.sign * served.y, served.sign * served.mean, served.variance, served.evidence_share
    )
    if segment := worst_segment(columns, fault, clusters):
        rows = segment.rows
        sums = _sum_against_expected(served.y[rows].sum(), served.mean[rows].sum())
        yield f"where {segment.name} ({rows.sum():,} rows), {sums}"


def _sum_against_expected(actual: float, expected: float) -> str:
    return f"the targets add up to {number(actual)}, and the model expects {number(expected)}"


def _of_the_level(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    """Under a quantile anchor, the mean may be right while the prediction is not."""
    above, expected = served.y > served.prediction, 1 - served.cdf_at_prediction.mean()
    for events, share in (above, expected), (~above, 1 - expected):
        null = share + _LEVEL_TOLERANCE
        if null < 1 and clusters.share_above(events, null) > CRITICAL:
            yield (
                f"{above.mean():.0%} of the targets exceed its predictions, and the model expects "
                f"{expected:.0%} to"
            )


def _of_masses(served: Outcomes, clusters: Clusters, columns: list[Bins]) -> Iterator[str]:
    """Judge how often each point mass occurs, in all rows and then in segments."""
    for mass in served.masses[0]:
        events = np.isin(served.y, [mass, in_float32(mass)])
        chances, what = served.chance_of(mass), "are"
        # Of claims, one counts those that there were.
        if chances.mean() > 0.5:
            events, chances, what = ~events, 1 - chances, "are not"
        fault = Frequency(events, chances, served.evidence_share)
        size = served.evidence_share * clusters.size(events - chances)
        if frequency_score(events.mean(), chances.mean(), size) > CRITICAL:
            where, rows = "In all,", np.ones(len(events), bool)
        elif segment := worst_segment(columns, fault, clusters):
            where, rows = f"Where {segment.name} ({segment.rows.sum():,} rows),", segment.rows
        else:
            continue
        yield (
            f"{where} {events[rows].sum():,} targets {what} {mass:.10g}, and the model expects "
            f"{number(chances[rows].sum())}"
        )


def number(value: float) -> str:
    """Write a number with three significant digits, or whole if it is in the thousands."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:.3g}"
