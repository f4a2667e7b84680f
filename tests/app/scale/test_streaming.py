import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pu_svm import PUSVC, fit_files, score_chunks
from pu_svm._app.io import limits, tables
from pu_svm.exceptions import InputError


def joined(chunks):
    return pd.concat(map(pd.DataFrame, chunks), ignore_index=True)


@pytest.fixture(scope="module")
def model(pile):
    return fit_files(pile[0] / "table.csv", estimator=PUSVC())


def test_chunks_of_any_size_give_the_whole(pile, model, monkeypatch):
    folder, frame = pile
    monkeypatch.setattr(tables, "CHUNK_ROWS", 5000)
    monkeypatch.setattr(limits, "CHUNK_ROWS", 5000)
    for data in (folder / "table.csv", frame, (frame[i : i + 5000] for i in (0, 5000, 10_000))):
        chunks = list(score_chunks(model, data, keep="label"))
        assert [len(chunk["row"]) for chunk in chunks] == [5000, 5000, 2000]
        scores = joined(chunks)
        np.testing.assert_allclose(scores.probability, model.predict_proba(frame)[:, 1], rtol=1e-12)
        assert scores.row.tolist() == list(range(1, len(frame) + 1))
        assert scores.id.tolist() == frame.id.tolist()
        assert scores.label.astype(int).tolist() == frame.label.tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix])
def test_an_estimator_scores_matrices(pile, form):
    X = pile[1][[*"abcd"]].to_numpy()[:900]
    estimator = PUSVC().fit(X, pile[1].label[:900])
    np.testing.assert_allclose(joined(score_chunks(estimator, form(X))).score, estimator.margin(X))
    with pytest.raises(ValueError, match=r"3 columns.*4"):
        list(score_chunks(estimator, form(X[:, :3])))


def test_reading_is_lazy(pile, model, monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "CHUNK_ROWS", 1000)
    (tmp_path / "t.csv").write_text((pile[0] / "table.csv").read_text() + "cut\n")
    chunks = score_chunks(model, tmp_path / "t.csv")
    assert len(next(chunks)["row"]) == 1000
    with pytest.raises(InputError, match="line 12002"):
        list(chunks)
