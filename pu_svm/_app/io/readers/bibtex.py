"""BibTeX and BibLaTeX. Accents and other LaTeX become plain text."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache

import bibtexparser
from bibtexparser.model import (
    DuplicateBlockKeyBlock,
    DuplicateFieldKeyBlock,
    Entry,
    ParsingFailedBlock,
    String,
)
from pylatexenc.latex2text import LatexNodes2Text

from pu_svm._app.io.batch import Batch, reference_batches
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.references import Reference, Tags, translate
from pu_svm._base.source import Source

# What these two would log is either reported here or harmless.
for _library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_START = re.compile(rb"^[ \t]*@[A-Za-z]+[ \t]*[{(]", re.MULTILINE)
_TYPES = {
    "book": "BOOK", "inbook": "CHAP", "incollection": "CHAP", "inproceedings": "CONF",
    "conference": "CONF", "phdthesis": "THES", "mastersthesis": "THES", "thesis": "THES",
    "techreport": "RPRT", "report": "RPRT", "misc": "GEN", "online": "ELEC",
}  # fmt: skip
_LONGEST_STRING = 1000  # Each use of an @string copies it, so a long one could fill memory.
_NOTES = ("note", "annote", "annotation")
_VERBATIM = ("doi", "url", "file")
# Exports leave %, $ and & unescaped, where LaTeX would drop the rest of the text. So only single
# commands are decoded: an accent with its letter, an escaped sign, or a name such as \alpha.
_COMMAND = re.compile(
    r"""\\(?:[`'^"~=.]|[uvHckrdb](?![A-Za-z])) ?(?:\{\\?[A-Za-z]\}|\\[ij]\b|[A-Za-z])"""
    r"|\\[A-Za-z]{1,30}+(?:\{\})?|\\.|[{}]|\$(?=\\)|(?<=[a-z}])\$"
)
# Braces keep a name such as {Food and Drug Administration} whole.
_BETWEEN_AUTHORS = re.compile(r"\sand\s(?![^{}]{0,200}\})")
_LATEX = LatexNodes2Text()
_SIGNS = {r"\textless": "<", r"\textgreater": ">", r"\textbackslash": "\\", r"\textbar": "|"}


@lru_cache(maxsize=2**12)
def _decode(command: str) -> str:
    if not command.startswith("\\"):
        return ""
    try:
        text = _SIGNS.get(command.removesuffix("{}")) or _LATEX.latex_to_text(command)
    except (LookupError, TypeError, ValueError, AttributeError):  # The command wanted arguments.
        return ""
    return "" if "%s" in text or "%(" in text else text


def _to_plain(text: str) -> str:
    return _COMMAND.sub(lambda match: _decode(match[0]), text)


def _values(key: str, text: str) -> list[str]:
    if key in _VERBATIM:
        return [re.sub(r"\\(?=[_%&#])|[{}]", "", text)]
    if key == "author":
        return [_to_plain(name) for name in _BETWEEN_AUTHORS.split(text)]
    text = _to_plain(text)
    if "keyword" in key:
        return text.split(";" if ";" in text else ",")
    return [text.replace("--", "-") if key == "pages" else text]


def _to_record(entry: Entry, strings: dict[str, str]) -> Reference:
    own: Tags = {}
    for field in entry.fields:
        key = field.key.lower().rpartition("\n")[2].strip()  # A comment may stand above it.
        value = field.value
        value = value[1:-1] if value[:1] in '{"' else strings.get(value.lower(), value)
        own.setdefault(key, []).extend(_values(key, value))
    settled = {"TY": [_TYPES.get(entry.entry_type, "JOUR")], "ID": [entry.key]}
    notes = [note for key in _NOTES for note in own.pop(key, ())]
    return translate(own, "bibtex", settled | {"N1": notes})


def _records(source: Source) -> Iterator[tuple[int, Reference]]:
    """The entries are parsed one by one, so that memory stays small and keys may repeat."""
    strings: dict[str, str] = {}
    for line, text in source.records(_START):
        if not text.lstrip().startswith("@"):
            continue
        for block in bibtexparser.parse_string(text, parse_stack=[]).blocks:
            if isinstance(block, DuplicateFieldKeyBlock | DuplicateBlockKeyBlock):
                block = block.ignore_error_block or block
            if isinstance(block, ParsingFailedBlock):
                raise source.error("not a BibTeX entry; look for a missing brace or comma", line)
            if isinstance(block, String) and len(block.value) <= _LONGEST_STRING:
                strings[block.key.lower()] = block.value[1:-1]
            elif isinstance(block, Entry):
                yield line, _to_record(block, strings)


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    return reference_batches(source, _records(source), "bibtex", "BibTeX")
