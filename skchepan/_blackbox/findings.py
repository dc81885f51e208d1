"""What the backtests of a black box give the stages that learn from them."""

from dataclasses import dataclass, field

import numpy as np

from .._inputs.rows import spread_sample
from .._inputs.types import Floats, Indices, Mask
from .._sample.sample import Sample
from .._structure.history import Panel
from .._structure.structure import Steps, Structure

# Fewer rows than this show nothing, and more add little.
FEWEST_ROWS, MOST_ROWS = 20, 30_000


@dataclass
class Refit:
    """Rows of the sample, as a black box that lacked their periods or entities predicts them."""

    rows: Indices
    prediction: Floats
    #: Each row's backtest, and its periods after that one's origin.
    folds: Indices
    ahead: Floats
    #: Which of the sample's entities were unseen, (n, entities).
    is_unseen: Mask

    @classmethod
    def joining(cls, parts: list["Refit"]) -> "Refit | None":
        """Return a bounded sample of the rows of several, or None if they are too few."""
        if sum(len(part.rows) for part in parts) < FEWEST_ROWS:
            return None
        whole = cls(
            *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
        )
        whole = whole.take(~np.isnan(whole.prediction))
        if len(whole.rows) < FEWEST_ROWS or not np.ptp(whole.folds):
            return None
        return whole.take(spread_sample(len(whole.rows), MOST_ROWS))

    def take(self, chosen: Mask | Indices) -> "Refit":
        """Return some rows."""
        return Refit(*(each[chosen] for each in vars(self).values()))


@dataclass
class Findings:
    """A refit is None if its rows err as the others do."""

    structure: Structure
    sample: Sample
    #: Each sample row's entities, (n, entities).
    codes: Indices
    unseen: Refit | None = None
    later: Refit | None = None
    #: The sample's rows as series, their horizons, and the origin of each backtest.
    panel: Panel | None = None
    leads: Floats | None = None
    origins: Floats | None = None
    #: The columns along which no trend is to be followed.
    without_trends: list[int] = field(default_factory=list)
    #: For each entity, the columns that give it away: its own, and those of any finer grouping.
    telling_columns: list[list[int]] = field(default_factory=list)
    #: Where the sample's rows lie along their paths, if there is a time or an entity that matters.
    steps: Steps | None = None

    def steps_of(self, refit: Refit) -> Steps:
        """Return where a refit's rows lie along their paths."""
        assert self.steps is not None
        own = self.steps.take(refit.rows)
        leads = own.ahead if self.structure.horizon else None
        return Steps.of(own.series, own.periods, leads, refit.folds, refit.ahead)

    def growth(self, refit: Refit) -> float:
        """Return a refit's mean absolute error over the same rows' held-out one."""
        y, usual = self.sample.y[refit.rows], self.sample.point[refit.rows]
        return float(np.abs(y - refit.prediction).mean() / (np.abs(y - usual).mean() + 1e-300))
