"""One paper is one record however it was written, and no two papers are one."""

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
WORDS = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnprstvxz"]
TITLE = "Lichen growth on slate roofs in coastal towns"


def abstract(seed):
    return " ".join(np.random.default_rng(seed).choice(WORDS, 40))


PAPER = {
    "title": TITLE, "abstract": abstract(0), "authors": "Example, A.; Sample, B.", "year": "2019",
    "journal": "Roof Ecology", "volume": "4", "pages": "11-19", "doi": "", "pmid": "",
}  # fmt: skip
OTHER = {"authors": "Placeholder, C.", "abstract": abstract(1), "pages": "412"}
BARE = dict.fromkeys(["abstract", "authors", "journal", "volume", "pages"], "")
NAMED = BARE | {"authors": PAPER["authors"]}
BEES, SALMON = {"abstract": "Bees declined."}, {"abstract": "Salmon returned to the river."}
COLUMN = BARE | {"journal": PAPER["journal"], "volume": "4"}
DOI = {"doi": "10.5555/S1(19)3-1"}


def review_of(*changes):
    rows = pd.DataFrame([PAPER | change for change in changes])
    return Review.create(None, unlabeled=rows, query="lichen")


def leading_rows(review, n_rows):
    """For each record, the number of the row that stands for its paper."""
    merged = review.duplicates()
    leads = np.arange(1, n_rows + 1)
    leads[merged.duplicate_row - 1] = merged.row
    return leads


@pytest.mark.parametrize(
    ("one", "other", "rule"),
    [
        ({}, {"year": "2020"}, "same title"),
        ({}, {"year": ""}, "same title"),
        ({}, BARE | {"journal": "Roof Ecol"}, "same title"),
        ({}, {"abstract": "No abstract available."}, "same title"),
        (BARE | BEES, BARE | BEES | {"title": TITLE.upper()}, "same title"),
        ({}, {"title": TITLE.replace("Lichen", "<i>Lichen</i>").upper() + "."}, "same title"),
        ({}, {"title": TITLE.replace("Lichen", "&lt;i&gt;Lichén&lt;/i&gt;")}, "same title"),
        ({}, {"volume": "1)", "journal": "Roof Ecol", "authors": "A. Example"}, "same title"),
        ({}, {"title": f"{TITLE}: a cohort study"}, "similar title"),
        ({}, {"title": TITLE.replace("coastal", "costal")}, "similar title"),
        ({}, {"title": f"{TITLE}\u2014a dose-response study"}, "similar title"),
        (NAMED, NAMED | {"title": f"{TITLE}: a cohort study"}, "similar title"),
        ({"title": f"\u03b2-{TITLE}"}, {"title": f"Beta-{TITLE}"}, "same title"),
        ({"authors": "Müller, K."}, {"authors": "Mueller K"}, "same title"),
        ({}, {"year": "2018", "volume": "", "pages": "1-9"}, "same title"),
        (DOI, DOI | {"title": "[Flechten auf Schiefer]", "abstract": ""}, "same DOI"),
        (DOI, {"doi": "https://doi.org/10.5555/s1%2819%293-1"}, "same DOI"),
        (DOI, DOI | {"title": "Flechten auf Schieferdächern"}, "same DOI"),
        (DOI, DOI | {"pages": "1-9", "volume": "", "year": "2017"}, "same DOI"),
        ({"pmid": "31000001"}, BARE | {"pmid": "31000001", "title": ""}, "same PMID"),
    ],
)
def test_one_paper_is_joined_and_the_rule_is_named(one, other, rule):
    [merged] = review_of(one, other).duplicates().itertuples()
    assert (merged.row, merged.duplicate_row, merged.duplicate_rule) == (1, 2, rule)


@pytest.mark.parametrize(
    ("one", "other", "doubt"),
    [
        ({}, OTHER, "same title, but the authors, pages and abstracts differ"),
        ({}, {"journal": "Build Care", "volume": "", "pages": ""}, "same title, but the journals"),
        ({}, BARE, "same title, but too little else"),
        (BARE, BARE, "same title, but too little else"),
        (BARE | BEES, BARE | SALMON, "same title, but the abstracts differ"),
        (BEES, SALMON, "same title, but the abstracts differ"),
        (BARE | SALMON, BARE | {"abstract": "Trout returned to the lake."}, "same title, but too"),
        (COLUMN | {"issue": "1"}, COLUMN | {"issue": "2"}, "same title, but too little else"),
        ({}, {"year": "2022"}, "same title, but the years differ"),
        (DOI, {"doi": "10.5555/other"}, "same title, but the DOIs differ"),
        (DOI, DOI | OTHER | {"title": "Moss removal from thatch"}, None),
        (DOI, DOI | {"title": "Moss removal from thatch", "abstract": abstract(1)}, "same DOI"),
        ({"title": f"{TITLE}, part I"}, {"title": f"{TITLE}, part II"}, None),
        ({"title": f"{TITLE}, part A"}, {"title": f"{TITLE}, part B"}, None),
        ({"pages": ""}, {"title": f"{TITLE}: part two"}, None),
        (NAMED, NAMED | {"title": f"{TITLE}: results at 5 years"}, "similar title, but too little"),
        (NAMED, NAMED | {"title": f"{TITLE}: study protocol"}, None),
        ({"title": f"Men, {TITLE}"}, {"title": f"Women, {TITLE}"}, "similar title, but the words"),
        (DOI, DOI | {"title": "Moss removal from thatch", "abstract": ""}, "same DOI"),
        (DOI, DOI | {"title": f"Correction to: {TITLE}", "abstract": ""}, "same DOI"),
        ({"authors": "van Dijk, J."}, {"authors": "van Loon, P."}, "same title, but the authors"),
        (BARE | {"title": "भारत में काम का अध्ययन"}, BARE | {"title": "भारत में कमी का अध्ययन"}, None),
        ({}, {"title": f"{TITLE}: a reply", "abstract": ""}, None),
        (BARE | {"title": "Editorial"}, BARE | {"title": "Editorial."}, None),
    ],
)
def test_different_papers_stay_apart_and_the_doubtful_are_listed(one, other, doubt):
    review = review_of(one, other)
    assert review.duplicates().empty
    rules = list(review.duplicates(doubtful=True).duplicate_rule)
    if doubt is None:
        assert rules == []
    else:
        assert [rule[: len(doubt)] for rule in rules] == [doubt]


def test_a_bare_record_does_not_join_two_papers():
    leads = leading_rows(review_of({}, BARE | {"journal": PAPER["journal"]}, OTHER), 3)
    assert leads[0] != leads[2]
    assert len(set(leads)) == 2


def test_a_known_row_stands_for_its_record():
    rows = pd.DataFrame({"id": [*"abca"], "x": [1.5, 2.5, 3.5, 1.5], "label": [0, 0, 0, 1]})
    review = Review.create(None, table=rows, roles={"id": "id"})
    assert leading_rows(review, 4).tolist() == [4, 2, 3, 4]
    assert list(review.duplicates().duplicate_rule) == ["same id"]


def test_no_paper_of_a_real_search_is_lost(data_dir):
    rows = pd.read_csv(data_dir / "exports" / "diabetes-duplicates.csv.gz", dtype=str)
    one_of_each = rows.pop("truth").to_numpy() == "1"
    leads = leading_rows(Review.create(None, unlabeled=rows, query="diabetes"), len(rows))
    assert len(set(leads[one_of_each])) == one_of_each.sum()
    assert len(set(leads)) <= 600


def test_one_groups_studies_with_titles_of_one_pattern_are_not_listed_as_doubtful():
    review = review_of(*(NAMED | {"title": f"{TITLE} of {word}"} for word in WORDS[:50]))
    assert review.duplicates().empty
    assert review.duplicates(doubtful=True).empty
