"""Dividing a matrix into a dense table, for most learners, and words, for a linear model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from pu_svm._base.types import Integers, Mask, Matrix
from pu_svm._learners.spans import Span, SpanKind, filled_rows
from pu_svm._storage.kinds import check_columns, check_floats, saved_as

# The table takes only so many columns of each of these kinds, the fullest first. If that leaves any
# out, a linear model takes all the columns of the kind.
MOST_COLUMNS: dict[SpanKind, int] = {"category": 300, "entries": 300, "bits": 2048, "words": 0}
MOST_SPARSE_COLUMNS = max(MOST_COLUMNS.values())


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
        kept = (replace(s, features=places[s.features[in_table[s.features]]]) for s in spans)
        gaps = Gaps.learn(X if in_table.all() else X[:, columns])
        return cls(columns, [span for span in kept if len(span.features)], gaps, is_linear)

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
