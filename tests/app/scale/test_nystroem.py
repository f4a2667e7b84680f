import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.metrics import f1_score

from pu_svm import PUSVC, BiasedSVC, WeightedSVC, load
from pu_svm.__main__ import main
from pu_svm._svm.problem import Problem, estimate_seconds, warn_if_slow
from pu_svm.exceptions import SlowFitWarning

from samples import hide

X, Y = make_circles(1500, noise=0.1, factor=0.4, random_state=0)
S = hide(Y, 0.4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_learns_what_no_line_can(tmp_path, form):
    model = PUSVC(kernel="rbf", nystroem=40).fit(form(X), S)
    assert f1_score(Y, model.predict(X)) > 0.96
    assert model.c_ == pytest.approx(S.sum() / Y.sum(), rel=0.1)
    assert model.estimator_.support_vectors_.shape == (40, 2)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_with_every_row_a_landmark_it_is_exact(kernel):
    options = {"kernel": kernel, "degree": 2, "tol": 1e-5, "class_weight": "balanced"}
    exact, approximate = (
        PUSVC.paper("adjust", nystroem=n, **options).fit(X[:200], S[:200]) for n in (None, 999)
    )
    np.testing.assert_allclose(approximate.margin(X), exact.margin(X), atol=0.02)


@pytest.mark.parametrize("options", [{"nystroem": 9}, {"kernel": "rbf", "nystroem": 0}])
def test_bad_options(options):
    with pytest.raises(ValueError, match="nystroem"):
        PUSVC(**options).fit(X, S)


@pytest.mark.parametrize(
    "model", [PUSVC(kernel="rbf"), WeightedSVC(kernel="rbf"), BiasedSVC(kernel="rbf")]
)
def test_a_fit_of_hours_says_so_before_any_solve(monkeypatch, model):
    monkeypatch.delattr(Problem, "solve_each")
    monkeypatch.setattr("pu_svm._svm.problem.TOO_LONG", 1e-3)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(SlowFitWarning, match="30,000 rows"),
    ):
        model.fit(np.tile(X, (20, 1)), np.tile(S, 20))


def test_a_fit_of_seconds_does_not():
    problem = Problem(PUSVC(kernel="rbf"), np.tile(X, (20, 1)), np.ones(30_000), np.ones(30_000))
    with warnings.catch_warnings(action="error"):
        warn_if_slow(problem, 1)
    assert estimate_seconds(problem, 1) > 0


@pytest.mark.parametrize("solver", ["auto", "libsvm"])
def test_the_svm_alone_and_libsvms_file(tmp_path, solver):
    svm = WeightedSVC(kernel="rbf", nystroem=60, solver=solver).fit(X, Y)
    assert_allclose(svm.margin(X), WeightedSVC(kernel="rbf").fit(X, Y).margin(X), atol=0.05)
    svm.to_libsvm(tmp_path / "m")
    assert_allclose(WeightedSVC.from_libsvm(tmp_path / "m").margin(X), svm.margin(X), atol=1e-3)


def test_the_command_line_takes_it(tmp_path, capsys):
    np.savetxt(table := tmp_path / "t.csv", np.c_[X, S], delimiter=",")
    assert main(["train", str(table), "--nystroem", "40", "-o", str(tmp_path / "m"), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["kernel"], facts["nystroem"], facts["n_support_vectors"]) == ("rbf", 40, 40)
