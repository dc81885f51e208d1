"""Measuring how the errors grow on later rows and on newcomers.

Each key needs predictions that were made as for a row that is new in it. Copies of the black box
give them, trained without whole periods or whole entities. Where there are no copies, the key's own
effect is taken out of the predictions. The added variance is then the one with the least loss.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from .._blackbox.cross_fitting import CrossFitter
from .._curves.scores import weighted_crps
from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices
from .._structure.folds import FoldPlan, Splits
from .._structure.keys import Key, entity_hashes
from .._structure.survey import Candidate
from .._table import columns
from .._table.groups import group_effects, in_ranges
from .._table.hash_set import remembered
from .out_of_fold import OutOfFold

_SCORED_ROWS, _FEWEST_ROWS, _PERIODS = 3000, 20, 50
_LEVELS = (np.arange(41) + 0.5) / 41
# A trial holds out so many parts, one at a time, of the periods or of the entities.
_TRIED_PARTS, _PARTS_OF_TIME, _PARTS_OF_ENTITIES = 2, 5, 3
_FEWEST_ENTITIES = 8
# Without its effect, a newcomer is predicted as the average entity is. A tree takes it for some
# other one instead, which doubles the variance. With no trial to tell, it is set between the two.
_UNTRIED_FACTOR = 1.5
# The loss must grow by this share, and by so many standard errors.
_LEAST_GROWTH, _EVIDENCE = 0.05, 3.0
# The sizes of the added deviation that are tried, as multiples of the errors' own growth.
_SIZES = np.append(0, np.geomspace(0.15, 3, 14))
_RELATIVE_SHARES = (0.0, 0.5, 1.0)


def fit_keys(out_of_fold: OutOfFold, plan: FoldPlan, fitter: CrossFitter | None) -> list[Key]:
    """Return the candidates whose new values make the errors grow, each with its variance."""
    if not plan.survey.candidates:
        return []
    held_out = _HeldOut.of(out_of_fold, plan)
    table = columns.readable(plan.call.kept)
    # The trials at most double the number of fits.
    trials_left = (len(plan.splits) + 1) // _TRIED_PARTS if fitter else 0
    keys: list[Key] = []
    judged: list[Candidate] = []
    for candidate in plan.survey.candidates:
        if any(_are_alike(candidate, other) for other in judged):
            continue
        estimate = held_out.estimated_variance(candidate, cross_fitted=bool(fitter))
        is_worth_it = candidate.is_time or (estimate and candidate.codes.max() >= _FEWEST_ENTITIES)
        as_new = None
        if fitter and trials_left and is_worth_it:
            as_new, trials_left = _in_trial(candidate, plan, fitter), trials_left - 1
        elif fitter and any(candidate.positions[0] in each.positions for each in judged):
            continue  # A part of a time that has had its trial.
        judged.append(candidate)
        variance = (
            estimate
            if as_new is None
            else held_out.added_variance(candidate, as_new[held_out.positions])
        )
        if variance:
            keys.append(_key(candidate, table, *variance))
    return keys


def _are_alike(one: Candidate, other: Candidate) -> bool:
    """Tell whether two entities part the rows in the same way, as a house's fixed features do."""
    count = other.codes.max() + 1
    pairs = len(np.unique(one.codes * count + other.codes))
    return not (one.is_time or other.is_time) and pairs == count == one.codes.max() + 1


def _key(candidate: Candidate, table: Any, relative: float, absolute: float) -> Key:
    positions, kinds = candidate.positions, candidate.kinds
    if not candidate.is_time:
        known = remembered(entity_hashes(table, positions[0], kinds[0]))
        return Key(positions, kinds, None, known, relative, absolute)
    last = candidate.codes.argmax()
    latest = [
        columns.read_column(table, *pair)[last] for pair in zip(positions, kinds, strict=True)
    ]
    return Key(positions, kinds, np.array(latest), None, relative, absolute)


def _trial_splits(candidate: Candidate, rows: Indices) -> Splits:
    """Return splits that test the last periods on those before them, or entities on others."""
    codes = candidate.codes
    if not candidate.is_time:
        parts = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % _PARTS_OF_ENTITIES
        return [(rows[parts != part], rows[parts == part]) for part in range(_TRIED_PARTS)]
    parts = in_ranges(codes, _PARTS_OF_TIME)
    last_parts = np.unique(parts)[1:][-_TRIED_PARTS:]
    return [(rows[parts < part], rows[parts == part]) for part in last_parts]


def _in_trial(candidate: Candidate, plan: FoldPlan, fitter: CrossFitter) -> Floats | None:
    try:
        return fitter.run(_trial_splits(candidate, plan.call.rows))[1]
    except Exception:  # The user did not ask for these folds, so they must not stop the fit.
        return None


@dataclass
class _HeldOut:
    """Some rows with exact targets, and their forecasts from the shuffled folds."""

    plan: FoldPlan
    #: Where they are in the call, and among its rows of positive weight.
    positions: Indices
    rows: Indices
    y: Floats
    weights: Floats
    #: The black box's predictions, or None.
    prediction: Floats | None
    medians: Floats
    #: The quantiles less the median, the curves' spreads, and the scales s(x).
    shapes: Floats
    sigmas: Floats
    scales: Floats

    @classmethod
    def of(cls, out_of_fold: OutOfFold, plan: FoldPlan) -> "_HeldOut":
        sample = out_of_fold.sample
        exact = (
            np.arange(len(sample.y))
            if sample.censored is None
            else np.flatnonzero(~sample.censored)
        )
        rows = exact[spread_sample(len(exact), _SCORED_ROWS)]
        forecast = out_of_fold.forecast(rows)
        quantiles = forecast.simplified().quantiles(_LEVELS)
        medians, positions = quantiles[:, len(_LEVELS) // 2], sample.positions[rows]
        features = out_of_fold.features[rows].astype(np.float64)
        return cls(
            plan,
            positions,
            plan.call.rows.searchsorted(positions),
            sample.y[rows],
            sample.weights[rows],
            None if sample.prediction is None else sample.prediction[rows],
            medians,
            quantiles - medians[:, None],
            forecast.curves.sigmas,
            out_of_fold.model.components[0].standardised(features, sample.point[rows])[2],
        )

    def _groups(self, candidate: Candidate) -> Indices:
        codes = candidate.codes[self.rows]
        return in_ranges(codes, _PERIODS) if candidate.is_time else codes

    def estimated_variance(
        self, candidate: Candidate, *, cross_fitted: bool
    ) -> tuple[float, float] | None:
        """Return a and b with no trial, by taking the key's own effect out of the predictions."""
        if candidate.is_time and self.prediction is not None and not cross_fitted:
            # A deployed model is taken to be older than these rows.
            return self.added_variance(candidate, self.prediction)
        point = self.medians if self.prediction is None else self.prediction
        effects = group_effects(
            self.plan.survey.unexplained(point, self.rows), self._groups(candidate)
        )
        found = self.added_variance(candidate, point - effects)
        factor = 1.0 if candidate.is_time else _UNTRIED_FACTOR
        return found and (factor * found[0], factor * found[1])

    def added_variance(self, candidate: Candidate, as_new: Floats) -> tuple[float, float] | None:
        """Return a and b, given predictions made as for new rows, or None if the errors stay."""
        # The distribution's move from the prediction holds too, but for what it owes to the key.
        moves = np.zeros(len(self.y)) if self.prediction is None else self.medians - self.prediction
        centres = as_new + moves - group_effects(moves, self._groups(candidate))
        if len(rows := np.flatnonzero(~np.isnan(centres))) < _FEWEST_ROWS:
            return None
        y, shapes, scales = self.y[rows], self.shapes[rows], self.scales[rows]

        def losses(centres: Floats, spreads: Any) -> Floats:
            stretches = np.hypot(1, spreads / self.sigmas[rows])[:, None]
            return self.weights[rows] * weighted_crps(
                y, centres[rows, None] + stretches * shapes, _LEVELS
            )

        usual = losses(self.medians, 0.0)
        growth = losses(centres, 0.0) - usual
        if growth.mean() <= max(
            _LEAST_GROWTH * usual.mean(), _EVIDENCE * growth.std() / np.sqrt(len(rows))
        ):
            return None
        change = np.mean((centres - self.medians)[rows] ** 2)
        variances = [
            (share * size**2 * change / np.mean(scales**2), (1 - share) * size**2 * change)
            for size in _SIZES
            for share in _RELATIVE_SHARES
        ]
        a, b = min(
            variances, key=lambda ab: losses(centres, np.sqrt(ab[0] * scales**2 + ab[1])).sum()
        )
        allowance = (
            1.0
            if candidate.is_time
            else _for_few_entities(len(np.unique(candidate.codes[self.rows[rows]])))
        )
        return (float(allowance * a), float(allowance * b)) if a or b else None


def _for_few_entities(count: int) -> float:
    """Return the factor on a variance that was learnt from so many entities.

    It is that of a 95% prediction interval for a new random effect (Higgins et al. 2009).
    """
    student, normal = stats.t.ppf(0.975, max(count - 1, 3)), stats.norm.ppf(0.975)
    return float((student / normal) ** 2 * (1 + 1 / count))
