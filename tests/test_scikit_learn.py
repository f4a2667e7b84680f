"""Every estimator behaves as scikit-learn's tools expect."""

import pickle
from dataclasses import is_dataclass

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pu_svm import PUSVC, BiasedSVC, PUClassifier, PUEnsemble, WeightedSVC

from samples import pu_blobs

TIGHT = 1e-10
ESTIMATORS = [
    WeightedSVC(),
    WeightedSVC(kernel="rbf", probability=True),
    WeightedSVC(kernel="precomputed"),
    PUSVC(),
    PUSVC.paper("weighted"),
    PUSVC.paper("adjust", kernel="rbf"),
    PUClassifier(LogisticRegression()),
    PUEnsemble(),
    BiasedSVC([0.1, 1], [1, 2]),
]
each_estimator = pytest.mark.parametrize(
    "model",
    [model for model in ESTIMATORS if getattr(model, "kernel", "") != "precomputed"],
    ids=repr,
)


def expected_failures(model):
    failures = own_expected_failures(model)
    if sklearn.__version__.startswith("1.6."):
        for form in ("dense", "sparse"):
            name = f"check_sample_weight_equivalence_on_{form}_data"
            failures[name] = "in 1.6 the check gives its two fits different classes"
    return failures


def own_expected_failures(model):
    if not isinstance(model, WeightedSVC):
        return {"check_classifiers_classes": "string labels are refused without pos_label"}
    if model.probability:
        return {"check_class_weight_classifiers": "calibration undoes class weights, by design"}
    if model.kernel == "precomputed":
        return {"check_estimators_nan_inf": "the check's kernel matrix has the wrong shape"}
    return {}


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    if "sample_weight_equivalence" in str(check) and not isinstance(estimator, PUEnsemble):
        name = "estimator__tol" if isinstance(estimator, PUClassifier) else "tol"
        estimator = clone(estimator).set_params(**{name: TIGHT})
    check(estimator)


@each_estimator
def test_grid_search_over_a_pipeline_with_labeled_rows_first(model):
    X, s, _ = pu_blobs(450)
    order = np.argsort(-s)
    pipeline = make_pipeline(StandardScaler(), model)
    grid = {f"{pipeline.steps[-1][0]}__random_state": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X[order], s[order])
    assert is_classifier(model)
    assert np.all(search.cv_results_["mean_test_score"] > 0.7)


def assert_same_state(left, right):
    if hasattr(left, "get_params") or is_dataclass(left):
        assert vars(left).keys() == vars(right).keys()
        for name, value in vars(left).items():
            assert_same_state(value, getattr(right, name))
    elif isinstance(left, list):
        for pair in zip(left, right, strict=True):
            assert_same_state(*pair)
    else:
        np.testing.assert_equal(left, right)


@each_estimator
def test_pickle_restores_everything_exactly(model):
    X, s, _ = pu_blobs(400)
    model = clone(model).fit(X, s)
    restored = pickle.loads(pickle.dumps(model))
    assert_same_state(model, restored)
    for method in ("margin", "decision_function", "predict", "predict_proba"):
        if hasattr(model, method):
            assert_array_equal(getattr(restored, method)(X), getattr(model, method)(X))
