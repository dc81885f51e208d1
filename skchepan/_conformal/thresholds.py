"""Split-conformal thresholds: from the scores of calibration rows to a step for each new row."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices, Mask
from .._inputs.warning_classes import warn
from .nested import NestedLimits
from .strata import Strata, named


@saved_as("conformal", "limits", "scores", "strata", "censored")
@dataclass(frozen=True)
class Conformal:
    """A nested family of limits, and the steps at which it held the calibration rows."""

    limits: NestedLimits
    #: For each side, the scores in order of stratum and then of size.
    scores: dict[str, Floats]
    strata: Strata | None
    #: Whether any target was censored.
    censored: bool

    @classmethod
    def of(
        cls,
        limits: NestedLimits,
        scores: Floats,
        censored: Mask | None,
        labels: NDArray[Any] | None,
        column: Any,
    ) -> "Conformal":
        """Sort the lower and upper scores, (2, n), of rows with these labels.

        A censored row gets the most that its true scores could be, which keeps the guarantee.
        """
        if censored is not None:
            scores = np.array([scores[0], np.where(censored, np.inf, scores[1])])
        strata = None if labels is None else Strata.of(labels, column)
        places = [] if strata is None or labels is None else [strata.find(labels)]
        sides = {"lower": scores[0], "upper": scores[1], "both": scores.max(axis=0).clip(0)}
        ordered = {side: each[np.lexsort([each, *places])] for side, each in sides.items()}
        return cls(limits, ordered, strata, censored is not None)

    def steps(self, coverage: float, side: str, labels: NDArray[Any] | None) -> Floats | float:
        """Return the step, or one for each label, that holds a new row with this probability."""
        scores, least = self.scores[side], math.ceil(coverage / (1 - coverage) - 1e-9)
        if _rank(len(scores), coverage) > len(scores):
            _warn_of_too_few(coverage, least, len(scores))
            return math.inf
        if self.strata is None or labels is None:
            return float(scores[_rank(len(scores), coverage) - 1])

        # The extra count of 0 is for labels that were not seen.
        places, counts = self.strata.find(labels), np.append(self.strata.counts, 0)
        ranks, starts = _rank(counts, coverage), np.cumsum(counts) - counts
        # A stratum that is too small still reaches its own largest score.
        own_scores = scores[starts + np.minimum(ranks, counts) - 1]
        steps = np.where(counts > 0, own_scores, -np.inf)[places]
        small = (ranks > counts)[places]
        if small.any():
            # A stratum with just enough rows joins the pool. One of its rows, had it been the new
            # one, would have found it too small, and the guarantee rests on that symmetry.
            pool = scores[np.repeat(_rank(counts - 1, coverage) >= counts, counts)]
            enough = bool(_rank(len(pool), coverage) <= len(pool))
            pool = np.sort(pool if enough else scores)
            steps[small] = np.maximum(steps[small], pool[_rank(len(pool), coverage) - 1])
            _warn_of_pooling(labels[small], counts[places[small]] == 0, coverage, least, enough)
        return steps


def _rank(count: int | Indices, coverage: float) -> Any:
    """Return which of `count` sorted scores, from 1, a new one stays under with this chance."""
    return np.maximum(np.ceil((count + 1) * coverage - 1e-9), 1).astype(np.intp)


def _warn_of_too_few(coverage: float, least: int, count: int) -> None:
    warn(
        f"coverage={coverage:g} needs at least {least} calibration rows, and conformalize was "
        f"given {count}. The intervals are the bounds, or infinite. Call conformalize with more "
        "rows, or lower coverage.",
        UserWarning,
    )


def _warn_of_pooling(
    labels: NDArray[Any], unseen: NDArray[np.bool_], coverage: float, least: int, enough: bool
) -> None:
    faults = {"had fewer": labels[~unseen], "were not seen by conformalize": labels[unseen]}
    found = ", and ".join(f"{named(some)} {fault}" for fault, some in faults.items() if len(some))
    left = (
        "They are pooled: the guarantee holds on average over all small and unseen strata, not "
        "within each."
        if enough
        else "The small strata are too few even when pooled, so these are pooled with all rows. "
        "That threshold has only the marginal guarantee, on average over all rows, and none "
        "within these strata."
    )
    warn(
        f"coverage={coverage:g} needs at least {least} calibration rows in a stratum, but the "
        f"strata {found}. {left} The other strata keep their own guarantee.",
        UserWarning,
    )
