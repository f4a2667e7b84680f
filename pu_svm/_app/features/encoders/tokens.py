"""Counting the words of texts.

Arrow cuts texts at ASCII spaces and punctuation and finds the distinct pieces. Most pieces are then
words already, so only the few others go through `split_words`, which defines what a word is.

This gives the counts of scikit-learn's CountVectorizer about 5 times as fast on one core, and 9 to
12 times with pairs of words, on news articles and on abstracts. docs/columns.md has the method.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.io import cells
from pu_svm._app.io.cells import UNSPACED_SCRIPTS

WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0eff]+|[$€£¥]")
# For bytes of UTF-8: ASCII letters go to lower case, and ASCII that is in no word to a space.
_CLEANED = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if WORD.match(chr(byte)) else " ")
    for byte in range(256)
)


def split_words(text: str) -> list[str]:
    """Words in lower case; in scripts written without spaces, each pair of characters."""
    words = WORD.findall(text.lower() if text.isascii() else cells.fold(text))
    if not UNSPACED_SCRIPTS.search(text):
        return words
    return [part for word in words for part in _character_pairs(word) or [word]]


def _character_pairs(word: str) -> list[str]:
    return [word[i : i + 2] for i in range(len(word) - 1)] if UNSPACED_SCRIPTS.search(word) else []


@dataclass(frozen=True)
class TermCounts:
    counts: sparse.csr_matrix  # texts by terms
    terms: pa.Array  # the words in order, then any pairs of words in order


def utf8_bytes(texts: pa.Array) -> tuple[bytes, np.ndarray]:
    """The texts end to end, and where each begins, followed by where the last one ends."""
    texts = texts.cast(pa.large_string())
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return data[ends[0] : ends[-1]].to_pybytes(), ends - ends[0]


def _pieces(texts: pa.Array) -> pa.Array:
    data, ends = utf8_bytes(texts)
    buffers = pa.py_buffer(ends), pa.py_buffer(data.translate(_CLEANED))
    return pc.ascii_split_whitespace(pa.LargeStringArray.from_buffers(len(texts), *buffers))


def _sorted_codes(values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each value's place among the sorted distinct values, and those."""
    coded = values.dictionary_encode()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places[coded.indices.to_numpy()], coded.dictionary.take(order)


def _word_sequence(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each word of the texts, its text and its place in the distinct words; and those."""
    pieces = _pieces(texts)
    coded = pieces.flatten().dictionary_encode()
    distinct, codes = coded.dictionary, coded.indices.to_numpy()
    is_word = pc.ascii_is_alnum(distinct).to_numpy(zero_copy_only=False)
    others = [split_words(piece) for piece in distinct.filter(pa.array(~is_word)).to_pylist()]
    split = pa.array([word for words in others for word in words], distinct.type)
    places, words = _sorted_codes(
        pa.concat_arrays([distinct, split]).filter(
            pa.array(np.r_[is_word, np.ones(len(split), bool)])
        )
    )
    # Each piece stands for a run of `places`: of length one, if it is a word.
    lengths, starts = np.ones(len(distinct), np.int32), np.cumsum(is_word, dtype=np.int32) - 1
    lengths[~is_word] = [*map(len, others)]
    starts[~is_word] = is_word.sum() + np.cumsum(lengths[~is_word]) - lengths[~is_word]
    lengths = lengths[codes]
    before = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(lengths, out=before[1:])
    positions = np.repeat(starts[codes] - before[:-1], lengths)
    positions += np.arange(len(positions), dtype=np.int32)
    n_words = np.diff(before[pieces.offsets.to_numpy()])
    return np.repeat(np.arange(len(texts), dtype=np.int32), n_words), places[positions], words


def _count(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    """How often each (row, column) occurs. One sort of flat positions is faster than SciPy's."""
    dtype = np.int32 if (shape[0] + 1) * shape[1] < 2**31 else np.int64
    row_starts = np.arange(shape[0] + 1, dtype=dtype) * shape[1]
    flat, counts = np.unique(row_starts[rows] + columns, return_counts=True)
    starts = np.searchsorted(flat, row_starts)
    flat -= np.repeat(row_starts[:-1], np.diff(starts))
    return sparse.csr_matrix((counts.astype(np.float32), flat, starts), shape=shape)


def count_terms(texts: pa.Array, pairs: bool = False) -> TermCounts:
    """How often each text holds each word, and if asked each pair of neighbouring words."""
    rows, codes, terms = _word_sequence(texts)
    if pairs and (within := rows[1:] == rows[:-1]).any():
        n_words = len(terms)
        keys = codes[:-1][within].astype(np.int64) * n_words + codes[1:][within]
        pair_codes, distinct = _sorted_codes(pa.array(keys))
        first, second = (terms.take(part) for part in np.divmod(distinct.to_numpy(), n_words))
        joined = pc.binary_join_element_wise(first, second, pa.scalar(" ", terms.type))
        rows, codes = np.r_[rows, rows[1:][within]], np.r_[codes, pair_codes + n_words]
        terms = pa.concat_arrays([terms, joined])
    return TermCounts(_count(rows, codes, (len(texts), len(terms))), terms)
