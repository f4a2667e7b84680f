import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from libsvm import svmutil
from scipy import sparse

from pu_svm import WeightedSVC, load
from pu_svm._app.jobs.libsvm_tools import read_weight_file
from pu_svm.exceptions import InputError, InputWarning

from samples import blobs

X, Y = blobs(120)
KERNELS = ["linear", "poly", "rbf", "sigmoid", "precomputed"]


def rows_for(kernel):
    """Our X, and libSVM's."""
    if kernel != "precomputed":
        return X, [dict(enumerate(row, 1)) for row in X.tolist()]
    return X @ X.T, [dict(enumerate([i, *row])) for i, row in enumerate((X @ X.T).tolist(), 1)]


def assert_agrees(ours, theirs, our_rows, their_rows):
    labels, _, values = svmutil.svm_predict([], their_rows, theirs, "-q")
    sign = 1 if theirs.get_labels()[0] == ours.classes_[1] else -1
    np.testing.assert_allclose(ours.margin(our_rows), sign * np.ravel(values), atol=1e-4)
    if ours.probability:
        labels, _, chances = svmutil.svm_predict([], their_rows, theirs, "-q -b 1")
        np.testing.assert_allclose(
            ours.predict_proba(our_rows), np.array(chances)[:, ::-sign], atol=1e-4
        )
    np.testing.assert_array_equal(ours.predict(our_rows), labels)


@pytest.mark.parametrize("kernel", KERNELS)
def test_libsvm_reads_ours(tmp_path, kernel):
    ours, theirs = rows_for(kernel)
    model = WeightedSVC(kernel=kernel, gamma=0.1, coef0=0.3, probability=True)
    model.fit(ours, 3 + 4 * Y).to_libsvm(tmp_path / "m")
    assert_agrees(model, svmutil.svm_load_model(str(tmp_path / "m")), ours, theirs)


@pytest.mark.parametrize("labels", [(-1, 1), (2, 5), (5, 2)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_we_read_libsvms(tmp_path, kernel, labels):
    ours, theirs = rows_for(kernel)
    y = np.take(labels, Y).tolist()
    problem = svmutil.svm_problem(y, theirs, isKernel=kernel == "precomputed")
    trained = svmutil.svm_train(problem, f"-q -b 1 -t {KERNELS.index(kernel)} -r 0.3")
    svmutil.svm_save_model(path := str(tmp_path / "m"), trained)
    model = WeightedSVC.from_libsvm(path)
    assert_agrees(model, svmutil.svm_load_model(path), ours, theirs)
    model.save(tmp_path / "again")
    np.testing.assert_array_equal(load(tmp_path / "again").margin(ours), model.margin(ours))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_rows_of_any_width_count_as_in_libsvm(tmp_path, kernel, form):
    WeightedSVC(kernel=kernel).fit(X, Y).to_libsvm(path := str(tmp_path / "m"))
    for rows in (X[:, :3], np.hstack([X, X[:, :2]])):
        theirs = [dict(enumerate(row, 1)) for row in rows.tolist()]
        assert_agrees(
            WeightedSVC.from_libsvm(path), svmutil.svm_load_model(path), form(rows), theirs
        )


def test_labels_that_libsvm_cannot_hold(tmp_path):
    with pytest.raises(ValueError, match="integers"):
        WeightedSVC().fit(X, np.where(Y, "a", "b")).to_libsvm(tmp_path / "m")


MODEL = """svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
1 1:1 2:0.5
-1 1:-1
"""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("c_svc", "epsilon_svr", "line 1: only C-SVC"),
        ("nr_class 2", "nr_class 3", "line 4: only two-class"),
        ("gamma 0.5\n", "", "has no gamma"),
        ("gamma 0.5", "gamma nan", "line 3: gamma"),
        ("gamma 0.5", "gamma -1", "line 3: gamma"),
        ("rho", "c 0.3\nrho", "line 6: .*'c'"),
        ("total_sv 2", "total_sv 2000000000", "line 8: nr_sv"),
        ("label 1 -1", "label 1 1", "line 7"),
        ("-1 1:-1\n", "", "cut short"),
        ("-1 1:-1", "1:-1", "line 11: the coefficient"),
        ("2:0.5", "2:x", "line 10: the value"),
        ("2:0.5", "2000000000:1", "above the limit"),
        ("2:0.5", "0:1", "zero_based"),
        ("rbf", "precomputed", "0:<training row>"),
    ],
)
def test_bad_model_names_file_and_cause(tmp_path, old, new, cause):
    (tmp_path / "bad").write_text(MODEL.replace(old, new))
    with pytest.raises(InputError, match=f"bad.*{cause}"):
        WeightedSVC.from_libsvm(tmp_path / "bad")


def test_model_with_no_final_line_break_is_read_with_a_warning(tmp_path):
    (tmp_path / "whole").write_text(MODEL)
    (tmp_path / "stripped").write_text(MODEL.rstrip())
    with pytest.warns(InputWarning, match="stripped, line 11: .*cut short"):
        model = WeightedSVC.from_libsvm(tmp_path / "stripped")
    expected = WeightedSVC.from_libsvm(tmp_path / "whole").margin(X)
    np.testing.assert_array_equal(model.margin(X), expected)


def test_zero_based_model(tmp_path):
    (tmp_path / "m").write_text(MODEL.replace("1:", "0:").replace("2:", "1:"))
    model = WeightedSVC.from_libsvm(tmp_path / "m", zero_based=True)
    np.testing.assert_allclose(model.margin([[1, 0.5]]), 0.75 - np.exp(-0.5 * 4.25), atol=1e-6)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("mutants") / "file"


@pytest.mark.filterwarnings("ignore:.*no line break ends it")
@settings(max_examples=200)
@given(st.integers(0, len(MODEL)), st.integers(0, 5), st.text("019 .:-e\nx", max_size=4))
def test_any_edit_of_a_model_is_refused_or_still_scores(scratch, start, length, text):
    scratch.write_text(MODEL[:start] + text + MODEL[start + length :])
    try:
        model = WeightedSVC.from_libsvm(scratch)
    except InputError:
        return
    assert np.isfinite(model.margin(X[:3])).all()


def test_weight_file(scratch):
    scratch.write_bytes("1\r\n 0.5 \r\n\r\n2e1\r\n0,25\r\n0".encode("utf-16"))
    assert read_weight_file(scratch, 5).tolist() == [1, 0.5, 20, 0.25, 0]


@pytest.mark.parametrize("line", ["-1", "nan", "1e999", "1 2", "heavy", "1,234"])
def test_bad_weight(scratch, line):
    scratch.write_text(f"1\n{line}\n")
    with pytest.raises(InputError, match="line 2: expected one weight"):
        read_weight_file(scratch, 2)


@settings(max_examples=200)
@given(st.text("019 .,-e\n", max_size=12))
def test_any_weight_file_is_refused_or_usable(scratch, text):
    scratch.write_text(text)
    try:
        weights = read_weight_file(scratch, 2)
    except InputError:
        return
    assert ((weights >= 0) & (weights < np.inf)).tolist() == [True, True]
