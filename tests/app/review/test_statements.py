"""What a review says of itself: each sentence is true, and says no more than is needed."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from pu_svm import Review


@pytest.fixture(scope="module")
def small(papers, search_of):
    """Of its pile of 36 rows, 6 are positive."""
    return search_of(papers(40, 10), 4)


@pytest.fixture
def review(small, run):
    with small.review("w") as review:
        yield review


def double_screens(review, name):
    review.set_preferences({"double_screen": True}, reviewer=name)


def test_an_exact_count_has_no_range_and_no_forecast(small, review):
    assert small.read(review, 1, 36).summary().splitlines() == [
        "36 of 36 rows read: 6 found and 30 excluded, beside 4 known positives.",
        "Every row has been read.",
        "You can stop: no positive can be left.",
    ]


def test_no_forecast_repeats_the_test(review):
    status = review.status()
    assert status.n_to_probably_done == status.n_to_stop
    assert "orecast" not in status.summary()


def test_with_nothing_to_read_the_status_asks_for_decisions(small, review, run):
    rows = small.answered(review.next(36))
    rows.loc[:1, "verdict"] = ["yes", "unsure"]
    review.record(rows, reviewer="ann")
    review.record(rows[:1].assign(verdict="no"), reviewer="bob")
    assert review.status().next_step() == "Decide the 2 undecided rows: 1 unsure and 1 in conflict."
    assert not {"Keep", "audit", "model"} & set(run("status w").split())
    assert "Left out 2 undecided rows: 1 unsure and 1 in conflict." in run("export w -o out.csv")
    assert run("export w --reviewer bob -o out.csv --json")["left_out"] == [
        "Left out 1 undecided row (in conflict).",
        "Left out the verdicts on 35 rows that only others have read.",
    ]
    assert "Left out" not in run("export w --all -o out.csv")
    route = review.flow()["via_searches"]
    assert (route["read"], route["undecided"], route["unread"]) == (36, 2, 0)


def test_nobody_is_told_to_stop_while_a_second_opinion_is_lacking(small, review, run):
    rows = small.answered(review.next(36))
    review.record(rows, reviewer="ann")
    assert review.status(reviewer="bob").can_stop  # They share the pile.
    double_screens(review, "bob")
    review.record(rows[:30], reviewer="bob")
    review.settle(rows[30:31], reviewer="cy")
    statuses = [review.status(reviewer=name) for name in (None, "ann", "bob")]
    assert [(s.can_stop, s.probably_done, s.is_blind) for s in statuses] == [
        (True, True, False),  # With no name, these two say only that the recall is reached.
        (False, False, False),
        (False, False, True),
    ]
    for status in statuses[:2]:
        assert status.next_step() == "Not done yet: a second opinion is lacking on 5 rows."
        assert "can stop" not in status.summary()
    assert run("status w --reviewer bob").split("\n")[0].startswith("You have read 30 rows: ")
    assert "yet to read 6 rows" in run("status w --reviewer bob")

    review.record(rows[31:], reviewer="bob")
    assert review.status(reviewer="ann").can_stop
    assert not review.status(reviewer="bob").can_stop  # He has not read the settled row.


def test_a_reviewers_own_progress(review):
    rows = review.next(5)
    review.record(rows.assign(verdict="yes"), reviewer="ann")
    review.record(rows[:3].assign(verdict=["yes", "yes", "unsure"]), reviewer="bob")
    review.record(rows[:1].assign(verdict="no"), reviewer="bob")
    double_screens(review, "bob")
    status = review.status(reviewer="bob")
    assert status.own == {
        **{"n_read": 3, "n_yes": 1, "n_no": 1, "n_unsure": 0, "n_disputed": 1},
        **{"n_hidden": 2, "n_awaiting": 2},
    }
    assert status.paragraphs()["progress"] == (
        "You have read 3 rows: 1 found, 1 excluded and 1 unsure."
    )
    assert review.status().own is None


def test_a_command_that_changes_the_review_says_one_line(small, review, run, papers):
    small.answered(review.next(3)).to_csv("batch.csv", index=False)
    papers(5, 0, seed=1).drop(columns="truth").to_csv("later.csv", index=False)
    for line, done in (
        ("record w batch.csv", "Recorded 3 verdicts."),
        ("add w later.csv", "Added 5 new rows."),
        ("merge w later.csv:1 later.csv:2", "Merged 1 record into another."),
        ("split w later.csv:2", "Set 1 record apart."),
    ):
        assert run(line) == f"{done} {review.status().next_step()}\n"
    assert "3 of 41 rows read" in run("record w batch.csv --verbose")


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
@pytest.mark.parametrize("given_as", ["known.csv", "known.txt"])
def test_a_known_paper_that_the_search_found_is_no_duplicate(small, run, given_as):
    small.known.to_csv("known.csv", index=False)
    Path("known.txt").write_text("\n".join(small.known["id"]))
    found = [small.known, small.known[:1], small.pile, small.pile[:2]]
    pd.concat(found).to_csv("search.csv", index=False)
    with Review.create("w", positive=given_as, unlabeled="search.csv") as review:
        flow = review.flow()
    searched, other = flow["via_searches"], flow["via_other_methods"]
    assert searched["identified"] == {"search.csv": 43}
    assert (searched["duplicates"], searched["already_known"], searched["unread"]) == (3, 4, 36)
    assert (sum(other["identified"].values()), other["duplicates"], other["included"]) == (4, 0, 4)
    assert "duplicates removed  3" in run("status w")


def test_a_known_positive_that_is_excluded_is_no_row_of_the_search(small, review):
    review.record(small.known[:1].assign(verdict="no"))
    review.record(review.next(2).assign(verdict=["yes", "no"]))
    assert (
        review.status()
        .paragraphs()["progress"]
        .startswith(
            "2 of 36 rows read: 1 found and 1 excluded, beside 3 known positives."
            " No longer known as positives: 1 excluded."
        )
    )
    flow = review.flow()
    assert (flow["via_searches"]["read"], flow["via_searches"]["excluded"]) == (2, 1)
    assert (flow["via_other_methods"]["excluded"], flow["excluded"]) == (1, 2)


def test_kappa_is_over_every_kind_of_verdict(review):
    ann = ["yes", "yes", "no", "no", "unsure", "unsure", "no"]
    bob = ["yes", "unsure", "no", "no", "unsure", "no", "yes"]
    rows = review.next(7)
    review.record(rows.assign(verdict=ann), reviewer="ann")
    review.record(rows.assign(verdict=bob), reviewer="bob")
    assert review.agreement().values.tolist() == [
        ["ann", "bob", 7, 4, pytest.approx(cohen_kappa_score(ann, bob))]
    ]
    assert review.flow()["conflicts"] == 2


def test_double_screening_lasts_until_its_reviewer_ends_it(small, review, run):
    run("next w --reviewer ann --double-screen -o b.csv")
    review.record(small.answered(review.next(36)), reviewer="ann")
    assert "a second opinion is lacking on 36 rows" in run("status w")
    run("next w --reviewer Ann --no-double-screen -o b.csv")
    assert "You can stop" in run("status w")


def test_the_line_after_a_log_says_what_came(small, review, run):
    shutil.copy("w", "copy")
    rows = review.next(4)
    review.record(rows[:2].assign(verdict="no"), reviewer="ann")
    review.merge(rows[2:])
    run("export w --log -o log.csv")
    assert run("record copy log.csv").startswith("Recorded 2 verdicts and 1 merge. Keep reading")


def test_the_count_gives_no_recall_while_nothing_is_found(small):
    review = Review.create(None, unlabeled=small.pile[:8], query="statin w1 w2 lipid")
    count = review.status().paragraphs()["count"]
    assert count.startswith("Positives left")
    assert "recall" not in count
