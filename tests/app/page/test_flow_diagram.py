"""The PRISMA 2020 flow diagram."""

from itertools import pairwise
from xml.etree import ElementTree

from pu_svm._app.report.flow_diagram import flow_diagram, phases

SEARCHES = [
    {"time": "2025-01-02T00:00:00Z", "identified": {"known.ris": 4, "searches/a.ris": 1200}},
    {"time": "2025-06-07T00:00:00Z", "identified": {"b.ris": 96}},
]
FLOW = {
    "identified": SEARCHES[0]["identified"] | SEARCHES[1]["identified"],
    "searches": SEARCHES,
    **{"duplicates": 100, "screened": 500, "not_screened": 700, "undecided": 3},
    **{"included": 44, "known": 4, "excluded": 456, "excluded_by_reason": {"Wrong species": 56}},
}


def texts(flow):
    svg = ElementTree.fromstring(flow_diagram(flow))
    assert {element.tag.partition("}")[2] for element in svg} == {"title", "rect", "text", "path"}
    return [element.text for element in svg if element.tag.endswith("text")]


def test_the_boxes_add_up():
    for phase, after in pairwise(phases(FLOW)):
        assert phase.kept[0].n - phase.removed[0].n == after.kept[0].n
        for total, *parts in (phase.kept, phase.removed):
            assert not parts or total.n == sum(part.n for part in parts if part.depth == 1)


def test_later_searches_stand_apart():
    lines = texts(FLOW)
    assert lines[1:7] == [
        "Records identified (n = 1,300)",
        "At the start, 2025-01-02 (n = 1,204)",
        "known.ris (n = 4)",
        "a.ris (n = 1,200)",
        "Later search, added 2025-06-07 (n = 96)",
        "b.ris (n = 96)",
    ]
    assert "No reason given (n = 400)" in lines


def test_files_of_one_name_keep_their_folders():
    identified = {"scopus/a.ris": 1, "embase/a.ris": 2}
    assert "embase/a.ris (n = 2)" in texts(FLOW | {"identified": identified, "searches": [{}]})


def test_users_text_stays_text_and_within_its_box(markup):
    reasons = {f"{markup}\x00\uffff": 1, "語" * 100: 2}
    lines = texts(FLOW | {"excluded_by_reason": reasons})
    assert markup.replace(" ", "") in "".join(lines).replace(" ", "")
    assert sum(line.count("語") for line in lines) == 100
    assert max(line.count("語") for line in lines) < 30
