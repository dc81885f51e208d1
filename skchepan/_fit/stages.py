"""Learning a model from held-out predictions. `learn` is the list of stages in the manual."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._features.block import Supervision
from .._features.encoder import Encoder, fit_encoder
from .._features.encodings import standard_ranks, standard_scores
from .._inputs.rows import copy_table
from .._inputs.settings import Settings
from .._inputs.types import Floats, Indices
from .._inputs.warning_classes import SetupWarning, warn
from .._model.anchors import Anchor
from .._model.component import Component
from .._model.ensemble import Ensemble, RowOffset
from .._network.task import History
from .._sample.sample import Sample, typical_error
from .._structure.trends import fit_trends
from .._table.columns import readable
from .._table.profile import Profile
from .._target.censoring import completed
from .._target.gaps import find_components, find_outliers
from .._target.inference import find_masses, find_support, mass_classes
from .._target.support import Support
from .anchor_choice import choose_anchor, warn_of_costly_anchor
from .networks import fit_curves, fit_odds
from .objectives import Objective, Training
from .out_of_fold import OutOfFold
from .standardise import ComponentRows, mean_offset, standardise


def learn(
    sample: Sample, objective: Objective, settings: Settings, seed: int
) -> tuple[OutOfFold, list[History]]:
    """Return the model with the rows it learnt from, and each network's history, φ's first."""
    rng, black_box = np.random.default_rng(seed), sample.prediction is not None
    sample = replace(sample, weights=sample.weights / sample.weights.mean())
    if sample.censored is not None and len(np.unique(sample.y[~sample.censored])) < 2:
        raise ValueError(
            "Fewer than two different targets are exact, so nothing shows how the targets are "
            "spread. Fit again when more are known, or check that censored is True only where the "
            "target is known to be at least y."
        )
    # A copy, since training refines its basis and its anchor.
    folds, objective = sample.folds, replace(objective, censored=sample.censored is not None)

    # 1. Point masses, and 2. features, both without any slips and codes.
    masses = find_masses(sample, settings) if objective.has_masses else np.empty(0)
    classes = mass_classes(sample.y, masses)
    encoder, table, profile, features = _encode(sample, settings)
    if settings.drop_outliers and len(outliers := find_outliers(sample, classes, features)):
        kept = _without_outliers(sample, outliers)
        return learn(kept, objective, replace(settings, drop_outliers=False), seed)

    # 3. Bounds, grid and gaps. The components past a gap are the classes after the masses.
    support = find_support(sample, masses, settings)
    ranges = np.column_stack(support.ranges(sample.y, sample.censored))
    # From here on, only φ's loss and its recalibration know which targets are mere guesses.
    observed, sample = sample, completed(sample, features, support, rng)
    classes = mass_classes(sample.y, masses)
    if objective.has_components and (others := classes == 0).any():
        found = find_components(
            sample.y[others],
            sample.point[others],
            features[others],
            support.grid.step if support.grid else 0.0,
            only_rare=objective.anchors_a_quantile,
        )
        classes[others] = np.where(found > 0, len(masses) + found, 0)

    # 4. The probabilities of the classes.
    odds, histories = None, []
    if classes.any():
        odds, history = fit_odds(
            features, encoder.prediction_features(), classes, sample.weights, folds, settings, rng
        )
        histories.append(history)

    # 5. to 8. A curve for each component.
    outcomes = _imagined_outcomes(sample, rng) if classes.all() else sample.y
    in_first = (classes == 0) | classes.all()
    centre = float(np.median(outcomes[in_first]))
    point = sample.point if black_box else np.full(len(outcomes), centre)
    if classes.all():
        ranges = np.column_stack(support.ranges(outcomes, None))
    rows = ComponentRows(features, outcomes, ranges, point, sample.weights, folds)
    training = objective.training(black_box=black_box, masses=bool(classes.any()))
    learnt = [_learn_component(rows.take(in_first), objective, training, support, settings, rng)]
    for label in range(len(masses) + 1, classes.max() + 1):
        own = rows.take(classes == label)
        learnt.append(
            _learn_component(own, replace(objective), Training.FREE, support, settings, rng)
        )
    if len(learnt) > 1:
        objective.anchor = objective.anchor.suited_to_a_mixture()

    # 9. The trends past the ends of the columns.
    follows_trends = objective.chooses_anchor or not objective.anchor.holds
    model = objective.model(
        components=[each.component for each in learnt],
        point_network=learnt[0].point_network,
        support=support,
        encoder=encoder,
        centre=centre,
        odds=odds,
        extrapolation=fit_trends(sample, table, profile, features, encoder, moves=follows_trends),
    )
    out_of_fold = OutOfFold(model, sample, features, [each.offsets for each in learnt])

    # 10. The anchor.
    if black_box and objective.chooses_anchor:
        # A black box has most likely learnt the censored values, and no mean can be tested on them.
        model.anchor = choose_anchor(out_of_fold) if observed.censored is None else Anchor()
    elif black_box:
        warn_of_costly_anchor(out_of_fold)
    return replace(out_of_fold, sample=observed), [each.history for each in learnt] + histories


@dataclass
class _Learnt:
    """A component, with the offset of each fold, any point network, and φ's history."""

    component: Component
    offsets: list[RowOffset]
    point_network: Ensemble | None
    history: History


def _learn_component(
    rows: ComponentRows,
    objective: Objective,
    training: Training,
    support: Support,
    settings: Settings,
    rng: np.random.Generator,
) -> _Learnt:
    # 5. Scale and offset.
    standardised = standardise(rows, support, training, rng, censored=objective.censored)
    # 6. Start, 7. train and 8. recalibrate φ.
    slope, point_network, history = fit_curves(
        standardised.task, objective, training, settings, rng
    )
    offsets = standardised.row_offsets
    component = objective.component(
        basis=objective.basis,
        scale=standardised.scale,
        slope=slope,
        row_scale=standardised.row_scale,
        row_offset=mean_offset(offsets) if offsets else None,
    )
    return _Learnt(component, offsets, point_network, history)


def _without_outliers(sample: Sample, outliers: Indices) -> Sample:
    first = outliers[0]
    predicted = "" if sample.prediction is None else f" where {sample.point[first]:g} was predicted"
    warn(
        f"{len(outliers)} row(s) look like a slip or a code, such as {sample.y[first]:.10g}"
        f"{predicted}, so the distribution was learnt without them. An estimator that is trained "
        "on them may predict poorly, so drop them. If they are real, pass drop_outliers=False.",
        SetupWarning,
    )
    kept = sample.take(np.setdiff1d(np.arange(len(sample.y)), outliers))
    return replace(kept, outliers=np.unique(sample.y[outliers]))


def _imagined_outcomes(sample: Sample, rng: np.random.Generator) -> Floats:
    """Stand in for the other outcomes, of which a constant target shows none.

    They lie about as far from it as the predictions do, so that the anchor has a curve to move.
    """
    distance = typical_error(sample.y, sample.point, sample.weights)
    return sample.y + distance * rng.normal(size=len(sample.y))


def _encode(sample: Sample, settings: Settings) -> tuple[Encoder, Any, Profile, Floats]:
    """Return the fitted encoder, its table with that one's profile, and the rows' features."""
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
    encoder, features = fit_encoder(X, transformer, sample.prediction, supervision)
    return encoder, readable(X), profile, features
