"""A fit on a sample of the pile must describe the whole pile."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from pu_svm import PUSVC, PUClassifier, fit_files, load
from pu_svm.__main__ import main
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.reading import read_dataset
from pu_svm._app.io import tables
from pu_svm._pu.sample import check_sample, draw
from pu_svm.exceptions import SmallSampleWarning

from samples import pu_blobs

X, S, Y = pu_blobs(8000, gap=5, c=0.25)
RECIPES = {
    "default": {},
    "adjust": {"method": "adjust"},
    "platt": {"calibration": "platt", "label_frequency": 0.25},
    "isotonic": {"calibration": "isotonic"},
    "known c": {"label_frequency": 0.25},
    "known prior": {"prior": 0.4},
    "case-control": {"scenario": "case_control", "prior": 0.33},
}


def assert_agree(sampled, full, rows):
    assert sampled.c_ == pytest.approx(full.c_, rel=0.1)
    assert sampled.prior_ == pytest.approx(full.prior_, rel=0.1)
    assert sampled.n_hidden_ == pytest.approx(full.n_hidden_, rel=0.12)
    for method in ("predict_proba", "predict_hidden_proba"):
        assert np.abs(getattr(sampled, method)(rows) - getattr(full, method)(rows)).mean() < 0.06
    assert sampled.predict_ratio(rows).mean() == pytest.approx(
        full.predict_ratio(rows).mean(), rel=0.15
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_sample_agrees_with_the_full_fit(recipe):
    full = PUSVC(**RECIPES[recipe]).fit(X, S)
    sampled = PUSVC(**RECIPES[recipe], max_unlabeled=2000).fit(X, S)
    assert_agree(sampled, full, X)
    assert np.abs(sampled.hidden_proba_ - full.hidden_proba_).mean() < 0.06
    assert sampled.predict_label_proba(X).mean() == pytest.approx(S.mean(), rel=0.15)
    assert len(sampled.candidates()) == (S == 0).sum()


def test_any_classifier_can_sample_a_frame():
    frame = pd.DataFrame(X, columns=[*"abcd"])
    full, sampled = (
        PUClassifier(LogisticRegression(), max_unlabeled=n).fit(frame, S) for n in (None, 2000)
    )
    assert_agree(sampled, full, frame)


@pytest.mark.parametrize(
    ("options", "groups", "cause"),
    [
        ({"max_unlabeled": 1}, None, "max_unlabeled must be"),
        ({"max_unlabeled": 9, "cv": [([0], [1])]}, None, "list of splits"),
        ({"max_unlabeled": 9}, np.arange(len(S)) % 5, "whole groups"),
    ],
)
def test_what_cannot_be_sampled_is_refused(options, groups, cause):
    with pytest.raises(ValueError, match=cause):
        PUSVC(**options).fit(X, S, groups=groups)


def test_overlapping_classes_keep_their_calibration():
    X, s, y = pu_blobs(40_000, gap=3, c=0.1)
    sampled = PUSVC(label_frequency=0.1, max_unlabeled=2000).fit(X, s)
    chance = sampled.predict_proba(X)[:, 1]
    doubtful = (chance > 0.2) & (chance < 0.8)
    assert chance[doubtful].mean() == pytest.approx(y[doubtful].mean(), abs=0.08)


def test_the_range_widens_and_survives_saving(tmp_path):
    full, sampled = (PUSVC(selection="random", max_unlabeled=n).fit(X, S) for n in (None, 500))
    assert np.ptp(sampled.n_hidden_interval_) > 1.3 * np.ptp(full.n_hidden_interval_)
    assert "random 500" in " ".join(sampled.summary().split())
    sampled.save(tmp_path / "m")
    assert load(tmp_path / "m").summary() == sampled.summary()


def test_a_sample_that_catches_few_hidden_positives_says_so_and_its_range_holds():
    y = np.arange(30_000) < 400
    rows, s = np.random.default_rng(0).normal(size=(30_000, 3)) + 3 * y[:, None], y.copy()
    s[::2] = False
    held = 0
    for seed in range(20):
        with pytest.warns(SmallSampleWarning, match="Raise max_unlabeled"):
            model = PUSVC(max_unlabeled=400, random_state=seed).fit(rows, s)
        held += model.n_hidden_interval_[0] <= 200 <= model.n_hidden_interval_[1]
    assert held >= 18


def test_support_indexes_the_callers_rows():
    svm = PUSVC(kernel="rbf", max_unlabeled=500).fit(X[:3000], S[:3000]).estimator_
    np.testing.assert_array_equal(X[svm.support_], svm.support_vectors_)


def test_the_argument_of_fit_files_overrides_the_estimators(pile):
    model = fit_files(pile[0] / "table.csv", estimator=PUSVC(max_unlabeled=200), max_unlabeled=900)
    assert "random 900" in model.summary()


def test_a_cap_above_the_pile_changes_nothing():
    np.testing.assert_array_equal(
        PUSVC(max_unlabeled=10**6).fit(X[:900], S[:900]).hidden_proba_,
        PUSVC().fit(X[:900], S[:900]).hidden_proba_,
    )


def test_every_reviewed_row_counts_once():
    top = PUSVC().fit(X, S).candidates(1000)
    reviewed = np.zeros(len(S))
    reviewed[top] = 2 * Y[top] - 1
    sampled = PUSVC(max_unlabeled=2000).fit(X, S, reviewed=reviewed)
    assert_agree(sampled, PUSVC().fit(X, S, reviewed=reviewed), X)
    assert (sampled.review_["reviewed"], sampled.review_["confirmed"]) == (1000, Y[top].sum())


def test_groups_are_drawn_whole_in_memory():
    groups = np.arange(len(S)) // 7
    kept = draw(check_sample(S, len(S), None, groups, None, None), 500, seed=0).weights > 0
    drawn = np.unique(groups[kept & (S == 0)])
    np.testing.assert_array_equal(kept, (S == 1) | np.isin(groups, drawn))
    assert 490 < (kept & (S == 0)).sum() <= 500


def test_from_files_agrees_with_the_full_fit(pile):
    folder, frame = pile
    full, sampled = (
        fit_files(folder / "table.csv", estimator=PUSVC(max_unlabeled=n)) for n in (None, 2000)
    )
    assert len(sampled.hidden_proba_) == 2000 + frame.label.sum()
    assert_agree(sampled, full, frame)


@pytest.mark.parametrize("roles", [{}, {"group": ["team"]}])
def test_the_sample_does_not_depend_on_the_chunks(pile, tmp_path, monkeypatch, roles):
    frame = pile[1].drop(columns="truth")[:3000].assign(team=np.arange(3000) % 400)
    frame.to_csv(tmp_path / "t.csv", index=False)
    samples = []
    for size in (70, 5000):
        monkeypatch.setattr(tables, "CHUNK_ROWS", size)
        rows = read_dataset(Inputs.of(table=tmp_path / "t.csv", roles=roles, max_unlabeled=300))
        samples.append(rows.collect(lambda chunk: chunk.row)[rows.is_open] - 1)
    np.testing.assert_array_equal(*samples)
    assert 290 < len(samples[0]) <= 300
    if roles:
        whole = frame.index[frame.team.isin(frame.team[samples[0]]) & (frame.label == 0)]
        np.testing.assert_array_equal(samples[0], whole)


def test_discover_lists_all_but_the_merged_and_the_reviewed(pile, tmp_path, monkeypatch):
    folder, frame = pile
    monkeypatch.chdir(tmp_path)
    frame.drop(columns=["label", "truth"]).to_parquet("all.parquet", row_group_size=1000)
    seen = frame[frame.label == 0][::50]
    seen[["id"]].assign(verdict=seen.truth).to_csv("seen.csv", index=False)
    words = ["discover", "--positive", str(folder / "known.parquet"), "--unlabeled", "all.parquet"]
    words += ["--reviewed", "seen.csv", "--max-unlabeled", "2000", "--kernel", "linear", "-o"]
    assert main([*words, "r.csv", "--save", "m"]) == main([*words, "top.csv", "--top", "99"]) == 0
    ranked, still_open = pd.read_csv("r.csv"), frame[frame.label == 0].drop(seen.index)
    assert sorted(ranked.id) == sorted(still_open.id)
    assert ranked.probability.sum() == pytest.approx(still_open.truth.sum(), rel=0.1)
    assert load("m").review_["reviewed"] == pytest.approx(len(seen))
    pd.testing.assert_frame_equal(pd.read_csv("top.csv"), ranked[:99])
