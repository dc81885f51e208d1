"""How errors move together along a series, and across the series of one period.

They take the place of the copula's groups, as three factors:

    √ρ₁ U(t) + √ρ₂ W(t) + √ρ₃ V(series, t) + √(1 − Σ ρ) e

W is new in each period. U, which all series share, and each series' V are Gauss-Markov processes.
Between the steps h < k from one origin, their correlation is exp(−rate (k − h)) (h / k)^power. A
power of ½ is a random walk's, and a rate above 0 gives errors that fade.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices, Table
from .._model.model import Model
from .._model.new_rows import USUAL
from .._structure.structure import Steps
from .._table.groups import codes_of, joined


@saved_as("path law", "kind", "shares", "rate", "power", "common")
@dataclass(frozen=True)
class PathLaw:
    """That of one kind of row."""

    kind: str
    #: ρ₁, ρ₂ and ρ₃.
    shares: Floats
    rate: float
    power: float
    #: The mean correlation of any two new rows of one origin, which stated groups cannot express.
    common: float = 0.0

    def distances(self, steps: Steps) -> Floats:
        """Return each row's place u, such that two steps have the correlation exp(−|u − u′|)."""
        return self.rate * steps.periods + self.power * np.log(steps.ahead)


@saved_as("paths", "series", "origins", "periods", "distances", "shares", "common")
@dataclass(frozen=True)
class Paths:
    """What joins some rows. Each field has an entry for each."""

    series: NDArray[np.int64]
    origins: Floats
    periods: Floats
    distances: Floats
    shares: Floats
    common: Floats

    @classmethod
    def of(cls, laws: list[PathLaw], model: Model, X: Table) -> "Paths":
        """Give each row the law of its kind."""
        table, by_kind = model.given_table(X), {law.kind: law for law in laws}
        steps, count = model.structure.steps(table), table.shape[0]
        paths = cls(*steps[:3], np.zeros(count), np.zeros((count, 3)), np.zeros(count))
        for kind, rows in model.backtested.kinds(model.structure.places(table)).items():
            law = by_kind.get(kind, by_kind[USUAL])
            paths.distances[rows] = law.distances(steps.take(rows))
            paths.shares[rows], paths.common[rows] = law.shares, law.common
        return paths

    def take(self, rows: Any) -> "Paths":
        """Return those of some rows."""
        return Paths(*(each[rows] for each in vars(self).values()))


class PathFactors:
    """Draws of U, W and V. Ask for the rows in `order`, since each V follows from the one before.

    `normals(count)` returns what gives the draws of so many new standard normal variables, by their
    numbers. Only U and W are kept, so memory does not grow with the series.
    """

    def __init__(
        self, paths: Paths, totals: Indices, normals: Callable[[int], Callable[[Indices], Floats]]
    ) -> None:
        origins = codes_of(paths.origins)
        chains = joined(totals, origins, codes_of(paths.series))
        self.order = np.lexsort([paths.periods, chains])
        self._links = np.empty(len(chains))
        self._links[self.order] = _links(chains[self.order], paths.distances[self.order])
        self._own, self._last = normals(len(chains)), np.float32(0)

        # A single series has neither U nor W, however long it is.
        is_shared = paths.shares[:, :2].any(axis=1)
        self._moments = codes_of(joined(origins, codes_of(paths.periods)) * is_shared)
        first = np.unique(self._moments, return_index=True)[1]
        lasting, self._passing = (normals(len(first))(np.arange(len(first))) for _ in range(2))
        self._lasting = _chained(lasting, _links(origins[first], paths.distances[first]), 0)

    def of(self, rows: Indices) -> list[Floats]:
        """Return the three factors of the next rows, each (rows, draws)."""
        own = _chained(self._own(rows), self._links[rows], self._last)
        self._last = own[-1]
        return [self._lasting[self._moments[rows]], self._passing[self._moments[rows]], own]


def _links(chains: Indices, distances: Floats) -> Floats:
    """Return each step's correlation with the one before, which is 0 where a chain starts."""
    follows = np.diff(chains, prepend=-1) == 0
    return follows * np.exp(-np.abs(np.diff(distances, prepend=0)))


def _chained(innovations: Floats, links: Floats, last: Any) -> Floats:
    """Turn independent draws, (steps, draws), into a Markov chain that goes on from `last`."""
    for step, link in zip(innovations, links.tolist(), strict=True):
        step *= (1 - link**2) ** 0.5
        step += link * last
        last = step
    return innovations
