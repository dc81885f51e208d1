"""Location-scale standardisation: the networks learn z = ((y − β) / scale − m(x)) / s(x).

The offset m(x) is the black box's linear bias, by a ridge-penalised median regression. On few rows
a network stops early, long before it has found what a linear fit finds at once.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices, Mask
from .._model.ensemble import RowOffset, RowScale
from .._network.task import Task
from .._sample.sample import typical_error
from .._table.groups import z_score
from .._target.support import Support
from .objectives import Training
from .scale import fit_growth, fit_scale

# A row's loss, in its own unit, counts as s(x) to this power. 1 would serve the mean score alone,
# and 0 the narrow rows as much as the wide.
_WIDE_WEIGHT = 0.5
# On a grid, no row is surer of its place than this share of a step.
_CELL_FLOOR = 0.15
# Targets on a grid are jittered (Machado and Santos Silva 2005) over this share of their cell,
# and only once, where they use all of it and average many draws.
# With less a curve becomes a staircase, and with all of it a sure value blurs into its neighbours.
_JITTER = 0.6
_MAX_ROWS = 10_000
_PENALTIES = np.geomspace(3e-3, 10, 8)
_REWEIGHTINGS = 3
# The cross-validated gain must be this many standard errors.
_LEAST_EVIDENCE = 2.0


@dataclass
class ComponentRows:
    """What a component is learnt from."""

    features: Floats
    y: Floats
    #: The least and the most that each target may be, (n, 2).
    ranges: Floats
    point: Floats
    #: Which predictions lie within the bounds. Under a link, the three arrays above are latent.
    inside: Mask
    weights: Floats
    folds: Indices
    #: The unit of each row's error, and labels of rows that may share their errors.
    units: Floats
    clusters: Indices | None
    #: The user's groups.
    groups: Indices | None = None

    def take(self, chosen: Mask) -> "ComponentRows":
        """Return some rows, with their folds numbered from 0."""
        if chosen.all():
            return self
        rows = np.flatnonzero(chosen)
        names, folds = np.unique(self.folds[rows], return_inverse=True)
        if len(names) == 1:  # So few rows must serve both for training and for validation.
            rows, folds = np.tile(rows, 2), np.repeat([0, 1], len(rows))
        taken: dict[str, Any] = {
            name: each[rows] for name, each in vars(self).items() if each is not None
        }
        taken["folds"], taken["weights"] = folds, taken["weights"] / taken["weights"].mean()
        return replace(self, **taken)


@dataclass
class Standardised:
    """The task of the networks, and what standardises new rows in the same way."""

    task: Task
    scale: float
    row_scale: RowScale | None
    #: One for each fold, fitted without it, or none.
    row_offsets: list[RowOffset]
    growth: tuple[float, float]


def standardise(
    rows: ComponentRows,
    support: Support,
    training: Training,
    rng: np.random.Generator,
    *,
    censored: bool,
) -> Standardised:
    """Fit s(x) and m(x), and put the targets and bounds on that scale.

    Both are fitted to residuals, so they need a black box. An anchored curve cannot use an offset.
    """
    features, y, point, weights, folds = rows.features, rows.y, rows.point, rows.weights, rows.folds
    black_box = training is not Training.WITH_POINT_NETWORK
    step = support.grid.step if support.grid else 0.0
    scale = max(typical_error(y / rows.units, point / rows.units, weights), _CELL_FLOOR * step)
    unit = scale * rows.units
    residuals, floor = (y - point) / unit, _CELL_FLOOR * step / unit
    row_scale, row_offsets = None, []
    logs: Floats = np.zeros(len(y))
    offsets = np.zeros(len(y))
    if black_box:
        row_scale, logs = fit_scale(
            features, np.hypot(residuals, floor), weights, folds, rows.clusters
        )
    if training is Training.FREE:
        row_offsets = fit_offset(rows, residuals, np.exp(logs))
    for fold, offset in enumerate(row_offsets):
        offsets[folds == fold] = offset.values(features[folds == fold], point[folds == fold])
    if censored and row_offsets:
        # A black box that learnt censored values is far off, and the first scale followed its bias.
        row_scale, logs = fit_scale(
            features, np.hypot(residuals - offsets, floor), weights, folds, rows.clusters
        )
    if black_box:
        features = np.hstack([features, logs[:, None]], dtype=np.float32)

    def standard(values: Floats | float) -> Floats:
        return ((values - point) / unit - offsets) * np.exp(-logs)

    targets: dict[str, Any] = {
        "y": standard(y + _JITTER * step * rng.uniform(-0.5, 0.5, len(y))),
        "least": standard(rows.ranges[:, 0]),
        "most": standard(rows.ranges[:, 1]),
        "anchored": (not black_box) | rows.inside,
        "weight": weights,
    }
    task = Task(features, targets, weights * np.exp(_WIDE_WEIGHT * logs), folds, rows.clusters)
    if training is Training.FREE and rows.clusters is not None:
        task = _mirrored(task)
    return Standardised(task, scale, row_scale, row_offsets, fit_growth(point, logs))


def _mirrored(task: Task) -> Task:
    """Add the mirror image of each error, with as much weight as makes the task's asymmetry sure.

    A few shocks that many rows share would pass for a bias or a skew. So both are shrunk towards
    symmetry by the factor 1 − (2 / z)², with the larger z of the errors' signs and of their means.
    """
    errors, weights = task.targets["y"], task.targets["weight"]
    z = max(abs(z_score(each, weights, task.clusters)) for each in (np.sign(errors), errors))
    mirrored = min(_LEAST_EVIDENCE / max(z, 1e-9), 1) ** 2 / 2
    shares, targets = np.repeat([1 - mirrored, mirrored], len(errors)), task.targets
    images = targets | {"y": -errors, "least": -targets["most"], "most": -targets["least"]}
    both = {name: np.append(targets[name], images[name]) for name in targets}
    assert task.clusters is not None
    return Task(
        np.tile(task.features, (2, 1)),
        both | {"weight": shares * both["weight"]},
        shares * np.tile(task.weights, 2),
        np.tile(task.folds, 2),
        np.tile(task.clusters, (2, 1)),
    )


def fit_offset(given: ComponentRows, residuals: Floats, scales: Floats) -> list[RowOffset]:
    """Return an offset fitted without each fold, or none if they gain nothing.

    It minimises Σ w √((r - m)² / s² + ½) + penalty, by iteratively reweighted least squares.
    """
    features, point, weights, folds = given.features, given.point, given.weights, given.folds
    rows, spread = spread_sample(len(point), _MAX_ROWS), point.std() / 3 or 1.0
    design = np.column_stack([features[rows], (point[rows] - point.mean()) / spread])
    target, scale, weight, fold = residuals[rows], scales[rows], weights[rows], folds[rows]
    fitted = constant = np.median(target / scale) * scale
    for _ in range(_REWEIGHTINGS):
        shares = weight / (scale * np.hypot(target - fitted, 0.7 * scale))
        fits = [_ridge_path(design, target, shares * (fold != m)) for m in range(folds.max() + 1)]
        slopes, intercepts = map(np.array, zip(*fits, strict=True))
        candidates = (
            np.einsum("nj,npj->pn", design, slopes[fold], optimize=True) + intercepts[fold].T
        )
        gains = (np.abs(target - constant) - np.abs(target - candidates)) * weight / np.sqrt(scale)
        best = gains.sum(axis=1).argmax()
        fitted = candidates[best]
    labels = given.groups if given.clusters is None else given.clusters
    clusters = None if labels is None else labels[rows]
    if not z_score(gains[best], np.ones(len(rows)), clusters) > _LEAST_EVIDENCE:
        return []
    # Back from the standardised prediction to its own scale.
    slopes[:, best, -1] /= spread
    bases = intercepts[:, best] - slopes[:, best, -1] * point.mean()
    ranges = (point.min(), point.max()), (float(fitted.min()), float(fitted.max()))
    return [RowOffset(*fit, *ranges) for fit in zip(slopes[:, best], bases.tolist(), strict=True)]


def mean_offset(offsets: list[RowOffset]) -> RowOffset:
    """Return the offset for new rows."""
    slopes = np.mean([each.slopes for each in offsets], axis=0)
    return replace(offsets[0], slopes=slopes, base=float(np.mean([each.base for each in offsets])))


def _ridge_path(design: Floats, target: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return the slopes and the intercept for each penalty."""
    shares = shares / shares.sum()
    centre, mean = shares @ design, shares @ target
    weighted = (design - centre).T * shares
    # One decomposition serves every penalty.
    strengths, axes = np.linalg.eigh(weighted @ (design - centre))
    slopes = (weighted @ (target - mean) @ axes) / (strengths + _PENALTIES[:, None]) @ axes.T
    return slopes, mean - slopes @ centre
