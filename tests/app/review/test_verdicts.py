"""Recording, changing and matching verdicts; duplicates."""

import pandas as pd
import pytest

from pu_svm import Review
from pu_svm.exceptions import InputError, InputWarning


def counts(review):
    status = review.status()
    return status.n_confirmed, status.n_rejected, status.n_unsure, status.n_disputed


def test_a_verdict_can_be_changed_and_undone_and_its_history_stays(review):
    row = review.next(1)
    review.record(row.assign(verdict="yes"), note="fits")
    review.record(row.assign(verdict="no"))
    assert counts(review) == (0, 1, 0, 0)
    assert review.undo()[["verdict", "verdict_note"]].values.tolist() == [["yes", "fits"]]
    review.undo()
    assert review.next(1).equals(row)
    assert not len(review.undo())
    history = review.history(row)
    assert list(history["verdict"]) == ["yes", "no", "", ""]
    assert list(history["verdict_action"]) == ["record", "record", "undo", "undo"]


def test_blank_and_unsure_lines(review):
    batch = review.next(4).assign(verdict=["yes", None, "unsure", "No"])
    assert [review.record(batch), review.record(batch)] == [3, 0]
    assert counts(review) == (1, 1, 1, 0)
    assert review.status().n_unreviewed == 36
    assert list(batch["id"].isin(review.next(100)["id"])) == [False, True, False, False]


def test_a_note_or_a_name_that_is_no_plain_text_is_saved_as_text(review):
    review.record(review.next(1).assign(verdict="no"), note=5, reviewer="Jos\udce9")
    review.record(review.next(1).assign(verdict="no"), note=None, reviewer=7)
    log = review.export("log")[["verdict_reviewer", "verdict_note"]].values.tolist()
    assert log == [["Jos\\udce9", "5"], ["7", ""]]


def test_reviewers(review):
    batch = review.next(3)
    review.record(batch.assign(verdict=["yes", "yes", "unsure"]), reviewer="ann")
    review.record(batch.assign(verdict=["yes", "no", "yes"], reviewer="bob"))
    assert counts(review) == (2, 0, 0, 1)
    assert review.status().reviewers == {"ann": 3, "bob": 3}
    assert not len(review.second_opinions(reviewer="ann"))
    settled = review.disagreements().assign(verdict="yes")
    assert [review.settle(settled, reviewer="ann") for _ in range(2)] == [1, 0]
    # An old batch that is sent again does not reopen what was settled.
    assert review.record(batch.assign(verdict=["yes", "no", "yes"]), reviewer="bob") == 0
    assert counts(review) == (3, 0, 0, 0)


def test_searching_past_verdicts(review):
    batch = review.next(3).assign(verdict=["yes", "no", "no"], note=["", "100% 'odd'", ""])
    review.record(batch)
    assert list(review.search()["id"]) == list(batch["id"][::-1])
    assert list(review.search("% 'ODD")["id"]) == [batch["id"][1]]
    assert list(review.search(batch["title"][2].upper(), verdict="no")["id"]) == [batch["id"][2]]
    assert not len(review.search(".*"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda b: b.assign(verdict=["yes", "no", "yse"]), "row 3: the verdict 'yse'"),
        (lambda b: b.assign(row=[*b["row"][:2], 999]), "row 3: the review has no row '999'"),
        (lambda b: b.assign(file=[*b["file"][:2], "x.csv"]), "row 3: 'x.csv' is not one of"),
        (lambda b: b.assign(id=list(b["id"][::-1])), "row 1: its id is .* sorted"),
        (lambda b: b[["id", "verdict"]].assign(id=[*b["id"][:2], "Z"]), "row 3: no row .* 'Z'"),
        (lambda b: b[["title", "verdict"]], "needs the columns 'file' and 'row', or the id column"),
        (lambda b: b.drop(columns="verdict"), "has no column 'verdict'"),
        (lambda b: pd.concat([b, b[:1].assign(verdict="no")]), "row 4: .* another verdict"),
    ],
)
def test_a_bad_line_records_nothing(review, spoil, cause):
    with pytest.raises(InputError, match=cause):
        review.record(spoil(review.next(3).assign(verdict="yes").drop(columns="row_key")))
    assert not len(review.export("log"))


def test_ids_that_a_spreadsheet_changed(papers, search_of):
    ids = ["a", "b", "007", "123456789012345678", "=1+1"]
    review = search_of(papers(5, 3).assign(id=ids), 2).review(roles={"id": "id"})
    batch = review.next().replace({"id": {"007": "7", ids[3]: "1.23457E+17"}})
    assert review.record(batch.assign(verdict="no")) == 3


def test_a_rows_own_note_and_verdict_columns_are_not_ours(papers, search_of):
    search = search_of(papers(20, 4).assign(note="theirs", verdict="old"), 2)
    review = search.review(roles={"ignored": ["note", "verdict"]})
    review.record(review.next(1).assign(verdict="yes"))
    row = review.export("found").iloc[0]
    assert list(row[["note", "verdict_note", "input_verdict", "verdict"]]) == [
        "theirs",
        "",
        "old",
        "yes",
    ]


def test_earlier_verdicts_are_taken_in(search):
    earlier = search.answered(search.pile[:50])[["id", "verdict"]]
    review = search.review(reviewed=earlier)
    assert counts(review)[:2] == tuple((earlier["verdict"] == w).sum() for w in ("yes", "no"))
    assert not set(review.next(600)["id"]) & set(earlier["id"])


def test_an_old_batch_does_not_take_back_a_correction(review):
    batch = review.next(5).assign(verdict="no")
    review.record(batch)
    review.record(batch[:1].assign(verdict="yes"))
    with pytest.warns(InputWarning, match="recorded before"):
        assert review.record(batch) == 0
    assert counts(review)[:2] == (1, 4)
    assert review.record(batch[:1]) == 1


def test_an_export_can_be_recorded_again(review):
    batch = review.next(2)
    review.record(batch.assign(verdict="yes"), reviewer="first")
    review.record(batch.assign(verdict=["yes", "no"]), reviewer="second")
    review.record(review.export("all"), reviewer="first")
    assert review.status().reviewers == {"first": 2, "second": 2}


def test_without_ids_the_cells_show_a_batch_of_another_review(papers):
    rows = papers(40, 8).drop(columns=["id", "truth"])
    one, other = (
        Review.create(None, positive=rows[:2], unlabeled=pile) for pile in (rows[2:], rows[:1:-1])
    )
    batch = one.next(6).assign(verdict="yes").drop(columns="row_key")
    with pytest.raises(InputError, match="that of another row"):
        other.record(batch)
    assert one.record(batch.assign(title="edited")) == 6


def test_one_known_positive_keeps_its_id(papers, search_of):
    assert search_of(papers(15, 4), 1).review().roles["id"] == "id"


def test_a_known_positive_can_be_given_a_no(review):
    known = review.search(verdict="known")[["file", "row", "id"]]
    assert review.record(known.assign(verdict="yes")) == 0
    assert review.record(known[:1].assign(verdict="no", exclusion_reason="A letter")) == 1
    status = review.status()
    assert (status.n_known, status.n_rejected, status.n_unreviewed) == (1, 1, 38)
    assert list(review.export("positives")["id"]) == [known["id"][1]]
    assert review.export("all")["id"].is_unique
    assert known["id"][0] not in set(review.next(100)["id"])
    review.undo()
    assert (review.status().n_known, review.status().n_rejected) == (2, 0)


def test_searching_the_unread_rows(review):
    ranked = review.next(100)
    review.record(ranked[:1].assign(verdict="no"))
    ranked = review.next(100)
    holds_it = (ranked["title"] + " " + ranked["abstract"]).str.contains("lipid")
    assert 0 < holds_it.sum() < len(ranked)
    assert list(review.search("LIPID", verdict="unread")["id"]) == list(ranked["id"][holds_it])


def test_exclusion_reasons_are_listed_logged_and_exported(papers, search_of):
    review = search_of(papers(40, 8), 2).review(exclusion_reasons=["Animals", "Not a trial"])
    batch = review.next(5)
    why = [" not a  TRIAL", 1, "Too old", None, None]
    review.record(batch.assign(verdict=[*["no"] * 4, "yes"], exclusion_reason=why))
    assert review.exclusion_reasons == ("Animals", "Not a trial", "Too old")
    for what in ("log", "all"):
        reasons = review.export(what).set_index("id")["exclusion_reason"][batch["id"]]
        assert list(reasons) == ["Not a trial", "Animals", "Too old", "", ""]
    assert list(review.search("too old")["id"]) == [batch["id"][2]]
    assert review.record(batch[2:3].assign(verdict="no", exclusion_reason="animals")) == 1
    review.exclusion_reasons = ["Children"]
    assert review.flow()["excluded_by_reason"] == {"Animals": 2, "Not a trial": 1}


def test_a_reason_and_a_note_can_be_added_one_after_the_other(review):
    row = review.next(1).assign(verdict="no")
    review.record(row.assign(exclusion_reason="NA"), note="in mice")
    review.record(row.assign(exclusion_reason="Animals"))
    standing = review.search()[["verdict_note", "exclusion_reason"]].values.tolist()
    assert (standing, review.exclusion_reasons) == ([["in mice", "Animals"]], ("Animals",))


def test_a_reason_that_cannot_be_used_is_not_passed_in_silence(review):
    row = review.next(1)
    with pytest.raises(InputError, match="no exclusion reason number 3"):
        review.record(row.assign(verdict="no", exclusion_reason=3))
    with pytest.warns(InputWarning, match="only a no"):
        review.record(row.assign(verdict="yes", exclusion_reason="Animals"))
    assert review.exclusion_reasons == ()


def test_rows_left_blank_above_an_answer_are_offered_first(search):
    review = search.review()
    batch = review.next(20)
    review.record(batch.assign(verdict=["", *["no"] * 17, "", ""]))
    assert review.next(1)["id"][0] == batch["id"][0]


def test_a_status_follows_from_the_file_alone(search, tmp_path):
    with search.review(tmp_path / "open") as review:
        batch = search.answered(review.next(40))
        search.review(tmp_path / "reopened").close()
        for start in range(0, 40, 5):
            review.record(batch[start : start + 5])
            with Review.open(tmp_path / "reopened") as other:
                other.record(batch[start : start + 5])
        assert review.status() == Review.open(tmp_path / "reopened").status()


def test_earlier_sheets_keep_their_doubts_notes_and_reviewers(search):
    sheet = search.pile[:3][["id"]].assign(verdict=["yes", "unsure", "no"], reviewer="ann")
    log = search.review(reviewed=sheet.assign(note=["a", "b", "c"])).export("log")
    lines = log[["verdict_note", "verdict", "verdict_reviewer"]].values.tolist()
    assert sorted(lines) == [["a", "yes", "ann"], ["b", "unsure", "ann"], ["c", "no", "ann"]]


def test_preferences_are_kept_for_each_reviewer(search, tmp_path):
    search.review(tmp_path / "r").set_preferences({"words": ["bee"]}, reviewer="ann")
    with Review.open(tmp_path / "r") as review:
        assert [review.preferences(reviewer=n) for n in ("ann", "bob")] == [{"words": ["bee"]}, {}]
