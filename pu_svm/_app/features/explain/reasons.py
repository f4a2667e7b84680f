"""Why a row is on the list: the columns and words that raise it most, in the user's terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pu_svm._app.features.explain.effects import NEGLIGIBLE, Score, contributions, sparse_part
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch
from pu_svm._base.checks import check_number
from pu_svm._base.types import Integers, Matrix

# Rows are explained a part at a time, with at most this many rows and dense features.
_ROWS_AT_ONCE = 5000
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Reason:
    """A column, or one word of it, that raises a row's score.

    `FileModel.explain` and `Review.reasons` give these. `str` puts one in words.

    Attributes
    ----------
    column : str
        The name of the user's column.
    value : str or None
        The cell as the user wrote it: "" for a gap, and None for a vector.
    effect : float
        How far it raises the score by which rows are ranked.
    is_word : bool
        Whether `value` is only a part of the cell: a word, or a trait of a sequence such as
        "14% L".

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from pu_svm import fit_files
    >>> rng = np.random.default_rng(0)
    >>> rows = pd.DataFrame({"age": rng.normal(40, 9, 400), "debt": rng.uniform(0, 100, 400)})
    >>> known = (rows.debt > 70) & (rng.random(400) < 0.5)
    >>> model = fit_files(positive=rows[known], unlabeled=rows[~known])
    >>> [[reason]] = model.explain({"age": 40, "debt": 85}, n=1)
    >>> reason.column, reason.value, reason.effect > 0
    ('debt', '85', True)
    >>> print(reason)
    debt = 85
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
        if reason.column in phrases:
            phrases[reason.column] += f", {reason.value}"
        else:
            phrases[reason.column] = str(reason)
    return "; ".join(phrases.values())


def _by_reason(preparation: Preparation, X: Matrix, effects: Matrix) -> sparse.csr_matrix:
    """`effects` with each column's summed in its first feature, and none for an absent word."""
    effects = sparse.csr_matrix(effects)
    features = preparation.dense_features
    firsts = preparation.reason_of_features[features]
    shape = (preparation.width, preparation.width)
    summing = sparse.csr_matrix((np.ones(len(features)), (features, firsts)), shape=shape)
    return (effects @ summing + effects.multiply(sparse_part(preparation, X) != 0)).tocsr()


def _strongest(effects: sparse.coo_matrix, n: int) -> Integers:
    """The stored entries that are among the `n` highest of their row, and are not negligible."""
    entries = np.flatnonzero(effects.data > NEGLIGIBLE)
    order = np.lexsort((effects.col[entries], -effects.data[entries], effects.row[entries]))
    entries = entries[order]
    rows = effects.row[entries]
    ranks_in_row = np.arange(len(entries)) - np.searchsorted(rows, rows)
    return entries[ranks_in_row < n]


def from_contributions(
    preparation: Preparation, rows: Batch, X: Matrix, effects: Matrix, n: int
) -> list[list[Reason]]:
    """The `n` strongest reasons of each row, from any rows-by-features matrix of contributions."""
    check_number("the number of reasons", n, at_least=1, integer=True)
    found = _by_reason(preparation, X, effects).tocoo()
    # The entries are grouped by feature, so that each column's cells are read together.
    entries = _strongest(found, n)
    entries = entries[np.argsort(found.col[entries], kind="stable")]
    features, starts = np.unique(found.col[entries], return_index=True)
    reasons: list[list[Reason]] = [[] for _ in range(len(rows))]
    for feature, part in zip(features.tolist(), np.split(entries, starts[1:]), strict=False):
        which = found.row[part]
        encoder, own_feature = preparation.encoder_of(feature)
        column = preparation.column_names[feature]
        values = encoder.reason_values(rows, which, own_feature)
        for row, value, effect in zip(which, values, found.data[part].tolist(), strict=True):
            reasons[row].append(Reason(column, value, effect, encoder.reasons_are_words))
    return [sorted(own, key=lambda reason: -reason.effect) for own in reasons]


def explain(preparation: Preparation, rows: Batch, score: Score, n: int) -> list[list[Reason]]:
    """For each row of an aligned batch, at most `n` reasons, the strongest first."""
    reasons = []
    step = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // (len(preparation.dense_features) + 1) + 1)
    for start in range(0, len(rows), step):
        part = rows.take(slice(start, start + step))
        X, _ = preparation.transform(part)
        reasons += from_contributions(preparation, part, X, contributions(preparation, X, score), n)
    return reasons
