import csv
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from pu_svm.__main__ import main
from pu_svm._learners import boosting, forest
from pu_svm._pu import hidden_range

from samples import pu_blobs


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def small_effort(monkeypatch):
    """These tests are of the commands, so the learners need not be at their best."""
    monkeypatch.setattr(boosting, "STAGE_ROUNDS", 5)
    monkeypatch.setattr(forest, "N_ROUNDS", 1)
    monkeypatch.setattr(hidden_range, "N_RESAMPLES", 20)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        capsys.readouterr()
        outcome = Outcome(main([*line.split(), *map(str, more)]), *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run


@pytest.fixture
def records():
    def records(path):
        with open(path, encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    return records


@pytest.fixture
def table(run):
    """A mixed table with its truth; p.csv and u.csv hold its labeled and unlabeled rows."""
    X, s, y = pu_blobs(n=400, d=2, gap=5, c=0.6)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"R{number:04}" for number in range(len(X))],
            "size": (X[:, 0] * 1000).round(2),
            "mass": X[:, 1].round(4),
            "kind": rng.choice(["red", "grün", "blue"], len(X)),
            "seen": pd.date_range("2024-01-01", periods=len(X)).strftime("%Y-%m-%d"),
        }
    )
    frame[s == 1].to_csv("p.csv", index=False)
    frame[s == 0].to_csv("u.csv", index=False)
    return frame.assign(label=s, truth=y)
