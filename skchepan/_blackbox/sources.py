"""Where predictions come from: a black box, trained or fitted, a learnt network, or the caller."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config

from .._inputs.rows import copy_rows, copy_table, spread_sample, without_columns
from .._inputs.types import Floats, Table
from .._inputs.warning_classes import InSampleWarning, RowOrderWarning, warn
from .._sample.sample import Sample
from .._structure.folds import FoldPlan
from .._table.schema import check_table
from . import black_box, copies, fittedness, routing
from .cross_fitting import CrossFitter
from .default import default_black_box
from .nesting import unfreeze
from .outlying_groups import with_outlying_groups_placed
from .own_rows import Verdict, check_without_copies, tried_on_copies
from .own_spread import OwnSpread, offers_spread, spreads
from .predictions import NEEDS_Y_PRED
from .withheld import withheld_columns

_WATCHED_ROWS = 2000


@dataclass
class HeldOut:
    """What a source gives `fit`."""

    sample: Sample
    #: The plan that the sample follows.
    plan: FoldPlan
    #: The fitted black box, or None if there is none.
    estimator: Any = None
    #: Whether its `predict` may change the table that it is given.
    overwrites: bool = False
    #: What made the predictions, if copies of the black box did.
    fitter: CrossFitter | None = None
    #: What can copy a fitted model that has not seen the rows.
    copier: CrossFitter | None = None
    #: Whether the prediction is to be learnt.
    is_learnt: bool = False
    came_fitted: bool = False
    #: The stated columns that a fitted model does not take.
    withheld: list[int] = field(default_factory=list)
    #: Why a fitted model was taken to have seen the rows, or not.
    verdict: Verdict | None = None

    def own_spread(self) -> tuple[OwnSpread | None, Floats]:
        """Return what follows the black box's own uncertainty, if anything, and the rows' units."""
        sample, found = self.sample, None
        if offers_spread(self.estimator) and (self.fitter or self.plan.call.prediction is None):
            if self.fitter:
                stds = self.fitter.spreads[sample.positions]
            else:
                stds = spreads(self.estimator, without_columns(sample.X, self.withheld))
            found = OwnSpread.of(self.estimator, self.withheld, stds, sample.y - sample.point)
        return found, found.units_of(stds) if found else np.ones(len(sample.y))


@dataclass
class Source(ABC):
    """What the `estimator` parameter of `wrapper` stands for."""

    wrapper: Any
    #: Whether `fit` trains a black box.
    trains: ClassVar[bool] = False

    @abstractmethod
    def hold_out(self, plan: FoldPlan) -> HeldOut:
        """Return φ's sample, with the black box."""

    def _whole_sample(self, plan: FoldPlan) -> Sample:
        """Return every row, where nothing is cross-fitted and `cv` only guides the network."""
        plan.call.refuse_params()
        return plan.sample(cross_fitted=False)


class CrossFitted(Source):
    """An unfitted black box, or None for the default one."""

    trains = True

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        call, wrapper, estimator = plan.call, self.wrapper, self.wrapper.estimator
        if estimator is None:
            estimator = default_black_box(call.X, call.profile, plan.seed)
        black_box.check_regressor(estimator)
        if call.prediction is not None:
            raise ValueError(
                "fit got y_pred, but the estimator is unfitted, and makes its own predictions by "
                "cross-fitting. Pass the fitted model, or estimator='precomputed', or drop y_pred."
            )
        black_box.check_trainable(estimator, call.X, call.target)
        params = routing.fit_params(wrapper, estimator, call)
        routing.refuse_arguments_that_predict_needs(estimator, params, len(call.target))
        routed = get_config()["enable_metadata_routing"] and wrapper.estimator is not None
        fitter = CrossFitter(estimator, call, params, routed, wrapper.n_jobs, wrapper.verbose)
        _ = plan.splits  # A bad `cv` is refused before any fit.
        refitted = fitter.fit_all()
        plan = suited_to(refitted, plan, call.X)
        held_out = fitter.run(plan.splits, strict=True)[1]
        sample = with_outlying_groups_placed(_sample_of(plan, held_out), plan, refitted)
        rows = spread_sample(len(sample.y), _WATCHED_ROWS)
        served, overwrites = black_box.predict_and_watch(refitted, copy_rows(sample.X, rows))
        ignores_fit = np.array_equal(served, sample.point[rows])
        if wrapper.seen is not False and (ignores_fit or copies.has_fitted_members(estimator)):
            cause = "its fit method leaves it, or a member of it, as it was"
            check_without_copies(sample.X, sample.y, sample.point, _subject(estimator), cause)
        return HeldOut(sample, plan, refitted, overwrites, fitter)


def _sample_of(plan: FoldPlan, held_out: Floats) -> Sample:
    sample = plan.sample(cross_fitted=True)
    sample.prediction = held_out[sample.positions]
    return sample.take(np.flatnonzero(~np.isnan(sample.prediction)))


def suited_to(estimator: Any, plan: FoldPlan, X: Table) -> FoldPlan:
    """Return a plan whose folds keep their neighbours, if a fitted model reads those."""
    _, test = plan.splits[0]
    if plan.blocks is not None:  # Only the ends of a block would show it.
        test = plan.call.rows[::2]
    if not black_box.reads_other_rows(estimator, X, test):
        return plan
    if plan.is_consecutive or not plan.is_stated:
        return plan.in_order()
    warn(
        "The estimator reads neighbouring rows, as a step that makes lags does, and the folds of "
        "cv or groups part them. They are obeyed, but the intervals will be too wide. Leave both "
        "out, or make the lags beforehand.",
        RowOrderWarning,
    )
    return plan


def _subject(estimator: Any) -> str:
    return f"The estimator ({type(estimator).__name__})"


class Fitted(Source):
    """A black box that is served as it is. If it has seen the rows, copies stand in for it."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        black_box.check_regressor(self.wrapper.estimator)
        own, seen = self._as_it_is(plan), self.wrapper.seen
        if seen is False and not plan.survey.clock:
            return own
        sample, subject = own.sample, _subject(own.estimator)
        try:
            own.copier = fitter = self._copier(own)
            return own if seen is False else self._tried(own, fitter)
        except Exception as error:  # Copies may fail in any way, and the rows may yet be new.
            is_expected = isinstance(error, copies.NoCopyError | copies.UnderfitCopyError)
            cause, own.copier = str(error) if is_expected else f"one failed with {error!r}", None
            if seen is True or isinstance(error, copies.UnderfitCopyError):
                raise ValueError(
                    f"{subject} was trained on these rows, and no copy can stand in for it: "
                    f"{cause}. Pass rows that it has not seen, or an unfitted model like it."
                ) from error
        if seen is not False:
            own.verdict = check_without_copies(sample.X, sample.y, sample.point, subject, cause)
            if not is_expected:
                warn(
                    f"{subject} is taken not to have seen these rows, but no copy can show it: "
                    f"{cause}. If that is right, say seen=False.",
                    InSampleWarning,
                )
        return own

    def _as_it_is(self, plan: FoldPlan) -> HeldOut:
        estimator, sample = unfreeze(self.wrapper.estimator), self._whole_sample(plan)
        withheld = withheld_columns(estimator, sample.X, plan.survey.stated.positions)
        # If it is not called, nothing shows that it leaves its input alone.
        own = HeldOut(sample, plan, estimator, overwrites=True, came_fitted=True, withheld=withheld)
        if sample.prediction is None:
            given = copy_table(sample.X)
            if hasattr(given, "columns") and not black_box.works_in_place(estimator):
                # A black box is promised the very frame, so the network takes the copy.
                given, sample.X = sample.X, given
            with black_box.used_as_it_is(self.wrapper.estimator):
                prediction, own.overwrites = black_box.predict_and_watch(
                    estimator, without_columns(given, withheld)
                )
            sample.prediction = prediction.astype(np.float64)
        return own

    def _copier(self, own: HeldOut) -> CrossFitter:
        blank, call = copies.untrained(own.estimator), copy.copy(own.plan.call)
        call.X, params = (
            without_columns(call.X, own.withheld),
            routing.weights_and_groups(blank, call),
        )
        if call.is_censored is not None and isinstance(blank, copies.NativeXGBoost):
            params["censored"] = call.is_censored
        return CrossFitter(blank, call, params, False, self.wrapper.n_jobs, self.wrapper.verbose)

    def _tried(self, own: HeldOut, fitter: CrossFitter) -> HeldOut:
        """Return the predictions of copies if the rows were seen, or else `own`."""
        is_logged = own.plan.call.prediction is not None
        plan = own.plan if is_logged else suited_to(own.estimator, own.plan, fitter.call.X)
        predictions = np.zeros(len(plan.call.target))
        predictions[own.sample.positions] = own.sample.point
        verdict = tried_on_copies(fitter, plan, predictions, stated=self.wrapper.seen is True)
        if verdict.held_out is None:
            return replace(own, verdict=verdict)
        sample = with_outlying_groups_placed(
            _sample_of(plan, verdict.held_out), plan, own.estimator
        )
        return replace(own, sample=sample, plan=plan, fitter=fitter, verdict=verdict)


class Precomputed(Source):
    """No black box: every call brings its predictions."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        if plan.call.prediction is None:
            raise ValueError(NEEDS_Y_PRED)
        if self.wrapper.seen is True:
            raise ValueError(
                "seen=True needs a model to copy, and estimator='precomputed' has none. Pass the "
                "model, or predictions that were made without these targets."
            )
        own = HeldOut(sample := self._whole_sample(plan), plan)
        if self.wrapper.seen is not False:
            subject, cause = "The model behind y_pred", "only its predictions were given"
            own.verdict = check_without_copies(sample.X, sample.y, sample.point, subject, cause)
        return own


class Learnt(Source):
    """No black box: a second network learns the prediction."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        if plan.call.prediction is not None:
            raise ValueError(
                "fit got y_pred, but estimator='network' learns its own predictions. "
                "Use estimator='precomputed', or drop y_pred."
            )
        if self.wrapper.feature_transformer is None:
            check_table(plan.call.X)
        return HeldOut(self._whole_sample(plan), plan, is_learnt=True)


_NAMED: dict[str, type[Source]] = {"network": Learnt, "precomputed": Precomputed}


def source_of(wrapper: Any) -> Source:
    """Return the source that a regressor's `estimator` parameter names."""
    estimator = wrapper.estimator
    if isinstance(estimator, str) and estimator in _NAMED:
        return _NAMED[estimator](wrapper)
    return (Fitted if fittedness.is_fitted(estimator) else CrossFitted)(wrapper)
