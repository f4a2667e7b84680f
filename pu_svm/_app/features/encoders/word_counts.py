"""Counts of words that come ready as numbers, and the tf-idf weighting that text shares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from pu_svm._app.features.checks.drift import word_histograms
from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.numeric import (
    NumberBlock,
    NumericEncoder,
    check_arrays,
    filled_share,
)
from pu_svm._app.features.encoders.protocol import Histograms, TrainingColumn
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._storage.kinds import require, saved_as

# Counts of words fill few cells of many columns and, unlike pixels, most of them are small.
_FEWEST_WORDS = 50
_MOST_FILLED_SHARE = 0.25
_LARGEST_USUAL_COUNT = 5
_LARGEST_IDF = 100  # No number of rows could give more.

TF_IDF = "weighted by tf-idf, in rows of unit length"


def is_shared(n_documents: Integers) -> Mask:
    """The words to keep: one that is in a single document says nothing about any other."""
    return n_documents >= min(2, n_documents.max())


def learn_idf(counts: sparse.csr_matrix) -> Floats:
    """The smoothed inverse document frequency of each word."""
    return 1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0)))


def check_idf(width: int, idf: Floats) -> None:
    check_arrays(width, "f", idf)
    is_usable = width > 0 and ((idf >= 1) & (idf <= _LARGEST_IDF)).all()
    require(is_usable, "an inverse document frequency is out of range")


def tf_idf(counts: sparse.csr_matrix, idf: Floats) -> sparse.csr_matrix:
    """(1 + log count) times the inverse document frequency, in rows of unit length."""
    # Counts within 1 of zero stay as they are, so fractions and signs keep their meaning.
    sizes = np.maximum(np.abs(counts.data), 1)
    values = counts.data * ((1 + np.log(sizes)) / sizes) * idf[counts.indices]
    weights = sparse.csr_matrix((values**2, counts.indices, counts.indptr), shape=counts.shape)
    lengths = np.sqrt(weights @ np.ones(len(idf)))
    values /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(counts.indptr))
    weights.data = values
    return weights


def is_wide_and_sparse(values: Matrix) -> bool:
    return values.shape[1] >= _FEWEST_WORDS and 0 < filled_share(values) < _MOST_FILLED_SHARE


def _are_word_counts(values: Matrix) -> bool:
    if not is_wide_and_sparse(values):
        return False
    entries = values.data if sparse.issparse(values) else values[values != 0]
    are_counts = entries.min() >= 1 and entries.max() > 1 and (entries == entries.round()).all()
    return bool(are_counts and np.median(entries) <= _LARGEST_USUAL_COUNT)


@saved_as("word counts")
@dataclass
class WordCounts(NumericEncoder):
    """Counts of words that come ready as numbers, in a matrix or in the columns of a table."""

    idf: np.ndarray

    kind = "entries"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if not isinstance(column, NumberBlock) or not column.prepare:
            return None
        if not _are_word_counts(column.values):
            return None
        source = column.source
        counts = sparse.csr_matrix(column.values)
        if source.is_matrix:
            shared = is_shared(counts.getnnz(axis=0))
            source = source.only(shared)
            counts = counts[:, shared]
        idf = learn_idf(counts)
        return cls(source, idf), tf_idf(counts, idf)

    def check_saved(self) -> None:
        check_idf(self.width, self.idf)

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        return tf_idf(sparse.csr_matrix(self.read_without_gaps(rows, out_of_range)), self.idf)

    def histograms(self, features: Matrix) -> Histograms:
        return Histograms(["the word counts"] * 2, word_histograms(features, self.idf))

    def describe(self) -> str:
        return f"counts of {count_of(self.width, 'word')}, {TF_IDF}"
