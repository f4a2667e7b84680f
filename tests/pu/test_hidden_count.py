import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from pu_svm import PUSVC, PUClassifier

from experiments.datasets import label_some, load_task
from samples import blobs, hide, pu_blobs

each_model = pytest.mark.parametrize(
    "model", [PUSVC(), PUSVC.paper(), PUClassifier(LogisticRegression())], ids=repr
)


def width(model):
    low, high = model.n_hidden_interval_
    return (high - low) / model.n_hidden_


@pytest.mark.parametrize("options", [{}, {"label_frequency": 0.3}, {"prior": 0.4}], ids=str)
def test_the_range_for_random_labels_holds_the_truth(options):
    held = []
    for seed in range(20):
        X, s, y = pu_blobs(1000, gap=3, c=0.3, seed=seed)
        low, high = PUSVC(selection="random", **options).fit(X, s).n_hidden_interval_
        held.append(low <= (y - s).sum() <= high < low + (y - s).sum() * 1.5)
    assert np.mean(held) >= 0.85


def test_the_range_narrows_with_separation_labels_and_lower_confidence():
    def typical(n=1500, gap=3.0, **options):
        samples = (pu_blobs(n, gap=gap, c=0.3, seed=seed)[:2] for seed in range(5))
        return np.median(
            [width(PUSVC(selection="random", **options).fit(X, s)) for X, s in samples]
        )

    assert typical(gap=8) < typical() / 2
    assert typical(n=8000) < typical(n=600) / 1.3
    assert typical(confidence=0.5) < typical()


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@each_model
@pytest.mark.parametrize("gap", [2, 4, 10])
def test_with_none_hidden_the_range_reaches_zero(model, gap):
    assert clone(model).fit(*blobs(1500, gap=gap)).n_hidden_interval_[0] == 0


def test_rare_positives_are_counted():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) < 200
    X, s = rng.normal(size=(20_000, 4)) + 2.5 * y[:, None], label_some(y, 0.2, rng)
    model = PUSVC().fit(X, s)
    assert model.n_hidden_ == pytest.approx(160, rel=0.25)
    assert y[model.candidates(160)].mean() > 0.85


def test_six_copies_in_groups_give_six_times_the_count_and_the_range():
    X, s, _ = pu_blobs(500, d=30, gap=5, c=0.4)
    groups = np.repeat(np.arange(500), 6)
    copies = X[groups] + np.random.default_rng(0).normal(0, 0.01, (3000, 30))
    single = PUSVC(kernel="rbf").fit(X, s)
    grouped = PUSVC(kernel="rbf").fit(copies, s[groups], groups=groups)
    assert grouped.n_hidden_ == pytest.approx(6 * single.n_hidden_, rel=0.15)
    assert width(grouped) == pytest.approx(width(single), rel=0.35)


def test_a_weighted_sample_of_the_pile_stands_for_all_of_it():
    X, s, y = pu_blobs(8000, gap=4, c=0.1)
    kept = (s == 1) | (np.arange(8000) % 5 == 0)
    whole, part = PUSVC().fit(X, s), PUSVC().fit(X[kept], s[kept], np.where(s, 1, 5)[kept])
    assert part.n_hidden_ == pytest.approx(whole.n_hidden_, rel=0.1)
    assert part.n_hidden_interval_[0] < (y - s).sum() < part.n_hidden_interval_[1]


def test_rows_of_weight_zero_are_as_if_absent():
    X, s, _ = pu_blobs(900, gap=3, c=0.4)
    kept = np.arange(900) % 3 > 0
    weighted, absent = PUSVC(tol=1e-8).fit(X, s, kept), PUSVC(tol=1e-8).fit(X[kept], s[kept])
    assert_allclose(weighted.n_hidden_interval_, absent.n_hidden_interval_, rtol=1e-3)
    assert kept[weighted.candidates()].all()


def review(model, X, s, y, n):
    first = clone(model).fit(X, s)
    verdicts = np.zeros(len(s))
    verdicts[first.candidates(n)] = np.where(y[first.candidates(n)], 1, -1)
    return first, clone(model).fit(X, s, reviewed=verdicts), verdicts


@each_model
def test_a_review_leaves_c_alone_and_trains_the_second_pass(model):
    X, s, y = pu_blobs(2000, gap=3)
    first, second, verdicts = review(model, X, s, y, 150)
    assert first.review_ is None
    assert second.c_estimates_ == first.c_estimates_
    assert_array_equal(second.predict_label_proba(X), first.predict_label_proba(X))
    assert not np.allclose(second.margin(X), first.margin(X))
    assert_array_equal(second.hidden_proba_[verdicts != 0], verdicts[verdicts != 0] > 0)
    assert not verdicts[second.candidates()].any()
    confirmed = np.count_nonzero(verdicts > 0)
    assert second.review_ == {
        "reviewed": 150,
        "confirmed": confirmed,
        "expected": pytest.approx(confirmed, rel=0.15),
    }
    assert first.n_hidden_ - second.n_hidden_ == pytest.approx(second.review_["expected"])
    low, high = second.n_hidden_interval_
    assert low <= (y - s).sum() - confirmed <= high < first.n_hidden_interval_[1]
    assert f"150 rows reviewed, {confirmed} were confirmed" in " ".join(second.summary().split())


def test_reviewing_200_news_stories(data_dir):
    task = load_task("r8", data_dir)
    first, second, verdicts = review(PUSVC(), task.X, hide(task.y, 0.2), task.y, 200)
    confirmed = np.count_nonzero(verdicts > 0)
    assert first.n_hidden_ - second.n_hidden_ == pytest.approx(confirmed, rel=0.05)
    assert not verdicts[second.candidates()].any()


@each_model
def test_the_summary_gives_the_range_the_guess_and_the_way_to_a_count(model):
    with pytest.raises(NotFittedError):
        clone(model).summary()
    model = clone(model).fit(*pu_blobs()[:2])
    text, (low, high) = " ".join(model.summary().split()), model.n_hidden_interval_
    assert text.startswith(f"From {np.floor(low):,.0f} to {np.ceil(high):,.0f} of the")
    assert f"guess is {model.n_hidden_:.0f}. For a real count" in text
    assert ("if the labeled rows are a random sample" in text) == (model.selection == "random")
    assert "Warning" not in text


@pytest.mark.parametrize("options", [{}, {"scenario": "case_control"}], ids=str)
def test_after_a_review_new_rows_are_ranked_by_the_pass_that_saw_it(options):
    X, s, y = pu_blobs(2000, gap=3)
    model = review(PUSVC(**options), X, s, y, 300)[1]
    order = np.argsort(model.margin(X))
    assert np.all(np.diff(model.predict_ratio(X)[order]) >= 0)
    if not options:
        assert np.all(np.diff(model.predict_hidden_proba(X)[order]) >= 0)


def test_a_region_that_is_only_partly_positive_gives_no_confident_count():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    X[:, 0] += 8 * (rng.random(8000) < 0.45)
    y = (X[:, 0] > 4) & (rng.random(8000) < 0.13)
    s = hide(y, 0.3)
    low, high = PUSVC().fit(X, s).n_hidden_interval_
    assert low <= (y & ~s).sum() <= high
