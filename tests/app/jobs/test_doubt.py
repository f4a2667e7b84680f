"""Every outlet leads with the range, once, and says whether the guess is in doubt."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pu_svm import PUSVC, discover, fit_files, load
from pu_svm.__main__ import main
from pu_svm.exceptions import DoubtfulCountWarning

from samples import pu_blobs

LEAD = "From 0 to "


def weak_signal():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["a", "b"])
    y = rng.random(4000) < 0.02 + 0.08 * expit(3 * rows.a)
    return rows.assign(label=y & (rng.random(4000) < 0.4))


def test_python_leads_with_the_range():
    with pytest.warns(DoubtfulCountWarning, match="too high.*pu-svm review audit"):
        found = discover(weak_signal(), estimator=PUSVC(), probability_range=True)
    assert found.count_doubt.direction == found.facts["count_doubt"]["direction"] == "too high"
    assert next(iter(found.facts)) == "n_hidden_interval"
    assert repr(found).startswith("<Discovery: 0 to ")
    assert found.summary().startswith(LEAD)
    assert "likely too high" in " ".join(found.summary().split())
    ranked, ends = found.ranked, found.n_hidden_interval
    assert ranked.probability.between(ranked.probability_low, ranked.probability_high).all()
    sums = ranked.probability_low.sum(), ranked.probability_high.sum()
    assert sums == pytest.approx(ends, rel=0.01, abs=0.5)


@pytest.mark.slow
def test_the_commands_lead_with_the_range(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    weak_signal().to_csv("t.csv", index=False)
    line = "discover t.csv --kernel linear -o o.csv --save m --report r.html"
    assert main(line.split()) == 0
    said, report = " ".join("".join(capsys.readouterr()).split()), (tmp_path / "r.html").read_text()
    for text in said, report:
        assert text.index(LEAD) < text.index("guess is") < text.index("should hold")
        assert text.count(LEAD) == 1
    assert main(["predict", "m", "t.csv", "-o", "s.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["count_doubt"]["message"] == str(
        load("m").count_doubt_
    )


def test_classes_that_are_apart_raise_no_doubt():
    X, s, _ = pu_blobs(1500, gap=6, c=0.4)
    with warnings.catch_warnings(action="error"):
        model = PUSVC().fit(X, s)
    assert model.count_doubt_ is None
    assert "95% range" in model.summary()


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_where_nothing_was_learnt_no_outlet_gives_a_guess(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    rows.assign(label=np.arange(600) < 100).to_csv("t.csv", index=False)
    found = discover("t.csv", learner="svm")
    assert repr(found) == "<Discovery: 0 to 500 hidden; 500 rows ranked>"
    for line in "train t.csv --learner svm -o m", "predict m t.csv -o s.csv", "inspect m":
        assert main(line.split()) == 0
        said = " ".join("".join(capsys.readouterr()).split())
        assert said.count("From 0 to 500 of the 500 unlabeled rows") == 1
        assert "guess is" not in said
        assert "expected number" not in said
    for feature, is_drawn in (rows.a, False), (rows.a + 3 * (rows.index < 200), True):
        rows.assign(a=feature, label=np.arange(600) < 100).to_csv("t.csv", index=False)
        assert main(["train", "t.csv", "--learner", "svm", "-o", "m", "--report", "r.html"]) == 0
        assert ("Finds to expect" in (tmp_path / "r.html").read_text()) == is_drawn


def test_the_selection_is_an_option_of_each_way_in(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, s, _ = pu_blobs(600)
    pd.DataFrame(X, columns=[*"abcd"]).assign(label=s).to_csv("t.csv", index=False)
    narrow = discover("t.csv", learner="svm", selection="random").n_hidden_interval
    wide = discover("t.csv", learner="svm").n_hidden_interval
    assert wide[0] < narrow[0] < narrow[1] < wide[1]
    assert fit_files("t.csv", selection="random").n_hidden_interval_ == narrow
    for command in "discover", "train":
        line = f"{command} t.csv --learner svm --selection random -o {command}.csv --json"
        assert main(line.split()) == 0
        assert json.loads(capsys.readouterr().out)["n_hidden_interval"] == list(narrow)
