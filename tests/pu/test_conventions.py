"""Splitters and inner classifiers are treated as scikit-learn's own tools treat them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pu_svm import PUSVC, BiasedSVC, PUClassifier, PUEnsemble, WeightedSVC
from pu_svm.exceptions import FewLabelsWarning, NothingLearnedWarning

from samples import pu_blobs

X, S, Y = pu_blobs(400)
pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.SmallSampleWarning")


@pytest.mark.parametrize(
    "model",
    [
        PUSVC(),
        PUSVC(max_unlabeled=150),
        PUEnsemble(["logistic"]),
        PUClassifier(LogisticRegression()),
        BiasedSVC([1], [2]),
        WeightedSVC(probability=True),
    ],
    ids=repr,
)
def test_a_splitter_gets_the_data_as_it_was_given(model):
    calls = []

    class Spy(GroupKFold):
        def split(self, X, y=None, groups=None):
            calls.append((X, y, groups))
            return super().split(X, y, groups)

    given = pd.DataFrame(X, columns=[*"abcd"]), 2 * S - 1, np.resize([*"pqrstuvwxyz"], 400)
    clone(model).set_params(cv=Spy(3)).fit(*given[:2], groups=given[2])
    assert len(calls) == 1
    assert all(seen is own for seen, own in zip(calls[0], given, strict=True))


def test_predefined_folds_hold_in_a_sample_of_the_pile():
    trained = []

    class Spy(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            trained.append(set(X[:, -1]))
            return super().fit(X, y, sample_weight)

    fold = np.arange(400) % 3
    model = PUClassifier(Spy(), cv=PredefinedSplit(fold), max_unlabeled=120, method="adjust")
    model.fit(np.c_[X, fold], S)
    assert trained == [{1, 2}, {0, 2}, {0, 1}, {0, 1, 2}]


def test_a_split_that_trains_on_its_test_rows_is_refused():
    with pytest.raises(ValueError, match="also holds out"):
        PUSVC(cv=[(np.arange(400), np.arange(400))]).fit(X, S)


@pytest.mark.parametrize(("kind", "gap"), [(float, np.nan), ("M8[D]", "NaT"), (object, None)])
def test_missing_groups_are_refused(kind, gap):
    groups = np.arange(400).astype(kind)
    groups[::2] = gap
    with pytest.raises(ValueError, match="missing values"):
        PUSVC(1.0).fit(X, S, groups=groups)


def test_class_weight_names_the_users_labels():
    def margin(weights, labels, **options):
        model = PUClassifier(LogisticRegression(class_weight=weights), **options).fit(X, labels)
        assert_array_equal(model.estimator_.classes_, np.unique(labels))
        return model.margin(X)

    expected = margin({0: 1, 1: 5}, S)
    assert_allclose(margin({0: 5, 1: 1}, 1 - S, pos_label=0), expected, atol=1e-3)
    assert_allclose(margin({-1: 1, 1: 5}, 2 * S - 1), expected, atol=1e-3)


def test_a_classifier_that_takes_only_zero_and_one_still_works():
    class Strict(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            if set(y) != {0, 1}:
                raise ValueError("Invalid classes")
            return super().fit(X, y, sample_weight)

    assert f1_score(Y, PUClassifier(Strict()).fit(X, 2 * S - 1).predict(X) > 0) > 0.95


@pytest.mark.parametrize(
    "inner",
    [
        GridSearchCV(LogisticRegression(), {"tol": [1e-3, 1e-4]}, cv=2),
        VotingClassifier([("a", LogisticRegression())], voting="soft"),
        StackingClassifier([("a", LogisticRegression())], cv=2),
        make_pipeline(StandardScaler(), make_pipeline(StandardScaler(), LogisticRegression())),
    ],
    ids=lambda inner: type(inner).__name__,
)
def test_meta_estimators_get_the_weights(inner):
    assert f1_score(Y, PUClassifier(inner, cv=2).fit(X, S).predict(X)) > 0.95


def test_the_seed_reaches_a_classifier_that_has_none():
    def margin(own_seed, seed):
        forest = RandomForestClassifier(3, random_state=own_seed)
        model = PUClassifier(forest, method="adjust", cv=2, random_state=seed).fit(X, S)
        return model.margin(X).tolist()

    assert margin(None, 1) == margin(None, 1) != margin(None, 2)
    assert margin(7, 1) == margin(7, 2)


def test_a_pipelines_transformers_see_each_row_once():
    texts = [f"{'up' if y else 'down'} once{k}" for k, y in enumerate(Y)]
    pipeline = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression())
    assert PUClassifier(pipeline).fit(texts, S).estimator_[0].vocabulary_.keys() == {"up", "down"}


@pytest.mark.parametrize("n_labeled", [3, 5])
def test_a_handful_of_labels_is_too_few_to_tell(n_labeled):
    with pytest.warns(FewLabelsWarning, match="too few to tell") as caught:
        PUSVC().fit(X, Y * (np.cumsum(Y) <= n_labeled))
    assert NothingLearnedWarning not in [warning.category for warning in caught]


def test_weights_in_a_huge_unit_give_the_fit_of_equal_weights():
    huge, plain = PUSVC(kernel="rbf").fit(X, S, 1e12), PUSVC(kernel="rbf").fit(X, S)
    assert_allclose(huge.hidden_proba_, plain.hidden_proba_, atol=1e-3)
    assert huge.n_hidden_ == pytest.approx(1e12 * plain.n_hidden_, rel=1e-3)


@pytest.mark.parametrize(
    "model", [PUSVC(), PUSVC.paper(), BiasedSVC([0.1], [3], verbose=False)], ids=repr
)
@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_linear_models_coefficients_give_its_decision_function(model, pos_label):
    X, s, _ = pu_blobs(400)
    model = clone(model).set_params(pos_label=pos_label).fit(X, s == pos_label)
    assert (model.coef_.shape, model.intercept_.shape) == ((1, 4), (1,))
    assert X @ model.coef_[0] + model.intercept_ == pytest.approx(model.decision_function(X))
    assert not hasattr(model.set_params(kernel="rbf").fit(X, s == pos_label), "coef_")
