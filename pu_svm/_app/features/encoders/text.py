"""The encoders of words: `Text` for a column of text, and `WordCounts` for counts as numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.features.checks.drift import Differences, word_histograms
from pu_svm._app.features.encoders.numeric import (
    NumberBlock,
    NumericEncoder,
    filled_share,
)
from pu_svm._app.features.encoders.protocol import Encoder, Histograms, TrainingColumn
from pu_svm._app.features.encoders.terms import (
    TermCounts,
    check_idf,
    count_terms,
    in_slices,
    in_vocabulary,
    is_shared,
    join_slices,
    learn_idf,
    learn_vocabulary,
    tf_idf,
)
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of, quote
from pu_svm._base.parallel import side_by_side
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.spans import SpanKind
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError

# Counts of words fill few cells of many columns and, unlike pixels, most of them are small.
_FEWEST_WORDS = 50
_MOST_FILLED_SHARE = 0.25
_LARGEST_USUAL_COUNT = 5
_TF_IDF = "weighted by tf-idf, in rows of unit length"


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

    def transform(self, rows: Batch, differences: Differences) -> sparse.csr_matrix:
        return tf_idf(sparse.csr_matrix(self.read_without_gaps(rows, differences)), self.idf)

    def histograms(self, features: Matrix) -> Histograms:
        return Histograms(["the word counts"] * 2, word_histograms(features, self.idf))

    def describe(self) -> str:
        return f"counts of {count_of(self.width, 'word')}, {_TF_IDF}"


def blank_cells(chunks: Sequence[Batch], name: str) -> Mask:
    return pa.chunked_array([pc.equal(rows.text_array(name), "") for rows in chunks]).to_numpy()


def _texts(rows: Batch, name: str, title: str) -> pa.Array:
    """The texts of a column. The column `title`, if any, fills in the blanks."""
    texts = rows.text_array(name)
    return pc.if_else(pc.equal(texts, ""), rows.text_array(title), texts) if title else texts


def _of_rows(parts: Sequence[TermCounts], rows: Integers) -> Iterator[TermCounts]:
    """Copies of the counts of some rows, which are numbered through all the parts, and rise."""
    start = 0
    for part in parts:
        end = start + part.counts.shape[0]
        yield TermCounts(part.counts[rows[(rows >= start) & (rows < end)] - start], part.terms)
        start = end


@saved_as("text")
@dataclass
class Text(Encoder):
    """A column of text, as the tf-idf weights of the words of a vocabulary."""

    name: str
    vocabulary: list[str]
    idf: np.ndarray
    # A paper's title stands in for its blank abstract, so that a blank does not mark its file.
    title: str = ""

    role: ClassVar[str] = "text"
    kind: ClassVar[SpanKind] = "words"
    term: ClassVar[str] = "word"
    cost: ClassVar[int] = 1  # Counting takes so many times the memory that words do.
    reasons_are_words = True

    @staticmethod
    def count(texts: pa.Array) -> TermCounts:
        return count_terms(texts)

    @staticmethod
    def shown(term: str) -> str:
        return term

    @staticmethod
    def emphasis(terms: pa.Array) -> Floats:
        """A factor for each term's inverse document frequency."""
        return np.ones(len(terms))

    @classmethod
    def _counts(
        cls,
        chunks: Sequence[Batch],
        name: str,
        title: str,
        n_threads: int | None = 1,
        task: str = "",
    ) -> list[TermCounts]:
        """The counts of the chunks' rows, in slices. A chunk that jobs share is counted once."""

        def count(*own: Batch) -> list[TermCounts]:
            slices = [s for rows in own for s in in_slices(_texts(rows, name, title), cls.cost)]
            return side_by_side(cls.count, slices, n_threads, task)

        parts = []
        for whole, alike in groupby(chunks, lambda rows: rows.whole):
            if whole is None or not whole.rows.has(name):
                parts += count(*alike)
                continue
            counted = whole.once((cls.role, name, title), count)
            for rows in alike:
                parts += _of_rows(counted, whole.rows.row.searchsorted(rows.row))
        return parts

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if column.role != cls.role:
            return None
        name, title = column.name, column.title
        parts = cls._counts(column.chunks, name, title, column.n_threads, f"counting {cls.term}s")
        terms, idf = learn_vocabulary(parts)
        if not len(terms):
            raise InputError(
                f"column {quote(name)} holds no {cls.term}s; leave it out with --ignore"
            )
        idf *= cls.emphasis(terms)
        blocks = [tf_idf(counts, idf) for counts in in_vocabulary(parts, terms)]
        return cls(name, terms.to_pylist(), idf, title), join_slices(blocks)

    def check_saved(self) -> None:
        check_idf(self.width, self.idf)

    @cached_property
    def _terms(self) -> pa.Array:
        return pa.array(self.vocabulary, pa.large_string())

    def transform(self, rows: Batch, differences: Differences) -> sparse.csr_matrix:
        parts = self._counts([rows], self.name, self.title)
        counts = sparse.vstack(list(in_vocabulary(parts, self._terms)), "csr")
        is_unknown = ~blank_cells([rows], self.name) & (counts.getnnz(axis=1) == 0)
        differences.add(f"text without one known {self.term}", is_unknown, [self.name])
        return tf_idf(counts.astype(float), self.idf)

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {self.shown(term)}" for term in self.vocabulary]

    def column_names(self) -> list[str]:
        return [self.name] * self.width

    def histograms(self, features: Matrix) -> Histograms:
        return Histograms([self.name] * 2, word_histograms(features, self.idf))

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        return [self.shown(self.vocabulary[feature])] * len(which)

    def describe(self) -> str:
        return f"{self.name}: {count_of(self.width, self.term)}, {_TF_IDF}"
