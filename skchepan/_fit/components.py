"""Learning the networks of one kind of row: the odds of its classes, and a curve for each."""

from dataclasses import dataclass, replace

import numpy as np

from .._inputs.settings import Settings
from .._inputs.types import Floats
from .._model.component import Component
from .._model.ensemble import Ensemble, RowOffset
from .._network.task import History
from .._sample.sample import Sample, typical_error
from .._target.censoring import completed
from .._target.gaps import find_components
from .._target.inference import mass_classes
from .._target.support import Support
from .networks import fit_curves, fit_odds
from .objectives import Objective, Training
from .standardise import ComponentRows, mean_offset, standardise


@dataclass
class Learnt:
    """The networks, with what else their training has left."""

    components: list[Component]
    #: For each component, the offset of each fold, or none.
    offsets: list[list[RowOffset]]
    odds: Ensemble | None
    point_network: Ensemble | None
    #: φ's history comes first.
    histories: list[History]
    #: The first component's median target.
    centre: float
    #: The sample, with a guess in place of each censored target.
    completed: Sample


@dataclass
class Learner:
    """What all the kinds of row in one fit have in common."""

    support: Support
    settings: Settings
    #: Where the black box's prediction is among the features.
    point_features: slice
    rng: np.random.Generator

    def learn(
        self,
        observed: Sample,
        features: Floats,
        units: Floats,
        objective: Objective,
        *,
        seeks_gaps: bool,
    ) -> Learnt:
        """Take steps 3 to 8 of the manual. The `objective` is left with the first curve's basis."""
        support, masses, rng = self.support, self.support.masses, self.rng
        objective.censored, black_box = (
            observed.censored is not None,
            observed.prediction is not None,
        )

        # 3. Gaps. The components past a gap are the classes after the masses.
        ranges = np.column_stack(support.ranges(observed.y, observed.censored))
        # From here on, only φ's loss and its recalibration know which targets are mere guesses.
        sample = completed(observed, features, support, rng)
        classes = mass_classes(sample.y, masses)
        if seeks_gaps and (others := classes == 0).any():
            found = find_components(
                sample.y[others],
                sample.point[others],
                features[others],
                support.grid.step if support.grid else 0.0,
                only_rare=objective.anchors_a_quantile,
            )
            classes[others] = np.where(found > 0, len(masses) + found, 0)

        # 4. The probabilities of the classes.
        odds, histories, count = None, [], max(classes.max(), len(masses)) + 1
        if count > 1:
            odds, history = fit_odds(
                features,
                self.point_features,
                classes,
                count,
                sample.weights,
                sample.folds,
                self.settings,
                rng,
            )
            histories.append(history)

        # 5. to 8. A curve for each component.
        outcomes = _imagined_outcomes(sample, rng) if classes.all() else sample.y
        in_first = (classes == 0) | classes.all()
        centre = float(np.median(outcomes[in_first]))
        point = sample.point if black_box else np.full(len(outcomes), centre)
        if classes.all():
            ranges = np.column_stack(support.ranges(outcomes, None))
        inside = support.is_inside(point, typical_error(outcomes, point, sample.weights))
        if link := support.link:
            # Only the guess at a censored target can lie on an end.
            latent = link.inverse(outcomes)
            outcomes = np.where(
                np.isfinite(latent), latent, link.inverse(outcomes.clip(*link.usual))
            )
            ranges, point = link.inverse(ranges), link.origin(point)
        rows = ComponentRows(
            features,
            outcomes,
            ranges,
            point,
            inside,
            sample.weights,
            sample.folds,
            units,
            sample.clusters,
            sample.groups,
        )
        training = objective.training(black_box=black_box, masses=count > 1)
        curves = [self._curve(rows.take(in_first), objective, training)]
        for label in range(len(masses) + 1, count):
            curves.append(
                self._curve(rows.take(classes == label), replace(objective), Training.FREE)
            )
        components, offsets, point_networks, own = map(list, zip(*curves, strict=True))
        return Learnt(components, offsets, odds, point_networks[0], own + histories, centre, sample)

    def _curve(
        self, rows: ComponentRows, objective: Objective, training: Training
    ) -> tuple[Component, list[RowOffset], Ensemble | None, History]:
        # 5. Scale and offset.
        standardised = standardise(
            rows, self.support, training, self.rng, censored=objective.censored
        )
        # 6. Start, 7. train and 8. recalibrate φ.
        slope, point_network, history = fit_curves(
            standardised.task, objective, training, self.settings, self.rng
        )
        offsets = standardised.row_offsets
        component = objective.component(
            basis=objective.basis,
            scale=standardised.scale,
            slope=slope,
            row_scale=standardised.row_scale,
            row_offset=mean_offset(offsets) if offsets else None,
            growth=standardised.growth,
        )
        return component, offsets, point_network, history


def _imagined_outcomes(sample: Sample, rng: np.random.Generator) -> Floats:
    """Stand in for the other outcomes, of which a constant target shows none.

    They lie about as far from it as the predictions do, so that the anchor has a curve to move.
    """
    distance = typical_error(sample.y, sample.point, sample.weights)
    return sample.y + distance * rng.normal(size=len(sample.y))
