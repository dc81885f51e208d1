"""The estimator for several targets."""

import copy
from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
from joblib import parallel_config
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ._blackbox import black_box, fittedness
from ._blackbox.nesting import layers_of, unfreeze
from ._conformal.intervals import guaranteed_intervals
from ._conformal.thresholds import Conformal
from ._estimator.base import DistributionRegressor, draw_seed
from ._estimator.serving import all_or_none
from ._fit.out_of_fold import OutOfFold
from ._inputs.checks import as_floats, check_coverage
from ._inputs.rows import index_of, spread_sample
from ._inputs.types import Floats, Table
from ._joint_distribution import JointDistribution
from ._one_target import OneTarget
from ._regressor import ChePANRegressor
from ._sample.fit_call import FitCall
from ._saving.formats import SavedEstimator
from ._totals.normal_scores import normal_scores
from ._totals.weighted import correlated

_SCORED_ROWS, _REGION_DRAWS = 10_000, 20_000
# A target that is all but constant shows no correlation.
_LEAST_RELIABILITY = 0.02


class JointRegressor(RegressorMixin, SavedEstimator):
    """One predictive distribution for several targets.

    It fits a :class:`ChePANRegressor` to each target, and joins them by a Gaussian copula, which
    is learnt from the levels of held-out targets.

    Parameters
    ----------
    estimator : ChePANRegressor or None, default=None
        The settings for every target. None means ``ChePANRegressor()``. Its black box may be
        unfitted, or fitted on all the targets. One that takes them all at once is trained once
        for each fold. Any other is trained on each target alone.

    Attributes
    ----------
    estimators_ : list of ChePANRegressor
        The model of each target.
    correlation_ : ndarray of shape (k, k)
        The copula's correlations.
    target_names_ : ndarray of shape (k,)
        The targets' names, if they came in a frame.
    n_features_in_ : int
        The number of columns in X, if it had columns.
    feature_names_in_ : ndarray of str
        The names of those columns, if they had names.

    See Also
    --------
    ChePANRegressor : The distribution of one target.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from skchepan import ChePANRegressor, JointRegressor
    >>> X, shared, own = np.random.default_rng(0).normal(size=(3, 600, 2))
    >>> Y = X + shared[:, :1] + own / 2
    >>> model = JointRegressor(ChePANRegressor(Ridge(), random_state=0)).fit(X, Y)
    >>> bool(model.correlation_[0, 1] > 0.7)
    True
    >>> model.predict_region(X[:5], 0.9).shape
    (5, 2, 2)
    """

    __metadata_request__fit: ClassVar = {"groups": True, "y_pred": True}
    __metadata_request__predict: ClassVar = {"y_pred": True}
    __metadata_request__score: ClassVar = {"y_pred": True}

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        y_pred: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Learn each target's distribution, and how their errors move together.

        Parameters
        ----------
        X : table of n rows
            Anything the black box accepts.
        y : array-like of shape (n, k)
            Targets, which may differ in kind, as a count and a price do.
        sample_weight, groups : array-like, default=None
            As in :meth:`ChePANRegressor.fit`.
        y_pred : array-like of shape (n, k), default=None
            Predictions that were made without these targets.
        **params : dict
            Passed to an unfitted black box's ``fit``.

        Returns
        -------
        self
            The fitted model. If ``fit`` fails, the model stays as it was.
        """
        if y is None:
            raise ValueError("This method requires y to be passed, but the target y is None.")
        targets = _columns(y, "y")
        names = list(y.columns) if hasattr(y, "columns") else None
        predictions = _columns(in_order_of(names, y_pred), "y_pred", len(targets))
        calls = [
            FitCall(X, target, sample_weight, groups, prediction, params)
            for target, prediction in zip(targets, predictions, strict=True)
        ]
        models, forecasts = self._fitted(calls, y if hasattr(y, "shape") else np.asarray(y))
        correlation = _correlation(forecasts)

        for name in "n_features_in_", "feature_names_in_", "target_names_":
            self.__dict__.pop(name, None)
            if hasattr(models[0], name):
                setattr(self, name, getattr(models[0], name))
        if names:
            self.target_names_ = np.array(names, object)
        self.estimators_, self.correlation_ = models, correlation
        return self

    def _fitted(self, calls: list[FitCall], Y: Any) -> tuple[list[Any], list[OutOfFold]]:
        """Return each target's model, and its held-out forecasts."""
        template = ChePANRegressor() if self.estimator is None else self.estimator
        if not isinstance(template, DistributionRegressor):
            raise TypeError(
                "estimator must be a ChePANRegressor around the black box, as in "
                f"JointRegressor(ChePANRegressor(box)), got {type(template).__name__}."
            )
        # With one seed, all targets have the same folds.
        template = clone(template).set_params(random_state=draw_seed(template.random_state))
        box, is_fitted = unfreeze(template.estimator), fittedness.is_fitted(template.estimator)
        tags, shared = black_box.tags_of(layers_of(box)[-1]), {"Y": Y}
        if is_fitted or (tags and tags.target_tags.multi_output):
            black_box.check_regressor(box)
            models = [clone(template) for _ in calls]
            for column, model in enumerate(models):
                model.estimator = OneTarget(box, column, is_fitted, shared)
            try:
                # Other processes could not share the black box's fits.
                with parallel_config(backend="threading"):
                    return models, list(map(DistributionRegressor._fit, models, calls))
            except ValueError:
                # A Pipeline may have a step that reads one target, whatever its last one takes.
                if is_fitted or len(layers_of(box)) == 1:
                    raise
            finally:
                shared.clear()
        models = [clone(template) for _ in calls]
        return models, list(map(DistributionRegressor._fit, models, calls))

    @property
    def _names(self) -> list[Any] | None:
        return self.target_names_.tolist() if hasattr(self, "target_names_") else None

    def _each(self, *tables: Any) -> Any:
        """Pair each target's model with its column of each table. A frame goes by its names."""
        check_is_fitted(self)
        names, count = self._names, len(self.estimators_)
        ordered = [in_order_of(names, each) for each in tables]
        return zip(self.estimators_, *(_columns(each, "y", count) for each in ordered), strict=True)

    def predict(self, X: Table, *, y_pred: ArrayLike | None = None) -> Floats:
        """Return the black box's own predictions.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        y_pred : array-like of shape (n, k), default=None
            The black box's predictions, so that it is not called.

        Returns
        -------
        ndarray of shape (n, k)
            The predictions.
        """
        return np.column_stack([model.predict(X, y_pred=own) for model, own in self._each(y_pred)])

    def predict_distribution(
        self, X: Table, *, y_pred: ArrayLike | None = None
    ) -> JointDistribution:
        """Return each row's joint distribution of the targets.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        y_pred : array-like of shape (n, k), default=None
            The black box's predictions, so that it is not called.

        Returns
        -------
        JointDistribution
            The n distributions.
        """
        marginals = [model.predict_distribution(X, y_pred=own) for model, own in self._each(y_pred)]
        return JointDistribution._of(marginals, self.correlation_, self._names)

    def predict_region(
        self, X: Table, coverage: float = 0.95, *, y_pred: ArrayLike | None = None
    ) -> Floats:
        """Return boxes that hold all targets at once, with a guarantee after :meth:`conformalize`.

        Every side is a central interval, and all have the same coverage.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        coverage : float, default=0.95
            The probability that a box holds all of its row's targets.
        y_pred : array-like of shape (n, k), default=None
            The black box's predictions, so that it is not called.

        Returns
        -------
        ndarray of shape (n, k, 2)
            Each target's lower and upper end.
        """
        return np.stack(self._sides(X, coverage, [own for _, own in self._each(y_pred)]), axis=1)

    def _sides(self, X: Table, coverage: float, predictions: list[Any]) -> list[Floats]:
        coverage, pairs = (
            check_coverage(coverage),
            list(zip(self.estimators_, predictions, strict=True)),
        )
        if all(model._since_fit.region for model, _ in pairs):
            return [
                guaranteed_intervals(
                    model._served,
                    X,
                    model._point(X, own),
                    model._since_fit.region,
                    coverage,
                    "both",
                    None,
                )
                for model, own in pairs
            ]
        normals = np.random.default_rng(0).normal(size=(_REGION_DRAWS, len(pairs)))
        reach = np.quantile(np.abs(correlated(normals, self.correlation_)).max(axis=1), coverage)
        return [
            model.predict_quantiles(X, ndtr([-reach, reach]), y_pred=own) for model, own in pairs
        ]

    def conformalize(
        self, X_cal: Table, y_cal: ArrayLike, *, y_pred: ArrayLike | None = None
    ) -> Self:
        """Give :meth:`predict_region`, and each target's intervals, the split-conformal guarantee.

        Parameters
        ----------
        X_cal : table of n rows
            Rows that neither the black box nor ``fit`` has seen.
        y_cal : array-like of shape (n, k)
            Their targets.
        y_pred : array-like of shape (n, k), default=None
            The black box's predictions, so that it is not called.

        Returns
        -------
        self
            This model. If the call fails, it stays as it was.
        """
        columns = list(self._each(y_cal, y_pred))
        with all_or_none(self.estimators_):
            self._guarantee_the_region(
                [model._conformalize(X_cal, y, None, own, None) for model, y, own in columns]
            )
        return self

    def _guarantee_the_region(self, scores: list[Floats]) -> None:
        """A box holds a row from the step at which its last side does. Steps are alike for all."""
        worst = np.max(scores, axis=0)
        for model in self.estimators_:
            region = Conformal.of(model._since_fit.conformal.limits, worst, None, None, None)
            model._since_fit = replace(model._since_fit, region=region)

    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        y_pred: ArrayLike | None = None,
    ) -> float:
        """Return the mean over the targets of :meth:`ChePANRegressor.score`.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        y : array-like of shape (n, k)
            Targets.
        sample_weight : array-like of shape (n,), default=None
            Row weights.
        y_pred : array-like of shape (n, k), default=None
            The black box's predictions, so that it is not called.

        Returns
        -------
        float
            1 is perfect, and 0 is no better than ignoring ``X``.
        """
        columns = self._each(y, y_pred)
        return float(
            np.mean(
                [model.score(X, own, sample_weight, y_pred=pred) for model, own, pred in columns]
            )
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own = get_tags(ChePANRegressor() if self.estimator is None else self.estimator)
        tags.input_tags, tags.regressor_tags.poor_score = copy.copy(own.input_tags), True
        tags.target_tags.single_output, tags.target_tags.multi_output = False, True
        return tags


def in_order_of(names: list[Any] | None, table: Any) -> Any:
    """Put a frame's columns in the order of the targets' names, if it has just those."""
    return table[names] if names and set(getattr(table, "columns", ())) == set(names) else table


def _columns(table: Any, name: str, count: int | None = None) -> list[Any]:
    """Return the columns of a table of targets or predictions, or None for each if it is None."""
    if table is None:
        return [None] * (count or 0)
    values = as_floats(table, name)
    if values.ndim != 2 or not values.shape[1] or values.shape[1] != (count or values.shape[1]):
        raise ValueError(
            f"{name} must have a column for each of {count or 'the'} targets, got shape "
            f"{values.shape}. For one target, use ChePANRegressor."
        )
    if index_of(table) is not None:
        return [table.iloc[:, j] for j in range(values.shape[1])]
    return list(np.asarray(table).T)


def _correlation(forecasts: list[OutOfFold]) -> Floats:
    """Return the correlations of the normal scores, on rows that every target has held out."""
    common = reduce(np.intersect1d, [each.sample.positions for each in forecasts])
    common = common[spread_sample(len(common), _SCORED_ROWS)]
    rows = [each.sample.positions.searchsorted(common) for each in forecasts]
    scores, reliabilities = map(np.array, zip(*map(normal_scores, forecasts, rows), strict=True))
    weights = forecasts[0].sample.weights[rows[0]]
    scores -= np.average(scores, axis=1, weights=weights, keepdims=True)
    covariance = scores * weights @ scores.T
    spreads = np.sqrt(np.diag(covariance) * reliabilities) + 1e-12
    found = (covariance / np.outer(spreads, spreads)).clip(-1, 1)
    is_telling = reliabilities > _LEAST_RELIABILITY
    found *= np.outer(is_telling, is_telling)
    np.fill_diagonal(found, 1)
    # The correction for ranges may have left a matrix that no distribution has.
    root = correlated(np.eye(len(found)), found)
    root /= np.linalg.norm(root, axis=0)
    return root.T @ root
