import csv

import numpy as np
import pyarrow as pa
import pytest

from pu_svm._io.spreadsheet import unprotect
from pu_svm._io.writing import write_table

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
