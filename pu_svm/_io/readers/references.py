"""References: RIS and PubMed's MEDLINE are read into the same columns, and written as RIS."""

import re
from collections.abc import Iterable, Iterator
from string import ascii_uppercase, digits
from typing import Any

import numpy as np
import pyarrow as pa
import rispy

from pu_svm._io.batch import Batch
from pu_svm._io.limits import MAX_LINE_LENGTH
from pu_svm._io.messages import warn
from pu_svm._io.readers.splitting import Line, take_batch
from pu_svm._io.source import Source

Fields = dict[str, list[str]]  # the values of each RIS tag

OWN_FIELDS = "ris"  # the column that holds the whole record
# The tags that can fill each column, the best first. The first is also the one that is written.
COLUMN_TAGS = {
    "title": ("TI", "T1", "CT", "BT", "ST"),
    "abstract": ("AB", "N2"),
    "keywords": ("KW",),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("T2", "JF", "JO", "JA", "J2"),
    "doi": ("DO", "DI"),
    "pmid": ("PM",),
    "type": ("TY",),
    "url": ("UR",),
}
# What databases and reference managers call those columns in their tables.
_OTHER_NAMES = {
    "title": ("article title", "document title", "primary title"),
    "abstract": ("abstract note",),
    "keywords": ("author keywords", "manual tags"),
    "authors": ("author", "author/s", "author names"),
    "year": ("publication year", "pubyear"),
    "journal": ("source title", "publication title", "journal/book"),
    "pmid": ("pubmed id", "pubmedid", "medline pmid"),
}
_LISTS = ("keywords", "authors")
_RIS_TAGS = {a + b: a + b for a in ascii_uppercase for b in ascii_uppercase + digits}
_MEDLINE_TO_RIS = {
    **{"TI": "TI", "BTI": "BT", "TT": "TT", "AB": "AB", "OAB": "N2", "MH": "KW", "OT": "KW"},
    **{"FAU": "AU", "CN": "AU", "FED": "A2", "AD": "AD", "JT": "T2", "TA": "J2", "DP": "DA"},
    **{"VI": "VL", "IP": "IS", "PG": "SP", "IS": "SN", "ISBN": "SN", "LA": "LA", "PB": "PB"},
    **{"PL": "CY", "PT": "M3", "PMID": "AN", "PMC": "C2"},
}
# Exports get joined, even those of both formats, and one that ends in ER with no line break.
_START = re.compile(r"(ER {1,2}- *)?(TY {1,2}-|PMID-)")
_RIS_TAG = re.compile(r"^([A-Z][A-Z0-9]) {1,2}-(?:[ \t]|$)", re.MULTILINE)
# Text that only looks like a record's end, such as "ER - positive" within an abstract.
_WRAPPED_ER = re.compile(r"^ER( ?- *[^\W\d_]|  -[^ \t\n])", re.MULTILINE)
_MEDLINE_FIELD = re.compile(r"^([A-Z]{2,4}) *- ?(.*(?:\n +\S.*)*)", re.MULTILINE)
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")


def column_for(field: str, names: Iterable[str]) -> str | None:
    """The column of a table that holds a field of `COLUMN_TAGS`."""
    spelled = {name.lower().replace("_", " "): name for name in names}
    return next(filter(None, map(spelled.get, (field, *_OTHER_NAMES.get(field, ())))), None)


def _split_records(source: Source) -> Iterator[Line]:
    """The first line and the text of each record."""
    first, size = 0, 0
    lines: list[str] = []
    for number, line in source.lines():
        if start := _START.match(line):
            if first:
                yield first, "".join(lines) + line[: start.start(2)]
            first, size, lines, line = number, 0, [], line[start.start(2) :]
        if (size := size + len(line)) > MAX_LINE_LENGTH:
            limit = MAX_LINE_LENGTH >> 20
            raise source.error(f"a record is longer than the limit of {limit} MiB", first or 1)
        lines.append(line)
    if not first:
        raise source.error("holds no references: no line starts with 'TY  -' or 'PMID-'")
    yield first, "".join(lines)


def _parse_ris(source: Source, line: int, text: str) -> tuple[Fields, str]:
    text = _WRAPPED_ER.sub(r" \g<0>", text)
    text, end, after = _RIS_TAG.sub(r"\1  - ", text).partition("\nER  - ")
    if not end:
        warn(f"{source.name}, line {line}: the record has no ER line, so it may be cut short")
    if _RIS_TAG.search(after.replace("ER  - ", "")):
        raise source.error("the record after this one does not start with a TY line", line)
    text = text.rstrip("\n")
    # With every tag a list under its own name, rispy drops no repeated field.
    (fields,) = rispy.loads(
        f"{text}\nER  - \n",
        mapping=_RIS_TAGS,
        list_tags=_RIS_TAGS,
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )
    return fields | {"TY": [text.partition("\n")[0][5:].strip()]}, text


def _parse_medline(text: str) -> tuple[Fields, str]:
    """The record in RIS's terms. Fields that RIS has no tag for go into one note."""
    pairs = [(tag, " ".join(value.split())) for tag, value in _MEDLINE_FIELD.findall(text)]
    tags = {tag for tag, _ in pairs}
    fields: Fields = {"TY": ["CHAP" if "BTI" in tags else "JOUR"], "DB": ["PubMed"]}
    others = []
    for tag, value in pairs:
        if tag in _MEDLINE_TO_RIS:
            fields.setdefault(_MEDLINE_TO_RIS[tag], []).append(value)
        elif tag == "AU" and "FAU" not in tags:
            fields.setdefault("AU", []).append(value)
        elif tag in ("LID", "AID") and value.endswith(" [doi]"):
            fields["DO"] = [value.removesuffix(" [doi]")]
        elif tag != "AU":
            others.append(f"{tag}: {value}")
    fields["PY"] = [date[:4] for date in fields.get("DA", ())]
    fields["UR"] = [f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/" for pmid in fields.get("AN", ())]
    return fields, _to_text(fields | {"N1": ["; ".join(others)]})


def _to_text(fields: Fields) -> str:
    pairs = ((tag, " ".join(value.split())) for tag, values in fields.items() for value in values)
    return "\n".join(f"{tag}  - {value}" for tag, value in pairs if value)


def _find_pmid(fields: Fields) -> str:
    """RIS has no tag for it, so each database puts it somewhere else."""
    database = " ".join(fields.get("DB", []) + fields.get("DP", [])).lower()
    tag = "C5" if "embase" in database else "C2" if "scopus" in database else "PM"
    tag = "AN" if tag == "PM" and re.search("pubmed|medline|nlm", database) else tag
    linked = _PUBMED_LINK.findall(" ".join(fields.get("UR", []) + fields.get("L2", [])))
    return next(filter(str.isdecimal, fields.get("PM", []) + fields.get(tag, []) + linked), "")


def _to_row(fields: Fields, text: str) -> dict[str, str]:
    row = {}
    for name, tags in COLUMN_TAGS.items():
        values = next((fields[tag] for tag in tags if any(fields.get(tag, ()))), [])
        row[name] = ("; " if name in _LISTS else " ").join(filter(None, values))
    links = [link for link in fields.get("UR", []) + fields.get("L2", []) if "doi.org/" in link]
    doi, year = _DOI.search(" ".join([row["doi"], *links])), re.search(r"\d{4}", row["year"])
    return row | {
        "year": year[0] if year else "",
        "doi": doi[0] if doi else "",
        "pmid": _find_pmid(fields),
        "url": row["url"].partition(" ")[0],
        OWN_FIELDS: text,
    }


def read_references(source: Source, format: str) -> Iterator[Batch]:
    records = _split_records(source)
    layout, first_row = f"{format.upper()}, one reference a row", 1
    while batch := take_batch(records):
        parsed = (
            _parse_ris(source, line, text) if text.startswith("TY") else _parse_medline(text)
            for line, text in batch
        )
        table = pa.RecordBatch.from_pylist([_to_row(*record) for record in parsed])
        columns = dict(zip(table.schema.names, table.columns, strict=True))
        row, lines = first_row + np.arange(len(batch)), np.array([line for line, _ in batch])
        yield Batch(source.name, row, columns, None, lines, layout, format)
        first_row += len(batch)


def to_ris(row: dict[str, Any]) -> str:
    """A row of texts as a record: its own fields if it came from one, and else its columns.

    The other columns, such as the rank, go into a note.
    """
    cells = {name.lower(): text for name, text in row.items() if text}
    own = cells.pop(OWN_FIELDS, "")
    fields: Fields = {"TY": ["JOUR"]}
    for name, tags in COLUMN_TAGS.items():
        text = cells.pop(column_for(name, cells) or name, "")
        if name != "type" or re.fullmatch(r"[A-Z]{3,7}", text):
            fields[tags[0]] = text.split(";") if name in _LISTS else [text]
    if (pmid := fields.pop("PM"))[0]:
        fields |= {"AN": pmid, "DB": ["PubMed"]}
    # A cell that is not one whole record could pass for several.
    is_record = own.startswith("TY  - ") and not re.search(r"[\r\n](TY|ER) {1,2}-", own)
    note = _to_text({"N1": ["; ".join(f"{name}: {text}" for name, text in cells.items())]})
    return "\n".join(filter(None, [own if is_record else _to_text(fields), note, "ER  - \n\n"]))
