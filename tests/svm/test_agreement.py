"""The same answers as libSVM, on every kernel, layout and SIMD level."""

import numpy as np
import pytest
from libsvm import svmutil
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.svm import SVC

from pu_svm import PUSVC, WeightedSVC

from samples import blobs, documents, pu_blobs

KERNELS = {
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly", "gamma": 0.1, "degree": 3, "coef0": 1.0},
    "rbf": {"kernel": "rbf", "gamma": 0.1},
}
DATA = {"narrow": blobs(700, 6), "wide": blobs(500, 70, gap=4), "sparse": documents(500)}
each_kernel = pytest.mark.parametrize("kernel", KERNELS)
each_layout = pytest.mark.parametrize("layout", DATA)
TOL = 1e-5


def split(layout):
    X, y = DATA[layout]
    return X[:-100], y[:-100], X


def stack(X):
    return sparse.vstack([X, X], format="csr") if sparse.issparse(X) else np.vstack([X, X])


def assert_same(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=2e-3)


@each_kernel
@each_layout
def test_weighted_fit_matches_scikit_learn(kernel, layout, simd):
    X, y, scored = split(layout)
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y))
    options = {"tol": TOL, "C": 0.7, "class_weight": {1: 2.0}, **KERNELS[kernel]}
    ours, theirs = (kind(**options).fit(X, y, weights) for kind in (WeightedSVC, SVC))
    assert_same(ours.margin(scored), theirs.decision_function(scored))
    assert_same(ours.intercept_, theirs.intercept_)


@each_kernel
@each_layout
def test_soft_fit_matches_duplicated_rows(kernel, layout, simd):
    X, y, scored = split(layout)
    rng = np.random.default_rng(2)
    p = np.clip(0.7 * y + rng.uniform(0.01, 0.29, len(y)), 0, 1)
    weights = rng.uniform(0.5, 2, len(y))
    ours = WeightedSVC(tol=TOL, **KERNELS[kernel]).fit_soft(X, p, weights)
    theirs = SVC(tol=TOL, **KERNELS[kernel])
    theirs.fit(stack(X), np.repeat([1, 0], len(y)), np.r_[weights * p, weights * (1 - p)])
    assert_same(ours.margin(scored), theirs.decision_function(scored))
    assert ours.classes_.tolist() == [0, 1]


@each_kernel
@each_layout
def test_unweighted_fit_matches_libsvm(kernel, layout, simd):
    X, y, scored = split(layout)
    flags = {"linear": "-t 0", "poly": "-t 1 -g 0.1 -d 3 -r 1", "rbf": "-t 2 -g 0.1"}[kernel]
    reference = svmutil.svm_train(y, sparse.csr_matrix(X), f"{flags} -e {TOL} -q")
    values = svmutil.svm_predict([], sparse.csr_matrix(scored), reference, "-q")[2]
    sign = 1 if reference.get_labels()[0] == 1 else -1
    ours = WeightedSVC(tol=TOL, **KERNELS[kernel]).fit(X, y)
    assert_same(ours.margin(scored), sign * np.ravel(values))


def test_precomputed_kernel_matches_scikit_learn(simd):
    X, y, scored = split("narrow")
    train, test = (X @ X.T + 1) ** 2 / 20, (scored @ X.T + 1) ** 2 / 20
    weights = np.random.default_rng(3).uniform(0.1, 2, len(y))
    ours, theirs = (
        kind(kernel="precomputed", tol=TOL).fit(train, y, weights) for kind in (WeightedSVC, SVC)
    )
    assert_same(ours.margin(test), theirs.decision_function(test))


@each_layout
@pytest.mark.parametrize("solver", ["smo", "cd", "newton", "libsvm"])
def test_every_linear_solver_gives_the_same_model(layout, solver):
    X, y, _ = split(layout)
    ours = WeightedSVC(0.1, solver=solver, tol=TOL).fit(X, y)
    theirs = SVC(C=0.1, kernel="linear", tol=TOL).fit(X, y)
    assert ours.solver_ == solver
    assert_same(ours.coef_, sparse.csr_matrix(theirs.coef_).toarray())
    assert_same(ours.intercept_, theirs.intercept_)


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_libsvm_solver_takes_soft_labels_and_folds(kernel):
    X, y = blobs(200)
    X = X @ X.T if kernel == "precomputed" else X
    p = np.where(y, 0.9, np.arange(200) % 2 * 0.2)
    ours, theirs = (
        WeightedSVC(kernel=kernel, solver=solver, tol=TOL, probability=True).fit_soft(X, p)
        for solver in ("auto", "libsvm")
    )
    assert_same(ours.predict_proba(X), theirs.predict_proba(X))


def test_libsvm_solver_serves_the_whole_pu_recipe():
    X, s, _ = pu_blobs(400, gap=3)
    ours, theirs = (
        PUSVC(kernel="rbf", solver=name, tol=TOL).fit(X, s) for name in ("auto", "libsvm")
    )
    assert_allclose(ours.hidden_proba_, theirs.hidden_proba_, atol=0.01)


@pytest.mark.parametrize("solver", ["smo", "cd", "newton"])
def test_bias_is_libsvms_when_no_row_is_free(solver):
    X, _ = blobs(60)
    y = np.arange(60) % 2
    ours = WeightedSVC(1e-3, solver=solver, tol=TOL).fit(X, y)
    assert_allclose(ours.intercept_, SVC(C=1e-3, kernel="linear").fit(X, y).intercept_, atol=1e-6)


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
def test_rbf_keeps_its_digits_on_distant_clusters(tol):
    X, y = blobs(600, 3)
    X[::2] += 3000
    ours = WeightedSVC(kernel="rbf", gamma=0.5, tol=tol).fit(X, y)
    theirs = SVC(gamma=0.5, tol=1e-6).fit(X, y)
    assert_allclose(ours.margin(X), theirs.decision_function(X), atol=2e-3 + 3 * tol)


def test_fitted_attributes_follow_scikit_learn():
    X, y = blobs(150)
    ours, theirs = (kind(kernel="rbf", tol=1e-8).fit(X, y) for kind in (WeightedSVC, SVC))
    for name in ("support_", "n_support_", "support_vectors_", "dual_coef_", "class_weight_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
    assert ours.n_iter_.shape == (1,)
    assert not hasattr(ours, "coef_")
