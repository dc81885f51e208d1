"""What `fit` decided that the model itself does not show, kept for `diagnostics.summary`."""

from dataclasses import dataclass
from typing import Any

from .._blackbox.sources import HeldOut
from .._fit.stages import Fit
from .._inputs.parts import saved_as
from .._table.columns import column_name

_GUESSED = "seen", "time", "entities", "bounds", "discrete", "statistic"


@saved_as("fit record", "stated", "evidence", "names", "folds", "fits", "had_model")
@dataclass(frozen=True)
class FitRecord:
    """Plain words and numbers. It holds no rows."""

    #: The parameters that were not "auto", and "cv" if it was a splitter.
    stated: list[str]
    #: A few words on each decision, by the parameter that would change it.
    evidence: dict[str, str]
    #: The names of the columns of the time, the horizon, the series and the entities, by position.
    names: dict[int, str]
    #: The number of folds, and of the black box's fits.
    folds: int
    fits: int
    #: Whether the black box came fitted.
    had_model: bool

    @classmethod
    def of(cls, params: dict[str, Any], held_out: HeldOut, fit: Fit) -> "FitRecord":
        """Gather it from the stages of a fit."""
        plan, structure = held_out.plan, fit.out_of_fold.model.structure
        stated = [name for name in _GUESSED if str(params.get(name)) != "auto"]
        if not held_out.came_fitted and plan.call.prediction is None:  # Nothing was there to state.
            stated = [name for name in stated if name != "seen"]
        evidence = fit.evidence | ({"seen": held_out.verdict.evidence} if held_out.verdict else {})
        parts: list[Any] = [structure.clock, *structure.series, *structure.entities]
        positions = [j for part in parts if part for j in part.positions]
        positions += [structure.horizon.position] if structure.horizon else []
        fitter = held_out.fitter or held_out.copier
        return cls(
            stated=stated + ["cv"] * (plan.is_stated and plan.call.codes is None),
            evidence=evidence,
            names={j: str(column_name(plan.survey.table, j)) for j in positions},
            folds=len(plan.splits) if held_out.fitter else int(held_out.sample.folds.max()) + 1,
            fits=fitter.count if fitter else 0,
            had_model=held_out.came_fitted,
        )
