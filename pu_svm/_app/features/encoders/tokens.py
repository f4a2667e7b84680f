"""Counting the words of texts."""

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
    parts = []
    for word in words:
        if len(word) > 1 and UNSPACED_SCRIPTS.search(word):
            parts += [word[i : i + 2] for i in range(len(word) - 1)]
        else:
            parts.append(word)
    return parts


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


def _word_sequence(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each word of the texts, its text and its place in the distinct words; and those."""
    pieces = _pieces(texts)
    coded = pieces.flatten().dictionary_encode()
    piece_codes = coded.indices.to_numpy()
    words, starts, lengths = _words_of_pieces(coded.dictionary)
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


def _count(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    """How often each (row, column) occurs. One sort of flat positions is faster than SciPy's."""
    dtype = np.int32 if (shape[0] + 1) * shape[1] < 2**31 else np.int64
    row_starts = np.arange(shape[0] + 1, dtype=dtype) * shape[1]
    flat, counts = np.unique(row_starts[rows] + columns, return_counts=True)
    starts = np.searchsorted(flat, row_starts)
    flat -= np.repeat(row_starts[:-1], np.diff(starts))
    return sparse.csr_matrix((counts.astype(np.float32), flat, starts), shape=shape)


def count_terms(texts: pa.Array, pairs: bool = False) -> TermCounts:
    """How often each text holds each word, and if asked each pair of neighbouring words.

    This gives the counts of scikit-learn's CountVectorizer about 5 times as fast on one core, and 9
    to 12 times with pairs of words. docs/columns.md has the measurement.
    """
    rows, codes, terms = _word_sequence(texts)
    is_pair = rows[1:] == rows[:-1]  # whether each word and the next are in one text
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
    return TermCounts(_count(rows, codes, (len(texts), len(terms))), terms)
