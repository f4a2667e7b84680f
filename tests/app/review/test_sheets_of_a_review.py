"""A sheet says whose it is, and whatever was typed on it is saved or named."""

import warnings

import pandas as pd
import pytest

from pu_svm.exceptions import InputError, InputWarning


def sheets(review):
    for name, verdict in ("ann", "yes"), ("bob", "no"):
        yield review.next(3, reviewer=name, double_screen=True).assign(verdict=verdict)


@pytest.mark.parametrize("at_once", [False, True])
def test_a_coordinator_records_each_sheet_as_its_reviewers(review, at_once):
    both = list(sheets(review))
    for batch in [both] if at_once else both:
        review.record(batch)
    assert (review.status().reviewers, review.status().n_disputed) == ({"ann": 3, "bob": 3}, 3)


def test_a_sheet_is_not_recorded_for_another_until_its_reviewer_has_handed_it_in(review):
    anns, _ = sheets(review)
    with pytest.raises(InputError, match="made for 'ann', so it cannot be recorded for 'cy'"):
        review.record(anns, reviewer="cy")
    review.record(anns, reviewer="Ann")
    with pytest.warns(InputWarning, match="made for 'ann', and now counts for 'cy' too"):
        review.record(anns.assign(verdict="no"), reviewer="cy")
    review.record(anns.assign(reviewer="dan"), reviewer="cy")
    assert review.status().reviewers == {"ann": 3, "cy": 3, "dan": 3}


def test_a_sheet_with_no_name_does_not_change_verdicts_in_silence(review):
    batch = review.next(3)
    review.record(batch.assign(verdict=["yes", "yes", "unsure"]))
    with pytest.warns(InputWarning, match="names no reviewer, so it changes 2 verdicts"):
        review.record(batch.assign(verdict="no"))


def test_a_sheet_with_more_filled_in_does_not_take_back_a_correction(review):
    batch = review.next(3, reviewer="ann")
    review.record(batch.assign(verdict=["no", "no", ""]))
    review.record(batch[:1].assign(verdict="yes"))
    with pytest.warns(InputWarning, match="recorded before"):
        assert review.record(batch.assign(verdict="no")) == 1
    assert (review.status().n_confirmed, review.status().n_rejected) == (1, 2)


@pytest.mark.parametrize("change", ["correct", "undo", "settle"])
def test_a_sheet_that_comes_again_with_reasons_takes_back_no_later_change(review, change):
    sheet = review.next(3, reviewer="ann").assign(verdict="no")
    review.record(sheet)
    last = sheet[2:][["id"]].assign(verdict="yes")
    if change == "undo":
        review.undo(reviewer="ann")
    elif change == "settle":
        review.settle(last, reviewer="cy")
    else:
        review.record(last, reviewer="ann")
    with warnings.catch_warnings(action="ignore"):
        review.record(sheet.assign(exclusion_reason=["", "Mice", "Mice"]))
    flow = review.flow()
    assert (flow["excluded"], flow["excluded_by_reason"], flow["undecided"]) == (2, {"Mice": 1}, 0)


def test_a_row_that_was_undone_can_get_the_same_verdict_in_a_new_batch(review):
    review.record(review.next(1).assign(verdict="yes"))
    review.undo()
    assert review.record(review.next(3).assign(verdict="yes")) == 3


def test_settlements_that_come_again_overrule_no_later_ones(review):
    review.record(list(sheets(review)))
    sheet = review.disagreements(reviewer="cy").assign(verdict=["no", "no", ""])
    review.settle(sheet)
    review.settle(sheet[:1].assign(verdict="yes"))
    review.settle(sheet[1:2][["id"]].assign(verdict="yes"), reviewer="dan")
    with pytest.warns(InputWarning, match="2 verdicts of it changed since"):
        assert review.settle(sheet.assign(verdict="no")) == 1
    assert review.status().n_confirmed == 2


def test_an_arbiter_who_forgets_to_settle_is_told(review):
    review.record(list(sheets(review)))
    with pytest.warns(InputWarning, match="settle no conflict"):
        review.record(review.disagreements().assign(verdict="no"), reviewer="cy")


def test_a_name_on_the_first_line_is_that_of_the_whole_sheet(review):
    review.record(review.next(3).assign(verdict="no", verdict_reviewer=["Ann", "", ""]))
    assert review.status().reviewers == {"Ann": 3}


@pytest.mark.parametrize("order", [1, -1])
def test_a_yes_and_a_no_on_a_known_positive_are_in_conflict_in_either_order(review, order):
    known = review.search(verdict="known")[:1][["id"]]
    for name, verdict in [("ann", "yes"), ("bob", "no")][::order]:
        review.record(known.assign(verdict=verdict), reviewer=name)
    assert review.status().n_disputed == 1


@pytest.mark.parametrize("word", ["u", "U", "unknown"])
def test_the_pages_key_for_unsure_works_on_a_sheet(review, word):
    review.record(review.next(1).assign(verdict=word))
    assert review.status().n_unsure == 1


@pytest.mark.parametrize("column", ["verdict_note", "note", "Notes", "comment", "Remarks"])
def test_a_note_is_saved_under_any_of_its_usual_names(review, column):
    with warnings.catch_warnings(action="error"):
        review.record(review.next(1).assign(verdict="yes", **{column: "fits"}))
    assert list(review.search()["verdict_note"]) == ["fits"]


def test_a_header_that_was_retyped_in_words_is_read_the_same(review):
    sheet = review.next(1, reviewer="ann").assign(verdict="no", exclusion_reason="Mice")
    sheet = sheet.assign(verdict_note="why").rename(columns=lambda c: c.replace("_", " ").title())
    review.record(sheet)
    said = review.search()[["verdict_reviewer", "verdict_note", "exclusion_reason"]]
    assert said.values.tolist() == [["ann", "why", "Mice"]]


def test_the_gaps_that_r_writes_are_no_names_or_notes(review, tmp_path):
    sheet = review.next(2).assign(verdict=["no", ""]).replace("", None)
    sheet.to_csv(tmp_path / "r.csv", na_rep="NA")
    with warnings.catch_warnings(action="error"):
        review.record(tmp_path / "r.csv", reviewer="ann")
    said = review.search()[["verdict_reviewer", "verdict_note", "exclusion_reason"]]
    assert said.values.tolist() == [["ann", "", ""]]


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ({"verdict_note": ["", "ask Bob"]}, "blank on 1 line, first beside 'ask Bob' in row 2"),
        ({"exclusion_reason": ["", "Mice"]}, "first beside 'Mice' in row 2"),
        ({"Full text?": ["seen", ""]}, r"typed in 'Full text\?' is not saved"),
        ({"Score": [5, 3]}, "typed in 'Score' is not saved"),
        ({"Reasons": ["", "old"]}, "typed in 'Reasons' is not saved"),
        ({"checked": ["by phone", ""]}, "typed in 'checked' is not saved"),
        ({"notes": ["the pile's own", "mine"]}, "typed in 'notes' is not saved"),
    ],
)
def test_what_cannot_be_saved_is_named(papers, search_of, typed, named):
    search = search_of(papers(40, 8).assign(notes="the pile's own", checked=""), 2)
    review = search.review(roles={"ignored": ["notes", "checked"]})
    batch = review.next(2).assign(verdict=["yes", ""])
    with pytest.warns(InputWarning, match=named):
        assert review.record(batch.assign(**typed)) == 1
    with warnings.catch_warnings(action="error"):
        review.record(batch)


def test_two_lines_on_one_row_keep_both_notes(review):
    row = review.next(1).assign(verdict="no")
    review.record(pd.concat([row.assign(note="short"), row.assign(note="in mice")]))
    assert list(review.search()["verdict_note"]) == ["short; in mice"]


@pytest.mark.parametrize("reason", ["Missing", "N/A", "None"])
def test_a_reason_that_looks_like_a_gap_is_saved(small, reason):
    review = small.review(exclusion_reasons=["None"])
    review.record(review.next(1).assign(verdict="no", exclusion_reason=reason))
    assert review.flow()["excluded_by_reason"] == {reason: 1}


@pytest.mark.parametrize("columns", [slice(None), ["id", "verdict", "exclusion_reason"]])
def test_numbers_never_turn_into_other_reasons(small, columns):
    review = small.review(exclusion_reasons=["Mice", "Old"])
    sheet = review.next(2).assign(verdict="no", exclusion_reason=[1, 2]).loc[:, columns]
    review.exclusion_reasons = ["Mice", "Old", "A letter"]
    review.record(sheet)
    review.exclusion_reasons = ["A letter", "Mice", "Old"]
    with pytest.raises(InputError, match="have changed since the sheet was made"):
        review.record(sheet)
    assert review.flow()["excluded_by_reason"] == {"Mice": 1, "Old": 1}


@pytest.fixture
def judged(review):
    batch = review.next(4)
    review.record(batch.assign(verdict=["yes", "no", "yes", "yes"]), reviewer="ann", note="a")
    review.record(batch[:3].assign(verdict=["yes", "no", "no"]), reviewer="bob", note="b")
    return review


@pytest.mark.parametrize("reviewer", [None, "ann", "cy"])
def test_the_reviews_own_export_adds_nothing(judged, reviewer):
    with warnings.catch_warnings(action="error"):
        for what in "all", "positives", "found", "log":
            assert judged.record(judged.export(what), reviewer=reviewer) == 0


def test_a_change_in_an_export_is_the_verdict_of_whoever_records_it(judged):
    finds = judged.export("found")
    assert judged.record(finds.assign(verdict="no"), reviewer="cy") == 2
    assert (judged.status().n_disputed, judged.status().reviewers["cy"]) == (3, 2)


def test_a_second_screener_who_fills_in_an_export_is_told_that_only_changes_count(judged):
    with pytest.warns(InputWarning, match="only changes are verdicts of 'cy', and 1 line had none"):
        judged.record(judged.export("found").assign(verdict=["yes", "no"]), reviewer="cy")


def test_a_note_beside_an_unread_row_of_an_export_is_named(judged):
    rows = judged.export("all")
    rows.loc[rows.index[-1], "verdict_note"] = "ask Bob"
    with pytest.warns(InputWarning, match="first beside 'ask Bob'"):
        judged.record(rows)


def test_an_old_export_takes_back_no_correction(judged):
    finds = judged.export("found")
    judged.settle(finds[["id"]].assign(verdict="no"), reviewer="cy")
    with pytest.warns(InputWarning, match="left out 2 lines of the export"):
        assert judged.record(finds) == 0


def test_an_export_brings_its_reviewers_to_a_copy_that_lacks_them(judged, small):
    copy = small.review()
    copy.record(judged.export("found"))
    assert copy.status().reviewers == {"ann": 2, "bob": 1}
