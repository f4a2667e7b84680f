"""The table of formats. A new reader is one module in this folder and one line in `FORMATS`.

The line names a function of `(source, options)` that yields batches. Its module is imported only
when a file of that format is read.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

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
    function: str  # as "module.function", in this folder
    suffixes: str = ""  # Spaces separate them. They decide if no format recognises the content.
    recognises: Test = lambda head: False
    has_a_row_a_line: bool = False  # If so, the file's size tells about how many rows it has.

    def reader(self) -> Callable[..., Any]:
        module, function = self.function.split(".")
        return getattr(import_module(f"{__name__}.{module}"), function)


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
# UniProt's accessions have this form.
_ACCESSION = r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?"
_ACCESSIONS = rf" *{_ACCESSION}([,; ]+{_ACCESSION})++[,; ]*(\S*\0)?\s*\Z"
# A tab or a comma straight after the name shows a table, whose first column holds such ids.
_UNIPROT_HEADERS = r"(>?(sp|tr)\|[\w-]+\|\w+( [^\t\n]*)?(\n|\Z))++\Z"
_ID_LIST = f"{_IDS}|{_ACCESSIONS}|{_UNIPROT_HEADERS}"

# The first format that recognises a file reads it.
FORMATS = {
    "csv": Format("delimited.read", ".csv .tsv .tab", has_a_row_a_line=True),
    "tsv": Format("delimited.read", has_a_row_a_line=True),
    "xlsx": Format("workbook.read", recognises=_zip(r"(.*\n)*?xl[/\\]workbook\.xml$")),
    "parquet": Format("parquet.read", ".parquet .pq", _bytes(rb"PAR1.*\0")),
    "jsonl": Format("json_lines.read", ".jsonl .ndjson", _is_json_lines, has_a_row_a_line=True),
    "libsvm": Format("plain_text.read_libsvm", ".libsvm .svm .svmlight", has_a_row_a_line=True),
    "npz": Format("npz.read", ".npz", _zip(r"(.*\.npy\n)++\Z")),
    "text": Format("plain_text.read_documents", has_a_row_a_line=True),
    "medline": Format("tagged.read_ris", ".nbib .medline", _text(_MEDLINE)),
    "ris": Format("tagged.read_ris", ".ris", _text(_RIS)),
    "wos": Format("tagged.read_wos", ".ciw .isi", _text(_WOS)),
    "bibtex": Format("bibtex.read", ".bib .bibtex", _text(_BIBTEX)),
    "fasta": Format("plain_text.read_fasta", ".fasta .fa .faa .fna .ffn .fas", _text(_FASTA)),
    "ids": Format("plain_text.read_ids", recognises=_text(_ID_LIST)),
}
