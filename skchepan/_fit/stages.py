"""Learning a model from held-out predictions. `learn` is the list of stages in the manual."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from .._blackbox.backtesting import backtest
from .._blackbox.sources import HeldOut
from .._features.block import Supervision
from .._features.encoder import Encoded, fit_encoder
from .._features.encodings import standard_ranks, standard_scores
from .._inputs.rows import copy_table
from .._inputs.settings import Settings
from .._inputs.types import Indices
from .._inputs.warning_classes import SetupWarning, warn
from .._network.task import History
from .._sample.sample import Sample, typical_error
from .._structure.entity import held_out_size_classes, size_features
from .._structure.trends import fit_trends
from .._table.profile import Profile
from .._target.gaps import find_outliers
from .._target.inference import find_masses, find_support, mass_classes
from .anchor_choice import choose_anchor, warn_of_costly_anchor
from .components import Learner
from .new_rows import learn_new_rows
from .objectives import Objective
from .out_of_fold import OutOfFold

# Each kind of entity that a backtest hides costs it rows to train on.
_MOST_ENTITIES = 3


@dataclass
class Fit:
    """A model, with its held-out forecasts and what else its stages have left."""

    out_of_fold: OutOfFold
    #: Those of each kind of new row that has networks of its own.
    backtests: dict[str, OutOfFold]
    #: φ's comes first.
    histories: list[History]
    #: A few words on each decision, by the parameter that would change it.
    evidence: dict[str, str]


def learn(held_out: HeldOut, objective: Objective, settings: Settings) -> Fit:
    """Take the steps that the manual lists."""
    sample, plan = held_out.sample, held_out.plan
    sample = replace(sample, weights=sample.weights / sample.weights.mean())
    if sample.censored is not None and len(np.unique(sample.y[~sample.censored])) < 2:
        raise ValueError(
            "Fewer than two different targets are exact, so nothing shows how the targets are "
            "spread. Fit again when more are known, or check that censored is True only where the "
            "target is known to be at least y."
        )

    # 1. Point masses, and 2. features, both without any outliers.
    masses = find_masses(sample, settings) if objective.has_masses else np.empty(0)
    encoded = _encode(sample, settings)
    if settings.drop_outliers:
        outliers = find_outliers(sample, mass_classes(sample.y, masses), encoded.features)
        if len(outliers):
            kept = replace(held_out, sample=_without_outliers(sample, outliers))
            return learn(kept, objective, replace(settings, drop_outliers=False))
    entities = plan.survey.entities[: None if plan.survey.stated.entities else _MOST_ENTITIES]
    entities = entities if objective.learns_new_rows else []
    rows = plan.call.rows.searchsorted(sample.positions)
    classes = [held_out_size_classes(each.codes[rows], sample.folds) for each in entities]
    size_classes = np.array(classes, np.intp).reshape(-1, len(rows)).T
    features = (
        np.hstack([encoded.features, size_features(size_classes)]) if entities else encoded.features
    )

    # 3. Bounds and grid, and 3. to 8. the networks. Training refines a copy of the objective.
    support, objective = find_support(sample, masses, settings), replace(objective)
    learner = Learner(
        support, settings, encoded.encoder.prediction_features(), np.random.default_rng(plan.seed)
    )
    own_spread, units = held_out.own_spread()
    learnt = learner.learn(sample, features, units, objective, seeks_gaps=objective.has_components)
    if is_mixture := len(learnt.components) > 1:
        objective.anchor = objective.anchor.suited_to_a_mixture()
    model = objective.model(
        components=learnt.components,
        point_network=learnt.point_network,
        support=support,
        encoder=encoded.encoder,
        centre=learnt.centre,
        odds=learnt.odds,
        is_mixture=is_mixture,
        own_spread=own_spread,
    )
    out_of_fold = OutOfFold(model, learnt.completed, features, learnt.offsets, units)

    # 9. The networks of later rows and of unseen entities, and 10. the trends past the data.
    fit = Fit(out_of_fold, {}, learnt.histories, {})
    if objective.learns_new_rows:
        observed = replace(sample, prediction=out_of_fold.points())
        found = backtest(replace(held_out, sample=observed), entities, size_classes)
        model.structure, out_of_fold.steps = found.structure, found.steps
        fit.backtests, histories = learn_new_rows(found, out_of_fold, encoded, objective, learner)
        fit.histories += histories
        for name, refit in ("time", found.later), ("entities", found.unseen):
            if refit:
                fit.evidence[name] = f"{found.growth(refit):.1f} times the error in backtests"
        moves = objective.chooses_anchor or not objective.anchor.holds
        model.extrapolation = fit_trends(
            learnt.completed, encoded, found.without_trends, moves=moves
        )

    # 11. The anchor.
    if sample.prediction is not None and objective.chooses_anchor:
        model.anchor, fit.evidence["statistic"] = choose_anchor(
            out_of_fold, list(fit.backtests.values()), censored=sample.censored is not None
        )
    elif sample.prediction is not None:
        warn_of_costly_anchor(out_of_fold)
    for each in fit.backtests.values():
        each.model.anchor = model.anchor
    return replace(fit, out_of_fold=replace(out_of_fold, sample=sample))


def _without_outliers(sample: Sample, outliers: Indices) -> Sample:
    first = outliers[0]
    predicted = "" if sample.prediction is None else f" where {sample.point[first]:g} was predicted"
    warn(
        f"{len(outliers)} row(s) look like a data-entry error or a code, such as "
        f"{sample.y[first]:.10g}{predicted}, so the distribution was learnt without them. An "
        "estimator that is trained on them may predict poorly, so drop them. If they are real, "
        "pass drop_outliers=False.",
        SetupWarning,
    )
    kept = sample.take(np.setdiff1d(np.arange(len(sample.y)), outliers))
    return replace(kept, outliers=np.unique(sample.y[outliers]))


def _encode(sample: Sample, settings: Settings) -> Encoded:
    X, profile, transformer = sample.X, sample.profile, settings.transformer
    if transformer is not None:
        transformer = clone(transformer)
        X = transformer.fit_transform(copy_table(X), sample.y.copy())
        profile = Profile.of(X)
    residuals = (sample.y - sample.point) / typical_error(sample.y, sample.point, sample.weights)
    guide = residuals if sample.prediction is None else sample.prediction
    # Ranks would hide how many times larger one category's noise is than another's.
    sizes = np.log(np.abs(residuals) + 0.2 * np.quantile(np.abs(residuals), 0.1) + 1e-4)
    error_ranks = standard_ranks(residuals, sample.censored)
    signals = np.column_stack([error_ranks, standard_scores(sizes), standard_ranks(guide)])
    target_ranks = standard_ranks(sample.y, sample.censored) if sample.cross_fitted else None
    supervision = Supervision(
        sample.y, profile, signals, sample.weights, sample.folds, settings.neighbours, target_ranks
    )
    return fit_encoder(X, transformer, sample.prediction, supervision)
