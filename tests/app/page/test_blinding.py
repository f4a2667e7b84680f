"""Two reviewers on the page at once."""

import re
import shutil

import pytest

from pu_svm import Review

NOTE, REASON = "what-the-other-thinks", "why-the-other-excluded"


@pytest.fixture
def judged(other_tab):
    """Two rows that only the other reviewer has judged."""
    yes, no, _ = other_tab.cards("/")
    other_tab.judge(yes, "yes", NOTE)
    other_tab.judge(no, "no", NOTE, reason=REASON)
    return yes, no


def test_two_readers_get_different_rows_unless_they_double_screen(tab, other_tab):
    def ids(tab):
        return {card.id for card in tab.cards("/")}

    mine = ids(tab)
    assert len(mine | ids(other_tab)) == 6
    assert ids(tab) == mine
    other_tab.post("/settings", double_screen="on")
    assert ids(other_tab) == mine


def test_no_view_shows_a_verdict_on_a_row_that_one_has_not_judged(tab, judged):
    tab.post("/settings", double_screen="on", model_highlights="on")
    views = [tab.get(address) for address in ("/", "/second", "/settle", "/report", "/export")]
    views += [tab.get("/change", **card.place) for card in judged]
    views += [tab.get("/download", what=what, format="csv") for what in ("all", "log", "found")]
    assert [NOTE in view.text for view in views if view.status_code == 200] == [False] * 10
    for query in ({}, {"verdict": "yes"}, {"text": NOTE}, {"text": REASON}):
        assert "<li " not in tab.get("/verdicts", **query).text
    assert f"<bdi>{judged[0].id}<" not in tab.get("/report").text
    first, second, unread = tab.cards("/")
    assert [first.id, second.id] == [card.id for card in judged]
    assert first.highlights == second.highlights == []  # they would tell a yes from a no
    assert unread.highlights

    tab.judge(first, "yes")
    assert NOTE in tab.get("/verdicts").text


def test_an_export_says_that_it_is_blind_and_offers_the_whole(tab, judged):
    assert "not complete" in tab.get("/export").text
    blind = tab.get("/download", what="log", format="csv")
    assert "papers-log-blinded.csv" in blind.headers["Content-Disposition"]
    assert tab.get("/export", everyone=1).text.count("everyone=1") == 22
    assert tab.get("/download", what="log", format="csv", everyone=1).text.count(NOTE) == 2


def test_an_arbiter_settles_without_seeing_who_said_what(tab, judged, review):
    review.record(
        review.search(verdict="yes")[["file", "row"]].assign(verdict="no"), reviewer="third"
    )
    (card,) = tab.cards("/settle")
    assert NOTE not in card.source
    tab.judge(card, "yes")
    assert review.flow()["arbiters"] == {"first": 1}


@pytest.mark.parametrize(
    ("double_screener", "addresses"),
    [
        ("first", ["/panel", "/export", "/audits", "/settings", "/verdicts", "/report"]),
        ("other", ["/panel", "/export", "/audits", "/report"]),
        (None, ["/panel", "/report"]),
    ],
)
def test_what_a_blind_reviewer_sees_does_not_move_with_a_colleagues_verdicts(
    papers_file, tmp_path, tab_on, double_screener, addresses
):
    shown = []
    for number, verdicts in enumerate([["yes"] * 6, ["no", "yes", "unsure", "no", "no", "no"]]):
        with Review.open(shutil.copy(papers_file, tmp_path / f"{number}"), as_arrow=True) as review:
            ids = review.next(7)["id"].to_pylist()
            review.record({"id": ids[:1], "verdict": ["yes"]}, reviewer="first")
            review.record({"id": ids[1:], "verdict": verdicts}, reviewer="other")
            if double_screener:
                review.set_preferences({"double_screen": True}, reviewer=double_screener)
            tab = tab_on(review)
            on_tab = "read" if double_screener else "second"
            pages = [tab.get(address, tab=on_tab) for address in addresses]
            shown.append([re.sub(r"\d\d:\d\d UTC", "", page.text) for page in pages])
    assert shown[0] == shown[1]
    assert '<b id="n-found">1</b> found</span> <span><b id="n-read">1</b>' in shown[0][0]
    assert "You have read 1 row: 1 found and 0 excluded." in shown[0][-1]
