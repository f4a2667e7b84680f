"""Exact copies neither leak across folds nor change the count. Chance twins are no copies."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pu_svm import PUSVC, discover
from pu_svm._app.dataset.dataset import Repeats
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.reading import read_dataset
from pu_svm.exceptions import InputWarning

from samples import pu_blobs

X, S, Y = pu_blobs(900, gap=4, c=0.4)
ROWS = pd.DataFrame(X.round(3), columns=[*"abcd"])
KNOWN, PILE = ROWS[S == 1], ROWS[S == 0]


def run(known, pile, **options):
    return discover(positive=known, unlabeled=pile, estimator=PUSVC(), **options)


def copies_in(known, pile, **options):
    with warnings.catch_warnings(action="ignore"):
        return Repeats.of(read_dataset(Inputs.of(positive=known, unlabeled=pile, **options)))


def repeated(rows, times):
    return pd.concat([rows] * times, ignore_index=True)


@pytest.fixture(scope="module")
def clean():
    return run(KNOWN, PILE)


def test_known_positives_that_are_listed_twice_count_once(clean):
    with pytest.warns(InputWarning, match=f"{len(KNOWN)} known positives are exact copies"):
        found = run(repeated(KNOWN, 2), PILE)
    assert found.facts["n_positive"] == found.facts["n_repeated_positive"] == len(KNOWN)
    assert found.n_hidden == pytest.approx(clean.n_hidden, rel=0.1)
    assert found.model.c_ == pytest.approx(clean.model.c_, rel=0.1)
    assert len(found.model.hidden_proba_) == 2 * len(KNOWN) + len(PILE)


def test_copies_in_the_pile_share_a_fold_and_count_as_rows(clean):
    with pytest.warns(InputWarning, match="copies of others"):
        found = run(repeated(KNOWN, 3), repeated(PILE, 3))
    scores = found.ranked.groupby(found.ranked.row % len(PILE)).score
    assert scores.agg(np.ptp).max() < 1e-5
    assert found.n_hidden == pytest.approx(3 * clean.n_hidden, rel=0.1)
    assert found.facts["n_repeated_unlabeled"] == 2 * len(PILE)


def test_rows_with_ids_of_their_own_only_share_a_fold():
    known, pile = (
        rows.assign(id=[f"{name}{k}" for k in range(len(rows))])
        for name, rows in (("k", repeated(KNOWN, 2)), ("p", ROWS))
    )
    copies = copies_in(known, pile)
    assert copies.weights(None) is None
    assert len(set(copies.groups(None))) == len(ROWS)


def test_copies_join_the_groups_that_they_are_in():
    known = repeated(KNOWN[:2], 2).assign(team=["a", "b", "c", "b"])
    pile = PILE.assign(team="")
    rows = read_dataset(Inputs.of(positive=known, unlabeled=pile, roles={"group": "team"}))
    groups = Repeats.of(rows).groups(rows.groups())
    assert groups[0] == groups[2] != groups[1] == groups[3]


@pytest.mark.parametrize(("n_columns", "n_values"), [(1, 9), (3, 2), (4, 5), (8, 3), (2, 300)])
@pytest.mark.parametrize("as_words", [False, True])
def test_rows_of_a_coarse_table_are_equal_by_chance(n_columns, n_values, as_words):
    values = np.random.default_rng(0).integers(n_values, size=(2000, n_columns))
    rows = pd.DataFrame(values).add_prefix("x")
    roles = {"category" if as_words else "feature": list(rows)}
    copies = copies_in(rows[:300], rows[300:], roles=roles)
    assert copies.n_equal_to_known > 0
    assert (copies.weights(None), copies.groups(None)) == (None, None)


def test_columns_that_repeat_each_other_make_no_copies_of_chance_twins():
    values = np.random.default_rng(0).integers(6, size=(2000, 6))
    rows = pd.DataFrame(np.tile(values[:, :2], 4)).join(pd.DataFrame(values).add_prefix("x"))
    assert copies_in(rows[:300], rows[300:]).weights(None) is None
    assert copies_in(repeated(rows[:1500], 2), rows[1500:]).repeated_known.sum() >= 1500


def test_a_row_of_defaults_is_no_copy_among_measurements():
    rows = ROWS.clip(lower=ROWS.quantile(0.7), axis=1)
    copies = copies_in(rows[:200], rows[200:])
    assert copies.n_equal_to_known > 100
    assert len(copies.alike) == len(rows)


def test_long_texts_are_copies_and_short_ones_are_not():
    texts = [f"the message that was sent on day {k} of the year" for k in range(60)]
    known, pile = ({"text": part} for part in (["ok", "ok", *texts[:1] * 2], ["ok", *texts[1:]]))
    copies = copies_in(known, pile)
    assert copies.repeated_known[:4].tolist() == [False, False, False, True]
    assert len(copies.alike) == 64


def test_copies_in_a_sparse_matrix(tmp_path):
    matrix = sparse.random(200, 50, density=0.2, format="csr", random_state=0).toarray()
    matrix[[3, 4, 150]] = 0
    sparse.save_npz(tmp_path / "p.npz", sparse.csr_matrix(matrix[[0, 1, 2, 3, 4, 0]]))
    sparse.save_npz(tmp_path / "u.npz", sparse.csr_matrix(matrix[5:]))
    copies = copies_in(tmp_path / "p.npz", tmp_path / "u.npz")
    assert np.flatnonzero(copies.weights(None) == 0).tolist() == [5]
