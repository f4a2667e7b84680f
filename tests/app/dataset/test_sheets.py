"""`discover` and a review read a sheet of verdicts by the same rules."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pu_svm import PUSVC, Review, discover
from pu_svm.__main__ import main
from pu_svm.exceptions import InputError, InputWarning

from samples import pu_blobs

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
X, S, Y = pu_blobs(200)
ROWS = pd.DataFrame(X.round(4), columns=[*"abcd"])
WITH_IDS = ROWS.assign(id=[f"r{k}" for k in range(len(S))])
QUICK = {"estimator": PUSVC(C=1.0, cv=2)}


def given(rows=WITH_IDS):
    return {
        "positive": rows[S == 1].reset_index(drop=True),
        "unlabeled": rows[S == 0].reset_index(drop=True),
    }


def by_discover(sheet, rows=WITH_IDS):
    facts = discover(**given(rows), reviewed=sheet, **QUICK).facts
    return facts["n_confirmed"] + facts["n_rejected"]


def by_review(sheet, rows=WITH_IDS):
    return Review.create(None, **given(rows), **QUICK).record(sheet)


def ranked(rows=WITH_IDS, **options):
    return discover(**given(rows), **QUICK, **options).ranked


@pytest.mark.parametrize("read", [by_discover, by_review])
@pytest.mark.parametrize("top", [12, None])
def test_ids_that_were_sorted_apart_from_their_rows_are_refused(read, top):
    sheet = ranked(top=top).assign(verdict="")
    sheet.loc[:9, "verdict"] = "yes"
    assert read(sheet) == 10
    with pytest.raises(InputError, match="sorted without the others"):
        read(sheet.assign(id=sorted(sheet.id)))


@pytest.mark.parametrize("top", [12, None])
def test_verdicts_follow_their_ids_into_a_pile_that_was_sorted(top):
    sheet = ranked(top=top).assign(verdict="")
    sheet.loc[:9, "verdict"] = "yes"
    rows = given() | {"unlabeled": given()["unlabeled"][::-1].reset_index(drop=True)}
    found = discover(**rows, reviewed=sheet, **QUICK)
    assert set(rows["unlabeled"].id) - set(found.ranked.id) == set(sheet.id[:10])


@pytest.mark.parametrize("read", [by_discover, by_review])
def test_a_feature_may_be_called_rank(read):
    rows = ROWS.assign(rank=np.arange(len(S)) % 9 + 1)
    assert read(ranked(rows, top=8).assign(verdict="no"), rows) == 8


@pytest.mark.parametrize("read", [by_discover, by_review])
@pytest.mark.parametrize(
    ("real", "rewrite"),
    [
        (lambda k: f"{k % 12 + 1}-{k // 12 + 1}", lambda text: f"{text.split('-')[1]}-Mar"),
        (lambda k: f"{k:05}", lambda text: str(int(text))),
        (lambda k: f"März{k}", lambda text: text.encode().decode("cp1252")),
    ],
    ids=["dates", "zeros", "accents"],
)
def test_ids_that_a_spreadsheet_rewrote_still_find_their_rows(read, real, rewrite):
    rows = ROWS.assign(id=[*map(real, range(len(S)))])
    sheet = ranked(rows, top=8).assign(verdict="no")
    assert read(sheet.assign(id=sheet.id.map(rewrite)), rows) == 8


def test_a_verdict_on_a_row_that_has_left_the_pile_is_named():
    sheet = pd.DataFrame({"id": [given()["unlabeled"].id[0], "gone"], "verdict": "no"})
    with pytest.warns(InputWarning, match="no unlabeled row matches 1 reviewed row"):
        assert by_discover(sheet) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_matrix_in_memory_ranks_as_it_does_from_a_file(form, tmp_path):
    for name, which in (("p", S == 1), ("u", S == 0)):
        np.savez(tmp_path / name, X=X[which])
    expected = discover(positive=tmp_path / "p.npz", unlabeled=tmp_path / "u.npz", **QUICK).ranked
    found = discover(positive=form(X[S == 1]), unlabeled=form(X[S == 0]), **QUICK).ranked
    assert found["row"] == expected["row"]


def test_discover_takes_a_scenario():
    found = discover(**given(), scenario="case_control", **QUICK)
    assert ("ratio" in found.ranked, found.n_hidden) == (True, None)
    assert QUICK["estimator"].scenario == "single"


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
def test_a_sheet_that_is_out_while_records_are_merged_or_split_is_recorded():
    words = np.random.default_rng(0).choice([f"w{k}" for k in range(50)], (40, 20))
    full = pd.DataFrame(
        {
            "title": [" ".join(own[:6]) for own in words],
            "abstract": [" ".join(own) for own in words],
            "year": "2020",
            "journal": "Roof Ecology",
            "doi": [f"10.5555/{k}" for k in range(40)],
        }
    )
    pile = pd.concat([full[:3], full[3:].assign(abstract="", doi="")])
    review = Review.create(None, query="w1", unlabeled=pile)
    before = review.next(20)
    assert review.add(full[3:38]) == 0
    assert review.record(before.assign(verdict="no")) == 20
    after = review.next(20)
    review.split(review.duplicates())
    assert review.record(after.assign(verdict="no")) == 20


KNOWN, PILE = given(ROWS).values()
KINDS = pd.DataFrame(
    {
        "weight": X[:, 0].astype("float32"),
        "size": X[:, 1] / 3,
        "count": pd.Series(np.arange(len(S)) % 9, dtype="Int64").mask(X[:, 2] > 1),
        "seconds": 1_700_000_000 + np.arange(len(S)) % 150 * 1000,
        "flag": X[:, 3] > 0,
        "kind": pd.Categorical(np.resize(["März", "two\r\nlines", None, "7"], len(S))),
        "day": pd.date_range("2020-01-01", periods=len(S)),
        "moment": pd.date_range("2020-01-01", periods=len(S), freq="1500ms"),
    }
)


def listed(pile, known=KNOWN, **options):
    return discover(positive=known, unlabeled=pile, **QUICK, **options).ranked


def left_out(pile, sheet, known=KNOWN):
    """The rows of a pile on which the verdicts land."""
    rows = listed(pile, known, reviewed=sheet)["row"]
    return pile[~np.isin(np.arange(1, len(pile) + 1), rows)]


def shuffled(pile):
    return pile.sample(frac=1, random_state=0).reset_index(drop=True)


def test_keys_are_the_same_on_every_machine_and_in_every_release():
    table = listed(KINDS[:60].assign(weight=np.arange(60) / 4, size=0.1), KINDS[-20:])
    matrix = listed(np.arange(120).reshape(60, 2) / 3, -np.arange(40).reshape(20, 2)).to_pandas()
    assert [one.set_index("row").row_key[2] for one in (table, matrix)] == [
        "khjsbzhfzdjxqtjv",
        "kbvpsnntnzmzbbgv",
    ]


def test_only_a_list_with_no_lasting_ids_has_keys_and_they_come_last():
    assert list(ranked(ROWS, reasons=1, probability_range=True))[-2:] == ["reasons", "row_key"]
    assert "row_key" not in ranked()
    assert "row_key" in ranked(WITH_IDS.assign(id=WITH_IDS.id.mask(ROWS.a > 1)))


@pytest.mark.parametrize(
    "change",
    [
        shuffled,
        lambda pile: pile.sort_values("b"),
        lambda pile: shuffled(pile)[[*"dcba"]],
        lambda pile: pd.concat([pile + 9, pile], ignore_index=True),
        lambda pile: pile[pile.a > pile.a.quantile(0.1)].reset_index(drop=True),
        lambda pile: shuffled(pile).assign(id=lambda rows: "p" + rows.index.astype(str)),
    ],
    ids=["sorted", "with an index", "columns moved", "grown", "cut", "given ids"],
)
@pytest.mark.parametrize("top", [12, None])
def test_verdicts_follow_their_keys_into_a_changed_pile(change, top):
    sheet = listed(PILE, top=top)
    sheet["verdict"] = np.where(sheet["rank"] <= 10, "yes", "")
    pile = change(PILE)
    known = KNOWN.assign(id="k" + KNOWN.index.astype(str)) if "id" in pile else KNOWN
    assert set(left_out(pile, sheet, known).a) == set(PILE.a[sheet.row[:10] - 1])


def test_verdicts_outlast_an_index_that_was_numbered_anew():
    known, pile = ROWS[S == 1], ROWS[S == 0]
    sheet = listed(pile, known, top=10).assign(verdict="no")
    for now in (shuffled(pile), shuffled(pile).set_axis(pile.index)):
        assert set(left_out(now, sheet, known).a) == set(pile.a.iloc[sheet.row - 1])
    edited = pile.assign(b=pile.b.mask(pile.a == pile.a.iloc[sheet.row[0] - 1], 0))
    assert len(left_out(edited, sheet, known)) == 10
    assert len(left_out(shuffled(edited).set_axis(pile.index), sheet, known)) == 9


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("u.csv", lambda pile, path: pile.to_csv(path)),
        ("u.csv", lambda pile, path: pile.to_csv(path, index=False, sep=";", decimal=",")),
        ("u.parquet", lambda pile, path: pile.to_parquet(path)),
        ("u.xlsx", lambda pile, path: pile.to_excel(path, index=False)),
    ],
)
def test_a_pile_has_the_same_keys_in_every_format(name, save, tmp_path):
    known, pile = given(KINDS).values()
    save(pile[::-1], tmp_path / name)
    keys = listed(tmp_path / name, known).sort_values("row").row_key
    assert list(keys[::-1]) == list(listed(pile, known).sort_values("row").row_key)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.float32])
def test_verdicts_follow_their_keys_into_a_sorted_matrix(form):
    known, pile = X[S == 1], X[S == 0]
    sheet = listed(pile, known, top=10).to_pandas().assign(verdict="no")
    rows = listed(form(pile[::-1]), form(known), reviewed=sheet)["row"].to_numpy()
    assert set(range(1, len(pile) + 1)) - set(len(pile) + 1 - rows) == set(sheet.row)


def test_verdicts_follow_their_keys_through_a_sampled_pile_of_many_files(tmp_path):
    sheet = listed(PILE, top=10).assign(verdict="no")[["row_key", "verdict"]]
    for k in range(3):
        shuffled(PILE)[k::3].to_parquet(tmp_path / f"{k}.parquet", index=False)
    keys = listed(tmp_path, reviewed=sheet, max_unlabeled=60).row_key
    assert set(listed(PILE).row_key) - set(keys) == set(sheet.row_key)


def test_a_line_whose_row_is_gone_or_changed_is_named_and_lands_nowhere():
    sheet = listed(PILE, top=5).assign(verdict="no")
    pile = PILE.drop(index=sheet.row[1] - 1)
    pile.loc[sheet.row[3] - 1, "c"] += 0.001
    with pytest.warns(InputWarning, match=r"matches 2 reviewed rows \(reviewed, row 2, row 4\)"):
        found = left_out(pile.reset_index(drop=True), sheet)
    assert set(found.a) == set(PILE.a[sheet.row[::2] - 1])


def test_a_pile_with_other_columns_is_refused_until_the_keys_are_deleted():
    sheet = listed(PILE, top=5).assign(verdict="no")
    pile, known = PILE.assign(e=PILE.a**2), KNOWN.assign(e=KNOWN.a**2)
    with pytest.raises(InputError, match=r"columns have changed.*delete the column 'row_key'"):
        left_out(pile, sheet, known)
    assert set(left_out(pile, sheet.drop(columns="row_key"), known).index) == set(sheet.row - 1)


def test_equal_rows_get_one_verdict_each():
    pile = pd.concat([PILE] * 3, ignore_index=True)
    lines = listed(pile).query("row_key == row_key[0]").assign(verdict=["yes", "no", "no"])
    assert list(left_out(pile, lines[1:2]).index) == [lines.row.iloc[1] - 1]
    for sheets, n_rows in [
        (lines[:2], 2),
        (lines[:2][["row_key", "verdict"]], 2),
        ([lines[:1], lines[1:2]], 2),
        ([lines[:1], lines[:1].assign(reviewer="bob")], 1),
    ]:
        assert list(left_out(shuffled(pile), sheets).a) == [pile.a[lines.row.iloc[0] - 1]] * n_rows
    with pytest.warns(InputWarning, match="matches 2 reviewed rows"):
        assert len(left_out(shuffled(PILE), lines)) == 1


@pytest.mark.parametrize("top", [12, None])
@pytest.mark.parametrize("others", [["file", "row"], ["a"]])
def test_keys_that_were_sorted_apart_from_their_rows_are_refused(top, others):
    sheet = listed(PILE, top=top, keep="a").assign(verdict="no")
    with pytest.raises(InputError, match="sorted without the others"):
        listed(PILE, reviewed=sheet[[*others, "verdict"]].assign(row_key=sorted(sheet.row_key)))


def test_ids_that_only_some_rows_have_are_checked_against_the_keys():
    rows = WITH_IDS.assign(id=WITH_IDS.id.mask(ROWS.a < 0))
    sheet = ranked(rows, top=12).assign(verdict="no")
    with pytest.raises(InputError, match="its 'id' is that of another row"):
        by_discover(sheet.assign(id=list(sheet.id[::-1])), rows)


def test_a_list_from_before_keys_is_refused_by_another_pile():
    sheet = listed(PILE, top=12, keep=[*"ab"]).drop(columns="row_key").assign(verdict="no")
    assert len(left_out(PILE, sheet)) == 12
    with pytest.raises(InputError, match="seems to be of another pile"):
        listed(PILE * np.pi, reviewed=sheet)


def test_an_audit_sheet_has_keys_too():
    found = discover(positive=KNOWN, unlabeled=PILE, **QUICK)
    sheet = found.audit(20).assign(verdict="no")
    assert list(sheet)[-2:] == ["verdict", "row_key"]
    assert set(left_out(shuffled(PILE), sheet).a) == set(sheet.a)
    after = found.recount(sheet[["row_key", "verdict"]]).ranked
    assert set(found.ranked.row_key) - set(after.row_key) == set(sheet.row_key)


def test_a_piles_own_column_of_keys_is_kept():
    as_id = WITH_IDS.rename(columns={"id": "row_key"})
    sheet = ranked(as_id, top=8).assign(verdict="no")
    assert set(sheet.row_key) < set(as_id.row_key)
    assert by_discover(sheet[["row_key", "verdict"]], as_id) == 8
    repeating = ROWS.assign(row_key=np.resize(["left", "right"], len(S)))
    sheet = ranked(repeating, top=8, keep="row_key").assign(verdict="no")
    assert set(sheet.input_row_key) == {"left", "right"}
    assert by_discover(sheet, repeating) == 8


@pytest.mark.parametrize("n_distinct", [4, len(S)])
def test_keys_are_not_learnt_from(n_distinct):
    rows = ROWS.assign(row_key=np.resize(listed(ROWS + 1).row_key[:n_distinct], len(S)))
    assert list(discover(**given(rows), **QUICK).model.get_feature_names_out()) == [*"abcd"]


def test_the_commands_write_keys_and_take_them_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.assign(label=S).to_csv("t.csv", index=False)
    shuffled(ROWS.assign(label=S)).to_csv("sorted.csv", index=False)
    main(["discover", "t.csv", "--learner", "svm", "-qo", "ranked.csv", "--save", "m"])
    main(["predict", "m", "t.csv", "--top", "20", "-qo", "best.csv"])
    keys = set(pd.read_csv("ranked.csv").row_key)
    for name in ("ranked.csv", "best.csv"):
        sheet = pd.read_csv(name)[:20].assign(verdict="no")
        sheet.to_excel("week1.xlsx", index=False)
        main(
            [
                "discover",
                "sorted.csv",
                "--learner",
                "svm",
                "--reviewed",
                "week1.xlsx",
                "-qo",
                "week2.csv",
            ]
        )
        assert set() < keys - set(pd.read_csv("week2.csv").row_key) == keys & set(sheet.row_key)


@pytest.mark.parametrize(("column", "output"), [("title", "out.ris"), ("sequence", "out.fasta")])
def test_references_and_sequences_are_written_without_keys(column, output, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    letters = np.random.default_rng(0).choice([*"ACGT"], (len(S), 30))
    joint = " x" if column == "title" else ""
    ROWS.assign(label=S, **{column: [*map(joint.join, letters)]}).to_csv("t.csv", index=False)
    main(f"discover t.csv --learner svm -qo {output}".split())
    text = (tmp_path / output).read_text()
    assert ("rank" in text, "row_key" in text) == (True, False)
