"""What ChePANRegressor shares with the baselines: the scikit-learn estimator around a `Model`."""

import copy
import warnings
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted

from . import _black_box, _conformal, _evidence, _fitting, _schema
from ._checks import check_coverage, check_levels, check_target, check_weights, check_within
from ._distribution import QuantileDistribution
from ._frames import INTERVAL_LABELS, labelled
from ._learning import learn
from ._learnt import LearntRegressor
from ._model import Form, Model
from ._rows import count_rows, table_blocks, take_rows
from ._saving import SavedEstimator
from ._settings import History, Settings
from ._typing import Floats, Seed, Table
from .metrics import _marginal_crps

_ROW_BLOCK = 16_384


class DistributionRegressor(RegressorMixin, SavedEstimator, ABC):
    """A point model with a learnt distribution around it. Subclasses choose the `Form`."""

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__predict: ClassVar = {"quantiles": True}

    estimator_: Any
    #: The sorted scores of `conformalize`, or None.
    _conformal_scores: Floats | None

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = 5,
        feature_transformer: Any = None,
        hidden_layer_sizes: tuple[int, ...] = (64, 64),
        learning_rate_init: float = 0.01,
        max_iter: int = 10_000,
        device: str = "cpu",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.feature_transformer = feature_transformer
        self.hidden_layer_sizes = hidden_layer_sizes
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @abstractmethod
    def _form(self) -> Form:
        """Check the subclass's own parameters, and return what they describe."""

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Learn the distribution of the target around the estimator's predictions.

        Parameters
        ----------
        X : table of n rows
            Anything the estimator accepts. **With a fitted estimator, these must be rows that
            it was not trained on.**
        y : array-like of shape (n,)
            Targets.
        sample_weight : array-like of shape (n,), default=None
            Row weights, for the network and for an unfitted estimator. Rows of zero weight are
            left out of both.
        groups : array-like of shape (n,), default=None
            Labels of rows that belong together. They go to ``cv``, and early stopping keeps
            each group on one side.
        **params : dict
            Passed to an unfitted estimator's ``fit``, such as ``eval_set``.

        Returns
        -------
        self
            The fitted model. If ``fit`` fails, the model stays as it was.
        """
        form, settings, schema = self._form(), Settings.of(self), _schema.describe(X)
        if self.estimator is not None and not _fitting.is_network(self.estimator):
            _black_box.check_regressor(self.estimator)
        from ._training.loop import check_device

        check_device(self.device)
        # With None, check_random_state would advance numpy's global generator.
        rng = (
            np.random.RandomState()
            if self.random_state is None
            else check_random_state(self.random_state)
        )
        seed = int(rng.randint(2**31 - 1))

        black_box, sample = _fitting.held_out_sample(
            self, X, y, sample_weight, groups, params, form.bounds, seed
        )
        model, history = learn(sample, form, self.feature_transformer, settings, seed)
        if sample.prediction is not None:
            if not _fitting.is_trainable(self.estimator):
                _check_unseen(model, sample.X, sample.y, sample.prediction, "fit")
            _evidence.warn_if_anchor_is_wrong(form, sample.y, sample.prediction, sample.weights)
        _warn_unless_converged(history)

        # Nothing above has changed self, and nothing below can fail.
        for name in ("n_features_in_", "feature_names_in_", "_labels"):
            self.__dict__.pop(name, None)
        self.__dict__.update(schema)
        self.estimator_ = LearntRegressor.of(model, schema) if black_box is None else black_box
        self.loss_curve_, self.validation_loss_curve_ = history.training, history.validation
        self.n_iter_ = history.steps
        self._model, self._conformal_scores = model, None
        return self

    def predict(self, X: Table, quantiles: ArrayLike | None = None) -> Floats:
        """Return the estimator's own predictions, or quantiles if levels are given.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        quantiles : float or array-like of shape (k,), default=None
            Levels, as in :meth:`predict_quantiles`. A Pipeline passes this argument on.

        Returns
        -------
        ndarray of shape (n,) or (n, k)
            Exactly ``estimator_.predict(X)``, flattened, or the quantiles.
        """
        if quantiles is not None:
            return self.predict_quantiles(X, check_levels(quantiles, "quantiles"))
        point = self._point(X)
        return self._model.learnt_prediction(X) if point is None else point

    def predict_quantiles(self, X: Table, taus: ArrayLike, *, as_frame: bool = False) -> Any:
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

        Returns
        -------
        ndarray or DataFrame of shape (n, k)
            Float64 quantiles, in the order given.
        """
        levels, point = check_levels(taus), self._point(X)
        quantiles = self._model.quantiles(X, point, levels)
        return labelled(quantiles, levels, X) if as_frame else quantiles

    def predict_interval(self, X: Table, coverage: float = 0.95, *, as_frame: bool = False) -> Any:
        """Return central prediction intervals, with a guarantee after :meth:`conformalize`.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        coverage : float, default=0.95
            The probability that an interval holds its target, strictly between 0 and 1.
        as_frame : bool, default=False
            Return a pandas frame with columns "lower" and "upper", and the index of ``X``.

        Returns
        -------
        ndarray or DataFrame of shape (n, 2)
            Lower and upper ends.
        """
        coverage, point = check_coverage(coverage), self._point(X)
        model, scores = self._model, self._conformal_scores
        if scores is None:
            intervals = model.quantiles(X, point, np.array([1 - coverage, 1 + coverage]) / 2)
        else:
            step = _conformal.threshold(scores, coverage)
            intervals = np.empty((count_rows(X), 2))
            for rows, part in table_blocks(X, _ROW_BLOCK):
                quantiles = partial(model.quantiles, part, None if point is None else point[rows])
                intervals[rows] = _conformal.intervals(
                    quantiles, step, model.scale, model.form.bounds
                )
        return labelled(intervals, INTERVAL_LABELS, X) if as_frame else intervals

    def predict_distribution(self, X: Table) -> QuantileDistribution:
        """Return the whole predictive distribution of each row.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.

        Returns
        -------
        QuantileDistribution
            The n distributions.
        """
        point = self._point(X)
        return self._model.distribution(X, point)

    def conformalize(self, X_cal: Table, y_cal: ArrayLike) -> Self:
        """Give :meth:`predict_interval` the split-conformal guarantee, at every coverage.

        For new rows exchangeable with these, an interval then holds its target with at least
        the stated probability, however wrong the model is. No other method changes. Each call
        replaces the last, and ``fit`` clears it.

        Parameters
        ----------
        X_cal : table of n rows
            Rows that neither the estimator nor ``fit`` has seen. Coverage c needs at least
            c / (1 - c) of them.
        y_cal : array-like of shape (n,)
            Their targets.

        Returns
        -------
        self
            This model.
        """
        y = check_target(y_cal, count_rows(X_cal))
        point, model = self._point(X_cal), self._model
        y, scores = check_within(y, model.form.bounds), np.empty(len(y))
        for rows, part in table_blocks(X_cal, _ROW_BLOCK):
            quantiles = partial(model.quantiles, part, None if point is None else point[rows])
            scores[rows] = _conformal.scores(quantiles, y[rows], model.scale)
        # The check takes a moment, and is pointless unless the errors are smaller than expected.
        if point is not None and np.median(scores) < _conformal.SUSPICIOUS_MEDIAN:
            _check_unseen(model, X_cal, y, point.astype(np.float64), "conformalize")
        self._conformal_scores = np.sort(scores)
        return self

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return 1 - CRPS / CRPS of the marginal distribution of ``y``.

        This is a D² score, not R². R² depends on the estimator alone, so every ``degree`` would
        tie in a search.

        Parameters
        ----------
        X : table of n rows
            Rows with the columns seen in ``fit``.
        y : array-like of shape (n,)
            Targets.
        sample_weight : array-like of shape (n,), default=None
            Row weights.

        Returns
        -------
        float
            1 is perfect, and 0 is no better than ignoring ``X``. A constant ``y`` scores 0.
        """
        target = check_target(y, count_rows(X))
        weights = check_weights(sample_weight, len(target))
        crps = np.average(self.predict_distribution(X).crps(target), weights=weights)
        marginal = _marginal_crps(target, weights)
        return float(1 - crps / marginal) if marginal else 0.0

    def _point(self, X: Table) -> Floats | None:
        """Check X, and return the black box's predictions if there is a black box."""
        check_is_fitted(self)
        _schema.check_columns(self, X)
        return None if self._model.location else _black_box.predict(self.estimator_, X)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as in scikit-learn. Those of a fitted estimator cannot be set.

        Parameters
        ----------
        **params : dict
            Parameter names and values.

        Returns
        -------
        self
            This model.
        """
        nested = [name for name in params if name.startswith("estimator__")]
        if nested and _black_box.is_fitted(params.get("estimator", self.estimator)):
            raise ValueError(
                f"Cannot set {nested}: the estimator is fitted, and is never changed. "
                "Pass an unfitted estimator to tune it."
            )
        super().set_params(**params)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how ``fit`` routes metadata to the estimator and to ``cv``.

        Returns
        -------
        MetadataRouter
            The routing.
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if _fitting.is_trainable(self.estimator):
            router.add(
                splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
            )
            if self.estimator is not None:
                mapping = MethodMapping().add(caller="fit", callee="fit")
                router.add(estimator=self.estimator, method_mapping=mapping)
        return router

    def __sklearn_clone__(self) -> Self:
        # A plain clone would reset a fitted estimator, and a search would then retrain it.
        twin = copy.copy(self)
        if not isinstance(self.estimator, FrozenEstimator) and _black_box.is_fitted(self.estimator):
            twin.estimator = FrozenEstimator(self.estimator)
        cloned: Self = SavedEstimator.__sklearn_clone__(twin)
        return cloned

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), _black_box.thaw(self.estimator)
        # The checks' threshold is for R², and D² is much lower for the same predictions.
        tags.regressor_tags.poor_score = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = tags.input_tags.string = _fitting.is_network(inner)
        if hasattr(inner, "__sklearn_tags__") and not isinstance(inner, type):
            tags.input_tags = copy.copy(get_tags(inner).input_tags)
            tags.target_tags.positive_only = get_tags(inner).target_tags.positive_only
        return tags


def _check_unseen(model: Model, X: Table, y: Floats, prediction: Floats, method: str) -> None:
    rows = _evidence.checked_rows(len(y))
    features = model.encoder.transform(take_rows(X, rows), None)
    _evidence.warn_if_in_sample(features, y[rows], prediction[rows], method)


def _warn_unless_converged(history: History) -> None:
    if history.diverged:
        message = (
            "Training diverged, so the best earlier weights were kept. Lower learning_rate_init."
        )
    elif not history.converged:
        message = (
            f"Training stopped at max_iter={history.steps} steps, unconverged. Raise max_iter."
        )
    else:
        return
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
