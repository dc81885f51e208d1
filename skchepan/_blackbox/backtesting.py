"""Predictions that were made as for later rows and unseen entities, and whether those err more."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._features.encodings import standard_ranks
from .._inputs.rows import copy_rows, spread_sample, with_columns_of, without_columns
from .._inputs.types import Floats, Indices
from .._structure.backtests import BACKTESTS, Backtest, plan_backtests
from .._structure.clock import Clock
from .._structure.entity import hashes_of
from .._structure.entity_search import Candidate, share_explained
from .._structure.history import Panel
from .._structure.series import find_horizon
from .._structure.structure import Structure
from .._table.groups import (
    codes_of,
    group_effects,
    group_means,
    in_ranges,
    joined,
    within_groups,
    z_score,
)
from . import black_box
from .cross_fitting import CrossFitter
from .findings import FEWEST_ROWS, MOST_ROWS, Findings, Refit
from .sources import HeldOut

# Errors count as larger if they are so by this share, at so many standard errors.
_LEAST_GROWTH, _EVIDENCE = 0.05, 2.0
# Fewer entities than this are not worth hiding.
_FEWEST_ENTITIES = 8
_PROBED_ROWS, _ROWS_PER_CELL = 500, 5


def backtest(held_out: HeldOut, entities: list[Candidate], size_classes: Indices) -> Findings:
    """Find the sample's series, and try its later rows and its entities.

    `size_classes` has that of each row's entities among the rows that its prediction had.
    """
    return _Backtester(held_out, entities, size_classes).findings()


@dataclass
class _Backtester:
    """Arrays of the survey have an entry for each row of `fit`, and the sample is some of those."""

    held_out: HeldOut
    entities: list[Candidate]
    size_classes: Indices

    def __post_init__(self) -> None:
        self.sample, plan = self.held_out.sample, self.held_out.plan
        self.survey, self.call, self.seed = plan.survey, plan.call, plan.seed
        self.rows = self.call.rows.searchsorted(self.sample.positions)
        self.errors = self.sample.y - self.sample.point
        codes = [each.codes[self.rows] for each in self.entities]
        self.codes = np.array(codes, np.intp).reshape(-1, len(self.rows)).T

    def findings(self) -> Findings:
        table, clock = self.survey.table, self.survey.clock_of(self.errors, self.rows)
        periods = clock.periods(table) if clock else None
        structure, is_panel = self._with_series(clock, periods)
        leads = structure.horizon.leads(table, clock) if clock and structure.horizon else None
        if periods is not None and len(np.unique(periods[periods <= 0])) < 2:
            periods = None

        # An entity's effect on the predictions shows whether it is worth hiding.
        without_effects = {k: self._without_effect(k) for k in range(len(self.entities))}
        hidden = [k for k, refit in without_effects.items() if self._is_worth_hiding(k, refit)]
        hidden_codes = [self.entities[k].codes for k in hidden]
        plans = plan_backtests(len(self.call.rows), periods, leads, hidden_codes, self.seed)
        fitter = self.held_out.fitter or (
            self._copier(clock) if clock and periods is not None else None
        )
        later, unseen = self._run(
            plans, periods, hidden, fitter if hidden or periods is not None else None
        )

        found = Findings(structure, self.sample, self.codes)
        found.telling_columns = [self.survey.columns_within(each) for each in self.entities]
        widening, found.unseen = self._unseen(without_effects, hidden, unseen)
        # The number in an id says nothing of where an unseen entity lies.
        named = (
            self.entities if self.survey.stated.entities else [self.entities[k] for k in widening]
        )
        found.without_trends = [
            j for each in named if len(each.entity.positions) == 1 for j in each.entity.positions
        ]
        known = [each.entity.remembering(table) for each in self.entities]
        found.structure = replace(structure, entities=known, widening=widening)
        if clock or widening or self.survey.stated.entities:
            found.steps = found.structure.steps(table).take(self.rows)
        if clock and periods is not None:
            series = hashes_of(structure.series, table)[self.rows]
            found.panel = Panel(series, periods[self.rows], self.sample.y, self.errors)
            found.leads = None if leads is None else leads[self.rows]
            found.origins = np.array([each.origin for each in plans])
            if later and fitter and not self.held_out.fitter:
                later = self._as_the_model_would(later, found.panel)
            elif later and self.held_out.is_learnt:
                later = self._without_period_effects(later, found.panel)
            if later and (
                self._errs_more(later, codes_of(found.panel.periods[later.rows]))
                or self._depend_on_time(found.panel)
            ):
                found.later = later
            # One trend for all rows would not suit series of many sizes.
            found.without_trends += clock.positions if is_panel else []
        return found

    def _with_series(self, clock: Clock | None, periods: Floats | None) -> tuple[Structure, bool]:
        """Return the time with its series and horizon, and whether the rows form a panel."""
        if clock is None or periods is None:
            return Structure(series=[each.entity for each in self.entities[:1]]), False
        exact = self.survey.series(clock)
        series = self.entities[:1] if exact is None else exact
        structure = Structure(clock, series=[each.entity for each in series])
        if exact is None:
            return structure, False
        taken = {*clock.positions, *(j for each in structure.series for j in each.positions)}
        profile, errors = self.call.profile, np.zeros(len(periods))
        is_counted = (profile.is_whole | profile.is_date) & (profile.distinct < len(periods) / 2)
        kinds = {
            j: str(profile.kinds[j])
            for j in self.survey.numbers
            if is_counted[j] and j not in taken
        }
        errors[self.rows] = self.errors
        codes = codes_of(hashes_of(structure.series, self.survey.table))
        horizon = find_horizon(self.survey.table, clock, kinds, codes, periods, errors)
        return replace(structure, horizon=horizon), bool(series or horizon)

    def _run(
        self,
        plans: list[Backtest],
        periods: Floats | None,
        hidden: list[int],
        fitter: CrossFitter | None,
    ) -> tuple[Refit | None, Refit | None]:
        """Return the later rows and the hidden entities. With no copies, predictions stay."""
        tests = [
            [np.flatnonzero(each[self.rows]) for each in (plan.later, plan.unseen)]
            for plan in plans
        ]
        tests = [[rows[spread_sample(len(rows), MOST_ROWS)] for rows in pair] for pair in tests]
        outputs = [[self.sample.point[rows] for rows in pair] for pair in tests]
        if fitter:
            trains = [self.call.rows[plan.train] for plan in plans]
            outputs = fitter.backtest(
                trains, [[self.sample.positions[rows] for rows in pair] for pair in tests]
            )

        refits: list[list[Refit]] = [[], []]
        for fold, plan in enumerate(plans):
            for kind, rows, prediction in zip(refits, tests[fold], outputs[fold], strict=True):
                own = self.rows[rows]
                ahead = (
                    np.zeros(len(rows)) if periods is None else (periods[own] - plan.origin).clip(0)
                )
                is_unseen = np.zeros((len(rows), len(self.entities)), bool)
                is_unseen[:, hidden] = plan.hidden[own]
                kind.append(Refit(rows, prediction, np.full(len(rows), fold), ahead, is_unseen))
        return Refit.joining(refits[0]), Refit.joining(refits[1])

    def _errs_more(self, refit: Refit, clusters: Indices) -> bool:
        """Tell whether a refit's errors are larger than the same rows' held-out ones."""
        new, usual = (
            np.abs(self.sample.y[refit.rows] - refit.prediction),
            np.abs(self.errors[refit.rows]),
        )
        return _is_larger(new, usual, clusters)

    def _depend_on_time(self, panel: Panel) -> bool:
        """Tell whether the held-out errors, or their sizes, differ between a series' periods."""
        periods = codes_of(panel.periods)
        blocks = in_ranges(periods, 2 * BACKTESTS)
        groupings = (
            blocks,
            in_ranges(periods, len(periods) // _ROWS_PER_CELL),
            joined(panel.codes, blocks),
        )
        errors = self.errors / (group_means(np.abs(self.errors), panel.codes) + 1e-300)
        responses = [
            within_groups(standard_ranks(each), panel.codes) for each in (errors, np.abs(errors))
        ]
        return any(share_explained(each, groups) for each in responses for groups in groupings)

    def _copier(self, clock: Clock) -> CrossFitter | None:
        """Return what copies a fitted model, if it tells the periods of these rows apart.

        One that was trained before them predicts all alike, and its own errors are a backtest.
        """
        withheld = self.held_out.withheld
        if (copier := self.held_out.copier) is None or set(clock.positions) <= set(withheld):
            return None
        X = copy_rows(self.sample.X, spread_sample(len(self.rows), _PROBED_ROWS))
        count = min(len(self.rows), _PROBED_ROWS)
        swapped = with_columns_of(X, np.random.default_rng(0).permutation(count), clock.positions)
        try:
            other, own = (
                black_box.predict(self.held_out.estimator, without_columns(each, withheld))
                for each in (swapped, X)
            )
        except Exception:  # It may refuse rows that are out of order, or need more than X.
            return None
        return (
            copier
            if np.abs(other - own).mean() > _LEAST_GROWTH * np.abs(self.errors).mean()
            else None
        )

    def _as_the_model_would(self, by_copies: Refit, panel: Panel) -> Refit:
        """Give a fitted model the errors that its copies make for lack of the later periods.

        The copies also lack most of its rows. That part of their errors is not shared by a period.
        """
        own = replace(by_copies, prediction=self.sample.point[by_copies.rows])
        gaps = by_copies.prediction - own.prediction
        moved = replace(
            own, prediction=own.prediction + gaps.mean() + self._shared(gaps, own, panel)
        )
        errors = [np.abs(self.sample.y[own.rows] - each.prediction).mean() for each in (own, moved)]
        return moved if errors[1] > errors[0] else own

    def _without_period_effects(self, refit: Refit, panel: Panel) -> Refit:
        """Take out of a learnt prediction what it owes to knowing each period."""
        point = refit.prediction
        left = self.survey.unexplained(point, self.rows[refit.rows], self._time_columns)
        return replace(
            refit,
            prediction=point
            - self._shared(within_groups(left, panel.codes[refit.rows]), refit, panel),
        )

    @cached_property
    def _time_columns(self) -> list[int]:
        return self.survey.clock.positions if self.survey.clock else []

    def _shared(self, values: Floats, refit: Refit, panel: Panel) -> Floats:
        """Return the part of some values that neighbouring periods of a series share."""
        series = codes_of(panel.codes[refit.rows])
        count = max(len(values) // _ROWS_PER_CELL // (series.max() + 1), BACKTESTS)
        periods = in_ranges(codes_of(panel.periods[refit.rows]), count)
        common = group_effects(values, periods)
        return common + group_effects(values - common, joined(series, periods))

    def _without_effect(self, k: int) -> Refit:
        """Return the rows of known entities, predicted without their own entity's effect.

        A linear model takes an unseen entity for the average one, and a tree for some other one,
        which doubles the variance. So half of the variance of another's effect is added.
        """
        codes, point = self.codes[:, k], self.sample.point
        effects = np.zeros(codes.max() + 1)
        effects[codes] = group_effects(self.survey.unexplained(point, self.rows), codes)
        rng = np.random.default_rng(self.seed)
        rows = np.flatnonzero(self.size_classes[:, k])
        rows = rows[spread_sample(len(rows), MOST_ROWS)]
        other = effects[rng.choice(codes, len(rows))] * rng.choice([-1, 1], len(rows))
        prediction = point[rows] - effects[codes[rows]] + np.sqrt(0.5) * other
        folds = rng.permutation(len(effects))[codes[rows]] % BACKTESTS
        is_unseen = np.tile(np.arange(len(self.entities)) == k, (len(rows), 1))
        return Refit(rows, prediction, folds, np.zeros(len(rows)), is_unseen)

    def _is_worth_hiding(self, k: int, without_effect: Refit) -> bool:
        if not self.held_out.fitter or self.entities[k].count < _FEWEST_ENTITIES:
            return False
        is_stated = self.survey.stated.entities is not None
        return len(without_effect.rows) >= FEWEST_ROWS and (
            is_stated or self._errs_more(without_effect, without_effect.rows)
        )

    def _unseen(
        self, without_effects: dict[int, Refit], hidden: list[int], by_copies: Refit | None
    ) -> tuple[list[int], Refit | None]:
        """Return the entities whose unseen values err more, and the rows to learn that from."""
        widening, parts, backtested = [], [], []
        for k, estimate in without_effects.items():
            is_new, sizes = self.size_classes[:, k] == 0, np.abs(self.errors)
            # φ learns the errors that an entity's rows share, which it cannot do for an unseen one.
            shares_errors = share_explained(standard_ranks(self.errors), self.codes[:, k]) > 0
            if k in hidden and by_copies:
                own = by_copies.take(by_copies.is_unseen[:, k] & ~is_new[by_copies.rows])
                if len(own.rows) and (
                    shares_errors or self._errs_more(own, self.codes[own.rows, k])
                ):
                    widening.append(k)
                    backtested.append(k)
            elif len(np.unique(self.codes[is_new, k])) >= FEWEST_ROWS:
                # The held-out rows hold enough unseen entities for the usual networks to learn.
                usual, codes = (
                    np.mean(sizes[~is_new]) if (~is_new).any() else np.inf,
                    self.codes[:, k],
                )
                if shares_errors or (
                    usual < np.inf and _is_larger(sizes[is_new], usual, codes[is_new])
                ):
                    widening.append(k)
            elif len(estimate.rows) and (shares_errors or self._errs_more(estimate, estimate.rows)):
                widening.append(k)
                parts.append(estimate)
        if by_copies and backtested:
            by_copies.is_unseen[:, np.setdiff1d(hidden, backtested)] = False
            parts.append(by_copies.take(np.flatnonzero(by_copies.is_unseen.any(axis=1))))
        return widening, Refit.joining(parts)


def _is_larger(sizes: Floats, usual: Floats | float, clusters: Indices) -> bool:
    """Tell whether some errors are surely and noticeably larger. Large rows count no more."""
    excess = (sizes - usual) / (sizes + usual + 1e-300)
    is_sure = z_score(excess, np.ones(len(sizes)), codes_of(clusters)[:, None]) > _EVIDENCE
    return bool(is_sure and np.mean(sizes) > (1 + _LEAST_GROWTH) * np.mean(usual))
