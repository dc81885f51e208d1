"""Turning X, and the black box's prediction, into the network's inputs, block by block."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import copy_table, count_rows
from .._inputs.types import Floats, Indices, Table
from .._table.columns import readable
from .._table.meaning import Column
from .._table.profile import Profile
from .._table.schema import arranged
from .block import EVERY_COLUMN, Block, Rows, Supervision
from .column_block import ColumnBlock
from .id_block import IdBlock
from .neighbour_block import NeighbourBlock
from .row_blocks import PredictionBlock, TotalsBlock

_BLOCKS: list[type[Block]] = [PredictionBlock, TotalsBlock, ColumnBlock, IdBlock, NeighbourBlock]


@saved_as("encoder", "transformer", "blocks", "labels")
@dataclass
class Encoder:
    """The fitted blocks of features."""

    #: The user's transformer, fitted, or None.
    transformer: Any
    blocks: list[Block]
    #: The names by which the columns of a frame are found, or None if they go by position.
    labels: list[str] | None = None

    def table(self, X: Table) -> Any:
        """Return the `readable` table that the blocks read."""
        X = arranged(X, self.labels)
        return readable(
            X if self.transformer is None else self.transformer.transform(copy_table(X))
        )

    def encode(self, table: Any, prediction: Floats | None) -> Floats:
        """Return the features of the rows of such a table."""
        rows = _rows(table, prediction)
        for block in self.blocks:
            rows.features += block.encode(rows)
        return np.array(rows.features, dtype=np.float64).T

    def columns(self) -> list[Column]:
        """Return the columns of the table that are in use."""
        return next(block for block in self.blocks if isinstance(block, ColumnBlock)).encoded

    def numeric_columns(self) -> list[Column]:
        """Return the columns of numbers and of times that are in use and vary."""
        return [each for each in self.columns() if len(each["parts"][0].get("knots", ()))]

    def encode_prediction(self, prediction: Floats) -> Floats:
        """Return the features at `prediction_features`."""
        if not isinstance(first := self.blocks[0], PredictionBlock):
            return np.empty((len(prediction), 0))
        return np.reshape(first.encode(Rows(None, prediction, [])), (-1, len(prediction))).T

    def prediction_features(self) -> slice:
        """Return where the black box's prediction is among the features."""
        return slice(1, 1 + self.encode_prediction(np.zeros(1)).shape[1])


def _rows(X: Table, prediction: Floats | None) -> Rows:
    table = readable(X)
    # A zero column keeps the network well formed when nothing else varies.
    return Rows(table, prediction, [np.zeros(count_rows(table))])


@dataclass
class Encoded:
    """An encoder, with what it made of the rows that it was fitted to."""

    encoder: Encoder
    #: The `readable` table that its blocks read, and that table's profile.
    table: Any
    profile: Profile
    #: In float32.
    features: Floats
    sources: list[int | None]

    def revealing(self, positions: Collection[int]) -> Indices:
        """Return the features that may reveal the columns of X at some positions."""
        is_transformed = self.encoder.transformer is not None
        return np.flatnonzero(
            [
                j is not None and (is_transformed or j in positions or j == EVERY_COLUMN)
                for j in self.sources
            ]
        )


def fit_encoder(
    X: Table, transformer: Any, prediction: Floats | None, supervision: Supervision
) -> Encoded:
    """Fit an encoder to X, which is already transformed."""
    rows, blocks = _rows(X, prediction), []
    for kind in _BLOCKS:
        rows.sources += [None] * (len(rows.features) - len(rows.sources))
        if fitted := kind.fit(rows, supervision):
            blocks.append(fitted[0])
            rows.features += fitted[1]
    features = np.stack(rows.features, axis=1, dtype=np.float32)
    return Encoded(
        Encoder(transformer, blocks), rows.table, supervision.profile, features, rows.sources
    )
