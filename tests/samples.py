"""Small made-up data sets, and a slow, plain statement of the SVM problem to check against."""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels


def blobs(n=300, d=6, gap=2.0, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.4).astype(int)
    return rng.normal(size=(n, d)) + np.outer(y - 0.5, np.full(d, gap / np.sqrt(d))), y


def documents(n=400, d=600, seed=0):
    """Sparse rows of unit length, with a few common features and many rare ones."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.4).astype(int)
    rates = np.tile(3 / np.arange(3, d + 3), (n, 1))
    rates[y == 1, 5::3] *= 2.5
    X = rng.poisson(rates).astype(float)
    return sparse.csr_matrix(X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1)), y


def hide(y, c, seed=0):
    return y * (np.random.default_rng([seed, 1]).random(len(y)) < c)


def pu_blobs(n=1500, d=4, gap=6.0, c=0.7, seed=0):
    X, y = blobs(n, d, gap, seed)
    return X, hide(y, c, seed), y


def gram(model, X, Z=None):
    kernel = model.kernel_
    numbers = {"gamma": kernel.gamma, "coef0": kernel.coef0, "degree": kernel.degree}
    return pairwise_kernels(X, Z, metric=kernel.name, filter_params=True, **numbers)


def coefficients(model, n):
    return np.bincount(model.support_, model.dual_coef_[0], n)


def violation(coef, margins, positive, negative):
    """The worst breach of complementary slackness, with each row taken as its two copies."""
    assert np.all((coef <= positive) & (coef >= -negative))
    assert abs(coef.sum()) <= 1e-8 * max(np.abs(coef).sum(), 1e-9)
    worst = 0.0
    for sign, bound, other in ((1, positive, negative), (-1, negative, positive)):
        alpha, slack = np.minimum(bound, other + sign * coef), sign * margins - 1
        rounding = 1e-12 * (bound + other)
        worst = max(worst, slack[alpha > rounding].max(initial=0))
        worst = max(worst, -slack[alpha < bound - rounding].min(initial=0))
    return worst


def relative_gap(model, X, y):
    """Of an unweighted linear fit."""
    hinge = np.maximum(0, 1 - (2 * y - 1) * (X @ model.coef_[0] + model.intercept_[0]))
    primal = (model.coef_**2).sum() / 2 + model.C * hinge.sum()
    coef = coefficients(model, len(y))
    return (primal - np.abs(coef).sum() + ((X.T @ coef) ** 2).sum() / 2) / primal
