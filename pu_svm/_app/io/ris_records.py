"""References in the tags of RIS. Every format of references is read into them, and they give the
columns of a batch and the records that are written."""

import re
from collections.abc import Iterable, Iterator, Mapping
from string import ascii_uppercase, digits

from pu_svm._app.io.batch import Batch, text_batches
from pu_svm._app.io.references import FIELDS, OWN_FIELDS, column_for, doi_in, names_in
from pu_svm._base.source import Source

Tags = dict[str, list[str]]  # the values under each tag
ParsedReference = tuple[Tags, str]  # its tags, and its text without the last line, ER

_RIS_TAGS = {field: names_in(field, "ris") for field in FIELDS}
_LISTS = ("keywords", "authors")
_TAGGED_VALUE = re.compile(
    r"^([A-Z][A-Z0-9])  -(.*(?:\n(?![A-Z][A-Z0-9]  -).*)*+)\n?", re.MULTILINE
)
# With every tag a list under its own name, rispy drops no repeated field.
ALL_TAGS = {a + b: a + b for a in ascii_uppercase for b in ascii_uppercase + digits}
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")


def _to_text(tags: Tags) -> str:
    pairs = ((tag, " ".join(value.split())) for tag, values in tags.items() for value in values)
    return "\n".join(f"{tag}  - {value}" for tag, value in pairs if value)


def translate(own: Tags, format: str, settled: Tags) -> ParsedReference:
    """A record of another format, whose names for the fields are those of `format` in `FIELDS`.

    `settled` has the RIS tags that its reader has filled. What no tag holds goes into a note.
    """
    tags, left = {"TY": ["JOUR"]}, dict(own)
    for field, (tag, *_) in _RIS_TAGS.items():
        names = [name for name in names_in(field, format) if any(own.get(name, ()))]
        for name in names if field == "keywords" else names[:1]:
            tags.setdefault(tag, []).extend(" ".join(value.split()) for value in own[name])
            left.pop(name, None)
    tags |= settled
    note = "; ".join(f"{name}: {value}" for name, values in left.items() for value in values)
    return tags, _to_text(tags | {"N1": [*tags.get("N1", ()), note]})


def _find_pmid(tags: Tags) -> str:
    """RIS has no tag for it, so each database puts it somewhere else."""
    database = " ".join(tags.get("DB", []) + tags.get("DP", [])).lower()
    tag = "C5" if "embase" in database else "C2" if "scopus" in database else "PM"
    tag = "AN" if tag == "PM" and re.search("pubmed|medline|nlm", database) else tag
    linked = _PUBMED_LINK.findall(" ".join(tags.get("UR", []) + tags.get("L2", [])))
    return next(filter(str.isdecimal, tags.get("PM", []) + tags.get(tag, []) + linked), "")


def _to_row(tags: Tags, text: str) -> dict[str, str]:
    row = {}
    for field, own in _RIS_TAGS.items():
        values = next((tags[tag] for tag in own if any(tags.get(tag, ()))), [])
        row[field] = ("; " if field in _LISTS else " ").join(filter(None, values))
    links = [link for link in tags.get("UR", []) + tags.get("L2", []) if "doi.org/" in link]
    doi, year = doi_in(" ".join([row["doi"], *links])), re.search(r"\d{4}", row["year"])
    last_page = tags.get("EP", [])[:1] if row["pages"] and "-" not in row["pages"] else []
    return row | {
        "year": year[0] if year else "",
        "doi": doi,
        "pmid": _find_pmid(tags),
        "url": row["url"].partition(" ")[0],
        "pages": "-".join(filter(None, [row["pages"], *last_page])),
        OWN_FIELDS: text,
    }


def to_batches(
    source: Source, records: Iterable[tuple[int, ParsedReference]], format: str, title: str
) -> Iterator[Batch]:
    """`records` come with the number of their first line. `title` is the format's name in words."""
    rows = ((line, [*_to_row(*record).values()]) for line, record in records)
    names, layout = [*FIELDS, OWN_FIELDS], f"{title}, one reference a row"
    batches = text_batches(source, rows, names, layout, format)
    if (first := next(batches, None)) is None:
        raise source.error(f"holds no references in the format {title}")
    yield first
    yield from batches


def _with_gains(own: str, tags: Tags) -> str:
    """A record's own text, with the fields that its row gained when copies were merged into it."""
    stored: Tags = {}
    for tag, value in _TAGGED_VALUE.findall(own):
        stored.setdefault(tag, []).append(" ".join(value.split()))
    had = _to_row(stored, own)
    lacking = [own_tags[0] for field, own_tags in _RIS_TAGS.items() if not had[field]]
    gains = {tag: tags[tag] for tag in lacking if tag != "TY"}  # a second TY would start a record
    if len(" ".join(tags["AB"][0].split())) > len(had["abstract"]):
        own = _TAGGED_VALUE.sub(lambda match: "" if match[1] == "AB" else match[0], own).rstrip()
        gains["AB"] = tags["AB"]
    return "\n".join(filter(None, [own, _to_text(gains)]))


def to_ris(row: Mapping[str, str]) -> str:
    """A row of texts as a record: its own tags if it came from one, and else its columns.

    The other columns, such as the rank, go into a note.
    """
    cells = {name: text for name, text in row.items() if text}
    own = cells.pop(OWN_FIELDS, "")
    tags: Tags = {"TY": ["JOUR"]}
    names = tuple(row)
    for field, (tag, *_) in _RIS_TAGS.items():
        text = cells.pop(column_for(field, names) or field, "")
        if field != "type" or re.fullmatch(r"[A-Z]{3,7}", text):
            tags[tag] = text.split(";") if field in _LISTS else [text]
    # A cell that is not one whole record could pass for several.
    if own.startswith("TY  - ") and not re.search(r"[\r\n](TY|ER|PMID)\s*-", own):
        record = _with_gains(own, tags)
    else:
        pmid = tags.pop("PM")
        record = _to_text(tags | {"AN": pmid, "DB": ["PubMed"] if pmid[0] else []})
    note = _to_text({"N1": ["; ".join(f"{name.lower()}: {text}" for name, text in cells.items())]})
    return "\n".join(filter(None, [record, note, "ER  - \n\n"]))
