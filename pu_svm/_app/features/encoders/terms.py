"""Terms: counting the words of texts, choosing a vocabulary, and weighting the counts by tf-idf.

Arrow cuts texts at ASCII spaces and punctuation and finds the distinct pieces. Most pieces are then
words already, so only the few others go through `split_words`, which defines what a word is.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.features.encoders.numeric import (
    check_arrays,
    positions_in,
)
from pu_svm._app.io import cells
from pu_svm._app.io.cells import UNSPACED_SCRIPTS
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._storage.kinds import require

Texts = TypeVar("Texts", pa.Array, pa.Table)

WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0eff]+|[$€£¥]")
# For bytes of UTF-8: ASCII letters go to lower case, and ASCII that is in no word to a space.
_CLEANED = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if WORD.match(chr(byte)) else " ")
    for byte in range(256)
)
_LARGEST_IDF = 100  # No number of rows could give more.
# This much text is split at once, which bounds the memory and the wait for Ctrl-C.
_SLICE_BYTES = 2**22


def split_words(text: str) -> list[str]:
    """Words in lower case; in scripts written without spaces, each pair of characters."""
    words = WORD.findall(text.lower() if text.isascii() else cells.fold(text))
    if not UNSPACED_SCRIPTS.search(text):
        return words
    parts = []
    for word in words:
        if len(word) > 1 and UNSPACED_SCRIPTS.search(word):
            parts += [word[i : i + 2] for i in range(len(word) - 1)]
        else:
            parts.append(word)
    return parts


@dataclass(frozen=True)
class TermCounts:
    counts: sparse.csr_matrix  # This is texts by terms.
    terms: pa.Array


def utf8_bytes(texts: pa.Array) -> tuple[bytes, np.ndarray]:
    """The texts end to end, and where each begins, followed by where the last one ends."""
    texts = texts.cast(pa.large_string())
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return data[ends[0] : ends[-1]].to_pybytes(), ends - ends[0]


def _pieces(texts: pa.Array) -> pa.Array:
    """For each text, the list of its pieces between ASCII spaces and punctuation."""
    data, ends = utf8_bytes(texts)
    cleaned = pa.LargeStringArray.from_buffers(
        len(texts), pa.py_buffer(ends), pa.py_buffer(data.translate(_CLEANED))
    )
    return pc.ascii_split_whitespace(cleaned)


def _sorted_codes(values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each value's place among the sorted distinct values, and those."""
    coded = values.dictionary_encode()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places[coded.indices.to_numpy()], coded.dictionary.take(order)


def _words_of_pieces(pieces: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The words of distinct pieces, and for each piece where its words begin and how many it has.

    Most pieces are words already. Only the few others go through `split_words`.
    """
    is_word = pc.ascii_is_alnum(pieces).to_numpy(zero_copy_only=False)
    whole = pieces.filter(pa.array(is_word))
    split = [split_words(piece) for piece in pieces.filter(pa.array(~is_word)).to_pylist()]
    parts = pa.array([word for words in split for word in words], pieces.type)
    lengths = np.ones(len(pieces), np.int32)
    lengths[~is_word] = [len(words) for words in split]
    starts = np.empty(len(pieces), np.int32)
    starts[is_word] = np.arange(len(whole))
    starts[~is_word] = len(whole) + np.cumsum(lengths[~is_word]) - lengths[~is_word]
    return pa.concat_arrays([whole, parts]), starts, lengths


def _word_sequence(texts: pa.Array, longest: int | None) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each word of the texts, its text and its place in the distinct words; and those."""
    pieces = _pieces(texts)
    coded = pieces.flatten().dictionary_encode()
    piece_codes = coded.indices.to_numpy()
    words, starts, lengths = _words_of_pieces(coded.dictionary)
    if longest:
        words = pc.utf8_slice_codeunits(words, 0, longest)
    word_codes, distinct_words = _sorted_codes(words)

    # Each piece of the texts gives way to its run of `words`.
    lengths = lengths[piece_codes]
    n_words_before = np.zeros(len(piece_codes) + 1, np.int32)
    np.cumsum(lengths, out=n_words_before[1:])
    positions = np.repeat(starts[piece_codes] - n_words_before[:-1], lengths)
    positions += np.arange(len(positions), dtype=np.int32)
    n_words = np.diff(n_words_before[pieces.offsets.to_numpy()])
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), n_words)
    return rows, word_codes[positions], distinct_words


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    """How often each (row, column) occurs. One sort of flat positions is faster than SciPy's."""
    dtype = np.int32 if (shape[0] + 1) * shape[1] < 2**31 else np.int64
    row_starts = np.arange(shape[0] + 1, dtype=dtype) * shape[1]
    flat, counts = np.unique(row_starts[rows] + columns, return_counts=True)
    starts = np.searchsorted(flat, row_starts)
    flat -= np.repeat(row_starts[:-1], np.diff(starts))
    return sparse.csr_matrix((counts.astype(np.float32), flat, starts), shape=shape)


def count_terms(texts: pa.Array, pairs: bool = False, longest: int | None = None) -> TermCounts:
    """How often each text holds each word, and if asked each pair of neighbouring words.

    Words are first cut to `longest` characters, if that is given.

    scikit-learn's CountVectorizer gives the same counts, but is several times slower.
    """
    rows, codes, terms = _word_sequence(texts, longest)
    is_pair = rows[1:] == rows[:-1]  # A word and the next make a pair if they are in one text.
    if pairs and is_pair.any():
        n_words = len(terms)
        keys = codes[:-1][is_pair].astype(np.int64) * n_words + codes[1:][is_pair]
        pair_codes, distinct = _sorted_codes(pa.array(keys))
        first, second = np.divmod(distinct.to_numpy(), n_words)
        space = pa.scalar(" ", terms.type)
        pair_terms = pc.binary_join_element_wise(terms.take(first), terms.take(second), space)
        rows = np.r_[rows, rows[1:][is_pair]]
        codes = np.r_[codes, pair_codes + n_words]
        terms = pa.concat_arrays([terms, pair_terms])
    return TermCounts(count_pairs(rows, codes, (len(texts), len(terms))), terms)


def is_shared(n_documents: Integers) -> Mask:
    """The words to keep: one that is in a single document says nothing about any other."""
    return n_documents >= np.clip(n_documents.max(), 1, 2)


def _idf(n_documents: Integers, n_rows: int) -> Floats:
    """The smoothed inverse document frequency of each word."""
    return 1 + np.log((1 + n_rows) / (1 + n_documents))


def learn_idf(counts: sparse.csr_matrix) -> Floats:
    return _idf(counts.getnnz(axis=0), counts.shape[0])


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


def in_slices(texts: Texts, cost: int = 1) -> list[Texts]:
    """Runs of rows that each have about as much text as is split at once."""
    size = len(texts) * _SLICE_BYTES // max(cost * texts.nbytes, 1) + 1
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def _all_terms(parts: Sequence[TermCounts]) -> pa.ChunkedArray:
    return pa.chunked_array([part.terms for part in parts], pa.large_string())


def learn_vocabulary(parts: Sequence[TermCounts]) -> tuple[pa.Array, Floats]:
    """The terms to keep, in order, and the inverse document frequency of each."""
    coded = _all_terms(parts).combine_chunks().dictionary_encode()
    terms = coded.dictionary
    if not len(terms):
        return terms, np.empty(0)
    n_in_parts = np.concatenate([part.counts.getnnz(axis=0) for part in parts])
    n_documents = np.bincount(coded.indices.to_numpy(), weights=n_in_parts).astype(np.intp)
    kept = np.flatnonzero(is_shared(n_documents))
    kept = kept[pc.sort_indices(terms.take(kept)).to_numpy()]
    return terms.take(kept), _idf(n_documents[kept], sum(part.counts.shape[0] for part in parts))


def in_vocabulary(parts: list[TermCounts], terms: pa.Array) -> Iterator[sparse.csr_matrix]:
    """Each part's counts of `terms`. To save memory, the parts are used up, and leave the list."""
    positions = positions_in(terms, _all_terms(parts))
    while parts:
        counts = parts.pop(0).counts
        own, positions = np.split(positions, [counts.shape[1]])
        columns = own[counts.indices]
        counts.data[columns < 0] = 0
        arrays = (counts.data, columns.clip(0), counts.indptr)
        block = sparse.csr_matrix(arrays, shape=(counts.shape[0], len(terms)))
        block.eliminate_zeros()
        block.sort_indices()
        yield block


def join_slices(blocks: Sequence[sparse.csr_matrix]) -> sparse.csr_matrix:
    """This is the peak of memory, so Arrow first gives back what it has kept from the counting."""
    pa.default_memory_pool().release_unused()
    return sparse.vstack(blocks, "csr")
