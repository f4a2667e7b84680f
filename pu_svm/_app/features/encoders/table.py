"""The table of encoders, and how the training rows are cut into columns for them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pu_svm._app.dataset.network import Network
from pu_svm._app.dataset.roles import FEATURE_ROLES, Column, names_with
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.encoders.categories import Categories
from pu_svm._app.features.encoders.characters import Characters
from pu_svm._app.features.encoders.nodes import Nodes
from pu_svm._app.features.encoders.numeric import (
    AsGiven,
    Bits,
    Entries,
    MatrixIndices,
    NumberBlock,
    NumberColumns,
    NumberSource,
)
from pu_svm._app.features.encoders.protocol import Encoder, TrainingColumn
from pu_svm._app.features.encoders.scaled import Numbers, Vector
from pu_svm._app.features.encoders.sequences import Sequences
from pu_svm._app.features.encoders.text import Text, WordCounts, blank_cells, is_wide_and_sparse
from pu_svm._app.io import references
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack
from pu_svm._base.messages import quote_some, warn
from pu_svm._base.types import Mask, Matrix
from pu_svm._learners.spans import are_bits, binary_columns
from pu_svm.exceptions import InputError

# A column goes to the first encoder that takes it, so a special case stands above a general one.
ENCODERS: list[type[Encoder]] = [
    Bits,
    WordCounts,
    Entries,
    AsGiven,
    Vector,
    Numbers,
    Categories,
    Nodes,
    Sequences,
    Characters,
    Text,
]

_COMPONENT = re.compile(r"(.+)\[\d+\]")
_LEAST_FILLED_RATIO = 0.05  # A text that is this much rarer on one side is one-sided.
_SHORTEST_VECTOR = 8  # A shorter list more likely holds unlike quantities than an embedding.


def _matrix_source(chunks: Sequence[Batch], columns: Sequence[Column]) -> MatrixIndices:
    features = names_with(columns, *FEATURE_ROLES)
    if features:
        raise InputError(f"{quote_some(features)} cannot be a feature beside a matrix")
    used = np.concatenate([rows.matrix.indices[rows.matrix.data != 0] for rows in chunks])
    if not len(used):
        raise InputError(f"{chunks[0].file}: every feature of every row is zero")
    return MatrixIndices(np.unique(used))


def _table_sources(columns: Sequence[Column], find_vectors: bool) -> list[NumberColumns]:
    """The plain numeric columns together, then the components of each vector."""
    numbers = [column for column in columns if column.role == "feature"]
    components = defaultdict(list)
    if find_vectors:
        for column in numbers:
            match = _COMPONENT.fullmatch(column.name)
            if match:
                components[match[1]].append(column)
    vectors = {name: parts for name, parts in components.items() if len(parts) >= _SHORTEST_VECTOR}
    taken = {column.name for parts in vectors.values() for column in parts}
    plain = [column for column in numbers if column.name not in taken]
    groups = {"": plain} | vectors
    return [
        NumberColumns([part.name for part in parts], [part.unit for part in parts], vector)
        for vector, parts in groups.items()
        if parts
    ]


def _with_bits_apart(block: NumberBlock) -> list[NumberBlock]:
    """A block of bits with other numbers beside it, as two blocks."""
    values = block.values
    is_bit = binary_columns(values)
    if block.name or not block.prepare or is_bit.all() or not are_bits(values[:, is_bit]):
        return [block]
    numbers = replace(block, source=block.source.only(~is_bit), values=values[:, ~is_bit])
    if is_wide_and_sparse(numbers.values):  # Among counts of words, the rare words look like bits.
        return [block]
    bits = replace(block, source=block.source.only(is_bit), values=values[:, is_bit])
    return [numbers, bits]


def _titles_for(columns: Sequence[Column]) -> dict[str, str]:
    """In a table of papers, the column of the title for those of the abstract and the keywords."""
    if not references.are_references(column.name for column in columns):
        return {}
    texts = names_with(columns, "text")
    titles, abstracts, keywords = (references.columns_for(f, texts) for f in references.TEXT_FIELDS)
    return dict.fromkeys([*titles[:-1], *abstracts, *keywords], titles[-1]) if titles else {}


def _is_one_sided(column: TrainingColumn) -> bool:
    """Whether a text is in the known rows alone, or in the pile alone.

    All that a fit could learn from such a column is which file a row came from. Exports often
    differ in their keywords, so only the loss of the abstracts is worth a warning.
    """
    if column.labeled.all() or not column.labeled.any():
        return False
    is_filled = ~blank_cells(column.chunks, column.name)
    known, others = is_filled[column.labeled].mean(), is_filled[~column.labeled].mean()
    if min(known, others) >= _LEAST_FILLED_RATIO * max(known, others):
        return False
    if references.field_of(column.name) == "abstract":
        warn(
            f"{known:.0%} of the known positives have an abstract, and {others:.0%} of the other"
            " rows, so the two are compared without their abstracts. For a better first ranking,"
            " export both with abstracts"
        )
    return True


def training_columns(
    chunks: Sequence[Batch],
    columns: Sequence[Column],
    labeled: Mask,
    prepare: bool,
    network: Network | None,
    n_threads: int | None,
) -> Iterator[TrainingColumn]:
    """The numbers, then the other columns in the order of their roles, so that text comes last."""
    sources: Sequence[NumberSource]
    if chunks[0].matrix is not None:
        sources = [_matrix_source(chunks, columns)]
    else:
        sources = _table_sources(columns, find_vectors=prepare)
    roles = [role for role in FEATURE_ROLES if role != "feature"]
    others = [(name, role) for role in roles for name in names_with(columns, role)]
    unprepared = [name for name, role in others if role != "node"]
    if unprepared and not prepare:
        raise InputError(
            f"with --no-prepare every feature must be a number, unlike"
            f" {quote_some(unprepared)}; leave them out with --ignore"
        )

    n_plain_columns = len(others) + sum(len(source) for source in sources if not source.vector)
    for source in sources:
        block = NumberBlock(
            name=source.vector,
            role="feature",
            chunks=chunks,
            labeled=labeled,
            source=source,
            values=stack([source.read(rows, Differences()) for rows in chunks]),
            prepare=prepare,
            n_plain_columns=n_plain_columns,
        )
        yield from _with_bits_apart(block)

    titles = _titles_for(columns)
    for name, role in others:
        title = titles.get(name, "")
        column = TrainingColumn(
            name=name,
            role=role,
            chunks=chunks,
            labeled=labeled,
            title=title,
            network=network,
            n_threads=n_threads,
        )
        if not (title and _is_one_sided(column)):
            yield column


def learn_encoder(column: TrainingColumn) -> tuple[Encoder, Matrix]:
    """The column's encoder, and its features of the training rows."""
    return next(filter(None, (candidate.learn(column) for candidate in ENCODERS)))
