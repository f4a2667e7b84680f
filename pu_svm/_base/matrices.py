"""Joining and ordering arrays and matrices, dense or sparse."""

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
