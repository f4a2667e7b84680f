from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from sklearn.svm import SVC

from pu_svm import WeightedSVC
from pu_svm._base import source

from samples import blobs

X, Y = blobs(150)
ROWS = [dict(enumerate(row, 1)) for row in X.tolist()]


def write(path, labels, rows):
    lines = (
        " ".join([str(label), *(f"{j}:{v!r}" for j, v in row.items())])
        for label, row in zip(labels, rows, strict=True)
    )
    Path(path).write_text("\n".join(lines) + "\n")


def decisions(model, rows):
    return np.ravel(svmutil.svm_predict([], rows, model, "-q")[2])


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (7, 3)])
@pytest.mark.parametrize(
    "flags",
    ["", "-t 0 -c 0.3", "-t 1 -d 2 -r 1 -g 0.2", "-s 0 -t 2 -m 40 -h 0 -w1 3 -w-1 0.5 -w3 2"],
)
def test_same_model_as_libsvm(run, flags, labels):
    y = np.take(labels, Y).tolist()
    write("data", y, ROWS)
    run(f"svm-train -e 1e-6 {flags} data")
    ours, theirs = (
        svmutil.svm_load_model("data.model"),
        svmutil.svm_train(y, ROWS, f"-q -e 1e-6 {flags}"),
    )
    assert (ours.get_labels(), ours.get_nr_sv()) == (theirs.get_labels(), theirs.get_nr_sv())
    np.testing.assert_allclose(decisions(ours, ROWS), decisions(theirs, ROWS), atol=1e-3)


def test_whole_numbers_may_be_written_as_decimals(run):
    write("data", 2 * Y - 1, ROWS)
    run("svm-train -s 0 -t 1 -d 2 -h 0 -b 1 -w1 2 -w-1 3 data plain")
    run("svm-train -s 0.0 -t 1. -d 2.0 -h 00 -b +1 -w1.0 2 -w-1.00 3 data decimal")
    assert Path("decimal").read_text() == Path("plain").read_text()
    assert run("svm-train -v 3.0 data").out == run("svm-train -v 3 data").out


@pytest.mark.parametrize(
    ("old", "new"), [(" 2:", " +2:"), (":", ": "), (":", ":\t"), ("\n", "\f\n")]
)
def test_every_spelling_that_libsvm_reads_gives_one_model(run, old, new):
    write("data", Y, ROWS)
    Path("respelt").write_text(Path("data").read_text().replace(old, new))
    run("svm-train data")
    run("svm-train respelt")
    assert Path("respelt.model").read_text() == Path("data.model").read_text()


def test_precomputed_kernel_with_shuffled_serial_numbers(run):
    order = np.random.default_rng(0).permutation(len(X))
    rows = [dict(enumerate([int(i) + 1, *(X @ X[i]).tolist()])) for i in order]
    y = Y[order].tolist()
    write("data", y, rows)
    run("svm-train -q -t 4 -e 1e-6 data m")
    theirs = svmutil.svm_train(svmutil.svm_problem(y, rows, isKernel=True), "-q -t 4 -e 1e-6")
    np.testing.assert_allclose(
        decisions(svmutil.svm_load_model("m"), rows), decisions(theirs, rows), atol=2e-3
    )
    run("svm-predict data m out")
    assert np.loadtxt("out").tolist() == svmutil.svm_predict([], rows, theirs, "-q")[0]


def test_row_weights(run):
    write("data", Y, ROWS)
    weights = np.random.default_rng(0).integers(1, 9, len(Y)) / 2
    np.savetxt("weights", weights)
    assert run("svm-train -q -e 1e-6 -W weights data m").out == ""
    expected = SVC(gamma=1 / 6, tol=1e-6).fit(X, Y, weights).decision_function(X)
    np.testing.assert_allclose(WeightedSVC.from_libsvm("m").margin(X), expected, atol=1e-3)
    np.savetxt("weights", weights[1:])
    assert "149 weights for 150 rows" in run("svm-train -W weights data m", code=3).err


@pytest.mark.parametrize("probability", ["0", "1"])
def test_predictions_on_narrower_and_wider_rows_equal_libsvms(run, probability):
    write("data", 5 - 3 * Y, ROWS)
    run("svm-train -b 1 data m")
    rows = [{1: row[1]} for row in ROWS[:70]] + [row | {0: 1.0, 2**30: 1.5} for row in ROWS[70:]]
    y = (5 - 3 * Y).tolist()
    write("test", y, rows)
    said = run(f"svm-predict -b {probability} test m out").out
    model = svmutil.svm_load_model("m")
    labels, (accuracy, *_), values = svmutil.svm_predict(y, rows, model, f"-q -b {probability}")
    assert said == f"Accuracy = {accuracy:g}% ({round(accuracy * 1.5)}/150) (classification)\n"
    if probability == "1":
        assert Path("out").read_text().startswith("labels {} {}\n".format(*model.get_labels()))
        np.testing.assert_allclose(np.loadtxt("out", skiprows=1), np.c_[labels, values], atol=1e-5)
    else:
        assert np.loadtxt("out").tolist() == labels


def test_cross_validation_writes_no_model(run):
    write("data", Y, ROWS)
    said = run("svm-train -q -v 5 data").out
    accuracy = float(said.removeprefix("Cross Validation Accuracy = ").rstrip("%\n"))
    assert accuracy == pytest.approx(svmutil.svm_train(Y.tolist(), ROWS, "-q -v 5"), abs=6)
    assert not Path("data.model").exists()


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("svm-train -s 3 data", 2, "epsilon-SVR; only C-SVC"),
        ("svm-train -t 5 data", 2, "0 to 4"),
        ("svm-train -c nan data", 2, "above 0"),
        ("svm-train -wx 2 data", 2, "class label"),
        ("svm-train -w1.5 2 data", 2, "class label"),
        ("svm-train -w1 0 data", 2, "would leave one class"),
        ("svm-train -d 2.5 data", 2, "whole number"),
        ("svm-train -d 1e1 data", 2, "whole number"),
        ("svm-train -z 1 data", 2, "no option -z"),
        ("svm-train data data", 2, "also an input"),
        ("svm-train three", 3, "only two classes"),
        ("svm-train -t 4 data", 3, "line 1: a precomputed row"),
        ("svm-predict -b 1 data data.model out", 3, "no probabilities"),
        ("svm-predict data absent out", 3, "absent: No such file"),
    ],
)
def test_refusals(run, line, code, message):
    write("data", Y, ROWS)
    write("three", np.arange(len(Y)) % 3, ROWS)
    run("svm-train data")
    assert message in run(line, code=code).err


@pytest.mark.parametrize("size", [8, 2**20])
def test_svm_scale_counts_what_a_row_leaves_out_as_zero(run, monkeypatch, size):
    monkeypatch.setattr(source, "CHUNK_BYTES", size)
    Path("data").write_text("3 1:10 2:5 9:-4\n1 1:20 2:5 7:3\n2 1:15 2:5 7:1\n")
    done = run("svm-scale -y 0 1 -s range data")
    assert done.out == "1 1:-1 7:-1 9:-1 \n0 1:1 7:1 9:1 \n0.5 7:-0.333333 9:1 \n"
    assert Path("range").read_text() == "y\n0 1\n1 3\nx\n-1 1\n1 10 20\n7 0 3\n9 -4 0\n"
    assert run("svm-scale -r range data").out == done.out


def test_svm_scale_follows_a_range_file(run):
    Path("range").write_text("x\r\n0 1\r\n1 10 20\r\n3 -2 2\r\n")
    Path("data").write_text("+1 qid:4 1:30 2:1 # first\0\n? 1:10 2:2 3:-2\n")
    done = run("svm-scale -l -5 -r range data")
    assert done.out == "1 qid:4 1:2 3:0.5 # first\n? \n"
    assert "no range for 1 feature" in done.err


def test_svm_scale_agrees_with_libsvm(run):
    write("data", Y, ROWS)
    Path("scaled").write_text(run("svm-scale -l 0 -u 3 data").out)
    matrix = svmutil.svm_read_problem("data", return_scipy=True)[1]
    theirs = svmutil.csr_scale(matrix, svmutil.csr_find_scale_param(matrix, 0, 3))
    ours = svmutil.svm_read_problem("scaled", return_scipy=True)[1]
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "ranges", "code", "message"),
    [
        ("-l 1", "", 2, "below its upper limit"),
        ("-y 1 1", "", 2, "below its upper limit"),
        ("-s new -r range", "", 2, "either -s or -r"),
        ("-s data", "", 2, "also an input"),
        ("-r range", "1 1:2\n", 3, "no range file"),
        ("-r range", "x\n0 1\n1 0\n", 3, "line 3: expected an index and two numbers"),
        ("-r range", "x\n0 1\n1 5 nan\n", 3, "line 3: expected an index and two numbers"),
    ],
)
def test_svm_scale_names_a_fault(run, flags, ranges, code, message):
    Path("data").write_text("1 1:2\n-1 1:3\n")
    Path("range").write_text(ranges)
    assert message in run(f"svm-scale {flags} data", code=code).err
