"""Giving, changing and exporting verdicts, through the requests that the page makes."""

import errno
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pu_svm import Review
from pu_svm._app.report.row_view import pairs_of


def standing(review):
    return dict(review.search()[["id", "verdict"]].to_numpy())


def test_rows_come_in_ranked_order_with_their_reasons_highlighted(tab, review):
    cards, best = tab.cards("/"), review.next(3)
    assert [card.id for card in cards] == best["id"].tolist()
    assert best["title"][0] in cards[0].text
    assert review.reasons(best)[0][0].value in map(str.lower, cards[0].highlights)


def test_a_verdict_is_in_the_file_and_moves_the_ranking(tab, review):
    first, second, _ = tab.cards("/")
    assert tab.judge(first, "no", " =off topic ").json == {"remark": ""}
    saved = review.search().loc[0, ["id", "verdict", "verdict_reviewer", "verdict_note"]]
    assert saved.tolist() == [first.id, "no", "first", "=off topic"]
    best = [name for name in review.next(3)["id"] if name != second.id]
    assert [card.id for card in tab.cards("/read/next", **second.place)] == best[:2]
    assert re.search(r'id="n-read">1<', tab.get("/panel").text)


def test_a_reload_keeps_the_row_unless_it_was_judged(tab):
    third = tab.cards("/read")[2]
    assert tab.cards("/read", **third.place)[0].id == third.id
    tab.judge(third, "yes")
    assert third.id not in [card.id for card in tab.cards("/read", **third.place)]


def test_undo_brings_back_the_row_and_its_note(tab, review):
    assert tab.undo() == []
    card = tab.cards("/")[0]
    tab.judge(card, "unsure", "ask")
    (again,) = tab.undo()
    assert (again.id, again.data["note"]) == (card.id, "ask")
    assert standing(review) == {}


def test_a_note_can_be_emptied_but_only_where_it_was_shown(tab, review):
    stale = tab.cards("/")[0]
    tab.judge(stale, "yes", "check the dose")
    tab.judge(stale, "yes")
    assert review.search()["verdict_note"].tolist() == ["check the dose"]
    (card,) = tab.cards("/change", **stale.place)
    tab.judge(card, "yes")
    assert review.search()["verdict_note"].tolist() == [""]
    assert review.export("log")["verdict_note"].tolist() == ["check the dose", ""]


def test_the_log_credits_the_pages_reviewer_with_what_they_did(tab, review):
    first, second, _ = (card.place for card in tab.cards("/"))
    pair = first | {f"duplicate_{name}": value for name, value in second.items()}
    tab.post("/duplicates/merge", **pair)
    tab.post("/audits", n=5)
    tab.post("/audits/close")
    assert review.export("log")["verdict_reviewer"].tolist() == ["first"] * 3


def test_a_stale_tab_is_told_what_it_replaced(tab, review):
    card = tab.cards("/")[0]
    tab.judge(card, "yes")
    assert tab.judge(card, "yes").json["remark"] == ""  # a second try is harmless
    assert "replaces the yes" in tab.judge(card, "no").json["remark"]
    assert review.export("log")["verdict"].tolist() == ["yes", "no"]


def test_a_failed_save_gives_its_cause(tab, review, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "the disk is full", "papers.pureview")

    card = tab.cards("/")[0]
    with monkeypatch.context() as patch:
        patch.setattr("pu_svm._app.review.file.store.Store.append", refuse)
        response = tab.judge(card, "yes")
    assert (response.status_code, response.mimetype) == (507, "text/plain")
    assert "the disk is full" in response.text
    assert standing(review) == {}
    assert tab.judge(card, "yes").status_code == 200


@pytest.mark.parametrize(
    ("row", "verdict"), [("1", ""), ("1", "perhaps"), ("999", "no"), ("x", "no"), ("9" * 30, "no")]
)
def test_a_bad_verdict_saves_nothing(tab, review, row, verdict):
    card = tab.cards("/")[0]
    card.data["save"] = re.sub(r"row=\d+", f"row={row}", card.data["save"])
    assert tab.judge(card, verdict).status_code == 400
    assert standing(review) == {}


def test_an_audit_says_its_precision_first_and_is_blind(tab, review):
    assert tab.get("/audit").location.startswith("/audits?")
    assert f"± {review.expected_margin(12):.0f} " in tab.get("/audits", n=12).text
    for n in (12, 30):  # the second is from another tab
        assert tab.post("/audits", n=n).status_code == 303
    waiting = review.waiting()["id"].tolist()
    assert len(waiting) == 12

    cards = tab.cards("/")
    assert [card.id for card in cards] == waiting[:3]
    tab.judge(cards[0], "yes")
    cards += tab.cards("/change", **cards[0].place) + tab.undo()
    assert not any("<mark" in card.source or "probability" in card.text for card in cards)
    assert "An audit row" in cards[-1].text

    tab.post("/audits/close")
    assert len(review.waiting()) == 0


def test_past_verdicts_are_searched_and_changed(tab, review, answer):
    answer(review.next(8), reviewer="first")
    card = tab.cards("/")[0]
    tab.judge(card, "unsure", "Grüße & more")

    def links(**query):
        return re.findall(r'href="/change\?(.*?)&amp;back', tab.get("/verdicts", **query).text)

    assert len(links()) == 9
    assert len(links(n=4)) == 4
    assert len(links(text="grüsse &")) == 1
    assert links(text="grüsse &") == links(verdict="unsure")
    (opened,) = tab.cards("/change", **card.place)
    assert opened.data["note"] == "Grüße & more"
    assert tab.judge(opened, "no").json["remark"] == ""
    assert standing(review)[card.id] == "no"


def test_a_second_opinion_is_blind_and_a_conflict_is_settled(tab, review):
    assert "Conflicts" not in tab.get("/").text
    review.record(review.next(1).assign(verdict="yes"), reviewer="other", note="clearly")
    (card,) = tab.cards("/second")
    assert "clearly" not in card.source
    assert "Conflicts" in tab.judge(card, "no").json["remark"]
    assert "clearly" not in tab.undo("second")[0].source
    tab.judge(card, "no")

    (dispute,) = tab.cards("/settle")
    assert "clearly" in dispute.text
    tab.judge(dispute, "no")
    assert (standing(review), tab.cards("/settle")) == ({card.id: "no"}, [])
    assert "settled otherwise" in tab.judge(dispute, "yes").json["remark"]


def test_every_export_link_works(tab, review, answer):
    answer(review.next(8), reviewer="first")
    links = re.findall(r'id="([\w-]+)"[^>]* href="(/download.*?)"', tab.get("/export").text)
    files = {name: tab.client.get(link.replace("&amp;", "&")) for name, link in links}
    assert [response.status_code for response in files.values()] == [200] * 20
    assert "papers-found.csv" in files["found-csv"].headers["Content-Disposition"]
    found = review.export("found")["id"].tolist()
    assert pd.read_csv(io.BytesIO(files["found-csv"].data))["id"].tolist() == found
    assert files["found-ris"].text.count("TY  -") == len(found) > 0
    assert tab.get("/download", what="../found", format="csv").status_code == 400
    assert tab.get("/download", what="found", format="exe").status_code == 400


def test_every_view_works_when_all_is_read(tab, review, answer):
    answer(review.next(100))
    assert tab.cards("/") == []
    for address in ("/audits", "/verdicts", "/export", "/report", "/settle", "/change"):
        assert tab.get(address).status_code == 200
    assert "You can stop" in tab.get("/panel").text


def test_a_table_shows_its_fields(tab_on):
    rng, n = np.random.default_rng(0), 80
    rows = pd.DataFrame(
        {
            "size": (rng.normal(size=n) + 5 * (np.arange(n) < 20)).round(2),
            "row": rng.choice(["<a>", "b"], n),
            "flag": rng.random(n) < 0.5,
            "vector": list(rng.normal(size=(n, 12))),
        }
    )
    as_arrow = pa.Table.from_pandas
    review = Review.create(None, positive=as_arrow(rows[:8]), unlabeled=as_arrow(rows[8:]))
    card = tab_on(review).cards("/")[0]
    own = rows.iloc[7 + int(card.place["row"])]
    assert f"{own['size']:g}" in card.highlights
    for field in (f"input_row {own['row']}", f"flag {own['flag']}", "vector (12 values)"):
        assert field in card.text


def test_a_no_takes_a_reason_from_the_settings(tab, review, markup):
    tab.post("/settings", reasons=f"Wrong species\r\n\r\n{markup}")
    assert review.exclusion_reasons == ("Wrong species", markup)
    page = tab.get("/").text
    assert re.search('data-reason="Wrong species"[^>]*aria-keyshortcuts="1"', page)
    assert "<img src=x" not in page
    card = tab.cards("/")[0]
    tab.judge(card, "no", reason="Wrong species")
    assert review.flow()["excluded_by_reason"] == {"Wrong species": 1}
    assert "Wrong species" in tab.get("/verdicts").text
    assert "Wrong species" in tab.cards("/change", **card.place)[0].text


def test_saving_other_settings_keeps_a_reason_that_a_colleague_added(tab, review):
    review.exclusion_reasons = ["Old", "New"]
    tab.post("/settings", reasons="Old", reasons_shown="Old", include_words="bees")
    assert review.exclusion_reasons == ("Old", "New")


def test_highlights_are_each_reviewers_own_and_outlast_the_server(tab, other_tab, tab_on, path):
    tab.post("/settings", include_words="onerr*", exclude_words="document title")
    with Review.open(path, as_arrow=True) as reopened:
        card = tab_on(reopened).cards("/")[0]
    assert '<mark class="include">onerror</mark>' in card.source
    assert '<mark class="exclude">document.title</mark>' in card.source
    assert card.highlights == []
    others = other_tab.cards("/")[0]
    assert others.highlights
    assert 'class="include"' not in others.source


def test_an_unread_row_is_searched_for_and_judged(tab, review):
    last = review.next(100).iloc[-1]
    search = {"verdict": "unread", "text": last["id"].lower()}
    assert tab.get("/verdicts", **search).text.count("<li ") == 1
    (card,) = tab.cards("/change", file=last["file"], row=last["row"], **search)
    tab.judge(card, "yes")
    assert standing(review) == {last["id"]: "yes"}
    assert "No row matches" in tab.get("/verdicts", **search).text


def test_a_known_positive_is_given_a_no(tab, review):
    assert tab.get("/verdicts", verdict="known").text.count("<li ") == 5
    (card,) = tab.cards("/change", file=review.export()["file"][0], row=1, verdict="known")
    assert "A known positive" in card.text
    assert tab.judge(card, "no").status_code == 200
    assert card.id not in review.export()["id"].tolist()
    assert review.status().n_known == 4


def test_the_criteria_stand_beside_the_row_and_in_the_report(tab, other_tab, review):
    tab.post("/settings", criteria="Bees only\r\n\r\nNo wasps ")
    assert review.criteria == "Bees only\n\nNo wasps"
    for address in ("/", "/panel", "/report"):
        assert re.search('id="criteria"[^>]*>Bees only\n\nNo wasps<', other_tab.get(address).text)


def test_a_stale_form_keeps_a_colleagues_criteria_and_what_was_typed(tab, review):
    review.criteria = "Theirs"
    assert tab.post("/settings", criteria="Old", criteria_shown="Old").status_code == 303
    refused = tab.post("/settings", criteria="Mine", criteria_shown="Old")
    assert (refused.status_code, review.criteria) == (409, "Theirs")
    assert ">Mine</textarea>" in refused.text
    assert 'name="criteria_shown" value="Theirs"' in refused.text
    tab.post("/settings", criteria="Mine", criteria_shown="Theirs")
    assert review.criteria == "Mine"


def test_the_export_tab_names_the_undecided_rows(tab, review):
    assert "Left out" not in tab.get("/export").text
    review.record(review.next(2).assign(verdict="unsure"), reviewer="first")
    assert "Left out 2 undecided rows (unsure)." in tab.get("/export").text


def test_proteins_are_listed_by_name_and_saved_as_fasta(tab_on, tmp_path):
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice([*"ACDEFGHIKLMNPQRSTVWY"], 200)) for _ in range(30)]
    entries = [f">Q{k} Carrier number{k}\n{letters}\n" for k, letters in enumerate(sequences)]
    known, pile = tmp_path / "known.fasta", tmp_path / "pile.fasta"
    known.write_text("".join(entries[:3]))
    pile.write_text("".join(entries[3:]))
    review = Review.create(None, positive=known, unlabeled=pile)
    review.record({"id": ["Q7"], "verdict": ["yes"]}, reviewer="first")
    tab = tab_on(review)
    assert ">Carrier number7</a>" in tab.get("/verdicts").text
    assert '"auto">Carrier number7\n' in tab.get("/report").text
    assert re.findall(r'id="found-(\w+)"', tab.get("/export").text) == [
        *("csv", "xlsx", "fasta", "jsonl", "parquet")
    ]
    header, *lines = tab.get("/download", what="found", format="fasta").text.splitlines()
    assert (header.startswith(">Q7 Carrier number7"), "".join(lines)) == (True, sequences[7])
    review.merge({"id": ["Q7", "Q8"]})
    (pair,) = pairs_of(review.duplicates())
    assert (pair.first.headline, pair.second.headline) == ("Carrier number7", "Carrier number8")
