"""The fields of a reference, and what each database and format calls them."""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote


@dataclass(frozen=True)
class Field:
    """The names of one field, separated by commas, with the best first."""

    ris: str = ""  # tags in RIS; the first is the one that is written
    medline: str = ""  # tags in the .nbib files of PubMed and ERIC
    wos: str = ""  # tags of Web of Science, in its plain text and as the header of its tables
    ovid: str = ""  # the header of Ovid's workbooks
    bibtex: str = ""
    columns: str = ""  # the header of other tables, in lower case and without punctuation


FIELDS = {
    "title": Field(
        "TI, T1, CT, BT, ST", "TI, BTI", "TI", "TI", "title",
        "article title, document title, item title, primary title, display name",
    ),
    "abstract": Field(
        "AB, N2", "AB, OAB", "AB", "AB", "abstract",
        "abstract note, notes abstract",
    ),
    "keywords": Field(
        "KW", "MH, OT", "DE, ID", "KF, KW, MH", "keywords, author_keywords, keyword",
        "author keywords, manual tags, index keywords, keywords plus, mesh terms, subjects,"
        " keywords display name",
    ),
    "authors": Field(
        "AU, A1", "FAU, AU", "AU, AF", "AU", "author",
        "author, author s, author names, contributors, author full names, first authors,"
        " authorships author display name",
    ),
    "year": Field(
        "PY, Y1, DA", "DP", "PY", "YR", "year, date",
        "publication year, pubyear, published year, publication date year, publication date",
    ),
    "journal": Field(
        "T2, JF, JO, JA, J2", "JT", "SO", "JN, SO", "journal, journaltitle, booktitle",
        "source title, publication title, journal book, journal name, journal title,"
        " source title anthology title, primary location source display name, secondary title,"
        " venue, source",
    ),
    "doi": Field("DO, DI, L3", "LID, AID", "DI", "DO", "doi", "item doi"),
    "pmid": Field("PM", "PMID", "PM", "", "pmid", "pubmed id, pubmedid, medline pmid, ids pmid"),
    "type": Field("TY"),
    "url": Field("UR", "", "", "", "url", "link, external url"),
    "volume": Field("VL", "VI", "VL", "VO", "volume", "journal volume, biblio volume"),
    "issue": Field(
        "IS", "IP", "IS", "IP", "number, issue",
        "issue number, journal issue, biblio issue, number",
    ),
    "pages": Field(
        "SP", "PG", "BP", "PG", "pages",
        "pagination, start page, page start, first page, biblio first page",
    ),
}  # fmt: skip
TEXT_FIELDS = ("title", "abstract", "keywords")
ID_FIELDS = ("doi", "pmid")
_DOI = re.compile(r"10\.\d+/\S*[^\s.,;}]")
OWN_FIELDS = "ris"  # the column that holds the whole record, in the tags of RIS

# Tables of other things have these columns too, so they are no sign of references.
_COMMON_NAMES = ("source", "venue", "contributors", "display name")
_OWN_ID = re.compile(r"((record|paper|article|study|ref|reference|document) )?id|key|covidence")


def names_in(field: str, format: str) -> list[str]:
    """What `format`, an attribute of `Field`, calls a field."""
    return [name for name in getattr(FIELDS[field], format).split(", ") if name]


def _spelling(name: str) -> str:
    """`pageStart`, `Page start` and `page_start` alike give "page start". A tag is in capitals."""
    if len(name) == 2:
        return name if name == "id" else name.upper()
    words = re.sub(r"(?<=[a-z]{4})(?=[A-Z][a-z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W_]+", words))


def _column_names(field: str) -> list[str]:
    # Ovid's tags come first, as it uses the tag of Web of Science's issue for the ISSN.
    tags = [*names_in(field, "ovid"), *names_in(field, "wos")]
    return [field, *names_in(field, "columns"), *tags]


_COLUMN_NAMES = {field: _column_names(field) for field in FIELDS}
_FIELD_OF = {name: field for field, names in _COLUMN_NAMES.items() for name in names}
del _FIELD_OF["ID"]  # it holds keywords only in a table of Web of Science's tags


def field_of(name: str) -> str | None:
    """The field that a column of this name holds, in a table of references."""
    return _FIELD_OF.get(_spelling(name))


def _are_tags(names: Sequence[str]) -> bool:
    """Whether a header is made of two-letter tags, as those of Web of Science and Ovid are."""
    # Ti and Ab, written so, are titanium and albite in a table of rocks.
    return {"TI", "AB"} <= {*names} or {"TI", "SO"} <= {name.upper() for name in names}


@lru_cache(maxsize=16)
def _columns_of_fields(names: tuple[str, ...]) -> dict[str, str]:
    are_tags = _are_tags(names)
    spelt = {_spelling(name): name for name in reversed(names) if are_tags or len(name) > 2}
    found = {field: [*filter(None, map(spelt.get, own))] for field, own in _COLUMN_NAMES.items()}
    return {field: columns[0] for field, columns in found.items() if columns}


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
    n_signs = has_id + ("journal" in sure) + ("authors" in sure)
    is_mostly_fields = 2 * len(columns) >= len(names) and (has_id or "journal" in sure)
    return "title" in columns and (n_signs > 1 or is_mostly_fields)


def doi_in(text: str) -> str:
    """The first DOI in a text or a link, without the punctuation that follows it, or else ""."""
    match = _DOI.search(html.unescape(unquote(text)).replace("\\", ""))
    return match[0] if match else ""


def own_id_column(names: Iterable[str]) -> str | None:
    """The column by which a table of references numbers its own records, if it has one."""
    names = [*names]
    if _are_tags(names) and "ID" in names:
        names.remove("ID")
    return next((name for name in names if _OWN_ID.fullmatch(_spelling(name).lower())), None)
