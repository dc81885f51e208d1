"""Learning the networks of later rows and of unseen entities from their backtests."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._blackbox.findings import Findings, Refit
from .._features.encoder import Encoded
from .._features.encodings import fit_number
from .._inputs.threads import side_by_side
from .._inputs.types import Floats, Indices, Mask
from .._model.new_rows import (
    LATER,
    UNSEEN,
    Backtested,
    Inputs,
    NewRows,
    later_inputs,
    unseen_inputs,
)
from .._network.task import History as Training
from .._sample.sample import Sample
from .._structure.history import History
from .._table.groups import codes_of, joined
from .components import Learner
from .objectives import Objective
from .out_of_fold import OutOfFold
from .power_law import cross_fitted_power_law

# A backtest's rows count for half with every so many backtests that have come since.
_HALF_LIFE = 3.0
# Each horizon counts in inverse proportion to itself plus this share of a backtest's length.
_NEAR_SHARE = 0.2


@dataclass
class _Lesson:
    """What one kind of new row is learnt from."""

    refit: Refit
    inputs: Inputs
    #: The sets of features that `inputs.hides` blanks.
    blanked: list[Indices]
    weights: Floats
    #: Labels of rows that may share their errors.
    clusters: Indices
    #: Which covariates go on having an effect past their range.
    is_open: Mask


def learn_new_rows(
    found: Findings, usual: OutOfFold, encoded: Encoded, objective: Objective, learner: Learner
) -> tuple[dict[str, OutOfFold], list[Training]]:
    """Give the model what the backtests teach. Return their forecasts, and how training went."""
    backtested, lessons = Backtested(), {}
    if found.later:
        lessons[LATER], backtested.history = _of_later_rows(found, found.later, encoded)
    if found.unseen:
        errors = np.abs(found.sample.y - found.sample.point)
        backtested.floor = float(np.median(errors)) or usual.model.scale
        backtested.entities = np.flatnonzero(found.unseen.is_unseen.any(axis=0))
        lessons[UNSEEN] = _of_unseen_entities(found, found.unseen, encoded, backtested.floor)

    jobs = [
        partial(_learn, lesson, found, usual, objective, learner.spawned())
        for lesson in lessons.values()
    ]
    forecasts, trainings = {}, []
    for kind, (networks, forecast, histories) in zip(lessons, side_by_side(jobs), strict=True):
        setattr(backtested, kind, networks)
        forecasts[kind] = forecast
        trainings += histories
    usual.model.backtested = backtested
    return forecasts, trainings


def _of_later_rows(found: Findings, refit: Refit, encoded: Encoded) -> tuple[_Lesson, History]:
    """Describe each row by what was known at its origin. Also return what is known now."""
    panel, origins, structure = found.panel, found.origins, found.structure
    assert panel is not None
    assert origins is not None
    assert structure.clock is not None
    # The periods from one origin to the next.
    length = float(-origins[0] / len(origins))
    half_life, parts = max(length, 2.0), []
    for fold in np.unique(refit.folds):
        own, history = refit.take(refit.folds == fold), History.of(panel, origins[fold], half_life)
        leads = None if found.leads is None else found.leads[own.rows]
        parts.append(
            later_inputs(history, panel.series[own.rows], own.prediction, own.ahead, leads)
        )
    inputs = Inputs(*map(np.concatenate, zip(*parts, strict=True)))

    recency = 0.5 ** (-panel.periods[refit.rows] / length / _HALF_LIFE)
    weights = recency / (refit.ahead + _NEAR_SHARE * length)
    series = [j for each in structure.series for j in each.positions]
    blanked = encoded.revealing(structure.clock.positions + series + found.sample.profile.row_ids)
    # The distances come first, and the level last.
    is_open = np.arange(inputs.covariates.shape[1]) < 1 + (found.leads is not None)
    is_open[-1] = True
    lesson = _Lesson(refit, inputs, [blanked], weights, refit.folds, is_open)
    return lesson, History.of(panel, 0.0, half_life)


def _of_unseen_entities(found: Findings, refit: Refit, encoded: Encoded, floor: float) -> _Lesson:
    kinds, clock = np.flatnonzero(refit.is_unseen.any(axis=0)), found.structure.clock
    is_unseen, codes = refit.is_unseen[:, kinds], found.codes[refit.rows][:, kinds]
    inputs = unseen_inputs(floor, refit.prediction, refit.ahead, is_unseen)
    first_kind = is_unseen.argmax(axis=1)
    clusters = joined(first_kind, codes[np.arange(len(codes)), first_kind])
    weights = 1 / np.bincount(first_kind)[first_kind]  # Each kind of entity counts alike.

    # The entities' size classes follow the encoder's features.
    width = encoded.features.shape[1]
    blanked = [np.append(encoded.revealing(found.telling_columns[k]), width + k) for k in kinds]
    blanked.append(encoded.revealing(clock.positions if clock else []))
    # The distance and the level come first.
    is_open = np.arange(inputs.covariates.shape[1]) < 2
    return _Lesson(refit, inputs, blanked, weights, clusters, is_open)


def _learn(
    lesson: _Lesson, found: Findings, usual: OutOfFold, objective: Objective, learner: Learner
) -> tuple[NewRows, OutOfFold, list[Training]]:
    """Take the usual stages, in the units of a power law and on the usual curves' basis."""
    model, refit, inputs = usual.model, lesson.refit, lesson.inputs
    sample, step = _sample_of(found.sample, lesson), model.grid.step if model.grid else 0.0
    power_law, units = cross_fitted_power_law(sample, inputs, lesson.is_open, step)
    encodings = [fit_number(each) for each in inputs.covariates.T]
    networks = NewRows(lesson.blanked, encodings, power_law, [], None)

    features, of_the_point = usual.features[refit.rows], model.encoder.prediction_features()
    features[:, of_the_point] = model.encoder.encode_prediction(refit.prediction)
    features, objective = networks.features(features, inputs), replace(objective, keeps_basis=True)
    learnt = learner.learn(sample, features, units, objective, seeks_gaps=model.is_mixture)
    networks.components, networks.odds = learnt.components, learnt.odds
    served, steps = model.served_by(networks), found.steps_of(refit)
    forecast = OutOfFold(served, learnt.completed, features, learnt.offsets, units, steps)
    return networks, forecast, learnt.histories


def _sample_of(observed: Sample, lesson: _Lesson) -> Sample:
    refit, rows = lesson.refit, lesson.refit.rows
    weights = lesson.weights * observed.weights[rows]
    censored = None if observed.censored is None else observed.censored[rows]
    # Two exact targets are the least that shows a spread.
    is_usable = (
        censored is not None and censored.any() and len(np.unique(observed.y[rows][~censored])) > 1
    )
    return Sample(
        X=None,
        profile=observed.profile,
        y=observed.y[rows],
        weights=weights / weights.mean(),
        prediction=refit.prediction,
        folds=codes_of(refit.folds),
        censored=censored if is_usable else None,
        clusters=lesson.clusters[:, None],
        positions=observed.positions[rows],
    )
