import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from pu_svm import PUSVC, PUClassifier

from samples import pu_blobs

PUBLISHED = {"calibration": "platt", "label_frequency": "e1"}


@pytest.mark.parametrize("method", ["weighted", "adjust"])
@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_over_scikit_learns_svm_it_equals_pusvc(method, kernel):
    X, s, _ = pu_blobs(400, gap=3)
    X = X @ X.T if kernel == "precomputed" else X
    wrapped = PUClassifier(SVC(kernel=kernel, tol=1e-7), method=method, **PUBLISHED).fit(X, s)
    native = PUSVC.paper(method, kernel=kernel, tol=1e-7).fit(X, s)
    assert_allclose(wrapped.predict_proba(X), native.predict_proba(X), atol=2e-3)
    assert wrapped.c_ == pytest.approx(native.c_, abs=1e-4)


def test_the_given_estimator_is_left_unfitted():
    base = LogisticRegression()
    PUClassifier(base).fit(*pu_blobs()[:2])
    assert not hasattr(base, "coef_")


def test_a_pipeline_gets_raw_text_and_weights():
    X, s, y = pu_blobs(600)
    texts = [" ".join(f"w{k}{'up' if v > 0 else 'down'}" for k, v in enumerate(row)) for row in X]
    model = PUClassifier(make_pipeline(CountVectorizer(), LogisticRegression())).fit(texts, s)
    assert f1_score(y, model.predict(texts)) > 0.9


def test_nan_reaches_a_classifier_that_takes_it():
    X, s, y = pu_blobs(600)
    X[::7, 0] = np.nan
    model = PUClassifier(HistGradientBoostingClassifier(max_iter=10), method="adjust").fit(X, s)
    assert f1_score(y, model.predict(X)) > 0.85


def test_without_calibration_g_is_the_classifiers_own_probability():
    X, s, _ = pu_blobs()
    model = PUClassifier(LogisticRegression(), method="adjust", calibration=None).fit(X, s)
    expected = LogisticRegression().fit(X, s).predict_proba(X)[:, 1]
    assert_allclose(model.predict_label_proba(X), expected, atol=1e-9)


def test_adjust_needs_no_weights():
    X, s, y = pu_blobs()
    model = PUClassifier(KNeighborsClassifier(25), method="adjust").fit(X, s)
    assert f1_score(y, model.predict(X)) > 0.95


@pytest.mark.parametrize(
    ("model", "weight", "lack"),
    [
        (PUClassifier(KNeighborsClassifier(), method="weighted"), None, "needs sample_weight"),
        (PUClassifier(KNeighborsClassifier(), method="adjust"), 2.0, "does not take sample_weight"),
        (PUClassifier(LinearSVC(), calibration=None), None, "needs predict_proba"),
        (PUClassifier(LinearRegression()), None, "neither predict_proba nor decision_function"),
    ],
)
def test_what_a_classifier_lacks_is_named(model, weight, lack):
    with pytest.raises(ValueError, match=lack):
        model.fit(*pu_blobs()[:2], sample_weight=weight)
