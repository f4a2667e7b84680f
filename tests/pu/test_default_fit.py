import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from pu_svm import PUSVC, PUClassifier
from pu_svm._learners.tuned_svm import Trial, starting_points, walk
from pu_svm._pu import label_frequency
from pu_svm._pu.ceiling import Tally, most_likely_curve

from experiments.datasets import load_swissprot, load_task
from experiments.suite import calibration_error, measure, split_task
from samples import blobs, documents, hide, pu_blobs

MODELS = [
    PUSVC(),
    PUSVC(kernel="rbf"),
    PUSVC(method="adjust"),
    PUSVC(C=0.1),
    PUClassifier(LogisticRegression()),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@each_model
def test_a_tenth_labeled_is_enough(model):
    X, s, y = pu_blobs(4000, gap=4, c=0.1)
    model = clone(model).fit(X, s)
    X_new, y_new = blobs(4000, 4, 4, seed=1)
    assert f1_score(y_new, model.predict(X_new)) > 0.94
    assert calibration_error(y_new, model.predict_proba(X_new)[:, 1]) < 0.04
    assert model.c_ == pytest.approx(s.sum() / y.sum(), rel=0.1)


@each_model
def test_the_answers_agree_with_each_other(model):
    X, s, _ = pu_blobs(gap=3, c=0.3)
    model = clone(model).fit(X, s)
    c, g = model.c_, model.predict_label_proba(X)
    assert model.c_estimates_.keys() == {"e1", "e2", "e3", "ceiling", "best_bin", "auto"}
    assert g.max() <= c * (1 + 1e-12)
    assert model.n_clipped_ == 0
    assert_allclose(model.predict_hidden_proba(X), (1 - c) / c * g / (1 - g), atol=1e-9)
    assert_allclose(model.predict_ratio(X), g / s.mean())
    assert model.n_hidden_ == pytest.approx(model.hidden_proba_[s == 0].sum())
    assert model.n_hidden_ == pytest.approx(s.sum() * (1 - c) / c)
    assert model.prior_ == pytest.approx(s.mean() / c)
    assert np.all(model.hidden_proba_[s == 1] == 1)
    assert np.all(np.diff(model.hidden_proba_[model.candidates()]) <= 0)


def test_no_fold_learns_from_its_held_out_labels():
    # Wide noise is easy to memorise: any leak would rank the labeled rows above chance.
    rng = np.random.default_rng(0)
    X, s = rng.normal(size=(1500, 300)), rng.random(1500) < 0.15
    with pytest.warns(UserWarning, match="Nothing was learned"):
        model = PUSVC(label_frequency=0.5).fit(X, s)
    assert roc_auc_score(s, model.held_out_margin_) < 0.56


def test_among_positives_the_label_does_not_move_the_held_out_score():
    X, y = documents(2500)
    s = hide(y, 0.3)
    model = PUSVC().fit(X, s)
    assert roc_auc_score(s[y == 1], model.held_out_margin_[y == 1]) == pytest.approx(0.5, abs=0.04)
    assert roc_auc_score(s[y == 1], model.margin(X)[y == 1]) > 0.6


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_the_units_of_x_do_not_matter(factor):
    X, s, _ = pu_blobs(gap=3, c=0.3)
    plain, scaled = PUSVC().fit(X, s), PUSVC().fit(factor * X, s)
    assert_allclose(scaled.C_ * factor**2, plain.C_)
    assert_allclose(scaled.hidden_proba_, plain.hidden_proba_, atol=0.05)


def test_a_huge_useless_column_does_not_drown_the_others():
    X, s, y = pu_blobs(gap=4, c=0.3)
    X = np.column_stack([X, np.random.default_rng(5).normal(0, 1e4, len(X))])
    assert f1_score(y, PUSVC().fit(X, s).predict(X)) > 0.93


@pytest.mark.parametrize("peak", [0.001, 0.1, 1, 10])
def test_the_path_finds_a_peak_on_either_side(peak):
    best = walk(lambda C, start: Trial(C, -40 * abs(np.log10(C / peak)), []), [0.1])
    assert_allclose(best.C, peak)


@pytest.mark.parametrize("c", [0.02, 0.3, 0.9])
def test_the_ceiling_recovers_a_known_curve(c):
    margins = np.linspace(-3, 3, 100)
    g = c * expit(3 * margins - 1)
    tally = Tally(margins, 1e5 * g, 1e5 * (1 - g))
    assert_allclose(most_likely_curve(tally, 0.0)[:3], [3, -1, c], rtol=1e-3)
    for estimate in label_frequency.ESTIMATORS.values():
        assert estimate(label_frequency.Evidence(tally, 0.0)) == pytest.approx(c, rel=0.02)


@pytest.mark.parametrize("name", label_frequency.NAMES)
@pytest.mark.parametrize("calibration", ["ceiling", "platt", "isotonic"])
def test_any_estimator_of_c_goes_with_any_calibration(name, calibration):
    X, s, y = pu_blobs(800)
    model = PUSVC(label_frequency=name, calibration=calibration).fit(X, s)
    assert model.c_ == model.c_estimates_[name]
    assert f1_score(y, model.predict(X)) > 0.93


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "poly", "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.01},
        {"kernel": "precomputed"},
        {"solver": "libsvm"},
        {"class_weight": {1: 5}},
        {"cv": StratifiedKFold(2)},
    ],
    ids=str,
)
def test_c_is_chosen_under_other_options(options):
    X, s, y = pu_blobs(600, c=0.4)
    X = X @ X.T if options.get("kernel") == "precomputed" else X
    assert f1_score(y, PUSVC(**options).fit(X, s).predict(X)) > 0.95


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"C": "best"}, "C, unless it is 'auto'"),
        ({"label_frequency": "bestbin"}, "'best_bin'"),
        ({"scenario": "controls"}, "'case_control'"),
        ({"selection": "biased"}, "'unknown', 'random'"),
        ({"confidence": 95}, "confidence must be"),
        ({"prior": 1.5}, "prior must be"),
        ({"prior": "min"}, "'max'"),
        ({"prior": 0.01}, "scenario='case_control'"),
        ({"prior": 0.4, "label_frequency": 0.5}, "not both"),
        ({"scenario": "case_control", "label_frequency": 0.5}, "give prior"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        PUSVC(**options).fit(*pu_blobs(200)[:2])


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("seed", range(40))
def test_awkward_small_inputs_give_finite_answers(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([6, 15, 80])
    s = np.arange(n) < rng.choice([2, 3, n - 2])
    X = [rng.normal(size=(n, 2)), np.ones((n, 2)), 1.0 * s[:, None], rng.integers(2, size=(n, 1))]
    given = [{}, {"label_frequency": 1}, {"label_frequency": 1e-3}, {"prior": 0.99}]
    given += [{"scenario": "case_control", "prior": prior} for prior in ("max", 1e-4, 0.9)]
    model = clone(rng.choice([*MODELS, PUSVC.paper()])).set_params(**rng.choice(given))
    X, weights = X[seed % 4], rng.choice([1e-6, 1, 100]) * rng.uniform(0.9, 1.1, n)
    reviewed = [0, 1, -1, rng.integers(-1, 2, n)][rng.integers(4)] * ~s
    model.fit(X, s, weights, reviewed=reviewed)
    low, high = model.n_hidden_interval_
    assert 0 <= low <= model.n_hidden_ <= high <= weights[~s].sum() * (1 + 1e-9)
    assert np.isfinite([model.decision_function(X), model.predict_ratio(X)]).all()
    assert "nan" not in model.summary()


@pytest.mark.parametrize(("name", "least"), [("r8", 0.92), ("pendigits", 0.94)])
def test_real_tasks_with_a_tenth_labeled(data_dir, name, least):
    split = split_task(load_task(name, data_dir), 0.1, seed=0)
    result = measure(lambda d: PUSVC(kernel=d.kernel).fit(d.X, d.s), split)
    assert result["F1"] > least
    assert result["estimate"] == pytest.approx(result["hidden"], rel=0.2)


def test_the_narrow_range_holds_on_the_papers_own_split(data_dir):
    X, sets = load_swissprot(data_dir)
    with pytest.warns(UserWarning, match="no random sample"):
        model = PUSVC(selection="random").fit(X, sets == "P")
    low, high = model.n_hidden_interval_
    assert low <= 348 <= high < 700
    assert np.count_nonzero(sets[model.candidates(348)] == "Q") >= 240


def test_on_many_rows_a_rough_plateau_at_large_C_does_not_trap_the_walk():
    def trial(C, start):
        steps = np.log10(C / 1e-5)
        return Trial(C, -100 * abs(steps) if steps < 1.5 else -150 + 5 * steps, [])

    assert walk(trial, [7e-4]).C > 1e-3
    assert 3e-6 < walk(trial, starting_points([7e-3], n_rows=1e6)).C < 3e-5
    assert len(starting_points([0.1], n_rows=20_000)) == 1
