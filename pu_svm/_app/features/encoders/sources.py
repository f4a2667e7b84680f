"""Where numbers are read from: the numeric columns of a table, or the features of a matrix."""

from dataclasses import dataclass
from itertools import compress
from typing import ClassVar, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.protocol import as_written
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import number_to_text
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._storage.kinds import require, saved_as
from pu_svm.exceptions import InputError

_LARGEST_TO_SQUARE = 1e100  # A larger value is cut to this, so that its square is finite.


def positions_in(known: pa.Array, values: pa.Array) -> Integers:
    """The position of each of `values` in `known`, or -1."""
    return pc.index_in(values.cast(known.type), known).fill_null(-1).to_numpy()


def rows_of_entries(matrix: sparse.csr_matrix, entries: Mask) -> Integers:
    """The row of each stored entry that `entries` marks."""
    return np.searchsorted(matrix.indptr, np.flatnonzero(entries), "right") - 1


@saved_as("numbers")
@dataclass
class NumberColumns:
    """Some numeric columns of a table."""

    names: list[str]
    units: list[str]
    vector: str = ""  # the name of the vector, if the columns are its components

    is_matrix: ClassVar[bool] = False

    def check_saved(self) -> None:
        require(0 < len(self.names) == len(self.units), "each column needs one unit")

    def __len__(self) -> int:
        return len(self.names)

    def only(self, kept: Mask) -> "NumberColumns":
        names = list(compress(self.names, kept))
        units = list(compress(self.units, kept))
        return NumberColumns(names, units, self.vector)

    def read(self, rows: Batch, out_of_range: OutOfRange) -> Floats:
        return rows.number_block(self.names, self.units)

    def as_written(self, rows: Batch, which: Integers, position: int) -> list[str]:
        return as_written(rows, self.names[position], which)


@saved_as("indices")
@dataclass
class MatrixIndices:
    """The features of a matrix that training saw, so that a huge index costs no memory."""

    indices: np.ndarray
    vocabulary: bool = False  # any other index counts for nothing, as an unknown word does

    is_matrix: ClassVar[bool] = True
    vector: ClassVar[str] = ""

    def check_saved(self) -> None:
        indices = self.indices
        require(indices.ndim == 1 and indices.dtype.kind == "i", "feature indices must be integers")
        are_rising = len(indices) and indices[0] >= 0 and (indices[1:] > indices[:-1]).all()
        require(are_rising, "feature indices must rise from 0")

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def names(self) -> list[str]:
        return [f"feature {index}" for index in self.indices.tolist()]

    def only(self, kept: Mask) -> "MatrixIndices":
        return MatrixIndices(self.indices[kept], vocabulary=True)

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        matrix = rows.matrix
        if matrix is None:
            raise InputError(f"{rows.file}: is a table or text, where libSVM or .npz was expected")
        is_infinite = np.isinf(matrix.data)
        if is_infinite.any():
            row = int(rows_of_entries(matrix, is_infinite)[0])
            raise rows.error(row, f"feature {matrix.indices[is_infinite][0]} is not finite")
        positions = positions_in(pa.array(self.indices), pa.array(matrix.indices))
        is_unseen = positions < 0
        if not self.vocabulary and is_unseen.any():
            sizes = np.abs(np.nan_to_num(matrix.data[is_unseen])).clip(max=_LARGEST_TO_SQUARE)
            squares = np.bincount(rows_of_entries(matrix, is_unseen), sizes**2, len(rows))
            out_of_range.unseen_length = np.sqrt(squares)
        values = np.where(is_unseen, 0.0, matrix.data)
        block = sparse.csr_matrix(
            (values, positions.clip(0), matrix.indptr.copy()), shape=(len(rows), len(self))
        )
        block.eliminate_zeros()
        return block

    def as_written(self, rows: Batch, which: Integers, position: int) -> list[str]:
        entries = rows.matrix[which].tocoo()
        is_wanted = entries.col == self.indices[position]
        values = np.zeros(len(which))
        values[entries.row[is_wanted]] = entries.data[is_wanted]
        return [number_to_text(value) for value in values.tolist()]


NumberSource: TypeAlias = NumberColumns | MatrixIndices
