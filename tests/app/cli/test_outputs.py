"""What the commands show and write: the screen, reasons, and the formats of the list."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pu_svm import load

FILES = "--positive p.csv --unlabeled u.csv"
QUICK = f"{FILES} --cost 1 --folds 2"


def one_line(text):
    return " ".join(text.split())


def test_a_wide_table_gets_one_screen_that_ends_with_the_next_step(run, table):
    rng = np.random.default_rng(0)
    more = {f"category{k}": rng.choice([*"uvwxyz"], len(table)) for k in range(16)}
    known = table.index[table.label == 1][:20]
    frame = table.drop(columns="truth").assign(label=table.index.isin(known), **more)
    frame.to_csv("t.csv", index=False)
    outcome = run("discover t.csv -o r.csv")
    lines = (outcome.err + outcome.out).splitlines()
    assert len(lines) <= 24
    assert one_line(" ".join(lines)).count("With only 20 labeled rows") == 1
    assert outcome.out.startswith("From ")
    assert lines[-1].split() == ["pu-svm", "review", "start", "work.pureview", "t.csv"]
    assert "Prepared:" not in outcome.out
    assert "Prepared:" in run("discover t.csv -o r.csv --verbose --cost 1").out


def test_the_count_leads_with_its_range_and_says_how_to_get_a_real_one(run, table):
    sure = one_line(run(f"discover {FILES} -o r.csv --kernel linear --c 0.6").out)
    assert sure.index("95% range") < sure.index("should hold")
    noise = np.random.default_rng(0).normal(size=len(table))
    table[["label"]].assign(x=noise + 0.5 * table.truth).to_csv("t.csv", index=False)
    unsure = one_line(run("discover t.csv -o r.csv --kernel linear").out)
    assert unsure.index("From 0 to") < unsure.index("review audit") < unsure.index("should hold")
    assert unsure.count("review audit") == 1


def test_reading_depths_hold_for_the_hidden_positives(run, table):
    facts = run(f"discover {QUICK} -o r.csv --json").json
    found = table.set_index("id").truth[pd.read_csv("r.csv").id].cumsum()
    for depth in facts["reading_depths"]:
        recall = found.iloc[depth["n_rows"] - 1] / found.iloc[-1]
        assert recall == pytest.approx(depth["recall"], abs=0.15)


def test_reasons_go_with_their_rows(run, table):
    facts = run(f"discover {QUICK} -o r.csv --reasons 1 --top 20 --save m --json").json
    ranked, rows = pd.read_csv("r.csv"), table.set_index("id")
    assert ranked.reasons.tolist() == load("m").reasons(rows.loc[ranked.id], 1)
    assert {reason.split(" = ")[0] for reason in ranked.reasons} <= {"size", "mass"}
    assert list(facts["importances"])[-1] == "kind"
    run("predict m u.csv -o s.csv --reasons 1")
    scores = pd.read_csv("s.csv").set_index("id")
    assert scores.reasons[ranked.id].tolist() == ranked.reasons.tolist()


def test_the_extension_chooses_the_format(run, table):
    run(f"discover {QUICK} -o r.csv --save m")
    run("predict m u.csv -o s.csv")
    readers = {
        "parquet": pd.read_parquet,
        "xlsx": pd.read_excel,
        "jsonl": lambda path: pd.read_json(path, lines=True),
    }
    for extension, read in readers.items():
        for name, command in (("r", f"discover {QUICK}"), ("s", "predict m u.csv")):
            run(f"{command} -o {name}.{extension}")
            written = read(f"{name}.{extension}").astype({"file": str})
            pd.testing.assert_frame_equal(written, pd.read_csv(f"{name}.csv"), check_dtype=False)
    assert "title" in run(f"discover {QUICK} -o r.ris", code=3).err


def test_finds_go_back_as_ris_with_their_own_fields(run):
    rng = np.random.default_rng(0)
    words = rng.integers(20, size=(120, 6)) + 15 * (np.arange(120) < 40)[:, None]
    titles = [" ".join(f"word{number}" for number in row) for row in words]
    records = [
        f"TY  - JOUR\nTI  - {title}\nVL  - {k}\nDO  - 10.1000/{k}\nER  - \n\n"
        for k, title in enumerate(titles)
    ]
    Path("search.ris").write_text("".join(records))
    Path("known.txt").write_text("".join(f"10.1000/{k}\n" for k in range(30)))
    line = "--positive known.txt --unlabeled search.ris"
    run(f"discover {line} --top 10 -o found.ris --report r.html --save m")
    lines = Path("found.ris").read_text().splitlines()
    volumes = [int(text[6:]) for text in lines if text.startswith("VL  -")]
    assert len(volumes) == 10
    assert len(set(volumes) & set(range(30, 40))) >= 8
    assert "<mark>word" in Path("r.html").read_text("utf-8")
    assert run(f"evaluate m {line} --json").json["n_positive"] == 30


def test_evaluate_gives_what_the_rows_allow(run, table):
    run(f"train {QUICK} -o m")
    table[table.truth == 1].to_csv("later.csv", index=False)
    true = run("evaluate m later.csv --json").json
    assert (true["roc_auc"], true["precision"]) == (None, 1)
    assert true["recall"] > 0.8
    outcome = run("evaluate m later.csv --label label --c 0.4")
    assert "no figure for roc_auc" in outcome.err
    assert "Recall" in outcome.out
    table[table.truth == 0].to_csv("later.csv", index=False)
    assert run("evaluate m later.csv --json").json["accuracy"] > 0.8


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM", "SIGINT"])
def test_a_signal_while_writing_leaves_no_file(run, table, monkeypatch, name):
    def interrupt(*_):
        """The list is in a temporary file, which is about to take its name."""
        assert len(os.listdir()) == 3
        signal.raise_signal(getattr(signal, name))

    monkeypatch.setattr(os, "replace", interrupt)
    # A background job inherits these as ignored.
    on_hangup = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        run(f"discover {QUICK} -o r.csv", code=128 + getattr(signal, name))
    finally:
        signal.signal(signal.SIGHUP, on_hangup)
        signal.signal(signal.SIGINT, on_interrupt)
    assert sorted(os.listdir()) == ["p.csv", "u.csv"]
