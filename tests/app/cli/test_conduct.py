"""Exit codes, messages, and what is done with users' text."""

import os
import subprocess
import sys
import warnings
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

import pu_svm

FILES = "--positive p.csv --unlabeled u.csv"


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 2, "discover"),
        ("discovr", 2, "invalid choice"),
        ("discover --positive p.csv", 2, "--unlabeled"),
        (f"discover {FILES} --kernel rfb", 2, "rbf"),
        (f"discover {FILES} --prior 30", 2, "(0, 1)"),
        (f"discover {FILES} --c 0.5 --prior 0.3", 2, "a known c"),
        (f"discover {FILES} --threshold 50", 2, "probability"),
        (f"discover {FILES} --encoding klingon", 2, "klingon"),
        (f"discover {FILES} --learner trees --cost 1", 2, "--cost is for the SVM"),
        (f"discover {FILES} --json", 2, "-o"),
        (f"discover {FILES} -o ./u.csv", 2, "also an input"),
        (f"discover {FILES} absent.csv", 3, "absent.csv: No such file"),
        (f"discover {FILES} p.csv", 3, "given twice"),
        (f"discover {FILES} --keep colour", 3, "no column 'colour'; the columns: 'id'"),
        (f"discover {FILES} --id id --ignore id", 3, "as id and as ignored"),
        (f"discover {FILES} --feature kind", 3, "p.csv, line 2"),
        (f"discover {FILES} --weight mass", 3, "missing or negative"),
        (f"discover {FILES} --ignore size,mass,kind", 3, "no column is left"),
        ("discover u.csv", 3, "--label"),
        ("discover u.csv --label kind", 3, "--positive-label"),
        ("predict p.csv u.csv", 3, "p.csv: not a pu_svm model"),
        ("inspect absent", 3, "absent: No such file"),
        (f"discover {FILES} -o nowhere/r.csv", 4, "nowhere/r.csv: its folder does not exist"),
    ],
)
def test_mistakes_get_a_message_and_a_code(run, table, line, code, message):
    outcome = run(line, code=code)
    assert message in outcome.err
    assert sorted(os.listdir()) == ["p.csv", "u.csv"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_disk(run, table):
    assert "No space left" in run(f"discover {FILES} -o /dev/full", code=4).err


def test_missing_extra_gives_the_command_before_any_work(run, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    outcome = run(f"discover {FILES} -o r.csv --report r.html", code=5)
    assert "pip install" in outcome.err
    assert outcome.out == ""


def start(*words, **options):
    environment = os.environ | {"PYTHONPATH": str(Path(pu_svm.__file__).parents[1])}
    return subprocess.Popen(
        [sys.executable, *words],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **options,
    )


def test_a_librarys_notice_to_its_callers_is_not_shown(run, monkeypatch):
    class Renamed(UserWarning, DeprecationWarning):
        pass

    def warn_and_exit(*_, **__):
        for category in (Renamed, FutureWarning, UserWarning):
            warnings.warn(category.__name__, category, stacklevel=1)
        sys.exit()

    monkeypatch.setattr(pu_svm.Review, "open", warn_and_exit)
    assert run("review status w").err == "warning: UserWarning\n"


def test_help_imports_nothing_heavy():
    out, imports = start(
        "-X", "importtime", "-m", "pu_svm", "discover", "--help", text=True
    ).communicate()
    assert "--positive" in out
    assert not [name for name in ("numpy", "sklearn", "rich") if name in imports]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_reader_that_stops_early_causes_no_traceback(run, table):
    run(f"train {FILES} -o m")
    child = start("-m", "pu_svm", "predict", "m", "u.csv")
    child.stdout.close()
    with child:
        assert (child.stderr.read(), child.wait()) == (b"", 141)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("flags", "n_plots", "phrase"),
    [
        ("--kernel linear", 3, "Strongest features"),
        ("--scenario case-control", 1, "The ratio says"),
    ],
)
def test_report_is_one_file_with_the_findings(run, table, flags, n_plots, phrase):
    facts = run(f"discover {FILES} -o r.csv --report r.html --json {flags}").json
    page = Page("r.html")
    assert [link[:15] for link in page.links] == ["data:image/png;"] * n_plots
    assert " ".join(facts["summary"].split("\n\n")[0].split()) in page.text
    assert pd.read_csv("r.csv").id[0] in page.text
    assert phrase in page.text


def test_users_text_stays_text(run, table, records):
    hostile = [
        "=1+1",
        "@SUM(A1)",
        "<script>x</script>",
        "[bold]x[/nope]",
        "\x1b[2Jx",
        "-5",
        "{{ 7*7 }}",
    ]
    name = "=<i>\x1b[31m"
    for path in ("p.csv", "u.csv"):
        frame = pd.read_csv(path)
        frame[name] = [hostile[i % 7] for i in range(len(frame))]
        frame.assign(id="=" + frame.id, score=1).to_csv(path, index=False)
    outcome = run(
        f"discover {FILES} -o r.csv --report r.html --kernel linear -v --keep score --keep", name
    )
    assert "\x1b" not in outcome.out + outcome.err
    assert "\\x1b[31m" in outcome.out
    rows = records("r.csv")
    assert {row[f"'{name}"] for row in rows} == {"'=1+1", "'@SUM(A1)", *hostile[2:]}
    assert rows[0]["input_score"] == "1"
    page = Page("r.html")
    assert not page.tags & {"script", "i"}
    assert all(text in page.text for text in (hostile[2], hostile[6]))

    pd.DataFrame({"id": [rows[0]["id"]], "verdict": "yes"}).to_csv("seen.csv", index=False)
    assert run(f"train {FILES} -o m --reviewed seen.csv --json").json["n_confirmed"] == 1


def test_a_bug_is_not_blamed_on_the_input(run, monkeypatch):
    def broken(*_, **__):
        raise ValueError("shapes do not match")

    monkeypatch.setattr(pu_svm.Review, "open", broken)
    said = run("review status w", code=1).err
    assert "Traceback" in said
    assert "a bug in pu_svm" in said
