"""What ChePANRegressor shares with the baselines: its parameters, `fit`, and its conventions."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._inputs.schema import describe
from .._inputs.types import Seed, Table
from .._learning.stages import learn
from .._learnt import LearntRegressor
from .._model.family import Family
from .._recalibration.state import Recalibration
from .._saving.estimator import SavedEstimator
from .._training.settings import Settings
from . import alarms, black_box
from .serving import ServingRegressor
from .sources import FitCall, Fitted, Learnt, source_of


class DistributionRegressor(ServingRegressor, ABC):
    """A point model with a learnt distribution around it. Subclasses choose the `Family`."""

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__predict: ClassVar = {"quantiles": True}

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
    def _family(self) -> Family:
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
        from .._training.torch_state import check_device

        family, settings, schema = self._family(), Settings.of(self), describe(X)
        check_device(self.device)
        source, seed = source_of(self), _draw_seed(self.random_state)
        call = FitCall(X, y, sample_weight, groups, params)
        call.check(family.bounds)

        estimator, sample = source.hold_out(call, seed)
        model, history = learn(sample, family, self.feature_transformer, settings, seed)
        if sample.prediction is not None:
            if isinstance(source, Fitted):
                alarms.check_unseen(model, sample.X, sample.y, sample.prediction, "fit")
            alarms.warn_if_anchor_is_wrong(family, sample.y, sample.prediction, sample.weights)
        alarms.warn_unless_converged(history)

        # Nothing above has changed self, and nothing below can fail.
        for name in ("n_features_in_", "feature_names_in_", "_labels"):
            self.__dict__.pop(name, None)
        self.__dict__.update(schema)
        self.estimator_ = LearntRegressor.of(model, schema) if estimator is None else estimator
        self.loss_curve_, self.validation_loss_curve_ = history.training, history.validation
        self.n_iter_ = history.steps
        self.grid_step_ = getattr(model, "grid_step", None)
        self._model, self._recalibration = model, Recalibration()
        return self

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
        if nested and black_box.is_fitted(params.get("estimator", self.estimator)):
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
        if source_of(self).trains:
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
        if not isinstance(self.estimator, FrozenEstimator) and black_box.is_fitted(self.estimator):
            twin.estimator = FrozenEstimator(self.estimator)
        cloned: Self = SavedEstimator.__sklearn_clone__(twin)
        return cloned

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), black_box.thaw(self.estimator)
        # The checks' threshold is for R², and D² is much lower for the same predictions.
        tags.regressor_tags.poor_score = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = tags.input_tags.string = isinstance(source_of(self), Learnt)
        if hasattr(inner, "__sklearn_tags__") and not isinstance(inner, type):
            tags.input_tags = copy.copy(get_tags(inner).input_tags)
            tags.target_tags.positive_only = get_tags(inner).target_tags.positive_only
        return tags


def _draw_seed(random_state: Seed) -> int:
    # With None, check_random_state would advance numpy's global generator.
    rng = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(rng.randint(2**31 - 1))
