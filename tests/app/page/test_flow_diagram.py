"""The PRISMA 2020 flow diagram."""

from xml.etree import ElementTree

import pytest

from pu_svm._app.report.flow_diagram import columns, flow_diagram, included


@pytest.fixture
def flow(review):
    """Of 5 known positives, a later search finds 2, and 1 is excluded."""
    review.record(review.next(6).assign(verdict=["yes", "yes", "no", "no", "no", "unsure"]))
    review.record(review.search(verdict="no")[:1].assign(exclusion_reason="Wrong species"))
    cells = ["id", "title", "abstract"]
    known = review.search(verdict="known")[cells]
    review.record(known[:1].assign(verdict="no"))
    review.add([known[1:3], review.next(3)[cells]])
    return review.flow()


def texts(flow):
    svg = ElementTree.fromstring(flow_diagram(flow))
    assert {element.tag.partition("}")[2] for element in svg} == {"title", "rect", "text", "path"}
    return [element.text for element in svg if element.tag.endswith("text")]


def test_the_boxes_add_up(flow):
    n_arriving = 0
    for column in columns(flow):
        n_left = column.stages[0].kept[0].n
        for kept, removed in column.stages:
            assert kept[0].n == n_left
            n_left -= sum(line.n for line in removed if line.depth == 0)
            assert sum(line.n for line in kept if line.depth == 1) in (0, kept[0].n)
        n_arriving += n_left
    assert [line.n for line in included(flow)] == [n_arriving, 2, 4] == [6, 2, 4]


def test_known_positives_and_later_searches_stand_apart(flow):
    drawn = " ".join(texts(flow))
    assert "Records identified (n = 45) At the start, 20" in drawn
    assert "(n = 40) unlabeled (n = 40) Later search, added 20" in drawn
    assert drawn.partition("Records removed ")[2] == (
        "before screening (n = 39) Duplicate records (n = 3) Already known (n = 2)"
        " Not screened (n = 34) Records screened (n = 6) Records excluded (n = 3)"
        " Wrong species (n = 1) No reason given (n = 2) Records undecided (n = 1)"
        " Identified via other methods Records known beforehand (n = 5) positive (n = 5)"
        " Records excluded (n = 1)"
        " Records included at screening (n = 6) From the searches (n = 2) Known beforehand (n = 4)"
    )


def test_files_of_one_name_keep_their_folders(flow):
    identified = {"scopus/a.ris": 1, "embase/a.ris": 2}
    flow["searches"] = [{"time": "", "identified": identified}]
    flow["via_searches"]["identified"] = identified
    assert "embase/a.ris (n = 2)" in texts(flow)


def test_users_text_stays_text_and_within_its_box(flow, markup):
    flow["via_searches"]["excluded_by_reason"] = {f"{markup}\x00\uffff": 1, "語" * 100: 2}
    lines = texts(flow)
    assert markup.replace(" ", "") in "".join(lines).replace(" ", "")
    assert sum(line.count("語") for line in lines) == 100
    assert max(line.count("語") for line in lines) < 30
