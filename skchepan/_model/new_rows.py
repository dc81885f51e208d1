"""The distributions of later rows and of unseen entities, which were learnt from backtests."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._features.encodings import Encoding, encode_number
from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices, Mask
from .._structure.history import History
from .._structure.structure import Places, Structure
from .component import Component
from .ensemble import Ensemble

# Part of the saved format: an absurd date or prediction gives no absurd interval.
_MOST_LOG_FACTOR = 12.0
# A part of any error is noise that does not grow, as if it came from so many periods more.
_NOISE_PERIODS = 2.0

#: The kinds of row, each of which may have networks of its own.
USUAL, LATER, UNSEEN = "usual", "later", "unseen"


class Inputs(NamedTuple):
    """What is known of new rows besides their features."""

    #: The log of a first guess at the size of each row's error.
    logs: Floats
    #: Logs and flags, (n, k), in which the log scale is linear.
    covariates: Floats
    #: Which rows have which features blanked, (n, sets).
    hides: Mask

    def take(self, rows: Any) -> "Inputs":
        """Return those of some rows."""
        return Inputs(self.logs[rows], self.covariates[rows], self.hides[rows])


def _log_distance(periods: Floats) -> Floats:
    return np.log(periods + _NOISE_PERIODS)


def later_inputs(
    history: History, series: Any, point: Floats, ahead: Floats, leads: Floats | None
) -> Inputs:
    """Describe later rows by how far ahead they lie, and by the history of their series."""
    logs, ratios = history.describe(series, point)
    distances = _log_distance(np.array([ahead] if leads is None else [ahead, leads])).T
    return Inputs(logs, np.hstack([distances, ratios]), np.ones((len(point), 1), bool))


def unseen_inputs(floor: float, point: Floats, ahead: Floats, is_unseen: Mask) -> Inputs:
    """Describe rows by how far ahead they lie, their level, and which of their entities are new."""
    covariates = np.column_stack([_log_distance(ahead), np.log(np.abs(point) + floor), is_unseen])
    hides = np.column_stack([is_unseen, ahead > 0])
    return Inputs(np.zeros(len(point)), covariates, hides)


@saved_as("power law", "powers", "centres", "limits")
@dataclass
class PowerLaw:
    """A unit for each row: log unit = first guess + Σ power × (covariate − centre)."""

    powers: Floats
    #: The mean first guess, and then each covariate's mean.
    centres: Floats
    #: The range within which each covariate is taken, (2, k).
    limits: Floats

    def units(self, inputs: Inputs) -> Floats:
        """Return the rows' units, whose geometric mean was 1 in `fit`."""
        factors = (inputs.covariates.clip(*self.limits) - self.centres[1:]) @ self.powers
        return np.exp(
            inputs.logs - self.centres[0] + factors.clip(-_MOST_LOG_FACTOR, _MOST_LOG_FACTOR)
        )


@saved_as("new rows", "blanked", "encodings", "power_law", "components", "odds")
@dataclass
class NewRows:
    """Networks that stand in for the model's own, on one kind of new row."""

    #: Sets of features that are of no use there, since they tell the time or the entity.
    blanked: list[Indices]
    #: One for each covariate.
    encodings: list[Encoding]
    power_law: PowerLaw
    components: list[Component]
    odds: Ensemble | None

    def features(self, usual: Floats, inputs: Inputs) -> Floats:
        """Return the features of some rows, given those that the model's own networks read."""
        usual = usual.copy()
        for rows, blanked in zip(inputs.hides.T, self.blanked, strict=True):
            usual[np.ix_(rows, blanked)] = 0
        pairs = zip(self.encodings, inputs.covariates.T, strict=True)
        added = [feature for pair in pairs for feature in encode_number(*pair)]
        return np.column_stack([usual, *added]).astype(usual.dtype)


@saved_as("backtested", "history", "later", "floor", "entities", "unseen")
@dataclass
class Backtested:
    """What the backtests have taught. Either kind of new row may have needed nothing."""

    history: History | None = None
    later: NewRows | None = None
    #: The places, among the structure's entities, of those that `unseen` serves.
    entities: Indices | None = None
    floor: float = 0.0
    unseen: NewRows | None = None

    def kinds(self, places: Places) -> dict[str, Mask]:
        """Tell which rows each kind of networks serves. Being unseen comes before being later."""
        is_unseen = np.zeros(len(places.ahead), bool)
        if self.unseen:
            is_unseen |= (places.size_classes[:, self.entities] == 0).any(axis=1)
        is_later = (places.ahead > 0) & ~is_unseen & (self.later is not None)
        return {USUAL: ~is_unseen & ~is_later, LATER: is_later, UNSEEN: is_unseen}

    def cases(
        self, structure: Structure, table: Any, places: Places, point: Floats
    ) -> list[tuple[Mask, NewRows, Inputs]]:
        """Return each kind of new row in a table: its mask, its networks, and all rows' inputs."""
        found, kinds = [], self.kinds(places)
        if self.unseen and kinds[UNSEEN].any():
            is_unseen = places.size_classes[:, self.entities] == 0
            inputs = unseen_inputs(self.floor, point, places.ahead, is_unseen)
            found.append((kinds[UNSEEN], self.unseen, inputs))
        if self.later and self.history and kinds[LATER].any():
            steps = structure.steps(table)
            leads = steps.ahead if structure.horizon else None
            inputs = later_inputs(self.history, steps.series, point, places.ahead, leads)
            found.append((kinds[LATER], self.later, inputs))
        return found
