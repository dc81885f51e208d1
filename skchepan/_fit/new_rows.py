"""Learning the networks of later rows and of unseen entities from their backtests."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from .._blackbox.findings import Findings, Refit
from .._features.encoder import Encoded
from .._features.encodings import fit_number
from .._inputs.types import Floats, Indices, Mask
from .._model.new_rows import (
    LATER,
    UNSEEN,
    Backtested,
    Inputs,
    NewRows,
    PowerLaw,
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

# A backtest's rows count for half with every so many backtests that have come since.
_HALF_LIFE = 3.0
# Each horizon counts in inverse proportion to itself plus this share of a backtest's length.
_NEAR_SHARE = 0.2
# The ridge penalty on the powers, beside a mean log likelihood, and the Lomax shape of that.
_PENALTY, _LOMAX_SHAPE = 0.02, 10.0


def learn_new_rows(
    found: Findings, usual: OutOfFold, encoded: Encoded, objective: Objective, learner: Learner
) -> tuple[dict[str, OutOfFold], list[Training]]:
    """Give the model what the backtests teach. Return their forecasts, and how training went."""
    model, structure, observed = usual.model, found.structure, found.sample
    backtested, forecasts, trainings = Backtested(), {}, []

    def learn(
        refit: Refit,
        inputs: Inputs,
        blanked: list[Indices],
        weights: Floats,
        clusters: Indices,
        is_open: Mask,
    ) -> NewRows:
        sample = _sample_of(observed, refit, weights, clusters)
        power_law, units = _cross_fitted_power_law(
            sample, inputs, is_open, model.grid.step if model.grid else 0.0
        )
        encodings = [fit_number(each) for each in inputs.covariates.T]
        networks = NewRows(blanked, encodings, power_law, [], None)

        features = usual.features[refit.rows]
        own = model.encoder.prediction_features()
        features[:, own] = model.encoder.encode_prediction(refit.prediction)
        features = networks.features(features, inputs)
        learnt = learner.learn(
            sample,
            features,
            units,
            replace(objective, keeps_basis=True),
            seeks_gaps=model.is_mixture,
        )
        networks.components, networks.odds = learnt.components, learnt.odds
        forecasts[LATER if refit is found.later else UNSEEN] = OutOfFold(
            model.served_by(networks),
            learnt.completed,
            features,
            learnt.offsets,
            units,
            found.steps_of(refit),
        )
        trainings.extend(learnt.histories)
        return networks

    time = structure.clock.positions if structure.clock else []
    if (refit := found.later) and found.panel and found.origins is not None:
        panel, length = found.panel, float(-found.origins[0] / len(found.origins))
        half_life = max(length, 2.0)
        parts = []
        for fold in np.unique(refit.folds):
            own, history = (
                refit.take(refit.folds == fold),
                History.of(panel, found.origins[fold], half_life),
            )
            leads = None if found.leads is None else found.leads[own.rows]
            parts.append(
                later_inputs(history, panel.series[own.rows], own.prediction, own.ahead, leads)
            )
        inputs = Inputs(*map(np.concatenate, zip(*parts, strict=True)))

        recency = 0.5 ** (-panel.periods[refit.rows] / length / _HALF_LIFE)
        weights = recency / (refit.ahead + _NEAR_SHARE * length)
        clusters = refit.folds[:, None]
        series = [j for each in structure.series for j in each.positions]
        blanked = [encoded.revealing(time + series + observed.profile.row_ids)]
        is_open = np.arange(inputs.covariates.shape[1]) < 1 + (found.leads is not None)
        is_open[-1] = True
        backtested.history = History.of(panel, 0.0, half_life)
        backtested.later = learn(refit, inputs, blanked, weights, clusters, is_open)

    if refit := found.unseen:
        backtested.entities = kinds = np.flatnonzero(refit.is_unseen.any(axis=0))
        is_unseen, codes = refit.is_unseen[:, kinds], found.codes[refit.rows][:, kinds]
        backtested.floor = (
            float(np.quantile(np.abs(observed.y - observed.point), 0.5)) or model.scale
        )
        inputs = unseen_inputs(backtested.floor, refit.prediction, refit.ahead, is_unseen)
        first = is_unseen.argmax(axis=1)
        clusters = joined(first, codes[np.arange(len(first)), first])
        # Each kind of entity counts alike, and its number of rows says nothing any more.
        weights = 1 / np.bincount(first)[first]
        sizes = encoded.features.shape[1] + kinds
        blanked = [
            np.append(encoded.revealing(found.telling_columns[k]), size)
            for k, size in zip(kinds, sizes, strict=True)
        ]
        blanked.append(encoded.revealing(time))
        is_open = np.arange(inputs.covariates.shape[1]) < 2
        backtested.unseen = learn(refit, inputs, blanked, weights, clusters[:, None], is_open)
    model.backtested = backtested
    return forecasts, trainings


def _sample_of(observed: Sample, refit: Refit, weights: Floats, clusters: Indices) -> Sample:
    rows, weights = refit.rows, weights * observed.weights[refit.rows]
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
        clusters=clusters,
        positions=observed.positions[rows],
    )


def _cross_fitted_power_law(
    sample: Sample, inputs: Inputs, is_open: Mask, step: float
) -> tuple[PowerLaw, Floats]:
    """Return the power law, and each row's unit under the one that was fitted without its fold.

    Past their range, only the covariates that are marked as open go on having an effect.
    """
    covariates, weights = inputs.covariates, sample.weights
    centres = np.average(np.column_stack([inputs.logs, covariates]), axis=0, weights=weights)
    limits = np.array([covariates.min(axis=0), np.where(is_open, np.inf, covariates.max(axis=0))])
    sizes = np.hypot(sample.y - sample.point, step / 4) * np.exp(-inputs.logs)
    sizes = np.maximum(sizes / (np.average(sizes, weights=weights) + 1e-300), 1e-6)
    is_flag = np.isin(covariates, [0, 1]).all(axis=0) & ~is_open

    def fitted(weights: Floats) -> PowerLaw:
        return PowerLaw(_powers(covariates - centres[1:], sizes, weights, is_flag), centres, limits)

    units = np.empty(len(sizes))
    for fold in np.unique(sample.folds):
        own = sample.folds == fold
        units[own] = fitted(weights * ~own).units(inputs)[own]
    return fitted(weights), units


def _powers(covariates: Floats, sizes: Floats, weights: Floats, is_flag: Mask) -> Floats:
    """Regress the sizes of errors as `scale.py` does, but with every covariate, at a power ≤ 1."""
    design, shares = np.column_stack([np.ones(len(sizes)), covariates]), weights / weights.sum()
    penalties = _PENALTY * np.append(0, ~is_flag)

    def loss(powers: Floats) -> tuple[float, Floats]:
        logs = design @ powers
        ratios = sizes * np.exp(-logs.clip(-50, 50)) / _LOMAX_SHAPE
        value = shares @ (logs + (_LOMAX_SHAPE + 1) * np.log1p(ratios)) + penalties @ powers**2 / 2
        scores = 1 - (_LOMAX_SHAPE + 1) * ratios / (1 + ratios)
        return float(value), (shares * scores) @ design + penalties * powers

    bounds = [(None, None), *((0, None if flag else 1) for flag in is_flag)]
    return minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds).x[1:]
