"""What a block of features is given, and what it must do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.types import Floats, Indices
from .._table.profile import Profile

# With so many rows, a fold's mean noise is only a twentieth of the variance.
_LARGE_CATEGORY = 100
#: The source of features that recall the targets of similar rows, and so may reveal any column.
EVERY_COLUMN = -1


@dataclass
class Rows:
    """The rows to encode."""

    #: A `columns.readable` table.
    table: Any
    #: The black box's predictions, or None if there is no black box.
    prediction: Floats | None
    #: The features made by the blocks before this one.
    features: list[Floats]
    #: In `fit`, the position of the column whose values or targets each of those reveals, if any.
    sources: list[int | None] = field(default_factory=list)


@dataclass
class Supervision:
    """What is known of the training rows alone, for target encoding and screening."""

    y: Floats
    profile: Profile
    #: Standardised: the rank of the residual, the log of its size, and the rank of the prediction.
    responses: Floats
    weights: Floats
    #: A row's features may draw on the targets of other folds only.
    folds: Indices
    #: How many nearest rows the user has asked for.
    neighbours: int
    #: The standardised ranks of y, if the predictions were cross-fitted.
    target_ranks: Floats | None = None

    def to_encode(self, categories: NDArray[Any] | None = None) -> Floats:
        """Return the responses whose means stand for a category: its levels and its noise.

        After cross-fitting, the other folds' errors come from copies that saw this fold's targets.
        In small `categories` they would give those away. The other folds' targets cannot.
        """
        errors, sizes = self.responses.T[:2]
        if self.target_ranks is None:
            return np.column_stack([errors, sizes])
        if categories is not None:
            _, codes, counts = np.unique(categories, return_inverse=True, return_counts=True)
            if np.median(counts[codes]) < _LARGE_CATEGORY:
                return np.column_stack([self.target_ranks, sizes])
        return np.column_stack([self.target_ranks, errors, sizes])


class Block(ABC):
    """One source of the network's inputs."""

    @classmethod
    @abstractmethod
    def fit(cls, rows: Rows, supervision: Supervision) -> "tuple[Block, list[Floats]] | None":
        """Return the fitted block and the training rows' features, or None if it has no use."""

    @abstractmethod
    def encode(self, rows: Rows) -> list[Floats]:
        """Return the features of new rows."""
