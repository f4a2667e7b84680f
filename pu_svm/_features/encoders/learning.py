"""Choosing and fitting the blocks of a preparation. Each comes with its training features."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._base.matrices import stack
from pu_svm._dataset.roles import FEATURE_ROLES, Column, names_with
from pu_svm._features.checks.junk import Junk, find_junk
from pu_svm._features.checks.out_of_range import OutOfRange
from pu_svm._features.encoders.block import DENSE_SHARE, Block
from pu_svm._features.encoders.categories import Categories
from pu_svm._features.encoders.quantiles import QuantileScaling
from pu_svm._features.encoders.scalings import DivideByLargest, TfIdf
from pu_svm._features.encoders.sources import MatrixIndices, NumberColumns, is_shared
from pu_svm._features.encoders.words import Words
from pu_svm._io.batch import Batch
from pu_svm._io.messages import count_of, quote, quote_some, warn
from pu_svm.exceptions import InputError

Fitted = tuple[Block, Any]

_COMPONENT = re.compile(r"(.+)\[\d+\]")
_SHORTEST_VECTOR = 8  # a shorter list more likely holds unlike quantities than an embedding
# Word counts are wide, mostly zero and, unlike pixels, mostly small.
_FEWEST_WORDS, _MOST_FILLED_SHARE, _LARGEST_USUAL_COUNT = 50, 0.25, 5
_MOST_JUNK_COLUMNS_LISTED = 5


def _are_word_counts(values: Any) -> bool:
    if values.shape[1] < _FEWEST_WORDS:
        return False
    entries = values.data if sparse.issparse(values) else values[values != 0]
    if not 0 < len(entries) < _MOST_FILLED_SHARE * math.prod(values.shape):
        return False
    whole = entries.min() >= 1 and entries.max() > 1 and (entries == entries.round()).all()
    return bool(whole and np.median(entries) <= _LARGEST_USUAL_COUNT)


def _weighted_counts(source: Any, counts: sparse.csr_matrix) -> Fitted:
    scaling = TfIdf.learn(counts)
    return Block(source, scaling), scaling.apply(counts)


def _warn_of_junk(names: Sequence[str], junk: Sequence[Junk]) -> None:
    places = [
        f"{found.examples()} in {quote(name)} ({count_of(len(found.values), 'row')})"
        for name, found in zip(names, junk, strict=True)
        if len(found.values)
    ]
    if places:
        n_more = len(places) - _MOST_JUNK_COLUMNS_LISTED
        more = f"; and in {count_of(n_more, 'more column')}" if n_more > 0 else ""
        warn(
            "some values look like no-data codes or mistakes, and count as missing:"
            f" {'; '.join(places[:_MOST_JUNK_COLUMNS_LISTED])}{more}"
        )


def _learn_numbers(
    chunks: Sequence[Batch],
    source: NumberColumns | MatrixIndices,
    labeled: np.ndarray,
    prepare: bool,
    vector_variance: float | None = None,
) -> Fitted:
    values = stack([source.read(rows, OutOfRange()) for rows in chunks])
    if prepare and _are_word_counts(values):
        counts = sparse.csr_matrix(values)
        if isinstance(source, MatrixIndices):
            shared = is_shared(counts.getnnz(axis=0))
            source, counts = MatrixIndices(source.indices[shared], True), counts[:, shared]
        return _weighted_counts(source, counts)
    if sparse.issparse(values) and values.nnz < DENSE_SHARE * math.prod(values.shape):
        known = np.append(values.data[~np.isnan(values.data)], 0.0)
        block = Block(source, None, known.min(keepdims=True), known.max(keepdims=True))
        if prepare and np.abs(known).max() > 1 and len(known) > values.nnz:
            block.scaling = DivideByLargest.learn(values)
    else:
        values = values.toarray() if sparse.issparse(values) else values
        low, high = (np.nan_to_num(extreme.reduce(values)) for extreme in (np.fmin, np.fmax))
        block = Block(source, None, low, high)
        if prepare:
            values = np.asfortranarray(values)
            junk = [find_junk(column, labeled) for column in values.T]
            _warn_of_junk(source.feature_names(), junk)
            block.scaling = QuantileScaling.learn(values, junk, vector_variance)
    if block.scaling:
        return block, block.scaling.apply(values)
    # This reads the rows again, so that a gap is refused by its place.
    return block, stack([block.transform(rows, OutOfRange()) for rows in chunks])


def _number_sources(columns: Sequence[Column], find_vectors: bool) -> list[NumberColumns]:
    """The plain numeric columns together, then each vector's components."""
    numbers = [column for column in columns if column.role == "feature"]
    vectors = defaultdict(list)
    for column in numbers:
        if find_vectors and (match := _COMPONENT.fullmatch(column.name)):
            vectors[match[1]].append(column)
    groups = {name: parts for name, parts in vectors.items() if len(parts) >= _SHORTEST_VECTOR}
    taken = {column.name for parts in groups.values() for column in parts}
    groups = {"": [column for column in numbers if column.name not in taken]} | groups
    return [
        NumberColumns([part.name for part in parts], [part.unit for part in parts], vector)
        for vector, parts in groups.items()
        if parts
    ]


def learn_matrix(
    chunks: Sequence[Batch], columns: Sequence[Column], labeled: np.ndarray, prepare: bool
) -> list[Fitted]:
    if features := names_with(columns, *FEATURE_ROLES):
        raise InputError(f"{quote_some(features)} cannot be a feature beside a matrix")
    used = np.concatenate([rows.matrix.indices[rows.matrix.data != 0] for rows in chunks])
    if not len(used):
        raise InputError(f"{chunks[0].file}: every feature of every row is zero")
    return [_learn_numbers(chunks, MatrixIndices(np.unique(used)), labeled, prepare)]


def learn_table(
    chunks: Sequence[Batch],
    columns: Sequence[Column],
    labeled: np.ndarray,
    prepare: bool,
    word_pairs: bool,
) -> list[Fitted]:
    texts, categories = names_with(columns, "text"), names_with(columns, "category")
    if not prepare and (texts or categories):
        raise InputError(
            f"with --no-prepare every feature must be a number, unlike"
            f" {quote_some(texts + categories)}; leave them out with --ignore"
        )
    sources = _number_sources(columns, find_vectors=prepare)
    n_others = len(texts) + len(categories) + sum(len(s) for s in sources if not s.vector)
    fitted = []
    for source in sources:
        # A vector weighs as much as the other columns together: it is often most of what is known.
        variance = min(max(n_others, 1), len(source)) if source.vector else None
        fitted.append(_learn_numbers(chunks, source, labeled, prepare, variance))
    for name in categories:
        levels, indicators = Categories.learn(chunks, name, labeled)
        fitted.append((Block(levels), indicators))
    return fitted + [_weighted_counts(*Words.learn(chunks, name, word_pairs)) for name in texts]
