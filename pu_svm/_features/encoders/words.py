"""A text column as counts of the words, and perhaps the pairs of words, of a vocabulary."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._base.progress import task
from pu_svm._features.checks.out_of_range import OutOfRange
from pu_svm._features.encoders.sources import is_shared, positions_in
from pu_svm._features.encoders.tokens import TermCounts, count_terms
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError

_SLICE_BYTES = 2**22  # of text that is split at once: it bounds memory, and the wait for Ctrl-C


def _slices(texts: pa.Array) -> Iterator[pa.Array]:
    size = len(texts) * _SLICE_BYTES // max(texts.nbytes, 1) + 1
    return (texts[start : start + size] for start in range(0, len(texts), size))


def _count_all(slices: Sequence[pa.Array], pairs: bool) -> list[TermCounts]:
    parts = []
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        with task("counting words", total=sum(map(len, slices)), unit="rows") as advance:
            for part in pool.map(partial(count_terms, pairs=pairs), slices):
                parts.append(part)
                advance(part.counts.shape[0])
    finally:
        pool.shutdown(cancel_futures=True)
    return parts


def _in_vocabulary(parts: list[TermCounts], positions: np.ndarray, width: int) -> sparse.csr_matrix:
    """The counts stacked, given the vocabulary's position, or -1, for each term of each part."""
    blocks = [sparse.csr_matrix((0, width), dtype=np.float32)]
    while parts:
        counts = parts.pop(0).counts
        own, positions = np.split(positions, [counts.shape[1]])
        columns = own[counts.indices]
        counts.data[columns < 0] = 0
        arrays = (counts.data, columns.clip(0), counts.indptr)
        blocks.append(sparse.csr_matrix(arrays, shape=(counts.shape[0], width)))
        blocks[-1].eliminate_zeros()
        blocks[-1].sort_indices()
    return sparse.vstack(blocks, "csr")


def _all_terms(parts: Sequence[TermCounts]) -> pa.Array:
    return pa.concat_arrays([pa.array([], pa.large_string()), *(part.terms for part in parts)])


@saved_as("words")
@dataclass
class Words:
    name: str
    vocabulary: list[str]
    pairs: bool = False  # the vocabulary ends with pairs of words

    @classmethod
    def learn(
        cls, chunks: Sequence[Batch], name: str, pairs: bool
    ) -> tuple["Words", sparse.csr_matrix]:
        """The vocabulary and the counts, for which each text is split once."""
        slices = [part for rows in chunks for part in _slices(rows.text_array(name))]
        parts = _count_all(slices, pairs)
        coded = _all_terms(parts).dictionary_encode()
        terms, codes = coded.dictionary, coded.indices.to_numpy()
        if not len(terms):
            raise InputError(f"column {quote(name)} holds no words; leave it out with --ignore")
        n_documents = np.bincount(codes, np.concatenate([part.counts.getnnz(0) for part in parts]))
        kept = np.flatnonzero(is_shared(n_documents))
        keys = pa.table(
            {"pair": pc.match_substring(terms.take(kept), " "), "term": terms.take(kept)}
        )
        order = pc.sort_indices(keys, [("pair", "ascending"), ("term", "ascending")])
        kept = kept[order.to_numpy()]
        positions = np.full(len(terms), -1, np.int32)
        positions[kept] = np.arange(len(kept))
        words = cls(name, terms.take(kept).to_pylist(), pairs)
        return words, _in_vocabulary(parts, positions[codes], len(kept))

    def __len__(self) -> int:
        return len(self.vocabulary)

    def feature_names(self) -> list[str]:
        return [f"{self.name}: {word}" for word in self.vocabulary]

    @cached_property
    def _terms(self) -> pa.Array:
        return pa.array(self.vocabulary, pa.large_string())

    def read(self, rows: Batch, out_of_range: OutOfRange) -> sparse.csr_matrix:
        texts = rows.text_array(self.name)
        parts = [count_terms(part, self.pairs) for part in _slices(texts)]
        counts = _in_vocabulary(parts, positions_in(self._terms, _all_terms(parts)), len(self))
        unknown = (counts.getnnz(axis=1) == 0) & (pc.binary_length(texts).to_numpy() > 0)
        out_of_range.add("text without one known word", unknown, [self.name])
        return counts.astype(float)
