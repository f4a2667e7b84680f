"""Ids and other columns of any Arrow type survive a job, and tables with a log are refused."""

import uuid

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from pu_svm import Review, discover
from pu_svm._app.io.writing import write_table
from pu_svm.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")

N = 60
RNG = np.random.default_rng(0)
X = RNG.normal(size=N)
TABLE = pa.table({"x": X, "y": RNG.normal(size=N), "label": (X > 0.6).astype(int)})
KEYS = [uuid.UUID(bytes=RNG.bytes(16)) for _ in range(N)]
RAW = [key.bytes for key in KEYS]
NAMES = [f"a name that is long, {k}" for k in range(N)]
COUNTERS = [k.to_bytes(4) for k in range(N)]
CODES = [f"AB{k:02}" for k in range(N)]
IDS = {
    "fixed bytes": (pa.array(RAW, pa.binary(16)), [key.hex for key in KEYS]),
    "bytes": (pa.array(RAW), [key.hex for key in KEYS]),
    "views of bytes": (pa.array(RAW, pa.binary_view()), [key.hex for key in KEYS]),
    "counters": (pa.array(COUNTERS, pa.binary(4)), [raw.hex() for raw in COUNTERS]),
    "codes as bytes": (pa.array(CODES).cast(pa.binary(4)), CODES),
    "UUIDs": (pa.array(RAW, pa.uuid()), list(map(str, KEYS))),
    "text as bytes": (pa.array(NAMES).cast(pa.binary()), NAMES),
    "views of text": (pa.array(NAMES, pa.string_view()), NAMES),
}
READERS = {
    "csv": lambda path: pd.read_csv(path, dtype={"id": str}),
    "xlsx": lambda path: pd.read_excel(path, dtype={"id": str}),
    "jsonl": lambda path: pd.read_json(path, lines=True, dtype={"id": str}),
}


@pytest.mark.parametrize(("ids", "texts"), IDS.values(), ids=IDS)
def test_ids_reach_every_output(tmp_path, ids, texts):
    pq.write_table(TABLE.append_column("id", ids), tmp_path / "rows.parquet")
    ranked = discover(tmp_path / "rows.parquet", learner="svm").ranked
    rows = ranked["row"].to_numpy() - 1
    assert ranked["id"].to_pylist() == [ids[row].as_py() for row in rows]
    for format, read in READERS.items():
        write_table(tmp_path / f"out.{format}", [ranked])
        assert read(tmp_path / f"out.{format}")["id"].tolist() == [texts[row] for row in rows]
    write_table(tmp_path / "out.parquet", [ranked])
    assert pq.read_table(tmp_path / "out.parquet")["id"] == ranked["id"]


@pytest.mark.parametrize(("ids", "texts"), IDS.values(), ids=IDS)
def test_ids_name_the_rows_of_a_review(tmp_path, ids, texts):
    path = tmp_path / "work.pureview"
    Review.create(path, table=TABLE.append_column("id", ids), learner="svm").close()
    row = int(X.argmin())
    (tmp_path / "sheet.csv").write_text(f'id,verdict\n"{texts[row]}",no\n')
    with Review.open(path) as review:
        review.record(tmp_path / "sheet.csv")
        found = review.export("all").filter(pc.field("verdict") == "no")
    assert found["id"].to_pylist() == [ids[row].as_py()]


def test_duckdbs_uuids_keep_their_spelling(tmp_path):
    path = tmp_path / "rows.parquet"
    with duckdb.connect() as database:
        database.register("rows", TABLE.append_column("id", pa.array(map(str, KEYS))))
        database.sql("select x, y, id::uuid as id from rows").write_parquet(str(path))
    known = [str(key) for key, x in zip(KEYS, X, strict=True) if x > 0.6]
    ranked = discover(positive=known, unlabeled=path, learner="svm").ranked
    assert {str(key) for key in ranked["id"].to_pylist()} == set(map(str, KEYS)) - set(known)


WORDS = [["a word that is long", "b"][: k % 3] for k in range(N)]
VIEW = pa.string_view()
VIEWS = {
    "list": pa.array(WORDS, pa.large_list(VIEW)),
    "list view": pa.array(WORDS, pa.list_view(VIEW)),
    "fixed list": pa.array([["a", str(k)] for k in range(N)], pa.list_(VIEW, 2)),
    "struct": pa.array([{"u": words} for words in WORDS], pa.struct({"u": pa.list_(VIEW)})),
    "beside a UUID": pa.StructArray.from_arrays(
        [pa.array(NAMES, VIEW), IDS["UUIDs"][0]], ["a", "b"]
    ),
    "map": pa.array([[("a", str(k % 2))] for k in range(N)], pa.map_(VIEW, VIEW)),
    "categories": pa.DictionaryArray.from_arrays(np.arange(N) % 2, pa.array(["a", "b"], VIEW)),
    "runs": pc.run_end_encode(pa.array(["a"] * (N // 2) + ["b"] * (N // 2))),
    "JSON": pa.array([f'{{"a": {k % 2}}}' for k in range(N)], VIEW).cast(pa.json_(VIEW)),
    "vectors": pa.LargeListViewArray.from_arrays(np.arange(N)[::-1], [2] * N, [*X, 0.0]),
}


@pytest.mark.parametrize("column", VIEWS.values(), ids=VIEWS)
def test_a_review_gives_back_a_column_of_views(tmp_path, column):
    table = TABLE.append_column("v", column)
    with Review.create(tmp_path / "work.pureview", table=table, learner="svm") as review:
        rows = review.export("all").sort_by("row")
    assert rows["v"].to_pylist() == column.to_pylist()


@pytest.mark.parametrize("given", ["lake", "lake/data", "lake/data/0.parquet", "."])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, given, log, name):
    for part in (log, "data/0.parquet"):
        (tmp_path / "lake" / part).parent.mkdir(parents=True)
    (tmp_path / "lake" / log).write_text("{}")
    pq.write_table(TABLE, tmp_path / "lake/data/0.parquet")
    for format in (None, "parquet"):
        with pytest.raises(InputError, match=f"lake is an? {name} table"):
            discover(tmp_path / given, format=format)
