"""The table of formats. A new reader is one module in this folder and one line in `FORMATS`.

The module has a function `read(source, options)` that yields batches. If it can count its rows
cheaply, it also has `count_rows(source)`. It is imported only when a file of its format is read.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

CUT = "\0\n"  # This marks where a very long line of `Head.text` was cut.


@dataclass(frozen=True)
class Head:
    """The start of a file, from which its format is recognised."""

    suffix: str
    start: bytes  # the first bytes, after any compression is undone
    members: str = ""  # the names inside a zip archive, one a line
    text: str = ""  # the first lines that are not blank, if the file is text


Test = Callable[[Head], object]


def _bytes(pattern: bytes) -> Test:
    return lambda head: re.match(pattern, head.start, re.DOTALL)


def _zip(pattern: str) -> Test:
    return lambda head: re.match(pattern, head.members, re.MULTILINE)


def _text(pattern: str) -> Test:
    return lambda head: re.match(pattern, head.text, re.MULTILINE)


@dataclass(frozen=True)
class Format:
    module: str  # the reader's module in this folder
    suffixes: str = ""  # separated by spaces; they decide if no format recognises the content
    recognises: Test = lambda head: False

    def reader(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module}")


def _is_json_lines(head: Head) -> bool:
    is_one_value = head.suffix == ".json" and "\n" not in head.text.rstrip()
    first_row = r'\s*\{\s*(\}|"[^"\n]*"\s*:.*[}\0])\s*$'
    return not is_one_value and re.match(first_row, head.text, re.MULTILINE) is not None


# Some tools write a few lines about the export above the first record.
_PREAMBLE = r"(.*+\n){0,20}?"
_RIS_TAG = r"[A-Z][A-Z0-9][ \xa0]{1,2}[-\u2013]"
_RIS = rf"{_PREAMBLE}(?={_RIS_TAG}.*\n{_RIS_TAG})(.*\n)*?(TY|ER)[ \xa0]{{1,2}}[-\u2013]"
_MEDLINE = rf"{_PREAMBLE}(PMID- ?\d+|OWN - ERIC) *\n[A-Z][A-Z \xa0]{{3}}[-\u2013]"
_WOS = r"FN .*\nVR \d|PT [A-Z] *\n[A-Z][A-Z0-9] "
_BIBTEX = rf"(%.*\n)*+{_PREAMBLE} *@[A-Za-z]+ ?\{{[^,\n]*,\s*[\w-]+\s*="
_FASTA = r"(;.*\n)*+> ?\S.*\n(;.*\n)*+([A-Za-z*.-]{20,}[ \0]*$|[A-Z*.-]+ *\n>)"
# A short PMID, from the 1970s, may stand among the others, but one row of small counts is data.
_ID = r"(10\.\d{4,9}/[^\s,]*[^\s,;]|\d{6,9}|(?<=[,; ])\d{3,5}(?=[,; ]+\d{6}))"
_IDS = rf"(?=.*(\d{{7}}|/)) *{_ID}([,; ]+{_ID})++[,; ]*(\S*\0)?\s*\Z"
_ACCESSION = r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?"  # UniProt's
_ACCESSIONS = rf" *{_ACCESSION}([,; ]+{_ACCESSION})++[,; ]*(\S*\0)?\s*\Z"
# A tab or a comma straight after the name shows a table, whose first column holds such ids.
_UNIPROT_HEADERS = r"(>?(sp|tr)\|[\w-]+\|\w+( [^\t\n]*)?(\n|\Z))++\Z"

# The first format that recognises a file reads it.
FORMATS = {
    "csv": Format("delimited", ".csv .tsv .tab"),
    "tsv": Format("delimited"),
    "xlsx": Format("workbook", "", _zip(r"(.*\n)*?xl[/\\]workbook\.xml$")),
    "parquet": Format("parquet", ".parquet .pq", _bytes(rb"PAR1.*\0")),
    "jsonl": Format("json_lines", ".jsonl .ndjson", _is_json_lines),
    "libsvm": Format("libsvm", ".libsvm .svm .svmlight"),
    "npz": Format("npz", ".npz", _zip(r"(.*\.npy\n)++\Z")),
    "text": Format("text"),
    "medline": Format("ris", ".nbib .medline", _text(_MEDLINE)),
    "ris": Format("ris", ".ris", _text(_RIS)),
    "wos": Format("wos", ".ciw .isi", _text(_WOS)),
    "bibtex": Format("bibtex", ".bib .bibtex", _text(_BIBTEX)),
    "fasta": Format("fasta", ".fasta .fa .faa .fna .ffn .fas", _text(_FASTA)),
    "ids": Format("ids", "", _text(f"{_IDS}|{_ACCESSIONS}|{_UNIPROT_HEADERS}")),
}
