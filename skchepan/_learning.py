"""Learning a model from held-out predictions. The estimators all share this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from . import _prior, _screening
from ._features import fit_encoder, standard_ranks
from ._model import Form, Model, level_inputs
from ._network import initial_layers
from ._settings import History, Settings
from ._typing import Floats, Indices, Table

MEMBERS = 5
# Least gain in validation loss worth more steps. An anchor caps what there is to gain.
_TOLERANCE, _FREE_TOLERANCE = 0.006, 0.002


@dataclass
class Sample:
    """The rows that φ learns from."""

    X: Table
    y: Floats
    weights: Floats
    #: The black box's held-out predictions, or None if the prediction is to be learnt.
    prediction: Floats | None
    #: Rows with the same label are never split between training and validation.
    units: Indices
    #: How many times more often these predictions are expected to miss than the final model's.
    pessimism: float = 1.0


def validation_folds(units: Indices, seed: int) -> Indices:
    """Assign each row to the one member that does not train on it."""
    splitter = GroupKFold(min(MEMBERS, len(np.unique(units))), shuffle=True, random_state=seed)
    folds = np.empty(len(units), dtype=np.int64)
    for member, (_, held_out) in enumerate(splitter.split(units, groups=units)):
        folds[held_out] = member
    return folds


def learn(
    sample: Sample, form: Form, transformer: Any, settings: Settings, seed: int
) -> tuple[Model, History]:
    """Encode the rows, scale the residuals and train the networks."""
    from ._training import batches, calibration, loop, losses, network

    learnt = sample.prediction is None
    weights = sample.weights / sample.weights.mean()
    centre = float(np.median(sample.y)) if learnt else 0.0
    point = np.full(len(weights), centre) if sample.prediction is None else sample.prediction
    scale = _prior.residual_scale(sample.y - point, weights, sample.y)
    residuals = _prior.tame((sample.y - point) / scale)
    bounds = (np.array(form.bounds) - point[:, None]) / scale
    targets = np.column_stack([residuals, bounds.clip(-1e6, 1e6)])

    X, folds = sample.X, validation_folds(sample.units, seed)
    if transformer is not None:
        transformer = clone(transformer)
        X = transformer.fit_transform(X, sample.y)
    encoder, features = fit_encoder(X, transformer, sample.prediction, residuals, weights, folds)
    ranks = standard_ranks(np.column_stack([residuals, np.abs(residuals)]))
    gains = _screening.input_gains(features, ranks)
    features *= gains

    median, start = _prior.starting_curve(form, learnt, residuals, weights)
    readouts = [_prior.slope_readout(median, start)]
    widths = [features.shape[1] + (level_inputs(np.zeros(1)).size if form.family == "ccn" else 0)]
    if learnt:
        offset = (
            -start[0] / 2 if form.family == "ccn" else start @ form.basis.statistic(form.anchor)
        )
        readouts.append(np.array([[1.0], [median + offset]]))
        widths.append(features.shape[1])

    rng, device = np.random.default_rng(seed), loop.check_device(settings.device)
    with loop.training_state():
        data = batches.Batches(features, targets, weights, folds, rng, device)
        networks = []
        for width, readout in zip(widths, readouts, strict=True):
            sizes = (width, *settings.hidden_sizes, len(readout) - 1)
            networks.append(
                network.Network(initial_layers(sizes, data.members, rng), readout, device)
            )
        loss = losses.make_loss(form, learnt, sample.y, rng, device)
        history = loop.Trainer(networks, loss, data).run(
            settings,
            tolerance=_FREE_TOLERANCE if learnt or form.anchor is None else _TOLERANCE,
            # A log likelihood is already on a relative scale.
            relative=form.family in ("chebyshev", "ccn"),
        )
        if isinstance(loss, losses.PinballLoss):
            calibrator = calibration.Calibrator(networks, loss, data)
            calibrator.refit_shape(form)
            # With the mean fixed, a stretch would move probability on or off the mass.
            if not (loss.masses and form.anchor == "mean"):
                calibrator.match_misses(sample.pessimism)
        slope, *location = exported = [trained.export() for trained in networks]
    for layers in exported:
        layers[0][:, : len(gains)] *= gains[:, None]
    return Model(form, encoder, centre, scale, slope, location[0] if learnt else []), history
