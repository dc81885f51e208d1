"""The names of columns: those of X, recorded in `fit` and checked afterwards, and the output's."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from .._inputs.rows import count_rows, index_of, is_pandas_frame
from .._inputs.types import Floats, Table

INTERVAL_LABELS = ("lower", "upper")


def _with_text_labels(X: Table) -> Table:
    """scikit-learn refuses labels that mix text and numbers, which some black boxes accept."""
    if is_pandas_frame(X) and len({isinstance(label, str) for label in X.columns}) > 1:
        return X.head(1).rename(columns=str)
    return X


def describe(X: Table) -> dict[str, Any]:
    """Return the fitted attributes that describe X: its width and names, where it has them."""
    count_rows(X)  # This refuses what is no table, in plainer words.
    blank = BaseEstimator()
    validate_data(blank, _with_text_labels(X), skip_check_array=True)
    attributes = vars(blank)
    if isinstance(X, list | tuple) and np.asarray(X, dtype=object).ndim != 2:
        attributes.pop("n_features_in_", None)  # Rows of free length, such as lists of tokens.
    if hasattr(X, "columns") and "feature_names_in_" not in attributes:
        attributes["_labels"] = [str(label) for label in X.columns]
    return attributes


def column_labels(X: Table) -> list[str] | None:
    """Return the labels of a frame's columns as text, or None for any other table."""
    if isinstance(X, np.ndarray):
        return None
    if is_pandas_frame(X):
        return list(map(str, X.columns.tolist()))
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame.columns if isinstance(frame, nw.DataFrame) else None


def find_columns(X: Table, labels: list[str] | None) -> list[int] | None:
    """Return where X holds these columns, if it has each once but is not laid out like them."""
    if labels is None or (own := column_labels(X)) is None or own == labels:
        return None
    wanted = set(labels)
    if sorted(label for label in own if label in wanted) != sorted(wanted):
        return None
    positions = {label: j for j, label in enumerate(own)}
    return [positions[label] for label in labels]


def arranged(X: Table, labels: list[str] | None) -> Table:
    """Return a frame with just these columns, in this order. Any other X is returned itself."""
    if (positions := find_columns(X, labels)) is None:
        return X
    if is_pandas_frame(X):
        return X.take(positions, axis=1)
    return nw.from_native(X)[:, positions].to_native()


def _plainly_matches(estimator: Any, X: Table) -> bool:
    """Recognise the usual cases, in a small part of the time that scikit-learn's check takes."""
    names = getattr(estimator, "feature_names_in_", None)
    if isinstance(X, np.ndarray):
        return names is None and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
    return names is not None and is_pandas_frame(X) and X.columns.tolist() == names.tolist()


def check_columns(
    estimator: Any, X: Table, labels: list[str] | None, order: list[str] | None
) -> Table:
    """Return X with the columns seen in `fit`, in their order, or refuse it.

    Columns are found by `labels`, if any. `order` has those that scikit-learn does not check.
    """
    if hasattr(estimator, "n_features_in_") and len(getattr(X, "shape", (0, 0))) == 1:
        raise ValueError(
            "X is one-dimensional, but fit saw a table. Reshape your data: X.reshape(1, -1) or "
            "frame.iloc[[i]] for one row, X.reshape(-1, 1) for one column."
        )
    if not count_rows(X):
        raise ValueError("X has no rows. Pass at least one.")
    if _plainly_matches(estimator, X):
        return X
    X = arranged(X, labels)
    try:
        validate_data(estimator, _with_text_labels(X), skip_check_array=True, reset=False)
    except ValueError as error:
        raise ValueError(f"{error} Give X the columns it had in fit, in the same order.") from None
    if order and hasattr(X, "columns") and [str(label) for label in X.columns] != order:
        raise ValueError(
            "The columns of X have changed. Give X those it had in fit, in that order."
        )
    return X


def check_table(X: Table) -> None:
    """Refuse an X that is not a table, where there is no black box to judge it."""
    if not hasattr(X, "columns"):
        rows = np.asarray(X, dtype=object) if isinstance(X, list) else X
        check_array(rows, dtype=None, accept_sparse=True, ensure_all_finite=False)


def interval_labels(coverage: Any) -> Any:
    """Return the names of an interval's ends, each with every coverage if there are several."""
    if not np.ndim(coverage):
        return list(INTERVAL_LABELS)
    import pandas as pd

    return pd.MultiIndex.from_product([INTERVAL_LABELS, list(coverage)])


def labelled(values: Floats, columns: Any, X: Table) -> Any:
    """Return a pandas frame, with the index of X if X has one."""
    import pandas as pd

    return pd.DataFrame(values.reshape(len(values), -1), index=index_of(X), columns=columns)
