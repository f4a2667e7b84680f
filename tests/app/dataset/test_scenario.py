"""Sightings beside background sites never get the single scenario unasked."""

import pandas as pd
import pytest

from pu_svm import PUSVC, Review, discover, fit_files
from pu_svm.__main__ import main
from pu_svm.exceptions import InputError

from samples import pu_blobs

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
X, S, _ = pu_blobs(70, gap=4, c=0.4)
SITES = pd.DataFrame(X, columns=[*"abcd"]).assign(Presence=S)


def review(table, **options):
    return Review.create(None, table, **{"scenario": None} | options)


@pytest.mark.parametrize("job", [discover, fit_files, review])
def test_a_call_asks_for_the_scenario(job):
    quick = PUSVC(C=1.0, cv=2)
    with pytest.raises(InputError, match="--scenario case-control"):
        job(SITES, estimator=quick)
    job(SITES, estimator=quick, scenario="single")
    job(SITES, estimator=quick.set_params(scenario="case_control"))


@pytest.mark.parametrize(
    "line",
    ["discover t.csv --cost 1 -o r.csv", "train t.csv --cost 1 -o m", "review start r t.csv"],
)
def test_a_command_asks_for_the_scenario(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SITES.to_csv("t.csv", index=False)
    assert main(line.split()) == 3
    assert "--scenario case-control" in capsys.readouterr().err
    assert main([*line.split(), "--scenario", "single"]) == 0
    assert "case-control" not in capsys.readouterr().err
