"""Scoring rows with a fitted SVM."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from pu_svm import _core
from pu_svm._base.parallel import resolve_threads
from pu_svm._base.types import Floats, Matrix
from pu_svm._svm.machine import simd_level
from pu_svm._svm.problem import core_errors
from pu_svm.exceptions import InputError


def svm_margins(svm: BaseEstimator, X: Matrix, n_threads: int | None) -> Floats:
    """The margins of a `WeightedSVC` on rows that are already checked."""
    simd, threads, coef = simd_level(), resolve_threads(n_threads), svm.dual_coef_[0]
    if svm.kernel_.name == "linear":
        product = _core.linear_product(svm.coef_[0], X, simd, threads)
    elif svm.kernel_.name == "precomputed":
        if sparse.issparse(X):
            raise InputError("A precomputed kernel must be dense, not sparse")
        weights = np.bincount(svm.support_, coef, X.shape[1]).astype(np.float64)
        product = _core.linear_product(weights, X, simd, threads)
    else:
        with core_errors():
            product = _core.kernel_product(
                svm.support_vectors_, coef, svm.kernel_, X, simd, svm.tolerance_, threads
            )
    for row in np.flatnonzero(~np.isfinite(product))[:1]:
        raise InputError(f"The margin of row {row} overflows: scale the features")
    return product + svm.intercept_[0]
