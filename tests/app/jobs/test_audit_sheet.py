"""`audit` and `recount` on a Discovery."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pu.test_selection import easy_labels
from scipy import sparse

from pu_svm import discover, load
from pu_svm.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
X, S, Y = easy_labels(3000, power=4)
TABLE = pd.DataFrame(X, columns=["a", "b", "score", "verdict"]).assign(id=np.arange(3000))
KNOWN, PILE, TRUTH = TABLE[S], TABLE[~S], Y[~S]


def find(**options):
    return discover(**{"positive": KNOWN, "unlabeled": PILE, "learner": "svm"} | options)


def filled(sheet):
    return sheet.assign(verdict=np.where(TRUTH[sheet["row"] - 1], "yes", "no"))


@pytest.fixture(scope="module")
def found():
    return find(probability_range=True, reasons=1)


def test_the_sheet_has_the_rows_own_cells_and_an_empty_verdict(found):
    sheet = found.audit(50)
    assert list(sheet) == ["file", "row", "id", "a", "b", "input_score", "input_verdict", "verdict"]
    assert (sheet["verdict"] == "").all()
    assert sheet["input_score"].tolist() == PILE["score"].iloc[sheet["row"] - 1].tolist()
    assert not sheet["row"].is_monotonic_increasing


def test_a_recount_is_a_new_discovery_of_the_rows_that_nobody_has_checked(found, tmp_path):
    before = found.n_hidden, found.model.c_
    sheet = filled(found.audit(200))
    after = found.recount(sheet)
    assert (found.n_hidden, found.model.c_) == before
    ranked, (low, high) = after.ranked, after.n_hidden_interval
    assert set(ranked["row"]) == set(found.ranked["row"]) - set(sheet["row"])
    assert list(ranked) == list(found.ranked)
    assert ranked["rank"].tolist() == list(range(1, len(ranked) + 1))
    assert low <= TRUTH[ranked["row"] - 1].sum() <= high
    assert ranked["probability"].sum() == pytest.approx(after.n_hidden)
    assert ranked["probability_high"].sum() == pytest.approx(high)
    assert [row.row for row in after.top_rows(5)] == ranked["row"][:5].tolist()
    assert after.facts["n_unlabeled"] == after.facts["n_listed"] == len(ranked)
    assert after.facts["n_confirmed"] == (sheet["verdict"] == "yes").sum()
    after.model.save(tmp_path / "m")
    chances = load(tmp_path / "m").predict_proba(TABLE)[:, 1]
    assert chances.mean() == pytest.approx(after.model.prior_, rel=0.05)

    more = filled(after.audit(100))
    assert len(after.recount(more).ranked) == len(PILE) - 300


def test_the_sheet_may_come_back_as_a_file_in_another_order(found, tmp_path):
    sheet = filled(found.audit(60))
    sheet.sort_values("a").to_csv(tmp_path / "sheet.csv", sep=";", index=False)
    copy = pickle.loads(pickle.dumps(found))
    assert copy.recount(tmp_path / "sheet.csv").n_hidden == found.recount(sheet).n_hidden
    assert found.recount(sheet[["id", "verdict"]]).n_hidden == found.recount(sheet).n_hidden


@pytest.mark.parametrize(
    "options", [{"top": 10}, {"max_unlabeled": 800}, {"scenario": "case_control"}], ids=str
)
def test_the_count_is_of_the_whole_pile(options):
    found = find(**options)
    sheet = filled(found.audit(150))
    after = found.recount(sheet)
    low, high = after.n_hidden_interval
    assert low <= TRUTH.sum() - (sheet["verdict"] == "yes").sum() <= high
    assert "probability" in after.ranked


def test_a_pile_that_was_checked_whole_leaves_an_empty_list():
    found = find(unlabeled=PILE[:200], reasons=1)
    after = found.recount(filled(found.audit(200)))
    assert (len(after.ranked), after.top_rows(), after.n_hidden_interval) == (0, [], (0, 0))


def test_a_sheet_is_a_frame_of_the_kind_that_was_given():
    found = find(positive=pl.from_pandas(KNOWN), unlabeled=pl.from_pandas(PILE))
    sheet = found.audit(50)
    sheet = sheet.with_columns(verdict=TRUTH[sheet["row"].to_numpy() - 1])
    assert isinstance(found.recount(sheet).ranked, pl.DataFrame)
    found = find(positive=sparse.csr_matrix(X[S]), unlabeled=sparse.csr_matrix(X[~S]))
    assert len(found.recount(filled(found.audit(50).to_pandas())).ranked) == len(PILE) - 50


def test_rows_that_were_not_drawn_and_an_empty_sheet_are_refused(found):
    with pytest.raises(InputError, match="call audit first"):
        find().recount(filled(found.ranked[:20]))
    sheet = found.audit(20)
    with pytest.raises(InputError, match="that the last audit did not draw"):
        found.recount(filled(found.ranked[:20]))
    with pytest.raises(InputError, match="no row has a verdict yet"):
        found.recount(sheet)
