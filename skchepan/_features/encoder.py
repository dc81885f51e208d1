"""Turning X, and the black box's prediction, into the network's inputs, block by block."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs.parts import saved_as
from .._inputs.rows import copy_table, count_rows
from .._inputs.types import Floats, Table
from .._table.columns import readable
from .._table.meaning import Column
from .._table.schema import arranged
from .block import Block, Rows, Supervision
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

    def prediction_features(self) -> slice:
        """Return where the black box's prediction is among the features."""
        if not isinstance(first := self.blocks[0], PredictionBlock):
            return slice(0)
        return slice(1, 1 + len(first.encode(Rows(None, np.zeros(1), []))))


def _rows(X: Table, prediction: Floats | None) -> Rows:
    table = readable(X)
    # A zero column keeps the network well formed when nothing else varies.
    return Rows(table, prediction, [np.zeros(count_rows(table))])


def fit_encoder(
    X: Table, transformer: Any, prediction: Floats | None, supervision: Supervision
) -> tuple[Encoder, Floats]:
    """Fit an encoder to X, already transformed, and return it with the rows' float32 features."""
    rows, blocks = _rows(X, prediction), []
    for kind in _BLOCKS:
        if fitted := kind.fit(rows, supervision):
            blocks.append(fitted[0])
            rows.features += fitted[1]
    return Encoder(transformer, blocks), np.stack(rows.features, axis=1, dtype=np.float32)
