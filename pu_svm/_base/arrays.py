"""Joining, widening, ordering, sampling and slicing arrays, dense or sparse."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from pu_svm._base.types import Floats, Integers, Matrix

_CELLS_IN_A_SLAB = 2**16


def stack(parts: Sequence[Matrix]) -> Matrix:
    """The parts, one below the other."""
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def to_dense(X: Matrix) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def best_first(scores: Floats, top: int | None = None) -> Integers:
    """The places of the `top` highest scores, or of all of them. Ties keep their order."""
    if top is None or top >= len(scores):
        return np.argsort(-scores, kind="stable")
    reaching = np.flatnonzero(scores >= np.partition(scores, -top)[-top])
    return reaching[np.argsort(-scores[reaching], kind="stable")[:top]]


def weighted_ranks(scores: Floats, weights: Floats) -> Floats:
    """For each score, the weight of the lower ones and half that of the equal ones."""
    position = np.unique(scores, return_inverse=True)[1]
    tied = np.bincount(position, weights)
    return (np.cumsum(tied) - tied / 2)[position]


def sample_of(rows: Integers, most: int) -> Integers:
    """At most `most` of `rows`, in order, and the same ones every time."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False, shuffle=False))


def first_excluded(tickets: np.ndarray, size: int) -> np.uint64 | None:
    """The lowest ticket that a sample of at most `size` leaves out, if it leaves any out."""
    return np.partition(tickets, size)[size] if len(tickets) > size else None


def pad_columns(X: Matrix, width: int) -> Matrix:
    if X.shape[1] == width:
        return X
    if sparse.issparse(X):
        return sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], width))
    return np.pad(X, ((0, 0), (0, width - X.shape[1])))


def append_column(X: Matrix, column: np.ndarray) -> Matrix:
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_matrix(column[:, None])], "csr")
    return np.column_stack([X, column])


def moments(margins: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation along the last axis, which is kept."""
    shares = weights / weights.sum()
    mean = (margins * shares).sum(axis=-1, keepdims=True)
    return mean, np.sqrt(((margins - mean) ** 2 * shares).sum(axis=-1, keepdims=True))


def slabs(n_columns: int, n_rows: int) -> list[slice]:
    """Slices of a few columns each, by which to work through a large block of numbers.

    Each step then stays in the processor's cache and makes no copy of the whole block, so time and
    memory grow in proportion to the number of columns.
    """
    step = _CELLS_IN_A_SLAB // max(n_rows, 1) + 1
    return [slice(start, start + step) for start in range(0, n_columns, step)]


def in_slabs(
    function: Callable[..., Sequence[np.ndarray]], columns: np.ndarray, *others: np.ndarray
) -> list[np.ndarray]:
    """The arrays that `function` gives for a block of columns by rows, a slab at a time.

    Each of `others`, and each result, has one item for each column.
    """
    parts = []
    for slab in slabs(*columns.shape):
        other_parts = [array[slab] for array in others]
        parts.append(function(columns[slab], *other_parts))
    return [np.concatenate(results) for results in zip(*parts, strict=True)]
