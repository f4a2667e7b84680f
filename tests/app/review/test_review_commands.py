"""A review from start to export, through the commands."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def started(run, search):
    search.known.to_csv("known.csv", index=False)
    search.pile.to_csv("pile.csv", index=False)
    return run("start w --positive known.csv --unlabeled pile.csv")


@pytest.fixture
def answer(search):
    def answer(path):
        batch = search.answered(pd.read_csv(path))
        batch.to_csv(path, index=False)
        return batch

    return answer


def test_read_audit_and_export(run, started, answer, search):
    assert "pu-svm review next w" in started
    assert "pu-svm review record w b.csv" in run("next w -n 30 -o b.csv")
    batch = pd.read_csv("b.csv")
    to_fill = ["verdict", "exclusion_reason", "verdict_note", "verdict_reviewer"]
    assert list(batch) == ["file", "row", "id", "title", "abstract", *to_fill, "row_key"]
    assert batch["verdict"].isna().all()
    assert list(search.pile["id"][batch["row"] - 1]) == list(batch["id"])
    n_yes = (answer("b.csv")["verdict"] == "yes").sum()
    assert "Recorded 30 verdicts" in run("record w b.csv --reviewer ann")
    assert "Recorded nothing" in run("record w b.csv --reviewer ann")
    status = run("status w --json")
    assert (status["n_known"], status["n_confirmed"], status["n_rejected"]) == (
        5,
        n_yes,
        30 - n_yes,
    )
    assert (status["n_unreviewed"], status["basis"], status["can_stop"]) == (565, "model", False)
    assert "pu-svm review audit w" in run("status w")
    assert "Forecast: not done yet" in run("status w")
    assert run("status w --by file --json")["by"][0]["low"] == 0

    run("audit w -n 120 -o a.csv")
    answer("a.csv")
    status = run("record w a.csv --json")
    low, high = status["n_left_interval"]
    assert status["basis"] == "audit"
    assert low <= search.n_hidden - status["n_confirmed"] <= high
    assert "guided: 120 of 120 answered" in run("status w")
    assert "range, by the audit" in run("status w --by file")
    (segment,) = run("status w --by file --json")["by"]
    assert segment["file"] == "pile.csv"
    assert segment["n_left"] == pytest.approx(status["n_left"], abs=1)

    run("export w -o found.csv")
    found = pd.read_csv("found.csv")
    assert len(found) == 5 + status["n_confirmed"]
    assert search.truth[found["id"]].all()
    assert set(found["verdict_source"]) == {"known", "ranking", "audit"}
    assert run("export w --found -o found.csv --json")["n_listed"] == status["n_confirmed"]
    run("export w --log -o log.csv")
    log = pd.read_csv("log.csv")
    assert log["verdict_action"].value_counts().to_dict() == {"record": 150, "audit": 1}
    assert (log["verdict_reviewer"][:30] == "ann").all()
    assert pd.to_datetime(log["verdict_time"]).notna().all()


def test_the_sources_can_change_or_go(run, started, answer, search):
    run("next w -o b.csv")
    search.pile[::-1].to_csv("pile.csv", index=False)
    os.remove("known.csv")
    batch = answer("b.csv")
    batch.drop(columns="id").to_csv("b.csv")
    run("record w b.csv")
    run("export w --found -o found.csv")
    assert set(pd.read_csv("found.csv")["id"]) == set(batch["id"][batch["verdict"] == "yes"])


def test_a_bad_line_is_named_and_nothing_is_recorded(run, started, answer):
    run("next w -o b.csv")
    batch = answer("b.csv")
    batch.loc[7, "verdict"] = "perhaps not"
    batch.to_csv("b.csv", index=False)
    assert "b.csv, line 9: the verdict 'perhaps not'" in run("record w b.csv", code=3)
    assert run("status w --json")["n_unreviewed"] == 595


def test_two_reviewers_disagree_and_settle(run, started):
    run("next w -n 4 -o b.csv")
    pd.read_csv("b.csv").assign(verdict="yes").to_csv("b.csv", index=False)
    run("record w b.csv --reviewer ann")
    run("next w --second-opinion --reviewer bob -o b.csv")
    pd.read_csv("b.csv").assign(verdict=["yes", "no", "yes", "yes"], note="see").to_csv(
        "b.csv", index=False
    )
    assert run("record w b.csv --reviewer bob --json")["n_disputed"] == 1
    assert "--settle" in run("disagreements w -o d.csv")
    disputed = pd.read_csv("d.csv")
    assert list(disputed["verdict_opinions"]) == ["ann: yes; bob: no (see)"]
    disputed.assign(verdict="no").to_csv("d.csv", index=False)
    status = run("record w d.csv --settle --reviewer cy --json")
    assert (status["n_confirmed"], status["n_rejected"], status["n_disputed"]) == (3, 1, 0)
    assert (status["n_double_checked"], status["n_agreed"]) == (4, 3)
    assert "agreed on 3 of 4; Cohen's kappa 0.00" in run("status w")
    assert run("status w --json")["agreement"][0]["kappa"] == 0
    assert run("undo w --reviewer cy --json")["undone"][0]["verdict"] == "disputed"
    assert "no verdict of yours" in run("undo w --reviewer cy")


def test_planning_resuming_and_closing_an_audit(run, started, answer):
    loose, tight = (run(f"audit w --plan --precision {p} --json") for p in (0.8, 0.2))
    assert loose["n_checks"] < tight["n_checks"]
    assert loose["expected_margin"] > tight["expected_margin"]
    assert not run("status w --json")["audits"]
    run("audit w -n 60 -o a.csv")
    batch = answer("a.csv")
    batch[:40].to_csv("a.csv", index=False)
    assert run("record w a.csv --json")["n_audit_waiting"] == 20
    run("audit w --resume -o rest.csv")
    assert list(pd.read_csv("rest.csv")["id"]) == list(batch["id"][40:])
    status = run("audit w --close --json")
    assert (status["n_audit_waiting"], status["basis"]) == (0, "audit")


def test_adding_a_search_saved_under_the_same_name(run, started, answer, search, papers):
    new = papers(50, 10, seed=1).drop(columns="truth")
    pd.concat([search.pile[:20], new]).to_csv("pile.csv", index=False)
    assert run("add w pile.csv --json")["n_added"] == 50
    assert run("add w pile.csv --json")["n_added"] == 0
    run("next w -n 1000 -o b.csv")
    assert pd.read_csv("b.csv")["file"].value_counts().to_dict() == {
        "pile.csv": 595,
        "pile.csv (2)": 50,
    }


def test_reasons_name_the_words(run, started):
    run("next w -n 5 --reasons 2 -o b.csv")
    reasons = pd.read_csv("b.csv")["reasons"]
    assert reasons.str.contains("statin|cholesterol|lipid|plaque|artery|coronary").all()


def test_the_review_file_is_never_written_over(run, started):
    assert "it exists" in run("start w --positive known.csv --unlabeled pile.csv", code=4)
    assert "also an input" in run("export w -o w", code=2)
    assert run("status w --json")["n_known"] == 5


def test_mistakes_of_usage(run):
    assert "simulate" in run("--help")
    assert "COMMAND" in run("", code=2)
    assert "invalid choice" in run("begin w", code=2)
    assert "no such review file" in run("status w", code=3)
    assert "expected a number in (0, 1]" in run("status w --recall 95", code=2)
    assert not os.listdir()


def test_a_matrix_is_reviewed_by_file_and_row(run):
    rng = np.random.default_rng(0)
    for name, n, start in (("P", 3, 1), ("Q", 20, 1), ("N", 150, 30)):
        lines = [
            sorted({*rng.integers(start, start + 20, 6), *rng.integers(50, 900, 20)})
            for _ in range(n)
        ]
        with open(name, "w") as stream:
            stream.writelines(f"0 {' '.join(f'{j}:{1 + j % 2}' for j in line)}\n" for line in lines)
    run("start w --positive P --unlabeled Q N")
    run("next w -n 10 --reasons 1 -o b.csv")
    batch = pd.read_csv("b.csv")
    assert (batch["file"] == "Q").sum() >= 8
    assert batch["reasons"].str.startswith("feature").all()
    batch.assign(verdict=batch["file"] == "Q").to_csv("b.csv", index=False)
    assert run("record w b.csv --json")["n_recorded"] == 10


def test_simulate(run, papers):
    pytest.importorskip("matplotlib")
    papers().to_csv("t.csv", index=False)
    result = run("simulate t.csv --truth truth --known 3 --plot p.png -o curve.csv --json")
    assert (result["n_known"], result["n_hidden"], result["n_pile"]) == (3, 57, 597)
    assert 54 <= result["reads_to_recall"]["0.95"] < 120
    assert result["recall_at_stop"] >= 0.95
    assert result["stopped_at"] < 500
    assert pd.read_csv("curve.csv")["recall"].iloc[[0, -1]].tolist() == [0.05, 1]
    assert os.path.getsize("p.png") > 5000
    assert "set --known lower" in run("simulate t.csv --truth truth --known 60", code=3)


def test_a_simulation_cannot_learn_from_the_answers(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "answer": 1 * (rng.random(200) < 0.2)})
    table.to_csv("t.csv", index=False)
    assert run("simulate t.csv --truth answer --known 3 --json")["reads_to_recall"]["0.95"] > 130


def test_a_simulation_reads_cells_as_it_is_told_to(run):
    rng = np.random.default_rng(0)
    answer = rng.random(200) < 0.2
    table = pd.DataFrame({"x": np.round(rng.normal(2 * answer), 4), "answer": 1 * answer})
    table.loc[::7, "x"] = np.nan
    table.to_csv("blank.csv", index=False)
    table.to_csv("coded.csv", index=False, na_rep="9999")
    command = "simulate {} --truth answer --known 8 --json"
    assert run(command.format("coded.csv --missing 9999")) == run(command.format("blank.csv"))


def as_ris(rows, extra=""):
    record = (
        "TY  - JOUR\nTI  - {title}\nAB  - {abstract}\nPY  - 2020\nDO  - 10.1/{id}\n{}ER  - \n\n"
    )
    return "".join(record.format(extra, **row) for row in rows.to_dict("records"))


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_references_go_in_and_back_out_with_their_own_fields(run, search, kind):
    Path("known.ris").write_text(as_ris(search.known))
    Path("one.ris").write_text(as_ris(search.pile[:150], "VL  - 12\n"))
    Path("two.ris").write_text(as_ris(search.pile[100:200]))
    status = run("start w --positive known.ris --unlabeled one.ris two.ris --json")
    assert (status["n_unreviewed"], status["n_duplicates"]) == (200, 50)
    run(f"next w -n 200 -o b.{kind}")
    read, write = (
        (pd.read_csv, "to_csv")
        if kind == "csv"
        else (partial(pd.read_excel, engine="openpyxl"), "to_excel")
    )
    batch = read(f"b.{kind}")
    assert "ris" not in batch
    batch = batch[batch["file"] == "one.ris"][:3]
    getattr(batch.assign(verdict=["yes", "no", "yes"]), write)(f"b.{kind}", index=False)
    run(f"record w b.{kind}")
    run("export w --found -o found.ris")
    found = Path("found.ris").read_text()
    assert found.count("VL  - 12") == found.count("ER  -") == 2
    assert batch["title"].iloc[2] in found
    assert "VL  - 12" not in run("export w --found")


def test_a_batch_cannot_be_ris(run, started):
    assert "no place for a verdict" in run("next w -o batch.ris", code=2)


def test_exclusion_reasons_go_by_number_into_the_exports_and_the_flow(run, search):
    search.review("w").close()
    assert "no exclusion reasons" in run("exclusion-reasons w")
    run("exclusion-reasons w Animals")
    assert run("exclusion-reasons w Animals Review") == "1 Animals\n2 Review\n"
    assert "1 Animals; 2 Review" in run("next w -n 4 -o b.csv")
    cells = {"verdict": ["yes", "no", "no", "no"], "exclusion_reason": ["", "2", "review", ""]}
    pd.read_csv("b.csv").assign(**cells).to_csv("b.csv", index=False)
    run("record w b.csv")
    assert "kept as" not in run("export w --log -o b.csv")
    assert pd.read_csv("b.csv")["exclusion_reason"].value_counts().to_dict() == {"Review": 2}
    assert run("exclusion-reasons w --replace Other --json")["exclusion_reasons"] == ["Other"]

    flow = run("flow w --json")
    assert (flow["included"], flow["excluded_by_reason"]) == (6, {"Review": 2})
    assert "  4  Records screened" in run("flow w")
    run("flow w -o flow.svg")
    assert "Review (n = 2)" in Path("flow.svg").read_text()
    assert "end its name in .svg" in run("flow w -o flow.png", code=2)


def test_named_reviewers_get_different_rows_and_stay_blind(run, started):
    def ids(flags):
        run(f"next w -n 4 {flags} -o b.csv")
        return set(pd.read_csv("b.csv")["id"])

    bobs, anns = ids("--reviewer bob"), ids("--reviewer ann")
    assert len(anns | bobs) == 8
    assert ids("--reviewer cy --double-screen") == bobs
    pd.read_csv("b.csv").assign(verdict="yes", note="sure").to_csv("b.csv", index=False)
    run("record w b.csv --reviewer cy")
    assert ",sure" in run("export w --log")
    assert ",sure" not in run("export w --log --reviewer bob")
    assert "record w b.csv" in run("next w -o b.csv --reviewer bob")


@pytest.mark.slow
def test_a_command_imports_only_what_its_job_needs(run, started):
    program = "import sys; from pu_svm.__main__ import main; main(['review', 'flow', 'w'])"
    command = [sys.executable, "-c", f"{program}; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "pu_svm._app.cli.review" in loaded
    unwanted = {"jinja2", "matplotlib", "flask", "lightgbm", "pu_svm._app.review.simulation"}
    assert not unwanted & set(loaded)


def test_a_start_from_a_query_says_what_it_brought_in(run, search):
    earlier = as_ris(search.pile[:3], "N1  - ASReview_irrelevant\n")
    Path("one.ris").write_text(earlier + as_ris(search.pile[3:100]))
    Path("two.ris").write_text(as_ris(search.pile[90:120]))
    said = run("start w --query statin --unlabeled one.ris two.ris --exclusion-reason Animals")
    assert "took 3 decisions from ASReview" in said
    assert "merged 10 duplicate" in said
    assert "known positive" not in said
    flow = run("flow w --json")
    assert (flow["identified"], flow["included"]) == ({"one.ris": 100, "two.ris": 30}, 0)
    assert "1 Animals" in run("next w -n 1 -o b.csv")
    assert "statin" in Path("b.csv").read_text()


def test_earlier_decisions_are_enough_to_start_from(run, search):
    earlier = as_ris(search.known, "N1  - ASReview_relevant\n")
    Path("earlier.ris").write_text(earlier + as_ris(search.pile[:50]))
    assert "took 5 decisions from ASReview" in run("start w --unlabeled earlier.ris")
    assert run("flow w --json")["included"] == 5


def test_the_models_reasons_do_not_hint_at_a_colleagues_verdict(run, started, answer):
    run("next w -n 3 -o b.csv --reviewer ann")
    answer("b.csv")
    run("record w b.csv --reviewer ann")
    run("next w -n 5 -o c.csv --double-screen --reasons 2 --reviewer bob")
    assert list(pd.read_csv("c.csv")["reasons"].notna()) == [False] * 3 + [True] * 2


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("n_known", [5, 40], ids=["with no first fit", "with one"])
def test_the_status_imports_no_slow_library(papers, search_of, n_known, tmp_path):
    search = search_of(papers(), n_known)
    with search.review(tmp_path / "w") as review:
        search.read(review, 1)
        review.record(search.answered(review.audit(30)))
        search.read(review, 1)
        review.record(search.answered(review.second_opinions(5, reviewer="bo")), reviewer="bo")
    program = (
        "import sys; from pu_svm.__main__ import main\n"
        "for step in ('status', 'flow'): assert main(['review', step, sys.argv[1]]) == 0\n"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, tmp_path / "w"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Positives left" in printed
    assert "agreed on 5 of 5" in printed
    slow = {"sklearn", "scipy.stats", "scipy.optimize", "pandas", "joblib"}
    assert not slow & set(printed.splitlines()[-1].split())
