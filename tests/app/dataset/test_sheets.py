"""`discover` and a review read a sheet of verdicts by the same rules."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pu_svm import PUSVC, Review, discover
from pu_svm.exceptions import InputError, InputWarning

from samples import pu_blobs

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
X, S, Y = pu_blobs(200)
ROWS = pd.DataFrame(X.round(4), columns=[*"abcd"])
WITH_IDS = ROWS.assign(id=[f"r{k}" for k in range(len(S))])
QUICK = {"estimator": PUSVC(C=1.0, cv=2)}


def given(rows=WITH_IDS):
    return {
        "positive": rows[S == 1].reset_index(drop=True),
        "unlabeled": rows[S == 0].reset_index(drop=True),
    }


def by_discover(sheet, rows=WITH_IDS):
    facts = discover(**given(rows), reviewed=sheet, **QUICK).facts
    return facts["n_confirmed"] + facts["n_rejected"]


def by_review(sheet, rows=WITH_IDS):
    return Review.create(None, **given(rows), **QUICK).record(sheet)


def ranked(rows=WITH_IDS, **options):
    return discover(**given(rows), **QUICK, **options).ranked


@pytest.mark.parametrize("read", [by_discover, by_review])
@pytest.mark.parametrize("top", [12, None])
def test_ids_that_were_sorted_apart_from_their_rows_are_refused(read, top):
    sheet = ranked(top=top).assign(verdict="")
    sheet.loc[:9, "verdict"] = "yes"
    assert read(sheet) == 10
    with pytest.raises(InputError, match="sorted without the others"):
        read(sheet.assign(id=sorted(sheet.id)))


@pytest.mark.parametrize("top", [12, None])
def test_verdicts_follow_their_ids_into_a_pile_that_was_sorted(top):
    sheet = ranked(top=top).assign(verdict="")
    sheet.loc[:9, "verdict"] = "yes"
    rows = given() | {"unlabeled": given()["unlabeled"][::-1].reset_index(drop=True)}
    found = discover(**rows, reviewed=sheet, **QUICK)
    assert set(rows["unlabeled"].id) - set(found.ranked.id) == set(sheet.id[:10])


@pytest.mark.parametrize("read", [by_discover, by_review])
def test_a_feature_may_be_called_rank(read):
    rows = ROWS.assign(rank=np.arange(len(S)) % 9 + 1)
    assert read(ranked(rows, top=8).assign(verdict="no"), rows) == 8


@pytest.mark.parametrize("read", [by_discover, by_review])
@pytest.mark.parametrize(
    ("real", "rewrite"),
    [
        (lambda k: f"{k % 12 + 1}-{k // 12 + 1}", lambda text: f"{text.split('-')[1]}-Mar"),
        (lambda k: f"{k:05}", lambda text: str(int(text))),
        (lambda k: f"März{k}", lambda text: text.encode().decode("cp1252")),
    ],
    ids=["dates", "zeros", "accents"],
)
def test_ids_that_a_spreadsheet_rewrote_still_find_their_rows(read, real, rewrite):
    rows = ROWS.assign(id=[*map(real, range(len(S)))])
    sheet = ranked(rows, top=8).assign(verdict="no")
    assert read(sheet.assign(id=sheet.id.map(rewrite)), rows) == 8


def test_a_verdict_on_a_row_that_has_left_the_pile_is_named():
    sheet = pd.DataFrame({"id": [given()["unlabeled"].id[0], "gone"], "verdict": "no"})
    with pytest.warns(InputWarning, match="no unlabeled row matches 1 reviewed row"):
        assert by_discover(sheet) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_matrix_in_memory_ranks_as_it_does_from_a_file(form, tmp_path):
    for name, which in (("p", S == 1), ("u", S == 0)):
        np.savez(tmp_path / name, X=X[which])
    expected = discover(positive=tmp_path / "p.npz", unlabeled=tmp_path / "u.npz", **QUICK).ranked
    found = discover(positive=form(X[S == 1]), unlabeled=form(X[S == 0]), **QUICK).ranked
    assert found["row"] == expected["row"]


def test_discover_takes_a_scenario():
    found = discover(**given(), scenario="case_control", **QUICK)
    assert ("ratio" in found.ranked, found.n_hidden) == (True, None)
    assert QUICK["estimator"].scenario == "single"


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
def test_a_sheet_that_is_out_while_records_are_merged_or_split_is_recorded():
    words = np.random.default_rng(0).choice([f"w{k}" for k in range(50)], (40, 20))
    full = pd.DataFrame(
        {
            "title": [" ".join(own[:6]) for own in words],
            "abstract": [" ".join(own) for own in words],
            "year": "2020",
            "journal": "Roof Ecology",
            "doi": [f"10.5555/{k}" for k in range(40)],
        }
    )
    pile = pd.concat([full[:3], full[3:].assign(abstract="", doi="")])
    review = Review.create(None, query="w1", unlabeled=pile)
    before = review.next(20)
    assert review.add(full[3:38]) == 0
    assert review.record(before.assign(verdict="no")) == 20
    after = review.next(20)
    review.split(review.duplicates())
    assert review.record(after.assign(verdict="no")) == 20
