import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.svm import SVC

from pu_svm import BiasedSVC
from pu_svm._pu.biased import _validation_folds
from pu_svm._pu.sample import check_sample

from samples import pu_blobs


def test_default_search_tries_the_papers_620_settings(capsys):
    X, s, y = pu_blobs(450, c=0.5)
    model = BiasedSVC(verbose=True).fit(X, s)
    assert (model.scores_.shape, model.n_fits_) == ((31, 20), 621)
    assert f1_score(y, model.predict(X)) > 0.95
    assert "Biased SVM" in capsys.readouterr().err


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_warm_started_search_equals_one_by_scikit_learn(kernel):
    X, s, _ = pu_blobs(400, gap=2.5, c=0.4)
    cv = StratifiedShuffleSplit(1, test_size=0.3, random_state=0)
    train, test = next(cv.split(X, s))
    options = {"kernel": kernel, "gamma": 0.2, "tol": 1e-6}
    model = BiasedSVC([0.05, 0.5], [3, 6, 20], cv=cv, **options).fit(X, s)

    def reference(C, ratio, rows):
        return SVC(C=C, class_weight={1: ratio}, **options).fit(X[rows], s[rows])

    def criterion(C, ratio):
        said = reference(C, ratio, train).predict(X[test])
        return said[s[test] == 1].mean() ** 2 / max(said.mean(), 1e-9)

    assert_allclose(model.scores_, [[criterion(C, r) for r in (3, 6, 20)] for C in (0.05, 0.5)])
    best = reference(*model.best_params_.values(), slice(None))
    assert_allclose(model.margin(X), best.decision_function(X), atol=2e-3)
    assert model.best_score_ == model.scores_.max()


def test_two_ninths_of_each_class_validate():
    sample = check_sample(np.arange(900) < 90, 900, None, None, None, None)
    [fold] = _validation_folds(None, sample, seed=0)
    assert (fold.test[:90].sum(), fold.test[90:].sum()) == (20, 180)
