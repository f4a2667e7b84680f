"""JSON Lines, folders, and what is refused by its kind."""

import io
import json
import pickle
import sqlite3
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from pu_svm import fit_files
from pu_svm._app.io import readers
from pu_svm._app.io.limits import take_batch
from pu_svm._app.io.readers import json_lines
from pu_svm.exceptions import InputError, InputWarning


def lines_of(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t"])
def test_json_lines_keep_their_types(load, name):
    first = {"id": 2**70, "x": 1, "ok": True, "v": [1, 2.5], "s": {"u": 3}, "any": [{"a": 1}]}
    rows = load(name, lines_of(first, {"x": 0.125, "id": "b", "any": 5, "s": None}) + "\n")
    assert rows.texts("id").tolist() == [str(2**70), "b"]
    found = rows.number_block(["x", "ok", "v[1]", "s.u"], [""] * 4)
    np.testing.assert_array_equal(found, [[1, 1, 2.5, 3], [0.125, np.nan, np.nan, np.nan]])


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_a_key_that_first_occurs_late_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "take_batch", lambda lines: take_batch(lines, 50))
    rows = [{"a": k / 7, "label": k % 5 == 0} for k in range(100)]
    (tmp_path / "t.jsonl").write_text(lines_of(*rows, {"a": 1, "s": {"u": 2}, "label": False}))
    with pytest.warns(InputWarning, match="the first rows lack 's.u'"):
        fit_files(tmp_path / "t.jsonl", max_unlabeled=20)


def test_a_key_that_later_rows_leave_out_is_a_gap(chunks_of, tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "take_batch", lambda lines: take_batch(lines, 1))
    (tmp_path / "t").write_text(lines_of({"a": 1, "v": [1], "s": {"u": 1}}, {"v": None, "b": 2}))
    with pytest.warns(InputWarning, match="the first rows lack 'b'"):
        _, second = chunks_of(tmp_path / "t")
    assert np.isnan(second.number_block(["a", "v[0]", "s.u"], [""] * 3)).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [('{"x": 1,', "not JSON"), ("[1]", "expected an object"), ("[" * 10**5, ".* too deep")],
    ids=range(3),
)
def test_a_bad_json_line_is_named(load, line, message):
    with pytest.raises(InputError, match=f"t.jsonl, line 3: {message}"):
        load("t.jsonl", f'{{"x": 1}}\n\n{line}\n')


def test_a_folder_of_documents(load, tmp_path):
    (tmp_path / "sub").mkdir()
    files = {"10.txt": b"ten,\r\nlines", "2.txt": "é".encode("utf-16"), "sub/_a": b"caf\xe9"}
    for name, content in (files | {".DS_Store": b"\0\1", "Thumbs.db": b"\0\1", "3": b""}).items():
        (tmp_path / name).write_bytes(content)
    with pytest.warns(InputWarning, match="1 file as Windows-1252"):
        rows = load(tmp_path)
    assert rows.texts("id").tolist() == ["2.txt", "3", "10.txt", "sub/_a"]
    assert rows.texts("text").tolist() == ["é", "", "ten,\nlines", "café"]


@pytest.mark.parametrize(("name", "content"), [("b.csv", "x,y\n1,2\n"), ("b.pdf", "%PDF-1.7")])
def test_a_folder_holds_nothing_else(load, tmp_path, name, content):
    (tmp_path / "a.txt").write_text("words")
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name):
        load(tmp_path)


QUOTED = [
    "See:\nTY  - JOUR\nTI  - Ferns\nER  - \n",
    "See:\nPMID- 123\nTI  - Ferns\n",
    "See:\n@article{a,\n title={Ferns}}",
]


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
@pytest.mark.parametrize("cell", QUOTED, ids=range(3))
def test_a_table_may_quote_another_format(load, name, cell):
    rows = load(name, f'name,remark,n\nmoss,,1\nfern,"{cell}",2\nivy,,3\n' + "oak,,4\n" * 20)
    assert (len(rows), rows.texts("remark")[1]) == (23, cell.strip())


def test_an_extension_outweighs_what_a_record_quotes(load):
    rows = load("t.bib", f"@article{{a,\n title={{Moss}},\n note={{{QUOTED[0]}}}\n}}\n")
    assert (rows.format, rows.texts("title").tolist()) == ("bibtex", ["Moss"])
    assert len(load("t.tsv", "cite\tn\n@article{a, title={Moss}}\t1\nnone\t2\n")) == 2
    assert load("t.csv", "TY  - JOUR\nTI  - Ferns\nER  - \n").format == "ris"


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("\x1b[32mTY  - JOUR\x1b[0m\nTI  - Ferns\nER  - \n", "ris"),
        ("FN\xa0Export\nVR\xa01.0\nPT\xa0J\nTI\xa0Ferns\nER\n", "wos"),
        ("\x1b[32m%0\xa0Book\x1b[0m\n%T Ferns\n", "endnote"),
        ('@string{f = "Ferns"}\n@article(a, % a remark\n title = f)\n', "bibtex"),
    ],
)
def test_damaged_tags_still_show_the_format(load, text, format):
    rows = load("t.txt", text)
    assert (rows.format, rows.texts("title").tolist()) == (format, ["Ferns"])


@pytest.mark.parametrize(
    ("line", "width"),
    [
        ("NP_10{}.1 kinase,0.52,1.3", 3),
        (">seq{};MKV;0", 3),
        ("NP_10{}.1 1e-5 0.5 3", 4),
        (">be me {}, and so on and so forth for long", 1),
        (">>500{} and so on", 1),
        (">gnl|TC-DB|P0000{}|1.A.1 a pore, big", 1),
    ],
)
def test_lines_that_start_as_headers_do_keep_their_words(load, line, width):
    rows = load("t.txt", "".join(line.format(k) + "\n" for k in range(9)))
    assert len(rows.columns) == width
    assert line.endswith(rows.texts(list(rows.columns)[-1])[0][-5:])


@pytest.mark.parametrize("name", ["t.txt", "t.csv"])
def test_references_may_follow_a_preamble(load, name):
    assert load(name, 'Search: 12" pipes\nTY  - JOUR\nTI  - Ferns\nER  - \n').format == "ris"


def zipped(name):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(name, "")
    return stream.getvalue()


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (x)")
    content = connection.serialize()
    connection.close()
    return content


FOREIGN = {
    "SQLite": database(),
    "pickle": pickle.dumps([1]),
    "Word": zipped("word/document.xml"),
    "OpenDocument": zipped("content.xml"),
    "zip archive": zipped("t.csv"),
    "damaged": zipped("xl/workbook.xml")[:-30],
    "another kind of Office file": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "image": b"\x89PNG\r\n\x1a\n",
    "Feather": b"ARROW1\0\0",
    "not text": np.arange(999.0).tobytes(),
    "is not text": np.arange(999, dtype="i4").tobytes(),
    "this is not text": np.random.default_rng(0).bytes(999),
    "web page": "<!DOCTYPE html>\n<p>a, b",
    "XML": '<?xml version="1.0"?>\n<a/>',
    "one JSON value": json.dumps([{"a": 1}, {"a": 2}]),
    "not JSON Lines": json.dumps({"a": [1, 2]}, indent=1),
    "ARFF": "% about\n@RELATION x\n",
    "RefWorks": "RT Journal Article\nA1 Ash, A.\n",
    "PubMed": "1. Cell. 2020;1:2.\n\nA title.\n\nPMID: 123\n",
    "fields by row": '"TITLE","Moss"\n"AUTHOR NAMES","Ash A.","Birch B."\n',
    "mailbox": "From a@example.org Mon Jan 1 00:00:00 2020\nSubject: a\n",
    "VCF": "##fileformat=VCFv4.2\n",
    "FASTQ": "@read\n" + "ACGT" * 20 + "\n+\n",
}


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
@pytest.mark.parametrize("kind", FOREIGN)
def test_other_formats_are_refused_by_kind(load, name, kind):
    with pytest.raises(InputError, match=f"{name}: .*{kind}"):
        load(name, FOREIGN[kind])


@pytest.mark.parametrize(
    "start",
    [
        "[1] A note",
        "<3 you all",
        "@ann {hi}",
        "@ann (a, b=c)",
        "{so} it goes",
        "<b><i>So</i></b> good",
    ],
)
def test_documents_that_start_oddly_are_documents(load, start):
    assert load("t.txt", f"{start}\nand one more\n").texts("text")[0] == start


@pytest.mark.parametrize(
    "record",
    [
        "<1>\nVN  - Ovid\nTI  - Pores\nAB  - On pores.\n",
        "Record #1 of 9\nAU: Ash A\nTI: Pores\n",
        "Authors\n  Ash A\nTitle\n  Pores\n",
    ],
)
def test_references_in_other_tagged_text_are_refused(load, record):
    with pytest.raises(InputError, match="references in tagged text"):
        load("t.txt", record * 3)


def test_a_folder_of_exports_is_no_folder_of_documents(load, tmp_path):
    (tmp_path / "f").mkdir()
    (tmp_path / "f" / "pubmed.txt").write_text("PMID- 1\nTI  - Pores\n")
    with pytest.raises(InputError, match="references by their own names"):
        load("f")


def test_an_empty_json_value_is_a_gap(load):
    rows = load("t.jsonl", lines_of({"v": [1, 2], "s": {"u": 3}}, {"v": [], "s": ""}))
    found = rows.number_block(["v[1]", "s.u"], ["", ""])
    np.testing.assert_array_equal(found, [[2, 3], [np.nan, np.nan]])


NEW_READER = """
from pu_svm._app.io.batch import text_batches

def read(source, options):
    records = ((number, line.strip().split(" is ")) for number, line in source.lines())
    return text_batches(source, records, ["thing", "quality"], "sayings", "sayings")
"""


def test_a_new_reader_is_one_file_and_one_line(load, tmp_path, monkeypatch):
    (tmp_path / "sayings.py").write_text(NEW_READER)
    monkeypatch.setattr(readers, "__path__", [*readers.__path__, str(tmp_path)])
    line = readers.Format("sayings.read", ".say", lambda head: head.text.startswith("time is "))
    monkeypatch.setitem(readers.FORMATS, "sayings", line)
    by_content = load("t.txt", "time is short\n")
    by_suffix = load("t.say", "life is short\n")
    by_option = load("t.csv", "art is short\n", format="sayings")
    assert {rows.texts("quality")[0] for rows in (by_content, by_suffix, by_option)} == {"short"}


COPY_A_CSV_FILE = """
import sys
import pyarrow as pa
from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.writing import write_table
chunks = open_files([sys.argv[1]], ReadOptions())[0].chunks()
write_table(sys.argv[1] + ".tsv", [pa.table(dict(rows.columns)) for rows in chunks])
print(*sys.modules)
"""


@pytest.mark.slow
def test_only_the_readers_and_writers_in_use_are_imported(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n")
    command = [sys.executable, "-c", COPY_A_CSV_FILE, tmp_path / "t.csv"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if ".readers." in name] == ["pu_svm._app.io.readers.delimited"]
    libraries = {"rispy", "python_calamine", "xlsxwriter", "pyarrow.parquet", "bibtexparser"}
    assert not libraries & {*loaded}


@pytest.mark.parametrize("separator", [",", ", ", "; ", " "])
@pytest.mark.parametrize("n_times", [1, 500])
def test_ids_on_one_line_are_a_column(load, separator, n_times):
    ids = ["31858815", "10.1000/(a);2-x", "9876", "1234567"] * n_times
    rows = load("t.csv", separator.join(ids) + "\n")
    assert (rows.texts("column1").tolist(), rows.named) == (ids, False)


@pytest.mark.parametrize("content", ["1,20,300\n", "31858815,0.5\n", "31858815,1234567\n" * 2])
def test_rows_of_numbers_are_no_list_of_ids(load, content):
    assert load("t.csv", content).format == "csv"
