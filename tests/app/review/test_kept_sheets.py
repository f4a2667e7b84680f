"""An output never replaces verdicts that exist nowhere else."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from pu_svm import Review
from pu_svm.__main__ import main


@pytest.fixture(scope="module")
def review_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    rows = pd.DataFrame(
        {"id": [f"r{k}" for k in range(60)], "x": [k % 7 + k / 99 for k in range(60)]}
    )
    rows["member"] = ["yes", "no", "no"] * 20
    rows["note"] = "from the data"
    rows[:3].to_csv(folder / "k.csv", index=False)
    rows[3:].to_csv(folder / "u.csv", index=False)
    Review.create(folder / "w", positive=rows[:3], unlabeled=rows[3:]).close()
    return folder


@pytest.fixture(autouse=True)
def _in_its_folder(run, review_file):
    shutil.copytree(review_file, ".", dirs_exist_ok=True)


def fill(path, columns=slice(None), **cells):
    pd.read_csv(path).assign(**cells).loc[:, columns].to_csv(path, index=False)
    return Path(path).read_bytes()


def copies():
    return [path.read_bytes() for path in sorted(Path().glob("unrecorded-*"))]


@pytest.mark.parametrize("command", ["next w", "audit w -n 5", "export w", "disagreements w"])
def test_a_filled_batch_is_kept_and_can_be_recorded(run, command):
    run("next w -n 6 -o b.csv")
    work = fill("b.csv", verdict="y")
    assert "kept as unrecorded-1-b.csv" in run(f"{command} -o b.csv")
    assert copies() == [work]
    assert run("record w unrecorded-1-b.csv --json")["n_recorded"] == 6


@pytest.mark.parametrize(
    "cells",
    [
        {"verdict": "yes", "columns": ["id", "verdict"]},
        {"verdict": "perhaps not"},
        {"verdict_note": "ask about this"},
        {"decision": "include"},
    ],
    ids=["named by id", "not understood", "a note alone", "a column of its own"],
)
def test_any_kind_of_filling_is_kept(run, cells):
    run("next w -n 6 -o b.csv")
    work = fill("b.csv", **cells)
    run("next w -o b.csv")
    assert copies() == [work]


def test_a_sheet_that_cannot_be_read_is_kept(run):
    run("next w -n 6 -o b.csv")
    work = fill("b.csv", verdict="yes")[:-1] + b", I think, or not\n"
    Path("b.csv").write_bytes(work)
    run("next w -o b.csv")
    assert copies() == [work]


def test_second_opinions_and_settlements_are_kept_though_the_log_has_their_words(run):
    run("next w -n 3 -o a.csv")
    fill("a.csv", verdict="yes")
    run("record w a.csv --reviewer ann")
    second = "next w --second-opinion --reviewer bob -o b.csv"
    run(second)
    opinions = fill("b.csv", verdict="yes")
    run(second)
    fill("b.csv", verdict="no")
    run("record w b.csv --reviewer bob")
    run("disagreements w -o d.csv")
    settlements = fill("d.csv", verdict="no")
    run("disagreements w -o d.csv")
    assert copies() == [opinions, settlements]


def test_the_usual_round_leaves_no_copies(run):
    for _ in range(2):
        run("next w -n 4 -o b.csv")
        run("next w -n 4 -o b.csv")
        fill("b.csv", verdict=["y", "n", "", "unsure"], verdict_note=["=a; b", "", "", "why"])
        run("record w b.csv --reviewer ann")
        run("disagreements w -o d.csv")
        for flags in (
            "-o e.csv",
            "--log -o log.xlsx",
            "--all -o all.parquet",
            "--found -o f.jsonl",
        ):
            run(f"export w {flags}")
    assert copies() == []


def test_an_export_that_was_edited_is_kept(run):
    run("export w --all -o e.csv")
    work = fill("e.csv", verdict="yes")
    run("export w --all -o e.csv")
    assert copies() == [work]


def test_discover_keeps_a_list_that_was_marked(capsys):
    line = "discover --positive k.csv --unlabeled u.csv --kernel linear --folds 2 -o r.csv"
    words = line.split()
    assert main(words) == main(words) == 0
    assert copies() == []
    work = fill("r.csv", checked=["x"] + [""] * 56)
    assert main(words) == 0
    assert copies() == [work]
    assert "kept as unrecorded-1-r.csv" in capsys.readouterr().err


def test_a_workbook_is_not_replaced_by_the_list_of_its_sheets():
    with pd.ExcelWriter("b.xlsx") as book:
        for name in "ku":
            pd.read_csv(f"{name}.csv").to_excel(book, sheet_name=name, index=False)
    assert (
        main(["discover", "--positive", "b.xlsx:k", "--unlabeled", "b.xlsx:u", "-o", "b.xlsx"]) == 2
    )
    assert list(pd.read_excel("b.xlsx", sheet_name=None, engine="openpyxl")) == ["k", "u"]


def test_another_review_is_never_an_output(run):
    shutil.copy("w", "other")
    assert "is a review" in run("export w -o other", code=2)
    assert run("status other --json")["n_known"] == 3


def test_another_tools_decisions_are_kept(run):
    work = b"title,abstract,asreview_label\nBees,Few.,1\nAnts,Many.,0\n"
    Path("e.csv").write_bytes(work)
    run("export w -o e.csv")
    assert copies() == [work]


def test_verdicts_on_a_later_tab_of_a_workbook_are_kept(run):
    run("next w -n 3 -o b.csv")
    with pd.ExcelWriter("b.xlsx") as book:
        pd.DataFrame({"criteria": ["adults", "trials"]}).to_excel(book, sheet_name="a", index=False)
        pd.read_csv("b.csv").assign(verdict="no").to_excel(book, sheet_name="b", index=False)
    run("next w -o b.xlsx")
    assert len(copies()) == 1


@pytest.mark.parametrize(
    "cells", [{"verdict_note": ["", "", "ask about this"]}, {"full text": ["", "seen", ""]}]
)
def test_a_recorded_sheet_is_kept_if_something_typed_on_it_was_not_saved(run, cells):
    run("next w -n 3 -o b.csv")
    work = fill("b.csv", verdict=["yes", "no", ""], **cells)
    assert "warning" in run("record w b.csv")
    run("next w -o b.csv")
    assert copies() == [work]


def test_no_output_replaces_a_source_of_the_review(run, monkeypatch):
    pile = pd.read_csv("u.csv")
    Path("known.txt").write_text("r3\nr4\n")
    pile.assign(id="s" + pile["id"], x=pile["x"] + 9).to_csv("later.csv", index=False)
    Path("work").mkdir()
    run("start work/r --positive known.txt --unlabeled u.csv")
    run("add work/r later.csv")
    monkeypatch.chdir("work")
    for source in "known.txt", "u.csv", "later.csv":
        for command in "export", "next", "flow":
            assert "is also an input" in run(f"{command} r -o ../{source}", code=2)
    assert pd.read_csv("../u.csv").equals(pile)


@pytest.mark.parametrize(("name", "format"), [("b.fasta", "FASTA"), ("b.ris", "RIS")])
def test_a_format_with_no_place_for_a_verdict_is_no_sheet(run, name, format):
    assert f"{format} has no place for a verdict" in run(f"next w -o {name}", code=2)
