"""What the trainer is told, and what it reports."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from .._inputs.checks import check_count


@dataclass(frozen=True)
class Settings:
    """The user's network settings, checked."""

    hidden_sizes: tuple[int, ...]
    learning_rate: float
    max_steps: int
    device: Any
    verbose: bool

    @classmethod
    def of(cls, estimator: Any) -> "Settings":
        """Read and check an estimator's parameters."""
        sizes, rate = estimator.hidden_layer_sizes, estimator.learning_rate_init
        if not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
            raise ValueError(f"learning_rate_init must be a positive number, got {rate!r}.")
        return cls(
            hidden_sizes=tuple(
                check_count(size, "Each of hidden_layer_sizes")
                for size in (sizes if np.iterable(sizes) else [sizes])
            ),
            learning_rate=float(rate),
            max_steps=check_count(estimator.max_iter, "max_iter"),
            device=estimator.device,
            verbose=bool(estimator.verbose),
        )


@dataclass
class History:
    """The losses at each validation, and how training ended."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    steps: int = 0
    converged: bool = False
    diverged: bool = False
