"""Copies of a review that have the same events agree, however the logs reached them."""

import shutil
import time
import warnings

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review
from pu_svm.__main__ import main
from pu_svm.exceptions import InputError, InputWarning

NAMES = ["ann", "Ann", "bob", "cy"]
NOTES = ["", "", "fits ", "=1+1", "two\r\nlines; or so", "NA?"]


@pytest.fixture
def rows(papers):
    rows = papers(46, 10).drop(columns=["id", "truth"])
    return rows.assign(doi=[f"10.5555/{number}" for number in range(46)])


@pytest.fixture
def copies(rows, tmp_path):
    """Three copies of one review. Some of its rows have two or three records, or are in doubt."""
    rows.loc[[13, 15], "title"] = list(rows["title"][[12, 14]])
    pile = rows.loc[[*range(2, 36), 0, 2, 2, 3, 4]]
    Review.create(tmp_path / "0", positive=rows[:2], unlabeled=pile).close()
    paths = [tmp_path / "0", *(shutil.copy(tmp_path / "0", tmp_path / name) for name in "12")]
    reviews = [Review.open(path) for path in paths]
    yield reviews
    for review in reviews:
        review.close()


def at(*numbers, **more):
    return pd.DataFrame({"file": "unlabeled", "row": numbers}).assign(**more)


def verdict_at(review, row):
    return review.export("all").set_index(["file", "row"])["verdict"]["unlabeled", row]


def all_that_it_says(review):
    tables = [review.export(what) for what in ("log", "all", "duplicates")]
    tables += [review.next(50), review.waiting(), review.duplicates(doubtful=True)]
    tables += [review.agreement(), review.progress()]
    tables = [table.drop(columns="row_key", errors="ignore") for table in tables]
    return review.status(), review.flow(), [table.to_csv() for table in tables]


def swap(*reviews):
    logs = [review.export("log") for review in reviews]
    for review in reviews:
        for log in logs:
            review.record(log)


def do_something(review, rng):
    name, records = rng.choice(NAMES), at(*rng.choice(np.arange(1, 40), 2, replace=False))
    kind = rng.choice(["read", "read", "judge", "judge", "settle", "undo", "regroup", "audit"])

    def filled(sheet):
        verdicts = rng.choice(["yes", "no", "no", "unsure", ""], len(sheet))
        reasons = np.where(verdicts == "no", rng.choice(["", "Mice", "Old"], len(sheet)), "")
        return sheet.assign(verdict=verdicts, exclusion_reason=reasons)

    if kind == "read":
        review.record(filled(review.next(3)), reviewer=name, note=rng.choice(NOTES))
    elif kind == "judge":
        review.record(filled(at(rng.choice([1, 2, 3, 35, 36, 37, 38]))), reviewer=name)
    elif kind == "settle":
        review.settle(filled(review.disagreements()), reviewer=name)
    elif kind == "undo":
        review.undo(reviewer=name)
    elif kind == "regroup":
        pairs = [records, review.duplicates(), review.duplicates(doubtful=True)][rng.integers(3)]
        change = review.split if rng.random() < 0.6 else review.merge
        change(pairs if pairs is records else pairs.sample(min(len(pairs), 1), random_state=rng))
    elif rng.random() < 0.3:
        review.close_audit()
    else:
        review.record(filled(review.audit(5)[:3]), reviewer=name)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(8))
def test_three_copies_agree_after_any_history(copies, rows, seed, tmp_path):
    rng = np.random.default_rng(seed)
    fresh = Review.open(shutil.copy(tmp_path / "0", tmp_path / "fresh"))
    sent = []
    for step in range(45):
        if step == 30 and seed % 2:
            for review in (*rng.permutation(copies), fresh):
                review.add(rows[34:])
        review = copies[rng.integers(3)]
        do_something(review, rng)
        if rng.random() < 0.3:
            sent.append(review.export("log"))
        if sent and rng.random() < 0.3:  # It may be late, or again, or only in part.
            log = sent[rng.integers(len(sent))]
            review.record(log.sample(frac=rng.choice([0.5, 1, 1]), random_state=rng))

    logs = [review.export("log") for review in copies]
    for review in copies:
        for turn in rng.permutation(3):
            review.record(logs[turn])
    agreed = all_that_it_says(copies[0])
    whole = copies[0].export("log")
    assert set(whole["verdict_id"]) == {id for log in logs for id in log["verdict_id"]}
    whole.sample(frac=1, random_state=rng).to_csv(tmp_path / "log.csv", index=False)
    assert fresh.record(tmp_path / "log.csv") == (whole["verdict_action"] != "add").sum()
    with fresh, Review.open(tmp_path / "1") as reopened, warnings.catch_warnings(action="error"):
        assert [copies[2].record(log) for log in (*sent, whole)] == [0] * (len(sent) + 1)
        for review in (copies[1], copies[2], fresh, reopened):
            assert all_that_it_says(review) == agreed


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_every_kind_of_event_travels_in_a_file(copies, tmp_path, suffix):
    mine, theirs, _ = copies
    theirs.split(at(36))
    theirs.merge(at(20, 21))
    theirs.record(at(1, 36, verdict=["yes", "no"], exclusion_reason=["", "Mice"]), note="=a ")
    theirs.record(at(5, verdict="yes"), reviewer="bob")
    theirs.undo(reviewer="bob")
    theirs.record(theirs.audit(20)[:8].assign(verdict="no"), reviewer="bob")
    theirs.close_audit()
    theirs.settle(at(7, verdict="yes"), reviewer="cy")
    log = tmp_path / f"log.{suffix}"
    assert main(["review", "export", str(tmp_path / "1"), "--log", "-o", str(log)]) == 0
    with warnings.catch_warnings(action="error"):
        assert [mine.record(log, reviewer="ann") for _ in range(2)] == [17, 0]
    assert all_that_it_says(mine) == all_that_it_says(theirs)
    assert (verdict_at(mine, 1), verdict_at(mine, 36), len(mine.status().audits)) == (
        "yes",
        "no",
        1,
    )


def test_a_verdict_that_its_colleague_never_saw_is_not_overridden(copies):
    one, two, three = copies
    one.record(at(6, verdict="yes"), reviewer="ann")
    two.settle(at(6, verdict="no"), reviewer="cy")
    one.settle(at(7, verdict="yes"), reviewer="ann")
    two.settle(at(7, verdict="no"), reviewer="bob")
    three.merge(at(8, 9))
    two.record(at(8, 9, verdict=["yes", "no"]), reviewer="bob")
    swap(*copies)
    assert [sorted(review.disagreements()["row"]) for review in copies] == [[6, 7, 8]] * 3
    one.settle(one.disagreements().assign(verdict="yes"), reviewer="cy")
    swap(*copies)
    assert [review.status().n_confirmed for review in copies] == [3] * 3


def test_a_computer_whose_time_is_wrong_can_still_correct_a_verdict(copies, monkeypatch):
    one, two, _ = copies
    one.record(at(6, verdict="yes"), reviewer="ann")
    swap(one, two)
    monkeypatch.setattr(time, "time", lambda: 1e9)
    two.record(at(6, verdict="no"), reviewer="ann")
    swap(one, two)
    assert list(one.history(at(6))["verdict"]) == ["yes", "no"]
    assert verdict_at(one, 6) == "no"


def test_a_sample_that_two_copies_both_drew_counts_once(copies):
    one, two, _ = copies
    assert one.audit(10).equals(two.audit(10))
    swap(one, two)
    assert (len(one.status().audits), one.status()) == (1, two.status())


def test_copies_may_add_their_searches_in_any_order_but_must_add_them(copies, rows, tmp_path):
    one, two, _ = copies
    for name, part in ("a.csv", rows[36:40]), ("b.csv", rows[40:]):
        part.to_csv(tmp_path / name, index=False)
        one.add(tmp_path / name)
    one.audit(30)
    one.record({"doi": ["10.5555/37", "10.5555/41"], "verdict": ["yes", "no"]})
    two.add(tmp_path / "b.csv")
    for lines in slice(None), slice(2, 3):  # An audit covers every search, whatever it drew.
        with pytest.raises(InputError, match="a search that this copy has yet to add"):
            two.record(one.export("log")[lines])
    assert list(two.export("log")["verdict_action"]) == ["add"]
    two.add(tmp_path / "a.csv")
    with pytest.warns(InputWarning, match="in another order"):
        assert two.record(one.export("log")) == 3
    assert list(two.export("found")["doi"]) == ["10.5555/37"]
    assert list(two.waiting()["doi"]) == list(one.waiting()["doi"])


@pytest.mark.parametrize("others", [slice(39, 35, -1), slice(40, 44)])
def test_another_file_of_the_same_name_and_size_is_not_taken_for_it(copies, rows, tmp_path, others):
    one, two, _ = copies
    for review, part in (one, rows[36:40]), (two, rows[others]):
        part.to_csv(tmp_path / "export.csv", index=False)
        review.add(tmp_path / "export.csv")
    sheet = one.next(50).query("file != 'unlabeled'").assign(verdict="yes")
    one.record(sheet)
    with pytest.raises(InputError, match="added another file under the name"):
        two.record(one.export("log"))
    with pytest.raises(InputError, match=r"sorted|another review"):
        two.record(sheet)


def test_a_copy_learns_from_the_log_that_the_review_is_double_screened(copies):
    one, two, _ = copies
    one.record(one.next(50, reviewer="ann", double_screen=True).assign(verdict="no"))
    two.record(one.export("log"))
    assert (two.status().n_lacking_second_opinion, two.status()) == (34, one.status())
    assert not two.status(reviewer="bob").can_stop


def test_a_decision_that_two_copies_took_in_does_not_undo_its_correction(copies, rows, tmp_path):
    one, two, _ = copies
    later = tmp_path / "later.csv"
    rows[40:41].assign(asreview_label=0, asreview_user_name="ann").to_csv(later, index=False)
    one.add(later)
    one.record({"doi": ["10.5555/40"], "verdict": ["yes"]}, reviewer="ann")
    two.add(later)
    swap(one, two)
    assert one.export("log").equals(two.export("log"))
    assert list(two.export("log")["verdict"]) == ["", "no", "yes"]
    assert list(two.export("found")["doi"]) == ["10.5555/40"]


def test_a_log_with_no_ids_as_earlier_releases_wrote_it_is_taken_once(copies):
    mine, theirs, _ = copies
    mine.record(at(5, 6, verdict="yes"), reviewer="ann")
    swap(mine, theirs)
    theirs.record(at(5, 6, 7, verdict="no"), reviewer="bob")
    theirs.record(at(7, verdict="yes"), reviewer="bob")
    theirs.undo(reviewer="bob")
    theirs.settle(at(5, verdict="yes"), reviewer="cy")
    log = theirs.export("log").drop(columns=["row_key", "verdict_id", "verdict_detail"])
    assert [mine.record(log) for _ in range(2)] == [6, 0]
    assert [verdict_at(mine, row) for row in (5, 6, 7)] == ["yes", "disputed", "no"]
    mine.record(at(7, verdict="yes"), reviewer="bob")
    assert (mine.record(log), verdict_at(mine, 7)) == (0, "yes")


def test_an_altered_log_changes_nothing_and_says_so(copies):
    mine, theirs, _ = copies
    mine.record(at(5, verdict="yes"))
    mine.audit(5)
    log = mine.export("log")
    with pytest.warns(InputWarning, match="what was changed on 1 line of the log"):
        assert mine.record(log.replace({"verdict": {"yes": "no"}})) == 0
    with pytest.raises(InputError, match="row 1: its 'verdict_detail' is cut short"):
        theirs.record(log.assign(verdict_detail=log["verdict_detail"].str[:20]))
    assert (verdict_at(mine, 5), len(theirs.export("log"))) == ("yes", 0)


def test_a_log_starts_a_review_of_a_changed_pile(copies, rows):
    old = copies[0]
    old.record(at(5, 6, verdict=["yes", "no"]), reviewer="ann", note="why")
    old.record(at(6, verdict="yes"), reviewer="bob")
    old.settle(at(6, verdict="no"), reviewer="cy")
    old.record(at(7, verdict="yes"), reviewer="ann")
    old.undo(reviewer="ann")
    old.audit(5)
    new = Review.create(None, positive=rows[:2], unlabeled=rows[:1:-1], reviewed=old.export("log"))
    judged = new.search().sort_values("doi")[["doi", "verdict", "verdict_reviewer", "verdict_note"]]
    assert judged.values.tolist() == [
        ["10.5555/6", "yes", "ann", "why"],
        ["10.5555/7", "no", "cy", ""],
    ]


def test_a_log_names_the_record_on_which_each_verdict_was_given(copies, rows):
    old = copies[0]
    old.record(at(5, 6, verdict=["yes", "no"]), reviewer="ann")
    old.merge(at(5, 6))
    new = Review.create(None, positive=rows[:2], unlabeled=rows[:1:-1], reviewed=old.export("log"))
    judged = new.search().sort_values("doi")[["doi", "verdict"]]
    assert judged.values.tolist() == [["10.5555/6", "yes"], ["10.5555/7", "no"]]


def test_a_decision_that_comes_again_changed_is_named_and_never_stands(copies, rows, tmp_path):
    old, later = copies[0], tmp_path / "later.csv"
    rows[40:41].assign(asreview_label=0).to_csv(later, index=False)
    old.add(later)
    rows[40:41].assign(asreview_label=1).to_csv(later, index=False)
    with pytest.warns(InputWarning, match="kept 1 verdict that the file's decisions contradict"):
        old.add(later)
    new = Review.create(None, positive=rows[:2], unlabeled=rows[2:], reviewed=old.export("log"))
    for review in old, new:
        assert (review.flow()["excluded"], review.flow()["imported"]) == (1, {"ASReview": 1})
