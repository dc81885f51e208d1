"""Judging the anchor on the held-out rows: to choose it under "auto", or to state its cost."""

from dataclasses import replace

import numpy as np

from .._curves.scores import pinball
from .._inputs.rows import spread_sample
from .._inputs.types import Floats
from .._inputs.warning_classes import SetupWarning, warn
from .._model.anchors import Anchor, ChosenMeanAnchor, LevelAnchor, MeanAnchor
from .._model.model import Model
from .._sample.sample import Sample
from .._table.groups import standard_error
from .out_of_fold import OutOfFold

_SCORED_ROWS = 2000
_LEVELS = (np.arange(40) + 0.5) / 40
# "auto" keeps an anchor that raises CRPS by no more than this share.
_NEGLIGIBLE_COST = 0.01
# Rare values carry the mean if this share of the targets holds half the distance from the median.
_RARE_SHARE = 0.05
# There, the anchor's cost, or the black box's bias, must be so many standard errors.
_EVIDENCE = 2.0
# A stated anchor is warned of if it costs more than this, or its level is off by more than this.
_HARMLESS_COST, _HARMLESS_LEVEL_GAP = 0.15, 0.1


def choose_anchor(
    out_of_fold: OutOfFold, backtests: list[OutOfFold], *, censored: bool
) -> tuple[Anchor, str]:
    """Return the model's mean anchor if it costs next to nothing, or else none, and the reason."""
    if censored:  # The black box has most likely learnt the censored values.
        return Anchor(), "no mean can be tested on censored targets"
    model, sample = out_of_fold.model, out_of_fold.sample
    assert isinstance(model.anchor, MeanAnchor)
    inside = model.support.is_inside(sample.point, model.scale)
    # No mean lies past a bound, nor on it unless all its targets do.
    outside_errors = (sample.y - model.support.snapped(sample.point, model.scale))[~inside]
    if outside_errors.any() or not inside.any():
        return Anchor(), "some predictions lie on or past a bound"
    cost, error = anchor_cost(out_of_fold)
    reason, is_rare = f"the mean changes CRPS by {cost:+.1%}", _rare_values_carry_the_mean(sample)
    if cost > max(_NEGLIGIBLE_COST, is_rare * _EVIDENCE * error):
        return Anchor(), reason
    if is_rare and _is_biased(sample):
        return Anchor(), "the predictions add up to the wrong amount"
    # A backtest's rows share their errors, so there the cost must also be sure.
    for cost, error in map(anchor_cost, backtests):
        if cost > max(_NEGLIGIBLE_COST, _EVIDENCE * error):
            return Anchor(), f"the mean changes CRPS by {cost:+.1%} in backtests"
    ends = np.array([sample.point[inside].min(), sample.point[inside].max()])
    margins = np.nan_to_num(np.abs(ends - model.bounds) / 2, posinf=0).tolist()
    return ChosenMeanAnchor(model.anchor.bending, (margins[0], margins[1])), reason


def anchor_cost(out_of_fold: OutOfFold) -> tuple[float, float]:
    """Return the share by which the anchor raises CRPS, and the standard error of that."""
    sample, losses = out_of_fold.sample, []
    rows = spread_sample(len(sample.y), _SCORED_ROWS)
    weights = sample.weights[rows] / out_of_fold.units[rows]
    for anchor in out_of_fold.model.anchor, Anchor():
        anchored = replace(out_of_fold, model=replace(out_of_fold.model, anchor=anchor))
        quantiles = anchored.forecast(rows).simplified().quantiles(_LEVELS)
        losses.append(weights * pinball(sample.y[rows], quantiles, _LEVELS).sum(axis=1))
    held, free = losses
    if not free.sum():
        return 0.0, 0.0
    ratio = held.sum() / free.sum()
    clusters = None if sample.clusters is None else sample.clusters[rows]
    error = standard_error(held - ratio * free, np.ones(len(rows)), clusters) / free.mean()
    return float(ratio - 1), float(error)


def _rare_values_carry_the_mean(sample: Sample) -> bool:
    distances = np.sort(sample.weights * np.abs(sample.y - np.median(sample.y)))
    return bool(
        distances[-int(np.ceil(_RARE_SHARE * len(distances))) :].sum() > distances.sum() / 2
    )


def _is_biased(sample: Sample) -> bool:
    """Tell whether the predictions add up to the wrong amount, which CRPS would hardly show."""
    centre, weights = np.median(sample.y), sample.weights
    actual, expected = weights @ (sample.y - centre), weights @ (sample.point - centre)
    variance = np.sum((weights * (sample.y - sample.point)) ** 2)
    # A sample that happens to lack large values also understates their variance.
    variance *= max(float(abs(expected) / (abs(actual) + 1e-300)), 1.0)
    return bool(abs(actual - expected) > _EVIDENCE * np.sqrt(variance))


def warn_of_costly_anchor(out_of_fold: OutOfFold) -> None:
    """State the cost of a stated statistic, if it is high."""
    model, sample, evidence = out_of_fold.model, out_of_fold.sample, None
    if isinstance(model.anchor, LevelAnchor):
        if (share := _share_below_if_wrong(model, sample)) is not None:
            evidence = f"{share:.0%} of the targets lie below its predictions"
    elif isinstance(model.anchor, MeanAnchor) and model.anchor.bending:
        cost, error = anchor_cost(out_of_fold)
        if cost > max(_HARMLESS_COST, 3 * error):
            evidence = f"it is biased, and the anchor makes CRPS about {cost:.0%} worse"
    if evidence:
        warn(
            f"statistic={model.anchor.name!r} is obeyed, but does not suit the estimator: "
            f"{evidence}. The default, 'auto', would free the distribution.",
            SetupWarning,
        )


def _share_below_if_wrong(model: Model, sample: Sample) -> float | None:
    """Return the share of targets below their predictions, if it is plainly not the level."""
    level, point = model.anchor.level, model.support.snapped(sample.point, model.scale)
    inside = model.support.is_inside(point, model.scale)
    if not inside.any():
        return None
    residuals = _exact_residuals(sample.y, point)[inside]
    shares = sample.weights[inside] / sample.weights[inside].sum()
    below, at_most = shares @ (residuals < 0), shares @ (residuals <= 0)
    allowance = _HARMLESS_LEVEL_GAP + 3 * np.linalg.norm(shares) * np.sqrt(level * (1 - level))
    return None if below - allowance <= level <= at_most + allowance else float(below)


def _exact_residuals(y: Floats, prediction: Floats) -> Floats:
    """Return residuals, with those that are only float32 rounding set to 0."""
    residuals = y - prediction
    rounding = np.minimum(2e-7 * np.abs(y), 1e-4 * y.std()) + 1e-12 * np.abs(y)
    return np.where(np.abs(residuals) <= rounding, 0, residuals)
