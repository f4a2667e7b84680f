"""A line of a review's sheet names its record by a key, and a sheet without keys by its cells."""

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review, discover
from pu_svm.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")


def rejected(review):
    return set(review.search(verdict="no")["title"])


def survey(plant, **more):
    titles = [f"{plant} found at site {k} of the survey" for k in range(30)]
    rows = pd.DataFrame({"title": titles, "journal": "Walls", "year": np.arange(30) % 7 + 2000})
    return Review.create(None, unlabeled=rows.assign(**more), query=plant)


def numbers(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(3000, 900, (60, 3)), columns=[*"abc"])
    rows = rows.assign(flag=rng.random(60) < 0.1, day=pd.date_range("2020-03-01", periods=60))
    return Review.create(None, positive=rows[:3], unlabeled=rows[3:].reset_index(drop=True))


@pytest.mark.parametrize(
    "change",
    [
        lambda batch: batch[["row_key", "verdict"]],
        lambda batch: batch[["row_key", "verdict"]].set_axis(["Row Key", "Verdict"], axis=1),
        lambda batch: batch.assign(file="C:\\Ann\\another name.csv"),
        lambda batch: batch.assign(row_key=batch.row_key.str.upper() + "-bcd"),
        lambda batch: batch.assign(id=batch.id + " (corrected)", title="edited"),
        lambda batch: batch.assign(row_key=["", *batch.row_key[1:]]),
        lambda batch: batch.assign(row_key=["", *batch.row_key[1:]])[["id", "verdict", "row_key"]],
        lambda batch: batch.drop(columns=["row_key", "id"]),
    ],
)
def test_a_line_finds_its_record(search, change):
    review = search.review()
    batch = review.next(6).assign(verdict="no")
    assert review.record(change(batch)) == 6
    assert rejected(review) == set(batch.title)


def test_a_sheet_of_keys_that_nobody_filled_in_records_nothing(search):
    review = search.review()
    assert review.record(review.next(6)[["row_key", "verdict"]]) == 0


def test_a_key_of_another_review_is_refused(search, search_of, papers):
    with pytest.raises(InputError, match=r"row 1: .* another review, or .* has yet to add"):
        search_of(papers(seed=1), 5).review().record(search.review().next(3).assign(verdict="no"))


def test_a_sheet_of_a_later_search_is_recorded_once_the_copy_has_added_it(search, papers, tmp_path):
    search.review(tmp_path / "ann").close()
    (tmp_path / "bob").write_bytes((tmp_path / "ann").read_bytes())
    later = papers(10, 2, seed=1).drop(columns="truth")
    with Review.open(tmp_path / "ann") as ann, Review.open(tmp_path / "bob") as bob:
        ann.add(later)
        sheet = ann.next(1000).query("id in @later.id").assign(verdict="no")
        with pytest.raises(InputError, match="has yet to add"):
            bob.record(sheet)
        bob.add(later)
        bob.record(sheet)
        assert rejected(bob) == set(later.title)


@pytest.mark.parametrize("column", ["row", "id", "title"])
def test_a_column_that_was_sorted_apart_from_the_keys_is_refused(search, column):
    review = search.review()
    batch = review.next(6).assign(verdict="no")[[column, "verdict", "row_key"]]
    with pytest.raises(InputError, match=f"its '?{column}'? is .* sorted without the others"):
        review.record(batch.assign(**{column: list(batch[column][::-1])}))


def test_the_rows_own_column_of_keys_is_kept_and_still_names_them(papers, search_of):
    search = search_of(papers(40, 8), 2)
    known, pile = (rows.rename(columns={"id": "row_key"}) for rows in (search.known, search.pile))
    review = Review.create(None, positive=known, unlabeled=pile)
    batch = review.next(4).assign(verdict="no")
    assert set(batch.input_row_key) < set(pile.row_key)
    assert review.record(batch[:2][["row_key", "verdict"]]) == 2
    assert review.record(pd.DataFrame({"row_key": batch.input_row_key[2:], "verdict": "no"})) == 2
    assert rejected(review) == set(batch.title)


def test_a_review_and_a_list_ignore_each_others_keys(papers):
    rows = papers(80, 20)[["title", "abstract"]]
    given = {"positive": rows[:10], "unlabeled": rows[10:].reset_index(drop=True)}
    review = Review.create(None, **given)
    batch = review.next(5).assign(verdict="no")
    ranked = discover(**given, reviewed=batch, learner="svm").ranked
    assert set(range(1, 71)) - set(ranked.row) == set(batch.row)
    assert rejected(Review.create(None, **given, reviewed=batch)) == set(batch.title)
    review.record(ranked[:5].assign(verdict="no"))
    assert set(review.search(verdict="no").row) == set(ranked.row[:5])


@pytest.mark.parametrize("n_lines", [5, 20])
def test_with_no_keys_the_titles_show_a_sheet_of_another_review(n_lines):
    sheet = survey("Moss").next(n_lines).drop(columns="row_key").assign(verdict="no")
    with pytest.raises(InputError, match=r"its 'title' is 'Moss .* 'Fern .* another review"):
        survey("Fern").record(sheet)


@pytest.mark.parametrize("n_lines", [1, 20])
def test_with_no_keys_the_numbers_show_a_sheet_of_another_review(n_lines):
    sheet = numbers(0).next(n_lines).drop(columns="row_key").assign(verdict="no")
    with pytest.raises(InputError, match="another review"):
        numbers(1).record(sheet)


@pytest.mark.parametrize(
    ("column", "rewrite"),
    [
        ("a", "{:.2f}".format),
        ("a", "${:,.0f}".format),
        ("a", "{:.2E}".format),
        ("a", "{:.1%}".format),
        ("a", lambda value: f"{value:.4f}".replace(".", ",")),
        ("day", "{:%d/%m/%Y}".format),
        ("day", lambda day: day.toordinal() - 693594),
        ("flag", lambda flag: "WAHR" if flag else "FALSCH"),
    ],
)
def test_with_no_keys_values_may_be_reformatted(column, rewrite):
    review = numbers(0)
    sheet = review.next(20).assign(verdict="no")[["file", "row", column, "verdict"]]
    assert review.record(sheet.assign(**{column: sheet[column].map(rewrite)})) == 20


@pytest.mark.parametrize(
    ("plant", "n_lines", "rewrite"),
    [
        ("Bärlapp", 20, lambda titles: titles.str.encode("utf-8").str.decode("cp1252")),
        ("Mech włoski", 20, lambda titles: titles.str.replace("ł", "?")),
        ("Moss", 20, lambda titles: titles.str.upper().str[:-4] + "..."),
        ("Moss", 20, lambda titles: titles.mask(titles.index % 2 == 0, "I could not find this")),
        ("Mos", 1, lambda titles: titles.str.replace("Mos", "Moss")),
    ],
)
def test_with_no_keys_titles_may_be_garbled_or_corrected(plant, n_lines, rewrite):
    review = survey(plant)
    sheet = review.next(n_lines).drop(columns="row_key").assign(verdict="no")
    assert review.record(sheet.assign(title=rewrite(sheet.title))) == n_lines


def test_with_no_keys_one_column_may_be_rewritten_if_the_others_agree():
    review = numbers(0)
    sheet = review.next(20).drop(columns="row_key").assign(verdict="no")
    assert review.record(sheet.assign(a=sheet.a * 2.54)) == 20
