"""Training the ensembles, and calibrating each on the rows that its members held out."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from .._curves.bases import Basis
from .._curves.curves import Curves
from .._curves.scores import weighted_crps
from .._inputs.rows import spread_sample
from .._inputs.settings import Settings
from .._inputs.types import UNBOUNDED, Floats, Indices
from .._model.ensemble import NO_LIMITS, Ensemble, Layers
from .._network.task import History, Task
from .._table.groups import standard_error, student_factor, z_score
from .calibration import averaging_gain
from .objectives import Objective, Training

_CALIBRATION_ROWS = 20_000
_LEVELS, _LEAST_EVIDENCE, _FEWEST_FREEDOM = (np.arange(40) + 0.5) / 40, 2.0, 3.0
_ODDS_HIDDEN_SIZES = (32,)
# With fewer, the odds follow β alone: a fold that has no event cannot stop its member's training.
_FEWEST_EVENTS = 30


def fit_curves(
    task: Task,
    objective: Objective,
    training: Training,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[Ensemble, Ensemble | None, History]:
    """Start, train and recalibrate φ. Return it, any point network, and the history."""
    from .._network.trainer import train

    rows = spread_sample(len(task.folds), _CALIBRATION_ROWS)
    features = task.features[rows]
    inputs = objective.inputs(features)
    readout, first_point = objective.start(task, training)
    shapes = [(inputs.shape[1], readout)]
    if training is Training.WITH_POINT_NETWORK:
        shapes.append((features.shape[1], np.array([[1.0], [first_point]])))
    loss = partial(objective.loss, training, rng, settings.device)
    layers, history = train(task, shapes, loss, settings, rng)

    # Each row's curve, from the member that held it out.
    own_member = task.folds[rows], np.arange(len(rows))
    outputs, point_network = _member_outputs(layers[0], inputs), None
    if (
        task.clusters is not None
        and training is Training.FREE
        and not _beats_the_start(outputs[own_member], readout[-1], objective.basis, task, rows)
    ):
        layers[0][-1][:, :-1], layers[0][-1][:, -1], outputs[:] = 0, readout[-1], readout[-1]
    if training is Training.FREE:
        location = outputs[own_member][:, 0]
    elif training is Training.ANCHORED:
        location = np.zeros(len(rows))
    else:
        location = _member_outputs(layers[1], features)[own_member][:, 0]
        # It gives the user's point prediction, which gets every digit.
        point_network = Ensemble(layers[1], NO_LIMITS, "float64")
    held_out = Curves(objective.basis, location, np.exp(outputs[own_member][:, 1:]), UNBOUNDED)

    targets = {name: values[rows] for name, values in task.targets.items()}
    correction = objective.calibrate(held_out, targets, training, rng)
    if training is Training.FREE:
        correction += averaging_gain(held_out, correction, outputs[..., 0])
    if task.clusters is not None:
        correction = correction + np.append(0, np.full(outputs.shape[2] - 1, _log_allowance(task)))
    return _ensemble(layers[0], outputs, correction), point_network, history


def _beats_the_start(
    outputs: Floats, start: Floats, basis: Basis, task: Task, rows: Indices
) -> bool:
    """Tell whether φ's held-out gain over one curve for all rows is sure, counting by clusters."""
    assert task.clusters is not None
    table, y = basis.at_levels(_LEVELS), task.targets["y"][rows]
    before, after = (
        weighted_crps(y, each[:, :1] + np.exp(each[:, 1:]) @ table, _LEVELS)
        for each in (start[None], outputs)
    )
    return z_score(before - after, task.weights[rows], task.clusters[rows]) > _LEAST_EVIDENCE


def _log_allowance(task: Task) -> float:
    """Return the log of the stretch that Student's t gives a scale known from so few clusters."""
    sizes, weights = np.abs(task.targets["y"]), task.targets["weight"]
    error = standard_error(sizes, weights, task.clusters, for_a_test=False)
    relative_error = error / (np.average(sizes, weights=weights) + 1e-300)
    # A standard deviation with k degrees of freedom has a relative error of 1 / √(2k).
    freedom = max(1 / (2 * relative_error**2 + 1e-9), _FEWEST_FREEDOM)
    return float(np.log(student_factor(freedom)))


def fit_odds(
    features: Floats,
    point_features: slice,
    classes: Indices,
    count: int,
    weights: Floats,
    folds: Indices,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[Ensemble, History]:
    """Train the classifier of the point masses. Class k is the k-th mass, and 0 is none.

    It starts from the overall odds, and its intercepts end at their maximum likelihood, at which
    the expected number of rows in each class is the observed one.
    """
    from .._network.losses import CrossEntropy
    from .._network.trainer import train

    observed = np.bincount(classes, weights, count)
    # A constant target has no other outcome. Jeffreys' prior gives a missing class half a row.
    observed[observed == 0] = 0.5
    readout = np.vstack([np.eye(len(observed))[1:], np.log(observed / observed[0])])
    task = Task(features, {"class": classes.astype(float)}, weights, folds)
    small = replace(settings, hidden_sizes=_ODDS_HIDDEN_SIZES)
    if len(classes) - np.bincount(classes).max() >= _FEWEST_EVENTS:
        (layers,), history = train(task, [(features.shape[1], readout)], CrossEntropy, small, rng)
    else:
        layers = [_logistic_layer(features, point_features, classes, count, weights)]
        history = History(converged=True)

    rows = spread_sample(len(folds), _CALIBRATION_ROWS)
    outputs, correction = _member_outputs(layers, features[rows]), np.zeros(len(observed))
    pooled = np.log(np.exp(outputs).mean(axis=0))
    for _ in range(30):
        expected = weights[rows] @ softmax(pooled + correction, axis=1)
        correction += np.log(observed / expected)
    return _ensemble(layers, outputs, correction - correction[0]), history


def _logistic_layer(
    features: Floats, chosen: slice, classes: Indices, count: int, weights: Floats
) -> Floats:
    """Return the slopes of a ridge-penalised logistic regression on some features, as a layer."""
    layer = np.zeros((1, features.shape[1] + 1, count), np.float32)
    if (columns := features[:, chosen]).size and np.ptp(classes):
        slopes = LogisticRegression().fit(columns, classes, weights).coef_
        layer[0, chosen][:, np.unique(classes)[1:]] = (
            slopes[1:] - slopes[0] if len(slopes) > 1 else slopes
        ).T
    return layer


def _member_outputs(layers: Layers, inputs: Floats) -> Floats:
    outputs = Ensemble(layers, NO_LIMITS, "float32").member_outputs(inputs)
    outputs[..., 1:] = outputs[..., 1:].clip(-25, 25)
    return outputs


def _ensemble(layers: Layers, outputs: Floats, correction: Floats | float) -> Ensemble:
    """Return the corrected networks, held within the range that they reached on these outputs."""
    layers[-1][:, -1] += correction
    limits = np.array([outputs.min(axis=(0, 1)), outputs.max(axis=(0, 1))])
    return Ensemble(layers, limits + correction, "float32")
