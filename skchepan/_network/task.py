"""What the trainer is given, and what it reports."""

from dataclasses import dataclass, field

from sklearn.exceptions import ConvergenceWarning

from .._inputs.types import Floats, Indices
from .._inputs.warning_classes import warn


@dataclass
class Task:
    """What an ensemble is to learn."""

    #: In float32, with one row for each of the others' entries.
    features: Floats
    #: What the loss reads of each row, by name.
    targets: dict[str, Floats]
    weights: Floats
    #: Member m trains on the rows outside fold m, and is stopped early on those inside.
    folds: Indices
    #: Labels of rows that may share their errors, with a column for each way to group them.
    clusters: Indices | None = None


@dataclass
class History:
    """The losses at each validation, and how training ended."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    steps: int = 0
    converged: bool = False
    diverged: bool = False


def warn_unless_converged(histories: list[History]) -> None:
    """Warn once if any network diverged, or ran out of steps."""
    if any(history.diverged for history in histories):
        message = "diverged, so the best earlier weights were kept. Lower learning_rate_init."
    elif cut_short := [history for history in histories if not history.converged]:
        message = f"stopped at max_iter={cut_short[0].steps} steps, unconverged. Raise max_iter."
    else:
        return
    warn(f"Training {message}", ConvergenceWarning)
