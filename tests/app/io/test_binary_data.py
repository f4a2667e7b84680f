import datetime
import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from pu_svm import fit_files
from pu_svm._app.io import limits
from pu_svm.exceptions import InputError

X = np.array([[0, 2.5, 0], [0, 0, 0], [1, 0, -3], [4, 0, 0], [0, 5, 6]])


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.savez(path, X),
        lambda path: np.savez_compressed(path, X=np.asfortranarray(X, np.float32)),
        lambda path: sparse.save_npz(path, sparse.csr_array(X)),
        lambda path: sparse.save_npz(path, sparse.csc_matrix(X)),
        lambda path: sparse.save_npz(path, sparse.coo_matrix(X)),
    ],
)
def test_npz_columns_are_libsvm_indices_from_one(chunks_of, tmp_path, monkeypatch, save):
    monkeypatch.setattr(limits, "CHUNK_ROWS", 2)
    save(tmp_path / "x.npz")
    chunks = chunks_of(tmp_path / "x.npz")
    assert [rows.row.tolist() for rows in chunks] == [[1, 2], [3, 4], [5]]
    np.testing.assert_array_equal(np.vstack([rows.matrix[:, 1:4].toarray() for rows in chunks]), X)


def test_npz_vectors_are_columns(chunks_of, tmp_path):
    np.savez(tmp_path / "x.npz", X=X, y=X[:, 0] > 0, id=list("abcde"))
    (rows,) = chunks_of(tmp_path / "x.npz")
    assert rows.texts("y").tolist() == list("00110")
    assert rows.texts("id").tolist() == list("abcde")


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "x.npz", X=X.astype(object))
    with pytest.raises(InputError, match=r"x\.npz: .*pickled"):
        fit_files(tmp_path / "x.npz")


def test_npz_that_claims_a_huge_shape_allocates_nothing(tmp_path):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": True, "shape": (10**12, 10)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(InputError, match="smaller than its shape"):
        fit_files(tmp_path / "x.npz")


@pytest.mark.parametrize(
    ("indices", "indptr"), [([0, 9], [0, 1, 2]), ([0, 1], [0, 2, 0]), ([0, 1], [0, 1, 7])]
)
def test_malformed_sparse_npz(tmp_path, indices, indptr):
    parts = {"data": [1.0, 2.0], "indices": indices, "indptr": indptr}
    np.savez(tmp_path / "x.npz", format="csr", shape=(2, 2), **parts)
    with pytest.raises(InputError, match=r"x\.npz: cannot be read"):
        fit_files(tmp_path / "x.npz")


def test_parquet_types(chunks_of, tmp_path):
    table = {
        "id": [2**60 + 1, None],
        "x": [0.5, None],
        "flag": [True, False],
        "kind": pa.array(["a", None]).dictionary_encode(),
        "day": [datetime.date(2024, 1, 31), None],
        "vector": [[1.0, 2.0], [3.0, 4.0]],
    }
    pq.write_table(pa.table(table), tmp_path / "t")
    (rows,) = chunks_of(tmp_path / "t")
    assert {name: rows.texts(name).tolist() for name in rows.columns} == {
        "id": [str(2**60 + 1), ""],
        "x": ["0.5", ""],
        "flag": ["1", "0"],
        "kind": ["a", ""],
        "day": ["2024-01-31", ""],
        "vector[0]": ["1", "3"],
        "vector[1]": ["2", "4"],
    }


def test_partitioned_parquet_in_natural_order(chunks_of, tmp_path):
    for shard in (10, 2):
        (tmp_path / f"shard={shard}").mkdir()
        part = tmp_path / f"shard={shard}" / "part.parquet"
        pq.write_table(pa.table({"x": [1, 2, 3]}), part, row_group_size=2)
    (tmp_path / "_SUCCESS").touch()
    found = [(rows.texts("shard")[0], rows.row.tolist()) for rows in chunks_of(tmp_path)]
    assert found == [("2", [1, 2]), ("2", [3]), ("10", [1, 2]), ("10", [3])]


def test_the_values_of_folders_stay_as_they_are_written(chunks_of, tmp_path):
    for value in ("007", "__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / f"code={value}").mkdir()
        pq.write_table(pa.table({"x": [1]}), tmp_path / f"code={value}" / "part.parquet")
    assert [rows.texts("code")[0] for rows in chunks_of(tmp_path)] == ["007", ""]


def test_cut_parquet(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": [1, 2, 3]}), path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"t\.parquet: cannot be read as Parquet"):
        fit_files(path)
