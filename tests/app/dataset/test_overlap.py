"""Known positives are not found again, and no other row vanishes, however the pile is sampled."""

import warnings

import numpy as np
import pandas as pd
import pytest

from pu_svm import PUSVC, Review, discover, fit_files
from pu_svm._app.dataset import overlap
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.reading import read_dataset
from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm.exceptions import InputError, InputWarning

from samples import pu_blobs

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
X, S, _ = pu_blobs(1200, gap=4, c=0.4)
ROWS, IS_KNOWN = pd.DataFrame(X, columns=[*"abcd"]), S == 1
KNOWN, REST = ROWS[IS_KNOWN].reset_index(drop=True), ROWS[~IS_KNOWN].reset_index(drop=True)
QUICK = PUSVC(C=1.0, cv=2)


def left_out(known, *piles, **options):
    """The positions of the rows that are left out, which no sample may change."""
    starts = np.cumsum([0, *map(len, piles)])
    found = []
    for size in (None, 50):
        inputs = Inputs.of(positive=known, unlabeled=piles, max_unlabeled=size, **options)
        files, rows = np.divmod(read_dataset(inputs).row_filter.merged, PLACES_PER_FILE)
        found.append((starts[files - 1] + rows - 1).tolist())
    assert found[0] == found[1]
    return found[0]


def offered(known, *piles):
    return Review.create(None, positive=known[:9], unlabeled=piles).status().n_unreviewed


def numbered(rows):
    return rows.reset_index(drop=True).assign(id=range(1, len(rows) + 1))


def joined(*parts):
    return pd.concat(parts, ignore_index=True)


def coarse(n_columns, n_values, n_rows=2000, seed=0):
    values = np.random.default_rng(seed).integers(n_values, size=(n_rows, n_columns))
    return pd.DataFrame(values + 0.5).add_prefix("x")


@pytest.mark.parametrize("size", [None, 200])
def test_copies_of_known_rows_are_neither_listed_nor_counted(size):
    with pytest.warns(InputWarning, match=f"left out {len(KNOWN)} unlabeled rows, each an exact"):
        found = discover(positive=KNOWN, unlabeled=ROWS, estimator=QUICK, max_unlabeled=size)
    assert sorted(found.ranked.row - 1) == np.flatnonzero(~IS_KNOWN).tolist()
    assert (found.facts["n_merged"], found.facts["n_unlabeled"]) == (len(KNOWN), len(REST))
    clean = fit_files(positive=KNOWN, unlabeled=REST, estimator=QUICK)
    assert found.n_hidden == pytest.approx(clean.n_hidden_, rel=0.3 if size else 1e-6)


def test_under_case_control_the_pile_stays_whole():
    found = discover(positive=KNOWN, unlabeled=ROWS, estimator=QUICK, scenario="case_control")
    assert len(found.ranked) == found.facts["n_sampled"] == len(ROWS)


@pytest.mark.parametrize("n_judged", [200, 20_000])
def test_a_few_copies_are_found_though_the_sample_lacks_them(n_judged, monkeypatch):
    monkeypatch.setattr(overlap, "_ROWS_TO_JUDGE_CHANCE", n_judged)
    assert left_out(KNOWN, REST, KNOWN[:2], KNOWN[:1]) == [len(REST) + k for k in range(3)]


def test_a_pile_that_holds_every_row_twice():
    assert len(left_out(KNOWN[["a", "b"]], joined(ROWS, ROWS)[["a", "b"]])) == 2 * len(KNOWN)


@pytest.mark.parametrize("name", ["id", "day", "group_id"])
def test_equal_features_do_not_make_one_record_of_two(name):
    cells = pd.date_range("2020-01-01", periods=len(KNOWN) + len(ROWS)).astype(str)
    cells = cells if name == "day" else "R" + cells
    known, pile = (
        KNOWN.assign(**{name: cells[len(ROWS) :]}),
        ROWS.assign(**{name: cells[: len(ROWS)]}),
    )
    assert left_out(known, pile) == []
    assert left_out(known, pile, drop_overlap=True) == np.flatnonzero(IS_KNOWN).tolist()


COARSE = {
    "few categories": coarse(3, 4),
    "more categories": coarse(6, 6),
    "a balanced design": pd.DataFrame({f"x{n}": np.arange(1800) % n + 0.5 for n in (3, 4, 5)}),
    "one-hot": pd.get_dummies(coarse(6, 6).astype(str)),
    "a price and its tax": coarse(1, 2000).assign(tax=lambda rows: rows.x0 * 0.2),
    "every column twice": coarse(6, 6).join(coarse(6, 6).add_prefix("again")),
    "a product's details": joined(*[coarse(6, 10**6, 200)] * 10).assign(n=coarse(1, 3).x0),
    "a row of defaults": coarse(4, 10**6).mul(np.arange(2000) % 5 > 0, axis=0),
}


@pytest.mark.parametrize("n_judged", [1000, 20_000])
@pytest.mark.parametrize("rows", COARSE.values(), ids=COARSE)
def test_rows_that_are_equal_by_chance_stay(rows, n_judged, monkeypatch):
    monkeypatch.setattr(overlap, "_ROWS_TO_JUDGE_CHANCE", n_judged)
    assert left_out(rows[:300], rows[300:].reset_index(drop=True)) == []


@pytest.mark.parametrize("name", ["more categories", "one-hot", "a row of defaults"])
def test_in_a_coarse_pile_that_holds_every_known_row_its_only_equal_is_itself(name):
    rows = COARSE[name]
    is_alone = ~rows.duplicated(keep=False)[:300]
    assert left_out(rows[:300], rows) == np.flatnonzero(is_alone).tolist()


@pytest.mark.parametrize("rows", [ROWS, coarse(2, 2, 1200), coarse(1, 2, 1200)])
def test_ids_that_start_again_join_nothing(rows):
    known, first, second = numbered(rows[:40]), numbered(rows[40:600]), numbered(rows[600:])
    assert left_out(known, first) == left_out(known, first, second) == []
    assert offered(known, first, second) == len(first) + len(second)


def test_ids_are_judged_in_each_file():
    known = numbered(KNOWN)
    changed = known.assign(a=known.a.mask(known.id == 3, 0))
    rest = numbered(REST).assign(id=lambda rows: rows.id + len(known))
    assert left_out(known, joined(changed, rest)) == list(range(len(known)))
    assert left_out(known, known.copy(), numbered(REST)) == list(range(len(known)))
    review = Review.create(None, positive=known[:9], unlabeled=joined(known, rest[:50]))
    assert review.add(numbered(REST[50:59])) == 9


def test_one_known_files_ids_do_not_vouch_for_anothers():
    pile = numbered(joined(REST, KNOWN[:150]))
    known = [pile[len(REST) :], numbered(KNOWN[150:190])]
    for files in known, known[::-1]:
        inputs = Inputs.of(positive=files, unlabeled=pile)
        rows = read_dataset(inputs).row_filter.merged % PLACES_PER_FILE
        assert (rows - 1).tolist() == list(range(len(REST), len(pile)))


def test_references_that_have_only_a_title_and_a_year_are_no_copies(tmp_path):
    titles = [f"Annual report of station {k} on lichen growth" for k in range(300)]
    records = [f"TY  - JOUR\nTI  - {title}\nPY  - 2019\nER  - \n" for title in titles]
    (tmp_path / "known.ris").write_text("".join(records[:20]))
    (tmp_path / "pile.ris").write_text("".join(records[10:]))
    inputs = Inputs.of(positive=tmp_path / "known.ris", unlabeled=tmp_path / "pile.ris")
    assert read_dataset(inputs).n_open == 290


def test_an_id_that_only_a_sample_shows_to_be_distinct_takes_no_other_row():
    rows = ROWS.assign(customer_id=[f"C{k // 2}" for k in range(len(ROWS))])
    assert left_out(rows[:200:2], rows) == list(range(0, 200, 2))


def test_row_numbers_do_not_hide_a_copy():
    assert left_out(numbered(KNOWN), numbered(ROWS)) == np.flatnonzero(IS_KNOWN).tolist()
    assert offered(numbered(KNOWN), numbered(ROWS)) == len(ROWS) - 9


def test_a_review_leaves_out_what_discover_does():
    rows = COARSE["more categories"]
    review = Review.create(None, positive=rows[:300], unlabeled=rows, estimator=QUICK)
    merged = review.duplicates()
    assert sorted(merged.duplicate_row - 1) == left_out(rows[:300], rows)


def test_a_sample_of_nothing_but_known_rows_does_not_speak_for_the_pile():
    with pytest.raises(InputError, match="raise --max-unlabeled"):
        discover(positive=ROWS[1:], unlabeled=ROWS, max_unlabeled=5)


def test_a_clean_pile_gives_no_warning():
    with warnings.catch_warnings(action="error"):
        read_dataset(Inputs.of(positive=KNOWN, unlabeled=REST))
