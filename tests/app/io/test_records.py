"""Arrow's blocks, the csv module's, and the seams between them."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pu_svm._app.io.readers import delimited
from pu_svm._base import source
from pu_svm.exceptions import InputError, InputWarning


def outcome(function):
    try:
        return function()
    except InputError as error:
        return str(error)


CELL = st.sampled_from(
    ["a", "", " é ", '"x,y"', '"x\ny"', '"x""y"', '5"', '"open', 'shut"', ' "z"']
)


@settings(max_examples=200, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), max_size=8), st.sampled_from(",\t"), st.integers(1, 60))
@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
def test_blocks_of_any_size_give_the_records_of_the_whole(tmp_path_factory, rows, mark, size):
    path = tmp_path_factory.getbasetemp() / "blocks"
    path.write_bytes("".join(f"{n}{mark}{a}{mark}{b}\n" for n, (a, b) in enumerate(rows)).encode())
    file = source.Source(path)

    def by_blocks():
        return [
            (line, [(cell or "").strip() for cell in row.values()])
            for table, lines in delimited.read_runs(file, mark, 3, 1)
            for line, row in zip(lines, table.to_pylist(), strict=True)
        ]

    whole = outcome(lambda: list(delimited.split_records(file, file.lines(), mark)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "CHUNK_BYTES", size)
        found = outcome(by_blocks)
    if isinstance(whole, list) and {len(row) for _, row in whole} <= {3}:
        assert found == whole
    elif isinstance(whole, str):
        assert isinstance(found, str)


def test_lines_are_counted_through_quoted_breaks_and_empty_rows(chunks_of, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 50)
    content = "a,b\r\n" + '"x\r\ny",1\r\n\r\n' * 40 + "z,oops\r\n"
    with pytest.raises(InputError, match="line 122: 'oops'"):
        [rows.numbers("b") for rows in chunks_of(tmp_path / "t.csv", content)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("place", range(3))
def test_a_quoted_line_break_is_no_stray_quote(chunks_of, tmp_path, place):
    row = ["1", "2", "3"]
    row[place] = "one line\nand, if need be, another"[: 12 if place != 2 else None]
    stream = io.StringIO()
    csv.writer(stream).writerows([["a", "b", "c"], row, ["4", "5", "6"]])
    (rows,) = chunks_of(tmp_path / "t.csv", stream.getvalue())
    assert rows.texts("abc"[place])[0] == row[place]


def test_quotes_that_join_whole_rows_are_pointed_out(chunks_of, tmp_path):
    with pytest.warns(InputWarning, match="line 2: a quoted cell runs on to line 3"):
        chunks_of(tmp_path / "t.csv", 'a,b,c\n1,"x,2\n3,y",4\n5,z,6\n')


def test_the_encoding_is_told_where_ascii_ends(chunks_of, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 64)
    content = "a,b\n" + "x,1\n" * 100 + "café €,2\n"
    assert chunks_of(tmp_path / "t.csv", content)[-1].texts("a")[-1] == "café €"
    with pytest.warns(InputWarning, match="Windows-1252"):
        assert (
            chunks_of(tmp_path / "t.csv", content.encode("cp1252"))[-1].texts("a")[-1] == "café €"
        )
    with pytest.raises(InputError, match="set --encoding"):
        chunks_of(tmp_path / "t.csv", content.encode() + content.encode("cp1252"))
