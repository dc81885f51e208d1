"""Type aliases shared by the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# Whatever the black box accepts as X: an array, a frame, a sparse matrix or a list.
Table: TypeAlias = Any

# The ends of the target's range. A missing end is infinite.
Bounds: TypeAlias = tuple[float, float]
UNBOUNDED: Bounds = (-np.inf, np.inf)

Seed: TypeAlias = int | np.random.RandomState | None
