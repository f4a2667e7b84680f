"""The features by which a review ranks text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._app.features.encoders.terms import (
    TermCounts,
    count_terms,
    in_slices,
    in_vocabulary,
    join_slices,
    learn_idf,
    learn_vocabulary,
    tf_idf,
)
from pu_svm._app.features.encoders.text import blank_cells
from pu_svm._app.io.references import are_references, column_for
from pu_svm._app.review.file.records import as_batch
from pu_svm._base.types import Floats, Mask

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
    lacks_abstract: Mask | None = None  # This is None unless the rows are papers.

    @cached_property
    def is_common(self) -> Mask:
        """Terms such as "the", which make poor reasons."""
        return self.matrix.getnnz(axis=0) > COMMON_SHARE * self.matrix.shape[0]

    @cached_property
    def is_empty(self) -> Mask:
        """The rows that have none of the terms."""
        return self.matrix.getnnz(axis=1) == 0

    @cached_property
    def is_bare_title(self) -> Mask:
        """The papers that have words, but no abstract."""
        assert self.lacks_abstract is not None
        return self.lacks_abstract & ~self.is_empty

    @cached_property
    def has_abstract(self) -> Mask:
        return ~self.is_bare_title & ~self.is_empty

    @cached_property
    def typicality(self) -> Floats:
        """How like the mean row each paper is, in standard deviations from the average.

        A bare title is compared with other bare titles. An empty row gets 0.
        """
        total = self.matrix.T @ np.ones(self.matrix.shape[0], self.matrix.dtype)
        likeness = (self.matrix @ total).astype(float)
        typicality = np.zeros(len(likeness))
        for kind in (self.has_abstract, self.is_bare_title):
            if kind.any():
                own = likeness[kind]
                typicality[kind] = (own - own.mean()) / (own.std() or 1.0)
        return typicality

    def of_query(self, query: str) -> sparse.csr_matrix:
        """A row of length 1 for a text of the user's own. It is empty if no term is known."""
        stems = _count_stems(pa.array([query], pa.large_string())).terms
        is_used = pc.is_in(self.terms, stems.cast(self.terms.type)).to_numpy(zero_copy_only=False)
        row = sparse.csr_matrix(is_used, dtype=np.float32)
        return tf_idf(row, learn_idf(self.matrix)).astype(self.matrix.dtype)


def _count_stems(texts: pa.Array) -> TermCounts:
    return count_terms(texts, pairs=True, longest=STEM_LENGTH)


def learn_words(table: pa.Table, names: Sequence[str]) -> Words:
    """From the named columns. The rows are taken a slice at a time, which bounds the memory."""
    parts, totals = [], np.zeros(len(names), int)
    for rows in map(as_batch, in_slices(table)):
        texts = [rows.text_array(name).cast(pa.large_string()) for name in names]
        parts.append(_count_stems(pc.replace_substring_regex(pa.concat_arrays(texts), MARKUP, " ")))
        n_terms = np.asarray(parts[-1].counts.sum(axis=1), int)
        totals += n_terms.reshape(len(names), -1).sum(axis=1)
    totals = totals.clip(1)
    emphasis = np.minimum(np.sqrt(totals.max() / totals), MOST_EMPHASIS).astype(np.float32)
    for index, part in enumerate(parts):
        parts[index] = _over_all_columns(part, emphasis)

    terms, idf = learn_vocabulary(parts)
    is_pair = pc.match_substring(terms, " ").to_numpy(zero_copy_only=False)
    singles_first = np.argsort(is_pair, kind="stable")
    terms, idf = terms.take(singles_first), idf[singles_first].astype(np.float32)
    n_singles = int((~is_pair).sum())
    blocks = [_weights(counts, idf, n_singles) for counts in in_vocabulary(parts, terms)]
    return Words(join_slices(blocks), terms)


def lacking_abstracts(table: pa.Table, names: Sequence[str]) -> Mask | None:
    """The papers with no abstract in the named columns of text, or None if the rows are no papers.

    That a paper lacks one is an accident of its database. In another table a blank may be telling.
    """
    if not are_references(table.column_names):
        return None
    name = column_for("abstract", names)
    if name is None:
        return np.ones(len(table), bool)
    return blank_cells([as_batch(rows) for rows in in_slices(table.select([name]))], name)


def _over_all_columns(part: TermCounts, emphasis: Floats) -> TermCounts:
    """`part` has the texts of one column after those of another. This adds up those of each row."""
    n_rows = part.counts.shape[0] // len(emphasis)
    starts = range(0, part.counts.shape[0], n_rows)
    columns = (part.counts[start : start + n_rows] for start in starts)
    counts = sum(own * factor for own, factor in zip(columns, emphasis, strict=True))
    return TermCounts(counts, part.terms)


def _weights(counts: sparse.csr_matrix, idf: Floats, n_singles: int) -> sparse.csr_matrix:
    """Single stems and pairs each get half of a row's squared length."""
    halves = slice(n_singles), slice(n_singles, None)
    blocks = [tf_idf(counts[:, half], idf[half]) for half in halves]
    return sparse.hstack(blocks, "csr") * np.float32(0.5**0.5)
