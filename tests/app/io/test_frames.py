"""The same rows give the same answer from a file and from any kind of frame."""

import datetime
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from pu_svm import PUSVC, Review, discover, fit_files, score_chunks
from pu_svm._app.io import cells, limits
from pu_svm._app.io.frames import is_frame, like, rows_from_memory
from pu_svm.exceptions import InputError

ROW = st.fixed_dictionaries(
    {
        "flag": st.none() | st.booleans(),
        "count": st.none() | st.integers(-(10**12), 10**12),
        "size": st.none() | st.floats(-1e30, 1e30),
        "kind": st.sampled_from([None, "red", " Red", "b, c", "007"]),
        "day": st.none() | st.dates(datetime.date(1900, 1, 1), datetime.date(2200, 1, 1)),
        "note": st.text('ab é,"\n', max_size=9),
    }
)
FULL = {"flag": True, "count": 1, "size": 0.5, "kind": "a", "day": datetime.date(2024, 1, 31)}


@settings(max_examples=25, deadline=None)
@given(st.lists(ROW, max_size=6))
@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
def test_every_form_of_a_table_reads_alike(chunks_of, tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("forms")
    table = pa.Table.from_pylist([FULL | {"note": "x"}, *rows])
    table = table.append_column("id", pa.array(range(len(table))))
    frame = table.to_pandas(date_as_object=False).astype({"kind": "category"})
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_parquet(folder / "t.parquet")
    forms = [folder / "t.parquet", frame, pl.from_arrow(table), table, table.to_batches()[0]]
    forms += [table.to_reader(), table.to_pydict(), pl.from_arrow(table).lazy()]
    (expected,) = chunks_of(folder / "t.csv")
    for (found,) in map(chunks_of, forms):
        assert list(found.columns) == list(expected.columns)
        assert found.kind("flag") == expected.kind("flag") == "boolean"
        for name, unit in [("flag", ""), ("count", ""), ("size", ""), ("day", cells.DATE)]:
            np.testing.assert_array_equal(found.numbers(name, unit), expected.numbers(name, unit))
        for name in ("flag", "count", "kind", "day"):
            assert found.keys(name).tolist() == expected.keys(name).tolist()
        for name in ("note", "id"):
            assert found.ids(name).tolist() == expected.ids(name).tolist()


def test_frames_come_back_in_their_kind():
    table = pa.table({"a": [1, 2]})
    for frame in (table.to_pandas(), pl.from_arrow(table), table):
        assert is_frame(frame)
        assert type(like(table, frame)) is type(frame)
    assert like(table, None) is like(table, {"a": [1]}) is table
    assert not any(map(is_frame, ["a.csv", np.eye(2), ["a"], pd.Series([1])]))


def test_columns_that_arrow_has_no_type_for_are_text(load):
    key = uuid.UUID(int=7)
    columns = {"mixed": [1, "two", None], "bin": pd.cut([1, 2, 3], [0, 2, 4]), "key": [key] * 3}
    rows = load(pd.DataFrame(columns))
    assert rows.texts("mixed").tolist() == ["1", "two", ""]
    assert rows.texts("bin").tolist() == ["(0, 2]", "(0, 2]", "(2, 4]"]
    assert rows.texts("key")[0] == str(key)


X = np.array([[1, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize(
    "column",
    [
        pa.array(list(X.astype("i1"))),
        pa.array(list(X.astype("f4"))),
        pa.array(X.tolist(), pa.list_(pa.uint16(), 2)),
        pa.array(X.tolist(), pa.large_list(pa.float64())),
        pa.FixedShapeTensorArray.from_numpy_ndarray(X),
    ],
    ids=lambda column: str(column.type),
)
def test_vectors_of_any_numeric_kind_are_columns(load, tmp_path, column):
    pq.write_table(pa.table({"v": column}), tmp_path / "t.parquet")
    for rows in map(load, [tmp_path / "t.parquet", pa.table({"v": column})]):
        assert rows.parts_of("v") == ["v[0]", "v[1]"]
        np.testing.assert_array_equal(rows.number_block(["v[0]", "v[1]"], ["", ""]), X)


def test_a_missing_vector_is_a_row_of_gaps(load):
    rows = load({"v": [None, [1.0, 2.0]], "w": pa.nulls(2, pa.list_(pa.float32()))})
    np.testing.assert_array_equal(rows.numbers("v[1]"), [np.nan, 2])
    assert np.isnan(rows.numbers("w[1]")).all()


def test_ragged_vectors_are_refused_only_when_used(load):
    rows = load({"v": [[1.0], [1.0, 2.0]], "x": [1, 2]}).take([1, 0])
    assert rows.numbers("x").tolist() == [2, 1]
    with pytest.raises(InputError, match="vectors in column 'v' differ in length"):
        rows.numbers("v[0]")


def test_structs_and_far_dates(load, tmp_path):
    far = pa.timestamp("us")
    table = {
        "s": pa.array([{"u": 1.5, "t": 2**60}], pa.struct([("u", pa.float64()), ("t", far)])),
        "many": pa.array([[2**60]], pa.list_(far)),
    }
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    rows = load(tmp_path / "t.parquet")
    assert rows.parts_of("s") == ["s.u", "s.t"]
    assert (rows.numbers("s.u")[0], rows.kind("s.t")) == (1.5, "date")
    assert rows.texts("many")[0]


def test_string_views_can_be_selected_from(load):
    rows = load(pa.table({"a": pa.array(["x", "y"], pa.string_view())}))
    assert rows.take([1]).texts("a").tolist() == ["y"]


def test_polars_widest_integers_are_text(load):
    frame = pl.DataFrame({"n": pl.Series([1, 2], dtype=pl.Int128)})
    assert load(frame).numbers("n").tolist() == [1, 2]


class Stream:
    """A table of a library that offers nothing but Arrow's stream."""

    def __arrow_c_stream__(self, requested_schema=None):
        return pa.table({"x": [1.5, 2.5]}).__arrow_c_stream__(requested_schema)


def test_anything_with_an_arrow_stream_is_a_frame(load):
    relation = duckdb.connect().sql("select x from (values (1.5), (2.5)) as t(x)")
    for frame in (Stream(), relation):
        assert load(frame).numbers("x").tolist() == [1.5, 2.5]
        assert isinstance(like(pa.table({"a": [1]}), frame), pa.Table)
    assert not any(map(is_frame, [pl.Series([1]), pa.chunked_array([[1]]), np.arange(3)]))


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix]
)
def test_a_matrix_in_memory_is_read_as_from_npz(chunks_of, tmp_path, monkeypatch, form):
    monkeypatch.setattr(limits, "CHUNK_ROWS", 2)
    values = np.array([[1, 0], [0, np.nan], [0, -2]], np.float32)
    sparse.save_npz(tmp_path / "t.npz", sparse.csr_matrix(values))
    for own, saved in zip(chunks_of(form(values)), chunks_of(tmp_path / "t.npz"), strict=True):
        assert (own.row.tolist(), own.matrix.shape) == (saved.row.tolist(), saved.matrix.shape)
        for part in ("data", "indices", "indptr"):
            np.testing.assert_array_equal(getattr(own.matrix, part), getattr(saved.matrix, part))


def test_an_array_of_other_things_is_a_table_with_no_header(load):
    rows = load(np.array([["a", 1], ["b", 2]], object))
    assert (rows.named, rows.numbers("column2").tolist()) == (False, [1, 2])
    with pytest.raises(InputError, match="real numbers"):
        load(np.eye(2) * 1j)


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_one_row(form):
    row = form({"x": np.float32(1.5), "kind": "red", "gap": None, "v": [1.0, 2.0]})
    rows = rows_from_memory(row, False, names=["x", "kind"])
    assert (len(rows), rows.texts("kind")[0], rows.texts("gap")[0]) == (1, "red", "")
    assert rows.number_block(["x", "v[1]"], ["", ""]).tolist() == [[1.5, 2]]


@pytest.mark.parametrize("index", [None, ["first", "second"]])
def test_a_series_of_documents_is_a_column(index):
    assert len(rows_from_memory(pd.Series(["a b", "c d"], index), False, names=["text"])) == 2


@pytest.mark.parametrize("empty", [[], {"x": []}, pd.DataFrame({"x": [1.0]}).head(0)])
def test_no_rows(empty):
    assert rows_from_memory(empty, False, names=["x"]).number_block(["x"], [""]).shape == (0, 1)
    assert len(rows_from_memory([], True)) == 0


@pytest.mark.parametrize("decimal", [".", ","])
def test_a_block_holds_what_each_column_gives(load, decimal):
    table = {
        "text": [f"1{decimal}5", "2"],
        "gap": [" NA", "1e3"],
        "money": ["$1", "2"],
        "typed": [0.1, None],
        "whole": [-1, 9],
        "flag": [True, False],
    }
    rows = load(table, decimal=decimal, missing="whole=9")
    assert rows.plain_numbers([*table])[1].tolist() == [True, True, False, True, True, False]
    expected = [[1.5, np.nan, 1, 0.1, -1, 1], [2, 1000, 2, np.nan, np.nan, 0]]
    np.testing.assert_array_equal(rows.number_block([*table], ["", "", "$", "", "", ""]), expected)
    with pytest.raises(InputError, match="row 2: 'inf' in column 'b' is not finite"):
        load({"a": [1.0, 2.0], "b": [1.0, np.inf]}).number_block(["a", "b"], ["", ""])


def test_the_number_of_chunks_does_not_grow_with_the_width():
    assert limits.chunk_size(102, 102 * 12_600, n_columns=12_600) >= 102
    assert limits.chunk_size(10**6, 10**7, n_columns=10) == limits.CHUNK_ROWS


class Forwarding:
    """Another library's stream, which is as soon spent as the one behind it."""

    def __init__(self, reader):
        self.reader = reader

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("wrap", [lambda reader: reader, Forwarding])
def test_a_spent_stream_is_refused_wherever_it_is_given(wrap):
    x = np.random.default_rng(0).normal(size=80)
    known, pile = pa.table({"x": x[:8] + 2}), pa.table({"x": x[8:]})
    model = fit_files(positive=known, unlabeled=pile, estimator=PUSVC(C=1.0, cv=2))
    review = Review.create(None, positive=known, unlabeled=pile)
    verdicts = review.next(2).select(["file", "row"]).append_column("verdict", [["no", "yes"]])
    routes = [
        (pile, model.predict),
        (pile, model.predict_proba),
        (pile, model.margin),
        (pile, model.drift),
        (pile, model.importances),
        (pile, model.reasons),
        (pile, lambda stream: list(score_chunks(model, stream))),
        (pile, lambda stream: list(score_chunks(model, [pile, stream]))),
        (pile, lambda stream: list(score_chunks(model.estimator, stream))),
        (
            pile,
            lambda stream: discover(positive=known, unlabeled=stream, estimator=model.estimator),
        ),
        (known, lambda stream: Review.create(None, positive=stream, unlabeled=pile)),
        (verdicts, review.record),
        (verdicts, review.reasons),
        (pile, review.add),
    ]
    for table, route in routes:
        stream = wrap(table.to_reader())
        route(stream)
        with pytest.raises(InputError, match="can be read only once"):
            route(stream)
    assert len(model.predict(pile[:0])) == len(model.predict(duckdb.sql("from pile limit 0"))) == 0


def wide_frame(n_rows):
    """Numbers of several types with gaps, among a few columns of other kinds."""
    rng = np.random.default_rng(0)
    is_positive = np.arange(n_rows) % 3 == 0
    values = rng.normal(size=(n_rows, 40)) + is_positive[:, None]
    values[rng.random(values.shape) < 0.02] = np.nan
    others = {
        "id": [f"s{number}" for number in range(n_rows)],
        "reads": rng.poisson(30, n_rows).astype(np.int16),
        "depth": rng.poisson(90, n_rows).astype(np.int16),
        "key": 2**60 + np.arange(n_rows),
        "is_old": rng.random(n_rows) < 0.5,
        "is_tall": rng.random(n_rows) < 0.5,
        "site": rng.choice(["north", "south"], n_rows),
    }
    frame = pd.DataFrame(values).add_prefix("x").assign(**others)
    return frame[rng.permutation(frame.columns)], np.arange(n_rows) % 6 == 0


@pytest.mark.parametrize("n_rows", [90, 420])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_columns_that_share_a_block_keep_their_own_cells(tmp_path, monkeypatch, n_rows):
    frame, known = wide_frame(n_rows)

    def ranked(form):
        parts = {"positive": form(frame[known]), "unlabeled": form(frame[~known])}
        return pa.table(discover(**parts, keep=list(frame), learner="svm").ranked)

    def as_file(rows):
        rows.to_csv(tmp_path / f"{len(rows)}.csv", index=False)
        return tmp_path / f"{len(rows)}.csv"

    expected = ranked(pd.DataFrame)
    listed = frame[~known].iloc[expected["row"].to_numpy() - 1].reset_index(drop=True)
    pd.testing.assert_frame_equal(expected.select(list(frame)).to_pandas(), listed)
    monkeypatch.setattr(limits, "CHUNK_CELLS", 1000)
    for form in pd.DataFrame, pl.from_pandas, as_file:
        assert ranked(form).select(["row", "score"]).equals(expected.select(["row", "score"]))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_name_may_repeat_in_a_pandas_frame():
    frame, known = wide_frame(90)
    frame = frame.rename(columns={"x1": "x0"})
    with pytest.warns(UserWarning, match="'x0' names several columns"):
        found = discover(positive=frame[known], unlabeled=frame[~known], learner="svm")
    assert isinstance(found.ranked, pd.DataFrame)


def test_a_far_date_does_not_keep_the_numbers_beside_it_from_being_read(load):
    days = pd.array(pa.array([2**31 - 9], pa.date32()), pd.ArrowDtype(pa.date32()))
    assert load(pd.DataFrame({"day": days, "size": [0.5]})).numbers("size").tolist() == [0.5]
