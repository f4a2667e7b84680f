"""Why a row is on the list: the columns and words that raise it most, in the user's terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from pu_svm._base.checks import check_number
from pu_svm._features.encoders.sources import MatrixIndices, NumberColumns
from pu_svm._features.encoders.words import Words
from pu_svm._features.explain.effects import NEGLIGIBLE, Score, contributions, sparse_part
from pu_svm._features.preparation import Preparation
from pu_svm._features.profile import dense_features
from pu_svm._io import cells
from pu_svm._io.batch import Batch
from pu_svm._io.columns import to_text

_ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class Reason:
    """A column, or one word of it, that raises a row's score by `effect`.

    `value` is the cell as the user wrote it, or the word. It is "" for a gap and None for a vector.
    """

    column: str
    value: str | None
    effect: float
    is_word: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return self.column
        if self.is_word:
            return f"{self.column}: {self.value}"
        return f"{self.column} = {self.value}" if self.value else f"{self.column} is missing"


def in_words(reasons: Sequence[Reason]) -> str:
    """One row's reasons on one line: "contract = monthly; notes: cancel, refund"."""
    phrases: dict[str, str] = {}
    for reason in reasons:
        earlier = phrases.get(reason.column)
        phrases[reason.column] = f"{earlier}, {reason.value}" if earlier else str(reason)
    return "; ".join(phrases.values())


def _by_reason(preparation: Preparation, X: Any, effects: Any) -> sparse.csr_matrix:
    """`effects` with each column's summed in its first feature, and none for an absent word."""
    effects, width = sparse.csr_matrix(effects), preparation.width
    spans = [span for span in preparation.spans if not span.is_sparse]
    firsts = np.repeat([s.features[0] for s in spans], [len(s.features) for s in spans]).astype(int)
    places = (dense_features(spans), firsts)
    summing = sparse.csr_matrix((np.ones(len(firsts)), places), shape=(width, width))
    return (effects @ summing + effects.multiply(sparse_part(preparation, X) != 0)).tocsr()


def _describe(
    preparation: Preparation, rows: Batch, feature: int, which: np.ndarray
) -> tuple[str, Sequence[str | None], bool]:
    """A feature's column, its value in each of the rows `which`, and whether it is a word."""
    for block in preparation.blocks:
        if feature < block.width:
            break
        feature -= block.width
    source = block.source
    if isinstance(source, Words):
        return source.name, [source.vocabulary[feature]] * len(which), True
    if block.vector:
        return block.vector, [None] * len(which), False
    if isinstance(source, MatrixIndices):
        index = source.indices[feature]
        matrix = rows.matrix[which]
        values = np.where(matrix.indices == index, matrix.data, 0)
        sums = np.bincount(
            np.repeat(np.arange(len(which)), np.diff(matrix.indptr)), values, len(which)
        )
        return f"feature {index}", [*map(cells.number_to_text, sums.astype(float).tolist())], False
    name = source.names[feature] if isinstance(source, NumberColumns) else source.name
    column = rows.arrow(name).take(which)
    if pa.types.is_boolean(column.type):
        return name, ["" if flag is None else str(flag) for flag in column.to_pylist()], False
    return name, to_text(column).to_pylist(), False


def from_contributions(
    preparation: Preparation, rows: Batch, X: Any, effects: Any, n: int
) -> list[list[Reason]]:
    """The `n` strongest reasons of each row, from any rows-by-features matrix of contributions."""
    check_number("the number of reasons", n, at_least=1, integer=True)
    found = _by_reason(preparation, X, effects).tocoo()
    order = np.flatnonzero(found.data > NEGLIGIBLE)
    order = order[np.lexsort((found.col[order], -found.data[order], found.row[order]))]
    ranks = np.arange(len(order)) - np.searchsorted(found.row[order], found.row[order])
    order = order[ranks < n]
    order = order[np.argsort(found.col[order], kind="stable")]
    features, starts = np.unique(found.col[order], return_index=True)
    reasons: list[list[Reason]] = [[] for _ in range(len(rows))]
    for feature, part in zip(features.tolist(), np.split(order, starts[1:]), strict=False):
        which = found.row[part]
        column, values, is_word = _describe(preparation, rows, feature, which)
        for row, value, effect in zip(which, values, found.data[part].tolist(), strict=True):
            reasons[row].append(Reason(column, value, effect, is_word))
    return [sorted(own, key=lambda reason: -reason.effect) for own in reasons]


def explain(preparation: Preparation, rows: Batch, score: Score, n: int) -> list[list[Reason]]:
    """For each row of an aligned batch, at most `n` reasons, the strongest first."""
    reasons = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows.take(slice(start, start + _ROWS_AT_ONCE))
        X = preparation.transform(part)[0]
        reasons += from_contributions(preparation, part, X, contributions(preparation, X, score), n)
    return reasons
