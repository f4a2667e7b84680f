import csv
import datetime
import errno
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pu_svm._app.io.writing import unprotect, write_table
from pu_svm.exceptions import InputError, InputWarning

TEXTS = ["plain", "a,b\tc", 'say "so"', "two\nlines", "=1+1", "@x", "'=2", "-1.5", "-", "é", ""]


@pytest.mark.parametrize(("name", "delimiter"), [("o.csv", ","), ("o.tsv", "\t")])
def test_text_comes_back_and_is_no_formula(tmp_path, name, delimiter):
    table = pa.table({"=text": TEXTS, "coded": pa.array(TEXTS).dictionary_encode()})
    write_table(tmp_path / name, [table[:0], table[:4], table[4:]])
    with open(tmp_path / name, encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream, delimiter=delimiter)
    assert header == ["'=text", "coded"]
    assert [row[0] for row in rows[4:9]] == ["'=1+1", "'@x", "''=2", "-1.5", "-"]
    assert [[unprotect(cell) for cell in row] for row in rows] == [[text] * 2 for text in TEXTS]


def test_numbers_are_exact_and_only_what_needs_quotes_has_them(capsys):
    numbers = [0.1 + 0.2, -1e-300, 12345678901234.0, np.nan]
    write_table("-", [pa.table({"x": numbers, "n": [2**62, None, -1, 0], "id": list("abcd")})])
    assert capsys.readouterr().out == (
        f"x,n,id\n0.30000000000000004,{2**62},a\n-1e-300,,b\n12345678901234,-1,c\n,0,d\n"
    )


TABLE = pa.table(
    {
        "text": ["=1+1", "007", "<r>&</r>", "http://a.example\u2028b"],
        "x": [0.25, np.nan, None, -3.0],
        "n": [1, 2**60, None, 4],
        "flag": [True, False, None, True],
        "day": [datetime.date(2024, 1, 31), datetime.date(1800, 1, 1), None, None],
        "file": pa.array(["a", "a", "b", "b"]).dictionary_encode(),
    }
)


@pytest.mark.parametrize("name", ["o.parquet", "o.XLSX", "o.jsonl", "o.jsonl.gz", "o.xlsx.gz"])
def test_the_extension_names_the_format(load, tmp_path, name):
    write_table(tmp_path / name, [TABLE[:0], TABLE])
    rows, expected = load(name), load(TABLE)
    assert rows.format == name.lower().split(".")[1]
    for column in TABLE.column_names:
        assert rows.keys(column).tolist() == expected.keys(column).tolist()


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(tmp_path / "o.xlsx", [TABLE])
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx").active
    found = [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"][1:]]
    assert found == [(text, "s", None) for text in TABLE["text"].to_pylist()]
    assert [cell.value for cell in sheet[2]][1:4] == [0.25, 1, True]
    assert sheet["C3"].value == str(2**60)


def test_what_a_sheet_cannot_hold_is_not_lost_in_silence(tmp_path):
    with pytest.warns(InputWarning, match="cut 1 cell"):
        write_table(tmp_path / "o.xlsx", [pa.table({"text": ["x" * 40_000]})])
    with pytest.raises(InputError, match="at most 1,048,575 rows"):
        write_table(tmp_path / "big.xlsx", [pa.table({"x": pa.nulls(2**20)})])
    assert [path.name for path in tmp_path.iterdir()] == ["o.xlsx"]


def test_parquet_takes_parts_of_different_types(tmp_path):
    parts = [pa.table({"id": pa.nulls(1)}), pa.table({"id": [7]}), pa.table({"id": ["x"]})]
    write_table(tmp_path / "o.parquet", parts)
    assert pq.read_table(tmp_path / "o.parquet")["id"].to_pylist() == [None, "7", "x"]


def test_a_full_disk_while_a_workbook_is_packed_is_an_os_error(tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "write", fail)
    with pytest.raises(OSError, match=r"No space left on device: .*o\.xlsx"):
        write_table(tmp_path / "o.xlsx", [pa.table({"x": [1]})])
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_runs_of_equal_floats_are_written_in_full(capsys, kind):
    scores = pa.array([9, 0.5, 0.5, None, None, 2, 0.5, 0.5]).cast(kind)[1:]
    write_table("-", [pa.table({"score": scores, "id": ["a", None, "c", "d", "e", "f", "g"]})])
    assert capsys.readouterr().out == "score,id\n0.5,a\n0.5,\n,c\n,d\n2,e\n0.5,f\n0.5,g\n"
