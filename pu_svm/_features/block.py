"""One block of features: where its numbers come from, their range and their scaling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._features.out_of_range import OutOfRange
from pu_svm._features.scalings import DivideByLargest, Standardize, TfIdf, check_vectors
from pu_svm._features.sources import Categories, MatrixIndices, NumberColumns, Words, is_shared
from pu_svm._io.batch import Batch
from pu_svm._io.messages import count_of, quote
from pu_svm.exceptions import InputError

DENSE_SHARE = 0.5  # a matrix that is this full is scaled like a table
_FAR_OUTSIDE = "values far outside the training range"


def stack(blocks: Sequence[Any]) -> Any:
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


@dataclass
class Block:
    source: NumberColumns | MatrixIndices | Categories | Words
    scaling: Standardize | DivideByLargest | TfIdf | None = None
    # The training range: of each column, or for sparse data of all together.
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not len(self.source):
            raise ValueError("a block has no features")
        if self.scaling:
            self.scaling.check(len(self.source))
        if self.low is not None or self.high is not None:
            low, high = np.asarray(self.low), np.asarray(self.high)
            check_vectors(1 if low.size == 1 else len(self.source), "f", low, high)

    @property
    def width(self) -> int:
        marks = self.scaling.has_gaps.sum() if isinstance(self.scaling, Standardize) else 0
        return len(self.source) + int(marks)

    def feature_names(self) -> list[str]:
        names = self.source.feature_names()
        if isinstance(self.scaling, Standardize):
            return names + [f"{names[j]} is missing" for j in np.flatnonzero(self.scaling.has_gaps)]
        return names

    def transform(self, rows: Batch, out_of_range: OutOfRange) -> Any:
        values: Any = self.source.read(rows, out_of_range)
        if self.low is not None and self.low.size > 1 and sparse.issparse(values):
            values = values.toarray()
        self._check_gaps(rows, values, out_of_range)
        self._check_range(values, out_of_range)
        return self.scaling.apply(values) if self.scaling else values

    def _check_gaps(self, rows: Batch, values: Any, out_of_range: OutOfRange) -> None:
        if not np.isnan(values.data if sparse.issparse(values) else values).any():
            return
        gaps, names = sparse.csr_matrix(values != values), self.source.feature_names()
        if not isinstance(self.scaling, Standardize):
            row, name = gaps.nonzero()[0][0], quote(names[gaps.indices[0]])
            raise rows.error(row, f"{name} has no value, and this model fills none in")
        cause = "missing values where training had none, filled with the median"
        out_of_range.add_cells(cause, gaps.toarray() & ~self.scaling.has_gaps, names)

    def _check_range(self, values: Any, out_of_range: OutOfRange) -> None:
        if self.low is None or self.high is None:
            return
        with np.errstate(over="ignore"):
            reach = self.high - self.low
            low, high = self.low - reach, self.high + reach
        if sparse.issparse(values):
            far = np.flatnonzero((values.data < low) | (values.data > high))
            owners = np.searchsorted(values.indptr, far, "right") - 1
            out_of_range.add(_FAR_OUTSIDE, np.bincount(owners, minlength=values.shape[0]) > 0)
        elif (far := (values < low) | (values > high)).any():
            out_of_range.add_cells(_FAR_OUTSIDE, far, self.source.feature_names())

    def describe(self) -> str:
        source, size = self.source, len(self.source)
        if isinstance(source, Categories):
            return f"{source.name}: one feature for each of its {count_of(size, 'value')}"
        if isinstance(source, Words):
            what = f"{source.name}: {count_of(size, 'word')}"
        elif isinstance(self.scaling, TfIdf):
            what = f"counts of {count_of(size, 'word')}"
        else:
            what = count_of(size, "numeric feature")
        return f"{what}, {self.scaling.describe() if self.scaling else 'used as given'}"


def _read_all(source: Any, chunks: Sequence[Batch]) -> Any:
    return stack([source.read(rows, OutOfRange()) for rows in chunks])


def _are_word_counts(entries: np.ndarray, shape: tuple[int, int]) -> bool:
    if shape[1] < 50 or not 0 < len(entries) < 0.25 * math.prod(shape):
        return False
    whole = entries.min() >= 1 and entries.max() > 1 and (entries == entries.round()).all()
    return bool(whole and np.median(entries) <= 5)  # unlike pixels


def learn_words(chunks: Sequence[Batch], name: str) -> Block:
    source = Words.learn(chunks, name)
    return Block(source, TfIdf.learn(_read_all(source, chunks)))


def learn_matrix(chunks: Sequence[Batch], prepare: bool) -> Block:
    used = np.concatenate([rows.matrix.indices[rows.matrix.data != 0] for rows in chunks])
    indices, n_rows_using = np.unique(used, return_counts=True)
    if not len(indices):
        raise InputError(f"{chunks[0].file}: every feature of every row is zero")
    block = learn_numbers(chunks, MatrixIndices(indices), prepare, beside_text=False)
    if isinstance(block.scaling, TfIdf):
        shared = is_shared(n_rows_using)
        source = MatrixIndices(indices[shared], vocabulary=True)
        return Block(source, TfIdf(block.scaling.idf[shared]))
    return block


def learn_numbers(
    chunks: Sequence[Batch], source: NumberColumns | MatrixIndices, prepare: bool, beside_text: bool
) -> Block:
    values = _read_all(source, chunks)
    entries = values.data if sparse.issparse(values) else values[values != 0]
    if prepare and _are_word_counts(entries, values.shape):
        return Block(source, TfIdf.learn(sparse.csr_matrix(values)))
    if sparse.issparse(values):
        if values.nnz < DENSE_SHARE * math.prod(values.shape):
            known = np.append(entries[~np.isnan(entries)], 0.0)
            scaled = prepare and np.abs(known).max() > 1 and len(known) > len(entries)
            scaling = DivideByLargest.learn(values) if scaled else None
            return Block(source, scaling, known.min(keepdims=True), known.max(keepdims=True))
        values = values.toarray()
    low, high = (np.nan_to_num(extreme.reduce(values)) for extreme in (np.fmin, np.fmax))
    # A text has length 1, so beside one the numbers together get that length too.
    shrink = math.sqrt(len(source)) if beside_text else 1.0
    return Block(source, Standardize.learn(values, shrink) if prepare else None, low, high)
