import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

from pu_svm import PUSVC, PUEnsemble, load
from pu_svm._learners import blend
from pu_svm._pu import ensemble_learner
from pu_svm._pu.members import Bag

from experiments.datasets import load_swissprot
from samples import documents, hide, pu_blobs


def thresholds(n=2000, seed=0):
    """Two of twenty columns decide, by sharp cuts: the trees' kind of table."""
    X = np.random.default_rng(seed).normal(size=(n, 20))
    y = (X[:, 0] > 0.3) & (np.abs(X[:, 1]) > 0.7)
    return X, hide(y, 0.4, seed), y


def test_the_learner_that_explains_the_labels_gets_the_weight():
    X, s, y = thresholds()
    model = PUEnsemble().fit(X, s)
    assert sum(model.weights_.values()) == pytest.approx(1)
    assert model.weights_["boosting"] + model.weights_["forest"] > 0.8
    assert average_precision_score(y[s == 0], model.held_out_margin_[s == 0]) > 0.95
    assert model.n_hidden_ == pytest.approx((y & ~s).sum(), rel=0.15)
    assert model.n_hidden_ == pytest.approx(model.hidden_proba_[s == 0].sum())
    assert model.estimator_ is model.svm_
    assert model.svm_.C == model.C_


@pytest.mark.parametrize("learners", ["trees", ["logistic"], ["svm", "forest"]], ids=str)
@pytest.mark.parametrize("options", [{}, {"method": "adjust"}, {"calibration": "platt"}], ids=str)
def test_any_learners_go_with_any_method(learners, options):
    X, s, y = pu_blobs(600)
    assert f1_score(y, PUEnsemble(learners, **options).fit(X, s).predict(X)) > 0.93


def test_trees_under_case_control():
    X, s, y = pu_blobs(1500)
    rows, is_case = np.vstack([X[s == 1][:200], X[700:]]), np.arange(1000) < 200
    model = PUEnsemble("trees", scenario="case_control").fit(rows, is_case)
    assert model.predict_ratio(X[700:]).mean() == pytest.approx(1, abs=0.15)
    model.set_params(prior=0.4).fit(rows, is_case)
    assert model.predict_proba(X[700:])[:, 1].mean() == pytest.approx(0.4)
    assert f1_score(y, model.predict(X)) > 0.93


def test_no_score_comes_from_a_model_that_saw_its_label():
    rng = np.random.default_rng(0)
    X, s = rng.normal(size=(1200, 30)), rng.random(1200) < 0.2
    with pytest.warns(UserWarning, match="Nothing was learned"):
        model = PUEnsemble().fit(X, s)
    assert roc_auc_score(s, model.held_out_margin_) < 0.57
    assert roc_auc_score(s, model.margin(X)) > 0.7


def test_on_text_alone_it_is_the_linear_svm():
    X, y = documents(800)
    model, svm = (kind().fit(X, hide(y, 0.4)) for kind in (PUEnsemble, PUSVC))
    assert model.weights_ == {"linear svm": 1}
    assert_allclose(model.hidden_proba_, svm.hidden_proba_, atol=0.02)
    assert np.ptp(model.margin(X) - X @ model.result_.ranking_weights) < 1e-9


def test_words_and_numbers_add_up_and_idle_words_cost_nothing():
    words, y = documents(1500)
    rng, s = np.random.default_rng(1), hide(y, 0.4)
    numbers = sparse.csr_array(rng.normal(size=(1500, 2)) + 1.4 * y[:, None])

    def area(*parts):
        margins = PUEnsemble().fit(sparse.hstack(parts, "csr"), s).held_out_margin_
        return roc_auc_score(y[s == 0], margins[s == 0])

    alone = area(numbers)
    assert area(numbers, words) > max(alone, area(words)) + 0.01
    assert area(numbers, words[rng.permutation(1500)]) > alone - 0.005


def test_rows_outside_the_bags_are_scored_and_counted_alike(monkeypatch):
    X, s, y = pu_blobs(3000, gap=4, c=0.2)
    small = Bag(150, 400, 400)
    monkeypatch.setattr(ensemble_learner, "KERNEL_BAG", small)
    monkeypatch.setattr(ensemble_learner, "LARGE_KERNEL_BAG", small)
    for name, (kind, _) in ensemble_learner.FOLDWISE.items():
        monkeypatch.setitem(ensemble_learner.FOLDWISE, name, (kind, small))
    model = PUEnsemble().fit(X, s)
    assert len(model.svm_.support_) <= 550
    assert model.n_hidden_ == pytest.approx((y - s).sum(), rel=0.12)
    assert roc_auc_score(y, model.held_out_margin_) > 0.98


def test_threads_and_saving_change_no_score(tmp_path):
    X, s, _ = pu_blobs(500, gap=3)
    one, two = (PUEnsemble(n_threads=n).fit(X, s) for n in (1, 2))
    assert_array_equal(one.hidden_proba_, two.hidden_proba_)
    two.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert_array_equal(loaded.predict_proba(X), one.predict_proba(X))
    assert (loaded.weights_, loaded.summary()) == (one.weights_, one.summary())


def test_near_ties_share_the_weight_and_clear_losers_get_none():
    weights = blend.weights_by_evidence(np.array([-500.0, -501, -600]), np.ones(3), n_labeled=100)
    assert_allclose(weights, [0.525, 0.475, 0], atol=0.001)


@pytest.mark.parametrize("learners", ["tree", [], ["svm", "auto"]], ids=str)
def test_an_unknown_learner_is_named(learners):
    with pytest.raises(ValueError, match="'boosting'"):
        PUEnsemble(learners).fit(*pu_blobs(200)[:2])


def test_several_classes_through_one_versus_rest():
    rng = np.random.default_rng(0)
    truth = np.eye(3, dtype=int)[rng.integers(3, size=600)]
    X, known = 4 * truth + rng.normal(size=(600, 3)), truth * (rng.random((600, 1)) < 0.4)
    model = OneVsRestClassifier(PUEnsemble(["logistic"])).fit(X, known)
    assert f1_score(truth, model.predict(X), average="macro") > 0.93


def test_words_rank_hard_positives_well_where_the_easy_ones_are_labeled(data_dir):
    X, sets = load_swissprot(data_dir)
    assert (sets[PUEnsemble().fit(X, sets == "P").candidates(348)] == "Q").sum() >= 275


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("n_labeled", [2, 3, 4])
def test_a_handful_of_labels_is_enough_to_rank(n_labeled):
    X = np.random.default_rng(0).normal(size=(300, 2))
    s = X[:, 0].argsort().argsort() >= 300 - n_labeled
    assert np.isfinite(PUEnsemble(["forest"]).fit(X, s).margin(X)).all()
    assert roc_auc_score(X[:, 0] > 1.5, PUEnsemble().fit(X, s).margin(X)) > 0.8


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_boosting_sees_how_two_columns_go_together():
    X = np.random.default_rng(0).random((2000, 2))
    y = (X[:, 0] > 0.4) ^ (X[:, 1] > 0.4)
    assert roc_auc_score(y, PUEnsemble(["boosting"]).fit(X, hide(y, 0.4)).margin(X)) > 0.95


def test_dense_columns_of_a_sparse_matrix_are_never_taken_for_words():
    words, rng = documents(200)[0], np.random.default_rng(0)
    for numbers in (rng.normal(size=(200, 320)), rng.random((200, 3))):
        columns, has_words = blend.split_columns(sparse.hstack([numbers, words], "csr"))
        assert has_words
        assert set(range(numbers.shape[1])) <= set(columns)
    assert not blend.split_columns(sparse.csr_array(words))[0].size


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_beside_idle_words_the_svm_that_is_shown_has_weights_for_the_numbers():
    numbers, s, _ = pu_blobs(600)
    X = sparse.hstack([numbers, documents(600)[0][::-1]], "csr")
    model = PUEnsemble().fit(X, s)
    assert model.kernel == "linear"
    assert np.corrcoef(X @ model.estimator_.coef_[0], model.margin(X))[0, 1] > 0.8
