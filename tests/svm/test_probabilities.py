import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit

from pu_svm import WeightedSVC
from pu_svm._base.calibration import fit_isotonic, fit_platt, probabilities_from
from pu_svm._base.folds import make_folds, resolve_cv
from pu_svm.exceptions import NothingLearnedWarning

from samples import blobs


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_probability_follows_the_weights(kernel):
    X, _ = blobs(400)
    with pytest.warns(NothingLearnedWarning):
        model = WeightedSVC(kernel=kernel, probability=True).fit(
            np.vstack([X, X]), np.repeat([1, 0], 400), np.repeat([0.1, 0.9], 400)
        )
    assert_allclose(model.predict_proba(X)[:, 1], 0.1, atol=0.02)


def test_predictions_agree_and_class_weights_leave_calibration_alone():
    X, y = blobs(2000)
    kept = (y == 0) | (np.arange(2000) % 6 == 0)
    X, y = X[kept], y[kept]
    model = WeightedSVC(class_weight="balanced", probability=True).fit(X, y)
    p = model.predict_proba(X)[:, 1]
    assert_array_equal(model.predict(X), p > 0.5)
    assert_allclose(expit(model.decision_function(X)), p)
    assert np.any((model.margin(X) > 0) != (p > 0.5))
    assert p.mean() == pytest.approx(y.mean(), abs=0.01)


def test_tiny_log_odds_still_agree_with_the_probability():
    assert (probabilities_from(np.array([-1e-20, 0, 1e-20]))[:, 1] > 0.5).tolist() == [0, 0, 1]


@pytest.mark.parametrize("seed", range(6))
def test_random_labels_warn_and_keep_the_ranking(seed):
    X, y = blobs(gap=0, seed=seed)
    with pytest.warns(NothingLearnedWarning):
        model = WeightedSVC(kernel="rbf", probability=True).fit(X, y)
    assert np.all(np.diff(model.predict_proba(X)[np.argsort(model.margin(X)), 1]) >= 0)


def test_platt_is_weighted_logistic_regression_on_smoothed_targets():
    rng = np.random.default_rng(0)
    f, weights = rng.normal(3, 2, 500), rng.integers(1, 4, 500)
    y = rng.random(500) < expit(f - 3)
    plus, minus = weights[y].sum(), weights[~y].sum()
    target = np.where(y, (plus + 1) / (plus + 2), 1 / (minus + 2))
    reference = LogisticRegression(tol=1e-10).fit(
        np.r_[f, f][:, None],
        np.repeat([1, 0], 500),
        1e12 * np.r_[weights * target, weights * (1 - target)],  # The penalty then vanishes.
    )
    curve = fit_platt(f, 1.0 * weights * y, 1.0 * weights * ~y)
    assert_allclose(
        [curve.slope, curve.intercept], [*reference.coef_[0], *reference.intercept_], 1e-5
    )


def test_isotonic_curve_finds_the_truth_and_keeps_rising():
    rng = np.random.default_rng(0)
    f = rng.uniform(0, 1, 20_000)
    y = 1.0 * (rng.random(20_000) < f**2)
    curve, grid = fit_isotonic(f, y, 1 - y), np.linspace(0.1, 0.9, 9)
    assert_allclose(expit(curve.log_odds(grid)), grid**2, atol=0.04)
    assert np.all(np.diff(curve.log_odds(np.linspace(-5, 5, 999))) > 0)


def test_probabilities_need_to_be_asked_for():
    assert not hasattr(WeightedSVC().fit(*blobs()), "predict_proba")


@pytest.mark.parametrize("cv", [5, GroupKFold(3)])
def test_folds_keep_groups_whole_and_have_both_classes(cv):
    groups = np.arange(200) // 4
    positive = 1.0 * (groups % 10 == 0)
    splits = resolve_cv(cv, groups, positive, groups)
    folds = make_folds(splits, positive, 1 - positive, groups, seed=0)
    assert_array_equal(sum(fold.test.astype(int) for fold in folds), 1)
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert positive[fold.train].any()


@pytest.mark.parametrize(
    ("cv", "groups", "cause"),
    [
        (1, None, "at least 2"),
        (ShuffleSplit(2, random_state=0), None, "every row"),
        (KFold(2), None, "only one class"),
        (KFold(3, shuffle=True, random_state=0), np.arange(40) // 2, "splits a group"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_unusable_folds_are_named(cv, groups, cause):
    with pytest.raises(ValueError, match=cause):
        WeightedSVC(probability=True, cv=cv).fit(blobs(40)[0], np.arange(40) < 10, groups=groups)
