"""A weighted sum of several models' margins, and weights for it from the labels alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.protocol import Judge
from pu_svm._learners.svm import SvmModel
from pu_svm._storage.kinds import check_columns, require, saved_as
from pu_svm._svm.svc import WeightedSVC

LEAST_WEIGHT = 0.05  # a model with less is not worth the time that it takes to score
WORD_SHARES = np.linspace(0, 1, 11)
GAIN_BY_CHANCE = 4.5  # in log-likelihood: three standard errors, as each part was tuned on it
# Of a sparse matrix: the shares of the rows that fill a column, if it is to be used or to be dense,
LEAST_FILL, DENSE_FILL = 0.002, 0.25
# and how many of the other columns are made dense, beside a linear SVM and with none.
MOST_TABLE_COLUMNS, MOST_COLUMNS_FOR_TREES = 300, 2000
CELLS_AT_ONCE = 2**24  # that are made dense, in scoring


@saved_as("part")
@dataclass(frozen=True)
class Part:
    name: str
    model: Any  # a Model
    factor: float
    on_table: bool  # whether it takes the table's columns, or else the whole matrix


@saved_as("blend")
@dataclass(frozen=True)
class BlendModel:
    parts: list[Part]
    offset: float
    table_columns: Integers
    svm: WeightedSVC | None  # what the user sees as `svm_`, even if it has no weight

    @property
    def estimator(self) -> Any:
        return self.svm or self.parts[0].model.estimator

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        step = CELLS_AT_ONCE // max(len(self.table_columns), 1)
        if sparse.issparse(X) and X.shape[0] > step:
            parts = (X[start : start + step] for start in range(0, X.shape[0], step))
            return np.concatenate([self.margins(part, n_threads) for part in parts])
        table = table_of(X, self.table_columns) if any(p.on_table for p in self.parts) else None
        margins = (
            p.factor * p.model.margins(table if p.on_table else X, n_threads) for p in self.parts
        )
        return sum(margins, np.full(X.shape[0], self.offset))

    @property
    def feature_weights(self) -> Floats | None:
        if any(part.on_table for part in self.parts):
            return None
        return np.sum([p.factor * p.model.feature_weights for p in self.parts], axis=0)

    def widened(self, width: int) -> "BlendModel":
        """For matrices with further columns, which the table leaves out."""
        parts = [p if p.on_table else replace(p, model=p.model.widened(width)) for p in self.parts]
        return replace(self, parts=parts)

    def check_width(self, width: int) -> None:
        check_columns("a blend's table", self.table_columns, width)
        numbers = [self.offset, *(part.factor for part in self.parts)]
        require(self.parts and np.isfinite(numbers).all(), "a blend is empty, or not finite")
        for part in self.parts:
            require(part.on_table or isinstance(part.model, SvmModel), "only an SVM takes words")
            part.model.check_width(len(self.table_columns) if part.on_table else width)


def table_of(X: Matrix, columns: Integers) -> Matrix:
    if sparse.issparse(X):
        return X[:, columns].toarray()
    return X if len(columns) == X.shape[1] else np.ascontiguousarray(X[:, columns])


def split_columns(X: Matrix) -> tuple[Integers, bool]:
    """The columns that make a table for trees and the RBF kernel, and whether others are left.

    In a sparse matrix, a column of fractions between 0 and 1 is a word's tf-idf, and is left.
    """
    n_rows, width = X.shape
    if not sparse.issparse(X):
        return np.arange(width), False
    filled = np.bincount(X.indices, minlength=width)
    fractions = np.bincount(X.indices[(X.data > 0) & (X.data < 1)], minlength=width)
    others = np.bincount(X.indices[(X.data < 0) | (X.data > 1)], minlength=width)
    # A word that only ever stands alone in its text has the value 1, but is rare.
    is_word = (fractions > 0) & (others == 0)
    is_dense = filled > DENSE_FILL * n_rows
    if (is_word & is_dense).any() and not _have_whole_lengths(X, is_word):
        is_word &= ~is_dense
    usable = filled * (~is_word & (filled > LEAST_FILL * n_rows))
    columns = _fullest(usable, MOST_TABLE_COLUMNS + int((is_dense & ~is_word).sum()))
    return columns, len(columns) < int(np.count_nonzero(filled))


def _have_whole_lengths(X: Matrix, columns: Mask) -> bool:
    """The tf-idf of each text has length 1, which tells "the" from a number scaled into (0, 1)."""
    squares = X[:: X.shape[0] // 500 + 1].power(2) @ columns.astype(float)
    return bool(np.median(abs(squares - squares.round())) < 1e-3)


def fullest_columns(X: Matrix) -> Integers:
    if not sparse.issparse(X):
        return np.arange(X.shape[1])
    filled = np.bincount(X.indices, minlength=X.shape[1])
    return _fullest(
        1 + filled, MOST_COLUMNS_FOR_TREES + int((filled > DENSE_FILL * X.shape[0]).sum())
    )


def _fullest(filled: Integers, n: int) -> Integers:
    columns = np.argsort(-filled, kind="stable")[:n]
    return np.sort(columns[filled[columns] > 0])


def weights_by_evidence(log_likelihoods: Floats, votes: Floats, n_labeled: float) -> Floats:
    """Near `votes` where the log-likelihoods differ by noise, which grows as sqrt(labels)."""
    noise = max(np.sqrt(n_labeled), GAIN_BY_CHANCE)
    weights = votes * np.exp((log_likelihoods - log_likelihoods.max()) / noise)
    weights *= weights >= LEAST_WEIGHT * weights.sum()
    return weights / weights.sum()


def share_of_words(words: Floats, table: Floats, judge: Judge) -> float:
    """Words and a table tell different things, so the weaker one can still add to the other.

    It gets the least share that does as well as the best, but for chance.
    """
    scores = np.array([judge(share * words + (1 - share) * table) for share in WORD_SHARES])
    good = WORD_SHARES[scores >= scores.max() - GAIN_BY_CHANCE]
    return float(good[0] if scores[0] >= scores[-1] else good[-1])
