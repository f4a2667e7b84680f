"""The layout of a row: its title, sections, highlights and link."""

import re

import pytest

from pu_svm import Reason
from pu_svm._app.report.highlights import Highlights, highlight
from pu_svm._app.report.row_view import RowView, doi_link, split_sections


def highlighted(text, terms=(), include=(), exclude=()):
    pieces = highlight(text, terms, Highlights(include, exclude))
    assert "".join(piece.text for piece in pieces) == text
    return [tuple(piece) for piece in pieces if piece.highlight]


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("Bees, beeswax and BEES.", ["bees"], ["Bees", "BEES"]),
        ("Die Straße: ﬁne", ["strasse", "fine"], ["Straße", "ﬁne"]),
        ("Win $5 (free entry)", ["$", "free entry"], ["$", "free", "entry"]),
        ("蜜蜂的花粉很多", ["花粉", "粉很"], ["花粉很"]),
        ("", ["bees"], []),
    ],
)
def test_the_models_words_are_highlighted_as_it_reads_them(text, terms, expected):
    assert highlighted(text, terms) == [(word, "model") for word in expected]


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("random*", ["Randomised", "random"]),
        ("random", ["random"]),
        ("double blind trial*", ["double-blind trial"]),
        ("blind double", []),
        ("的花粉", ["的花粉"]),
        ("(.*", []),
    ],
)
def test_a_reviewers_phrase_is_matched_word_by_word(phrase, expected):
    text = "Randomised double-blind trial, at random (.* 蜜蜂的花粉"
    assert highlighted(text, include=[phrase]) == [(found, "include") for found in expected]


def test_a_reviewers_phrases_override_the_models():
    found = highlighted("bees and mice", ["bees", "mice"], exclude=["mice"])
    assert found == [("bees", "model"), ("mice", "exclude")]


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        (
            "BACKGROUND: Bees die. SEARCH STRATEGY: We looked. Results: 3 hives (OR: 1.2).",
            {
                "BACKGROUND": "Bees die.",
                "SEARCH STRATEGY": "We looked.",
                "Results": "3 hives (OR: 1.2).",
            },
        ),
        (
            "A note.\nObjective To count bees. Design, setting, and participants: Hives.",
            {
                "": "A note.",
                "Objective": "To count bees.",
                "Design, setting, and participants": "Hives.",
            },
        ),
        ("Aims. We count.Methods: By hand.", {"Aims": "We count.", "Methods": "By hand."}),
        ("Results were poor. Methods varied. Study C ended. DNA: none.", None),
        ("Conclusion: one heading makes no structure.", None),
    ],
)
def test_a_structured_abstract_is_cut_into_its_sections(text, sections):
    assert dict(split_sections(text)) == (sections or {"": text})


@pytest.mark.parametrize(
    ("cell", "address"),
    [
        ("10.5555/a.1", "https://doi.org/10.5555/a.1"),
        ("http://other.invalid/10.5555%2Fa.1", "https://doi.org/10.5555/a.1"),
        ('10.5555/<b>"x"?y#z', "https://doi.org/10.5555/%3Cb%3E%22x%22%3Fy%23z"),
        ("javascript:alert(1)", None),
    ],
)
def test_a_doi_links_to_doi_org_alone(cell, address):
    link = doi_link(cell)
    assert (link and link.address) == address


@pytest.mark.parametrize(
    ("cells", "title"),
    [
        ({"abstract": "long", "Article Title": "short"}, "short"),
        ({"abstract": "long", "ArticleTitle": "short"}, "short"),
        ({"name": "short", "body": "long"}, "short"),
        ({"message": "alone"}, ""),
        ({"title": "", "abstract": "long"}, ""),
    ],
)
def test_the_title_is_found(cells, title):
    view = RowView.of("f", 1, "", cells, list(cells), [])
    assert "".join(piece.text for piece in view.title) == title


def test_a_reference_shows_its_citation_and_folds_the_rest():
    cells = {"title": "Bees", "abstract": "Few.", "year": "2020", "volume": "3", "doi": "10.5555/1"}
    view = RowView.of("f", 1, "", cells, ["title", "abstract"], [])
    assert (view.citation, view.doi.text, view.fields) == (["2020"], "10.5555/1", [])
    assert [field.name for field in view.more_fields] == ["volume"]


def test_a_wide_row_folds_its_fields_but_not_its_reasons():
    cells = {f"x{k}": str(k) for k in range(100)}
    reasons = [Reason("x99", "99", 1.0), Reason("x98", "98", 0.01)]
    view = RowView.of("f", 1, "", cells, [], reasons)
    assert (view.fields[-1], view.why) == (("x99", "99", True), ["x99 = 99"])
    assert len(view.fields) + len(view.more_fields) == 100 > len(view.fields)


def test_a_report_cuts_a_long_passage_short():
    pytest.importorskip("jinja2")
    from pu_svm._app.report.rendering import environment

    view = RowView.of("f", 1, "", {"text": "AIMS: abcdefgh. METHODS: more"}, ["text"], [])
    shown = str(
        environment("report").get_template("row.html").module.content(view, most_characters=5)
    )
    assert re.sub("<[^>]*>", "", shown).split() == ["AIMS", "abcde…"]
