"""Numeric columns that are used as they are, as `--no-prepare` asks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.numeric import (
    NumberBlock,
    RangedEncoder,
    range_of_columns,
    to_dense,
)
from pu_svm._app.features.encoders.protocol import TrainingColumn
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats
from pu_svm._learners.spans import Span
from pu_svm._storage.kinds import saved_as


@saved_as("as given")
@dataclass
class AsGiven(RangedEncoder):
    """Numeric columns that are used as they are, as `--no-prepare` asks."""

    kind = "number"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        if not isinstance(column, NumberBlock) or column.prepare:
            return None
        low, high = range_of_columns(to_dense(column.values))
        encoder = cls(column.source, low, high)
        # The rows are read again, so that a gap is refused by its place in the file.
        return encoder, stack([encoder.transform(rows, OutOfRange()) for rows in column.chunks])

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> Floats:
        values = to_dense(self.read_without_gaps(rows, out_of_range))
        self.note_far_values(values, out_of_range)
        return values

    def spans(self) -> list[Span]:
        return [Span(name, "number", np.array([j])) for j, name in enumerate(self.source.names)]

    def describe(self) -> str:
        return f"{count_of(self.width, 'numeric feature')}, used as given"
