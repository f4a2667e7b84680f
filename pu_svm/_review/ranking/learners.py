"""The small, quick models that a review refits after every verdict.

Each takes features, whether each row is positive, and weights, and gives a scoring function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.metrics.pairwise import rbf_kernel

Scorer = Callable[[Any], np.ndarray]

RIDGE_PENALTY = 0.3
_RIDGE_STEPS = 8  # of conjugate gradients; the order of the rows hardly changes after that
_MOST_LANDMARKS = 100
_N_TREES = 40
_TREES = {
    "objective": "binary", "learning_rate": 0.1, "num_leaves": 8, "min_data_in_leaf": 10,
    "lambda_l2": 10, "feature_fraction": 0.5, "max_bin": 63, "min_data_in_bin": 1,
    "num_threads": 1, "force_col_wise": True, "deterministic": True, "verbose": -1,
    "feature_pre_filter": False,
}  # fmt: skip


@dataclass(frozen=True)
class Linear:
    coefficients: np.ndarray

    def __call__(self, X: Any) -> np.ndarray:
        return X @ self.coefficients


def fit_ridge(X: Any, positive: np.ndarray, weights: np.ndarray) -> Linear:
    """Least squares with balanced classes and a free intercept, solved in the dual."""
    balance = np.where(positive, 1, weights[positive].sum() / weights[~positive].sum())
    roots = np.sqrt(weights * balance / RIDGE_PENALTY).astype(X.dtype)
    along_mean, transposed = roots / np.linalg.norm(roots), X.T

    def centred(values: np.ndarray) -> np.ndarray:
        return values - along_mean * (along_mean @ values)

    def times_system(values: np.ndarray) -> np.ndarray:
        return values + centred(roots * (X @ (transposed @ (roots * values))))

    system = LinearOperator((len(roots),) * 2, times_system, dtype=X.dtype)
    dual = cg(system, centred(roots * positive), maxiter=_RIDGE_STEPS, atol=0.0)[0]
    return Linear(transposed @ (roots * dual.astype(X.dtype)))


def fit_similarity(X: Any, positive: np.ndarray, weights: np.ndarray) -> Scorer:
    """Ridge on each row's likeness to the positives. It works from a single one."""
    landmarks = X[np.flatnonzero(positive)[-_MOST_LANDMARKS:]]
    squares = X.multiply(X) if sparse.issparse(X) else X * X
    variance = float((np.ravel(squares.mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2).sum())
    gamma = 1 / max(variance, 1e-9)
    linear = fit_ridge(rbf_kernel(X, landmarks, gamma), positive, weights)
    return lambda rows: linear(rbf_kernel(rows, landmarks, gamma))


def fit_trees(X: Any, positive: np.ndarray, weights: np.ndarray) -> Scorer:
    import lightgbm  # a review of text never needs it

    booster = lightgbm.train(_TREES, lightgbm.Dataset(X, positive, weight=weights), _N_TREES)
    return lambda rows: np.asarray(booster.predict(rows, raw_score=True, num_threads=1))
