import gzip
import locale

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pu_svm import _core
from pu_svm._base import source
from pu_svm._svm.libsvm_text import MAX_FEATURE_INDEX
from pu_svm.exceptions import InputError


@pytest.fixture
def read(tmp_path, chunks_of):
    def read(content, name="data.libsvm"):
        return chunks_of(tmp_path / name, content)

    return read


def entries(chunks):
    return [
        dict(zip(row.indices.tolist(), row.data.tolist(), strict=True))
        for rows in chunks
        for row in rows.matrix
    ]


def test_every_legal_form_of_line(read):
    (rows,) = read(
        "# about\r\n1 0:1\r\n-1 7:2 3:-.5e1 # doc 9\r\n\r\n+1 qid:4 2:1.\r\n0\r\n5:1\t6:2\n"
    )
    assert entries([rows]) == [{0: 1}, {3: -5, 7: 2}, {2: 1}, {}, {5: 1, 6: 2}]
    assert rows.texts("label").tolist() == ["1", "-1", "1", "0", ""]
    assert rows.texts("qid").tolist() == ["", "", "4", "", ""]
    assert rows.texts("comment").tolist() == ["", "doc 9", "", "", ""]
    assert rows.row.tolist() == [1, 2, 3, 4, 5]
    assert rows.line.tolist() == [2, 3, 5, 6, 7]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 3:abc", "not a finite number"),
        ("1 3:", "not a finite number"),
        ("1 3:1,5", "not a finite number"),
        ("1 3:nan", "not a finite number"),
        ("1 3:1e999", "not a finite number"),
        ("1 3:1e", "not a finite number"),
        ("1 3:1:2", "not a finite number"),
        ("1 -3:1", "index:value"),
        ("1 3", "index:value"),
        ("1 3:1 \0", "index:value"),
        ("1 3:1 2:1 3:4", "index 3 is given twice"),
        (f"1 {MAX_FEATURE_INDEX + 1}:1", "above the limit"),
        (f"1 {'9' * 40}:1", "above the limit"),
        ("1,2 3:1", "label"),
        ("1 qid:x 3:1", "qid"),
    ],
)
def test_malformed_line_names_file_line_and_cause(read, line, cause):
    with pytest.raises(InputError, match=f"data.libsvm, line 3: .*{cause}"):
        read(f"1 1:1\n\n{line}\n1 2:1\n")


@pytest.mark.parametrize(
    "pack",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_any_packing_of_a_file_with_no_extension(read, pack):
    assert entries(read(pack("1 1:2\n-1\n1 4:1\n"), "P")) == [{1: 2}, {}, {4: 1}]


@pytest.mark.parametrize("size", range(1, 12))
def test_blocks_may_end_anywhere(read, monkeypatch, size):
    monkeypatch.setattr(source, "CHUNK_BYTES", size)
    chunks = read("1 1:2\r\n\r\n-1 10:3.5\r1 2:1")
    assert entries(chunks) == [{1: 2}, {10: 3.5}, {2: 1}]
    assert np.concatenate([rows.line for rows in chunks]).tolist() == [1, 3, 4]
    assert np.concatenate([rows.row for rows in chunks]).tolist() == [1, 2, 3]


def test_line_past_the_limit(read, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 16)
    monkeypatch.setattr(source, "MAX_LINE_LENGTH", 100)
    with pytest.raises(InputError, match="line 2: the line is longer"):
        read("1 1:1\n1 " + "1" * 500)


def test_cut_gzip(read):
    with pytest.raises(InputError, match=r"data\.libsvm: the file is damaged or cut short"):
        read(gzip.compress(b"1 1:1\n" * 10_000)[:-20])


def test_a_decimal_comma_locale_changes_nothing(read):
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("the de_DE locale is not installed")
    try:
        assert entries(read("1 1:0.12345678901234567890123")) == [{1: 0.12345678901234567890123}]
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


@settings(max_examples=400)
@given(
    st.floats(allow_nan=False, allow_infinity=False).map(repr)
    | st.from_regex(r"[-+]?[0-9]{1,25}(\.[0-9]{0,25})?([eE][-+]?[0-9]{1,2})?", fullmatch=True)
)
def test_numbers_are_rounded_as_python_rounds_them(text):
    assert _core.parse_libsvm_text(f"1 1:{text}".encode(), 9)["values"].tolist() == [float(text)]


@settings(max_examples=400)
@given(st.text("0123456789:. \t\r\n#e-+qid?", max_size=40))
def test_any_text_gives_sound_rows_or_an_error(text):
    parsed = _core.parse_libsvm_text(text.encode(), 1000)
    if not parsed["error"]:
        starts, indices = parsed["row_starts"], parsed["indices"]
        assert (len(starts), starts[-1]) == (len(parsed["labels"]) + 1, len(indices))
        assert all((np.diff(row) > 0).all() for row in np.split(indices, starts[1:-1]))
        assert np.isfinite(parsed["values"]).all()
