"""Ways to draw a block of numbers from rows: from columns, a matrix, categories or words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pu_svm._features.out_of_range import OutOfRange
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
    return [
        piece
        for word in words
        for piece in (
            [word[i : i + 2] for i in range(max(len(word) - 1, 1))]
            if UNSPACED_SCRIPTS.search(word)
            else [word]
        )
    ]


def _count_matrix(
    positions: Sequence[int] | np.ndarray, starts: Sequence[int] | np.ndarray, width: int
) -> sparse.csr_matrix:
    parts = (np.ones(len(positions)), positions, starts)
    matrix = sparse.csr_matrix(parts, shape=(len(starts) - 1, width))
    matrix.sum_duplicates()
    return matrix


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
        if indices.dtype.kind != "i" or indices.ndim != 1 or not len(indices):
            raise ValueError("feature indices must be a vector of whole numbers")
        if indices[0] < 0 or (indices[1:] <= indices[:-1]).any():
            raise ValueError("feature indices must rise from 0")

    def __len__(self) -> int:
        return len(self.indices)

    def feature_names(self) -> list[str]:
        return [f"feature {index}" for index in self.indices.tolist()]

    @cached_property
    def _lookup(self) -> np.ndarray | None:
        if self.indices[-1] >= 2**22:
            return None
        lookup = np.zeros(int(self.indices[-1]) + 1, np.int32)
        lookup[self.indices] = np.arange(len(self))
        return lookup

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        if (matrix := rows.matrix) is None:
            raise InputError(f"{rows.file}: is a table or text, where libSVM or .npz was expected")
        if self._lookup is None:
            positions = np.searchsorted(self.indices, matrix.indices).clip(max=len(self) - 1)
        else:
            positions = self._lookup.take(matrix.indices, mode="clip")
        known = self.indices[positions] == matrix.indices
        values = np.where(known, matrix.data, 0.0)
        if (infinite := np.flatnonzero(np.isinf(matrix.data))).size:
            index = int(np.searchsorted(matrix.indptr, infinite[0], "right")) - 1
            raise rows.error(index, f"feature {matrix.indices[infinite[0]]} is not finite")
        if not self.vocabulary and not known.all():
            unknown = np.flatnonzero(~known)
            owners = np.searchsorted(matrix.indptr, unknown, "right") - 1
            squares = np.square(np.nan_to_num(matrix.data[unknown]).clip(-1e100, 1e100))
            out_of_range.unseen_length = np.sqrt(np.bincount(owners, squares, len(rows)))
        block = sparse.csr_matrix(
            (values, positions, matrix.indptr.copy()), shape=(len(rows), len(self))
        )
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

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        positions = np.array([self._positions.get(key, -1) for key in rows.keys(self.name)], int)
        known = positions >= 0
        out_of_range.add("a category that training did not see", ~known, [self.name])
        return _count_matrix(positions[known], np.append(0, known.cumsum()), len(self))


@dataclass
class Words:
    name: str
    vocabulary: list[str]

    @classmethod
    def learn(cls, chunks: Sequence[Batch], name: str) -> "Words":
        texts = (text for rows in chunks for text in rows.texts(name))
        counts = Counter(word for text in texts for word in set(split_words(text)))
        if not counts:
            raise InputError(f"column {quote(name)} holds no words; leave it out with --ignore")
        # A word of one document says nothing about any other.
        return cls(name, sorted([word for word, count in counts.items() if count > 1] or counts))

    def __len__(self) -> int:
        return len(self.vocabulary)

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {word}" for word in self.vocabulary]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.vocabulary)}

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        known = self._positions
        positions: list[int] = []
        starts = [0]
        texts = rows.texts(self.name)
        for text in texts:
            positions += [known[word] for word in split_words(text) if word in known]
            starts.append(len(positions))
        strange = (np.diff(starts) == 0) & (texts != "")
        out_of_range.add("text without one known word", strange, [self.name])
        return _count_matrix(positions, starts, len(self))
