"""Tables that databases export: their names for the fields, and other tools' decisions."""

import re

import pytest

from pu_svm._app.dataset.decisions import decision_columns, decisions_in, without_decisions
from pu_svm._app.dataset.events import Event
from pu_svm._app.io.names import NameIndex
from pu_svm._app.io.references import FIELDS, are_references, column_for, own_id_column


@pytest.mark.parametrize(
    "header",
    [
        "name|title|year|salary",
        "title|author|year|pages|price",
        "title|author|source|year",
        "title|doi|gap|density|hardness",
        "Si|Ti|Au|Ab|Di|Py",
        "id|text|label",
    ],
)
def test_other_tables_are_no_references(load, header):
    rows = load({name: ["x"] for name in header.split("|")})
    assert not rows.is_references
    assert not rows.can_read("abstract")
    assert not rows.has("Article Title")


def test_small_tables_of_papers():
    assert all(map(are_references, [["title", "doi"], ["id", "Title", "Abstract", "label"]]))
    assert own_id_column(["Author(s) ID", "Title", "record_id"]) == "record_id"
    assert column_for("title", ["Book Title", "Name"]) is None


def test_two_exports_line_up_one_to_one():
    scopus = ["Title", "Index Keywords", "Author Keywords", "Source", "Source title"]
    matched = NameIndex([*FIELDS, "ris"]).match(scopus)
    assert matched == {"Title": "title", "Author Keywords": "keywords", "Source title": "journal"}
    assert NameIndex(["title", "x"]).match(["Article Title", "X"]) == {"X": "x"}


def test_a_field_is_found_under_any_of_its_names(load):
    rows = load({"ti": ["A"], "so": ["B"]})
    assert [rows.texts(name)[0] for name in ("ti", "title", "Article Title", "doi")] == [*"AAA", ""]


def test_a_batch_takes_the_names_of_another_file(load):
    rows = load({"Title": ["A"], "Abstract": ["B"], "EID": ["C"]}).under_names(["TI", "AB", "DI"])
    assert [*rows.columns] == ["TI", "AB", "EID"]
    assert rows.texts("Title")[0] == "A"


NOTES = [
    "ASReview_relevant",
    "ASReview_not_seen",
    "ASReview_irrelevant",
    'Mine | RAYYAN-INCLUSION: {"Ann"=>"Excluded", "Bo"=>"Maybe"} | RAYYAN-LABELS: bees'
    " | RAYYAN-EXCLUSION-REASONS: wrong animal,no data | USER-NOTES: {}",
    'RAYYAN-INCLUSION: {"Ann"=>true}',
]


def decision(index, tool, verdict, reviewer="", exclusion_reason="", note=""):
    return Event(index + 1, verdict, reviewer, note, exclusion_reason, detail={"tool": tool})


def test_decisions_in_notes(load):
    records = "".join(f"TY  - JOUR\nTI  - A\nN1  - {note}\nPY  - 2001\nER  - \n" for note in NOTES)
    table = {"title": ["A"] * 5, "abstract": ["B"] * 5, "notes": NOTES}
    for rows in (load("t.ris", records), load(table)):
        assert decisions_in(rows) == [
            decision(0, "ASReview", "yes"),
            decision(2, "ASReview", "no"),
            decision(3, "Rayyan", "no", "Ann", "no data; wrong animal"),
            decision(3, "Rayyan", "unsure", "Bo"),
            decision(4, "Rayyan", "yes", "Ann"),
        ]
        notes = without_decisions(rows).texts([*rows.columns][-1])
        lines = [re.sub("(TY|TI|PY)  - .*|N1  - ", "", note).strip() for note in notes]
        assert lines == ["", "", "", "Mine", ""]


@pytest.mark.parametrize("label", ["asreview_label", "included"])
def test_decisions_in_asreviews_columns(load, label):
    rows = load(
        "t.csv", f"title,abstract,{label},asreview_note\nA,B,1.0,good\nC,D,,\nE,F,0,\nG,H,-1,"
    )
    assert decisions_in(rows) == [
        decision(0, "ASReview", "yes", note="good"),
        decision(2, "ASReview", "no"),
    ]
    assert set(decision_columns(rows.columns)) == {label, "asreview_note"}
    assert [*without_decisions(rows).columns] == ["title", "abstract", "imported_notes"]
    assert list(without_decisions(rows).texts("imported_notes")) == ["good", "", "", ""]


def test_a_column_called_included_is_by_itself_no_decision(load):
    assert decisions_in(load("t.csv", "title,abstract,included\nA,B,1\n")) == []


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
def test_real_exports_of_databases(load, data_dir):
    paths = sorted((data_dir / "exports").iterdir())
    assert paths
    for rows in map(load, paths):
        assert rows.is_references
        assert sum(map(bool, rows.texts("title"))) > 0.8 * len(rows)
        assert any("10." in doi for doi in rows.texts("doi"))
