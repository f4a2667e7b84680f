import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pu_svm import WeightedSVC

from samples import blobs


@pytest.mark.parametrize("solver", ["auto", "smo", "cd", "libsvm"])
def test_row_of_weight_zero_is_absent(solver):
    X, y = np.arange(4.0)[:, None], np.array([0, 0, 1, 1])
    model = WeightedSVC(solver=solver, tol=1e-6).fit(X, y, sample_weight=[0, 1, 1, 1])
    assert model.support_.tolist() == [1, 2]
    assert_allclose(model.margin(X), WeightedSVC(tol=1e-6).fit(X[1:], y[1:]).margin(X), atol=1e-5)


def test_rows_of_weight_zero_do_not_change_the_folds():
    X, y = blobs()
    kept = np.arange(300) % 4 > 0
    model = WeightedSVC(probability=True, tol=1e-8)
    with_zeros = model.fit(X, y, sample_weight=kept).predict_proba(X)
    assert_allclose(with_zeros, model.fit(X[kept], y[kept]).predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, -1, 1, 1], "negative at row 1"),
        ([1, 1, np.nan, 1], "NaN at row 2"),
        ([np.inf, 1, 1, 1], "infinite at row 0"),
        ([0, 0, 0, 0], "zero for all rows"),
        ([1, 1, 0, 0], "weights of class 'b' are zero"),
        ([1, 1, 1e-20, 1e-20], "class 'b' add up to 2e-20 of 2 in all"),
        ([1e308] * 4, "could overflow"),
        ([1, 1, 1], "each of the 4 rows"),
    ],
)
def test_bad_weights_are_named(weights, cause):
    with pytest.raises(ValueError, match=cause):
        WeightedSVC().fit(np.arange(4.0)[:, None], list("aabb"), sample_weight=weights)


@pytest.mark.parametrize(
    ("p", "cause"), [([0, 1.5], "above 1 at row 1"), ([0, 0], "class 1 are zero")]
)
def test_bad_soft_labels_are_named(p, cause):
    with pytest.raises(ValueError, match=cause):
        WeightedSVC().fit_soft([[0], [1]], p)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_integer_weights_repeat_rows(kernel, layout):
    X, y = blobs(120)
    X[X < 0] = 0
    counts = np.random.default_rng(0).integers(0, 4, 120) * (1 + y)
    model = WeightedSVC(kernel=kernel, gamma="scale", class_weight="balanced", tol=1e-9)
    weighted = model.fit(layout(X), y, counts).margin(X)
    repeated = model.fit(layout(X.repeat(counts, axis=0)), y.repeat(counts)).margin(X)
    assert_allclose(weighted, repeated, atol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_scale_is_one_over_the_features_times_the_variance(layout):
    X, y = blobs(3000, 80)
    X[X < 0], X[::7], X[-900:] = 0, 0, 0
    model = WeightedSVC(kernel="rbf", tol=10).fit(layout(X), y)
    assert model.kernel_.gamma == pytest.approx(1 / (80 * X.var()), rel=1e-12)
