import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from pu_svm import PUSVC, BiasedSVC, PUClassifier, WeightedSVC

from samples import blobs, documents

NAMES = list("abcdef")
ESTIMATORS = [
    WeightedSVC(),
    PUSVC.paper(),
    BiasedSVC([0.1], [2]),
    PUClassifier(LogisticRegression()),
]


def with_wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unsorted_with_repeats(X):
    n, d = X.shape
    indices = np.tile(np.arange(d)[::-1], 2 * n)
    return sparse.csr_matrix(
        (np.tile(X[:, ::-1] / 2, 2).ravel(), indices, 2 * d * np.arange(n + 1))
    )


FORMS = {
    "int64 indices": with_wide_indices,
    "unsorted": unsorted_with_repeats,
    "csr_array": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "lil": sparse.lil_matrix,
    "float32": np.float32,
    "sparse float32": lambda X: sparse.csr_array(X, dtype=np.float32),
    "fortran": np.asfortranarray,
    "big-endian": lambda X: X.astype(">f8"),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "list": np.ndarray.tolist,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_every_form_of_x_gives_the_same_result(kernel, form):
    X, y = blobs()
    X = np.where(X > -0.5, X, 0).astype(np.float32).astype(float)
    model = WeightedSVC(kernel=kernel, gamma=0.2)
    expected = model.fit(X, y).margin(X)
    assert_allclose(model.fit(FORMS[form](X), y).margin(FORMS[form](X)), expected, atol=1e-8)


def test_dense_and_sparse_rows_can_be_mixed():
    X, y = documents()
    model = WeightedSVC(kernel="rbf", gamma=1.0)
    expected = model.fit(X, y).margin(X.toarray())
    assert_allclose(model.fit(X.toarray(), y).margin(X), expected, atol=1e-8)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_very_wide_sparse_rows_are_never_made_dense(kernel):
    X, y = documents(2000)
    wide = sparse.csr_array((X.data, X.indices * 5000, X.indptr), shape=(2000, 3_000_000))
    model = WeightedSVC(kernel=kernel, gamma=1.0, tol=1e-4)
    assert_allclose(model.fit(wide, y).margin(wide), model.fit(X, y).margin(X), atol=2e-3)


def test_the_callers_matrix_is_left_alone():
    X, y = blobs()
    X = unsorted_with_repeats(X)
    indices = X.indices.copy()
    WeightedSVC().fit(X, y)
    assert_array_equal(X.indices, indices)


@pytest.mark.parametrize("form", ["pandas", "polars"])
@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_column_names_are_kept_and_checked(model, form):
    X, y = blobs()
    table = FORMS[form](X)
    if not hasattr(StandardScaler().fit(table), "feature_names_in_"):
        pytest.skip("this scikit-learn is too old to see the names in this polars")
    assert model.fit(table, y).feature_names_in_.tolist() == NAMES
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[NAMES[::-1]])


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_a_value_that_is_not_finite_is_located(model, value, word, form):
    X, y = blobs()
    model.fit(X, y)
    X[17, 4] = value
    for call in (lambda: model.fit(form(X), y), lambda: model.predict(form(X))):
        with pytest.raises(ValueError, match=f"{word} at row 17, column 4"):
            call()


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize(
    "damage",
    [
        lambda X: X.indices.put(5, 10**6),
        lambda X: X.indices.put(5, -1),
        lambda X: X.indptr.put(2, 10**6),
        lambda X: X.indptr.put(-1, 10**6),
        lambda X: X.indptr.put(0, -3),
        lambda X: setattr(X, "data", X.data[:-9]),
        lambda X: setattr(X, "indptr", X.indptr[:-2]),
    ],
)
def test_malformed_sparse_matrices_are_refused(damage, layout):
    X, y = blobs()
    X = layout(X)
    model = WeightedSVC(kernel="rbf").fit(X, y)
    damage(X)
    for call in (lambda: model.fit(X, y), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="malformed sparse matrix"):
            call()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WeightedSVC(kernel="rfb"), "'linear', 'poly', 'rbf', 'sigmoid', 'precomputed'; got 'rfb'"),
        (WeightedSVC(solver="smoo"), "'auto', 'smo', 'cd', 'newton', 'libsvm'"),
        (WeightedSVC(kernel="rbf", solver="cd"), "'auto', 'smo', 'libsvm'"),
        (WeightedSVC(gamma="scaled"), "'scale', 'auto', or a number"),
        (WeightedSVC(class_weight="balance"), "None, 'balanced'"),
        (WeightedSVC(class_weight={2: 1.0}), r"classes are \[0, 1\]"),
        (WeightedSVC(C=0), "C must be a finite number above 0"),
        (WeightedSVC(tol=np.nan), "tol must be"),
        (WeightedSVC(n_threads=0), "n_threads"),
        (WeightedSVC(kernel="precomputed"), "square"),
        (PUSVC.paper("wieghted"), "'weighted', 'adjust'"),
        (PUSVC.paper(calibration="plat"), "'platt', 'isotonic'"),
        (PUSVC.paper(label_frequency="e4"), "'e1', 'e2', 'e3'"),
        (PUSVC.paper(label_frequency=1.5), "at most 1"),
        (BiasedSVC(ratios=[]), "at least one value"),
    ],
)
def test_a_bad_option_lists_the_choices(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*blobs())


def test_more_classes_are_sent_to_one_vs_rest_which_works():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="OneVsRestClassifier"):
        WeightedSVC().fit(X, y)
    model = OneVsRestClassifier(WeightedSVC(kernel="rbf", probability=True)).fit(X, y)
    assert model.score(X, y) > 0.93


def test_a_failed_fit_keeps_the_old_model_and_a_new_fit_keeps_none_of_it():
    X, y = blobs()
    model = WeightedSVC().fit(X, y)
    before = model.margin(X)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[:, :2], 0 * y)
    assert_array_equal(model.margin(X), before)
    assert not hasattr(model.set_params(kernel="rbf").fit(X, y), "coef_")
