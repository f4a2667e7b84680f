"""`audit` and `recount` on the estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pu.test_selection import easy_labels, holds
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from pu_svm import PUSVC, PUClassifier, PUEnsemble, load
from pu_svm.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
X, S, Y = easy_labels(power=4)


def left_after(rows, weights=1.0):
    is_left = Y & ~S
    is_left[rows] = False
    return (weights * is_left).sum()


@pytest.mark.parametrize(
    "model",
    [
        PUSVC(),
        PUSVC.paper(),
        PUSVC.paper("adjust"),
        PUSVC(calibration="isotonic"),
        PUSVC(prior=0.6),
        PUSVC(max_unlabeled=1000),
        PUClassifier(LogisticRegression()),
        PUEnsemble(["logistic"]),
    ],
    ids=repr,
)
def test_c_the_count_and_every_probability_follow_the_checks(model):
    model = clone(model).fit(X, S)
    rows = model.audit(200)
    assert len(set(rows)) == 200
    assert not S[rows].any()
    assert model.recount(Y[rows]) is model

    assert holds(model, left_after(rows))
    assert model.n_hidden_ == pytest.approx(left_after(rows), rel=0.25)
    n_positive = S.sum() + Y[rows].sum() + model.n_hidden_
    assert model.c_ == pytest.approx(S.sum() / n_positive)
    assert model.prior_ == pytest.approx(n_positive / len(S))
    assert_array_equal(model.hidden_proba_[rows], Y[rows])
    left = model.candidates()
    assert len(left) == (~S).sum() - 200
    assert model.hidden_proba_[left].sum() == pytest.approx(model.n_hidden_)
    new = easy_labels(seed=1)[0]
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(model.prior_, rel=0.2)
    assert model.predict_hidden_proba(X[left]).sum() == pytest.approx(model.n_hidden_, rel=0.15)
    assert model.count_doubt_ is None
    assert "The audit counts about" in " ".join(model.summary().split())
    assert "Warning" not in model.summary()


@pytest.mark.parametrize("case", ["plain", "weights", "money", "pile size"])
def test_fifty_checks_count_without_bias_and_their_range_holds(case):
    rng = np.random.default_rng(0)
    weights = {"weights": rng.integers(0, 4, len(S)), "money": rng.lognormal(5, 1.5, len(S))}.get(
        case, np.ones(len(S))
    )
    given = np.flatnonzero(S | (np.arange(len(S)) % 2 == 0) | (case != "pile size"))
    pile_size = (~S).sum() if case == "pile size" else None
    model = PUSVC().fit(X[given], S[given], weights[given], pile_size=pile_size)
    errors, held = [], []
    for seed in range(60):
        again = pickle.loads(pickle.dumps(model))
        rows = given[again.audit(50, random_state=seed)]
        again.recount(Y[rows])
        errors.append(again.n_hidden_ / left_after(rows, weights) - 1)
        held.append(holds(again, left_after(rows, weights)))
    assert np.mean(held) >= 0.95
    assert abs(np.mean(errors)) < 0.1
    assert np.median(np.abs(errors)) < 0.25


def test_an_audit_and_its_count_outlive_saving(tmp_path):
    model = PUSVC().fit(X, S)
    rows = model.audit(50)
    model.save(tmp_path / "drawn")
    load(tmp_path / "drawn").recount(Y[rows]).save(tmp_path / "counted")
    loaded = load(tmp_path / "counted")
    assert_array_equal(loaded.predict_proba(X), model.recount(Y[rows]).predict_proba(X))
    assert loaded.n_hidden_interval_ == model.n_hidden_interval_


def test_answers_can_be_given_in_part_and_again_and_a_later_audit_draws_other_rows():
    model = PUSVC().fit(X, S)
    rows = model.audit(100)
    assert_array_equal(model.audit(100), rows)
    whole = model.recount(Y[rows]).n_hidden_
    model.recount([*np.where(Y[rows[:60]], "yes", "no"), *[None] * 40])
    assert model.review_["reviewed"] == 60
    assert holds(model, left_after(rows[:60]))
    assert model.recount(Y[rows]).n_hidden_ == whole
    more = model.audit(100)
    assert not set(more) & set(rows)
    assert holds(model.recount(Y[more]), left_after([*rows, *more]))
    assert model.review_["reviewed"] == 200


def test_an_audit_gives_case_control_data_their_prior():
    rows = np.vstack([X[S], X])
    model = PUSVC(scenario="case_control").fit(rows, np.arange(len(rows)) < S.sum())
    model.recount(Y[model.audit(300) - S.sum()])
    assert model.prior_ == pytest.approx(Y.mean(), rel=0.2)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(model.prior_, rel=0.05)


@pytest.mark.parametrize("answer", [False, True])
def test_checks_that_are_all_alike_leave_a_range(answer):
    model = PUSVC().fit(X, S)
    model.recount(np.full(len(model.audit(30)), answer))
    low, high = model.n_hidden_interval_
    assert low < high
    assert 0 < abs(model.n_hidden_ / len(model.candidates()) - answer) < 0.03
    assert np.isfinite(model.decision_function(X)).all()


def test_checks_too_few_to_meet_a_rare_positive_do_not_wipe_the_probabilities():
    y, s = np.arange(100_000) < 400, np.arange(100_000) < 200
    rows = np.random.default_rng(0).normal(size=(len(y), 2)) + 1.5 * y[:, None]
    model = PUClassifier(LogisticRegression()).fit(rows, s)
    guess = model.n_hidden_
    assert not y[model.audit(20, random_state=0)].any()
    model.recount([False] * 20)
    assert guess / 2 < model.n_hidden_ < guess
    assert holds(model, 200)
    assert "The audit met none" in " ".join(model.summary().split())


@pytest.mark.parametrize("n_checks", [100, 1000])
def test_a_small_sample_stands_for_its_pile_however_much_of_it_is_checked(n_checks):
    held, errors = [], []
    for seed in range(30):
        drawn = np.random.default_rng(seed).choice(np.flatnonzero(~S), 400, replace=False)
        given = np.r_[np.flatnonzero(S), drawn]
        model = PUClassifier(LogisticRegression()).fit(X[given], S[given], pile_size=(~S).sum())
        checked = []
        for _ in range(2):
            rows = given[model.audit(n_checks, random_state=seed)]
            model.recount(Y[rows])
            checked += rows.tolist()
            held.append(holds(model, left_after(checked)))
            chances = np.delete(model.predict_hidden_proba(X), [*np.flatnonzero(S), *checked])
            errors.append(chances.sum() / left_after(checked) - 1)
        assert model.review_["reviewed"] == pytest.approx(len(checked))
        assert f"of the {len(chances):,} unchecked, unlabeled rows are" in model.summary()
    assert np.mean(held) >= 0.95
    assert abs(np.mean(errors)) < 0.1


def test_a_series_of_answers_that_was_sorted_is_refused():
    model = PUSVC().fit(X, S)
    rows = model.audit(50)
    by_row, by_turn = pd.Series(Y)[rows], pd.Series(Y[rows])
    for answers in by_row.sort_index(), by_turn.sort_values():
        with pytest.raises(InputError, match="reordered"):
            model.recount(answers)
    assert model.recount(by_row).n_hidden_ == model.recount(by_turn).n_hidden_ > 0


def test_with_every_row_checked_none_is_left():
    model = PUSVC().fit(X[:500], S[:500])
    model.recount(Y[model.audit(1000)])
    assert (model.n_hidden_, *model.n_hidden_interval_) == (0, 0, 0)
    assert model.c_ == pytest.approx(S[:500].sum() / Y[:500].sum())
    with pytest.raises(InputError, match="none is left to audit"):
        model.audit(10)


def test_a_wrong_call_says_so_and_changes_nothing():
    model = PUSVC().fit(X, S)
    before = model.n_hidden_
    with pytest.raises(InputError, match="call audit first"):
        model.recount([True])
    model.audit(20)
    with pytest.raises(InputError, match="19 verdicts for 20 rows"):
        model.recount([True] * 19)
    with pytest.raises(InputError, match="is not yes, no"):
        model.recount([0.7] * 20)
    assert model.n_hidden_ == before
    with pytest.raises(InputError, match="call audit first"):
        model.fit(X, S).recount([True] * 20)
