"""The table of formats. A new reader is one module in this folder and one line in `FORMATS`.

The line names a function of `(source, options)` that yields batches. Its module is imported only
when a file of that format is read.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pu_svm._app.io.accessions import HEADER_START, SEQUENCE_ID

CUT = "\0\n"  # This marks where a very long line of `Head.text` was cut.
XLS_START = b"\xd0\xcf\x11\xe0"  # Other old Office files start so too, and locked new ones.
# A line that leaves a quote open is none of these, as the lines below it are a cell of a table.
_PREAMBLE = r'(([^"\n]++|"[^"\n]*+")*+\n){0,20}?'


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


def _below_preamble(pattern: str) -> Test:
    """Some tools write a few lines above the first record. In a table, those lines are rows."""

    def test(head: Head) -> object:
        preamble = "" if head.suffix in FORMATS["csv"].suffixes.split() else _PREAMBLE
        return re.match(rf"(%.*\n)*+{preamble}{pattern}", head.text, re.MULTILINE)

    return test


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


_RIS_TAG = r"[A-Z][A-Z0-9][ \xa0]{1,2}[-\u2013]"
_RIS = rf"(?={_RIS_TAG}.*\n{_RIS_TAG})(.*\n)*?(TY|ER)[ \xa0]{{1,2}}[-\u2013]"
_MEDLINE = r"(PMID- ?\d+|OWN - ERIC) *\n[A-Z][A-Z \xa0]{3}[-\u2013]"
_WOS = r"FN\s.*\nVR\s\d|PT\s[A-Z]\s*\n[A-Z][A-Z0-9]\s"
_BIBTEX = r" *@(?i:string\s*[{(]\s*[\w:-]+|[a-z]+(\s*\{|\()[^,\n]*,\s*(%.*\n\s*)*[\w-]+)\s*="
_FASTA = r"([;#!].*\n)*+> ?\S.*\n([;#!>].*\n)*+([A-Za-z*.-]{20,}[ \0]*$|[A-Z*.-]+ *\n>)"
# A short PMID, from the 1970s, may stand among the others, but one row of small counts is data.
_ID = r"(10\.\d{4,9}/[^\s,]*[^\s,;]|\d{6,9}|(?<=[,; ])\d{3,5}(?=[,; ]+\d{6}))"
_IDS = rf"(?=.*(\d{{7}}|/)) *{_ID}([,; ]+{_ID})++[,; ]*(\S*\0)?\s*\Z"
_ACCESSIONS = rf" *{SEQUENCE_ID}([,; ]+{SEQUENCE_ID})++[,; ]*(\S*\0)?\s*\Z"
# A tab, a comma or a number straight after the id shows a table, whose first column holds such ids.
_HEADERS = rf"({HEADER_START}([ \xa0](?![-\d. ]+$)[^\t\n]*)?(\n|\Z))++\Z"
_ID_LIST = f"{_IDS}|{_ACCESSIONS}|{_HEADERS}"

# The first format that recognises a file reads it.
FORMATS = {
    "csv": Format("delimited.read", ".csv .tsv .tab", has_a_row_a_line=True),
    "tsv": Format("delimited.read", has_a_row_a_line=True),
    "xlsx": Format("workbook.read", recognises=_is_workbook),
    "parquet": Format("parquet.read", ".parquet .pq", _bytes(rb"PAR1.*\0")),
    "jsonl": Format("json_lines.read", ".jsonl .ndjson", _is_json_lines, has_a_row_a_line=True),
    "libsvm": Format("plain_text.read_libsvm", ".libsvm .svm .svmlight", has_a_row_a_line=True),
    "npz": Format("npz.read", ".npz", _zip(r"(.*\.npy\n)++\Z")),
    "text": Format("plain_text.read_documents", has_a_row_a_line=True),
    "medline": Format("tagged.read_ris", ".nbib .medline", _below_preamble(_MEDLINE)),
    "ris": Format("tagged.read_ris", ".ris", _below_preamble(_RIS)),
    "wos": Format("tagged.read_wos", ".ciw .isi", _text(_WOS)),
    "endnote": Format("tagged.read_endnote", ".enw", _text(r"\s*%0\s.*\n\s*%\S\s")),
    "bibtex": Format("bibtex.read", ".bib .bibtex", _below_preamble(_BIBTEX)),
    "fasta": Format("plain_text.read_fasta", ".fasta .fa .faa .fna .ffn .fas", _text(_FASTA)),
    "ids": Format("plain_text.read_ids", recognises=_text(_ID_LIST)),
}
