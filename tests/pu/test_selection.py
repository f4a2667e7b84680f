"""The range and the guess, where the labeled rows may be the easier positives."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from pu_svm import PUSVC, PUClassifier, PUEnsemble, metrics
from pu_svm.exceptions import InputError

from experiments.datasets import load_swissprot
from samples import hide, pu_blobs

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
each_model = pytest.mark.parametrize(
    "model",
    [
        PUSVC(),
        PUSVC(1.0),
        PUSVC(method="adjust"),
        PUClassifier(LogisticRegression()),
        PUEnsemble(["logistic"]),
    ],
    ids=repr,
)


def easy_labels(n=4000, power=2, seed=0):
    """A seventh of the rows are positive, and 30% of those are labeled, the clear ones first."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 1 / 7
    X = rng.normal(size=(n, 4)) + 2 * y[:, None]
    chances = rankdata(X[y].sum(axis=1)) ** power
    s = np.zeros(n, bool)
    s[rng.choice(np.flatnonzero(y), round(0.3 * y.sum()), False, chances / chances.sum())] = True
    return X, s, y


def holds(model, n_hidden):
    low, high = model.n_hidden_interval_
    return low <= n_hidden <= high


@each_model
def test_with_easy_labels_the_range_holds_and_the_probabilities_follow_a_better_guess(model):
    X, s, y = easy_labels()
    n_hidden = (y & ~s).sum()
    default, random = (
        clone(model).set_params(selection=name).fit(X, s) for name in ("unknown", "random")
    )
    assert holds(default, n_hidden)
    assert not holds(random, n_hidden)
    assert 1.3 * random.n_hidden_ < default.n_hidden_ < n_hidden
    assert default.c_ == pytest.approx(s.sum() / (s.sum() + default.n_hidden_))
    assert default.hidden_proba_[~s].sum() == pytest.approx(default.n_hidden_)
    assert default.predict_hidden_proba(X[~s]).sum() == pytest.approx(default.n_hidden_, rel=0.1)
    assert default.predict_proba(X)[:, 1].mean() == pytest.approx(default.prior_, rel=0.1)
    assert_array_equal(default.candidates(), random.candidates())
    assert_array_equal(default.predict_label_proba(X), random.predict_label_proba(X))


def test_weights_groups_and_samples_leave_the_guess_and_the_range_much_as_they_are():
    X, s, y = easy_labels(8000)
    n_hidden, whole = (y & ~s).sum(), PUSVC().fit(X, s)
    thrice, kept = np.repeat(np.arange(len(s)), 3), s | (np.arange(len(s)) % 2 == 0)
    for model, factor in (
        (PUSVC().fit(X, s, np.full(len(s), 1000.0)), 1000),
        (PUSVC().fit(X[thrice], s[thrice], groups=thrice), 3),
        (PUSVC(max_unlabeled=4000).fit(X, s), 1),
        (PUSVC().fit(X[kept], s[kept], pile_size=(~s).sum()), 1),
    ):
        assert holds(model, factor * n_hidden)
        assert model.n_hidden_ == pytest.approx(factor * whole.n_hidden_, rel=0.25)


def test_under_case_control_the_range_holds():
    cases, is_case, _ = easy_labels(seed=1)
    population, _, y = easy_labels()
    X = np.vstack([cases[is_case], population])
    model = PUSVC(scenario="case_control", prior="max").fit(X, np.arange(len(X)) < is_case.sum())
    assert holds(model, y.sum())
    assert model.predict_proba(population)[:, 1].mean() == pytest.approx(model.prior_)


def test_the_range_holds_a_kind_of_positive_that_is_never_labeled_even_after_verdicts():
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 3000, p=[0.8, 0.13, 0.07])
    X, s = rng.normal(size=(3000, 3)) + 6 * np.eye(3)[kind], hide(kind == 1, 0.4)
    model = PUSVC().fit(X, s)
    assert holds(model, (kind > 0).sum() - s.sum())
    reviewed = np.zeros(3000)
    reviewed[model.candidates(250)] = np.where(kind[model.candidates(250)], 1, -1)
    assert holds(
        model.fit(X, s, reviewed=reviewed), ((kind > 0) & (s == 0) & (reviewed == 0)).sum()
    )


@pytest.mark.parametrize("n_known", [60, 150])
def test_the_range_holds_where_only_the_very_clearest_positives_are_labeled(n_known):
    X, _, y = easy_labels()
    clarity = X.sum(axis=1) + np.random.default_rng(1).normal(0, 0.3, len(y))
    s = y & (clarity >= np.sort(clarity[y])[-n_known])
    assert holds(PUSVC().fit(X, s), y.sum() - n_known)


def test_random_labels_on_classes_that_are_apart_keep_their_count():
    X, s, _ = pu_blobs(c=0.4)
    assert PUSVC().fit(X, s).n_hidden_ == PUSVC(selection="random").fit(X, s).n_hidden_


@pytest.mark.parametrize("given", [{"label_frequency": 0.3}, {"prior": 0.15}], ids=str)
def test_a_given_c_or_prior_settles_the_count_under_either_selection(given):
    X, s, _ = easy_labels(1500)
    default, random = PUSVC(**given).fit(X, s), PUSVC(selection="random", **given).fit(X, s)
    assert default.n_hidden_interval_ == random.n_hidden_interval_


@pytest.mark.parametrize("model", [PUSVC(), PUEnsemble()], ids=repr)
@pytest.mark.parametrize("features", ["noise", "zeros", "the labels"])
def test_labels_that_say_nothing_give_the_whole_pile_and_no_guess(model, features):
    s = np.arange(400) < 60
    noise = np.random.default_rng(0).normal(size=(400, 3))
    X = {"noise": noise, "zeros": 0 * noise, "the labels": noise + 9 * s[:, None]}[features]
    model = clone(model).fit(X, s)
    assert model.n_hidden_interval_ == (0, 340)
    assert "guess" not in model.summary()
    assert model.hidden_proba_[~s].mean() < 0.51


def test_labels_too_few_to_prove_the_ranking_do_not_wipe_the_probabilities():
    y, s = np.arange(3000) < 1200, np.arange(3000) < 12
    X = np.random.default_rng(0).normal(size=(3000, 2)) + 0.5 * y[:, None]
    model = PUSVC().fit(X, s)
    assert "guess" not in model.summary()
    assert 600 < model.hidden_proba_[~s].sum() < 1500


def test_the_papers_hidden_proteins(data_dir):
    X, sets = load_swissprot(data_dir)
    model = PUSVC().fit(X, sets == "P")
    assert holds(model, 348)
    assert 348 / 2 < model.n_hidden_ < 348 * 2


@pytest.mark.parametrize("ratio", [1e-300, 1e-20, 1e20, 1e300])
def test_a_class_whose_weight_is_lost_to_rounding_is_refused(ratio):
    X, s, y = pu_blobs(300)
    weights = np.where(s, ratio, 1 / ratio)
    with pytest.raises(InputError, match="too little to compute with"):
        PUSVC.paper().fit(X, s, weights)
    with pytest.raises(InputError, match="too little to compute with"):
        metrics.estimated_roc_auc(s, y, prior=0.5, sample_weight=weights)


def test_a_pile_that_is_checked_whole_needs_no_range():
    X, s, y = pu_blobs(300)
    model = PUSVC().fit(X, s)
    model.recount(y[model.audit(300)])
    assert model.summary().startswith("Every unlabeled row has been checked")


@pytest.mark.parametrize("model", [PUSVC(), PUEnsemble()], ids=repr)
def test_extreme_weights_give_a_count_or_a_refusal(model):
    X, s, _ = pu_blobs(300)
    mixed = np.arange(300) % 2
    with pytest.raises(ValueError, match="scale the weights"):
        clone(model).fit(X, s, np.where(mixed, 1e300, 1e-300))
    for weights in np.where(mixed, 1e49, 1e-300), np.where(s, 1e-10, 1), np.where(s, 1, 1e-10):
        assert np.isfinite(clone(model).fit(X, s, weights).n_hidden_interval_).all()
