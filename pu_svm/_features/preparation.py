"""The preparation, which turns rows into features. It is learnt once, and saved with the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._dataset.names import align, with_longest_as
from pu_svm._dataset.roles import FEATURE_ROLES, ROLES, Column, names_with
from pu_svm._features import profile
from pu_svm._features.checks.drift import Distributions
from pu_svm._features.checks.out_of_range import OutOfRange
from pu_svm._features.encoders.block import Block
from pu_svm._features.encoders.categories import Categories
from pu_svm._features.encoders.learning import learn_matrix, learn_table
from pu_svm._features.encoders.scalings import TfIdf, check_vectors
from pu_svm._features.encoders.sources import MatrixIndices
from pu_svm._features.encoders.words import Words
from pu_svm._io.batch import Batch
from pu_svm._io.messages import quote_some, warn
from pu_svm._learners.spans import Span
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError

MOST_CODED_COLUMNS = 30  # more are pixels or counts, not categories
_MOST_DENSE_CATEGORIES = 300


@saved_as("preparation")
@dataclass
class Preparation:
    """The features are the numbers and the marks of their gaps, then vectors, categories, words.

    Marks and categories are exactly 0 or 1, a number has mean 0 and deviation 1, and each text has
    length 1.
    """

    columns: list[Column]
    named: bool  # whether training saw a header
    blocks: list[Block]
    dense: bool
    single_precision: bool = False
    distributions: Distributions | None = None
    background: np.ndarray | None = None  # ordinary values, against which reasons are found
    missing: list[str] = field(default_factory=list)  # the user's words for no value

    def __post_init__(self) -> None:
        if not self.blocks or any(column.role not in ROLES for column in self.columns):
            raise ValueError("the preparation has no features, or an unknown role")
        if self.distributions and self.distributions.sizes.sum() != profile.n_bins(self.blocks):
            raise ValueError("the histograms are not those of the preparation's columns")
        if self.background is not None:
            size = profile.N_BACKGROUND_ROWS * len(profile.dense_features(self.spans))
            check_vectors(size, "f", self.background.ravel())

    @classmethod
    def learn(
        cls, chunks: Sequence[Batch], columns: list[Column], named: bool, prepare: bool
    ) -> "Preparation":
        return cls.learn_transform(chunks, columns, named, prepare)[0]

    @classmethod
    def learn_transform(
        cls,
        chunks: Sequence[Batch],
        columns: list[Column],
        named: bool,
        prepare: bool,
        *,
        labeled: np.ndarray | None = None,
        word_pairs: bool = False,
    ) -> tuple["Preparation", Any]:
        """The preparation, and the features of the chunks' rows, in the order of the chunks.

        `labeled` marks the known positives, in that order too. It only ever settles whether far
        values and rare levels carry a signal, by tests too strict to leak a row's own label.
        """
        labeled = np.zeros(sum(map(len, chunks)), bool) if labeled is None else labeled
        if chunks[0].matrix is not None:
            fitted = learn_matrix(chunks, columns, labeled, prepare)
        else:
            fitted = learn_table(chunks, columns, labeled, prepare, word_pairs)
        blocks, parts = [block for block, _ in fitted], [part for _, part in fitted]
        n_levels = sum(block.width for block in blocks if isinstance(block.source, Categories))
        dense = n_levels <= _MOST_DENSE_CATEGORIES and not any(b.is_sparse for b in blocks)
        preparation = cls(columns, named, blocks, dense, single_precision=prepare)
        preparation.missing = list(chunks[0].missing)
        X = preparation._join(parts)
        preparation.distributions = profile.learn_distributions(blocks, parts, labeled)
        preparation.background = profile.learn_background(X, preparation.spans, labeled)
        return preparation, X

    @cached_property
    def spans(self) -> list[Span]:
        """Which features each of the user's columns became."""
        starts = accumulate((block.width for block in self.blocks), initial=0)
        return [s for b, start in zip(self.blocks, starts, strict=False) for s in b.spans(start)]

    @property
    def takes_documents(self) -> bool:
        names = [column.name for column in self.columns if self.named]
        return names == ["text"] and isinstance(self.blocks[0].source, Words)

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
        rows = replace(rows, missing=tuple(dict.fromkeys([*self.missing, *rows.missing])))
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
        if self.distributions and len(rows):
            out_of_range.drift = profile.measure_drift(self.distributions, self.blocks, parts)
        return self._join(parts), out_of_range

    def _join(self, parts: Sequence[Any]) -> Any:
        dtype = np.float32 if self.single_precision else np.float64
        if not self.dense:
            parts = [sparse.csr_matrix(part, dtype=dtype) for part in parts]
            return parts[0] if len(parts) == 1 else sparse.hstack(parts, "csr")
        X = np.zeros((parts[0].shape[0], self.width), dtype)
        ends = accumulate(part.shape[1] for part in parts)
        for part, end in zip(parts, ends, strict=True):
            if sparse.issparse(part):
                starts = np.arange(len(X)) * self.width + (end - part.shape[1])
                X.ravel()[np.repeat(starts, np.diff(part.indptr)) + part.indices] = part.data
            else:
                X[:, end - part.shape[1] : end] = part
        return X


def warn_of_codes(preparation: Preparation) -> None:
    are_counts = isinstance(preparation.blocks[0].scaling, TfIdf)
    coded = [column.name for column in preparation.columns if column.codes]
    if not are_counts and 0 < len(coded) <= MOST_CODED_COLUMNS:
        warn(
            f"only a few whole numbers occur in {quote_some(coded)}, used as quantities; if"
            " they are codes for categories, say so with --categorical"
        )


def preparation_facts(preparation: Preparation) -> dict[str, Any]:
    ranges: dict[str, tuple[float, float]] = {}
    for block in preparation.blocks:
        if block.low is not None and block.high is not None and not preparation.takes_matrix:
            ends = zip(block.low.tolist(), block.high.tolist(), strict=True)
            ranges |= dict(zip(block.source.feature_names(), ends, strict=False))
    columns = [
        {"name": c.name, "role": c.role, "reason": c.reason, "range": ranges.get(c.name)}
        for c in preparation.columns
    ]
    return {"columns": columns, "preparation": preparation.describe()}
