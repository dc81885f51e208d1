"""How rows' errors move together: a Gaussian copula with a factor for each group of each column.

    y = Q(Φ(z), x),    z = λ d + √(1 − λ²) [√v m + √(1 − v) (Σ √ρₖ fₖ + √(1 − Σ ρₖ) e)]

Q is the row's own quantile function, and d, m, the fₖ and e are standard normal. So z is too, and
no single row's distribution changes. e belongs to the row, and fₖ to its group in column k. All
rows share m, the model's own error, which does not average out in a large total. They also share
d, the model's epistemic uncertainty past the data, in which each row has its own part λ.

A time and entities can take the place of groups, as in `paths.py`. `simulation.py` draws from it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.types import Floats, Indices, Mask
from .._inputs.warning_classes import SetupWarning, warn
from .paths import PathLaw, Paths

#: With fewer groups of several rows, the correlation is set to an upper confidence limit.
ENOUGH_GROUPS = 10
_INDEPENDENT = "If they are independent, say so with groups=np.arange(n)."
_UNKNOWN = (
    "These rows do not know how closely their errors move together. If some share a day, a store "
    "or the like, pass those labels as groups, to fit and then here, or name their columns as "
    f"time or entities. If these are totals, sum their rows instead. {_INDEPENDENT}"
)


@saved_as(
    "copula",
    "had_groups",
    "correlation",
    "group_count",
    "model_error",
    "names",
    "loadings",
    "laws",
    "paths",
)
@dataclass(frozen=True)
class Copula:
    """What is known of the dependence between rows. The defaults know nothing."""

    #: Whether `fit` was told which rows belong together.
    had_groups: bool = False
    #: ρ: a float for one column of groups, an array for several, or None if no group had two rows.
    correlation: Any = None
    #: The number of groups of several rows, in the column that had the fewest.
    group_count: int = 0
    #: v, the share of each row's variance in z that is the model's own error.
    model_error: float = 0.0
    #: The names of the columns of groups, if there were several in a frame.
    names: list[str] | None = None
    #: λ, for each row of a distribution, or None if it is 0 for all.
    loadings: Floats | None = None
    #: A model's law for each kind of row, if it has a time or entities, and a distribution's paths.
    laws: list[PathLaw] = field(default_factory=list)
    paths: Paths | None = None

    @property
    def correlations(self) -> list[float]:
        """The ρ of each column, or none."""
        return [] if self.correlation is None else np.atleast_1d(self.correlation).tolist()

    def take(self, rows: Any) -> "Copula":
        """Return what joins some of the rows."""
        if self.loadings is None and self.paths is None:
            return self
        loadings = None if self.loadings is None else self.loadings[rows]
        return replace(self, loadings=loadings, paths=self.paths and self.paths.take(rows))

    def along_paths(self) -> "Copula":
        """Return the copula whose factors are those of the paths, with each row's own shares."""
        if self.paths is None:
            raise ValueError(
                "groups='auto' joins rows by the model's time and entities, and it has neither. "
                "State them with time= or entities=, or pass labels as groups, to fit and here."
            )
        # `scores` multiplies these by the table of the rows' shares.
        return replace(self, correlation=np.ones(3))

    def within_groups(self, *, are_independent: bool) -> "Copula":
        """Return the copula for stated groups. New rows also share what backtested ones did."""
        loadings = self.loadings
        if self.paths is not None and self.paths.common.any() and not are_independent:
            own = np.zeros(len(self.paths.common)) if loadings is None else loadings
            loadings = np.copysign(np.maximum(np.abs(own), np.sqrt(self.paths.common)), own)
        return replace(self, loadings=loadings, paths=None)

    def matched(self, groups: Indices | None, names: list[str] | None, count: int) -> Indices:
        """Return the groups of `count` rows, a column for each ρ, or refuse if that is a guess."""
        columns = len(self.correlations)
        alone = np.tile(np.arange(count)[:, None], columns)
        if groups is None:
            if not self.had_groups:
                raise ValueError(_UNKNOWN)
            if columns:
                raise ValueError(
                    "fit was given groups, so a total needs them too. Pass groups, with the labels "
                    f"of these rows, or groups='auto' to follow a time or entities. {_INDEPENDENT}"
                )
            return alone
        each_row_is_alone = (groups.max(axis=0, initial=-1) == count - 1).all()
        if each_row_is_alone:
            return alone
        if not self.had_groups:
            raise ValueError(_UNKNOWN)
        if 0 < self.group_count < ENOUGH_GROUPS:
            warn(
                f"fit had only {self.group_count} groups of several rows, too few to learn their "
                "correlation. It was set high, so totals err on the wide side. Fit on more groups.",
                SetupWarning,
            )
        return self._in_order_of_fit(groups, names) if columns else alone

    def _in_order_of_fit(self, groups: Indices, names: list[str] | None) -> Indices:
        if groups.shape[1] != len(self.correlations):
            raise ValueError(
                f"groups has {groups.shape[1]} column(s), but fit was given "
                f"{len(self.correlations)}. Pass the same columns of labels to both."
            )
        if names is None or self.names is None:
            return groups
        if set(names) != set(self.names):
            raise ValueError(
                f"groups has the columns {names}, but fit was given {self.names}. Rename them, or "
                "pass groups.to_numpy() to pair them by position."
            )
        return groups[:, [names.index(name) for name in self.names]]

    def scores(
        self,
        own: Floats,
        groups: Iterable[Floats],
        model: Floats,
        epistemic: Floats | None = None,
        joined: Mask | Floats | bool = True,
    ) -> Floats:
        """Return z, (rows, draws), given the draws of e, each f, m and d. It overwrites `own`.

        Where a row is not `joined` to another by a column, (rows, columns), e stands in for that f.
        Along paths, that table holds the rows' shares.
        """
        rest = 1 - self.model_error
        shares = np.atleast_2d(joined * np.array(self.correlations, own.dtype))
        own *= np.sqrt(rest * (1 - shares.sum(axis=1, keepdims=True)).clip(0))
        for share, factor in zip(shares.T, groups, strict=True):
            own += np.sqrt(rest * share[:, None]) * factor
        own += self.model_error**0.5 * model
        if self.loadings is not None:
            assert epistemic is not None
            loadings = self.loadings.astype(own.dtype)[:, None]
            own *= np.sqrt(1 - loadings**2)
            own += loadings * epistemic
        return own
