"""What ChePANRegressor shares with the baselines: its parameters, `fit`, and its conventions."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._blackbox import black_box, fittedness, routing
from .._blackbox.copies import served_copy
from .._blackbox.nesting import unfreeze
from .._blackbox.sources import Learnt, Precomputed, source_of
from .._fit.objectives import Objective
from .._fit.out_of_fold import OutOfFold
from .._fit.stages import learn
from .._inputs.rows import take_rows
from .._inputs.settings import Settings
from .._inputs.types import UNBOUNDED, Seed, Table
from .._learnt import LearntRegressor
from .._network.task import warn_unless_converged
from .._sample.fit_call import FitCall, FitSummary
from .._sample.fit_rows import FitRows
from .._saving.formats import SavedEstimator
from .._structure.folds import FoldPlan
from .._structure.stated import Stated
from .._table.columns import column_name
from .._table.familiar import Familiar
from .._table.schema import column_labels, describe
from .._totals.learning import learn_copula
from .record import FitRecord
from .serving import ServingRegressor
from .since_fit import SinceFit


@dataclass(eq=False, repr=False)
class DistributionRegressor(ServingRegressor, ABC):
    """A point model with a learnt distribution around it. Subclasses choose the `Objective`."""

    __metadata_request__fit: ClassVar = {"censored": True, "groups": True, "y_pred": True}
    __metadata_request__predict: ClassVar = {"quantiles": True, "y_pred": True, "return_std": True}
    __metadata_request__score: ClassVar = {"censored": True, "y_pred": True}

    estimator: Any = None
    _: KW_ONLY
    time: Any = "auto"
    entities: Any = "auto"
    seen: bool | str = "auto"
    cv: Any = 5
    drop_outliers: bool = True
    feature_transformer: Any = None
    hidden_layer_sizes: tuple[int, ...] = (64, 64)
    learning_rate_init: float = 0.01
    max_iter: int = 10_000
    device: str = "cpu"
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0

    @abstractmethod
    def _objective(self) -> Objective:
        """Check the subclass's own parameters, and return what they describe."""

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        y_pred: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Learn the distribution of the target around the estimator's predictions.

        Parameters
        ----------
        X : table of n rows
            Anything the estimator accepts. A fitted estimator may have been trained on these
            rows: copies of it then give the held-out predictions.
        y : array-like of shape (n,)
            Targets, or scikit-survival's structured array of events and times. There, no event
            at t means that the target is above t.
        sample_weight : array-like of shape (n,), default=None
            Row weights, for the network and for an unfitted estimator. Rows of zero weight are
            left out of both.
        groups : array-like of shape (n,) or (n, columns), default=None
            Labels of rows that belong together, such as one week's and one store's. ``fit`` learns
            how closely their errors move together, which :meth:`QuantileDistribution.sum` needs.
            The folds keep the first column's groups whole, and that column goes to ``cv`` and to
            an estimator that uses it. Groups turn off the search for repeated rows.
        y_pred : array-like of shape (n,), default=None
            Predictions for these rows, made without their targets, such as logged or out-of-bag
            ones. ``estimator="precomputed"`` needs them. They replace a fitted estimator's
            own, and are checked as those are, unless ``seen=False``.
        censored : array-like of bool of shape (n,), default=None
            True where the target is only known to be **at least** ``y``, as for a case that is
            still open. The distribution is then that of the true target, and later targets need
            the mask too.
        **params : dict
            Passed to an unfitted estimator's ``fit``, such as ``eval_set``.

        Returns
        -------
        self
            The fitted model. If ``fit`` fails, the model stays as it was.
        """
        self._fit(FitCall(X, y, sample_weight, groups, y_pred, params, censored))
        return self

    def _fit(self, call: FitCall) -> OutOfFold:
        """Fit, and return the held-out forecasts, which a `JointRegressor` joins."""
        from .._network.torch_state import check_device

        X = call.X
        objective, params_of_self = self._objective(), self.get_params(deep=False)
        settings = Settings.of(params_of_self, anchors_a_quantile=objective.anchors_a_quantile)
        schema, source, seed = describe(X), source_of(self), draw_seed(self.random_state)
        check_device(self.device)
        if not isinstance(self.seen, bool) and str(self.seen) != "auto":
            raise ValueError(f"seen must be True, False or 'auto', got {self.seen!r}.")
        self._keep_splits()
        call.check(settings.stated_bounds or UNBOUNDED)
        if call.is_censored is not None and call.is_censored[call.rows].all():
            raise ValueError(
                "Every row is censored, so nothing shows how large a target can be. censored is "
                "True where the target is only known to be at least y: is it the wrong way round?"
            )
        kept, target = call.kept, call.target[call.rows]
        stated = Stated.of(X, self.time, self.entities)
        plan = FoldPlan.of(call, self.cv, routing.split_params(self, call), seed, stated)
        familiar, summary = Familiar.of(kept), FitSummary.of(call)
        seen_rows = FitRows.of(kept, target)

        held_out = source.hold_out(plan)
        fit = learn(held_out, objective, settings)
        model = fit.out_of_fold.model
        warn_unless_converged(fit.histories)
        copula, record = learn_copula(fit, call.groups), FitRecord.of(params_of_self, held_out, fit)
        widening = {j for each, _ in model.new_cells(take_rows(kept, np.arange(1))) for j in each}
        key_columns = [column_name(plan.survey.table, j) for j in sorted(widening)]

        # Nothing above has changed what self has learnt, and nothing below can fail.
        for name in ("n_features_in_", "feature_names_in_", "_labels"):
            self.__dict__.pop(name, None)
        self.__dict__.update(schema)
        learnt = isinstance(source, Learnt)
        # A learnt prediction is strict about columns, as scikit-learn's regressors are.
        model.encoder.labels = None if learnt else column_labels(X)
        self._fit_summary = summary
        self.estimator_ = LearntRegressor.of(model, schema) if learnt else held_out.estimator
        self._overwrites, self._withheld = held_out.overwrites, held_out.withheld
        self._copy = served_copy(held_out.verdict.copy) if held_out.verdict else None
        self.cross_fitted_, self.n_duplicates_ = held_out.fitter is not None, plan.duplicate_count
        self.key_columns_, self.consecutive_folds_ = key_columns, held_out.plan.is_consecutive
        self._seen_rows, self._familiar = seen_rows, familiar
        history = fit.histories[0]
        self.loss_curve_, self.validation_loss_curve_ = history.training, history.validation
        self.n_iter_ = history.steps
        self.outliers_ = fit.out_of_fold.sample.outliers
        self._copula, self._record = copula, record
        self._model, self._since_fit = model, SinceFit()
        return fit.out_of_fold

    def _keep_splits(self) -> None:
        """Turn a generator of splits into a list, which can be reused, cloned and pickled."""
        if isinstance(self.cv, Iterator):
            self.cv = list(self.cv)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as in scikit-learn. Those of a fitted estimator cannot be changed.

        Parameters
        ----------
        **params : dict
            Parameter names and values.

        Returns
        -------
        self
            This model.
        """
        estimator = params.get("estimator", self.estimator)
        nested = {name: params[name] for name in params if name.startswith("estimator__")}
        if nested and fittedness.is_fitted(estimator):
            if changed := _changed(estimator, nested):
                raise ValueError(
                    f"Cannot set {changed}: the estimator is fitted, and is never changed. "
                    "Pass an unfitted estimator to tune it."
                )
            params = {name: value for name, value in params.items() if name not in nested}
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
        router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        if self.estimator is not None and source_of(self).trains:
            mapping = MethodMapping().add(caller="fit", callee="fit")
            router.add(estimator=self.estimator, method_mapping=mapping)
        return router

    def __sklearn_clone__(self) -> Self:
        twin, estimator = copy.copy(self), self.estimator
        twin.estimator = None
        cloned: Self = SavedEstimator.__sklearn_clone__(twin)
        if fittedness.is_fitted(estimator):
            # A plain clone would reset it, and a search would then retrain it.
            frozen = isinstance(estimator, FrozenEstimator)
            cloned.estimator = estimator if frozen else FrozenEstimator(estimator)
        else:
            cloned.estimator = black_box.unfitted_copy(estimator)
        return cloned

    def __getstate__(self) -> dict[str, Any]:
        self._keep_splits()
        if hasattr(self, "_since_fit"):
            self._since_fit = self._since_fit.settled()
        return super().__getstate__()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), unfreeze(self.estimator)
        # The checks' threshold is for R², and D² is much lower for the same predictions.
        tags.regressor_tags.poor_score = True
        tags.input_tags.allow_nan = True
        no_black_box = isinstance(source_of(self), Learnt | Precomputed)
        tags.input_tags.sparse = tags.input_tags.string = no_black_box
        if own := black_box.tags_of(inner):
            tags.input_tags = copy.copy(own.input_tags)
            # A fitted kernel model needs all its columns, which a search would otherwise cut.
            tags.input_tags.pairwise = False
            tags.target_tags.positive_only = own.target_tags.positive_only
        return tags


def _changed(estimator: Any, nested: dict[str, Any]) -> list[str]:
    """Return the names of the `estimator__*` parameters that differ from the model's own."""
    own: dict[str, Any] = {}
    for model in (estimator, unfreeze(estimator)):
        params = model.get_params() if hasattr(model, "get_params") else {}
        own |= {f"estimator__{name}": value for name, value in params.items()}
    return [
        name
        for name, value in nested.items()
        if name not in own
        or not (value is own[name] or joblib.hash(value) == joblib.hash(own[name]))
    ]


def draw_seed(random_state: Seed) -> int:
    """Return the one seed of a fit."""
    # With None, check_random_state would advance numpy's global generator.
    rng = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(rng.randint(2**31 - 1))
