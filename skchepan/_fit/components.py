"""Learning the networks of one kind of row: the odds of its classes, and a curve for each."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._inputs.settings import Settings
from .._inputs.threads import side_by_side
from .._inputs.types import Floats, Mask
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
        objective.censored = observed.censored is not None

        # 3. Gaps. The components past a gap are the classes after the masses.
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

        # 4. The probabilities of the classes, and 5. to 8. a curve for each component.
        count, in_first = max(classes.max(), len(masses)) + 1, (classes == 0) | classes.all()
        rows, centre = self._rows(
            observed, sample, features, units, in_first, imagines=classes.all()
        )
        training = objective.training(black_box=observed.prediction is not None, masses=count > 1)
        jobs: list[Any] = [partial(self._curve, rows.take(in_first), objective, training)]
        for label in range(len(masses) + 1, count):
            own = rows.take(classes == label), replace(objective), Training.FREE
            jobs.append(partial(self.spawned()._curve, *own))
        if count > 1:
            given = features, self.point_features, classes, count, sample.weights, sample.folds
            jobs.append(partial(fit_odds, *given, self.settings, self.spawned().rng))
        results = side_by_side(jobs)

        odds, odds_history = results.pop() if count > 1 else (None, None)
        components, offsets, point_networks, histories = map(list, zip(*results, strict=True))
        histories += [odds_history] if odds_history else []
        return Learnt(components, offsets, odds, point_networks[0], histories, centre, sample)

    def spawned(self) -> "Learner":
        """Return a learner with random numbers of its own, so that it can work beside this one."""
        return replace(self, rng=self.rng.spawn(1)[0])

    def _rows(
        self,
        observed: Sample,
        sample: Sample,
        features: Floats,
        units: Floats,
        in_first: Mask,
        *,
        imagines: Any,
    ) -> tuple[ComponentRows, float]:
        """Return the completed sample as the curves learn it, and the first one's median target."""
        support, y = self.support, _imagined_outcomes(sample, self.rng) if imagines else sample.y
        ends = (
            support.ranges(y, None) if imagines else support.ranges(observed.y, observed.censored)
        )
        ranges, centre = np.column_stack(ends), float(np.median(y[in_first]))
        point = np.full(len(y), centre) if sample.prediction is None else sample.prediction
        inside = support.is_inside(point, typical_error(y, point, sample.weights))
        if link := support.link:
            # Only the guess at a censored target can lie on an end.
            y = link.inverse(np.where(np.isfinite(link.inverse(y)), y, y.clip(*link.usual)))
            ranges, point = link.inverse(ranges), link.origin(point)
        of_the_sample = sample.weights, sample.folds, units, sample.clusters, sample.groups
        return ComponentRows(features, y, ranges, point, inside, *of_the_sample), centre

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
