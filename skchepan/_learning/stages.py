"""Learning a model from held-out predictions. The estimators all share this."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .._features.block import Lesson
from .._features.encoder import Encoder, fit_encoder
from .._features.screening import input_gains
from .._inputs.types import Floats
from .._math.ranks import standard_ranks
from .._model.family import Family
from .._model.model import Model
from .._training.settings import History, Settings
from .residuals import residual_scale, tame
from .sample import Sample, validation_folds


def learn(
    sample: Sample, family: Family, transformer: Any, settings: Settings, seed: int
) -> tuple[Model, History]:
    """Scale the residuals, encode the rows, then train and calibrate the networks."""
    from .._training.train import Task, train

    learnt, weights = sample.prediction is None, sample.weights / sample.weights.mean()
    centre, scale, targets = _scale(sample, family, weights)
    residuals, folds = targets[:, 0], validation_folds(sample.units, seed)
    guide = residuals if sample.prediction is None else sample.prediction
    signals = standard_ranks(np.column_stack([residuals, np.abs(residuals), guide]))
    encoder, features = _encode(sample, transformer, Lesson(sample.y, signals, weights, folds))
    gains = input_gains(features, signals[:, :2])
    features *= gains
    task = Task(features, gains, targets, sample.y, weights, folds, learnt, sample.pessimism)
    (slope, *location), history = train(task, family, settings, seed)
    return Model(family, encoder, centre, scale, slope, location[0] if learnt else None), history


def _scale(sample: Sample, family: Family, weights: Floats) -> tuple[float, float, Floats]:
    """Return the centre, the scale, and each row's residual and bounds in its units."""
    centre = float(np.median(sample.y)) if sample.prediction is None else 0.0
    point = np.full(len(weights), centre) if sample.prediction is None else sample.prediction
    scale = residual_scale(sample.y - point, weights, sample.y)
    bounds = (np.array(family.bounds) - point[:, None]) / scale
    targets = np.column_stack([tame((sample.y - point) / scale), bounds.clip(-1e6, 1e6)])
    return centre, scale, targets


def _encode(sample: Sample, transformer: Any, lesson: Lesson) -> tuple[Encoder, Floats]:
    X = sample.X
    if transformer is not None:
        transformer = clone(transformer)
        X = transformer.fit_transform(X, sample.y)
    return fit_encoder(X, transformer, sample.prediction, lesson)
