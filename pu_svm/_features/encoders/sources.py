"""Numbers as they are read for a block of features: from numeric columns, or from a matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._features.checks.out_of_range import OutOfRange
from pu_svm._features.encoders.scalings import check_vectors
from pu_svm._io.batch import Batch
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError


def positions_in(known: Any, values: Any) -> np.ndarray:
    """The position of each of `values` in `known`, or -1."""
    known = pa.array(known)
    return pc.index_in(pa.array(values, known.type), known).fill_null(-1).to_numpy()


def is_shared(n_documents: np.ndarray) -> np.ndarray:
    """The words to keep: one that is in a single document says nothing about any other."""
    return n_documents >= min(2, n_documents.max())


@saved_as("numbers")
@dataclass
class NumberColumns:
    names: list[str]
    units: list[str]
    vector: str = ""  # the name of the vector, if the columns are its components

    def __post_init__(self) -> None:
        if len(self.names) != len(self.units):
            raise ValueError("each column needs one unit")

    def __len__(self) -> int:
        return len(self.names)

    def feature_names(self) -> list[str]:
        return self.names

    def read(self, rows: Batch, out_of_range: OutOfRange) -> np.ndarray:
        return rows.number_block(self.names, self.units)


@saved_as("indices")
@dataclass
class MatrixIndices:
    """The features of a matrix that training saw, so that a huge index costs no memory."""

    indices: np.ndarray
    vocabulary: bool = False  # other indices are unknown words, which count for nothing

    def __post_init__(self) -> None:
        indices = self.indices
        check_vectors(indices.size, "i", indices, above=-1)
        if not len(indices) or (indices[1:] <= indices[:-1]).any():
            raise ValueError("feature indices must rise from 0")

    def __len__(self) -> int:
        return len(self.indices)

    def feature_names(self) -> list[str]:
        return [f"feature {index}" for index in self.indices.tolist()]

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        if (matrix := rows.matrix) is None:
            raise InputError(f"{rows.file}: is a table or text, where libSVM or .npz was expected")
        positions = positions_in(self.indices, matrix.indices)
        known = positions >= 0
        values = np.where(known, matrix.data, 0.0)
        if (infinite := np.flatnonzero(np.isinf(matrix.data))).size:
            index = int(np.searchsorted(matrix.indptr, infinite[0], "right")) - 1
            raise rows.error(index, f"feature {matrix.indices[infinite[0]]} is not finite")
        if not self.vocabulary and not known.all():
            unknown = np.flatnonzero(~known)
            owners = np.searchsorted(matrix.indptr, unknown, "right") - 1
            squares = np.square(np.nan_to_num(matrix.data[unknown]).clip(-1e100, 1e100))
            out_of_range.unseen_length = np.sqrt(np.bincount(owners, squares, len(rows)))
        parts = (values, positions.clip(0), matrix.indptr.copy())
        block = sparse.csr_matrix(parts, shape=(len(rows), len(self)))
        block.eliminate_zeros()
        return block
