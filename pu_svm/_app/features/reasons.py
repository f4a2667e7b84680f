"""Why a row is ranked where it is: the columns and words that raise it most, for any model.

A column's effect is how far the score falls, on average, when the row's value gives way to each of
a few background values. A word's effect is how far it falls when the word's feature is zeroed. For
a linear model these are exactly the weighted distances from the background. A row's reasons are its
strongest effects, in the user's terms.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import to_dense
from pu_svm._base.checks import check_number
from pu_svm._base.types import Floats, Integers, Mask, Matrix

# A function from features to one score for each row, or else a linear model's weights.
Score: TypeAlias = Callable[[Matrix], Floats] | Floats

_NEGLIGIBLE = 1e-6  # An effect this small is the rounding of single precision.
_MOST_CELLS_ALTERED = 2**22  # The copies of rows that are scored at once hold no more.
_MOST_COLUMNS_IN_FULL = 50  # A wider table is compared with every other background row only.
_MOST_COLUMNS_TRIED = 200  # In a wider table, the columns that matter are searched for in groups.
_N_GROUPS_KEPT = 12  # Each row keeps so many at each step of that search.
_N_BRANCHES = 4  # A group that is kept is cut into so many parts.
# Rows are explained a part at a time, with at most this many rows and dense features.
_ROWS_AT_ONCE = 5000
_CELLS_AT_ONCE = 2**22


def _background(preparation: Preparation) -> Floats:
    """Format 1 saved none: there, a number is compared with its mean, and a level with none."""
    if preparation.background is None:
        return np.zeros((1, len(preparation.dense_features)))
    return preparation.background


def _placed(values: Matrix, features: Integers, width: int) -> sparse.csr_matrix:
    """A matrix of `width` columns that has `values` in those of `features`."""
    block = sparse.csr_matrix(values)
    arrays = block.data, features[block.indices], block.indptr
    return sparse.csr_matrix(arrays, shape=(values.shape[0], width)).sorted_indices()


def _keeping(X: sparse.csr_matrix, is_kept: Mask) -> sparse.csr_matrix:
    """`X` with only the stored entries that `is_kept` marks."""
    kept = sparse.csr_matrix((X.data * is_kept, X.indices, X.indptr), shape=X.shape, copy=True)
    kept.eliminate_zeros()
    return kept


def _sparse_part(preparation: Preparation, X: Matrix) -> sparse.csr_matrix:
    """`X` with only its words, its bits, or the entries of a sparse matrix."""
    is_sparse = np.ones(preparation.width, bool)
    is_sparse[preparation.dense_features] = False
    if not is_sparse.any():
        return sparse.csr_matrix(X.shape)
    X = sparse.csr_matrix(X)
    return _keeping(X, is_sparse[X.indices])


class _Trials:
    """Scores copies of rows in which some columns or words give way to the background.

    Every possible reason has a number: first the dense columns in order, then each sparse feature.
    """

    def __init__(
        self, preparation: Preparation, X: Matrix, score: Callable[[Matrix], Floats]
    ) -> None:
        self.X = sparse.csr_matrix(X) if sparse.issparse(X) else X
        self.score = score
        self.unaltered_scores = score(X)
        self.features = preparation.dense_features
        self.starts = preparation.dense_starts
        self.n_columns = len(self.starts)
        # For each feature, the number of its reason.
        self.numbers = self.n_columns + np.arange(preparation.width)
        sizes = np.diff(self.starts, append=len(self.features))
        self.numbers[self.features] = np.repeat(np.arange(self.n_columns), sizes)
        step = 1 if self.n_columns <= _MOST_COLUMNS_IN_FULL else 2
        self.background = _background(preparation)[::step].astype(X.dtype)

    def _altered(self, rows: Integers, first: Integers, end: Integers, values: Floats) -> Matrix:
        """Copies of `rows`, in each of which the reasons from `first` to `end` take `values`."""

        def is_inside(matrix: sparse.csr_matrix) -> Mask:
            numbers = self.numbers[matrix.indices]
            lengths = np.diff(matrix.indptr)
            return (numbers >= np.repeat(first, lengths)) & (numbers < np.repeat(end, lengths))

        copies = self.X[rows]
        ordinary = _placed(values[None], self.features, self.X.shape[1])
        if not sparse.issparse(copies):
            inside = (self.numbers >= first[:, None]) & (self.numbers < end[:, None])
            np.copyto(copies, ordinary.toarray(), where=inside)
            return copies
        ordinary = ordinary[np.zeros(len(rows), int)]  # It is repeated for each copy.
        return _keeping(copies, ~is_inside(copies)) + _keeping(ordinary, is_inside(ordinary))

    def falls(self, rows: Integers, first: Integers, end: Integers, values: Floats) -> Floats:
        """How far each row's score falls if its reasons from `first` to `end` take `values`."""
        width = self.X.getnnz(axis=1).max() if sparse.issparse(self.X) else self.X.shape[1]
        step = _MOST_CELLS_ALTERED // max(width, 1) + 1
        falls = self.unaltered_scores[rows].astype(float)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            falls[part] -= self.score(self._altered(rows[part], first[part], end[part], values))
        return falls

    def _differ(self, values: Floats, others: Floats) -> Mask:
        """Rows by columns: whether any of the column's features differs."""
        return np.logical_or.reduceat(np.abs(values - others) > _NEGLIGIBLE, self.starts, axis=1)

    def column_effects(self, is_tried: Mask) -> Floats:
        """Rows by columns, like `is_tried`. A value that the background repeats is tried once."""
        current = to_dense(self.X[:, self.features])
        effects = np.zeros(is_tried.shape)
        for k, values in enumerate(self.background):
            is_same = ~self._differ(self.background, values)
            was_tried = is_same[:k].any(axis=0)
            weights = np.where(was_tried, 0, is_same.mean(axis=0))
            rows, columns = np.nonzero(is_tried & self._differ(current, values) & (weights > 0))
            falls = self.falls(rows, columns, columns + 1, values)
            effects[rows, columns] += weights[columns] * falls
        return effects

    def shortlist(self, either_way: bool) -> Mask:
        """Rows by columns: those that are worth a trial of their own.

        Trying every column of a wide table would take time in the square of its width. So whole
        groups of columns give way at once, and only the strongest groups are cut finer. A
        group is strong if it raises the score, or with `either_way` if it moves the score.
        """
        n_rows = len(self.unaltered_scores)
        if self.n_columns <= _MOST_COLUMNS_TRIED:
            return np.ones((n_rows, self.n_columns), bool)
        median = self.background[len(self.background) // 2]
        edges = np.linspace(0, self.n_columns, _N_GROUPS_KEPT + 1).astype(int)
        first, end = np.tile(edges[:-1], (n_rows, 1)), np.tile(edges[1:], (n_rows, 1))
        while (end - first).max() > 1:
            steps = (end - first)[..., None] * np.arange(_N_BRANCHES + 1) // _N_BRANCHES
            cuts = first[..., None] + steps
            first, end = cuts[..., :-1].reshape(n_rows, -1), cuts[..., 1:].reshape(n_rows, -1)
            is_group = end > first
            falls = self.falls(np.nonzero(is_group)[0], first[is_group], end[is_group], median)
            strengths = np.full(first.shape, -np.inf)
            strengths[is_group] = np.abs(falls) if either_way else falls
            best = np.argsort(-strengths, axis=1, kind="stable")[:, :_N_GROUPS_KEPT]
            first = np.take_along_axis(first, best, axis=1)
            end = np.take_along_axis(end, best, axis=1)
        is_tried = np.zeros((n_rows, self.n_columns), bool)
        np.put_along_axis(is_tried, first, True, axis=1)
        return is_tried


def _effects(
    preparation: Preparation,
    X: Matrix,
    score: Score,
    is_wanted: Mask,
    either_way: bool,
) -> sparse.csr_matrix:
    """Rows by features. Those that `is_wanted` does not mark may be left at zero."""
    entries = _sparse_part(preparation, X)
    entries = _keeping(entries, is_wanted[entries.indices])
    features = preparation.dense_features
    firsts = features[preparation.dense_starts]
    of_columns = np.zeros((X.shape[0], 0))
    if callable(score):
        trials = _Trials(preparation, X, score)
        numbers = trials.numbers[entries.indices]
        entries.data = trials.falls(entries.tocoo().row, numbers, numbers + 1, trials.background[0])
        if is_wanted[firsts].any():
            of_columns = trials.column_effects(trials.shortlist(either_way) & is_wanted[firsts])
    else:
        entries.data = entries.data * score[entries.indices]
        if len(features):
            distances = to_dense(X[:, features]) - _background(preparation).mean(axis=0)
            of_features = distances * score[features]
            of_columns = np.add.reduceat(of_features, preparation.dense_starts, axis=1)
    return entries + _placed(of_columns, firsts, preparation.width)


def contributions(preparation: Preparation, X: Matrix, score: Score) -> sparse.csr_matrix:
    """Rows by features. The effect of a column stands at the first of its features."""
    return _effects(preparation, X, score, np.ones(preparation.width, bool), either_way=False)


def _effect_of_swapping(X: Matrix, score: Score, is_swapped: Mask) -> float:
    """How far the scores move, on average, when some features are swapped for another row's."""
    others = X[np.random.default_rng(0).permutation(X.shape[0])]
    selection = sparse.diags(is_swapped.astype(X.dtype))
    altered = (X - X @ selection) + others @ selection
    if sparse.issparse(altered):
        altered.sort_indices()
    moves = score(X) - score(altered) if callable(score) else X @ score - altered @ score
    return np.abs(moves).mean()


def importances(preparation: Preparation, X: Matrix, score: Score) -> dict[str, float]:
    """Each column's share of the mean size of the effects on these rows, the largest first."""
    names, column_of = np.unique(np.array(preparation.column_names, object), return_inverse=True)
    begins_a_reason = preparation.reason_of_features == np.arange(preparation.width)
    has_parts = np.bincount(column_of[begins_a_reason]) > 1
    effects = _effects(preparation, X, score, ~has_parts[column_of], either_way=True)
    sizes = np.bincount(column_of, abs(effects).mean(axis=0).A1)
    # A text or a sequence is swapped with another row's. Removing it would make even useless words
    # seem to matter.
    for column in np.flatnonzero(has_parts):
        sizes[column] = _effect_of_swapping(X, score, column_of == column)
    total = sizes.sum() if sizes.any() else 1
    shares = dict(zip(names, (sizes / total).tolist(), strict=True))
    in_order = dict.fromkeys(preparation.column_names)
    return {name: shares[name] for name in sorted(in_order, key=lambda name: -shares[name])}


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
    is_present = _sparse_part(preparation, X) != 0
    of_entries = sparse.csr_matrix(effects.multiply(is_present))
    of_inner = (of_entries @ preparation.within).multiply(is_present)
    return (effects @ summing + of_entries + of_inner).tocsr()


def _strongest(effects: sparse.coo_matrix, n: int) -> Integers:
    """The stored entries that are among the `n` highest of their row, and are not negligible."""
    entries = np.flatnonzero(effects.data > _NEGLIGIBLE)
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
