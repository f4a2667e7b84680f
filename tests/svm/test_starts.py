"""Rough starts and 16-bit features may change the time of a fit, but not its answer."""

import platform

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

from pu_svm import WeightedSVC
from pu_svm._svm.problem import Bounds, Problem

from samples import blobs, coefficients, documents, gram, hide, violation

N = 1300
FOLD = np.arange(N) % 4


def problem_on(X, **options):
    return Problem(WeightedSVC(kernel="rbf", **options), X, np.ones(N), np.ones(N))


def in_folds(p, C=1.0):
    return [Bounds(C * p * (k != FOLD), C * (1 - p) * (k != FOLD)) for k in range(4)]


def repeated(X, y):
    return X[np.arange(N) % 7], y


@pytest.mark.parametrize(("C", "gamma"), [(1e-3, "scale"), (1, "scale"), (30, 2.0), (1, 0)])
@pytest.mark.parametrize(
    "data",
    [blobs(N, 2), blobs(N, 91), documents(N), repeated(*blobs(N))],
    ids=["narrow", "wide", "sparse", "repeated"],
)
def test_folds_that_start_together_each_reach_their_own_optimum(simd, data, C, gamma):
    X, y = data
    problem = problem_on(X, gamma=gamma)
    K = np.exp(-problem.kernel.gamma * euclidean_distances(X, squared=True))
    folds = in_folds(hide(y, 0.5).astype(float), C)
    for bounds, solution in zip(folds, problem.solve_each(folds), strict=True):
        margins = K @ solution.coef + solution.bias
        assert_allclose(solution.margins, margins, atol=1e-3)
        assert violation(solution.coef, margins, bounds.positive, bounds.negative) <= 1e-3


def test_folds_that_start_together_leave_smo_less_to_do():
    X, y = blobs(N, 4)
    folds = in_folds(0.1 + 0.8 * y, 0.1)
    together = problem_on(X).solve_each(folds)
    # A low limit on the iterations rules rough starts out.
    from_zero = problem_on(X, max_iter=N - 1).solve_each(folds)
    assert max(own.iterations for own in together) < min(own.iterations for own in from_zero) / 2


def test_a_fold_learns_nothing_from_the_labels_that_the_others_have():
    """The tolerance is so loose that whatever a start knew would survive."""
    X, y = blobs(N, 5, gap=0)
    flipped = np.where(FOLD == 0, 1 - y, y)
    own, other = (problem_on(X, tol=50).solve_each(in_folds(1.0 * s))[0] for s in (y, flipped))
    assert own.iterations == 0
    assert_array_equal(own.coef, other.coef)


@pytest.mark.parametrize("width", [64, 129])
def test_wide_rows_agree_with_libsvm(simd, width):
    X, y = blobs(N, width)
    s = hide(y, 0.5)
    exact = SVC(tol=1e-7).fit(X, s).decision_function(X)
    assert_allclose(WeightedSVC(kernel="rbf").fit(X, s).margin(X), exact, atol=1e-3)


def test_one_dominant_column_does_not_overflow_its_integers(simd):
    X, y = blobs(N, 80)
    X[:, 3] = 20 * np.sign(X[:, 3])
    model = WeightedSVC(kernel="rbf").fit(X, y)
    coef = coefficients(model, N)
    assert violation(coef, gram(model, X) @ coef + model.intercept_[0], y, 1 - y) <= 1e-3


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 multiplies integer pairs")
def test_precision_rises_with_C_and_leaves_the_coarse_error_behind():
    X, y = blobs(N, 100)
    problem, s = problem_on(X), hide(y, 0.5).astype(float)
    [coarse] = problem.solve_each([Bounds(20 * s, 20 * (1 - s))], slack=100)
    fine = problem.solve(20 * s, 20 * (1 - s), start=coarse)
    assert (coarse.precision, fine.precision) == ("int16", "float32")
    K = np.exp(-problem.kernel.gamma * euclidean_distances(X, squared=True))
    errors = [np.abs(K @ own.coef + own.bias - own.margins).max() for own in (coarse, fine)]
    assert errors[1] < 1e-4 < errors[0]
