"""When the fit's own checks doubt the count, every outlet says so first."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pu_svm import PUSVC, discover, load
from pu_svm.__main__ import main
from pu_svm.exceptions import DoubtfulCountWarning

from samples import pu_blobs

LEAD = "The count of hidden positives is in doubt"


def weak_signal():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["a", "b"])
    y = rng.random(4000) < 0.02 + 0.08 * expit(3 * rows.a)
    return rows.assign(label=y & (rng.random(4000) < 0.4))


def test_python_leads_with_the_doubt():
    with pytest.warns(DoubtfulCountWarning, match="too high.*pu-svm review audit"):
        found = discover(weak_signal(), estimator=PUSVC(), probability_range=True)
    assert found.count_doubt.direction == found.facts["count_doubt"]["direction"] == "too high"
    assert next(iter(found.facts)) == "count_doubt"
    assert repr(found).startswith("<Discovery: count in doubt, likely too high")
    assert found.summary().startswith(LEAD)
    assert "95%" not in found.summary()
    ranked, ends = found.ranked, found.n_hidden_interval
    assert ranked.probability.between(ranked.probability_low, ranked.probability_high).all()
    sums = ranked.probability_low.sum(), ranked.probability_high.sum()
    assert sums == pytest.approx(ends, rel=0.01, abs=0.5)


@pytest.mark.slow
def test_the_commands_lead_with_the_doubt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    weak_signal().to_csv("t.csv", index=False)
    line = "discover t.csv --kernel linear -o o.csv --save m --report r.html"
    assert main(line.split()) == 0
    said, report = capsys.readouterr().out, (tmp_path / "r.html").read_text()
    for text in said, report:
        assert text.index(LEAD) < text.index("guess is that") < text.index("should hold")
        assert "95% range" not in text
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
