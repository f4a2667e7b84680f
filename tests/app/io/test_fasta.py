import gzip

import pyarrow as pa
import pytest

from pu_svm._app.io.writing import columns_needed, write_table
from pu_svm._base import source
from pu_svm.exceptions import InputError

FASTA = """; a comment
>sp|P12345-2|PORE_HUMAN A pore OS=Homo sapiens
mkvlaagivgLLLAQPSFAHA
XBZU*

>plain
ACGT-N
>empty one
"""
COLUMNS = {
    "id": ["P12345-2", "plain", "empty"],
    "description": ["PORE_HUMAN A pore OS=Homo sapiens", "", "one"],
    "sequence": ["MKVLAAGIVGLLLAQPSFAHAXBZU", "ACGT-N", ""],
}


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.txt", FASTA), ("t.fa", FASTA.replace("\n", "\r\n")), ("t", gzip.compress(FASTA.encode()))],
    ids=range(3),
)
def test_sequences_become_columns(load, name, content):
    rows = load(name, content)
    assert (rows.format, pa.table(dict(rows.columns)).to_pydict()) == ("fasta", COLUMNS)
    assert rows.line.tolist() == [2, 6, 8]


@pytest.mark.parametrize("size", [1, 7, 50])
def test_a_sequence_may_span_the_blocks_that_are_read(chunks_of, tmp_path, monkeypatch, size):
    monkeypatch.setattr(source, "CHUNK_BYTES", size)
    chunks = chunks_of(tmp_path / "t.fa", FASTA)
    assert [text for rows in chunks for text in rows.texts("sequence")] == COLUMNS["sequence"]


def test_faults_name_their_line(load, monkeypatch):
    with pytest.raises(InputError, match="line 3: ',' is no letter of a sequence"):
        load("t.fa", ">a\nMKV\nMK,V\n")
    with pytest.raises(InputError, match="line 1: expected a header"):
        load("t.fa", "MKV\n>a\nMKV\n")
    monkeypatch.setattr(source, "MAX_LINE_LENGTH", 100)
    with pytest.raises(InputError, match="line 3: the record is longer than the limit"):
        load("t.fa", ">a\nMKV\n>b\n" + "MKV\n" * 50)


def test_a_quoted_message_is_no_sequence(load):
    assert load("t.txt", "> so she said\nyes\n> and then\n").format == "text"


def test_a_ranked_list_is_written_as_fasta(load, tmp_path):
    table = {
        "rank": [1, 2],
        "ID": ["a b", ""],
        "Sequence": ["MKV" * 30, ">AC"],
        "why": ["x\n>y", ""],
    }
    assert columns_needed("o.fasta.gz", table) == ["ID", "Sequence"]
    write_table(tmp_path / "o.fasta", [pa.table(table)])
    assert max(map(len, (tmp_path / "o.fasta").read_text().splitlines())) == 60
    assert pa.table(dict(load("o.fasta").columns)).to_pydict() == {
        "id": ["a_b", "sequence2"],
        "description": ["rank=1 why=x >y", "rank=2"],
        "sequence": ["MKV" * 30, "AC"],
    }
    with pytest.raises(InputError, match=r"o\.fa: .* a column 'sequence'"):
        columns_needed("o.fa", ["id"])


def test_a_table_from_uniprot_is_written_under_its_accessions(tmp_path):
    table = pa.table({"Entry": ["P12345"], "Length": [3], "Sequence": ["MKV"]})
    write_table(tmp_path / "t.fa", [table.select(columns_needed("t.fa", table.column_names))])
    assert (tmp_path / "t.fa").read_text() == ">P12345\nMKV\n"


@pytest.mark.parametrize("comment", [";", "#", "!"])
def test_a_comment_may_come_first_under_any_extension(load, comment):
    rows = load("t.pro", f"{comment} from the freezer\n>a\n{'MKV' * 9}\n>b\nMKV\n")
    assert (rows.format, rows.texts("id").tolist()) == ("fasta", ["a", "b"])


def test_a_header_with_nul_bytes_is_refused(load):
    with pytest.raises(InputError, match="line 3: the header holds a NUL byte"):
        load("t.fa", f">a\n{'MKV' * 90}\n>b\0\0 c\nMKV\n")
