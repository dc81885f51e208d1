"""Labelled output for `as_frame=True`."""

from collections.abc import Sequence
from typing import Any

from .types import Floats, Table

INTERVAL_LABELS = ("lower", "upper")


def labelled(values: Floats, columns: Sequence[Any] | Floats, X: Table) -> Any:
    """Return a pandas frame, with the index of X if X has one."""
    import pandas as pd

    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    return pd.DataFrame(values, index=index, columns=list(columns))
