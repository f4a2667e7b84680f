import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.metrics import f1_score

from pu_svm import PUSVC, BiasedSVC, WeightedSVC, load
from pu_svm._svm import duration
from pu_svm._svm.problem import Problem
from pu_svm.exceptions import SlowFitWarning

from samples import hide

X, Y = make_circles(1500, noise=0.1, factor=0.4, random_state=0)
S = hide(Y, 0.4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_learns_what_no_line_can(tmp_path, form):
    model = PUSVC(kernel="rbf", nystroem=40).fit(form(X), S)
    assert f1_score(Y, model.predict(X)) > 0.96
    assert model.c_ == pytest.approx(PUSVC(kernel="rbf").fit(X, S).c_, abs=0.03)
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
    monkeypatch.delattr(Problem, "solve")
    monkeypatch.setattr(duration, "TOO_LONG", 1e-3)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(SlowFitWarning, match="30,000 rows"),
    ):
        model.fit(np.tile(X, (20, 1)), np.tile(S, 20))


def test_a_fit_of_seconds_does_not():
    problem = Problem(PUSVC(kernel="rbf"), np.tile(X, (20, 1)), np.ones(30_000), np.ones(30_000))
    with warnings.catch_warnings(action="error"):
        duration.warn_if_slow(problem, 1)
    assert duration.estimate_seconds(problem, 1) > 0
