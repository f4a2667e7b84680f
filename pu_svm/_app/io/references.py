"""References: their fields, what each database and format calls them, and their records.

Every format of references is read into the tags of RIS, and records are written from them.
"""

import html
import re
from collections.abc import Callable, Collection, Iterable, Mapping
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
    endnote: str = ""  # tags in the .enw files of EndNote and Rayyan
    columns: str = ""  # the header of other tables, as `_spelling` gives it


FIELDS = {
    "title": Field(
        ris="TI, T1, CT, BT, ST", medline="TI, BTI", wos="TI", ovid="TI", bibtex="title",
        endnote="%T",
        columns="article title, document title, item title, primary title, display name",
    ),
    "abstract": Field(
        ris="AB, N2", medline="AB, OAB", wos="AB", ovid="AB", bibtex="abstract", endnote="%X",
        columns="abstract note, notes abstract, abstract text",
    ),
    "keywords": Field(
        ris="KW", medline="MH, OT", wos="DE, ID", ovid="KF, KW, MH",
        bibtex="keywords, author_keywords, keyword", endnote="%K",
        columns="author keywords, manual tags, index keywords, keywords plus, mesh terms,"
        " subjects, keywords display name, automatic tags, ieee terms, inspec controlled terms,"
        " inspec non controlled terms, subject terms, identifier keywords,"
        " emtree medical index terms major focus, emtree medical index terms,"
        " emtree drug index terms major focus, emtree drug index terms",
    ),
    "authors": Field(
        ris="AU, A1", medline="FAU, AU", wos="AU, AF", ovid="AU", bibtex="author", endnote="%A",
        columns="author, author s, author names, contributors, author full names, first authors,"
        " authorships author display name",
    ),
    "year": Field(
        ris="PY, Y1, DA", medline="DP", wos="PY", ovid="YR, DP", bibtex="year, date",
        endnote="%D",
        columns="publication year, pubyear, published year, year of publication,"
        " publication date, date of publication, date published, pubdate",
    ),
    "journal": Field(
        ris="T2, JF, JO, JA, J2", medline="JT", wos="SO", ovid="JN, NJ",
        bibtex="journal, journaltitle, booktitle", endnote="%J, %B",
        columns="source title, publication title, journal book, journal name, journal title,"
        " source title anthology title, primary location source display name, secondary title,"
        " venue, source",
    ),
    "doi": Field(
        ris="DO, DI, L3", medline="LID, AID", wos="DI", ovid="DO", bibtex="doi", endnote="%R",
        columns="item doi, digital object identifier",
    ),
    "pmid": Field(
        ris="PM", medline="PMID", wos="PM", bibtex="pmid",
        columns="pubmed id, pubmedid, pub med id, medline pmid, ids pmid",
    ),
    "type": Field(ris="TY"),
    "url": Field(
        ris="UR", bibtex="url", endnote="%U",
        columns="link, external url, plink, pdf link, embase link",
    ),
    "volume": Field(
        ris="VL", medline="VI", wos="VL", ovid="VI", bibtex="volume", endnote="%V",
        columns="journal volume, biblio volume",
    ),
    "issue": Field(
        ris="IS", medline="IP", wos="IS", ovid="IP", bibtex="number, issue", endnote="%N",
        columns="issue number, journal issue, biblio issue, number",
    ),
    "pages": Field(
        ris="SP", medline="PG", wos="BP", ovid="PG", bibtex="pages", endnote="%P",
        columns="pagination, start page, page start, first page, biblio first page",
    ),
}  # fmt: skip
TEXT_FIELDS = ("title", "abstract", "keywords")
ID_FIELDS = ("doi", "pmid")
OWN_FIELDS = "ris"  # This column holds the whole record, in the tags of RIS.

MORE_KEYWORDS = "more_keywords"  # A table whose header is tags gains this column.

_LIST_FIELDS = ("keywords", "authors")
_LAST_PAGE = "last page"  # It is no field of its own, but completes the pages.
# Tables of other things have these columns too, so they are no sign of references.
_COMMON_NAMES = ("source", "venue", "contributors", "display name")
# Unlike `cells.words_of`, this leaves names such as MeSH and PubMed whole.
_HUMP = re.compile(r"(?<=[a-z]{4})(?=[A-Z][a-z])")
_OWN_ID = re.compile(r"((record|paper|article|study|ref|reference|document) )?id|key|covidence")
_DOI = re.compile(r"10\.\d+/\S*[^\s.,;}]")
# A spreadsheet may have grouped a PMID's digits, or rounded it to 3.1E+07, which tells nothing.
_PMID = re.compile(r"(?<![-+\d.])(?<!PMC)[1-9]\d*+(?:[,.\s]\d{3}\b)*+(?![.\d]*[eE]\+)")
_ISSN = re.compile(r"\d{4}-\d{3}[\dX]")
# In Ovid's links, D names a segment of a database. In those of MEDLINE, AN is the PMID.
_LINK_WITH_PMID = re.compile(
    r"(?:pubmed\.ncbi\.nlm\.nih\.gov/|ncbi\.nlm\.nih\.gov/pubmed/"
    r"|&D=(?:med|mes|prem)\w*(?:&NEWS=\w)?&AN=)(\d+)"
)
# Ovid puts a blank line between the items of a list, and OpenAlex a bar.
_BETWEEN_ITEMS = re.compile(r"[;|]|\n\s*\n")
_TAGGED_VALUE = re.compile(
    r"^([A-Z][A-Z0-9])  -(.*(?:\n(?![A-Z][A-Z0-9]  -).*)*+)\n?", re.MULTILINE
)


def names_in(field: str, format: str) -> list[str]:
    """What `format`, an attribute of `Field`, calls a field."""
    return [name for name in getattr(FIELDS[field], format).split(", ") if name]


def is_tag(name: str) -> bool:
    return len(name) == 2


def _spelling(name: str) -> str:
    """`pageStart`, `Page start` and `page_start` alike give "page start". A tag is in capitals."""
    if is_tag(name):
        return name if name == "id" else name.upper()
    return cells.words_of(_HUMP.sub(" ", name).lower())


def _column_names(field: str) -> list[str]:
    # Ovid's tags come first, as it uses the tag of Web of Science's issue for the ISSN.
    tags = [*names_in(field, "ovid"), *names_in(field, "wos")]
    return list(dict.fromkeys([field, *names_in(field, "columns"), *tags]))


_RIS_TAGS = {field: names_in(field, "ris") for field in FIELDS}
_COLUMN_NAMES = {field: _column_names(field) for field in FIELDS}
_COLUMN_NAMES["keywords"].append(_spelling(MORE_KEYWORDS))
_COLUMN_NAMES[_LAST_PAGE] = [_LAST_PAGE, "end page", "page end", "biblio last page", "EP"]
_FIELD_OF = {name: field for field, names in _COLUMN_NAMES.items() for name in names}
del _FIELD_OF["ID"]  # It holds keywords only in a table of tags.


def field_of(name: str) -> str | None:
    """The field that a column of this name holds, in a table of references."""
    return _FIELD_OF.get(_spelling(name))


def are_ovids_tags(names: Collection[str]) -> bool:
    tags = {name.upper() for name in names}
    own = tags & {"ORN", "VN", "UI"}
    return "TI" in tags and bool(own) and len(own | tags & {"DB", "AU", "SO", "AB"}) > 1


def are_tags(names: Collection[str]) -> bool:
    """Whether a header is made of two-letter tags, as those of Web of Science and Ovid are."""
    # Ti and Ab, written so, are titanium and albite in a table of rocks.
    has_source = {"TI", "SO"} <= {name.upper() for name in names}
    return has_source or {"TI", "AB"} <= set(names) or are_ovids_tags(names)


@lru_cache(maxsize=16)
def _columns_of_fields(names: tuple[str, ...]) -> dict[str, list[str]]:
    has_tags = are_tags(names)
    spelt: dict[str, list[str]] = {}
    for name in names:
        # EP is left over when the other tags have taken the names of another file's columns.
        if has_tags or len(name) > 2 or name == "EP":
            spelt.setdefault(_spelling(name), []).append(name)
    columns = {}
    for field, spellings in _COLUMN_NAMES.items():
        found = [name for spelling in spellings for name in spelt.get(spelling, ())]
        if MORE_KEYWORDS in found:  # It repeats all the tags but the best.
            repeated = [name for name in found if is_tag(name)][1:]
            found = [name for name in found if name not in repeated]
        if found:
            columns[field] = found
    return columns


def columns_for(field: str, names: Iterable[str]) -> list[str]:
    """The columns, among `names`, that hold one of `FIELDS`, with the best first."""
    return list(_columns_of_fields(tuple(names)).get(field, ()))


def column_for(field: str, names: Iterable[str]) -> str | None:
    """The best of `columns_for`, by which files are lined up. Its cells may be blank."""
    return next(iter(columns_for(field, names)), None)


def columns_of_fields(names: Iterable[str]) -> list[str]:
    """Those of `names` that hold any part of a reference."""
    return [name for own in _columns_of_fields(tuple(names)).values() for name in own]


def are_references(names: Iterable[str]) -> bool:
    """Whether a table with these columns holds papers.

    A table of people may have a title and a year, one of books a title and authors, and one of
    measurements may cite a title and a DOI.
    """
    names = tuple(names)
    columns = {field: own[0] for field, own in _columns_of_fields(names).items() if field in FIELDS}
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


def first_match(pattern: str | re.Pattern[str], text: str) -> str:
    match = re.search(pattern, text)
    return match[0] if match else ""


_VALUE_IN: dict[str, Callable[[str], str]] = {
    "year": lambda text: first_match(r"\d{4}", text),
    "doi": doi_in,
    "pmid": lambda text: re.sub(r"\D", "", first_match(_PMID, text)),
    # Ovid's IS is an ISSN and its EP a date, and the Source of Scopus is its own name.
    "issue": lambda text: "" if _ISSN.match(text) else text,
    _LAST_PAGE: lambda text: "" if re.match(r"\d{8}", text) else text,
    "journal": lambda text: "" if text == "Scopus" else text,
}


def first_value(field: str, texts: Iterable[str]) -> str:
    """A field's value, from the first of its columns or tags that has one, or else "".

    A word such as "NA" gives way to any other value.
    """
    values = filter(None, map(_VALUE_IN.get(field, str), texts))
    return min(values, key=cells.is_missing, default="")


def filled_column(field: str, row: Mapping[str, str]) -> str | None:
    """The best column in which a row has a value for the field."""
    return next((name for name in columns_for(field, row) if first_value(field, [row[name]])), None)


def _page_range(pages: str, last_page: str) -> str:
    return f"{pages}-{last_page}" if pages and last_page and "-" not in pages else pages


def own_id_column(names: Iterable[str]) -> str | None:
    """The column by which a table of references numbers its own records, if it has one."""
    names = list(names)
    if are_tags(names) and "ID" in names:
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
        links = " ".join(self._links())
        database = " ".join(tags.get("DB", []) + tags.get("DP", [])).lower()
        numbers = []
        if "embase" in database or "embase.com" in links:  # Its DB may say only "Medline".
            numbers = tags.get("C5", [])
        elif "scopus" in database:
            numbers = tags.get("C2", [])
        elif re.search("pubmed|medline|nlm", database):
            numbers = tags.get("AN", []) + (tags.get("ID", []) if "ovid" in database else [])
        of_cochrane = [text for text in tags.get("C3", []) if text.startswith("PUBMED")]
        candidates = [*tags.get("PM", []), *filter(str.isdecimal, numbers), *of_cochrane]
        return first_value("pmid", candidates + _LINK_WITH_PMID.findall(links))

    def to_row(self) -> dict[str, str]:
        """The text of each of `FIELDS`, and under `OWN_FIELDS` the whole record."""
        tags = self.tags
        row = {}
        for field, own in _RIS_TAGS.items():
            separator = "; " if field in _LIST_FIELDS else " "
            texts = [separator.join(filter(None, tags[tag])) for tag in own if tag in tags]
            if field == "doi":
                texts += [link for link in self._links() if "doi.org/" in link]
            row[field] = first_value(field, texts)
        row["pmid"] = self._pmid()
        row["url"] = row["url"].partition(" ")[0]
        row["pages"] = _page_range(row["pages"], first_value(_LAST_PAGE, tags.get("EP", ())))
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


def _items_in(text: str) -> list[str]:
    """The items of a cell that lists authors or keywords."""
    return list(filter(None, map(one_line, _BETWEEN_ITEMS.split(text))))


def _ends_in_initials(name: str) -> bool:
    surname, _, initials = name.rpartition(" ")
    return initials.isupper() and surname != surname.upper()


def _authors_in(text: str) -> list[str]:
    """Rayyan writes "Ash, A. and Birch, B.", and PubMed and Embase "Ash A, Birch B"."""
    authors = []
    for item in _items_in(text):
        by_and, by_comma = item.split(" and "), item.split(", ")
        if len(by_and) > 1 and all("," in name for name in by_and[:2]):
            authors += by_and
        elif all(map(_ends_in_initials, by_comma[:2])):
            authors += by_comma
        else:
            authors.append(item)
    return authors


def _keywords_in(columns: Mapping[str, str]) -> list[str]:
    """Embase puts commas between its terms. Elsewhere a term may hold one, as MeSH's do."""
    texts = (
        text.replace(", ", ";") if name.lower().startswith("emtree") else text
        for name, text in columns.items()
    )
    return list(dict.fromkeys(_items_in(";".join(texts))))


def _tags_of_row(row: Mapping[str, str]) -> tuple[Tags, set[str]]:
    """A row's fields under the tags of RIS, and the columns that those make needless."""
    values = {}
    used: set[str] = set()
    columns = _columns_of_fields(tuple(row))
    for field in _COLUMN_NAMES:
        names = columns.get(field, [])
        values[field] = first_value(field, (row[name] for name in names))
        if values[field]:
            used.update(names)
    values["pages"] = _page_range(values["pages"], values[_LAST_PAGE])
    if not re.fullmatch(r"[A-Z]{3,7}", values["type"]):
        values["type"] = "JOUR"
    keywords = _keywords_in({name: row[name] for name in columns.get("keywords", ())})
    tags = {"TY": [values["type"]]} | {own[0]: [values[field]] for field, own in _RIS_TAGS.items()}
    return tags | {"AU": _authors_in(values["authors"]), "KW": keywords}, used


def to_ris(row: Mapping[str, str]) -> str:
    """A row of texts as a record: its own tags if it came from one, and else its columns.

    The other columns, such as the rank, go into a note.
    """
    tags, used = _tags_of_row(row)
    left = {name: text for name, text in row.items() if text and name not in used}
    own = left.pop(OWN_FIELDS, "")
    # A cell that is not one whole record could pass for several.
    if own.startswith("TY  - ") and not re.search(r"[\r\n](TY|ER|PMID)\s*-", own):
        record = _with_gains(own, tags)
    else:
        pmid = tags.pop("PM")
        record = _to_text(tags | {"AN": pmid, "DB": ["PubMed"] if pmid[0] else []})
    note = "; ".join(f"{name.lower()}: {text}" for name, text in left.items())
    return "\n".join(filter(None, [record, _to_text({"N1": [note]}), "ER  - \n\n"]))
