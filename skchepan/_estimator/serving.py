"""What a fitted regressor can be asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .._blackbox import black_box
from .._blackbox.cross_fitting import predict_where_possible
from .._blackbox.own_rows import has_plainly_seen
from .._blackbox.predictions import NEEDS_Y_PRED, checked_predictions
from .._blackbox.seen import Comparison
from .._blackbox.sources import source_of
from .._conformal.intervals import (
    check_side,
    conformal_scores,
    guaranteed_intervals,
    lone_extremes,
    plain_intervals,
)
from .._conformal.nested import NestedLimits
from .._conformal.strata import column_name, labels_to_serve, read_labels
from .._conformal.thresholds import Conformal
from .._distribution import QuantileDistribution
from .._inputs.checks import (
    check_censored,
    check_count,
    check_coverages,
    check_levels,
    check_predictions,
    check_target,
    check_weights,
)
from .._inputs.outcomes import is_structured, read_outcomes
from .._inputs.rows import count_rows, without_columns
from .._inputs.types import Floats, Mask, Table
from .._model.model import Model
from .._sample.fit_call import FitSummary
from .._sample.fit_rows import FitRows
from .._saving.formats import SavedEstimator
from .._table.familiar import Familiar
from .._table.schema import arranged, interval_labels, labelled
from .._target.support import Support
from .._totals.copula import Copula
from .record import FitRecord
from .scoring import crps_skill, likelihood_skill
from .since_fit import SinceFit

_LEVEL_AFTER_FIT = 0.2


class ServingRegressor(RegressorMixin, SavedEstimator):
    """The methods that need a fitted model, and never torch."""

    estimator_: Any
    _since_fit: SinceFit
    _copula: Copula
    _fit_summary: FitSummary
    #: None in a model that an earlier release saved.
    _record: FitRecord | None
    #: What is known of the rows of `fit`.
    _seen_rows: FitRows
    #: What the columns held in `fit`, and whether the black box may change its input.
    _familiar: Familiar
    _overwrites: bool
    #: A copy of the user's fitted model, if that had seen the rows of `fit`.
    _copy: Any = None
    #: The stated columns that the black box does not take.
    _withheld: list[int]
    seen: bool | str

    @property
    def _served(self) -> Model:
        return self._since_fit.applied_to(self._model)

    def _point(self, X: Table, y_pred: Any) -> Floats | None:
        """Check X, and return its predictions, or None if the model learnt its own."""
        if not hasattr(self, "_model"):
            check_is_fitted(self)  # It builds every tag, which is slow beside one row's work.
        as_in_fit = self._arranged(X)
        if self._model.point_network:
            if y_pred is not None:
                raise ValueError(
                    "y_pred cannot be used with estimator='network', which makes its own "
                    "predictions. Drop it, or fit a model with estimator='precomputed'."
                )
            return None
        if y_pred is not None:
            return check_predictions(y_pred, X)
        if self.estimator_ is None:
            raise ValueError(NEEDS_Y_PRED)
        if self._withheld:
            return black_box.predict(self.estimator_, without_columns(as_in_fit, self._withheld))
        names = getattr(self, "feature_names_in_", None)
        return checked_predictions(
            self.estimator_, X, as_in_fit, self._familiar, names, overwrites=self._overwrites
        )

    def _admitting(self, y: Floats, censored: Mask | None) -> Support:
        support = self._served.support
        # A follow-up may end off the grid, or under the lower bound, where no target lies.
        telling = y if censored is None else y[~censored | (y > support.bounds[1])]
        return support.admitting(telling, self._model.bounds) if len(telling) else support

    def _censored(self, censored: ArrayLike | None, X: Table) -> Mask | None:
        return check_censored(censored, X, required=self._fit_summary.censored)

    def _share_of_fit(self, X: Table, y: Floats) -> float:
        rows = arranged(X, self._model.encoder.labels)
        return self._seen_rows.share_in(rows, y)

    def _refuse_rows_of_fit(self, X: Table, y: Floats, method: str) -> None:
        if share := self._share_of_fit(X, y):
            raise ValueError(
                f"About {share:.0%} of the rows passed to {method} were already seen in fit, so "
                "their errors say nothing of new rows. Pass rows that were kept out of fit."
            )

    def _for_the_black_box(self, X: Table) -> Table:
        return without_columns(self._arranged(X), self._withheld)

    def _refuse_rows_of_the_black_box(self, X: Table, y: Floats, point: Floats) -> None:
        # A black box that `fit` has trained knows only the rows of `fit`.
        if self.seen is False or source_of(self).trains:
            return
        if has_plainly_seen(self.estimator_, self._for_the_black_box(X), y, point):
            raise ValueError(
                "The estimator was trained on the rows passed to conformalize, so no guarantee "
                "holds on them. Pass rows that neither it nor fit has seen. If you know these to "
                "be new, say seen=False."
            )

    def _unseen_predictions(self, X: Table, y: Floats) -> Floats | None:
        """Return a copy's predictions, if the user's model has seen these rows as it had fit's."""
        if self._copy is None or self._share_of_fit(X, y):  # The copy has seen those too.
            return None
        own = self._point(X, None)
        assert own is not None
        other = predict_where_possible(self._copy, self._for_the_black_box(X), np.arange(len(y)))
        other = np.where(np.isnan(other), own, other)
        # It is known to have seen other rows, so weaker evidence will do.
        return other if Comparison.of(y, own, other).shows_seen(_LEVEL_AFTER_FIT) else None

    def _remember_originals(self, originals: Floats) -> None:
        """Record what exact values are on the user's scale, which only a wrapper can see."""
        support = replace(self._served.support, originals=originals)
        self._since_fit = replace(self._since_fit, support=support)

    def _remember_strata_column(self, name: Any) -> None:
        """Record that the strata are a column of the user's X, which a Pipeline may hide."""
        conformal = self._since_fit.conformal
        assert conformal is not None
        assert conformal.strata is not None
        named = replace(conformal, strata=replace(conformal.strata, column=name))
        self._since_fit = replace(self._since_fit, conformal=named)

    @property
    def statistic_(self) -> str | float | None:
        """The statistic in force: the stated one, or under "auto" either "mean" or None."""
        return self._model.anchor.name

    @property
    def bounds_(self) -> tuple[float | None, float | None]:
        """The bounds in force, stated or inferred, with None for an open end."""
        low, high = (None if np.isinf(end) else end for end in self._served.bounds)
        return low, high

    @property
    def point_masses_(self) -> Floats:
        """The values whose probabilities are learnt apart from the rest of the distribution."""
        return self._served.support.masses.copy()

    @property
    def grid_step_(self) -> float | None:
        """The step of the target's grid, or None if the distribution is continuous."""
        return grid.step if (grid := self._served.grid) else None

    @property
    def group_correlation_(self) -> float | Floats | None:
        """How closely the errors in a group move together, for each column of groups, or None."""
        return self._copula.correlation

    def predict(
        self,
        X: Table,
        quantiles: ArrayLike | None = None,
        *,
        y_pred: ArrayLike | None = None,
        return_std: bool = False,
    ) -> Any:
        """Return the estimator's own predictions, or quantiles if levels are given.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        quantiles : float or array-like of shape (k,), default=None
            Levels, as in :meth:`predict_quantiles`. A Pipeline passes this argument on.
        y_pred : array-like of shape (n,), default=None
            The estimator's predictions for these rows, so that it is not called. Required
            with ``estimator="precomputed"``.
        return_std : bool, default=False
            Also return each row's standard deviation. It cannot go with ``quantiles``.

        Returns
        -------
        prediction : ndarray of shape (n,) or (n, k)
            Exactly ``estimator_.predict(X)``, flattened, or ``y_pred``; or the quantiles.
        std : ndarray of shape (n,)
            That of :meth:`predict_distribution`. Only returned with ``return_std``.
        """
        if quantiles is not None and return_std:
            raise ValueError("Pass quantiles or return_std. For both, use predict_distribution.")
        if quantiles is not None:
            return self.predict_quantiles(X, check_levels(quantiles, "quantiles"), y_pred=y_pred)
        point = self._point(X, y_pred)
        prediction = self._model.learnt_prediction(X) if point is None else point
        if return_std:
            return prediction, self.predict_distribution(X, y_pred=point).std()
        return prediction

    def predict_quantiles(
        self, X: Table, taus: ArrayLike, *, as_frame: bool = False, y_pred: ArrayLike | None = None
    ) -> Any:
        """Return quantiles of the target.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        taus : float or array-like of shape (k,)
            Levels in [0, 1], in any order. 0 and 1 give the ends of the support, which may be
            infinite.
        as_frame : bool, default=False
            Return a pandas frame with the levels as columns, and the index of ``X``.
        y_pred : array-like of shape (n,), default=None
            The estimator's predictions for these rows, so that it is not called. Required
            with ``estimator="precomputed"``.

        Returns
        -------
        ndarray or DataFrame of shape (n, k)
            Float64 quantiles, in the order given.
        """
        levels, point = check_levels(taus), self._point(X, y_pred)
        quantiles = self._served.quantiles(X, point, levels)
        return labelled(quantiles, levels, X) if as_frame else quantiles

    def predict_interval(
        self,
        X: Table,
        coverage: float | ArrayLike = 0.95,
        *,
        side: str = "both",
        strata: ArrayLike | None = None,
        as_frame: bool = False,
        y_pred: ArrayLike | None = None,
    ) -> Any:
        """Return prediction intervals, with a guarantee after :meth:`conformalize`.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        coverage : float or array-like of shape (k,), default=0.95
            The probability that an interval holds its target, strictly between 0 and 1. The
            estimator is run once, however many there are.
        side : {"both", "lower", "upper"}, default="both"
            "both" gives a central interval. "upper" gives an upper limit, and the lower end is
            then the bound, or minus infinity. "lower" is the reverse.
        strata : array-like of shape (n,) or str, default=None
            Each row's stratum, or the name of that column of ``X``. Required if
            :meth:`conformalize` was given labels. A name given to it is remembered.
        as_frame : bool, default=False
            Return a pandas frame with columns "lower" and "upper", and the index of ``X``.
            Several coverages are their second level.
        y_pred : array-like of shape (n,), default=None
            The estimator's predictions for these rows, so that it is not called. Required
            with ``estimator="precomputed"``.

        Returns
        -------
        ndarray or DataFrame of shape (n, 2), or ndarray of shape (n, 2, k)
            Lower and upper ends.
        """
        coverages, point = check_coverages(coverage), self._point(X, y_pred)
        side, state = check_side(side), self._since_fit
        model, conformal = state.applied_to(self._model), state.conformal
        labels = labels_to_serve(conformal.strata if conformal else None, strata, X)
        if conformal is None:
            intervals = plain_intervals(model, X, point, coverages, side)
        else:
            parts = [
                guaranteed_intervals(model, X, point, conformal, each, side, labels)
                for each in coverages.tolist()
            ]
            intervals = np.stack(parts, axis=2)
        intervals = intervals if np.ndim(coverage) else intervals[..., 0]
        return labelled(intervals, interval_labels(coverage), X) if as_frame else intervals

    def predict_distribution(
        self, X: Table, *, y_pred: ArrayLike | None = None
    ) -> QuantileDistribution:
        """Return the whole predictive distribution of each row.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        y_pred : array-like of shape (n,), default=None
            The estimator's predictions for these rows, so that it is not called. Required
            with ``estimator="precomputed"``.

        Returns
        -------
        QuantileDistribution
            The n distributions.
        """
        point = self._point(X, y_pred)
        return self._since_fit.distribution(self._model, self._copula, X, point)

    def conformalize(
        self,
        X_cal: Table,
        y_cal: ArrayLike,
        *,
        strata: ArrayLike | None = None,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Give :meth:`predict_interval` the split-conformal guarantee.

        For new rows exchangeable with these, an interval then holds its target with at least
        the stated probability, however wrong the model is. That is so for any coverage that is
        chosen without looking at these rows. Only intervals change. Each call replaces the last,
        and builds on any :meth:`update`. ``fit`` and ``update`` clear it.

        A bound that ``fit`` inferred moves out to hold these targets, and a grid that they break is
        dropped. That holds in every method, and draws a warning.

        Parameters
        ----------
        X_cal : table of n rows
            Rows that neither the estimator nor ``fit`` has seen; others are refused where that is
            plain. Unless ``seen=False``, it may train five copies of the estimator to make sure.
            Coverage c needs at least c / (1 - c) rows.
        y_cal : array-like of shape (n,)
            Their targets.
        strata : array-like of shape (n,) or str, default=None
            One label per row, or the name of a column of ``X_cal``. The guarantee then holds
            within each stratum that has enough rows. The others are pooled, with a warning.
        y_pred : array-like of shape (n,), default=None
            The estimator's predictions for these rows, so that it is not called.
            Required with ``estimator="precomputed"``.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least its value. Required if ``fit`` had
            any such row. The guarantee is then for the true target, and cautious: an upper limit
            counts each censored row as a miss, so it is infinite if they are many.

        Returns
        -------
        self
            This model.

        See Also
        --------
        update : Follows drift, with no guarantee.

        References
        ----------
        Vovk, Gammerman and Shafer (2005). Algorithmic Learning in a Random World. Springer.
        """
        self._conformalize(X_cal, y_cal, strata, y_pred, censored)
        return self

    def _conformalize(
        self, X_cal: Table, y_cal: Any, strata: Any, y_pred: Any, censored: Any
    ) -> Floats:
        """Conformalize, and return the rows' lower and upper scores."""
        y_cal, censored = read_outcomes(y_cal, censored)
        y = check_target(y_cal, count_rows(X_cal))
        point = self._point(X_cal, y_pred)
        labels = None if strata is None else read_labels(strata, X_cal)
        is_censored = self._censored(censored, X_cal)
        self._refuse_rows_of_fit(X_cal, y, "conformalize")
        if point is not None:
            self._refuse_rows_of_the_black_box(X_cal, y, point)
        state = replace(self._since_fit, support=self._admitting(y, is_censored))
        model = state.applied_to(self._model)
        limits = NestedLimits.for_errors_of(model.scale)
        least = y if is_censored is None else np.where(is_censored, y.clip(model.bounds[0]), y)
        scores = conformal_scores(model, X_cal, point, limits, least)
        # A new target may pass a bound that has moved, and so one that moved it counts as a miss.
        scores[lone_extremes(y, self._served.bounds, model.bounds)] = np.inf
        conformal = Conformal.of(limits, scores, is_censored, labels, column_name(strata))
        self._since_fit = state.conformalized(conformal, self._model, X_cal, point, y, is_censored)
        return scores

    def update(
        self,
        X: Table,
        y: ArrayLike,
        *,
        delay: int = 0,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Follow drift, by learning from the outcomes of rows that the model has served.

        The distributions move and stretch, so that quantiles, intervals and densities still
        agree. :meth:`predict` never changes, so they may leave it: a stale model is biased.
        Coverage is then tracked, not guaranteed. This ends the guarantee of :meth:`conformalize`,
        but starts from the width that it found. ``fit`` clears this. An inferred bound or grid
        gives way as in :meth:`conformalize`.

        Parameters
        ----------
        X : table of n rows
            One row or many, oldest first, that neither ``fit`` nor ``update`` has seen. Pass rows
            that were served together in one call, since they may share a shock. A first batch,
            or one of over twice the recent size, is taken as a backlog and replayed in order.
        y : array-like of shape (n,)
            Their targets.
        delay : int, default=0
            For outcomes that come late: about how many other rows ``update`` has been given
            since these were predicted. If it is left at 0, intervals are sized for outcomes
            that come at once, and may be too narrow.
        y_pred : array-like of shape (n,), default=None
            The estimator's predictions for these rows, so that it is not called. Required
            with ``estimator="precomputed"``.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least its value. Required if ``fit`` had
            any such row.

        Returns
        -------
        self
            This model. If ``update`` fails, it stays as it was.
        """
        delay, (y, censored) = check_count(delay, "delay", least=0), read_outcomes(y, censored)
        point, target = self._point(X, y_pred), check_target(y, count_rows(X))
        is_censored = self._censored(censored, X)
        self._refuse_rows_of_fit(X, target, "update")
        state = replace(self._since_fit, support=self._admitting(target, is_censored))
        self._since_fit = state.updated(self._model, X, point, target, is_censored, delay)
        return self

    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> float:
        """Return 1 - CRPS / CRPS of the marginal distribution of ``y``.

        This is a D² score, not R². R² depends on the estimator alone, so every ``degree`` would
        tie in a search. In a search over a fitted estimator's own rows, a copy that has not seen
        the test fold is scored in its place. The rows of ``fit`` itself score too well, as usual.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        y : array-like of shape (n,)
            Targets.
        sample_weight : array-like of shape (n,), default=None
            Row weights.
        y_pred : array-like of shape (n,), default=None
            The estimator's predictions for these rows, so that it is not called. Required
            with ``estimator="precomputed"``.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be at least its value. Required if ``fit`` had
            any such row. If either has any, the score is 1 - the ratio of the censored
            likelihoods.

        Returns
        -------
        float
            1 is perfect, and 0 is no better than ignoring ``X``. A constant ``y`` scores 0.
        """
        is_past_the_time, (y, censored) = is_structured(y), read_outcomes(y, censored)
        target = check_target(y, count_rows(X))
        if is_past_the_time and (grid := self._served.grid):
            target = np.where(
                np.asarray(censored), grid.values(np.ceil(grid.positions(target))), target
            )
        weights = check_weights(sample_weight, len(target))
        y_pred = self._unseen_predictions(X, target) if y_pred is None else y_pred
        is_censored, rows = self._censored(censored, X), self.predict_distribution(X, y_pred=y_pred)
        if is_censored is None and not self._fit_summary.censored:
            return crps_skill(rows, target, weights)
        return likelihood_skill(rows, target, np.asarray(censored, bool), weights)


@contextmanager
def all_or_none(models: list[Any]) -> Iterator[None]:
    """If one of several models fails, undo what the earlier ones have learnt."""
    before = [model._since_fit for model in models]
    try:
        yield
    except BaseException:
        for model, state in zip(models, before, strict=True):
            model._since_fit = state
        raise
