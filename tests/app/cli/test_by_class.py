"""The commands' flags for many classes, networks and short strings."""

import os
from pathlib import Path

import pandas as pd
import pytest

JOB = "--positive members.csv --links links.txt --by set"


@pytest.fixture(autouse=True)
def files(run):
    """Three rings of thirty nodes, of which every other is known. The class "=lone" has one."""
    pairs = [(k, k - k % 30 + (k + step) % 30) for k in range(90) for step in (1, 2, 7)]
    Path("links.txt").write_text("".join(f"g{a} g{b}\n" for a, b in pairs))
    members = "".join(f"g{k},ring{k // 30}\n" for k in range(0, 90, 2))
    Path("members.csv").write_text(f"gene,set\n{members}g1,=lone\n")


def test_discover_writes_one_list_and_one_table(run, records):
    outcome = run(f"discover {JOB} --top 4 -o ranked.csv --classes classes.csv")
    ranked = pd.read_csv("ranked.csv")
    assert list(ranked)[:2] == ["set", "rank"]
    assert ranked["rank"].tolist() == [1, 2, 3, 4] * 3
    assert ranked["set"].tolist() == [f"ring{int(name[1:]) // 30}" for name in ranked["id"]]
    lines = records("classes.csv")
    assert [(line["set"], line["n_known"], bool(line["error"])) for line in lines[2:]] == [
        ("ring2", "15", False),
        ("'=lone", "1", True),
    ]
    assert "Fitted 3 of 4 classes" in outcome.out
    assert "warning: set '=lone': not fitted" in outcome.err


def test_the_list_comes_back_with_verdicts_whatever_its_classes_are_called(run):
    names = {"ring0": "- strand", "ring1": "01", "ring2": "Ring"}
    pd.read_csv("members.csv").replace(names).to_csv("members.csv", index=False)
    run(f"discover {JOB} --top 2 -o first.csv")
    sheet = pd.read_csv("first.csv").assign(verdict="no").replace({"01": "1", "Ring": "RING"})
    pd.concat([sheet, sheet[:1].assign(set="gone")]).to_csv("sheet.csv", index=False)
    told = run(f"discover {JOB} --top 2 -o second.csv --reviewed sheet.csv").err
    assert "left out 1 verdict of a class that no known row has: 'gone'" in told
    assert set(sheet["id"]).isdisjoint(pd.read_csv("second.csv")["id"])


def test_no_guess_is_shown_where_nothing_was_learnt(run):
    Path("members.csv").write_text("gene,set\n" + "".join(f"g{k},any\n" for k in range(0, 90, 3)))
    told = run(f"discover {JOB} -o ranked.csv").out
    assert told.splitlines()[1].split() == ["any", "30", "0", "to", "60"]
    assert "Trust" not in told


def test_train_fills_a_folder_and_leaves_it_when_run_again(run):
    lines = run(f"train {JOB} -o models --json").json["classes"]
    assert sorted(os.listdir("models")) == ["ring0.pusvm", "ring1.pusvm", "ring2.pusvm"]
    assert lines[3]["model"] is None
    written = [os.stat(line["model"]).st_ino for line in lines[:3]]
    assert run(f"train {JOB} -o models --json").json["classes"] == lines
    assert [os.stat(line["model"]).st_ino for line in lines[:3]] == written

    Path("new.txt").write_text("g31\ng61\nother\n")
    assert "unknown to the network" in run("predict models/ring1.pusvm new.txt -o s.csv").err
    assert pd.read_csv("s.csv")["predicted"].tolist()[:2] == [1, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"train {JOB} -o members.csv", "go to a folder"),
        (f"discover {JOB} -o links.txt", "also an input"),
        (f"discover {JOB} -o out.csv --classes members.csv", "also an input"),
        (f"discover {JOB} --report r.html", "does not go with --by"),
        ("discover --positive members.csv --links links.txt --classes c.csv", "--by"),
    ],
)
def test_options_that_do_not_go_together(run, line, message):
    assert message in run(line, code=2).err


def test_a_review_of_a_network_never_writes_over_its_links(run):
    Path("seeds.txt").write_text("g0\ng2\ng4\n")
    run("review start work --positive seeds.txt --links links.txt")
    assert "also an input" in run("review next work -o links.txt", code=2).err


def test_train_scores_no_pile(run, monkeypatch):
    monkeypatch.setattr("pu_svm._app.jobs.scoring.Scorer.stream", None)
    assert "Fitted 3 of 4 classes" in run(f"train {JOB} --cost 1 -o models").out
