"""Models that a release saved open for ever. Add fixtures for a new version; change none."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest

from pu_svm import load, score_chunks
from pu_svm._storage.kinds import VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")


def test_every_version_has_fixtures():
    assert all((FIXTURES / f"version-{k + 1}" / "expected.json").exists() for k in range(VERSION))


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.pusvm")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_an_old_model_scores_as_it_did(path, tmp_path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    load(path).save(tmp_path / "again")
    for model in (load(path), load(tmp_path / "again")):
        [scores] = score_chunks(model, path.parent / expected["rows"])
        for name, values in expected["scores"].items():
            assert scores[name] == pytest.approx(values, abs=1e-6)
        for name, value in expected["attributes"].items():
            assert getattr(model, name) == pytest.approx(value)
        for name, values in expected.get("methods", {}).items():
            rows = pd.read_csv(path.parent / expected["rows"])
            assert getattr(model, name)(rows) == pytest.approx(values, abs=1e-6)
        if hasattr(model, "summary"):
            assert "labeled rows" in model.summary()


@pytest.mark.parametrize("name", ["PUSVC", "PUClassifier"])
def test_an_estimator_that_format_1s_release_pickled_scores_as_it_did(name):
    model, X, expected = pickle.loads((FIXTURES / "version-1-pickles" / f"{name}.pkl").read_bytes())
    assert model.predict_proba(X) == pytest.approx(expected["probabilities"])
    assert model.n_hidden_interval_ == pytest.approx(expected["interval"], rel=0.1)
    assert (model.c_, model.candidates(5).tolist()) == (expected["c"], expected["candidates"])
