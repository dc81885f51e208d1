"""The fold plan: which rows are held out together.

It is made once from the call. The black box, the encodings, the networks, the copula and the report
all read it, so they cannot disagree.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, check_cv
from sklearn.utils import indexable

from .._inputs.checks import MIN_USED_ROWS, check_enough_rows
from .._inputs.rows import take_rows
from .._inputs.types import Indices
from .._sample.fit_call import FitCall
from .._sample.sample import Sample
from .duplicates import find_originals
from .stated import Stated
from .survey import Survey

Splits = list[tuple[Indices, Indices]]
#: The networks of an ensemble, and so their folds.
MEMBERS = 5
# A splitter that would have to move more of the rows to keep the groups whole contradicts them.
_MOST_MOVED = 0.25
# A long fold may be a whole series, which its copy then never sees.
_MOST_BLOCKS, _FEWEST_IN_A_BLOCK = 50, 20


def is_splitter(cv: Any) -> bool:
    """Tell whether `cv` dictates the folds, and not just their number."""
    return not (cv is None or isinstance(cv, Integral | str))


def find_clusters(call: FitCall) -> Indices:
    """Return a label for each row, which it shares with its group, or else with its copies."""
    rows, clusters = call.rows, np.arange(len(call.target))
    if call.codes is not None:
        clusters = call.codes[:, 0]
        if not np.ptp(clusters[rows]):
            raise ValueError("groups must hold at least 2 groups, so that one can be held out.")
    elif (originals := find_originals(call.kept, call.target[rows], call.profile)) is not None:
        clusters[rows] = rows[originals]
    return clusters


@dataclass(frozen=True)
class FoldPlan:
    """Positions are those of the call. Rows of zero weight are in no fold."""

    call: FitCall
    #: The user's `cv`, and the arguments of its `split`.
    cv: Any
    split_params: dict[str, Any]
    seed: int
    #: Rows with the same label are never parted: one group, or the copies of one row.
    clusters: Indices
    #: The table's time and entities.
    survey: Survey
    #: Whether the folds were made consecutive, though `cv` is a number.
    is_consecutive: bool = False
    #: Each row's block of consecutive rows, if short blocks are dealt to the folds.
    blocks: Indices | None = None

    @classmethod
    def of(
        cls, call: FitCall, cv: Any, split_params: dict[str, Any], seed: int, stated: Stated
    ) -> "FoldPlan":
        """Find the clusters, and whether the rows' order matters."""
        if isinstance(cv, str):
            raise ValueError(
                f"cv must be a number of folds, a splitter or a list of splits, got {cv!r}. "
                "A fitted estimator needs no setting: it is recognised and never refitted."
            )
        rows, clusters = call.rows, find_clusters(call)
        is_first = clusters[rows] == rows if call.codes is None else np.ones(len(rows), bool)
        plan = cls(
            call, cv, split_params, seed, clusters, Survey(call, stated, np.flatnonzero(is_first))
        )
        return plan._in_blocks() if not plan.is_stated and plan.survey.is_in_order else plan

    @property
    def is_stated(self) -> bool:
        """Whether the user has said which rows are new to each other, by groups or a splitter."""
        return self.call.codes is not None or is_splitter(self.cv)

    @cached_property
    def cluster_count(self) -> int:
        """The number of clusters, which is that of the rows if each stands alone."""
        return len(np.unique(self.clusters[self.call.rows]))

    @property
    def duplicate_count(self) -> int:
        """The number of rows that are taken for copies of an earlier one."""
        return len(self.call.rows) - self.cluster_count if self.call.codes is None else 0

    @cached_property
    def splits(self) -> Splits:
        """The rows on which each copy of a model is trained, and those on which it is tested."""
        splits = self._with_whole_clusters() if is_splitter(self.cv) else self._shuffled()
        if any(len(np.intersect1d(train, test)) for train, test in splits):
            raise ValueError("cv tests on rows that it trains on. Use splits that keep them apart.")
        check_enough_rows(
            int(np.sum(self._last_tests(splits) >= 0)), "in the test folds of cv", MIN_USED_ROWS
        )
        return splits

    @property
    def tested(self) -> Indices:
        """The rows that some split tests."""
        return np.flatnonzero(self._last_tests(self.splits) >= 0)

    def in_order(self) -> "FoldPlan":
        """Return the plan with as many folds, but each of consecutive rows."""
        return replace(self, cv=KFold(len(self.splits)), is_consecutive=True, blocks=None)

    def _in_blocks(self) -> "FoldPlan":
        """Return the plan with short blocks of consecutive rows, dealt to the folds in turn."""
        folds, count = len(self.splits), len(self.clusters)
        blocks = (
            np.arange(count) * max(min(_MOST_BLOCKS, count // _FEWEST_IN_A_BLOCK), folds) // count
        )
        return replace(self, cv=PredefinedSplit(blocks % folds), is_consecutive=True, blocks=blocks)

    def sample(self, *, cross_fitted: bool) -> Sample:
        """Return the rows that the distribution is learnt from, each with its network's fold.

        If the black box is `cross_fitted`, those are the rows that some split tests.
        """
        call, rows, tests = self.call, self.call.rows, None
        if cross_fitted:
            rows, tests = self.tested, self._last_tests(self.splits)
        elif is_splitter(self.cv):
            tests = self._last_tests(self._given)
        return Sample(
            X=take_rows(call.X, rows),
            profile=call.profile,
            y=call.target[rows],
            weights=call.weights[rows],
            prediction=None if call.prediction is None else call.prediction[rows],
            folds=self._network_folds(rows, tests),
            groups=None if call.codes is None else call.codes[rows],
            censored=None if call.is_censored is None else call.is_censored[rows],
            clusters=None if self.blocks is None else self.blocks[rows, None],
            cross_fitted=cross_fitted,
            positions=rows,
        )

    def _shuffled(self) -> Splits:
        rows, count = self.call.rows, MEMBERS if self.cv is None else int(self.cv)
        if not 2 <= count <= self.cluster_count:
            raise ValueError(
                f"cv must be from 2 to the number of "
                f"{'rows' if self.call.codes is None else 'groups'} ({self.cluster_count}), got "
                f"{self.cv!r}. Lower cv, or pass more data."
            )
        alone = self.call.codes is None and not self.duplicate_count
        splitter = (KFold if alone else GroupKFold)(count, shuffle=True, random_state=self.seed)
        pairs = splitter.split(rows, groups=None if alone else self.clusters[rows])
        return [(rows[train], rows[test]) for train, test in pairs]

    @cached_property
    def _given(self) -> Splits:
        """The splitter's own splits. It may name rows by position, so it sees them all."""
        call, positions = self.call, np.arange(len(self.clusters))
        pairs = check_cv(self.cv).split(indexable(call.X)[0], call.target, **self.split_params)
        splits = [
            (
                np.intersect1d(positions[train], call.rows),
                np.intersect1d(positions[test], call.rows),
            )
            for train, test in pairs
        ]
        return [(train, test) for train, test in splits if len(test)]

    @cached_property
    def _leaders(self) -> Indices:
        """For each row, the one row of its cluster that decides where the cluster goes."""
        # The first row would send most clusters to the first of some consecutive folds.
        order = np.random.default_rng(self.seed).permutation(self.call.rows)
        leader_of = np.zeros(self.clusters.max() + 1, np.intp)
        leader_of[self.clusters[order]] = order
        return leader_of[self.clusters]

    def _with_whole_clusters(self) -> Splits:
        rows, leaders = self.call.rows, self._leaders[self.call.rows]
        splits = [
            (rows[np.isin(leaders, train)], rows[np.isin(leaders, test)])
            for train, test in self._given
        ]
        moved = np.mean((self._last_tests(splits) != self._last_tests(self._given))[rows])
        if self.call.codes is not None and moved > _MOST_MOVED:
            raise ValueError(
                f"cv parts the rows of a group: {moved:.0%} of them would have to move to keep the "
                "groups whole. Pass a number or a splitter for groups as cv. Or give groups a "
                "first column that cv keeps whole, such as the week."
            )
        if not all(len(train) for train, _ in splits):
            raise ValueError(
                "A fold of cv has no rows to train on, once groups and repeated rows are kept "
                "whole. Pass a number as cv."
            )
        return [(train, test) for train, test in splits if len(test)]

    def _last_tests(self, splits: Splits) -> Indices:
        """Return the last split that tests each row, or -1."""
        tests = np.full(len(self.clusters), -1)
        for split, (_, test) in enumerate(splits):
            tests[test] = split
        return tests

    def _network_folds(self, rows: Indices, tests: Indices | None) -> Indices:
        """Assign each row to the one network that does not train on it."""
        units, count = self.clusters[rows], 0 if tests is None else len(np.unique(tests[rows]))
        leaders = self._leaders[rows]
        if is_splitter(self.cv) and count < 2:
            # One split gives nothing to follow, but may be a cut in time.
            followed = rows.searchsorted(leaders) * MEMBERS // len(rows)
        elif tests is not None and (
            is_splitter(self.cv) or (count >= MEMBERS and not self.is_stated)
        ):
            # Validating on another copy's errors comes closest to serving the refitted model.
            followed = tests[leaders]
        else:
            followed = units
        units = followed if np.ptp(followed) else units
        splitter = GroupKFold(
            min(MEMBERS, len(np.unique(units))), shuffle=True, random_state=self.seed
        )
        splits = [(rows[train], rows[test]) for train, test in splitter.split(rows, groups=units)]
        return self._last_tests(splits)[rows]
