"""The table of formats. A new reader is one module in this folder and one line in `FORMATS`.

The line names a function of `(source, options)` that yields batches. Its module is imported only
when a file of that format is read.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pu_svm._app.io.accession_forms import HEADER_START, SEQUENCE_ID

CUT = "\0\n"  # This marks where a very long line of `Head.text` was cut.
XLS_START = b"\xd0\xcf\x11\xe0"  # Other old Office files start so too, and locked new ones.
# Some tools write a few lines above the first record. A line that opens a quoted cell and leaves
# it open is none of those, as the lines below it are that cell of a table.
_PREAMBLE = r'((?!(.*[,;\t])?"([^"\n]|"")*+\n).*+\n){0,20}?'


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


def _is_workbook(head: Head) -> bool:
    is_zipped = re.search(r"(?m)^xl[/\\]workbook\.xml$", head.members) is not None
    return is_zipped or head.start.startswith(XLS_START)


def _is_json_lines(head: Head) -> bool:
    is_one_value = head.suffix == ".json" and "\n" not in head.text.rstrip()
    first_row = r'\s*\{\s*(\}|"[^"\n]*"\s*:.*[}\0])\s*$'
    return not is_one_value and re.match(first_row, head.text, re.MULTILINE) is not None


def _is_bibtex(head: Head) -> bool:
    """A cell can hold an entry with no quotes around it, so a table's name allows no preamble."""
    preamble = "" if head.suffix in FORMATS["csv"].suffixes.split() else _PREAMBLE
    string = r"string\s*[{(]\s*[\w:-]+"
    first_field = r"[a-z]+(\s*\{|\()[^,\n]*,\s*(%.*\n\s*)*[\w-]+"
    return bool(re.match(rf"(?i)(%.*\n)*+{preamble} *@({string}|{first_field})\s*=", head.text))


def _are_fasta_headers(head: Head) -> bool:
    """Their commas and bars separate no cells, unless each line goes on as a table's row does."""
    lines = head.text.splitlines()
    are_headers = all(re.match(rf"{HEADER_START}( |\xa0|$)[^\t]*$", line) for line in lines)
    return are_headers and not all(re.search(r"[,;]\S| [-\d.]+$", line) for line in lines)


_RIS_TAG = r"[A-Z][A-Z0-9][ \xa0]{1,2}[-\u2013]"
_RIS = rf"{_PREAMBLE}(?={_RIS_TAG}.*\n{_RIS_TAG})(.*\n)*?(TY|ER)[ \xa0]{{1,2}}[-\u2013]"
_MEDLINE = rf"{_PREAMBLE}(PMID- ?\d+|OWN - ERIC) *\n[A-Z][A-Z \xa0]{{3}}[-\u2013]"
_WOS = r"FN\s.*\nVR\s\d|PT\s[A-Z]\s*\n[A-Z][A-Z0-9]\s"
_FASTA = r"([;#!].*\n)*+> ?\S.*\n([;#!>].*\n)*+([A-Za-z*.-]{20,}[ \0]*$|[A-Z*.-]+ *\n>)"
# A short PMID, from the 1970s, may stand among the others, but one row of small counts is data.
_ID = r"(10\.\d{4,9}/[^\s,]*[^\s,;]|\d{6,9}|(?<=[,; ])\d{3,5}(?=[,; ]+\d{6}))"
_IDS = rf"(?=.*(\d{{7}}|/)) *{_ID}([,; ]+{_ID})++[,; ]*(\S*\0)?\s*\Z"
_ACCESSIONS = rf" *{SEQUENCE_ID}([,; ]+{SEQUENCE_ID})++[,; ]*(\S*\0)?\s*\Z"

# The first format that recognises a file reads it.
FORMATS = {
    "csv": Format("delimited.read", ".csv .tsv .tab", has_a_row_a_line=True),
    "tsv": Format("delimited.read", has_a_row_a_line=True),
    "xlsx": Format("workbook.read", recognises=_is_workbook),
    "parquet": Format("parquet.read", ".parquet .pq", _bytes(rb"PAR1.*\0")),
    "jsonl": Format("json_lines.read", ".jsonl .ndjson", _is_json_lines, has_a_row_a_line=True),
    "libsvm": Format("plain_text.read_libsvm", ".libsvm .svm .svmlight", has_a_row_a_line=True),
    "npz": Format("npz.read", ".npz", _zip(r"(.*\.npy\n)++\Z")),
    "endnote": Format("tagged.read_endnote", ".enw", _text(r"\s*%0\s.*\n\s*%\S\s")),
    "medline": Format("tagged.read_ris", ".nbib .medline", _text(_MEDLINE)),
    "ris": Format("tagged.read_ris", ".ris", _text(_RIS)),
    "wos": Format("tagged.read_wos", ".ciw .isi", _text(_WOS)),
    "bibtex": Format("bibtex.read", ".bib .bibtex", _is_bibtex),
    "fasta": Format("plain_text.read_fasta", ".fasta .fa .faa .fna .ffn .fas", _text(_FASTA)),
    "ids": Format("plain_text.read_ids", recognises=_text(f"{_IDS}|{_ACCESSIONS}")),
    "text": Format("plain_text.read_documents", "", _are_fasta_headers, has_a_row_a_line=True),
}
