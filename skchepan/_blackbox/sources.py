"""Where predictions come from: a black box, trained or fitted, a learnt network, or the caller."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.ensemble import HistGradientBoostingRegressor

from .._inputs.rows import copy_rows, copy_table, spread_sample
from .._inputs.types import Floats
from .._inputs.warning_classes import RowOrderWarning, warn
from .._sample.sample import Sample
from .._structure.folds import FoldPlan
from .._table.schema import check_table
from . import black_box, copies, fittedness, routing
from .cross_fitting import CrossFitter
from .nesting import unfreeze
from .predictions import NEEDS_Y_PRED
from .seen import EXACT, Evidence, errs_like_its_copies, points_away

_WATCHED_ROWS = 2000
# On so many rows, one fold of copies gives much the same ratio of errors as all of them.
_DECISIVE_ROWS = 2000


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
    #: One of those copies, if the user's own model had seen the rows.
    copy: Any = None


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

    def _fitter(
        self, estimator: Any, plan: FoldPlan, params: dict[str, Any], routed: bool
    ) -> CrossFitter:
        wrapper = self.wrapper
        return CrossFitter(estimator, plan.call, params, routed, wrapper.n_jobs, wrapper.verbose)


class CrossFitted(Source):
    """An unfitted black box, or None for the default one."""

    trains = True

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        call, wrapper, estimator = plan.call, self.wrapper, self.wrapper.estimator
        if estimator is None:
            estimator = HistGradientBoostingRegressor(random_state=plan.seed)
        black_box.check_regressor(estimator)
        if call.prediction is not None:
            raise ValueError(
                "fit got y_pred, but the estimator is unfitted, and makes its own predictions by "
                "cross-fitting. Pass the fitted model, or estimator='precomputed', or drop y_pred."
            )
        black_box.check_trainable(estimator, call.X, call.target)
        params = routing.fit_params(wrapper, estimator, call)
        routing.refuse_arguments_that_predict_needs(estimator, params, len(call.target))
        fitter = self._fitter(estimator, plan, params, get_config()["enable_metadata_routing"])
        _ = plan.splits  # A bad `cv` is refused before any fit.
        refitted = fitter.fit_all()
        plan = suited_to(refitted, plan)
        sample = _sample_of(plan, fitter.run(plan.splits, strict=True)[1])
        if copies.has_fitted_members(estimator):
            _refuse_if_seen(Evidence.of(refitted, sample.X, sample.y, sample.point), estimator)

        some = copy_rows(sample.X, spread_sample(len(sample.y), _WATCHED_ROWS))
        overwrites = black_box.predict_and_watch(refitted, some)[1]
        return HeldOut(sample, plan, refitted, overwrites, fitter)


def _sample_of(plan: FoldPlan, held_out: Floats) -> Sample:
    sample = plan.sample(cross_fitted=True)
    sample.prediction = held_out[sample.positions]
    return sample.take(np.flatnonzero(~np.isnan(sample.prediction)))


def suited_to(estimator: Any, plan: FoldPlan) -> FoldPlan:
    """Return a plan whose folds keep their neighbours, if a fitted model reads those."""
    _, test = plan.splits[0]
    if plan.is_consecutive or not black_box.reads_other_rows(estimator, plan.call.X, test):
        return plan
    if not plan.is_stated:
        return plan.in_order()
    warn(
        "The estimator reads neighbouring rows, as a step that makes lags does, and the folds of "
        "cv or groups part them. They are obeyed, but the intervals will be too wide. Leave both "
        "out, or make the lags beforehand.",
        RowOrderWarning,
    )
    return plan


def _refuse_if_seen(evidence: Evidence, estimator: Any, cause: str = "") -> None:
    if evidence.is_plain:
        cause = cause or "its settings cannot be read, or it holds members that are already fitted"
        raise ValueError(
            f"The estimator ({type(estimator).__name__}) was trained on these rows, so its errors "
            f"on them are too small. No copy can be trained in its place: {cause}. Pass rows that "
            "it has not seen, or an unfitted model like it, or pass y_pred with predictions that "
            "were made without these targets."
        )


class Fitted(Source):
    """A black box that is served as it is. If it has seen the rows, copies stand in for it."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        black_box.check_regressor(self.wrapper.estimator)
        estimator, sample = unfreeze(self.wrapper.estimator), self._whole_sample(plan)
        if sample.prediction is not None:
            # It is not called, so nothing shows that it leaves its input alone.
            return HeldOut(sample, plan, estimator, overwrites=True)
        given = copy_table(sample.X)
        if hasattr(given, "columns") and not black_box.works_in_place(estimator):
            # A black box is promised the very frame, so the network takes the copy.
            given, sample.X = sample.X, given
        with black_box.used_as_it_is(self.wrapper.estimator):
            prediction, overwrites = black_box.predict_and_watch(estimator, given)
        sample.prediction = prediction.astype(np.float64)
        as_it_is = HeldOut(sample, plan, estimator, overwrites)

        evidence = Evidence.of(estimator, sample.X, sample.y, sample.prediction)
        # Nearest neighbours hide their rows from a nudge, but say how many they had.
        counts = [getattr(part, "n_samples_fit_", None) for part in fittedness.parts_of(estimator)]
        if not (evidence.is_plain or evidence.calls_for_a_trial or len(sample.y) in counts):
            return as_it_is
        try:
            if (untrained := copies.untrained(estimator)) is not None:
                return self._tried(as_it_is, untrained, evidence)
        except Exception as error:  # Copies may fail in any way, and the rows may yet be new.
            _refuse_if_seen(evidence, estimator, f"one failed with {error!r}")
        _refuse_if_seen(evidence, estimator)
        evidence.warn_if_likely("The estimator, which cannot be copied,", "fit")
        return as_it_is

    def _tried(self, own: HeldOut, untrained: Any, evidence: Evidence) -> HeldOut:
        """Return the predictions of copies if they show that the rows were seen, or else `own`."""
        plan = suited_to(own.estimator, own.plan)
        params = routing.weights_and_groups(untrained, plan.call)
        fitter = self._fitter(untrained, plan, params, routed=False)
        # One large random fold can show that there is nothing to hide, and spare the other fits.
        is_random = not (plan.is_stated or plan.is_consecutive)
        one_first = is_random and len(plan.splits[0][1]) >= _DECISIVE_ROWS
        copy, held_out = fitter.run(plan.splits[:1] if one_first else plan.splits)
        if one_first:
            if _has_nothing_to_hide(own, _sample_of(plan, held_out)):
                return own
            _, other_folds = fitter.run(plan.splits[1:])
            held_out = np.where(np.isnan(held_out), other_folds, held_out)
        sample = _sample_of(plan, held_out)
        if _has_nothing_to_hide(own, sample):
            return own
        y, prediction = sample.y, _own_predictions(own, sample)
        suspected = evidence.is_plain or evidence.is_borne_out(y, prediction, sample.point)
        seen = suspected and not points_away(y, prediction, sample.point)
        if not seen and not _is_reproduced(own.sample, fitter, np.abs(y - sample.point).mean()):
            return own
        return HeldOut(sample, plan, own.estimator, own.overwrites, fitter, copy)


def _own_predictions(own: HeldOut, sample: Sample) -> Floats:
    """Return what the user's model predicts for the rows that its copies have predicted."""
    return own.sample.point[own.plan.call.rows.searchsorted(sample.positions)]


def _has_nothing_to_hide(own: HeldOut, sample: Sample) -> bool:
    return errs_like_its_copies(sample.y, _own_predictions(own, sample), sample.point)


def _is_reproduced(sample: Sample, fitter: CrossFitter, honest_error: float) -> bool:
    """Tell whether a copy that is fitted on these rows predicts the same, which is proof."""
    again = black_box.predict(fitter.fit_all(), copy_table(sample.X))
    return bool(np.abs(again - sample.point).mean() <= EXACT * honest_error)


class Precomputed(Source):
    """No black box: every call brings its predictions."""

    def hold_out(self, plan: FoldPlan) -> HeldOut:
        if plan.call.prediction is None:
            raise ValueError(NEEDS_Y_PRED)
        sample = self._whole_sample(plan)
        Evidence.of(None, sample.X, sample.y, sample.point).warn_if_likely("y_pred", "fit")
        return HeldOut(sample, plan)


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
        return HeldOut(self._whole_sample(plan), plan)


_NAMED: dict[str, type[Source]] = {"network": Learnt, "precomputed": Precomputed}


def source_of(wrapper: Any) -> Source:
    """Return the source that a regressor's `estimator` parameter names."""
    estimator = wrapper.estimator
    if isinstance(estimator, str) and estimator in _NAMED:
        return _NAMED[estimator](wrapper)
    return (Fitted if fittedness.is_fitted(estimator) else CrossFitted)(wrapper)
