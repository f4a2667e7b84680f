"""The kinds of the features. A preparation knows them, and for a bare matrix they are inferred."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from pu_svm._base.types import Integers, Mask, Matrix

SpanKind: TypeAlias = Literal[
    "number", "category", "vector", "sequence", "bits", "words", "entries"
]

LEAST_BITS = 100  # Fewer columns of zeros and ones are the flags or categories of a table.
LEAST_COMPONENTS = 32  # Fewer columns are not taken for an embedding vector.
DENSE_FILL = 0.25  # A column of a sparse matrix that fills this share of the rows holds numbers.
RARE_FILL = 0.002  # Beside words, a column that fills less than this share is a word too.
_ROWS_TO_INSPECT = 500
_LENGTH_TOLERANCE = 1e-2  # Half precision keeps a vector's squared length this well.


@dataclass(frozen=True)
class Span:
    """The features that one of the user's columns became.

    "bits" are a wide block of zeros and ones, such as a molecule's fingerprint. "words" are the
    tf-idf weights of a text, and "entries" are any other sparse matrix.
    """

    column: str
    kind: SpanKind
    features: np.ndarray

    @property
    def is_sparse(self) -> bool:
        """Whether each feature stands alone, and most of them are zero in any one row."""
        return self.kind in ("words", "entries", "bits")


def are_bits(X: Matrix) -> bool:
    """Whether a block of columns is wide, and holds only zeros and ones."""
    return X.shape[1] >= LEAST_BITS and bool(binary_columns(X).all())


def are_vectors(X: Matrix) -> bool:
    """Whether a dense block of columns is wide, and all its rows have one length."""
    if sparse.issparse(X) or X.shape[1] < LEAST_COMPONENTS:
        return False
    squares = np.einsum("ij,ij->i", X, X, dtype=np.float64)
    return bool(np.ptp(squares) < _LENGTH_TOLERANCE * squares.max())


def infer_spans(X: Matrix) -> list[Span]:
    """The spans of a dense or CSR matrix that came with no preparation."""
    kinds = np.full(X.shape[1], "number", object)
    is_binary = binary_columns(X)
    if sparse.issparse(X):
        fill = filled_rows(X) / X.shape[0]
        kinds[fill <= DENSE_FILL] = "entries"
        is_word = _word_columns(X, is_binary, fill > DENSE_FILL)
        if is_word.any():
            # A word that only ever stands alone in its text has the weight 1.
            is_word |= fill < RARE_FILL
        kinds[is_word] = "words"
        is_binary &= ~is_word
    elif are_vectors(X) and not is_binary.all():
        return [Span("", "vector", np.arange(X.shape[1]))]
    # Among counts, the rare columns hold only ones too, so bits need a matrix with no entries.
    if not (kinds[~is_binary] == "entries").any():
        kinds[is_binary] = "bits" if is_binary.sum() >= LEAST_BITS else "category"
    return [Span("", kind, np.flatnonzero(kinds == kind)) for kind in dict.fromkeys(kinds)]


def filled_rows(X: Matrix) -> Integers:
    """For each column, the number of rows in which it is not zero."""
    if sparse.issparse(X):
        return np.bincount(X.indices[X.data != 0], minlength=X.shape[1])
    return np.count_nonzero(X, axis=0)


def binary_columns(X: Matrix) -> Mask:
    if sparse.issparse(X):
        return _columns_with(X, (X.data != 0) & (X.data != 1)) == 0
    return ((X == 0) | (X == 1)).all(axis=0)


def _columns_with(X: Matrix, entries: Mask) -> Integers:
    return np.bincount(X.indices[entries], minlength=X.shape[1])


def _word_columns(X: Matrix, is_binary: Mask, is_dense: Mask) -> Mask:
    """A column of fractions between 0 and 1 is a word's tf-idf, unless it is a scaled number.

    The tf-idf of each text has length 1, which tells a common word from such a number.
    """
    is_word = ~is_binary & (_columns_with(X, ~((X.data >= 0) & (X.data <= 1))) == 0)
    squares = X[:: X.shape[0] // _ROWS_TO_INSPECT + 1].power(2) @ is_word.astype(float)
    have_whole_lengths = np.median(abs(squares - squares.round())) < _LENGTH_TOLERANCE / 10
    return is_word if have_whole_lengths else is_word & ~is_dense
