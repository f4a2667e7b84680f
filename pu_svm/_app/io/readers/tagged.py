"""References in tagged text: RIS, MEDLINE, EndNote's, and the plain text of Web of Science.

Reference managers and most databases export RIS. PubMed and ERIC save MEDLINE, as .nbib. People
join exports into one file, so the records of those two may follow each other.
"""

import re
from collections.abc import Iterator
from itertools import chain
from string import ascii_uppercase, digits

import rispy

from pu_svm._app.io.batch import Batch, reference_batches
from pu_svm._app.io.cells import COLOUR_CODE
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.references import Reference, Tags, first_value, names_in, one_line, translate
from pu_svm._base.messages import warn
from pu_svm._base.source import MAX_LINE_LENGTH, Line, Source

# With every tag a list under its own name, rispy drops no repeated field.
_ALL_TAGS = {a + b: a + b for a in ascii_uppercase for b in ascii_uppercase + digits}

_RIS_PARSER = rispy.RisParser(
    mapping=_ALL_TAGS, list_tags=_ALL_TAGS, delimiter_tags_mapping={}, skip_unknown_tags=True
)
# A terminal leaves colour codes, padding leaves NULs, and joined files leave marks of their ends.
_UNSEEN = re.compile(rf"{COLOUR_CODE}|\0|^[\x1a\ufeff\u200b-\u200f\u2060]+")
_SPACE = r"[^\S\n]"
_DASH = r"[-\u2010-\u2015\u2212]"
# The standard has two spaces, a hyphen and a space. Word processors and some tools differ.
_TAG = re.compile(rf"([A-Z][A-Z0-9])({_SPACE}*{_DASH}\s|{_SPACE}{{2}}{_DASH})")
_INDENTED_TAG = re.compile(r"\s+(?=[A-Z][A-Z0-9]  -\s|PMID-|OWN - ERIC)")
_STANDARD = "  -"
_END = "ER  - \n"
_BOUNDARIES = ("TY", "ER", "PMID", "OWN")  # Only such lines can start or end a record.
_PROSE_TAGS = ("AB", "N2", "N1")
_MAIN_TAGS = ("TY", "TI", "T1", "AB", "N2", "AU", "A1", "PY", "KW", "DO", "JO", "T2", "UR", "ER")
# An export that ends without a line break, joined to the next.
_END_AND_START = re.compile(r"ER {1,2}-[ \ufeff]*(?=[A-Z][A-Z0-9] {1,2}- |PMID-)")

_MEDLINE_START = re.compile(rf"PMID{_SPACE}*{_DASH}|OWN{_SPACE}*{_DASH}{_SPACE}*ERIC")
_MEDLINE_TAG = re.compile(rf"(\s*)(([A-Z]{{2,4}})\s*){_DASH}(\s?)")
_MEDLINE_TAG_WIDTH = 4  # Tags are padded to this width, and a wrapped line is indented past it.
_MEDLINE_MAIN_TAGS = ("PMID", "TI", "AB", "FAU", "AU", "DP", "JT", "MH", "OT", "LID", "AID")
# Further tags that have their like in RIS.
_MEDLINE_TO_RIS = {
    "TT": "TT", "FED": "A2", "AD": "AD", "TA": "J2", "IS": "SN", "ISBN": "SN", "ISSN": "SN",
    "LA": "LA", "PB": "PB", "PL": "CY", "PT": "M3", "PMC": "C2", "OID": "ID", "DP": "DA",
}  # fmt: skip

_WOS_TAG = re.compile(r"\s{0,2}([A-Z][A-Z0-9])(?:\s|$)")  # A wrapped line is indented by three.
_WOS_AUTHORS = names_in("authors", "wos")
_WOS_KEYWORDS = names_in("keywords", "wos")
_WOS_TYPES = {"B": "CHAP", "C": "CONF", "S": "CHAP", "P": "PAT"}

_ENDNOTE_TAG = re.compile(r"\s*(%\S)(?:\s|$)")
_ENDNOTE_NOTES = ("%Z", "%O", "%<", "%1", "%2", "%3", "%4")  # The last four are custom fields.
_ENDNOTE_TYPES = {
    "Book": "BOOK", "Book Section": "CHAP", "Conference Paper": "CONF", "Thesis": "THES",
    "Conference Proceedings": "CONF", "Report": "RPRT", "Web Page": "ELEC", "Generic": "GEN",
}  # fmt: skip


def _warn_of_no_end(source: Source, line: int) -> None:
    warn(f"{source.name}, line {line}: the record has no ER line, so it may be cut short")


def _lines(source: Source) -> Iterator[Line]:
    for number, line in source.lines():
        if "\x1b" in line or "\0" in line or not line[0].isprintable():
            line = _UNSEEN.sub("", line) or "\n"
        joined = _END_AND_START.match(line) if line.startswith("ER") else None
        if joined:
            yield number, _END
            line = line[joined.end() :]
        yield number, line


def _tag_of(line: str, previous: str, is_standard: bool) -> tuple[str, str]:
    """The tag and the value of a line. A line that continues the field above has no tag.

    An abstract can wrap at "OR - 1.4" or "ER - positive", so such a line is no tag in a record
    whose first tag has the standard's spacing.
    """
    match = _TAG.match(line + "\n")
    if not match:
        return "", line
    tag, value = match[1], line[match.end() :]
    has_two_spaces = match[2][:2].isspace()
    if tag == "ER":
        is_tag = not value.strip() or (has_two_spaces and match[2][-1].isspace())
    else:
        may_be_prose = is_standard and previous in _PROSE_TAGS and tag not in _MAIN_TAGS
        is_tag = has_two_spaces or not may_be_prose
    return (tag, value) if is_tag else ("", line)


def _split_records(source: Source) -> Iterator[Line]:
    """The first line and the text of each record, with the tags of RIS as the standard has them.

    A RIS record runs from any tag to ER, or to a second TY where ER was left out.
    """
    lines: list[str] = []
    first = size = 0
    previous = ""  # This is the last tag so far.
    is_medline = is_standard = has_type = False
    for number, line in _lines(source):
        size += len(line)
        if size > MAX_LINE_LENGTH and lines:
            raise source.too_long("the record", first)
        indent = _INDENTED_TAG.match(line)
        if indent and not (lines and is_medline and indent.end() > _MEDLINE_TAG_WIDTH):
            line = line[indent.end() :]
        is_inside = lines and not line.startswith(_BOUNDARIES)
        if is_inside and (is_medline or (line[2:6] == "  - " and line[:2] in _ALL_TAGS)):
            lines.append(line)  # Most lines need no closer look.
            previous = line[:2]
            continue
        tag, value = _tag_of(line, previous, is_standard)
        starts_medline = _MEDLINE_START.match(line) is not None
        if lines and (starts_medline or (tag == "TY" and (has_type or is_medline))):
            yield first, "".join(lines)
            lines = []
        if not lines:
            if tag in ("", "ER") and not starts_medline:
                continue
            first = number
            size = len(line)
            is_medline = starts_medline
            has_type = False
            is_standard = line[2:5] == _STANDARD
        if is_medline:
            lines.append(line)
        elif tag == "ER":
            yield first, "".join([*lines, _END])
            lines = []
        elif tag:
            lines.append(f"{tag}  - {value.strip()}\n")
            previous = tag
            has_type |= tag == "TY"
        elif re.match(r".. {0,3}-", line):
            lines.append(f" {line}")  # The indent keeps the next reader from taking it for a tag.
        else:
            lines.append(line)
    if lines:
        yield first, "".join(lines)


def _medline_fields(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each tag with its lines."""
    tag = ""
    lines: list[str] = []
    is_after_gap = False
    for line in text.split("\n"):
        match = _MEDLINE_TAG.match(line)
        if match and _is_medline_tag(match):
            yield tag, lines
            tag, lines = match[3], [line[match.end() :]]
        elif line[:1].isspace() or not is_after_gap:  # Other text lies between two records.
            lines.append(line)
        else:
            continue
        is_after_gap = not line.strip()
    yield tag, lines


def _is_medline_tag(match: re.Match[str]) -> bool:
    """A wrapped line can begin with "HIV-1", so a rarer tag must be spaced nearly as usual."""
    indent, padded, tag, space = match.groups()
    if len(indent) > _MEDLINE_TAG_WIDTH:
        return False
    signs = [len(padded) == _MEDLINE_TAG_WIDTH, padded != tag, bool(space)]
    return sum(signs) > 1 or tag in _MEDLINE_MAIN_TAGS


def _parse_medline(text: str) -> Reference:
    own: Tags = {}
    for tag, lines in _medline_fields(text):
        value = one_line(" ".join(lines))
        if value:
            own.setdefault(tag, []).append(value)
    # These tags hold any of the publisher's ids and addresses, of which a DOI is one.
    links = [link for tag in names_in("doi", "medline") for link in own.pop(tag, ())]
    dois = [link for link in links if re.search(r"\[doi\]|doi\.org/", link)]
    own["other id"] = [link for link in links if link not in dois]
    other_pages = [link for link in own["other id"] if link.startswith("http")]
    pmid = own.pop("PMID", [])
    pubmed_pages = [f"https://pubmed.ncbi.nlm.nih.gov/{number}/" for number in pmid]
    authors = [own.pop(tag, []) for tag in names_in("authors", "medline")]
    settled = {
        "TY": ["CHAP" if "BTI" in own else "JOUR"],
        "AU": next(filter(None, authors), []) + own.pop("CN", []),  # CN names a group.
        "PY": [first_value("year", own.get("DP", ()))],
        "DO": [dois[0].removesuffix(" [doi]")] if dois else [],
        "UR": pubmed_pages or other_pages[:1],
        "AN": pmid,
        "DB": ["PubMed" if pmid else "ERIC"],
    }
    for tag, ris_tag in _MEDLINE_TO_RIS.items():
        if tag in own:
            settled.setdefault(ris_tag, []).extend(own.pop(tag))
    return translate(own, "medline", settled)


def _parse_ris_or_medline(source: Source, line: int, text: str) -> Reference:
    if _MEDLINE_START.match(text):
        return _parse_medline(text)
    if not text.endswith(f"\n{_END}"):
        if not text.startswith("TY"):
            raise source.error("the record neither starts with TY nor ends with ER", line)
        _warn_of_no_end(source, line)
        text += f"\n{_END}"
    # The type is moved to the front, where rispy and other programs expect it.
    before, _, rest = f"\n{text.removesuffix(_END)}".partition("\nTY  - ")
    kind, _, after = (rest or "JOUR").partition("\n")
    text = f"TY  - {kind}{before.rstrip()}\n{after}".rstrip("\n")
    (tags,) = _RIS_PARSER.parse(f"{text}\n{_END}")
    return Reference(tags | {"TY": [kind]}, text)


def read_ris(source: Source, options: ReadOptions) -> Iterator[Batch]:
    format = options.format or "ris"
    texts = _split_records(source)
    records = ((line, _parse_ris_or_medline(source, line, text)) for line, text in texts)
    return reference_batches(source, records, format, format.upper())


def _split_wos(source: Source) -> Iterator[tuple[int, Tags]]:
    """The first line of each record, and its lines under each tag. It runs from PT to ER."""
    record: Tags = {}
    lines: list[str] = []  # These are the lines of the last tag so far.
    first = size = 0
    for number, line in _lines(source):
        match = _WOS_TAG.match(line)
        tag, value = (match[1], line[match.end() :].strip()) if match else ("", line.strip())
        if tag == "ER" and value:  # An abstract can wrap at "ER positive".
            tag, value = "", line.strip()
        if record and tag in ("PT", "ER"):
            if tag == "PT":
                _warn_of_no_end(source, first)
            yield first, record
            record = {}
        elif not record and tag in ("TI", "ER"):
            raise source.error("the record does not start with a PT line", number)
        if tag == "PT":
            first, size = number, 0
        elif not record:
            continue
        size += len(line)
        if size > MAX_LINE_LENGTH:
            raise source.too_long("the record", first)
        if tag:
            lines = record.setdefault(tag, [])
        if value:
            lines.append(value)
    if record:
        _warn_of_no_end(source, first)
        yield first, record


def _parse_wos(lines_by_tag: Tags) -> Reference:
    kind = "".join(lines_by_tag.pop("PT"))[:1]
    lines_by_tag.pop("CR", None)  # The cited references would make each record many times as long.
    own: Tags = {}
    for tag, lines in lines_by_tag.items():
        if tag in _WOS_AUTHORS:  # Each has a line.
            own[tag] = lines
        elif tag in _WOS_KEYWORDS:
            own[tag] = " ".join(lines).split(";")
        else:
            own[tag] = [" ".join(lines)]
    settled = {
        "TY": [_WOS_TYPES.get(kind, "JOUR")],
        "EP": own.pop("EP", []),
        "AN": own.pop("UT", []),
        "DB": ["Web of Science"],
    }
    return translate(own, "wos", settled)


def read_wos(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """The tab-delimited export of Web of Science is not read here, as it is an ordinary table."""
    records = ((line, _parse_wos(record)) for line, record in _split_wos(source))
    return reference_batches(source, records, "wos", "Web of Science")


def _split_endnote(source: Source) -> Iterator[tuple[int, Tags]]:
    """The first line of each record, which has the tag %0, and its values under each tag."""
    fields: list[tuple[str, list[str]]] = []
    first = size = 0
    for number, line in chain(_lines(source), [(0, "%0")]):  # The last line ends the last record.
        match = _ENDNOTE_TAG.match(line)
        tag, value = (match[1], line[match.end() :]) if match else ("", line)
        if tag == "%0":
            record: Tags = {}
            for name, lines in fields:
                record.setdefault(name, []).append("".join(lines).strip())
            if record:
                yield first, record
            fields, first, size = [], number, 0
        elif tag and not fields:
            raise source.error("the record does not start with a %0 line", number)
        elif line.startswith("TY  -") or (tag == "%T" and any(tag == own for own, _ in fields)):
            raise source.error("another record has begun, but not with a %0 line", number)
        size += len(line)
        if size > MAX_LINE_LENGTH:
            raise source.too_long("the record", first)
        if tag:
            fields.append((tag, [value]))
        elif fields:
            fields[-1][1].append(value)


def _parse_endnote(own: Tags) -> Reference:
    own["%K"] = re.findall(r"[^;\n]+", ";".join(own.get("%K", ())))
    settled = {
        "TY": [_ENDNOTE_TYPES.get(own.pop("%0")[0], "JOUR")],
        "AN": own.pop("%M", []),
        "DB": own.pop("%~", []),
        "SN": own.pop("%@", []),
        "N1": [note for tag in _ENDNOTE_NOTES for note in own.pop(tag, ())],
    }
    return translate(own, "endnote", settled)


def read_endnote(source: Source, options: ReadOptions) -> Iterator[Batch]:
    records = ((line, _parse_endnote(record)) for line, record in _split_endnote(source))
    return reference_batches(source, records, "endnote", "EndNote")
