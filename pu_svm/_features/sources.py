"""What a block of features is read from: numeric columns, a matrix, categories or words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from pu_svm._features.out_of_range import OutOfRange
from pu_svm._features.scalings import check_vectors
from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote
from pu_svm.exceptions import InputError

UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0eff]+|[$€£¥]")


def split_words(text: str) -> list[str]:
    """Words in lower case; in scripts written without spaces, each pair of characters."""
    words = _WORD.findall(text.lower() if text.isascii() else cells.fold(text))
    if not UNSPACED_SCRIPTS.search(text):
        return words
    return [part for word in words for part in _character_pairs(word) or [word]]


def _character_pairs(word: str) -> list[str]:
    return [word[i : i + 2] for i in range(len(word) - 1)] if UNSPACED_SCRIPTS.search(word) else []


def positions_in(known: Any, values: Any) -> np.ndarray:
    """The position of each of `values` in `known`, or -1."""
    known = pa.array(known)
    return pc.index_in(pa.array(values, known.type), known).fill_null(-1).to_numpy()


def is_shared(n_documents: np.ndarray) -> np.ndarray:
    """The words to keep: one that is in a single document says nothing about any other."""
    return n_documents >= min(2, n_documents.max())


@dataclass
class NumberColumns:
    names: list[str]
    units: list[str]

    def __post_init__(self) -> None:
        if len(self.names) != len(self.units):
            raise ValueError("each column needs one unit")

    def __len__(self) -> int:
        return len(self.names)

    def feature_names(self) -> list[str]:
        return self.names

    def read(self, rows: Batch, out_of_range: OutOfRange) -> np.ndarray:
        return rows.number_block(self.names, self.units)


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


@dataclass
class Categories:
    name: str
    levels: list[str]

    @classmethod
    def learn(cls, chunks: Sequence[Batch], name: str) -> "Categories":
        return cls(name, sorted({key for rows in chunks for key in rows.keys(name)}))

    def __len__(self) -> int:
        return len(self.levels)

    def feature_names(self) -> list[str]:
        return [f"{self.name} = {level or '(blank)'}" for level in self.levels]

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        positions = positions_in(list(map(cells.to_key, self.levels)), rows.keys(self.name))
        known = positions >= 0
        out_of_range.add("a category that training did not see", ~known, [self.name])
        parts = (np.ones(known.sum()), positions[known], np.append(0, known.cumsum()))
        return sparse.csr_matrix(parts, shape=(len(rows), len(self)))


@dataclass
class Words:
    name: str
    vocabulary: list[str]

    @classmethod
    def learn(cls, chunks: Sequence[Batch], name: str) -> "Words":
        vectorizer = CountVectorizer(analyzer=split_words)
        try:
            counts = vectorizer.fit_transform(text for rows in chunks for text in rows.texts(name))
        except ValueError:
            advice = "leave it out with --ignore"
            raise InputError(f"column {quote(name)} holds no words; {advice}") from None
        return cls(name, vectorizer.get_feature_names_out()[is_shared(counts.getnnz(0))].tolist())

    def __len__(self) -> int:
        return len(self.vocabulary)

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {word}" for word in self.vocabulary]

    @cached_property
    def _vectorizer(self) -> CountVectorizer:
        return CountVectorizer(analyzer=split_words, vocabulary=self.vocabulary, dtype=float)

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        texts = rows.texts(self.name)
        counts = self._vectorizer.transform(texts)
        unknown = (counts.getnnz(axis=1) == 0) & (texts != "")
        out_of_range.add("text without one known word", unknown, [self.name])
        return counts
