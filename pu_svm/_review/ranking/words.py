"""The features by which a review ranks text: word stems and pairs of them, over all text columns.

They are learnt again when rows are added, so they are not part of the saved preparation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from pu_svm._features.encoders.tokens import count_terms

STEM_LENGTH = 5  # cutting words short joins their forms, in any language that inflects by endings
MOST_EMPHASIS = 4.0  # a word of a short column, such as a title, counts as up to this many
COMMON_SHARE = 0.6  # of the rows


@dataclass(frozen=True)
class Words:
    matrix: sparse.csr_matrix
    terms: pa.Array  # of each feature: a stem, or two with a space between

    @cached_property
    def is_common(self) -> np.ndarray:
        """Terms such as "the", which make poor reasons."""
        n_rows, width = self.matrix.shape
        return np.bincount(self.matrix.indices, minlength=width) > COMMON_SHARE * n_rows


def stems_of(terms: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(terms, rf"(\S{{{STEM_LENGTH}}})\S+", r"\1")


def learn_words(text_columns: Sequence[pa.Array]) -> Words:
    """Single stems and pairs each get half of a row's squared length."""
    n_rows = len(text_columns[0])
    texts = pa.concat_arrays([column.cast(pa.large_string()) for column in text_columns])
    found = count_terms(texts, pairs=True)
    stems = stems_of(found.terms).dictionary_encode()
    terms, uses = stems.dictionary, found.counts.tocoo()
    column, row = np.divmod(uses.row, n_rows)
    lengths = np.bincount(column, uses.data, len(text_columns)).clip(1)
    emphasis = np.minimum(np.sqrt(lengths.max() / lengths), MOST_EMPHASIS).astype(np.float32)
    entries = (uses.data * emphasis[column], (row, stems.indices.to_numpy()[uses.col]))
    counts = sparse.csr_matrix(entries, (n_rows, len(terms)))

    # A term of a single text says nothing about any other.
    is_shared = np.bincount(counts.indices, minlength=len(terms)) > 1
    is_pair = pc.match_substring(terms, " ").to_numpy(zero_copy_only=False)
    halves = [np.flatnonzero(is_shared & ~is_pair), np.flatnonzero(is_shared & is_pair)]
    blocks = [
        TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, kept])
        for kept in halves
        if len(kept)
    ]
    matrix = sparse.hstack(blocks or [counts[:, :0]], "csr") * np.float32(0.5**0.5)
    return Words(matrix, terms.take(np.concatenate(halves)))
