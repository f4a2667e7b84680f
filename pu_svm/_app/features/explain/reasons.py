"""Why a row is on the list: the columns and words that raise it most, in the user's terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pu_svm._app.features.explain.effects import NEGLIGIBLE, Score, contributions, sparse_part
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch
from pu_svm._base.checks import check_number
from pu_svm._base.types import Matrix

_ROWS_AT_ONCE = 5000
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Reason:
    """A column, or one word of it, that raises a row's score by `effect`.

    `value` is the cell as the user wrote it: "" for a gap, and None for a vector. If `is_word` is
    true, it is a part of the cell instead: a word, or a trait of a sequence such as "14% L".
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


def _by_reason(preparation: Preparation, X: Matrix, effects: Matrix) -> sparse.csr_matrix:
    """`effects` with each column's summed in its first feature, and none for an absent word."""
    effects, width = sparse.csr_matrix(effects), preparation.width
    features = preparation.dense_features
    places = features, preparation.reason_of_features[features]
    summing = sparse.csr_matrix((np.ones(len(features)), places), shape=(width, width))
    return (effects @ summing + effects.multiply(sparse_part(preparation, X) != 0)).tocsr()


def from_contributions(
    preparation: Preparation, rows: Batch, X: Matrix, effects: Matrix, n: int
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
        encoder, own_feature = preparation.encoder_of(feature)
        column, is_word = preparation.column_names[feature], encoder.reasons_are_words
        values = encoder.reason_values(rows, which, own_feature)
        for row, value, effect in zip(which, values, found.data[part].tolist(), strict=True):
            reasons[row].append(Reason(column, value, effect, is_word))
    return [sorted(own, key=lambda reason: -reason.effect) for own in reasons]


def explain(preparation: Preparation, rows: Batch, score: Score, n: int) -> list[list[Reason]]:
    """For each row of an aligned batch, at most `n` reasons, the strongest first."""
    reasons = []
    step = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // (len(preparation.dense_features) + 1) + 1)
    for start in range(0, len(rows), step):
        part = rows.take(slice(start, start + step))
        X = preparation.transform(part)[0]
        reasons += from_contributions(preparation, part, X, contributions(preparation, X, score), n)
    return reasons
