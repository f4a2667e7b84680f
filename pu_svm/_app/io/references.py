"""References: their fields, what each database and format calls them, and their records.

Every format of references is read into the tags of RIS, and records are written from them.
"""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from pu_svm._app.io import cells

Tags = dict[str, list[str]]  # the values under each tag


@dataclass(frozen=True)
class Field:
    """The names of one field, separated by commas, with the best first."""

    ris: str = ""  # tags in RIS; the first is the one that is written
    medline: str = ""  # tags in the .nbib files of PubMed and ERIC
    wos: str = ""  # tags of Web of Science, in its plain text and as the header of its tables
    ovid: str = ""  # the header of Ovid's workbooks
    bibtex: str = ""
    columns: str = ""  # the header of other tables, as `_spelling` gives it


FIELDS = {
    "title": Field(
        ris="TI, T1, CT, BT, ST", medline="TI, BTI", wos="TI", ovid="TI", bibtex="title",
        columns="article title, document title, item title, primary title, display name",
    ),
    "abstract": Field(
        ris="AB, N2", medline="AB, OAB", wos="AB", ovid="AB", bibtex="abstract",
        columns="abstract note, notes abstract",
    ),
    "keywords": Field(
        ris="KW", medline="MH, OT", wos="DE, ID", ovid="KF, KW, MH",
        bibtex="keywords, author_keywords, keyword",
        columns="author keywords, manual tags, index keywords, keywords plus, mesh terms,"
        " subjects, keywords display name",
    ),
    "authors": Field(
        ris="AU, A1", medline="FAU, AU", wos="AU, AF", ovid="AU", bibtex="author",
        columns="author, author s, author names, contributors, author full names, first authors,"
        " authorships author display name",
    ),
    "year": Field(
        ris="PY, Y1, DA", medline="DP", wos="PY", ovid="YR", bibtex="year, date",
        columns="publication year, pubyear, published year, publication date year,"
        " publication date",
    ),
    "journal": Field(
        ris="T2, JF, JO, JA, J2", medline="JT", wos="SO", ovid="JN, SO",
        bibtex="journal, journaltitle, booktitle",
        columns="source title, publication title, journal book, journal name, journal title,"
        " source title anthology title, primary location source display name, secondary title,"
        " venue, source",
    ),
    "doi": Field(
        ris="DO, DI, L3", medline="LID, AID", wos="DI", ovid="DO", bibtex="doi", columns="item doi",
    ),
    "pmid": Field(
        ris="PM", medline="PMID", wos="PM", bibtex="pmid",
        columns="pubmed id, pubmedid, medline pmid, ids pmid",
    ),
    "type": Field(ris="TY"),
    "url": Field(ris="UR", bibtex="url", columns="link, external url"),
    "volume": Field(
        ris="VL", medline="VI", wos="VL", ovid="VO", bibtex="volume",
        columns="journal volume, biblio volume",
    ),
    "issue": Field(
        ris="IS", medline="IP", wos="IS", ovid="IP", bibtex="number, issue",
        columns="issue number, journal issue, biblio issue, number",
    ),
    "pages": Field(
        ris="SP", medline="PG", wos="BP", ovid="PG", bibtex="pages",
        columns="pagination, start page, page start, first page, biblio first page",
    ),
}  # fmt: skip
TEXT_FIELDS = ("title", "abstract", "keywords")
ID_FIELDS = ("doi", "pmid")
OWN_FIELDS = "ris"  # This column holds the whole record, in the tags of RIS.

_LIST_FIELDS = ("keywords", "authors")
# Tables of other things have these columns too, so they are no sign of references.
_COMMON_NAMES = ("source", "venue", "contributors", "display name")
# Unlike `cells.words_of`, this leaves names such as MeSH and PubMed whole.
_HUMP = re.compile(r"(?<=[a-z]{4})(?=[A-Z][a-z])")
_OWN_ID = re.compile(r"((record|paper|article|study|ref|reference|document) )?id|key|covidence")
_DOI = re.compile(r"10\.\d+/\S*[^\s.,;}]")
_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")
_TAGGED_VALUE = re.compile(
    r"^([A-Z][A-Z0-9])  -(.*(?:\n(?![A-Z][A-Z0-9]  -).*)*+)\n?", re.MULTILINE
)


def names_in(field: str, format: str) -> list[str]:
    """What `format`, an attribute of `Field`, calls a field."""
    return [name for name in getattr(FIELDS[field], format).split(", ") if name]


def _spelling(name: str) -> str:
    """`pageStart`, `Page start` and `page_start` alike give "page start". A tag is in capitals."""
    if len(name) == 2:
        return name if name == "id" else name.upper()
    return cells.words_of(_HUMP.sub(" ", name).lower())


def _column_names(field: str) -> list[str]:
    # Ovid's tags come first, as it uses the tag of Web of Science's issue for the ISSN.
    tags = [*names_in(field, "ovid"), *names_in(field, "wos")]
    return [field, *names_in(field, "columns"), *tags]


_RIS_TAGS = {field: names_in(field, "ris") for field in FIELDS}
_COLUMN_NAMES = {field: _column_names(field) for field in FIELDS}
_FIELD_OF = {name: field for field, names in _COLUMN_NAMES.items() for name in names}
del _FIELD_OF["ID"]  # It holds keywords only in a table of Web of Science's tags.


def field_of(name: str) -> str | None:
    """The field that a column of this name holds, in a table of references."""
    return _FIELD_OF.get(_spelling(name))


def _are_tags(names: Sequence[str]) -> bool:
    """Whether a header is made of two-letter tags, as those of Web of Science and Ovid are."""
    # Ti and Ab, written so, are titanium and albite in a table of rocks.
    return {"TI", "AB"} <= set(names) or {"TI", "SO"} <= {name.upper() for name in names}


@lru_cache(maxsize=16)
def _columns_of_fields(names: tuple[str, ...]) -> dict[str, str]:
    are_tags = _are_tags(names)
    spelt = {_spelling(name): name for name in reversed(names) if are_tags or len(name) > 2}
    columns = {}
    for field, spellings in _COLUMN_NAMES.items():
        found = [spelt[spelling] for spelling in spellings if spelling in spelt]
        if found:
            columns[field] = found[0]
    return columns


def column_for(field: str, names: Iterable[str]) -> str | None:
    """The column, among `names`, that holds one of `FIELDS`."""
    return _columns_of_fields(tuple(names)).get(field)


def are_references(names: Iterable[str]) -> bool:
    """Whether a table with these columns holds papers.

    A table of people may have a title and a year, one of books a title and authors, and one of
    measurements may cite a title and a DOI.
    """
    names = tuple(names)
    columns = _columns_of_fields(names)
    sure = {field for field, name in columns.items() if _spelling(name) not in _COMMON_NAMES}
    has_id = not sure.isdisjoint(ID_FIELDS)
    if "abstract" in columns:
        return "title" in columns or has_id
    n_signs = sum([has_id, "journal" in sure, "authors" in sure])
    is_mostly_fields = 2 * len(columns) >= len(names) and (has_id or "journal" in sure)
    return "title" in columns and (n_signs > 1 or is_mostly_fields)


def doi_in(text: str) -> str:
    """The first DOI in a text or a link, without the punctuation that follows it, or else ""."""
    match = _DOI.search(html.unescape(unquote(text)).replace("\\", ""))
    return match[0] if match else ""


def own_id_column(names: Iterable[str]) -> str | None:
    """The column by which a table of references numbers its own records, if it has one."""
    names = list(names)
    if _are_tags(names) and "ID" in names:
        names.remove("ID")
    return next((name for name in names if _OWN_ID.fullmatch(_spelling(name).lower())), None)


@dataclass(frozen=True)
class Reference:
    """One record in RIS."""

    tags: Tags
    text: str  # all its lines but the last, ER

    def _links(self) -> list[str]:
        return self.tags.get("UR", []) + self.tags.get("L2", [])

    def _pmid(self) -> str:
        """RIS has no tag for it, so each database puts it somewhere else."""
        tags = self.tags
        database = " ".join(tags.get("DB", []) + tags.get("DP", [])).lower()
        candidates = list(tags.get("PM", []))
        if "embase" in database:
            candidates += tags.get("C5", [])
        elif "scopus" in database:
            candidates += tags.get("C2", [])
        elif re.search("pubmed|medline|nlm", database):
            candidates += tags.get("AN", [])
        candidates += _PUBMED_LINK.findall(" ".join(self._links()))
        return next(filter(str.isdecimal, candidates), "")

    def to_row(self) -> dict[str, str]:
        """The text of each of `FIELDS`, and under `OWN_FIELDS` the whole record."""
        tags = self.tags
        row = {}
        for field, own in _RIS_TAGS.items():
            values = next((tags[tag] for tag in own if any(tags.get(tag, ()))), [])
            separator = "; " if field in _LIST_FIELDS else " "
            row[field] = separator.join(filter(None, values))
        year = re.search(r"\d{4}", row["year"])
        row["year"] = year[0] if year else ""
        doi_links = [link for link in self._links() if "doi.org/" in link]
        row["doi"] = doi_in(" ".join([row["doi"], *doi_links]))
        row["pmid"] = self._pmid()
        row["url"] = row["url"].partition(" ")[0]
        last_page = tags["EP"][0] if tags.get("EP") else ""
        if row["pages"] and last_page and "-" not in row["pages"]:
            row["pages"] += f"-{last_page}"
        row[OWN_FIELDS] = self.text
        return row


def one_line(text: str) -> str:
    return " ".join(text.split())


def _to_text(tags: Tags) -> str:
    pairs = ((tag, one_line(value)) for tag, values in tags.items() for value in values)
    return "\n".join(f"{tag}  - {value}" for tag, value in pairs if value)


def translate(own: Tags, format: str, settled: Tags) -> Reference:
    """A record of another format, whose names for the fields are those of `format` in `FIELDS`.

    `settled` has the RIS tags that its reader has filled. What no tag holds goes into a note.
    """
    tags = {"TY": ["JOUR"]}
    left = dict(own)
    for field, ris_tags in _RIS_TAGS.items():
        names = [name for name in names_in(field, format) if any(own.get(name, ()))]
        if field != "keywords":  # Keywords of all kinds are joined. Otherwise the best name wins.
            names = names[:1]
        for name in names:
            tags.setdefault(ris_tags[0], []).extend(one_line(value) for value in own[name])
            left.pop(name, None)
    tags |= settled
    note = "; ".join(f"{name}: {value}" for name, values in left.items() for value in values)
    return Reference(tags, _to_text(tags | {"N1": [*tags.get("N1", ()), note]}))


def _with_gains(own: str, tags: Tags) -> str:
    """A record's own text, with the fields that its row gained when copies were merged into it."""
    stored: Tags = {}
    for tag, value in _TAGGED_VALUE.findall(own):
        stored.setdefault(tag, []).append(one_line(value))
    had = Reference(stored, own).to_row()
    lacking = [ris_tags[0] for field, ris_tags in _RIS_TAGS.items() if not had[field]]
    gains = {tag: tags[tag] for tag in lacking if tag != "TY"}  # A second TY would start a record.
    if len(one_line(tags["AB"][0])) > len(had["abstract"]):
        own = _TAGGED_VALUE.sub(lambda match: "" if match[1] == "AB" else match[0], own).rstrip()
        gains["AB"] = tags["AB"]
    return "\n".join(filter(None, [own, _to_text(gains)]))


def with_other_tags(own: str, other: str) -> str:
    """A record's text, with what another version of it has beyond the tags of `FIELDS`."""
    if not own:
        return other
    had = {(tag, one_line(value)) for tag, value in _TAGGED_VALUE.findall(own)}
    gains: Tags = {}
    for tag, value in _TAGGED_VALUE.findall(other):
        if (tag, one_line(value)) not in had and not any(tag in t for t in _RIS_TAGS.values()):
            gains.setdefault(tag, []).append(value)
    return "\n".join(filter(None, [own, _to_text(gains)]))


def to_ris(row: Mapping[str, str]) -> str:
    """A row of texts as a record: its own tags if it came from one, and else its columns.

    The other columns, such as the rank, go into a note.
    """
    left = {name: text for name, text in row.items() if text}
    own = left.pop(OWN_FIELDS, "")
    tags: Tags = {"TY": ["JOUR"]}
    names = tuple(row)
    for field, ris_tags in _RIS_TAGS.items():
        text = left.pop(column_for(field, names) or field, "")
        if field != "type" or re.fullmatch(r"[A-Z]{3,7}", text):
            tags[ris_tags[0]] = text.split(";") if field in _LIST_FIELDS else [text]
    # A cell that is not one whole record could pass for several.
    if own.startswith("TY  - ") and not re.search(r"[\r\n](TY|ER|PMID)\s*-", own):
        record = _with_gains(own, tags)
    else:
        pmid = tags.pop("PM")
        record = _to_text(tags | {"AN": pmid, "DB": ["PubMed"] if pmid[0] else []})
    note = "; ".join(f"{name.lower()}: {text}" for name, text in left.items())
    return "\n".join(filter(None, [record, _to_text({"N1": [note]}), "ER  - \n\n"]))
