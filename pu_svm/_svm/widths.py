"""Scoring rows that have features which the model never saw, as libSVM does.

Such a feature is zero in every support vector. It adds nothing to a dot product, but it does add to
the distance in the RBF kernel.
"""

import copy

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from pu_svm._base.types import Matrix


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


def widened(model: BaseEstimator, width: int) -> BaseEstimator:
    """A shallow copy of a fitted estimator that takes plain matrices of `width` columns."""
    model = copy.copy(model)
    state = vars(model)
    state.pop("feature_names_in_", None)
    state["n_features_in_"] = width
    for name in state.keys() & {"coef_", "support_vectors_"}:
        state[name] = pad_columns(state[name], width)
    if "estimator_" in state:
        state["estimator_"] = widened(state["estimator_"], width)
    if "result_" in state:
        state["result_"] = state["result_"].with_models(lambda part: part.widened(width))
    return model


def width_of(model: BaseEstimator) -> int:
    """The number of features; for a model from libSVM, which records none, the fewest possible."""
    if hasattr(model, "n_features_in_"):
        return model.n_features_in_
    if model.kernel_.name == "precomputed":
        return int(model.support_.max(initial=0)) + 1
    return (model.coef_ if model.kernel_.name == "linear" else model.support_vectors_).shape[1]
