"""Joining arrays and matrices, dense or sparse."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pu_svm._base.types import Matrix


def stack(parts: Sequence[Matrix]) -> Matrix:
    """The parts, one below the other."""
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
