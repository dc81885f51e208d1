"""The test of whether a fitted model was trained on some rows.

It compares the model's predictions f with predictions g that were made without the rows' targets.
If f has seen the rows it errs less than g, but so does a model that merely had more data. Two rank
statistics tell them apart, and neither is above 0 for such a model:

- Direction. Where f departs from g, the target lies still further that way.
- Dispersion. If f has seen only some rows, the sizes of its errors differ more than those of g.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from .._features.encodings import standard_ranks
from .._inputs.types import Floats

#: The level of each of the two one-sided tests. Rows are refused only at the second.
LEVEL, PLAIN_LEVEL = 0.01, 0.001
#: A model whose error is above this share of another's has gained too little to matter.
SAME_ERROR = 0.95
# A target is hit if only rounding parts it from its prediction. So many hits are no accident.
_EXACT, _MANY_HITS, _FEWEST_SINGLE = 1e-6, 0.1, 20
# Errors are capped at this quantile of g's, so that one mistyped target decides nothing.
_CAP = 0.99
_PLAIN_AGREEMENT = 0.45
_STRATA, _WEIGHT_POWER = 5, 3


@dataclass(frozen=True)
class Comparison:
    """What the predictions of a model show beside held-out ones."""

    #: Its mean absolute error over theirs.
    ratio: float
    #: The z scores of the two statistics.
    direction: float
    dispersion: float
    #: The size of the first, from −1 to 1.
    agreement: float
    #: Of the targets that come only once, the share that it hits and they do not.
    hits: float

    @classmethod
    def of(cls, y: Floats, own: Floats, held_out: Floats) -> "Comparison":
        """Compare f, which is `own`, with g."""
        f: Floats = own.astype(np.float64)
        g: Floats = held_out.astype(np.float64)
        _, places, counts = np.unique(y, return_inverse=True, return_counts=True)
        is_hit = np.isclose(f, y, _EXACT, 0) & ~np.isclose(g, y, _EXACT, 0)
        hits = np.sum(is_hit & (counts[places] == 1)) / max(np.sum(counts == 1), _FEWEST_SINGLE)
        y, f, g = _on_one_scale(y, f, g)
        signs, dispersion = _signs(y, f, g), _dispersion(np.abs(y - f), np.abs(y - g))
        agreement = float(signs.sum() / (np.abs(signs).sum() + 1e-300))
        return cls(error_ratio(y, f, g), _z_of_sum(signs), dispersion, agreement, float(hits))

    def shows_seen(self, level: float = LEVEL) -> bool:
        """Tell whether the model has gained by seeing all of the rows, or some."""
        is_significant = max(self.direction, self.dispersion) > ndtri(1 - level)
        return self.ratio < SAME_ERROR and bool(is_significant or self.hits > _MANY_HITS)

    def shows_plainly(self) -> bool:
        """Tell whether the evidence is beyond what a model that is merely too smooth gives."""
        direction = self.direction if self.agreement > _PLAIN_AGREEMENT else 0.0
        return replace(self, direction=direction).shows_seen(PLAIN_LEVEL)

    def __str__(self) -> str:
        z = max(self.direction, self.dispersion)
        return f"its error is {self.ratio:.2f} of a held-out one, z = {z:.1f}"


def error_ratio(y: Floats, own: Floats, other: Floats) -> float:
    """Return the capped mean absolute error of one prediction over that of another."""
    errors = np.abs(y - [own, other])
    cap = np.quantile(errors, _CAP, axis=1, method="lower").max()
    rounding = 1e-6 * np.abs(y - np.median(y)).clip(max=cap / _EXACT).mean() + 1e-300
    mine, theirs = np.minimum(errors, cap).mean(axis=1) + rounding
    return float(mine / theirs)


def _on_one_scale(y: Floats, f: Floats, g: Floats) -> tuple[Floats, Floats, Floats]:
    """Turn predictions that are not of y itself, such as hazards, into predictions of its ranks."""
    if error_ratio(y, f, np.full(len(y), np.median(y))) <= 1:
        return y, f, g
    y, f, g = standard_ranks(np.column_stack([y, f, g])).T
    return y, f * np.mean(f * y), g * np.mean(g * y)


def _signs(y: Floats, f: Floats, g: Floats) -> Floats:
    """Return the terms of the quadrant test (Blomqvist 1950) of y − f against f − g.

    Medians are taken within fifths of f, so that a skewed target does not count. A row is weighted
    by a power of the rank of |f − g|, since a model that has seen it departs most.
    """
    strata, terms = (rankdata(f, "min") - 1) * _STRATA // len(f), []
    for rows in strata == np.unique(strata)[:, None]:
        left, taken = (each[rows] - np.median(each[rows]) for each in (y - f, f - g))
        weights = (rankdata(np.abs(taken)) / len(taken)) ** _WEIGHT_POWER
        terms.append(weights * np.sign(left) * np.sign(taken))
    return np.concatenate(terms)


def _dispersion(errors: Floats, honest: Floats) -> float:
    """Return the z score of a paired rank test of scale on the logs of the errors."""
    logs = np.log(np.array([errors, honest]) + 1e-9 * honest.mean() + 1e-300)
    deviations = np.abs(logs - np.median(logs, axis=1, keepdims=True))
    own, other = rankdata(deviations).reshape(2, -1)
    return _z_of_sum(own - other)


def _z_of_sum(terms: Floats) -> float:
    """Return a sum over its standard deviation, if each term is as likely to be negative."""
    return float(terms.sum() / (np.linalg.norm(terms) + 1e-300))
