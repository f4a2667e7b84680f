"""A column of text, as the tf-idf weights of the words of a vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.features.checks.drift import word_histograms
from pu_svm._app.features.checks.out_of_range import OutOfRange
from pu_svm._app.features.encoders.protocol import Encoder, Histograms, TrainingColumn
from pu_svm._app.features.encoders.sources import positions_in
from pu_svm._app.features.encoders.tokens import TermCounts, count_terms
from pu_svm._app.features.encoders.word_counts import (
    TF_IDF,
    check_idf,
    is_shared,
    learn_idf,
    tf_idf,
)
from pu_svm._app.io.batch import Batch
from pu_svm._base.messages import count_of, quote
from pu_svm._base.parallel import side_by_side
from pu_svm._base.types import Integers, Mask, Matrix
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError

# This much text is split at once, which bounds the memory and the wait for Ctrl-C.
_SLICE_BYTES = 2**22


def blank_cells(chunks: Sequence[Batch], name: str) -> Mask:
    return pa.chunked_array([pc.equal(rows.text_array(name), "") for rows in chunks]).to_numpy()


def _slices(rows: Batch, name: str, title: str) -> list[pa.Array]:
    """The texts of a column, a few at a time. The column `title`, if any, fills in the blanks."""
    texts = rows.text_array(name)
    if title:
        texts = pc.if_else(pc.equal(texts, ""), rows.text_array(title), texts)
    size = len(texts) * _SLICE_BYTES // max(texts.nbytes, 1) + 1
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def _in_vocabulary(parts: list[TermCounts], positions: np.ndarray, width: int) -> sparse.csr_matrix:
    """The counts stacked, given the vocabulary's position, or -1, for each term of each part."""
    blocks = [sparse.csr_matrix((0, width), dtype=np.float32)]
    while parts:  # Each part is let go as soon as it is used, to save memory.
        counts = parts.pop(0).counts
        own, positions = np.split(positions, [counts.shape[1]])
        columns = own[counts.indices]
        counts.data[columns < 0] = 0
        arrays = (counts.data, columns.clip(0), counts.indptr)
        block = sparse.csr_matrix(arrays, shape=(counts.shape[0], width))
        block.eliminate_zeros()
        block.sort_indices()
        blocks.append(block)
    return sparse.vstack(blocks, "csr")


def _all_terms(parts: Sequence[TermCounts]) -> pa.Array:
    return pa.chunked_array([part.terms for part in parts], pa.large_string()).combine_chunks()


@saved_as("text")
@dataclass
class Text(Encoder):
    """A column of text, as the tf-idf weights of the words of a vocabulary."""

    name: str
    vocabulary: list[str]
    idf: np.ndarray
    # A paper's title stands in for its blank abstract, so that a blank does not mark its file.
    title: str = ""

    kind = "words"
    reasons_are_words = True

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if column.role != "text":
            return None
        name, title = column.name, column.title
        slices = [part for rows in column.chunks for part in _slices(rows, name, title)]
        parts = side_by_side(count_terms, slices, column.n_threads, "counting words")
        coded = _all_terms(parts).dictionary_encode()
        terms, codes = coded.dictionary, coded.indices.to_numpy()
        if not len(terms):
            raise InputError(f"column {quote(name)} holds no words; leave it out with --ignore")
        n_in_parts = np.concatenate([part.counts.getnnz(axis=0) for part in parts])
        n_documents = np.bincount(codes, weights=n_in_parts).astype(np.intp)
        kept = np.flatnonzero(is_shared(n_documents))
        kept = kept[pc.sort_indices(terms.take(kept)).to_numpy()]
        positions = np.full(len(terms), -1, np.int32)
        positions[kept] = np.arange(len(kept))
        counts = _in_vocabulary(parts, positions[codes], len(kept))
        idf = learn_idf(counts)
        return cls(name, terms.take(kept).to_pylist(), idf, title), tf_idf(counts, idf)

    def check_saved(self) -> None:
        check_idf(self.width, self.idf)

    @cached_property
    def _terms(self) -> pa.Array:
        return pa.array(self.vocabulary, pa.large_string())

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        parts = [count_terms(texts) for texts in _slices(rows, self.name, self.title)]
        counts = _in_vocabulary(parts, positions_in(self._terms, _all_terms(parts)), self.width)
        is_unknown = ~blank_cells([rows], self.name) & (counts.getnnz(axis=1) == 0)
        out_of_range.add("text without one known word", is_unknown, [self.name])
        return tf_idf(counts.astype(float), self.idf)

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {word}" for word in self.vocabulary]

    def column_names(self) -> list[str]:
        return [self.name] * self.width

    def histograms(self, features: Matrix) -> Histograms:
        return Histograms([self.name] * 2, word_histograms(features, self.idf))

    def reason_of_features(self) -> Integers:
        return np.arange(self.width)

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        return [self.vocabulary[feature]] * len(which)

    def describe(self) -> str:
        return f"{self.name}: {count_of(self.width, 'word')}, {TF_IDF}"
