"""Turning X, and the black box's prediction, into the network's inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from . import _columns, _screening
from ._encodings import Encoding, encode_category, encode_number, fit_category, fit_number
from ._rows import count_rows, spread_sample
from ._typing import Floats, Indices, Table

_SCREENING_ROWS = 20_000


@dataclass
class Encoder:
    """The fitted encodings of the columns in use."""

    #: The user's transformer, fitted, or None.
    transformer: Any
    #: One {"position", "kind", "parts"} for each column, where "parts" lists its encodings.
    columns: list[dict[str, Any]]
    #: Encodings of a wide sparse row's count and sum, which stand in for the columns left out.
    totals: list[Encoding]
    #: The encoding of the black box's prediction, or None if there is no black box.
    prediction: Encoding | None

    def transform(self, X: Table, prediction: Floats | None) -> Floats:
        """Return the features of new rows."""
        table = _columns.readable(X if self.transformer is None else self.transformer.transform(X))
        features = self.row_features(table, prediction)
        raw = _columns.get_columns(table, [column["position"] for column in self.columns])
        for column, values in zip(self.columns, raw, strict=True):
            try:
                features += _encode_column(column, values)
            except (TypeError, ValueError) as error:
                name = getattr(table, "columns", range(table.shape[1]))[column["position"]]
                raise ValueError(
                    f"Column {name!r} of X held a {column['kind']} in fit, and cannot be read as "
                    f"one now ({error}). Give it the type it had in fit."
                ) from error
        return np.array(features, dtype=np.float64).T

    def row_features(self, table: Any, prediction: Floats | None) -> list[Floats]:
        """Return the features that come from a whole row, not from one column."""
        # A zero column keeps the network well formed when nothing else varies.
        features: list[Floats] = [np.zeros(count_rows(table))]
        if self.prediction is not None and prediction is not None:
            features += encode_number(self.prediction, prediction)
        if self.totals:
            for encoding, values in zip(self.totals, _row_totals(table), strict=True):
                features += encode_number(encoding, values)
        return features


def _row_totals(table: Any) -> list[Floats]:
    rows = sparse.csr_array(
        table if sparse.issparse(table) else np.asarray(table), dtype=np.float64
    )
    return [(rows != 0).sum(axis=1).astype(np.float64), rows.sum(axis=1)]


def _encode_column(column: dict[str, Any], values: Any) -> list[Floats]:
    if column["kind"] == _columns.CATEGORY:
        return encode_category(column["parts"][0], _columns.as_keys(values))
    parts = zip(column["parts"], _columns.as_numbers(values, column["kind"]), strict=True)
    return [feature for encoding, numbers in parts for feature in encode_number(encoding, numbers)]


def standard_ranks(values: Floats) -> Floats:
    """Return each column's ranks with mean 0 and, without ties, variance 1."""
    return ((rankdata(values, axis=0) - 0.5) / len(values) - 0.5) * np.sqrt(12)


def _choose_columns(
    table: Any, kinds: list[str | None], signals: Floats, weights: Floats, folds: Indices
) -> list[int]:
    usable = [j for j, kind in enumerate(kinds) if kind is not None]
    if len(usable) <= _screening.MAX_COLUMNS:
        return usable
    if sparse.issparse(table):
        return _screening.strongest(_screening.association(table, signals))
    rows = spread_sample(len(signals), _SCREENING_ROWS)
    signals = signals[rows] - signals[rows].mean(axis=0)
    scores = np.zeros((len(usable), signals.shape[1]))
    for i, j in enumerate(usable):
        values = _columns.get_columns(table, [j])[0][rows]
        if kinds[j] == _columns.CATEGORY:
            probes = fit_category(_columns.as_keys(values), signals, weights[rows], folds[rows])[1]
        else:
            numbers = _columns.as_numbers(values, str(kinds[j]))[0]
            probes = np.array(encode_number(fit_number(numbers), numbers)).reshape(-1, len(rows)).T
        scores[i] = _screening.association(probes, signals).max(axis=0, initial=0)
    return [usable[i] for i in _screening.strongest(scores)]


def fit_encoder(
    X: Table,
    transformer: Any,
    prediction: Floats | None,
    residuals: Floats,
    weights: Floats,
    folds: Indices,
) -> tuple[Encoder, Floats]:
    """Fit an encoder to X, already transformed, and return it with the rows' float32 features."""
    table = _columns.readable(X)
    kinds = _columns.column_kinds(table)
    guide = residuals if prediction is None else prediction
    signals = standard_ranks(np.column_stack([residuals, np.abs(residuals), guide]))
    wide_sparse = sparse.issparse(table) and len(kinds) > _screening.MAX_COLUMNS
    encoder = Encoder(
        transformer,
        columns=[],
        totals=[fit_number(total) for total in _row_totals(table)] if wide_sparse else [],
        prediction=None if prediction is None else fit_number(prediction),
    )
    features = [feature.astype(np.float32) for feature in encoder.row_features(table, prediction)]
    for j in _choose_columns(table, kinds, signals, weights, folds):
        (values,) = _columns.get_columns(table, [j])
        column: dict[str, Any] = {"position": j, "kind": kinds[j]}
        if kinds[j] == _columns.CATEGORY:
            encoding, training = fit_category(
                _columns.as_keys(values), signals[:, :2], weights, folds
            )
            column["parts"], added = [encoding], list(training.T)
        else:
            values = np.ascontiguousarray(values)
            column["parts"] = [fit_number(x) for x in _columns.as_numbers(values, column["kind"])]
            added = _encode_column(column, values)
        if added:
            encoder.columns.append(column)
            features += [feature.astype(np.float32) for feature in added]
    return encoder, np.column_stack(features)
