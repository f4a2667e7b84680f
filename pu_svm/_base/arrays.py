"""Joining, widening, ordering and sampling arrays, dense or sparse."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pu_svm._base.types import Floats, Integers, Matrix


def stack(parts: Sequence[Matrix]) -> Matrix:
    """The parts, one below the other."""
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def best_first(scores: Floats, top: int | None = None) -> Integers:
    """The places of the `top` highest scores, or of all of them. Ties keep their order."""
    if top is None or top >= len(scores):
        return np.argsort(-scores, kind="stable")
    reaching = np.flatnonzero(scores >= np.partition(scores, -top)[-top])
    return reaching[np.argsort(-scores[reaching], kind="stable")[:top]]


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
