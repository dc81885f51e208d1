"""What is wrong with a model, in sentences.

Each test's null hypothesis is that the fault is within a tolerance (a minimum-effect test), so
that many rows do not make a finding of a small gap.

A true interval of coverage c has P(lower < y < upper) ≤ c ≤ P(lower ≤ y ≤ upper). So a target on
an end counts as covered in the test for too narrow, and as missed in the test for too wide.
"""

from collections.abc import Iterator

import numpy as np

from .._curves.scores import pinball
from .._inputs.types import Floats, Mask
from .bias import bias_findings, refit_advice
from .censoring import censoring_findings
from .columns import Bins
from .outcomes import LEVELS, Outcomes
from .sampling import CRITICAL, Clusters
from .segments import LEVEL, Segment
from .sums import Sums

# Each is judged if the rows are enough to expect so many targets past it.
_FAR_SHARES, _LEAST_EXPECTED_IN_TAIL = np.array([0.01, 0.001]), 5
_RECALIBRATE = (
    "Call skchepan.conformalize(model, X, y) on other recent rows, or skchepan.update if the "
    "data drift."
)


def findings(
    served: Outcomes,
    clusters: Clusters,
    sums: Sums,
    columns: list[Bins],
    segment: Segment | None,
) -> list[str]:
    """Return every finding, with its remedy. `segment` is the one whose intervals miss most."""
    width, tail = list(_width(served, clusters)), list(_tail(served, clusters))
    return [
        *_seen_rows(served),
        *censoring_findings(served, clusters, columns),
        *_infinite(served),
        *width,
        *_segment(served, segment),
        *bias_findings(served, clusters, sums, columns),
        *tail,
        *(() if width or tail else _far_tail(served, clusters)),
        *_impossible(served, clusters),
        *_skill(served, clusters),
    ]


def _tolerance(share: float, fit_rows: float = np.inf) -> float:
    """Return the gap that does not matter: 5 points at 50%, 3 at 90% and 2.2 at 95%.

    Given `fit_rows`, it is at least the error that chance leaves in a share learnt from so many.
    """
    return float(max(0.1, CRITICAL / np.sqrt(fit_rows)) * np.sqrt(share * (1 - share)))


def _fit_rows(served: Outcomes, clusters: Clusters, events: Mask) -> float:
    """Return how many independent rows those of `fit` were worth, if clustered as these are."""
    return served.fit_rows * clusters.size(events) / len(events)


def _seen_rows(served: Outcomes) -> Iterator[str]:
    if served.seen:
        yield (
            f"About {served.seen:.0%} of these rows were seen in fit, so the figures flatter the "
            "model. Pass new rows, or cv=5 to cross-validate."
        )


def _infinite(served: Outcomes) -> Iterator[str]:
    infinite = np.isinf(served.upper - served.lower).any(axis=1)
    if infinite.any():
        remedy = "Call skchepan.conformalize(model, X, y) with more rows."
        if served.censored.any():
            remedy = "Censored rows allow no upper limit with a guarantee. Ask for side='lower'."
        yield f"The {LEVELS[infinite][0]:.0%} intervals include infinite ones. {remedy}"


def _width(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    if served.censored.any() and np.isinf(served.upper).any():
        return  # The guarantee is cautious by design, as `_infinite` says.
    inside = ~(served.reached[0] | served.reached[1])
    for fault, events, shares in (
        ("narrow", ~served.covered, 1 - LEVELS),
        ("wide", inside, LEVELS),
    ):
        z = [
            clusters.share_above(e, p + _tolerance(p)) for e, p in zip(events, shares, strict=True)
        ]
        if max(z) > CRITICAL:
            k = np.argmax(z)
            yield (
                f"The intervals are too {fault}: the {LEVELS[k]:.0%} ones hold "
                f"{served.covered[k].mean():.1%} of the targets. {_RECALIBRATE}"
            )


def _segment(served: Outcomes, segment: Segment | None) -> Iterator[str]:
    if segment is not None:
        covered, rows = served.covered[LEVELS.searchsorted(LEVEL)], segment.rows
        yield (
            f"Where {segment.name} ({rows.sum():,} rows), the {LEVEL:.0%} intervals hold only "
            f"{covered[rows].mean():.1%} of the targets, against {covered[~rows].mean():.1%} "
            "elsewhere. Call skchepan.conformalize(model, X, y, strata=...) on other rows, with "
            "labels that set this segment apart, or fit again with more rows like these."
        )


def _tail(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    past = np.stack([served.y < served.lower, served.y > served.upper])
    found = []
    # The ends of the 50% interval are not in the tails.
    for k in range(1, len(LEVELS)):
        share = (1 - LEVELS[k]) / 2
        # Conformal intervals give the misses that a mass on one end saves to the other end.
        saved = np.minimum(share, served.reached[:, k].mean(axis=1)) - past[:, k].mean(axis=1)
        allowed = share + saved[::-1].clip(0) * served.conformalized
        for side in (0, 1):
            for fault, events, null in (
                ("short", past[:, k], allowed[side]),
                ("long", ~served.reached[:, k], 1 - share),
            ):
                tolerance = _tolerance(null, _fit_rows(served, clusters, events[side]))
                z = clusters.share_above(events[side], null + tolerance)
                # A fault that both sides share is one of width.
                uneven = 1.0 * events[side] - events[1 - side]
                if z > CRITICAL and clusters.mean_above(uneven, _tolerance(null)):
                    found.append((fault == "short", z, fault, k, side))
    if found:
        *_, fault, k, side = max(found)
        end, where = (("lower", "below"), ("upper", "above"))[side]
        yield (
            f"The {end} tail is too {fault}: {past[side, k].mean():.1%} of the targets lie {where} "
            f"the {LEVELS[k]:.0%} intervals, where {(1 - LEVELS[k]) / 2:.1%} should. "
            f"{_one_side(end)}"
        )


def _far_tail(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    """Find a far quantile that is passed over twice as often as it should be."""
    # Conformalizing leaves these quantiles alone, and intervals no longer use them.
    if served.conformalized:
        return
    beyond = {"above": 1 - served.cdf + served.pmf, "below": served.cdf}
    for share in _FAR_SHARES[_FAR_SHARES * len(served.y) >= _LEAST_EXPECTED_IN_TAIL]:
        for where, chances in beyond.items():
            # The rows of fit place so far a quantile only roughly, however sound the model is.
            fit_rows = _fit_rows(served, clusters, chances < share)
            allowed = 2 * share + CRITICAL * np.sqrt(share / fit_rows)
            if clusters.share_above(chances < share, allowed) > CRITICAL:
                end, level = ("upper", 1 - share) if where == "above" else ("lower", share)
                passed = np.mean(chances < share)
                yield (
                    f"The far {end} tail is too short: {passed:.2%} of the targets lie {where} the "
                    f"{level:.1%} quantile, where {share:.1%} should. {_one_side(end)}"
                )
                return


def _one_side(end: str) -> str:
    return (
        "For a limit that holds, call skchepan.conformalize(model, X, y) on other rows, and then "
        f"predict_interval with side='{end}'."
    )


def _impossible(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    bounds = served.bounds
    ends = np.stack([served.lower[-1], served.upper[-1]])
    past = np.stack([ends[0] < bounds[0], ends[1] > bounds[1]]) & np.isfinite(ends)
    # If the model is right, the chance of seeing no target past a limit is about e^-expected.
    expected = served.past_bounds.mean(axis=1) * clusters.size(served.cdf)
    wrong = (past.mean(axis=1) > 0.02) & (expected > 4)
    if wrong.any():
        limits = [f"{end:.15g}" if bad else None for end, bad in zip(bounds, wrong, strict=True)]
        where = " or ".join(
            f"{word} {end}" for word, end in zip(("below", "above"), limits, strict=True) if end
        )
        yield (
            f"Some quantiles look impossible: no target is {where}, but "
            f"{past[wrong].any(axis=0).mean():.0%} of the {LEVELS[-1]:.0%} intervals reach there. "
            f"If no target can be, fit again with bounds=({limits[0]}, {limits[1]})"
            f"{', put through the target transform' if served.transformed else ''}."
        )


def _skill(served: Outcomes, clusters: Clusters) -> Iterator[str]:
    """Find a loss to plain conformal. A draw is the best possible where the noise is constant."""
    if served.censored.any() or served.skill >= 0 or np.isinf(served.upper - served.lower).any():
        return
    residuals = served.y - served.prediction
    if served.conformalized:  # That mends the intervals and not the CRPS, so they are judged.
        margins = np.quantile(residuals, [(1 - LEVELS) / 2, (1 + LEVELS) / 2])
        ends = (served.prediction + margins[:, :, None]).clip(*served.bounds)
        plain = _weighted_interval_score(served.y, *ends)
        own = _weighted_interval_score(served.y, served.lower, served.upper)
    else:
        own, plain = served.crps, served.plain_crps
    # Plain conformal is scored on the rows that it learnt from, which gains it up to 4 / n.
    if clusters.mean_above(own - (1.03 + 4 / clusters.size(residuals)) * plain, 0):
        yield (
            "The model is no better than plain conformal, which gives every row the same margins: "
            f"its CRPS is {-served.skill:.1%} higher. {refit_advice(served)}."
        )


def _weighted_interval_score(y: Floats, lower: Floats, upper: Floats) -> Floats:
    """Return Σ (a/2) × interval score, with a = 1 - coverage (Bracher et al. 2021)."""
    taus = np.append(1 - LEVELS, 1 + LEVELS) / 2
    return pinball(y, np.vstack([lower, upper]).T, taus).sum(axis=1)
