import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

from pu_svm import PUSVC, WeightedSVC
from pu_svm._pu import equations
from pu_svm.exceptions import FewLabelsWarning, NothingLearnedWarning

from samples import blobs, pu_blobs

each_method = pytest.mark.parametrize("method", ["weighted", "adjust"])
each_calibration = pytest.mark.parametrize("calibration", ["platt", "isotonic"])


def test_equations_on_numbers_worked_by_hand():
    g, labeled, weights = np.array([0.8, 0.5, 0.2, 0.9]), np.arange(4) < 2, np.array([1, 2, 1, 0])
    assert equations.e1(g, labeled * weights) == pytest.approx(0.6)
    assert equations.e2(g, labeled * weights, weights) == pytest.approx(0.9)
    assert equations.e3(g, weights) == 0.8
    assert_allclose(equations.w(np.log(g / (1 - g)), 0.8), [1, 0.25, 0.0625, 2.25])


@each_method
@each_calibration
def test_hidden_positives_are_found(method, calibration):
    X, s, y = pu_blobs(3000, c=0.8)
    model = PUSVC.paper(method, calibration=calibration).fit(X, s)
    assert f1_score(y, model.predict(X)) > 0.95
    assert model.c_ == pytest.approx(0.8, abs=0.08)
    assert model.prior_ == pytest.approx(y.mean(), abs=0.04)


def test_the_steps_are_the_papers():
    X, s, _ = pu_blobs(600, gap=3)
    cv = StratifiedKFold(5, shuffle=True, random_state=0)
    model = PUSVC.paper(cv=cv, tol=1e-7).fit(X, s)
    margins = cross_val_predict(
        SVC(kernel="linear", tol=1e-7), X, s, cv=cv, method="decision_function"
    )
    odds = np.exp(model.label_calibrator_.log_odds(margins))
    c = (odds / (1 + odds))[s == 1].mean()
    w = np.where(s, 1, np.minimum((1 - c) / c * odds, 1))
    assert model.c_ == pytest.approx(c, abs=1e-4)
    assert_allclose(model.hidden_proba_, w, atol=1e-3)
    assert_allclose(model.margin(X), WeightedSVC(tol=1e-7).fit_soft(X, w).margin(X), atol=5e-3)
    assert model.n_hidden_ == pytest.approx(w[s == 0].sum(), rel=1e-3)
    assert model.n_fits_ == 12


@pytest.mark.parametrize("choice", ["e1", "e2", "e3", 0.65])
def test_adjust_divides_g_by_the_chosen_c(choice):
    X, s, _ = pu_blobs()
    model = PUSVC.paper("adjust", label_frequency=choice).fit(X, s)
    assert model.c_ == model.c_estimates_.get(choice, choice)
    expected = np.minimum(model.predict_label_proba(X) / model.c_, 1)
    assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-9)


@each_method
@each_calibration
def test_g_above_c_is_clipped_and_counted_and_the_decision_keeps_rising(method, calibration):
    X, s, _ = pu_blobs()
    model = PUSVC.paper(method, calibration=calibration, label_frequency=0.5).fit(X, s)
    assert model.n_clipped_ == np.count_nonzero(model.hidden_proba_[s == 0] == 1) > 0
    line = np.linspace(-60, 60, 500)[:, None] * np.ones(4)
    p, decision = model.predict_proba(line), model.decision_function(line)
    assert p.min() >= 0
    assert model.predict_hidden_proba(line).max() == 1
    assert_allclose(p.sum(axis=1), 1)
    assert np.isfinite(decision).all()
    assert np.all(np.diff(decision) > 0)
    assert_array_equal(model.predict(line), p[:, 1] > 0.5)


def test_expectation_estimates_a_mean_over_the_true_classes():
    X, s, y = pu_blobs(3000, c=0.8)
    model = PUSVC.paper().fit(X, s)
    assert model.expectation(np.ones(3000), np.zeros(3000)) == pytest.approx(model.prior_)
    truth = np.where(y, X[:, 0], 2.0).mean()
    assert model.expectation(X[:, 0], 2.0) == pytest.approx(truth, abs=0.05)
    with pytest.raises(ValueError, match="each of the 3000 rows"):
        model.expectation([1, 2], 0)


def test_groups_keep_near_copies_from_leaking_across_folds():
    X, s, _ = pu_blobs(300, d=30)
    groups = np.repeat(np.arange(300), 6)
    copies = X[groups] + np.random.default_rng(0).normal(0, 0.01, (1800, 30))
    model = PUSVC.paper(kernel="rbf", C=10)
    single = model.fit(X, s).n_hidden_
    assert model.fit(copies, s[groups], groups=groups).n_hidden_ == pytest.approx(
        6 * single, rel=0.3
    )
    assert model.fit(copies, s[groups]).n_hidden_ < single


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.NothingLearnedWarning")
@pytest.mark.parametrize("model", [PUSVC(), PUSVC.paper()], ids=repr)
@pytest.mark.parametrize("seed", range(8))
def test_five_labeled_rows_fit_with_a_warning(model, seed):
    X, y = blobs(100, seed=seed)
    s = y * (np.cumsum(y) <= 5)
    with pytest.warns(FewLabelsWarning, match="c is uncertain"):
        model.set_params(random_state=seed).fit(X, s)
    assert 0 < model.c_ <= 1
    assert np.isfinite(model.decision_function(X)).all()


def test_one_labeled_row_is_refused_with_the_minimum():
    with pytest.raises(ValueError, match="at least 2 labeled rows"):
        PUSVC.paper().fit(blobs(100)[0], np.arange(100) == 0)


@each_method
def test_random_labels_warn_and_keep_the_ranking(method):
    X, s = blobs(gap=0)
    with pytest.warns(NothingLearnedWarning):
        model = PUSVC.paper(method, kernel="rbf").fit(X, s)
    assert np.all(np.diff(model.decision_function(X)[np.argsort(model.margin(X))]) >= 0)
