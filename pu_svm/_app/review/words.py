"""The features by which a review ranks text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.features.encoders.text import count_terms, is_shared, learn_idf, tf_idf
from pu_svm._base.types import Mask

STEM_LENGTH = 5  # Cutting words short joins their forms, in any language that inflects by endings.
MOST_EMPHASIS = 4.0  # A word of a short column, such as a title, counts as up to this many.
MARKUP = r"</?[A-Za-z][A-Za-z0-9:]*/?>"  # Abstracts come with tags such as <p> and <sup>.
COMMON_SHARE = 0.6  # A term in this share of the rows is too common to be a reason.


@dataclass(frozen=True)
class Words:
    """The tf-idf weights of stems and pairs of them, over all text columns.

    They are learnt again when rows are added, so they are not part of the saved preparation.
    """

    matrix: sparse.csr_matrix
    terms: pa.Array  # Each feature is a stem, or two with a space between them.
    is_title_only: Mask  # These rows have nothing in the longest text, such as the abstract.

    @cached_property
    def is_common(self) -> Mask:
        """Terms such as "the", which make poor reasons."""
        return self.matrix.getnnz(axis=0) > COMMON_SHARE * self.matrix.shape[0]

    def of_query(self, query: str) -> sparse.csr_matrix:
        """A row of length 1 for a text of the user's own. It is empty if no term is known."""
        stems = _stems_of(count_terms(pa.array([query], pa.large_string()), pairs=True).terms)
        is_used = pc.is_in(self.terms, stems.cast(self.terms.type)).to_numpy(zero_copy_only=False)
        row = sparse.csr_matrix(is_used, dtype=np.float32)
        return tf_idf(row, learn_idf(self.matrix)).astype(self.matrix.dtype)


def _stems_of(terms: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(terms, rf"(\S{{{STEM_LENGTH}}})\S+", r"\1")


def learn_words(text_columns: Sequence[pa.Array]) -> Words:
    """Single stems and pairs each get half of a row's squared length."""
    n_rows = len(text_columns[0])
    texts = pa.concat_arrays([column.cast(pa.large_string()) for column in text_columns])
    found = count_terms(pc.replace_substring_regex(texts, MARKUP, " "), pairs=True)
    stems = _stems_of(found.terms).dictionary_encode()
    terms = stems.dictionary

    uses = found.counts.tocoo()
    column, row = np.divmod(uses.row, n_rows)
    lengths = np.bincount(column, uses.data, len(text_columns)).clip(1)
    emphasis = np.minimum(np.sqrt(lengths.max() / lengths), MOST_EMPHASIS).astype(np.float32)
    entries = (uses.data * emphasis[column], (row, stems.indices.to_numpy()[uses.col]))
    counts = sparse.csr_matrix(entries, (n_rows, len(terms)))

    is_kept = is_shared(counts.getnnz(axis=0)) if len(terms) else np.empty(0, bool)
    is_pair = pc.match_substring(terms, " ").to_numpy(zero_copy_only=False)
    halves = [np.flatnonzero(is_kept & ~is_pair), np.flatnonzero(is_kept & is_pair)]
    parts = (counts[:, kept] for kept in halves if len(kept))
    blocks = [tf_idf(part, learn_idf(part).astype(np.float32)) for part in parts]
    matrix = sparse.hstack(blocks or [counts[:, :0]], "csr") * np.float32(0.5**0.5)
    is_title_only = np.bincount(row[column == lengths.argmax()], minlength=n_rows) == 0
    return Words(matrix, terms.take(np.concatenate(halves)), is_title_only)
