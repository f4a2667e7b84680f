"""A sparse matrix of measurements, scaled in a way that keeps it sparse."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.numeric import (
    DENSE_SHARE,
    NumberBlock,
    RangedEncoder,
    check_arrays,
    filled_share,
    soft_limit,
)
from pu_svm._app.features.encoders.protocol import TrainingColumn
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats
from pu_svm._storage.kinds import saved_as

_USUAL_LARGEST = 0.95  # This quantile of a feature's sizes is one that a wild cell cannot move.
_LARGEST_RATIO = 1e12  # of a value to its divisor, so that an absurd value still gets a score


def _usual_largest(values: sparse.csr_matrix) -> Floats:
    """For each column, which must hold an entry, the size that few of its entries exceed."""
    sizes = np.abs(values.data)
    sizes = sizes[np.lexsort((sizes, values.indices))]
    counts = values.getnnz(axis=0)
    starts = np.cumsum(counts) - counts
    return sizes[starts + (_USUAL_LARGEST * (counts - 1)).astype(int)]


@saved_as("entries")
@dataclass
class Entries(RangedEncoder):
    """A sparse matrix of measurements, scaled in a way that keeps it sparse."""

    divisors: np.ndarray | None = None  # None leaves the values as they are
    limited: bool = True  # whether the results are kept within 2 of zero

    kind = "entries"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if not isinstance(column, NumberBlock):
            return None
        values = column.values
        if not sparse.issparse(values) or filled_share(values) >= DENSE_SHARE:
            return None
        is_gap = np.isnan(values.data)
        known = np.append(values.data[~is_gap], 0.0)
        encoder = cls(column.source, known.min(keepdims=True), known.max(keepdims=True))
        if is_gap.any():  # Reading the rows again refuses the gap by its place.
            return encoder, stack([encoder.transform(rows, OutOfRange()) for rows in column.chunks])
        if column.prepare and np.abs(known).max() > 1:
            encoder.divisors = _usual_largest(values)
        return encoder, encoder._scaled(values)

    def check_saved(self) -> None:
        super().check_saved()
        if self.divisors is not None:
            check_arrays(self.width, "f", self.divisors, above=0)

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        values = sparse.csr_matrix(self.read_without_gaps(rows, out_of_range))
        self.note_far_values(values, out_of_range)
        return self._scaled(values)

    def _scaled(self, values: sparse.csr_matrix) -> sparse.csr_matrix:
        if self.divisors is not None:
            with np.errstate(over="ignore"):
                ratios = values.data / self.divisors[values.indices]
            ratios = ratios.clip(-_LARGEST_RATIO, _LARGEST_RATIO)
            values.data = soft_limit(ratios, 1) if self.limited else ratios
        return values

    def describe(self) -> str:
        if self.divisors is None:
            how = "used as given"
        elif self.limited:
            how = "each divided by its largest usual size"
        else:
            how = "each divided by its largest size"
        return f"{count_of(self.width, 'numeric feature')}, {how}"
