"""Several reviewers: blind listings, different rows for each, and their agreement."""

import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from pu_svm import Review, discover
from pu_svm.__main__ import main


def ids(frame):
    return list(frame["id"])


def listings_for(review, reviewer, batch):
    yield from (review.export(w, reviewer=reviewer) for w in ("positives", "found", "log", "all"))
    for verdict in (None, "yes", "no", "disputed", "unread", "known"):
        for text in ("", "secret", "ann"):
            yield review.search(text, verdict=verdict, reviewer=reviewer)
    yield review.history(batch, reviewer=reviewer)
    yield review.next(50, reviewer=reviewer, double_screen=True)


def test_a_reviewer_cannot_tell_what_another_said_of_rows_they_have_not_judged(small):
    """Two reviews differ only in what Ann said, so Bob must be shown the same in both."""
    shown = []
    for verdicts, note in (["yes", "no", "no"], "secret"), (["no", "unsure", "yes"], ""):
        review = small.review(exclusion_reasons=["secret"])
        batch = small.pile[:3][["id"]]
        for index, verdict in enumerate(verdicts):
            why = "secret" if note and verdict == "no" else ""
            line = batch[index : index + 1].assign(verdict=verdict, exclusion_reason=why)
            review.record(line, reviewer="ann", note=note)
        frames = list(listings_for(review, "bob", batch))
        about = [f[f["id"].isin(batch["id"])].reset_index(drop=True) for f in frames]
        aligned = [frame.reindex(columns=list(frames[3])).astype(object) for frame in about]
        shown.append([frame.fillna("") for frame in aligned])
    assert any(map(len, shown[0]))
    for one, other in zip(*shown, strict=True):
        pd.testing.assert_frame_equal(one, other, check_dtype=False)


def test_a_reviewer_sees_the_others_verdict_once_they_have_given_their_own(review):
    batch = review.next(2)
    review.record(batch.assign(verdict="yes"), reviewer="ann", note="secret")
    review.record(batch[:1].assign(verdict="no"), reviewer="bob")
    assert ids(review.search("secret", reviewer="bob")) == ids(batch[:1])
    assert list(review.history(batch, reviewer="bob")["verdict_reviewer"]) == ["ann", "bob"]
    opinions = [review.disagreements(reviewer=n)["verdict_opinions"][0] for n in ("bob", "cat")]
    assert opinions == ["ann: yes (secret); bob: no", ""]
    review.undo(reviewer="bob")
    assert set(review.history(batch, reviewer="bob")["verdict_reviewer"]) == {"bob"}


def test_two_who_read_at_once_get_different_rows(small, tmp_path, monkeypatch):
    small.review(tmp_path / "r").close()
    with Review.open(tmp_path / "r") as one, Review.open(tmp_path / "r") as other:
        ranked, before = ids(one.next(38)), one.status()
        assert ids(one.next(10, reviewer="ann", hold_minutes=15)) == ranked[:10]
        assert ids(other.next(10, reviewer="bob")) == ranked[10:20]
        assert ids(one.next(10, reviewer="ann", hold_minutes=15)) == ranked[:10]
        assert ids(other.next(30, reviewer="cat")) == ranked[20:]
        assert ids(other.next(3, reviewer="dan")) == ranked[:3]  # only held rows are left
        assert (ids(one.next(38)), one.status()) == (ranked, before)
        later = time.time() + 16 * 60
        monkeypatch.setattr(time, "time", lambda: later)
        assert ids(other.next(12, reviewer="dan")) == ranked[:10]


def test_an_audit_is_shared_out_too(review):
    drawn = ids(review.audit(12))
    assert [ids(review.waiting(4, reviewer=n)) for n in ("ann", "bob")] == [drawn[:4], drawn[4:8]]


def test_double_screening_gives_both_the_same_rows(review):
    batch = review.next(5, reviewer="ann")
    assert ids(review.next(5, reviewer="bob", double_screen=True)) == ids(batch)
    review.record(batch.assign(verdict="no"), reviewer="ann")
    offered = ids(review.next(7, reviewer="bob", double_screen=True))
    assert (set(offered[:5]), offered[5:]) == (set(ids(batch)), ids(review.next(2)))


def test_the_order_of_a_second_screeners_rows_tells_nothing_of_the_first_ones_reading(small):
    orders = []
    for turns in (range(20), range(19, -1, -1)):
        review = small.review()
        for turn in turns:
            verdict = "yes" if turn == turns[3] else "no"
            review.record(small.pile[turn : turn + 1][["id"]].assign(verdict=verdict), reviewer="a")
        orders.append(ids(review.next(20, reviewer="b", double_screen=True)))
        orders.append(ids(review.second_opinions(20, reviewer="b")))
    assert orders == [orders[0]] * 4


@pytest.mark.parametrize(
    ("first", "second", "stands"),
    [("unsure", "no", "disputed"), ("no", "unsure", "disputed"), ("unsure", "yes", "yes")],
)
def test_an_unsure_is_in_conflict_with_a_no(review, first, second, stands):
    row = review.next(1)
    review.record(row.assign(verdict=first), reviewer="ann")
    review.record(row.assign(verdict=second), reviewer="bob")
    assert list(review.search()["verdict"]) == [stands]
    assert len(review.disagreements()) == (stands == "disputed")


def test_a_name_is_one_reviewer_in_any_case(review):
    batch = review.next(3, reviewer="Ann Ek")
    assert ids(review.next(3, reviewer="ANN  EK")) == ids(batch)
    review.record(batch.assign(verdict="no"), reviewer="ann ek")
    review.record(batch[:1][["id"]].assign(verdict="yes"), reviewer="ANN EK")
    review.set_preferences({"a": 1}, reviewer="ann ek")
    assert (review.status().reviewers, review.status().n_confirmed) == ({"Ann Ek": 3}, 1)
    assert (len(review.second_opinions(reviewer="ann ek")), len(review.agreement())) == (0, 0)
    assert review.preferences(reviewer="Ann Ek") == {"a": 1}
    assert list(review.undo(reviewer="aNN eK")["verdict"]) == ["no"]


@pytest.mark.parametrize(
    ("steps", "n_agreed"),
    [
        ("ann yes, bob no, bob undo, bob yes", 0),
        ("ann yes, bob no, ann undo, ann no", 0),
        ("ann no, bob unsure, bob no", 0),
        ("ann no, ann undo, ann yes, bob yes", 1),
        ("ann unsure, ann yes, bob yes", 1),
    ],
)
def test_a_first_verdict_counts_once_a_colleague_has_differed(review, steps, n_agreed):
    row = review.next(1)
    for name, verdict in map(str.split, steps.split(", ")):
        if verdict == "undo":
            review.undo(reviewer=name)
        else:
            review.record(row.assign(verdict=verdict), reviewer=name)
    assert review.agreement()[["n_rows", "n_agreed"]].values.tolist() == [[1, n_agreed]]


@pytest.mark.parametrize(
    ("steps", "n_conflicts"),
    [("ann no, ann yes, bob yes", 0), ("ann yes, bob yes, bob no, cy settle", 1)],
)
def test_conflicts_are_those_that_there_ever_were(review, steps, n_conflicts):
    row = review.next(1)
    for name, verdict in map(str.split, steps.split(", ")):
        record = review.settle if verdict == "settle" else review.record
        record(row.assign(verdict=verdict.replace("settle", "no")), reviewer=name)
    assert (review.flow()["conflicts"], review.flow()["conflicts_open"]) == (n_conflicts, 0)


@pytest.mark.parametrize(
    ("way", "name"), [("--second-opinion", "--reviewer bob"), ("--double-screen", "")]
)
def test_whoever_takes_a_second_screeners_sheet_is_not_told_to_stop(small, run, way, name):
    with small.review("w") as review:
        review.record(small.answered(review.next(38)), reviewer="ann")
    run(f"next w -n 5 {way} {name} -o b.csv")
    small.answered(pd.read_csv("b.csv")).to_csv("b.csv", index=False)
    assert "you have yet to read 33 rows" in run("record w b.csv")


def test_of_different_exclusion_reasons_the_commonest_counts_whoever_was_last(small):
    for reasons, counted in ("BA", "A"), ("AB", "A"), ("BAB", "B"):
        review = small.review()
        row = review.next(1).assign(verdict="no")
        for name, reason in enumerate(reasons):
            review.record(row.assign(exclusion_reason=reason), reviewer=name)
        assert review.flow()["excluded_by_reason"] == {counted: 1}


def test_the_review_keeps_its_inclusion_criteria(small, tmp_path):
    small.review(tmp_path / "r", criteria="Adults.\r\nTrials. ").close()
    with Review.open(tmp_path / "r") as review:
        assert review.criteria == "Adults.\nTrials."
    assert main(["review", "criteria", str(tmp_path / "r"), "Children"]) == 0
    with Review.open(tmp_path / "r") as review:
        assert review.criteria == "Children"


def test_agreement_is_cohens_kappa_of_the_first_answers(review):
    assert list(review.agreement()) == ["first", "second", "n_rows", "n_agreed", "kappa"]
    batch, said = review.next(30), np.random.default_rng(0).choice(["yes", "no"], (2, 30))
    review.record(batch.assign(verdict=said[0]), reviewer="bob")
    review.record(batch.assign(verdict=[*said[1, :28], "unsure", ""]), reviewer="ann")
    review.record(batch[:1].assign(verdict="no" if said[0, 0] == "yes" else "yes"), reviewer="bob")
    review.settle(review.disagreements().assign(verdict="no"), reviewer="cat")
    kappa = cohen_kappa_score(said[0, :29], [*said[1, :28], "unsure"])
    n_agreed = (said[0] == said[1])[:28].sum()
    assert review.agreement().values.tolist() == [
        ["ann", "bob", 29, n_agreed, pytest.approx(kappa)]
    ]
    flow = review.flow()
    assert (flow["screeners"], list(flow["arbiters"])) == ({"bob": 30, "ann": 29}, ["cat"])
    assert (flow["conflicts_open"], flow["conflicts"] >= 28 - n_agreed) == (0, True)


def test_kappa_is_not_a_number_where_nobody_ever_said_yes(review):
    batch = review.next(3).assign(verdict="no")
    for name in ("ann", "bob"):
        review.record(batch, reviewer=name)
    assert review.agreement()["kappa"].isna().all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_discover_reads_an_exported_log_as_the_review_does(search_of, papers):
    search = search_of(papers(120, 40), 20)
    review = search.review()
    ids = search.pile["id"][:4].tolist()

    def say(reviewer, index, verdict, action=review.record):
        action({"id": [ids[index]], "verdict": [verdict]}, reviewer=reviewer)

    say("ann", 0, "yes"), say("ann", 0, "no")
    say("ann", 1, "yes"), say("bob", 1, "yes"), review.undo(reviewer="bob")
    say("ann", 2, "yes"), say("bob", 2, "no"), say("eve", 2, "yes", review.settle)
    review.undo(reviewer="eve")
    say("ann", 3, "yes"), say("ann", 3, "unsure")
    log = review.export("log")
    found = discover(positive=search.known, unlabeled=search.pile, reviewed=log, learner="svm")
    assert set(search.pile["id"]) - set(found.ranked["id"]) == set(ids[:2])


def test_a_negative_number_of_waiting_rows_is_refused(search):
    with pytest.raises(ValueError, match="n must"):
        search.review().waiting(-1)


def test_reasons_do_not_hint_at_a_colleagues_verdict(search):
    review = search.review()
    batch = review.next(2)
    review.record(batch[:1].assign(verdict="yes"), reviewer="ann")
    for reviewer, expected in (("ann", [True, True]), ("bob", [False, True]), (None, [True, True])):
        assert [*map(bool, review.reasons(batch, reviewer=reviewer))] == expected
