import pickle

import numpy as np
import pytest
from sklearn import metrics as truth
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV

from pu_svm import PUSVC, metrics

from experiments.datasets import load_task
from experiments.suite import split_task
from samples import blobs, hide, pu_blobs


def scored_rows(scenario):
    """Labels s and scores, what to give of the prevalence, and the population's truth."""
    X, y = blobs(40_000, 1, gap=2)
    if scenario == "single":
        return hide(y, 0.3), X[:, 0], {"c": 0.3}, y, X[:, 0]
    cases, positive = blobs(20_000, 1, gap=2, seed=1)
    scores = np.append(cases[positive == 1], X)
    given = {"prior": 0.4, "scenario": scenario}
    return np.arange(len(scores)) < positive.sum(), scores, given, y, X[:, 0]


@pytest.mark.parametrize("scenario", ["single", "case_control"])
def test_estimates_match_the_truth(scenario):
    s, scores, given, y, true_scores = scored_rows(scenario)
    said, true_said = scores > 0.2, true_scores > 0.2
    precision, recall, f1, _ = truth.precision_recall_fscore_support(y, true_said, average="binary")
    auc = truth.roc_auc_score(y, true_scores)
    assert metrics.estimated_recall(s, said) == pytest.approx(recall, abs=0.015)
    assert metrics.estimated_precision(s, said, **given) == pytest.approx(precision, abs=0.02)
    assert metrics.estimated_f1(s, said, **given) == pytest.approx(f1, abs=0.015)
    assert metrics.estimated_roc_auc(s, scores, **given) == pytest.approx(auc, abs=0.01)
    criterion = metrics.pu_score(s, said, scenario=scenario)
    assert criterion == pytest.approx(precision * recall / 0.4, rel=0.03)


@pytest.mark.parametrize("scenario", ["single", "case_control"])
def test_thresholds_give_what_was_asked(scenario):
    s, scores, given, y, true_scores = scored_rows(scenario)
    said = true_scores >= metrics.threshold_for_precision(s, scores, 0.8, **given)
    assert truth.precision_score(y, said) == pytest.approx(0.8, abs=0.02)
    said = true_scores >= metrics.threshold_for_recall(s, scores, 0.9)
    assert truth.recall_score(y, said) == pytest.approx(0.9, abs=0.015)


def test_with_every_positive_labeled_they_are_scikit_learns_metrics():
    X, y = blobs(300, 1)
    said, weights = X[:, 0] > 0, {"sample_weight": np.arange(300) % 4}
    names = np.array(["unlabeled", "positive"])
    f1 = metrics.estimated_f1(names[y], names[1 * said], c=1, pos_label="positive", **weights)
    assert f1 == pytest.approx(truth.f1_score(y, said, **weights))
    auc = metrics.estimated_roc_auc(y, X[:, 0], c=1, **weights)
    assert auc == pytest.approx(truth.roc_auc_score(y, X[:, 0], **weights))


def test_calling_everything_positive_scores_no_better_than_chance():
    X, s, _ = pu_blobs(c=0.3)
    always, model = DummyClassifier(strategy="constant", constant=1).fit(X, s), PUSVC().fit(X, s)
    scorer = metrics.make_pu_scorer()
    assert scorer(always, X, s) == 1
    assert scorer(model, X, s) == model.score(X, s) > 2
    assert metrics.make_pu_scorer("roc_auc", c=0.3)(always, X, s) == pytest.approx(0.5)
    assert metrics.pu_score(s, np.zeros_like(s)) == metrics.estimated_f1(s, 0 * s, c=0.3) == 0


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("metric", ["pu_score", "f1", "precision", "roc_auc"])
def test_a_grid_search_finds_the_kernel_that_fits(metric):
    X = np.random.default_rng(0).normal(size=(900, 2))
    s = np.where(hide(np.hypot(*X.T) < 1, 0.5), "positive", "unlabeled")
    scorer = pickle.loads(pickle.dumps(metrics.make_pu_scorer(metric, c=0.5, pos_label="positive")))
    grid = {"kernel": ["linear", "rbf"]}
    search = GridSearchCV(
        PUSVC(pos_label="positive"), grid, scoring=scorer, cv=3, error_score="raise"
    )
    assert search.fit(X, s).best_params_ == {"kernel": "rbf"}
    assert search.best_score_ > 0.85


S, SCORES = np.arange(100) % 4 == 0, np.arange(100.0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.estimated_f1(S, S), "needs c or prior"),
        (lambda: metrics.make_pu_scorer("f1"), "needs c or prior"),
        (lambda: metrics.make_pu_scorer("auc"), "'roc_auc'"),
        (lambda: metrics.estimated_f1(S, S, c=0.5, prior=0.5), "not both"),
        (lambda: metrics.estimated_f1(S, S, c=30), "c must be"),
        (lambda: metrics.estimated_f1(S, S, c=0.5, scenario="case_control"), "give prior"),
        (lambda: metrics.estimated_recall(S, S[1:]), "each of the 100 rows"),
        (lambda: metrics.estimated_recall(S, SCORES), "y_pred must hold"),
        (lambda: metrics.estimated_recall(0 * S, S), "both labeled and unlabeled"),
        (lambda: metrics.estimated_roc_auc(S, SCORES, c=0.1), "needs negatives"),
        (lambda: metrics.threshold_for_recall(S, SCORES * np.nan, 0.5), "nan at row 0"),
        (lambda: metrics.threshold_for_precision(S, SCORES, 0.9, c=0.5), "the best is 0.500"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("name", ["r8", "spambase", "letter"])
def test_estimates_on_real_tasks(data_dir, name):
    split = split_task(load_task(name, data_dir), 0.3, seed=0)
    model, y = PUSVC(kernel=split.kernel).fit(split.X, split.s), split.y_test
    s, said, scores = hide(y, 0.3), model.predict(split.X_test), model.margin(split.X_test)
    given = {"prior": model.prior_}
    assert metrics.estimated_f1(s, said, **given) == pytest.approx(
        truth.f1_score(y, said), abs=0.05
    )
    auc = truth.roc_auc_score(y, scores)
    assert metrics.estimated_roc_auc(s, scores, **given) == pytest.approx(auc, abs=0.04)
