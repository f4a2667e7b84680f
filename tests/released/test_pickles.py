"""What a release pickled loads for ever. `record.py` makes a release's fixtures; change none."""

import dataclasses
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import pu_svm

from released.usage import TABLE, S, X

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = [
    pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.skipif(int(np.__version__[0]) < 2, reason="NumPy 2 wrote the arrays"),
]


def each(pattern):
    cases = [
        pytest.param(path, id=f"{path.parent.name}/{path.name}")
        for path in sorted(FIXTURES.glob(f"*-pickles/{pattern}.pkl.xz"))
    ]
    assert cases
    return pytest.mark.parametrize("path", cases)


def unpickle(path):
    pickled, expected = pickle.loads(lzma.decompress(path.read_bytes()))
    return pickle.loads(pickled), expected


@each("model-*")
def test_a_model_scores_as_it_did_and_can_be_saved_again(path, tmp_path):
    old, expected = unpickle(path)
    rows = sparse.csr_matrix(expected["rows"]) if expected["is_sparse"] else expected["rows"]
    models = [old, pickle.loads(pickle.dumps(old))]
    if not isinstance(old, pu_svm.PUClassifier):
        old.save(tmp_path / "again")
        models.append(pu_svm.load(tmp_path / "again"))
    for model in models:
        for method, values in expected["scores"].items():
            assert getattr(model, method)(rows) == pytest.approx(np.array(values), abs=1e-6)
        for name, value in expected["attributes"].items():
            assert getattr(model, name) == pytest.approx(value)
        if hasattr(model, "summary"):
            assert "labeled rows" in model.summary()
    if isinstance(old, pu_svm.FileModel):
        assert any(old.reasons(rows))


@each("unfitted-*")
def test_an_unfitted_estimator_keeps_its_options_and_fits(path):
    estimator, expected = unpickle(path)
    assert estimator.get_params().items() >= expected["options"].items()
    assert estimator.fit(X, S).predict(X).shape == S.shape


@each("Discovery")
def test_a_discovery_keeps_its_list_and_explains_it(path):
    found, expected = unpickle(path)
    assert isinstance(found, pu_svm.Discovery)
    assert (found.ranked.to_pydict(), found.n_hidden) == (expected["ranked"], expected["n_hidden"])
    assert found.importances() == pytest.approx(expected["importances"], abs=0.02)
    assert [row.id for row in found.top_rows(3)] == expected["top_ids"]
    assert "labeled rows" in found.summary()
    assert found.model.predict(TABLE).shape == S.shape


@each("Audit")
def test_an_audit_counts_as_it_did(path):
    audit, expected = unpickle(path)
    assert audit.estimate(audit.rows > 30) == pytest.approx(expected["estimate"], abs=1)


@each("ReviewStatus")
def test_a_status_keeps_its_counts_and_tells_them(path):
    status, expected = unpickle(path)
    assert status.as_dict().items() >= expected["fields"].items()
    assert status.paragraphs()["progress"]


@each("Reason")
def test_a_reason_keeps_its_fields(path):
    reason, expected = unpickle(path)
    assert dataclasses.asdict(reason).items() >= expected["fields"].items()
    assert reason.column in str(reason)


@each("top-row")
def test_a_top_row_keeps_its_fields(path):
    row, expected = unpickle(path)
    assert dataclasses.asdict(row).items() >= expected["fields"].items()
    assert row.reasons[0].column in row.why
