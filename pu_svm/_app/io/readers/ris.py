"""RIS, the tagged text that reference managers and most databases export.

People join exports into one file, so the records of RIS and of MEDLINE may follow each other.
"""

import re
from collections.abc import Iterator

import rispy

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._app.io.readers import medline
from pu_svm._app.io.ris_records import ALL_TAGS, ParsedReference, to_batches
from pu_svm._base.messages import warn
from pu_svm._base.source import MAX_LINE_LENGTH, Line, Source

_PARSER = rispy.RisParser(
    mapping=ALL_TAGS, list_tags=ALL_TAGS, delimiter_tags_mapping={}, skip_unknown_tags=True
)
# The standard has two spaces, a hyphen and a space. Word processors and some tools differ.
_TAG = re.compile(r"([A-Z][A-Z0-9])([ \t\xa0]{0,3}[-\u2010-\u2015\u2212]\s|[ \xa0]{2}[-\u2013])")
_STANDARD = "  -"
_END = "ER  - \n"
_BOUNDARIES = ("TY", "ER", "PMID", "OWN")  # how a line begins that could start or end a record
_PROSE_TAGS = ("AB", "N2", "N1")
_MAIN_TAGS = ("TY", "TI", "T1", "AB", "N2", "AU", "A1", "PY", "KW", "DO", "JO", "T2", "UR", "ER")
# An export that ends without a line break, joined to the next.
_END_AND_START = re.compile(r"ER {1,2}- *(?=[A-Z][A-Z0-9] {1,2}- |PMID-)")


def _lines(source: Source) -> Iterator[Line]:
    for number, line in source.lines():
        if line.startswith("ER") and (joined := _END_AND_START.match(line)):
            yield number, _END
            line = line[joined.end() :]
        yield number, line


def _tag_of(line: str, previous: str, is_standard: bool) -> tuple[str, str]:
    """The tag and the value of a line. A line that continues the field above has no tag.

    An abstract can wrap at "OR - 1.4" or "ER - positive", so such a line is no tag in a record
    whose first tag has the standard's spacing.
    """
    if not (match := _TAG.match(line + "\n")):
        return "", line
    tag, value = match[1], line[match.end() :]
    if tag == "ER":
        is_tag = not value.strip() or match[2] == f"{_STANDARD} "
    else:
        may_be_prose = is_standard and previous in _PROSE_TAGS and tag not in _MAIN_TAGS
        is_tag = match[2].startswith(_STANDARD) or not may_be_prose
    return (tag, value) if is_tag else ("", line)


def _split_records(source: Source) -> Iterator[Line]:
    """The first line and the text of each record, with the tags of RIS as the standard has them.

    A RIS record runs from any tag to ER, or to a second TY where ER was left out.
    """
    lines: list[str] = []
    first = size = 0
    previous, is_medline, is_standard, has_type = "", False, False, False
    for number, line in _lines(source):
        if (size := size + len(line)) > MAX_LINE_LENGTH and lines:
            raise source.too_long("the record", first)
        is_inside = lines and not line.startswith(_BOUNDARIES)
        if is_inside and (is_medline or (line[2:6] == "  - " and line[:2] in ALL_TAGS)):
            lines.append(line)  # most lines, which need no closer look
            previous = line[:2]
            continue
        tag, value = _tag_of(line, previous, is_standard)
        starts_medline = medline.START.match(line) is not None
        if lines and (starts_medline or (tag == "TY" and (has_type or is_medline))):
            yield first, "".join(lines)
            lines = []
        if not lines:
            if tag in ("", "ER") and not starts_medline:
                continue
            first, size, is_medline, has_type = number, len(line), starts_medline, False
            is_standard = line[2:5] == _STANDARD
        if is_medline:
            lines.append(line)
        elif tag == "ER":
            yield first, "".join([*lines, _END])
            lines = []
        elif tag:
            lines.append(f"{tag}  - {value.strip()}\n")
            previous, has_type = tag, has_type or tag == "TY"
        else:  # an indent keeps whoever reads the record next from taking the line for a tag
            lines.append(" " * bool(re.match(r".. {0,3}-", line)) + line)
    if lines:
        yield first, "".join(lines)


def _parse(source: Source, line: int, text: str) -> ParsedReference:
    if medline.START.match(text):
        return medline.parse(text)
    if not text.endswith(f"\n{_END}"):
        if not text.startswith("TY"):
            raise source.error("the record neither starts with TY nor ends with ER", line)
        warn(f"{source.name}, line {line}: the record has no ER line, so it may be cut short")
        text += f"\n{_END}"
    before, _, rest = f"\n{text.removesuffix(_END)}".partition("\nTY  - ")
    kind, _, after = rest.partition("\n") if rest else ("JOUR", "", "")
    text = f"TY  - {kind}{before.rstrip()}\n{after}".rstrip("\n")
    (tags,) = _PARSER.parse(f"{text}\n{_END}")
    return tags | {"TY": [kind]}, text


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    format = options.format or "ris"
    records = ((line, _parse(source, line, text)) for line, text in _split_records(source))
    return to_batches(source, records, format, format.upper())
