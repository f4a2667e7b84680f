"""The preparation, which turns rows into features. It is learnt once, and saved with the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._features import block as blocks
from pu_svm._features.block import Block
from pu_svm._features.names import align, with_longest_as
from pu_svm._features.out_of_range import OutOfRange
from pu_svm._features.roles import FEATURE_ROLES, ROLES, Column, names_with
from pu_svm._features.sources import Categories, MatrixIndices, NumberColumns
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote_some
from pu_svm.exceptions import InputError

_MOST_DENSE_CATEGORIES = 300


@dataclass
class Preparation:
    columns: list[Column]
    named: bool  # whether training saw a header
    blocks: list[Block]
    dense: bool

    def __post_init__(self) -> None:
        if not self.blocks or any(column.role not in ROLES for column in self.columns):
            raise ValueError("the preparation has no features, or an unknown role")

    @classmethod
    def learn(
        cls, chunks: Sequence[Batch], columns: list[Column], named: bool, prepare: bool
    ) -> "Preparation":
        if chunks[0].matrix is not None:
            if features := names_with(columns, *FEATURE_ROLES):
                raise InputError(f"{quote_some(features)} cannot be a feature beside a matrix")
            block = blocks.learn_matrix(chunks, prepare)
            return cls(columns, named, [block], block.low is not None and block.low.size > 1)

        texts, categories = names_with(columns, "text"), names_with(columns, "category")
        if not prepare and (texts or categories):
            raise InputError(
                f"with --no-prepare every feature must be a number, unlike"
                f" {quote_some(texts + categories)}; leave them out with --ignore"
            )
        parts = [Block(Categories.learn(chunks, name)) for name in categories]
        dense = not texts and sum(part.width for part in parts) <= _MOST_DENSE_CATEGORIES
        parts += [blocks.learn_words(chunks, name) for name in texts]
        if numbers := [column for column in columns if column.role == "feature"]:
            source = NumberColumns([c.name for c in numbers], [c.unit for c in numbers])
            parts.insert(0, blocks.learn_numbers(chunks, source, prepare, bool(texts)))
            dense = dense and parts[0].low is not None
        return cls(columns, named, parts, dense)

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def takes_matrix(self) -> bool:
        return isinstance(self.blocks[0].source, MatrixIndices)

    def feature_names(self) -> list[str]:
        return [name for block in self.blocks for name in block.feature_names()]

    def describe(self) -> list[str]:
        return [block.describe() for block in self.blocks]

    def align(self, rows: Batch) -> Batch:
        """`rows` under the training names. A table with no header may lack what is no feature."""
        if self.takes_matrix:
            return rows
        if rows.matrix is not None:
            raise InputError(f"{rows.file}: is a matrix, but the model was trained on columns")
        every = [column.name for column in self.columns]
        unlabeled = [column.name for column in self.columns if column.role != "label"]
        if len(rows.columns) > 1 and len(unlabeled) == 1 and names_with(self.columns, "text"):
            if rows.named and rows.has(unlabeled[0]):
                return rows
            if rows.named or len(rows.columns) != len(every):
                return with_longest_as(unlabeled[0], rows)
        layouts = [every, unlabeled, names_with(self.columns, *FEATURE_ROLES)]
        return align(rows, layouts, self.named)

    def transform(self, rows: Batch) -> tuple[Any, OutOfRange]:
        """The features of rows that are aligned."""
        out_of_range = OutOfRange()
        parts = [block.transform(rows, out_of_range) for block in self.blocks]
        if self.dense:
            parts = [part.toarray() if sparse.issparse(part) else part for part in parts]
            return np.hstack(parts), out_of_range
        parts = [sparse.csr_matrix(part) for part in parts]
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, "csr"), out_of_range
