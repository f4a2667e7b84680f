"""Each learner does what it says, and a new one needs only a class and a line in the catalogue."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from pu_svm import PUClassifier, PUEnsemble, Review, discover, load
from pu_svm._base.folds import make_folds
from pu_svm._learners import kernel_ridge
from pu_svm._learners.boosting import BoostingLearner
from pu_svm._learners.catalogue import LEARNERS, Bag, CatalogueEntry
from pu_svm._learners.protocol import Learner, TrainingSet
from pu_svm._learners.spans import infer_spans
from pu_svm._storage.kinds import check_floats, saved_as

from samples import documents, hide, pu_blobs

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")


@pytest.fixture
def centroid_alone(monkeypatch):
    """The steps of docs/architecture.md, for a learner that then is the catalogue's only one."""

    @saved_as("centroid")
    @dataclass(frozen=True)
    class CentroidModel:
        centre: np.ndarray
        estimator = None

        def margins(self, X, n_threads=None):
            return -np.linalg.norm(X - self.centre, axis=1)

        def check_width(self, width):
            check_floats("a centre", self.centre, (width,))

    class CentroidLearner(Learner):
        def train(self, positive, negative):
            return CentroidModel(np.average(self.rows.X, axis=0, weights=positive))

    for name in [*LEARNERS]:
        monkeypatch.setitem(
            LEARNERS, name, CatalogueEntry(Learner, Bag(0, 0, 0), lambda shape: False)
        )
    bag = Bag(100, 100, 100)
    monkeypatch.setitem(LEARNERS, "centroid", CatalogueEntry(CentroidLearner, bag, in_reviews=bag))


def test_a_new_learner_ranks_saves_explains_and_serves_a_review(centroid_alone, tmp_path):
    rng = np.random.default_rng(0)
    rows, y = pd.DataFrame(rng.normal(size=(300, 2)), columns=["x", "idle"]), np.arange(300) < 60
    rows.loc[y, "x"] += 8
    found = discover(positive=rows[:30], unlabeled=rows[30:])
    assert found.model.weights_ == {"centroid": 1}
    assert (found.ranked["row"][:10] <= 30).all()
    assert found.model.explain(rows[:1])[0][0].column == "x"
    found.model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").margin(rows), found.model.margin(rows))
    review = Review.create(None, positive=rows[:3], unlabeled=rows[3:][::-1])
    assert (review.next(20)["x"] > 4).all()


@pytest.mark.parametrize("size_of_unit", [1, 3])
def test_kernel_ridge_scores_each_row_as_a_model_without_its_unit_would(size_of_unit):
    rng = np.random.default_rng(0)
    X, s, units = rng.normal(size=(30, 4)), np.arange(30) % 4 == 0, np.arange(30) // size_of_unit
    weights = rng.random(30) * (np.arange(30) != 7)
    learner = kernel_ridge.KernelRidgeLearner(TrainingSet(X, units=units))
    trained = learner.second_pass(weights * s, weights * ~s, [])

    used, *balanced = learner.balanced(weights * s, weights * ~s)
    weights[used] = np.sum(balanced, axis=0)
    K, y = rbf_kernel(X, gamma=trained.model.estimator.kernel_.gamma) + 1, np.where(s, 1, -1)

    def reference(kept):
        ridge = KernelRidge(kernel_ridge.PENALTY, kernel="precomputed")
        return ridge.fit(K[np.ix_(kept, kept)], y[kept], weights[kept]).predict(K[:, kept])

    assert_allclose(trained.model.margins(X), reference(used), atol=1e-8)
    for row, unit in enumerate(units):
        expected = reference(used[units[used] != unit])[row]
        assert trained.held_out[row] == pytest.approx(expected, abs=1e-8)


def test_with_the_lemma_as_its_loss_boosting_recovers_the_chance_of_being_positive():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(6000, 1)).astype(float)
    chance = np.array([0.1, 0.5, 0.9])
    s = (rng.random(6000) < chance[X[:, 0].astype(int)]) & (rng.random(6000) < 0.4)
    weights = 1.0 * s, 1.0 * ~s
    learner = BoostingLearner(TrainingSet(X, c=0.4))
    model = learner.first_pass(*weights, make_folds(2, *weights, None, 0), lambda _: 0.0).model
    steps = np.diff(model.margins(np.arange(3.0)[:, None]))
    # The log-odds of the labels themselves rise by 1.8 and 0.8.
    assert_allclose(steps, np.diff(np.log(chance / (1 - chance))), atol=0.45)


def test_the_forest_picks_a_few_columns_out_of_many_and_is_saved_exactly(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 400)), np.arange(80) < 30
    X[y, :8] += 2.5
    s = hide(y, 0.5)
    model = PUEnsemble().fit(X, s)
    assert model.weights_.keys() == {"ridge", "forest"}
    assert roc_auc_score(y[s == 0], model.held_out_margin_[s == 0]) > 0.95
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").margin(X), model.margin(X))


def test_vectors_are_ranked_by_kernel_ridge_alone_and_saved_exactly(tmp_path):
    rng = np.random.default_rng(0)
    X = normalize(rng.normal(size=(200, 40)) + 3)
    model = PUEnsemble().fit(X, np.arange(200) < 8)
    assert model.weights_ == {"ridge": 1}
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").margin(X), model.margin(X))


def kinds_of(X):
    return {span.kind: len(span.features) for span in infer_spans(X)}


def test_the_kinds_of_a_bare_matrix():
    rng, words = np.random.default_rng(0), sparse.csr_array(documents(200)[0])
    bits = 1.0 * (rng.random((200, 150)) < 0.1)
    assert kinds_of(bits) == kinds_of(sparse.csr_array(bits)) == {"bits": 150}
    assert kinds_of(np.c_[rng.normal(size=(200, 2)), bits[:, :5]]) == {"number": 2, "category": 5}
    assert kinds_of(normalize(rng.normal(size=(200, 50)))) == {"vector": 50}
    assert kinds_of(sparse.csr_array(bits * rng.integers(1, 4, bits.shape))) == {"entries": 150}
    assert kinds_of(words) == {"words": words.shape[1]}
    for numbers in (rng.normal(size=(200, 320)), rng.random((200, 3))):
        assert kinds_of(sparse.hstack([numbers, words], "csr"))["number"] >= numbers.shape[1]


def test_a_users_classifier_gets_the_prepared_columns():
    X, s, y = pu_blobs(300)
    rows = pd.DataFrame(X * 1000, columns=[*"abcd"]).assign(shop=np.resize(["x", "y"], 300))
    estimator = PUClassifier(LogisticRegression())
    model = discover(positive=rows[s == 1], unlabeled=rows[s == 0], estimator=estimator).model
    assert model.estimator_.coef_.shape == (1, len(model.get_feature_names_out()))
    assert roc_auc_score(y, model.predict_proba(rows)[:, 1]) > 0.97


def test_a_classifier_scores_only_held_out_rows_and_its_errors_are_not_retried():
    calls = []

    class Spy(LogisticRegression):
        def decision_function(self, X):
            calls.append(len(X))
            return super().decision_function(X)

    class Failing(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            calls.append("fit")
            raise ValueError("its own fault")

    X, s, _ = pu_blobs(200)
    PUClassifier(Spy(), method="adjust").fit(X, s)
    assert sum(calls) == 200
    X[5, 1] = np.nan
    with pytest.raises(ValueError, match="its own fault\nX contains NaN at row 5, column 1"):
        PUClassifier(Failing()).fit(X, 2 * s - 1)
    assert calls.count("fit") == 1
