import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from pu_svm import PUSVC, BiasedSVC, PUClassifier

from samples import pu_blobs

each_estimator = pytest.mark.parametrize(
    "model",
    [PUSVC(), PUSVC.paper(), PUClassifier(LogisticRegression()), BiasedSVC([0.1], [5])],
    ids=repr,
)


@each_estimator
@pytest.mark.parametrize(
    ("yes", "no", "pos_label"),
    [(1, -1, None), (True, False, None), (0, 1, 0), ("positive", "unlabeled", "positive")],
)
def test_any_pair_of_labels_gives_the_same_scores(model, yes, no, pos_label):
    X, s, _ = pu_blobs(400)
    plain = clone(model).fit(X, s)
    y = np.where(s, yes, no)
    named = clone(model).set_params(pos_label=pos_label).fit(X, y)
    assert_allclose(named.margin(X), plain.margin(X), rtol=1e-12)  # the sign may round otherwise
    assert_array_equal(named.predict(X), np.where(plain.predict(X), yes, no))
    assert_array_equal(named.predict(X) == named.classes_[1], named.decision_function(X) > 0)
    assert named.score(X, y) == plain.score(X, s)
    if hasattr(model, "predict_proba"):
        column = named.classes_.tolist().index(yes)
        assert_allclose(named.predict_proba(X)[:, column], plain.predict_proba(X)[:, 1], atol=1e-12)


@each_estimator
@pytest.mark.parametrize(
    ("y", "pos_label", "cause"),
    [
        (["positive", "unlabeled"] * 5, None, "set pos_label"),
        (["positive", "unlabeled"] * 5, "Positive", "but y holds"),
        ([1, 0, -1, 0, 1] * 2, None, "3 classes"),
        ([1, np.nan] * 5, None, "missing value at row 1"),
        (np.array(["positive", None] * 5), "positive", "missing value at row 1"),
    ],
)
def test_unclear_labels_are_refused(model, y, pos_label, cause):
    with pytest.raises(ValueError, match=cause):
        clone(model).set_params(pos_label=pos_label).fit(np.eye(10), y)
