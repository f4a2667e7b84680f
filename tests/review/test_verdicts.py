"""Recording, changing and matching verdicts; duplicates."""

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review
from pu_svm.exceptions import InputError, InputWarning


@pytest.fixture
def review(papers, search_of):
    return search_of(papers(40, 8), 2).review()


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


def test_reviewers(review):
    batch = review.next(3)
    review.record(batch.assign(verdict=["yes", "yes", "unsure"]), reviewer="ann")
    review.record(batch.assign(verdict=["yes", "no", "no"], reviewer="bob"))
    assert counts(review) == (1, 1, 0, 1)
    assert review.status().reviewers == {"ann": 3, "bob": 3}
    assert not len(review.second_opinions(reviewer="ann"))
    settled = review.disagreements().assign(verdict="yes")
    assert [review.settle(settled, reviewer="ann") for _ in range(2)] == [1, 0]
    # An old batch that is sent again does not reopen what was settled.
    assert review.record(batch.assign(verdict=["yes", "no", "no"]), reviewer="bob") == 0
    assert counts(review) == (2, 1, 0, 0)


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
        (lambda b: b[["title", "verdict"]], "needs the columns 'file' and 'row', or 'id'"),
        (lambda b: b.drop(columns="verdict"), "has no column 'verdict'"),
        (lambda b: pd.concat([b, b[:1].assign(verdict="no")]), "row 4: .* another verdict"),
        (
            lambda b: {"id": [b["id"][0], "S0-0000"], "verdict": ["no"] * 2},
            "row 2: .* known positive",
        ),
    ],
)
def test_a_bad_line_records_nothing(review, spoil, cause):
    with pytest.raises(InputError, match=cause):
        review.record(spoil(review.next(3).assign(verdict="yes")))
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


def test_a_record_that_two_searches_returned_is_offered_once(papers):
    rows = papers(12, 4).drop(columns=["truth", "id"]).assign(year="2020", doi="", pmid="")
    rows.loc[[0, 2], "doi"] = ["10.1/known", "10.1/AB"]
    rows.loc[3, "pmid"] = "123"
    rows.loc[[6, 7], ["title", "doi"]] = [["Editorial", "10.1/e1"], ["Editorial", "10.1/e2"]]
    other = (
        rows.loc[[0, 2, 3, 4, 5]]
        .assign(abstract="as another database has it")
        .reset_index(drop=True)
    )
    other["title"] = ["Known", "Other", "Third", rows["title"][4].upper() + ".", rows["title"][5]]
    other.loc[1, "doi"] = "https://doi.org/10.1/ab"
    other.loc[4, "year"] = "2021"  # so this one is new
    with pytest.warns(InputWarning, match="merged 3 duplicate rows"):
        review = Review.create(None, positive=rows[:2], unlabeled=[rows[2:], other])
    batch = review.next(100)
    assert (len(batch), review.status().n_duplicates) == (11, 4)
    second = batch["file"][batch["year"] == "2021"].item()
    review.record({"file": [second], "row": [2], "verdict": ["yes"]})
    assert list(review.export("found")["doi"]) == ["10.1/AB"]
    assert review.add(other) == 0


def test_exact_copies_are_offered_once_but_equal_rows_with_ids_are_not_merged():
    rng = np.random.default_rng(0)
    # A job's title and a year do not make a reference.
    rows = pd.DataFrame({"title": "clerk", "year": 2020, "pay": rng.normal(size=30)})
    rows[["age", "hours", "leave"]] = rng.normal(size=(30, 3))
    pile = pd.concat([rows[2:], rows[:10]], ignore_index=True)
    with pytest.warns(InputWarning, match="merged 10 duplicate rows"):
        assert len(Review.create(None, positive=rows[:2], unlabeled=pile).next(100)) == 28
    known, pile = rows[:2].assign(id=["a", "b"]), pile.assign(id=[f"R{i}" for i in range(38)])
    assert len(Review.create(None, positive=known, unlabeled=pile).next(100)) == 38


@pytest.mark.filterwarnings("error::pu_svm.exceptions.InputWarning")
def test_the_first_column_of_a_file_without_a_header_is_its_own(tmp_path):
    rows, files = np.random.default_rng(0).normal(size=(30, 3)), {}
    for name, part in (("positive", rows[:2]), ("unlabeled", rows[2:])):
        np.savetxt(files.setdefault(name, tmp_path / f"{name}.csv"), part, delimiter=",")
    assert Review.create(None, **files).status().n_unreviewed == 28


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_rows_that_are_equal_by_chance_are_each_offered_and_counted():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.choice(list("abc"), 400) for name in ("plan", "region", "size")})
    review = Review.create(None, positive=rows[:5], unlabeled=rows[5:300])
    assert (review.status().n_known, review.status().n_unreviewed) == (5, 295)
    assert review.add(rows[5:300]) == 0
    assert review.add(rows) == 100


def references(papers, n=12):
    return papers(n, 4).drop(columns=["truth", "id"]).assign(year="2020", doi="", pmid="")


@pytest.mark.parametrize(
    "shared", [{"doi": "10.1/supplement"}, {"pmid": "-1"}, {"title": "[Not Available]."}]
)
def test_different_papers_that_share_a_field_stay_apart(papers, shared):
    rows = references(papers)
    rows.loc[5:7, list(shared)] = list(shared.values())
    assert Review.create(None, positive=rows[:2], unlabeled=rows[2:]).status().n_unreviewed == 10


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
def test_the_fullest_copy_stays_and_the_other_is_listed(papers):
    rows = references(papers).rename(columns={"title": "Article Title"})
    pile = pd.concat([rows[5:6].assign(abstract=""), rows[2:]])
    merged = Review.create(None, positive=rows[:2], unlabeled=pile).export("duplicates")
    assert merged[["row", "duplicate_row", "abstract"]].values.tolist() == [
        [5, 1, rows.abstract[5]]
    ]


def test_a_later_search_that_numbers_its_rows_again_and_lacks_a_column(papers):
    rows = papers(40, 8).drop(columns=["id", "truth"])
    first = rows[:30].assign(id=range(30))
    review = Review.create(None, positive=first[:2], unlabeled=first[2:])
    assert review.add(pd.concat([rows[:25], rows[30:35]]).assign(id=range(30))) == 5
    with pytest.warns(InputWarning, match="no column 'abstract'"):
        assert review.add(rows[35:][["title"]]) == 5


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
    batch = one.next(6).assign(verdict="yes")
    with pytest.raises(InputError, match="that of another row"):
        other.record(batch)
    assert one.record(batch.assign(title="edited")) == 6


def test_one_known_positive_keeps_its_id(papers, search_of):
    assert search_of(papers(15, 4), 1).review().roles["id"] == "id"
