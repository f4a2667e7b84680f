"""References in tagged text: RIS, MEDLINE, and the plain text of Web of Science.

Reference managers and most databases export RIS. PubMed and ERIC save MEDLINE, as .nbib. People
join exports into one file, so the records of those two may follow each other.
"""

import re
from collections.abc import Iterator
from string import ascii_uppercase, digits

import rispy

from pu_svm._app.io.batch import Batch, reference_batches
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.references import Reference, Tags, names_in, one_line, translate
from pu_svm._base.messages import warn
from pu_svm._base.source import MAX_LINE_LENGTH, Line, Source

# With every tag a list under its own name, rispy drops no repeated field.
_ALL_TAGS = {a + b: a + b for a in ascii_uppercase for b in ascii_uppercase + digits}

_RIS_PARSER = rispy.RisParser(
    mapping=_ALL_TAGS, list_tags=_ALL_TAGS, delimiter_tags_mapping={}, skip_unknown_tags=True
)
# The standard has two spaces, a hyphen and a space. Word processors and some tools differ.
_TAG = re.compile(r"([A-Z][A-Z0-9])([ \t\xa0]{0,3}[-\u2010-\u2015\u2212]\s|[ \xa0]{2}[-\u2013])")
_STANDARD = "  -"
_END = "ER  - \n"
_BOUNDARIES = ("TY", "ER", "PMID", "OWN")  # Only such lines can start or end a record.
_PROSE_TAGS = ("AB", "N2", "N1")
_MAIN_TAGS = ("TY", "TI", "T1", "AB", "N2", "AU", "A1", "PY", "KW", "DO", "JO", "T2", "UR", "ER")
# An export that ends without a line break, joined to the next.
_END_AND_START = re.compile(r"ER {1,2}- *(?=[A-Z][A-Z0-9] {1,2}- |PMID-)")

_MEDLINE_START = re.compile(r"PMID-|OWN - ERIC")
_MEDLINE_TAG = "[A-Z]{2,4}"
_DASH = r"[ \xa0]{0,3}[-\u2010-\u2015\u2212]"
# A value runs on over the lines below, up to a blank one or the next tag.
_MEDLINE_FIELD = re.compile(
    rf"^({_MEDLINE_TAG}){_DASH}(.*(?:\n(?!{_MEDLINE_TAG}{_DASH})[ \t\xa0]*\S.*)*+)", re.MULTILINE
)
# Further tags that have their like in RIS.
_MEDLINE_TO_RIS = {
    "TT": "TT", "FED": "A2", "AD": "AD", "TA": "J2", "IS": "SN", "ISBN": "SN", "ISSN": "SN",
    "LA": "LA", "PB": "PB", "PL": "CY", "PT": "M3", "PMC": "C2", "OID": "ID", "DP": "DA",
}  # fmt: skip

_WOS_PARSER = rispy.WokParser(mapping=_ALL_TAGS, list_tags=_ALL_TAGS, skip_unknown_tags=True)
_WOS_START = re.compile(rb"^PT ", re.MULTILINE)
_WOS_END = re.compile(r"^ER\s*$", re.MULTILINE)
_WOS_UNINDENTED = re.compile(r"^(?![A-Z][A-Z0-9](?: |$))[ \t]*", re.MULTILINE)
_WOS_AUTHORS = names_in("authors", "wos")
_WOS_KEYWORDS = names_in("keywords", "wos")
_WOS_TYPES = {"B": "CHAP", "C": "CONF", "S": "CHAP", "P": "PAT"}


def _warn_of_no_end(source: Source, line: int) -> None:
    warn(f"{source.name}, line {line}: the record has no ER line, so it may be cut short")


def _lines(source: Source) -> Iterator[Line]:
    for number, line in source.lines():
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
    previous = ""  # This is the last tag so far.
    is_medline = is_standard = has_type = False
    for number, line in _lines(source):
        size += len(line)
        if size > MAX_LINE_LENGTH and lines:
            raise source.too_long("the record", first)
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


def _parse_medline(text: str) -> Reference:
    own: Tags = {}
    for tag, value in _MEDLINE_FIELD.findall(text):
        own.setdefault(tag, []).append(one_line(value))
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
        "PY": [date[:4] for date in own.get("DP", ())],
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


def _parse_wos(source: Source, line: int, text: str) -> Reference:
    text, *after = _WOS_END.split(text, maxsplit=1)
    if not after:
        _warn_of_no_end(source, line)
    elif re.search(r"(?m)^(TI|ER)\b", after[0]):
        raise source.error("the record after this one does not start with a PT line", line)
    # rispy takes the first two letters of any line for a tag, unless the line is indented.
    text = re.sub(r"(?m)^ER ", " ER ", text.rstrip())
    (lines_by_tag,) = _WOS_PARSER.parse(_WOS_UNINDENTED.sub("   ", text) + "\nER")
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
    texts = source.records(_WOS_START)
    records = (
        (line, _parse_wos(source, line, text)) for line, text in texts if text.startswith("PT ")
    )
    return reference_batches(source, records, "wos", "Web of Science")
