"""Flawed columns through `discover` and the command: no harm, or a warning that names them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from pu_svm import discover, load
from pu_svm.__main__ import main
from pu_svm.exceptions import LabelsStandApartWarning

from prepared import phrases, two_classes

N = 1500
RNG = np.random.default_rng(0)
# A ring, which a linear model cannot find, and one long-tailed column.
POINTS = RNG.normal(size=(N, 3))
TRUTH = (np.hypot(POINTS[:, 0], POINTS[:, 1]) < 1.1) & (POINTS[:, 2] > -0.3)
LABELED = TRUTH & (RNG.random(N) < 0.4)
CLEAN = pd.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "amount": np.exp(8 + 2 * POINTS[:, 2])})
FIRST = np.arange(N) == np.flatnonzero(~TRUTH)[0]


def run(frame, labeled=LABELED, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = discover(
            positive=frame[labeled], unlabeled=frame[~labeled], learner="svm", **options
        )
    return found, caught


def auc(frame):
    return roc_auc_score(TRUTH[~LABELED], run(frame)[0].ranked.sort_values("row").score)


@pytest.fixture(scope="module")
def clean_auc():
    return auc(CLEAN)


@pytest.mark.parametrize(
    "flaw",
    [
        {"amount": CLEAN.amount.mask(FIRST, -50)},
        {"amount": CLEAN.amount / 1e9},
        {"x": CLEAN.x.mask(FIRST, 999999)},
        {"x": CLEAN.x.mask(RNG.random(N) < 0.01, -9999)},
        {"city": [f"c{k}" for k in RNG.integers(320, size=N)]},
        {"first_name": [f"n{k}" for k in RNG.zipf(1.2, N)]},
    ],
    ids=["refund", "unit", "outlier", "codes", "cities", "names"],
)
def test_a_flaw_does_no_harm(flaw, clean_auc):
    assert auc(CLEAN.assign(**flaw)) > clean_auc - 0.01 > 0.96


@pytest.mark.parametrize("kind", ["gaps", "source"])
def test_one_warning_names_the_giveaway_and_no_other_column(kind):
    frame, _, labeled = two_classes(N)
    gappy = np.where(labeled | (RNG.random(N) < 0.3), RNG.normal(size=N), np.nan)
    frame.insert(1, "z", gappy if kind == "gaps" else np.where(labeled, "crm", "web"))
    frame = frame.assign(note=phrases(RNG, N))
    [message] = [w.message for w in run(frame, labeled)[1] if w.category is LabelsStandApartWarning]
    assert [name for name in frame if repr(name) in str(message)] == ["z"]


def test_predict_warns_of_drift_and_knows_the_words_for_no_value(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame, _, labeled = two_classes(600)
    frame = frame.astype({"noise": str})
    frame.loc[::50, "noise"] = "broken"
    run(frame, labeled, missing="broken")[0].model.save("m")
    assert load("m").transform(frame[:2])[:, -1].tolist() == [1, 0]
    frame.to_csv("same.csv", index=False)
    frame.assign(a=frame.a + 3, b=frame.b + 3).to_csv("later.csv", index=False)
    for name, drifts in ("same.csv", False), ("later.csv", True):
        assert main(["predict", "m", name, "-o", "scores.csv"]) == 0
        said = " ".join(capsys.readouterr().err.split())
        assert ("drift" in said) == drifts
    assert "rows in 'a', 'b'" in said or "rows in 'b', 'a'" in said


def test_a_folder_of_documents_mixes_with_lines_of_text(tmp_path):
    (tmp_path / "known").mkdir()
    for k, text in enumerate(phrases(RNG, 40, n_words=20)):
        (tmp_path / "known" / f"{k}.txt").write_text(text)
    (tmp_path / "pile.txt").write_text("\n".join(phrases(RNG, 30, n_words=20) + phrases(RNG, 100)))
    found = discover(positive=tmp_path / "known", unlabeled=tmp_path / "pile.txt", learner="svm")
    assert np.median(found.ranked["row"][:20]) <= 30
