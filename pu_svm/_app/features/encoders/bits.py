"""A wide block of zeros and ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.numeric import NumberBlock, NumericEncoder
from pu_svm._app.features.encoders.protocol import Histograms, TrainingColumn
from pu_svm._app.features.encoders.sources import rows_of_entries
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of
from pu_svm._base.types import Integers, Matrix
from pu_svm._learners.spans import Span, are_bits
from pu_svm._storage.kinds import saved_as


@saved_as("bits")
@dataclass
class Bits(NumericEncoder):
    """A wide block of zeros and ones, such as molecular fingerprints.

    The features are the same whether the bits came as a matrix, sparse or dense, as the columns of
    a table, or as one column of vectors.
    """

    kind = "bits"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if not isinstance(column, NumberBlock) or not column.prepare or not are_bits(column.values):
            return None
        bits = sparse.csr_matrix(column.values, dtype=np.float32)
        is_used = bits.getnnz(axis=0) > 0
        # Columns of all zeros do not count, since a sparse file would not have them.
        bits = bits[:, is_used]
        if not are_bits(bits):
            return None
        return cls(column.source.only(is_used)), bits

    def check_saved(self) -> None:
        self.source.check_saved()

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        values = sparse.csr_matrix(self.source.read(rows, out_of_range))
        is_odd = values.data != 1
        if is_odd.any():
            n_odd = np.bincount(rows_of_entries(values, is_odd), minlength=len(rows))
            names = np.array(self.column_names(), object)[np.unique(values.indices[is_odd])]
            cause = "a gap or another number where training had only 0 and 1"
            out_of_range.add(cause, n_odd > 0, names)
        values.data = (values.data > 0).astype(np.float32)
        values.eliminate_zeros()
        return values

    def column_names(self) -> list[str]:
        return [self.source.vector] * self.width if self.source.vector else self.source.names

    def spans(self) -> list[Span]:
        return [Span(self.source.vector, "bits", np.arange(self.width))]

    def histograms(self, features: Matrix) -> Histograms:
        n_set = features.getnnz(axis=0)
        return Histograms(self.column_names(), np.c_[features.shape[0] - n_set, n_set])

    @property
    def reasons_are_words(self) -> bool:
        return bool(self.source.vector)

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        if not self.source.vector:
            return super().reason_values(rows, which, feature)
        index = self.source.names[feature].removeprefix(self.source.vector).strip("[]")
        return [f"bit {index}"] * len(which)

    def describe(self) -> str:
        name = f"{self.source.vector}: " if self.source.vector else ""
        return f"{name}{count_of(self.width, 'bit')}, used as given"
