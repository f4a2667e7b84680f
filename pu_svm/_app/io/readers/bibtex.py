"""BibTeX and BibLaTeX.

bibtexparser splits an entry into fields. Its middleware neither joins values nor builds strings
from strings, and it reads entries that are commented out, so those steps are taken here.
"""

import logging
import re
from collections.abc import Iterator

import bibtexparser
from bibtexparser.model import (
    Block,
    DuplicateBlockKeyBlock,
    DuplicateFieldKeyBlock,
    Entry,
    ImplicitComment,
    ParsingFailedBlock,
    String,
)

from pu_svm._app.io.batch import Batch, reference_batches
from pu_svm._app.io.latex import to_plain
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.references import Reference, Tags, translate
from pu_svm._base.messages import quote
from pu_svm._base.source import MAX_LINE_LENGTH, Line, Source

logging.getLogger("bibtexparser").addHandler(logging.NullHandler())  # Faults are reported here.

_START = re.compile(rb"^[ \t]*@(?:[ \t]*[A-Za-z]+\s*\{|[A-Za-z]+[ \t]*\()", re.MULTILINE)
_HEAD = re.compile(r"\s*@\s*([A-Za-z]+)\s*(?=[{(])")
_MARK = re.compile(r'(?<!\\)[{}"]')
_VALUE_OR_COMMENT = re.compile(r'[=#]\s*[{"]|(?<![\w\\])%.*')
_PART = re.compile(r'\s*+(?:[{"]|(?P<name>[^#{}"=]++))')
_AFTER_PART = re.compile(r"\s*(?:#|\Z)")
_TYPES = {
    "book": "BOOK", "inbook": "CHAP", "incollection": "CHAP", "inproceedings": "CONF",
    "conference": "CONF", "phdthesis": "THES", "mastersthesis": "THES", "thesis": "THES",
    "techreport": "RPRT", "report": "RPRT", "misc": "GEN", "online": "ELEC",
}  # fmt: skip
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
# Each use of an @string copies it, so a small file could fill memory. The copies may come to so
# many characters, and so many more for each character that has been read.
_FREE_COPIES = 16 * 2**20
_COPIES_PER_CHARACTER = 4
_NOTES = ("note", "annote", "annotation")
_VERBATIM = ("doi", "url", "file")
# Rayyan writes its notes with no regard for LaTeX. Their braces and backslashes are Ruby's.
_RAYYAN_NOTE = re.compile(r"(?:RAYYAN-INCLUSION|USER-NOTES):\s*\{[\s\\]?\"")
# Braces keep a name such as {Food and Drug Administration} whole.
_BETWEEN_AUTHORS = re.compile(r"\sand\s(?![^{}]{0,200}\})")


class _Malformed(Exception):
    """An entry breaks the rules of BibTeX."""


def _group_end(text: str, start: int, closer: str, depth: int = 0) -> tuple[int, int]:
    """Where a group ends that is open at `start`, inside `depth` further braces.

    The second number is that of the groups still open there: 0, unless the text ran out.
    """
    for mark in _MARK.finditer(text, start):
        if mark[0] == closer and depth == 0:
            return mark.end(), 0
        depth += {"{": 1, "}": -1, '"': 0}[mark[0]]
    return len(text), abs(depth) + 1


def _value_end(text: str, start: int) -> int:
    """The end of a value whose opening brace or quote stands just before `start`."""
    end, n_open = _group_end(text, start, "}" if text[start - 1] == "{" else '"')
    if n_open:
        raise _Malformed
    return end


def _without_comments(text: str) -> str:
    """A % starts a comment, except inside a value."""
    kept = []
    start = position = 0
    while found := _VALUE_OR_COMMENT.search(text, position):
        if found[0].startswith("%"):
            kept.append(text[start : found.start()])
            start = position = found.end()
        else:
            position, _ = _group_end(text, found.end(), "}" if found[0].endswith("{") else '"')
    return "".join([*kept, text[start:]])


def _entry_texts(source: Source) -> Iterator[Line]:
    """The text from each @ that starts a line to the next, leaving out what an @comment holds."""
    n_open = comment_line = 0
    for line, text in source.records(_START):
        head = _HEAD.match(text)
        if n_open:
            end, n_open = _group_end(text, 0, "}", n_open - 1)
        elif head and head[1].lower() == "comment" and text[head.end()] == "{":
            end, n_open = _group_end(text, head.end() + 1, "}")
            comment_line = line
        else:
            yield line, f"@{head[1]}{text[head.end() :]}" if head else text
            continue
        yield line + text.count("\n", 0, end), text[end:]
    if n_open:
        raise source.error("the @comment is never closed; look for a missing brace", comment_line)


def _blocks(text: str) -> Iterator[Block]:
    for block in bibtexparser.parse_string(_without_comments(text), parse_stack=[]).blocks:
        if isinstance(block, DuplicateFieldKeyBlock | DuplicateBlockKeyBlock):
            block = block.ignore_error_block or block
        if isinstance(block, ParsingFailedBlock):
            raise _Malformed
        # A stray brace ends an entry early, and leaves the rest of it behind as a comment.
        rest = block.comment if isinstance(block, ImplicitComment) else ""
        if rest.count("}") > rest.count("{") and re.search(r"\w", rest.rpartition("}")[0]):
            raise _Malformed
        yield block


class _Strings:
    """A file's @strings, and the count of what they have added to it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts = {month[:3].lower(): month for month in _MONTHS}
        self._allowance = _FREE_COPIES
        self._line = self._entry_length = 0

    def start_entry(self, line: int, length: int) -> None:
        self._line, self._entry_length = line, length
        self._allowance += _COPIES_PER_CHARACTER * length

    def define(self, name: str, value: str) -> None:
        self._texts[name.lower()] = self.expand(value)

    def expand(self, value: str) -> str:
        """The text of a value, whose parts are joined by #: {texts}, "texts", numbers and names."""
        parts = []
        position = 0
        while position < len(value):
            part = _PART.match(value, position)
            if not part:
                raise _Malformed
            if part["name"]:
                end = part.end()
                parts.append(self._copy(part["name"].strip()))
            else:
                end = _value_end(value, part.end())
                parts.append(value[part.end() : end - 1])
            after = _AFTER_PART.match(value, end)
            if not after:
                raise _Malformed
            position = after.end()
        return "".join(parts)

    def _copy(self, name: str) -> str:
        """A name that is not defined stands for itself."""
        text = self._texts.get(name.lower(), name)
        self._allowance -= len(text)
        self._entry_length += len(text)
        if self._entry_length > MAX_LINE_LENGTH:
            raise self._source.too_long("the record, with its @strings filled in,", self._line)
        if self._allowance < 0:
            raise self._source.error(
                f"its @strings would add more than {_FREE_COPIES >> 20} MiB and"
                f" {_COPIES_PER_CHARACTER} times the file's own length, which is the limit",
                self._line,
            )
        return text


def _values(key: str, text: str) -> list[str]:
    if key in _VERBATIM:
        return [re.sub(r"\\(?=[_%&#])|[{}]", "", text)]
    if key in _NOTES and _RAYYAN_NOTE.search(text):
        return [text]
    if key == "author":
        return [to_plain(name) for name in _BETWEEN_AUTHORS.split(text)]
    text = to_plain(text)
    if "keyword" in key:
        return text.split(";" if ";" in text else ",")
    return [text.replace("--", "-") if key == "pages" else text]


def _to_record(entry: Entry, strings: _Strings) -> Reference:
    own: Tags = {}
    for field in entry.fields:
        key = field.key.lower()
        if "\n" in key:  # Stray text on the line above has become part of the name.
            raise _Malformed
        own.setdefault(key, []).extend(_values(key, strings.expand(field.value)))
    settled = {"TY": [_TYPES.get(entry.entry_type, "JOUR")], "ID": [entry.key]}
    notes = [note for key in _NOTES for note in own.pop(key, ())]
    return translate(own, "bibtex", settled | {"N1": notes})


def _records(source: Source) -> Iterator[tuple[int, Reference]]:
    """The entries are parsed one by one, so that memory stays small and keys may repeat."""
    strings = _Strings(source)
    for line, text in _entry_texts(source):
        strings.start_entry(line, len(text))
        try:
            for block in _blocks(text):
                if isinstance(block, String):
                    strings.define(block.key, block.value)
                elif isinstance(block, Entry):
                    yield line, _to_record(block, strings)
        except _Malformed:
            start = quote(re.split(r"[,\n]", text.lstrip(), maxsplit=1)[0])
            raise source.error(
                f"not a BibTeX entry: {start}; look for a missing comma, or for a brace or a quote"
                " without its partner",
                line,
            ) from None


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    return reference_batches(source, _records(source), "bibtex", "BibTeX")
