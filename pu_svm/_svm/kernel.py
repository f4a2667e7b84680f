"""A kernel with its numbers settled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pu_svm import _core
from pu_svm._base.options import check_choice, check_number
from pu_svm._base.types import Floats, Rows


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 3


def resolve_kernel(options: Any, X: Rows, weights: Floats) -> Kernel:
    check_choice("kernel", options.kernel, _core.KERNELS)
    check_number("degree", options.degree, at_least=0, at_most=10_000, integer=True)
    check_number("coef0", options.coef0)
    gamma = options.gamma
    if isinstance(gamma, str):
        check_choice("gamma", gamma, ("scale", "auto"), also="a number")
    else:
        check_number("gamma", gamma, at_least=0)
    if options.kernel in ("linear", "precomputed"):
        return Kernel(options.kernel)
    if gamma == "auto":
        gamma = 1 / X.shape[1]
    elif gamma == "scale":
        variance = _variance(X, weights)
        gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    return Kernel(options.kernel, float(gamma), float(options.coef0), int(options.degree))


def _variance(X: Rows, weights: Floats) -> float:
    """Of all the entries of X, as if each row were repeated by its weight."""
    shares = weights / (weights.sum() * X.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            entry_shares = np.repeat(shares, np.diff(X.indptr))
            mean = (entry_shares * X.data).sum()
            zeros = (shares * (X.shape[1] - np.diff(X.indptr))).sum()
            variance = (entry_shares * (X.data - mean) ** 2).sum() + zeros * mean**2
        else:
            mean = (shares * np.einsum("ij->i", X, dtype=np.float64)).sum()
            variance, step = 0.0, 1 + 50_000 // X.shape[1]
            for start in range(0, len(X), step):  # in pieces that stay in the processor's cache
                part = np.subtract(X[start : start + step], mean, dtype=np.float64)
                variance += (shares[start : start + step] * np.einsum("ij,ij->i", part, part)).sum()
    if not np.isfinite(variance):
        raise ValueError("The variance of X overflows: scale the features")
    return float(variance) if variance > 1e-28 * mean**2 else 0.0
