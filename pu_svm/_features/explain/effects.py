"""How much each column and word moves a row's score, for any model.

A column's effect is how far the score falls, on average, when the row's value gives way to each of
a few background values. A word's effect is how far it falls when the word's feature is zeroed. For
a linear model these are exactly the weighted distances from the background.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm._features.preparation import Preparation
from pu_svm._features.profile import dense_features, to_dense

# A function from features to one score a row, or a linear model's weights.
Score = Callable[[Any], np.ndarray] | np.ndarray

_MOST_CELLS = 2**22  # in the altered rows that are scored at once
_MOST_COLUMNS_IN_FULL = 50  # in a wider table a number is compared with fewer values
NEGLIGIBLE = 1e-6  # an effect as small as the rounding of single precision


def _background(preparation: Preparation) -> np.ndarray:
    """Format 1 saved none: there, a number is compared with its mean, and a level with none."""
    if preparation.background is None:
        return np.zeros((1, len(dense_features(preparation.spans))))
    return preparation.background


def sparse_part(preparation: Preparation, X: Any) -> sparse.csr_matrix:
    """`X` with only its words, or the entries of a sparse matrix."""
    is_kept = np.ones(preparation.width)
    is_kept[dense_features(preparation.spans)] = 0
    if not is_kept.any():
        return sparse.csr_matrix(X.shape)
    return (sparse.csr_matrix(X) @ sparse.diags(is_kept)).tocsr().sorted_indices()


def _placed(values: np.ndarray, features: np.ndarray, width: int) -> sparse.csr_matrix:
    """A matrix of `width` columns that has `values` in those of `features`."""
    block = sparse.csr_matrix(values)
    return sparse.csr_matrix(
        (block.data, features[block.indices], block.indptr), shape=(len(values), width)
    )


def _scores_with(score: Callable[[Any], np.ndarray], X: Any, features: Any, values: Any) -> Any:
    """The scores of `X`, which may be altered, with `values` in the columns of `features`."""
    if not sparse.issparse(X):
        X[:, features] = values
        return score(X)
    is_kept = np.ones(X.shape[1], X.dtype)
    is_kept[features] = 0
    values = np.tile(values.astype(X.dtype), (X.shape[0], 1))
    return score(
        (X @ sparse.diags(is_kept) + _placed(values, features, X.shape[1])).sorted_indices()
    )


def _column_effects(preparation: Preparation, X: Any, score: Any, own: np.ndarray) -> Iterator[Any]:
    """For each column that is no text, its effect on each row; `own` are the rows' scores."""
    spans = [span for span in preparation.spans if not span.is_sparse]
    ends = np.cumsum([len(span.features) for span in spans], dtype=int)
    for span, background in zip(spans, np.hsplit(_background(preparation), ends), strict=False):
        if span.kind == "number" and len(spans) > _MOST_COLUMNS_IN_FULL:
            background = background[::2]
        current, effects = to_dense(X[:, span.features]), np.zeros(len(own))
        for values, count in zip(*np.unique(background, axis=0, return_counts=True), strict=True):
            differs = np.flatnonzero((np.abs(current - values) > NEGLIGIBLE).any(axis=1))
            if len(differs):
                fall = own[differs] - _scores_with(score, X[differs], span.features, values)
                effects[differs] += fall * count / len(background)
        yield effects


def _entry_effects(entries: sparse.csr_matrix, X: Any, score: Any, own: np.ndarray) -> np.ndarray:
    """The effect of each of `entries`, found by scoring a copy of its row without it."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(entries.indptr))
    matrix, effects = sparse.csr_matrix(X), np.empty(entries.nnz)
    step = _MOST_CELLS // (matrix.getnnz(axis=1).max() if sparse.issparse(X) else X.shape[1]) + 1
    for part in (slice(start, start + step) for start in range(0, entries.nnz, step)):
        copies = matrix[rows[part]]
        copies.data[copies.indices == np.repeat(entries.indices[part], np.diff(copies.indptr))] = 0
        copies.eliminate_zeros()
        effects[part] = own[rows[part]] - score(copies if sparse.issparse(X) else copies.toarray())
    return effects


def contributions(preparation: Preparation, X: Any, score: Score) -> sparse.csr_matrix:
    """Rows by features. A column's effect is the sum over its features."""
    entries, width = sparse_part(preparation, X), preparation.width
    if not callable(score):
        features = dense_features(preparation.spans)
        distances = to_dense(X[:, features]) - _background(preparation).mean(axis=0)
        entries.data = entries.data * score[entries.indices]
        return entries + _placed(distances * score[features], features, width)
    own = score(X)
    if entries.nnz:
        entries.data = _entry_effects(entries, X, score, own)
    firsts = np.array([span.features[0] for span in preparation.spans if not span.is_sparse], int)
    effects = np.reshape([*_column_effects(preparation, X, score, own)], (len(firsts), len(own)))
    return entries + _placed(effects.T, firsts, width)


def importances(preparation: Preparation, X: Any, score: Score) -> dict[str, float]:
    """Each column's share of the mean size of the effects on these rows, the largest first."""
    function = score if callable(score) else lambda rows: rows @ score
    own = function(X)
    names = [span.column for span in preparation.spans if not span.is_sparse]
    columns = _column_effects(preparation, X, function, own)
    sizes = {name: np.abs(effects).mean() for name, effects in zip(names, columns, strict=True)}
    for span in preparation.spans:
        if span.kind == "words":
            # Against other rows' texts: against none at all, idle words would seem to matter.
            swap = sparse.diags(np.isin(np.arange(X.shape[1]), span.features).astype(X.dtype))
            others = X[np.random.default_rng(0).permutation(X.shape[0])]
            altered = ((X - X @ swap) + others @ swap).sorted_indices()
            sizes[span.column] = np.abs(own - function(altered)).mean()
        elif span.kind == "entries":
            totals = abs(contributions(preparation, X, score)).sum(axis=0).A1 / X.shape[0]
            features = preparation.feature_names()
            sizes |= {features[j]: totals[j] for j in span.features}
    total = sum(sizes.values()) or 1.0
    return {name: float(sizes[name] / total) for name in sorted(sizes, key=lambda k: -sizes[k])}
