from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from pu_svm import PUSVC, PUEnsemble, load
from pu_svm._learners import blend
from pu_svm._learners.catalogue import LEARNERS, Bag

from experiments.datasets import load_shape, load_swissprot
from experiments.shapes import by_discover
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


def test_only_a_clear_lead_in_rank_makes_a_leader():
    """The class is a band. The likelihood forgives a line for the few negatives beyond the band."""
    X = np.random.default_rng(0).normal(size=(6000, 2))
    y = (X[:, 0] > 0.3) & (X[:, 0] < 1.9)
    s = hide(y, 0.5)
    band, line = -np.abs(X[:, 0] - 1.1), X[:, 0]
    leader = partial(blend.clear_leader, labeled=1.0 * s, weights=np.ones(6000), n_labeled=s.sum())
    assert leader([line, band], blended=line + band / 2) == 1
    assert leader([line, band + X[:, 1] / 50], blended=band) is None


@pytest.mark.slow
def test_the_blend_ranks_the_nursery_as_well_as_its_svm_alone(data_dir):
    rows, truth = load_shape(data_dir, "nursery")
    known = hide(truth, 0.5) == 1
    blended, alone = (
        average_precision_score(truth[~known], by_discover(rows, known, learner=learner)[~known])
        for learner in ("auto", "svm")
    )
    assert blended > alone - 0.01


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
    for name, entry in LEARNERS.items():
        monkeypatch.setitem(LEARNERS, name, replace(entry, bag=small))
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
    weights = blend.weights_by_evidence(np.array([-500.0, -501, -600]), n_labeled=100)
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


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_beside_words_the_svm_that_is_shown_is_linear_and_has_every_column():
    numbers, s, _ = pu_blobs(300)
    X = sparse.hstack([numbers, documents(300)[0][::-1]], "csr")
    model = PUEnsemble().fit(X, s)
    assert (model.svm_.kernel, model.estimator_.coef_.shape) == ("linear", (1, X.shape[1]))


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_kernel_ridge_stands_for_the_svm_where_none_was_needed():
    X, s, _ = pu_blobs(200, c=0.1)
    model = PUEnsemble().fit(X, s)
    assert "svm" not in model.weights_
    assert (model.svm_.kernel, model.C_) == ("rbf", model.svm_.C)
    assert roc_auc_score(s, model.estimator_.decision_function(X)) > 0.7


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_the_same_bits_rank_the_same_sparse_or_dense():
    rng = np.random.default_rng(0)
    X = (rng.random((300, 400)) < rng.random(400) / 5).astype(np.float32)
    y = rng.random(300) < 0.2
    X[:, :5] = y[:, None] & (rng.random((300, 5)) < 0.7)
    s = hide(y, 0.4)
    dense, compressed = (PUEnsemble().fit(rows, s) for rows in (X, sparse.csr_array(X)))
    assert_array_equal(dense.held_out_margin_, compressed.held_out_margin_)
    assert_array_equal(dense.margin(sparse.csr_array(X)), compressed.margin(X))
    assert roc_auc_score(y[s == 0], dense.held_out_margin_[s == 0]) > 0.9


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_five_known_vectors_rank_as_well_as_their_centroid():
    rng = np.random.default_rng(0)
    topic, centres = rng.integers(0, 20, 500), rng.normal(size=(20, 48))
    centres[:3] += rng.normal(size=48)
    X = normalize(2 + centres[topic] + 1.5 * rng.normal(size=(500, 48)))
    y = topic < 3
    s = y & (y.cumsum() <= 5)
    centred = normalize(X - X.mean(axis=0))
    by_centroid = average_precision_score(y[~s], centred[~s] @ centred[s].mean(axis=0))
    ours = average_precision_score(y[~s], PUEnsemble().fit(X, s).held_out_margin_[~s])
    assert ours > by_centroid - 0.02


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_missing_values_are_filled_and_a_gap_can_be_the_signal(container, tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 3)), rng.random(500) < 0.3
    X[y, 0] = np.nan
    model = PUEnsemble(["ridge", "logistic"]).fit(container(X), hide(y, 0.4))
    X[::9, 1] = np.nan  # Training saw no gap in this column.
    assert f1_score(y, model.predict(container(X))) > 0.95
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").margin(X), model.margin(X))
    X[3, 2] = np.inf
    with pytest.raises(ValueError, match="infinity at row 3, column 2"):
        model.predict(X)


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("name", ["ridge", "forest"])
@pytest.mark.parametrize("own_folds", [False, True])
def test_a_learner_with_no_folds_never_scores_a_row_by_its_copy(name, own_folds, monkeypatch):
    monkeypatch.setitem(LEARNERS, name, replace(LEARNERS[name], bag=Bag(80, 200, 200)))
    rng, groups = np.random.default_rng(0), np.arange(600) // 3
    X, s = rng.normal(size=(200, 20))[groups], (rng.random(200) < 0.3)[groups]
    cv = [*GroupKFold(2).split(X, s, groups)] if own_folds else 5
    model = PUEnsemble([name], cv=cv).fit(X, s, groups=None if own_folds else groups)
    assert roc_auc_score(s, model.held_out_margin_) < 0.6
    assert roc_auc_score(s, model.margin(X)) > 0.8


def test_a_fit_on_two_threads_prints_nothing(capfd):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(130, 4))
    s = (X[:, 0] > 0.3) & (rng.random(130) < 0.7)
    model = PUEnsemble(learners=("forest", "boosting"), n_threads=2, random_state=0).fit(X, s)
    model.decision_function(X)
    assert capfd.readouterr().out == ""
