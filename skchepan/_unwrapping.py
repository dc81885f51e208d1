"""Finding the skchepan models inside any nesting of wrappers."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._blackbox.black_box import works_in_place
from ._blackbox.nesting import inner_of, is_search
from ._blackbox.routing import requests_groups
from ._conformal.strata import column_name, labels_to_serve, read_labels
from ._curves.target_map import TargetMap
from ._curves.target_transform import OneColumn, TargetTransform
from ._estimator.base import DistributionRegressor
from ._inputs.checks import as_floats, check_censored, check_predictions, check_target
from ._inputs.rows import copy_table, index_of
from ._inputs.types import Floats, Table
from ._joint import JointRegressor, in_order_of
from ._sample.fit_call import Y_PRED_SCALE
from ._structure.folds import is_splitter
from ._target.support import Support

# In typical errors. A limit beyond this was set by targets that the inverse transform cannot give.
_FAR_OUT = 1000.0
_UNREACHED_SHARE = 0.01
ONE_TARGET = (
    "Judge or draw one target at a time. Pass one column of y with its own model, as in "
    "model.estimators_[0], X, y[:, 0] for a MultiOutputRegressor or a JointRegressor."
)
_FALLING = (
    "The target transformer is decreasing, so a censored target becomes an upper limit, which is "
    "not supported. Use an increasing transform."
)
_MIRRORED = {"lower": "upper", "upper": "lower"}
_NO_TRANSFORM = TargetMap([], "float64", None, np.empty((2, 0)), np.empty((3, 0)))


class _KeptMap(NamedTuple):
    """A target map, with what it was built from."""

    support: Support
    transformers: tuple[Any, ...]
    target_map: TargetMap


#: Each inner model's latest map. It is kept apart from the model, so that it is never saved.
_TARGET_MAPS: WeakKeyDictionary[Any, _KeptMap] = WeakKeyDictionary()


def _target_map(regressor: Any, transformers: tuple[Any, ...]) -> TargetMap:
    """Probe each transformer, from the innermost outwards, around the targets that it met."""
    model, summary = regressor._served, regressor._fit_summary
    steps: list[TargetTransform] = []
    typical, extremes = np.array([model.centre]), summary.extremes
    for transformer in reversed(transformers):
        if steps:
            typical = steps[0].inverse(typical)
            extremes = None if extremes is None else np.sort(steps[0].inverse(extremes))
        steps.insert(0, TargetTransform.of(transformer, float(typical[0]), extremes))
    plain = TargetMap(steps, summary.dtype, model.grid, model.support.originals, np.empty((3, 0)))
    if summary.censored and plain.sign < 0:
        raise ValueError(_FALLING)
    return plain.with_exact(model.support.exact_values())


@dataclass
class Unwrapped:
    """One innermost model, and the way to it."""

    model: Any
    #: X as that model gets it, and as the user gave it.
    X: Table
    outer_X: Table
    #: The target transformers, outermost first.
    transformers: tuple[Any, ...] = ()
    #: The model's position among several targets and their number, or None if there is one.
    column: tuple[int, int] | None = None
    #: What joins the several targets, if anything.
    joint: JointRegressor | None = None

    @property
    def map(self) -> TargetMap:
        """The way from the user's target to this model's."""
        if not self.transformers:
            return _NO_TRANSFORM
        # Building it probes the transformers, which takes longer than predicting a row.
        support, kept = self.model._served.support, _TARGET_MAPS.get(self.model)
        if not (kept and kept.support is support and kept.transformers == self.transformers):
            built = _target_map(self.model, self.transformers)
            kept = _TARGET_MAPS[self.model] = _KeptMap(support, self.transformers, built)
        return kept.target_map

    @property
    def rising(self) -> bool:
        """Whether a larger inner target is a larger outer one."""
        return self.map.sign > 0

    def quantiles(self, levels: Floats, y_pred: Any) -> Floats:
        """Return the model's quantiles on the user's scale."""
        inner_levels, point = levels if self.rising else 1 - levels, self.predictions(y_pred)
        return self.outer_scale(self.model.predict_quantiles(self.X, inner_levels, y_pred=point))

    def intervals(self, coverage: Any, side: str, strata: Any, y_pred: Any) -> Floats:
        """Return the model's intervals on the user's scale."""
        ends = self.model.predict_interval(
            self.X,
            coverage,
            side=side if self.rising else _MIRRORED.get(side, side),
            strata=self._labels_to_serve(strata),
            y_pred=self.predictions(y_pred),
        )
        return self.outer_interval(ends)

    def outer_scale(self, quantiles: Floats) -> Floats:
        """Carry the model's quantiles to the user's scale."""
        return self.map.inverse(quantiles) if self.transformers else quantiles

    def outer_interval(self, ends: Floats) -> Floats:
        """Carry the model's intervals to the user's scale. A cap does not close an open end."""
        if ends.ndim == 3:
            return np.stack([self.outer_interval(each.T) for each in ends.T], axis=2)
        result, capped = self.outer_scale(ends), np.zeros(2, bool)
        for step in self.map.steps:
            capped = capped[:: step.sign] | step.capped
        model = self.model._model
        is_open = capped & (np.abs(ends - model.centre) > _FAR_OUT * model.scale)
        result = np.where(is_open, self.map.sign * np.copysign(np.inf, ends - model.centre), result)
        return result if self.rising else result[:, ::-1]

    def predictions(self, y_pred: Any) -> Floats | None:
        """Return this model's own predictions, if the user has brought any."""
        if y_pred is None:
            return None
        point = check_predictions(self.own(y_pred, "y_pred"), self.outer_X)
        if (reliability := self.model._fit_summary.reliability) is not None:
            given, means = reliability
            if np.abs(self.map.transform(given) - means).sum() < np.abs(given - means).sum() / 2:
                raise ValueError(
                    "fit had y_pred on the scale of the original target, so the model is wrong. "
                    f"{Y_PRED_SCALE} Fit the model again."
                )
        return self._inner_scale(point, "y_pred")

    def unseen_predictions(self, y: Any) -> Floats | None:
        """Return a copy's predictions on the user's scale, if the black box has seen these rows."""
        if self.model._copy is None:
            return None
        target = self._inner_scale(check_target(self.own(y, "y")), "y")
        found = self.model._unseen_predictions(self.X, target)
        if found is None:
            return None
        point = self.outer_scale(found.astype(np.float64))
        # It stands in for `y_pred`, which has a column for each target.
        return point if self.column is None else np.tile(point[:, None], self.column[1])

    def update(self, y: Any, delay: int, y_pred: Any, censored: Any) -> None:
        """Update the model with the user's targets."""
        target = self._inner_scale(self._observed(y), "y")
        self.model.update(
            self.X,
            target,
            delay=delay,
            y_pred=self.predictions(y_pred),
            censored=self._mask(censored),
        )

    def _labels_to_serve(self, strata: Any) -> Any:
        """Read the strata from the user's X, since a Pipeline may drop or encode their column."""
        conformal = self.model._since_fit.conformal
        return labels_to_serve(conformal.strata if conformal else None, strata, self.outer_X)

    def conformalize(self, y: Any, strata: Any, y_pred: Any, censored: Any) -> Floats:
        """Conformalize the model, and return its scores. It remembers the name of any strata."""
        labels = None if strata is None else read_labels(strata, self.outer_X)
        target = self._calibration_target(self._observed(y))
        point, mask = self.predictions(y_pred), self._mask(censored)
        scores: Floats = self.model._conformalize(self.X, target, labels, point, mask)
        if (name := column_name(strata)) is not None:
            self.model._remember_strata_column(name)
        return scores

    def _mask(self, censored: Any) -> Any:
        """Return the mask as an array, checked against the user's X. A step may drop its index."""
        if censored is None:
            return None
        mask = check_censored(censored, self.outer_X)
        if mask is not None and not self.rising:
            raise ValueError(_FALLING)
        return np.zeros(len(censored), bool) if mask is None else mask

    def own(self, values: Any, name: str) -> Any:
        """Return this model's column of the targets or the predictions."""
        if self.column is None:
            return values
        position, count = self.column
        values = in_order_of(self.joint._names, values) if self.joint else values
        table = as_floats(values, name)
        if table.ndim != 2 or table.shape[1] != count:
            raise ValueError(
                f"{name} must have one column for each of {count} targets, got shape {table.shape}."
            )
        return table[:, position] if index_of(values) is None else values.iloc[:, position]

    def _observed(self, y: Any) -> Floats:
        """Return this model's share of the user's targets, and learn its exact values from them."""
        y = check_target(self.own(y, "y"))
        if self.transformers:
            self.model._remember_originals(self.map.learn(y))
        return self.map.snapped(y)

    def _inner_scale(self, values: Floats, name: str) -> Floats:
        if not self.transformers:
            return values
        result = self.map.forward(values)
        if not np.isfinite(result).all():
            raise ValueError(
                f"The target transformer gives NaN or infinity for some of {name}, such as "
                f"{values[~np.isfinite(result)][0]:g}. Drop the rows outside its domain."
            )
        # A value that only rounding puts past a bound lies on it.
        held = result.clip(*self.model._served.bounds)
        return np.where(
            np.isclose(result, held, 4 * np.finfo(self.map.dtype).eps, 1e-300), held, result
        )

    def _calibration_target(self, y: Floats) -> Floats:
        """Return inner targets. One that no interval can reach is put far out, to be a miss."""
        target, model = self._inner_scale(y, "y"), self.model._served
        limits = np.array(self.map.limits)
        reach = np.where(np.isinf(limits), limits, self.map.sign * self.map.inverse(limits))
        rising = self.map.sign * y
        side = np.select([rising < reach[0], rising > reach[1]], [-1.0, 1.0], 0.0)
        far_out = target + side * _FAR_OUT**2 * model.scale
        held = far_out.clip(*model.bounds)
        if (share := np.mean((side != 0) & (held != far_out))) > _UNREACHED_SHARE:
            raise ValueError(
                f"{share:.1%} of y lie beyond what the inverse of the target transformer gives, so "
                "no interval can hold them, and the guarantee would fail. Use a transform that "
                "neither clips nor levels off, such as log."
            )
        return np.where(side == 0, target, held)


def unwrap(model: Any, X: Table) -> list[Unwrapped]:
    """Return the innermost model of each target. X may be None, if only the models are needed."""
    return _descend(Unwrapped(model, X, X))


def unwrap_one(model: Any, X: Table) -> Unwrapped:
    """Return the innermost model, where several targets would make no sense."""
    inner = unwrap(model, X)[0]
    if inner.column is not None:
        raise ValueError(ONE_TARGET)
    return inner


def _descend(at: Unwrapped) -> list[Unwrapped]:
    model = at.model
    if isinstance(model, DistributionRegressor):
        check_is_fitted(model)
        return [at]
    if isinstance(model, MultiOutputRegressor | JointRegressor):
        check_is_fitted(model)
        at = replace(at, joint=model if isinstance(model, JointRegressor) else None)
        found, count = [], len(model.estimators_)
        for j, each in enumerate(model.estimators_):
            transformers = tuple(OneColumn(whole, j, count) for whole in at.transformers)
            found += _descend(replace(at, model=each, column=(j, count), transformers=transformers))
        return found
    if is_search(model):
        check_is_fitted(model, "best_estimator_", msg="Fit %(name)s with refit=True first.")
    elif isinstance(model, Pipeline):
        check_is_fitted(model)
        at = at if at.X is None else replace(at, X=_through_steps(model, at.X))
    elif isinstance(model, TransformedTargetRegressor):
        check_is_fitted(model)
        at = replace(at, transformers=(*at.transformers, model.transformer_))
    if (inner := inner_of(model, fitted=True)) is None:
        raise TypeError(
            "model must be a skchepan regressor, or a Pipeline, search, TransformedTargetRegressor "
            f"or MultiOutputRegressor that ends in one, but it ends in {type(model).__name__}."
        )
    found = _descend(replace(at, model=inner))
    if is_search(model):
        _refuse_lost_groups(model, found[0].model)
    return found


def _through_steps(pipeline: Pipeline, X: Table) -> Table:
    X = copy_table(X) if works_in_place(pipeline) else X
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "transform"):  # A sampler has none: it acts in fit alone.
            X = step.transform(X)
    return X


def _refuse_lost_groups(search: Any, model: Any) -> None:
    lost = not (model._fit_summary.grouped or is_splitter(model.cv))
    # A black box that was fitted beforehand had no folds to mix them in.
    trained = model.cross_fitted_ or model._model.point_network
    if lost and trained and requests_groups(getattr(search, "cv", None)):
        raise ValueError(
            f"{type(search).__name__} kept the groups for its own splits, so the model's folds "
            "mixed them, and its intervals would be too narrow. Fit the search again with "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
