"""Whatever the problem, the answer meets the optimality conditions or the fit says so."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from pu_svm import WeightedSVC
from pu_svm._svm.problem import Problem

from samples import blobs, coefficients, documents, gram, hide, relative_gap, violation

SOLVERS = [("linear", name) for name in ("auto", "smo", "cd", "newton")]
SOLVERS += [(name, "auto") for name in ("poly", "rbf", "sigmoid")]


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.sampled_from([2, 5, 33, 130, 700])), draw(st.sampled_from([1, 3, 17, 90]))
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < draw(st.sampled_from([0.05, 0.5, 1])))
    if draw(st.booleans()):
        X = X.round()[rng.integers(n, size=n)]  # ties, and repeated rows of either class
    p = (X[:, 0] + rng.normal(size=n) > 0).astype(float)
    p = np.where(rng.random(n) < draw(st.sampled_from([0, 0.6])), rng.random(n), p)
    weights = rng.choice([0, 0.01, 1, 4], n) if draw(st.booleans()) else np.ones(n)
    p[:2], weights[:2] = (0, 1), 1
    X /= np.sqrt(d)
    return sparse.csr_array(X) if draw(st.booleans()) else X, p, weights


@pytest.mark.parametrize(("kernel", "solver"), SOLVERS)
@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(problems(), st.sampled_from([0.01, 1, 10]), st.sampled_from([1e-3, 1e-6]))
def test_solution_meets_the_optimality_conditions(simd, kernel, solver, problem, C, tol):
    X, p, weights = problem
    model = WeightedSVC(C, kernel=kernel, solver=solver, gamma=0.8, coef0=0.3, tol=tol)
    model.fit_soft(X, p, weights)
    coef = coefficients(model, len(p))
    margins = gram(model, X) @ coef + model.intercept_[0]
    assert violation(coef, margins, C * (weights * p), C * (weights * (1 - p))) <= 1.5 * tol
    assert_allclose(model.margin(X), margins, atol=tol)


@pytest.mark.parametrize("C", [10, 100])
def test_coordinate_descent_converges_when_most_rows_are_empty(C):
    rng = np.random.default_rng(0)
    for _ in range(100):
        X = rng.normal(size=(130, 1)) * (rng.random((130, 1)) < 0.03)
        y = (X[:, 0] + rng.normal(size=130) > 0).astype(float)
        model = WeightedSVC(C, solver="cd").fit(X, y)
        assert violation(coefficients(model, 130), model.margin(X), C * y, C * (1 - y)) <= 1.1e-3


@pytest.mark.parametrize("cache_size", [0.001, 1.5, 200])
@pytest.mark.parametrize("data", [blobs(1500, 80), documents(1500)], ids=["dense", "sparse"])
def test_any_cache_size_reaches_the_optimum(data, cache_size):
    X, y = data
    model = WeightedSVC(kernel="rbf", cache_size=cache_size).fit(X, y)
    coef = coefficients(model, len(y))
    assert violation(coef, gram(model, X) @ coef + model.intercept_[0], y, 1 - y) <= 1.1e-3


@pytest.mark.parametrize(("kernel", "solver"), [*SOLVERS[2:4], ("rbf", "auto")])
def test_warm_start_saves_work_and_reaches_the_same_optimum(kernel, solver):
    X, y = documents(900)
    problem = Problem(
        WeightedSVC(kernel=kernel, solver=solver, tol=1e-5), X, np.ones(900), np.ones(900)
    )
    first = problem.solve(1.0 * y, 1.0 - y)
    kept = np.arange(900) % 10 > 0
    for scale, mask in ((1.1, 1), (1, kept)):
        bounds = scale * y * mask * 1.0, scale * (1.0 - y) * mask
        warm, cold = problem.solve(*bounds, start=first, scale=scale), problem.solve(*bounds)
        assert_allclose(warm.margins, cold.margins, atol=1e-3)
    again = problem.solve(1.0 * y, 1.0 - y, start=first)
    assert again.iterations < first.iterations / 2


@pytest.mark.parametrize("shift", [0, 1e6])
def test_tall_unscaled_data_reaches_a_small_duality_gap(shift):
    X, y = blobs(10_000, 6)
    X = X * np.logspace(0, 4, 6)
    model = WeightedSVC().fit(X + shift, y)
    model.intercept_ += shift * model.coef_.sum()
    assert relative_gap(model, X, y) < 1e-4


@pytest.mark.parametrize(("n", "d"), [(150, 400), (300, 2000), (3000, 200)])
def test_unscaled_data_of_other_shapes_converges(n, d):
    X, y = blobs(n, d)
    X = (X + 1) * np.logspace(-1, 3, d)
    model = WeightedSVC().fit(X, y)
    assert violation(coefficients(model, n), model.margin(X), y, 1 - y) <= 1.1e-3


def alike_documents():
    """Each row has a near copy, and half of the positives are unlabeled: plain descent crawls."""
    X, y = documents(400, 2000)
    X = sparse.vstack([X, X + 0.1 * documents(400, 2000, seed=1)[0]], "csr")
    return X, hide(np.tile(y, 2), 0.5)


@pytest.mark.parametrize("form", ["sparse", "dense", "float32"])
def test_momentum_solves_alike_rows_at_a_large_C_in_few_epochs(simd, form):
    X, s = alike_documents()
    X = {"sparse": X, "dense": X.toarray(), "float32": X.astype(np.float32)}[form]
    model = WeightedSVC(100, solver="cd", max_iter=400).fit(X, s)
    coef = coefficients(model, len(s))
    assert violation(coef, model.margin(X), 100 * s, 100 * (1 - s)) <= 1e-3
    assert relative_gap(model, X, s) <= 1e-4


@pytest.mark.parametrize("max_iter", [4, 5, 30])
def test_stopping_under_momentum_leaves_a_feasible_model(max_iter):
    X, s = alike_documents()
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = WeightedSVC(100, solver="cd", max_iter=max_iter).fit(X, s)
    coef = coefficients(model, len(s))
    assert model.n_iter_[0] == max_iter
    assert violation(coef, model.margin(X), 100 * s, 100 * (1 - s)) > 1e-3
    assert_allclose(model.coef_[0], X.T @ coef, atol=1e-9)


def test_a_few_features_in_a_large_unit_do_not_slow_newton_on_wide_data():
    numbers, y = blobs(500, 5, gap=1)
    words = sparse.random(500, 1600, density=0.005, random_state=0)
    X = sparse.hstack([numbers * np.logspace(0, 4, 5), words], "csr")
    assert relative_gap(WeightedSVC(solver="newton", max_iter=100).fit(X, y), X, y) < 1e-4


def test_newton_solves_wide_sparse_data_iteratively():
    X, y = documents(600, 3000)
    assert relative_gap(WeightedSVC(solver="newton").fit(X, y), X, y) < 1e-4


@pytest.mark.parametrize(("kernel", "solver"), SOLVERS)
def test_stopping_short_is_reported(kernel, solver):
    X, y = blobs()
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = WeightedSVC(kernel=kernel, solver=solver, max_iter=2).fit(X, y)
    assert model.fit_status_ == 1
    assert model.n_iter_[0] == 2


def test_polynomial_beyond_floats_range_is_refused():
    X, species = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="overflow"):
        WeightedSVC(kernel="poly", degree=7, gamma=4000).fit(X, species == 1)


def test_hopeless_fit_ends_with_a_warning():
    X, y = blobs(40, 2, gap=0)
    with pytest.warns(ConvergenceWarning, match="Scale the features"):
        model = WeightedSVC(kernel="poly", gamma=4000).fit(X, y)
    assert np.isfinite(model.margin(X)).all()


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_overflow_is_named(kernel):
    X, y = blobs()
    with pytest.raises(ValueError, match="overflow"):
        WeightedSVC(kernel=kernel, gamma=1.0).fit(X * 1e160, y)


def test_scoring_far_rows_gives_the_bias_or_names_the_overflow():
    X, y = blobs(900)
    model = WeightedSVC(kernel="rbf").fit(X, y)
    assert_allclose(model.margin(X[:3] * 1e200), model.intercept_[0])
    with pytest.raises(ValueError, match="row 0 overflows"):
        WeightedSVC(kernel="poly").fit(X, y).margin(X[:3] * 1e200)


def test_rbf_on_huge_features_is_exact_even_when_the_bounds_are_tiny():
    X, y = blobs(700, 17)
    X *= np.logspace(0, 3.5, 17)
    model = WeightedSVC(1e-4, kernel="rbf", gamma=0.8).fit(X, y)
    assert_allclose(model.margin(X) - model.intercept_, coefficients(model, 700), atol=1e-9)
