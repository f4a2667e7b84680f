"""Seeing and correcting merges, in the page and by command."""

import html
import json
import re

import pandas as pd
import pyarrow as pa
import pytest

from pu_svm import Review
from pu_svm.__main__ import main

MERGED = {"file": "a.ris", "row": 1, "duplicate_file": "b.ris", "duplicate_row": 11}
DOUBTFUL = {"file": "a.ris", "row": 2, "duplicate_file": "a.ris", "duplicate_row": 3}


@pytest.fixture
def review(references_file):
    with Review.open(references_file, as_arrow=True) as review:
        yield review


@pytest.fixture
def run(references_file, capsys):
    def run(command, *words, code=0):
        capsys.readouterr()
        assert main(["review", command, references_file, *words]) == code
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in words else out + err

    return run


def hidden_fields(page):
    fields = re.findall(
        r'type="hidden" name="(\w+)" value="(.*?)"', page.partition('class="pair"')[2]
    )
    return {name: int(value) if value.isdecimal() else value for name, value in fields}


def test_the_page_shows_both_records_and_the_rule(tab_on, review, markup):
    tab = tab_on(review)
    page = tab.get("/duplicates").text
    assert hidden_fields(page) == MERGED
    assert review.duplicates()["duplicate_rule"][0].as_py() in html.unescape(page)
    assert html.unescape(page).count("Twice <script>") == 2
    assert "<script>" not in page
    doubtful = tab.get("/duplicates", doubtful=1).text
    assert hidden_fields(doubtful) == DOUBTFUL
    assert re.search(r'class="differs">\s*<th[^>]*>doi<', doubtful)


def test_the_page_splits_and_merges(tab_on, review):
    tab = tab_on(review)
    assert "changed=merge" in tab.post("/duplicates/merge", **DOUBTFUL).location
    assert (len(review.duplicates()), len(review.duplicates(doubtful=True))) == (2, 0)
    assert "changed=split" in tab.post("/duplicates/split", **MERGED).location
    assert hidden_fields(tab.get("/duplicates").text) == DOUBTFUL
    refusal = tab.post("/duplicates/merge", **MERGED | {"row": 999})
    assert (refusal.status_code, "999" in refusal.text) == (400, True)


def test_commands_name_records_by_file_and_row(run):
    assert re.search(r"a\.ris:1 Twice.*\n  b\.ris:11 Twice", run("duplicates"))
    assert run("split", "b.ris:11", "--json")["n_duplicates"] == 0
    assert run("merge", "a.ris:1", "b.ris:11", "a.ris:5", "--json")["n_merged"] == 2
    assert len(run("duplicates", "--json")["pairs"]) == 2
    assert "neither FILE:ROW" in run("merge", "a.ris:1", "b.ris", code=2)


def test_commands_take_the_lines_of_a_sheet(run):
    assert "pu-svm review merge" in run("duplicates", "--doubtful", "-o", "pairs.csv")
    assert pd.read_csv("pairs.csv")[list(DOUBTFUL)].to_dict("records") == [DOUBTFUL]
    assert run("merge", "pairs.csv", "--json")["n_duplicates"] == 2
    run("duplicates", "-o", "pairs.csv")
    assert run("split", "pairs.csv", "--json")["n_split"] == 2


def test_a_column_named_rule_is_not_compared_with_the_merges_rule(tab_on):
    rows = pd.DataFrame({"text": ["bees fly", "bees hum", "ants dig"], "rule": [*"xyz"]})
    review = Review.create(None, query="bees", unlabeled=pa.table(rows))
    review.merge(review.next(2))
    page = tab_on(review).get("/duplicates").text
    assert re.findall("<b>(.*?)</b>", page) == ["1. by hand"]
    cells = re.findall('<td dir="auto">(.*?)</td>', page)
    assert "bees hum" in cells
    assert "by hand" not in cells
