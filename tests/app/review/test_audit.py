"""Counting a pile from a guided sample."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import hypergeom

from pu_svm import Audit
from pu_svm._base.words import BLANK, NO, YES


@pytest.fixture(scope="module")
def pile():
    rng = np.random.default_rng(0)
    chances = expit(rng.normal(-5, 3.5, 3000))
    return chances, rng.random(3000) < chances


def repeated(chances, answers, n_audits=60):
    audits = (Audit.draw(chances, 200, seed) for seed in range(n_audits))
    return np.array([audit.estimate(answers(audit.rows)) for audit in audits]).T


@pytest.mark.parametrize("model", ["right", "too low", "blind to some", "upside down"])
def test_the_count_is_unbiased_and_its_range_holds_whatever_the_model(pile, model):
    chances, truth = pile
    chances = {
        "right": chances,
        "too low": chances / 20,
        "blind to some": np.where(np.arange(3000) % 3, chances, 0),
        "upside down": 1 - chances,
    }[model]
    count, low, high = repeated(chances, lambda rows: truth[rows])
    assert abs(count.mean() - truth.sum()) < 3.5 * count.std() / 60**0.5
    assert np.mean((low <= truth.sum()) & (truth.sum() <= high)) >= 0.9
    if model == "right":
        plain = 3000 * np.sqrt(truth.var() / 200)
        assert count.std() < 0.75 * plain


def test_a_part_of_the_answers_gives_a_wider_range_that_holds(pile):
    chances, truth = pile
    count, low, high = repeated(chances, lambda rows: [*truth[rows[:80]], *[None] * 120], 60)
    whole = repeated(chances, lambda rows: truth[rows], 10)
    assert abs(count.mean() - truth.sum()) < 3.5 * count.std() / 60**0.5
    assert np.mean((low <= truth.sum()) & (truth.sum() <= high)) >= 0.9
    assert np.mean(high - low) > 1.3 * np.mean(whole[2] - whole[1])


@pytest.mark.parametrize("n_read", [200, 900])
def test_ranked_reading_after_the_draw_leaves_the_count_fair(pile, n_read):
    chances, truth = pile
    codes, rng, results = np.where(truth, YES, NO), np.random.default_rng(0), []
    for _ in range(60):
        audit = Audit.draw(np.sqrt(chances) * rng.random(3000), 200, rng)  # a weaker model's
        unread = np.setdiff1d(np.arange(3000), audit.rows)
        read, unread = np.split(unread[np.argsort(-chances[unread])], [n_read])
        later = np.where(np.isin(np.arange(3000), read), codes, BLANK)
        left = audit.tally(codes[audit.rows], later).count_left()
        _, low, high = left.summarize(0.95, len(unread))
        results.append((left.estimate - (n := truth[unread].sum()), low <= n <= high))
    errors, holds = np.array(results).T
    assert abs(errors.mean()) < 3.5 * errors.std() / 60**0.5
    assert holds.mean() >= 0.9


def test_unsure_answers_widen_the_range_to_cover_either_truth(pile):
    chances, truth = pile
    audit = Audit.draw(chances, 200, 0)
    words = np.where(truth[audit.rows], "yes", "no").astype(object)
    doubted = np.flatnonzero(truth[audit.rows])[:25]
    ends = {}
    for word in ("yes", "no", "unsure"):
        words[doubted] = word
        ends[word] = audit.estimate(words)
    assert ends["unsure"][1] == pytest.approx(ends["no"][1], rel=0.05)
    assert ends["unsure"][2] == pytest.approx(ends["yes"][2], rel=0.05)
    assert ends["no"][0] < ends["unsure"][0] < ends["yes"][0]


def test_no_find_does_not_prove_that_there_is_none(pile):
    count, low, high = Audit.draw(pile[0], 200, 0).estimate([False] * 200)
    assert (count, low) == (0, 0)
    assert high > 3000 / 200 * 3


def test_checking_every_row_is_exact():
    truth = np.arange(30) % 4 == 0
    audit = Audit.draw(np.linspace(0, 1, 30), 100)
    assert sorted(audit.rows) == list(range(30))
    assert audit.estimate(truth[audit.rows]) == (8, 8, 8)


@pytest.mark.parametrize("n", [1, 9, 57, 200, 2990])
def test_a_draw_has_the_size_asked_for_and_can_be_repeated(pile, n):
    rows = Audit.draw(pile[0], n, 3).rows
    assert len(set(rows)) == len(rows) == n
    assert list(rows) == list(Audit.draw(pd.Series(pile[0]), n, 3).rows)


def test_the_order_gives_no_score_away(pile):
    scores = pile[0][Audit.draw(pile[0], 400, 0).rows]
    assert abs(np.corrcoef(scores, np.arange(400))[0, 1]) < 0.15


def test_a_plain_sample_gets_the_exact_interval():
    count, low, high = Audit.from_sample(np.arange(100), 2000).estimate([1] * 10 + [0] * 90)
    assert count == 200
    assert hypergeom.sf(9, 2000, low, 100) == pytest.approx(0.025, abs=0.008)
    assert hypergeom.cdf(10, 2000, high, 100) == pytest.approx(0.025, abs=0.008)


def test_the_checks_foretold_give_the_precision(pile):
    chances, truth = pile
    n = Audit.checks_needed(chances, 0.15)
    audits = (Audit.draw(chances, n, seed) for seed in range(10))
    count, low, high = np.mean([audit.estimate(truth[audit.rows]) for audit in audits], axis=0)
    assert (high - low) / 2 / count == pytest.approx(0.15, rel=0.15)
    assert Audit.expected_margin(chances, n) == pytest.approx((high - low) / 2, rel=0.15)


def test_verdicts_in_any_usual_form():
    audit = Audit.draw(np.linspace(0, 1, 50), 4, 0)
    forms = (
        ["Yes", " no", "", "include"],
        [True, False, None, True],
        np.array([1.0, 0.0, np.nan, 1.0]),
        pd.Series([True, False, pd.NA, True], dtype="boolean"),
        [1, -1, None, 1],
    )
    assert len({audit.estimate(form) for form in forms}) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Audit.draw([0.5, np.nan], 1), "between 0 and 1"),
        (lambda: Audit.draw([0.5, 1.5], 1), "between 0 and 1"),
        (lambda: Audit.draw([[0.5, 0.5]], 1), "one probability for each row"),
        (lambda: Audit.draw([0.5], 0), "n must be"),
        (lambda: Audit.draw([0.5, 0.2], 2).estimate([1]), "1 verdicts for 2 rows"),
        (lambda: Audit.draw([0.5, 0.2], 2).estimate([1, 0.7]), "'0.7' is not yes, no"),
        (lambda: Audit.draw([0.5, 0.2], 2).estimate([None, None]), "no row has a verdict"),
        (lambda: Audit.draw([0.5] * 3, 3).estimate([1, None, 1]), "only the yeses"),
        (lambda: Audit.from_sample([1, 1], 5), "different positions"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
