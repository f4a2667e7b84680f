"""A pickled model loads for ever. `record.py` makes a release's fixtures; change none."""

import io
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import pu_svm

from released.usage import S, X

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


def private_modules_in(pickled):
    modules = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Noting(io.BytesIO(pickled)).load()
    assert "pu_svm" in modules
    return {module for module in modules if module.startswith("pu_svm.")}


@each("model-*")
def test_a_model_scores_as_it_did_and_can_be_saved_again(path, tmp_path):
    old, expected = unpickle(path)
    rows = sparse.csr_matrix(expected["rows"]) if expected["is_sparse"] else expected["rows"]
    models = [old, pickle.loads(pickle.dumps(old))]
    assert not private_modules_in(pickle.dumps(old))
    if "PUClassifier" not in path.name:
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
    options = estimator.get_params(deep=False)
    if isinstance(estimator, pu_svm.PUClassifier):
        # scikit-learn's own objects work only in the version that pickled them.
        options |= {f"estimator__{k}": v for k, v in vars(estimator.estimator).items()}
        estimator.estimator = LogisticRegression()
    assert options.items() >= expected["options"].items()
    assert not private_modules_in(pickle.dumps(estimator))
    assert estimator.fit(X, S).predict(X).shape == S.shape
