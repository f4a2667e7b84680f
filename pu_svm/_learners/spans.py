"""The kinds of the features, and their division into a dense table and words.

A preparation knows each feature's kind, and for a bare matrix it is inferred. Most learners take
the table, and a linear model takes the words.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from pu_svm._base.types import Integers, Mask, Matrix
from pu_svm._storage.kinds import check_columns, check_floats, saved_as

SpanKind: TypeAlias = Literal[
    "number", "category", "vector", "sequence", "bits", "words", "runs", "entries"
]

LEAST_BITS = 100  # Fewer columns of zeros and ones are the flags or categories of a table.
LEAST_COMPONENTS = 32  # Fewer columns are not taken for an embedding vector.
DENSE_FILL = 0.25  # A column of a sparse matrix that fills this share of the rows holds numbers.
RARE_FILL = 0.002  # Beside words, a column that fills less than this share is a word too.
_ROWS_TO_INSPECT = 500
_LENGTH_TOLERANCE = 1e-2  # Half precision keeps a vector's squared length this well.

# The table takes only so many columns of each of these kinds, the fullest first. If that leaves any
# out, a linear model takes all the columns of the kind.
MOST_COLUMNS: dict[SpanKind, int] = {
    "category": 300,
    "entries": 300,
    "bits": 2048,
    "words": 0,
    "runs": 0,
}
MOST_SPARSE_COLUMNS = max(MOST_COLUMNS.values())


@dataclass(frozen=True)
class Span:
    """The features that one of the user's columns became.

    "bits" are a wide block of zeros and ones, such as a molecule's fingerprint. "words" are the
    tf-idf weights of a text, "runs" are those of a short string's characters, and "entries" are any
    other sparse matrix.
    """

    column: str
    kind: SpanKind
    features: np.ndarray

    @property
    def is_sparse(self) -> bool:
        """Whether each feature stands alone, and most of them are zero in any one row."""
        return self.kind in ("words", "runs", "entries", "bits")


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


@saved_as("gaps")
@dataclass(frozen=True)
class Gaps:
    """A missing value becomes its column's mean, and is marked if training saw such a gap."""

    means: np.ndarray
    marked: np.ndarray

    @classmethod
    def learn(cls, X: Matrix) -> "Gaps":
        n_gaps = np.zeros(X.shape[1])
        if _has_gaps(X):
            is_gap = np.isnan(X.data if sparse.issparse(X) else X)
            columns = X.indices[is_gap] if sparse.issparse(X) else is_gap.nonzero()[1]
            n_gaps = np.bincount(columns, minlength=X.shape[1])
            X = with_zero_gaps(X)
        totals = np.ravel(X.sum(axis=0, dtype=np.float64))
        return cls(totals / np.maximum(X.shape[0] - n_gaps, 1), np.flatnonzero(n_gaps))

    def fill(self, table: Matrix) -> Matrix:
        if not (len(self.marked) or _has_gaps(table)):
            return table
        is_gap = np.isnan(table)
        filled = np.where(is_gap, self.means.astype(table.dtype), table)
        return np.ascontiguousarray(np.hstack([filled, is_gap[:, self.marked]]))

    def check_width(self, width: int) -> None:
        check_floats("the means of the columns", self.means, (width,))
        check_columns("a mark of gaps", self.marked, width)


def _has_gaps(X: Matrix) -> bool:
    return bool(np.isnan(X.data if sparse.issparse(X) else X).any())


def with_zero_gaps(X: Matrix) -> Matrix:
    if not _has_gaps(X):
        return X
    if sparse.issparse(X):
        return sparse.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)
    return np.nan_to_num(X)


def table_of(X: Matrix, columns: Integers, gaps: Gaps | None) -> Matrix:
    X = X if len(columns) == X.shape[1] else X[:, columns]
    table = X.toarray() if sparse.issparse(X) else np.ascontiguousarray(X)
    return gaps.fill(table) if gaps else table


@dataclass(frozen=True)
class Division:
    """Which columns of a matrix make the table, and which go to a linear model."""

    table_columns: Integers
    table_spans: list[Span]  # These number the table's own columns.
    gaps: Gaps
    is_linear: Mask

    @classmethod
    def of(
        cls,
        X: Matrix,
        spans: Sequence[Span],
        has_linear: bool = True,
        most_sparse_columns: int = MOST_SPARSE_COLUMNS,
    ) -> "Division":
        in_table, is_linear = np.ones(X.shape[1], bool), np.zeros(X.shape[1], bool)
        for kind, most in MOST_COLUMNS.items():
            most = min(most, most_sparse_columns) if has_linear else most_sparse_columns
            own = [span.features for span in spans if span.kind == kind]
            columns = np.concatenate([np.empty(0, int), *own])
            if len(columns) > most:
                filled = filled_rows(X)[columns]
                in_table[columns[np.argsort(-filled, kind="stable")[most:]]] = False
                is_linear[columns] = has_linear and np.count_nonzero(filled) > most
        if not in_table.any():
            is_linear[:] = True
        columns, places = np.flatnonzero(in_table), in_table.cumsum() - 1
        if not in_table.all():
            X = X[:, columns]
            spans = [replace(s, features=places[s.features[in_table[s.features]]]) for s in spans]
        return cls(
            columns, [span for span in spans if len(span.features)], Gaps.learn(X), is_linear
        )

    def table(self, X: Matrix) -> Matrix:
        return table_of(X, self.table_columns, self.gaps)

    def words(self, X: Matrix) -> Matrix:
        """The linear model's columns, at full width, so that `coef_` lines up with the user's."""
        X = with_zero_gaps(X if sparse.issparse(X) else sparse.csr_array(X))
        if not self.is_linear.all():
            parts = X.data * self.is_linear[X.indices], X.indices, X.indptr
            X = sparse.csr_array(parts, X.shape, copy=True)
            X.eliminate_zeros()
        return X
