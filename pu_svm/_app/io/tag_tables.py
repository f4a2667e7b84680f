"""Tables of references whose header is two-letter tags, from Ovid and Web of Science.

A tag's meaning depends on the tags beside it, which are renamed when files are lined up. So such a
table first gains columns whose names stand alone.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import pyarrow as pa

from pu_svm._app.io import references
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.references import MORE_KEYWORDS, first_value, names_in

# Ovid's SO is a whole citation, in the style of its database:
#   MEDLINE   Pore Letters. 4(2):11-9, 2019 Mar.
#   Embase    Pore Letters. 4 (2) (pp 11-19), 2019. Date of Publication: March 2019.
#   PsycInfo  Pore Letters. Vol.4(2), 2019, pp. 11-19.
_VOLUME = r"\. (?:Vol\. ?)?"
_IN_CITATION = {
    "journal": re.compile(r"\A(.+?)(?:\. (?:[\d(:]|Vol\.|Conference:)|\.?\Z)", re.DOTALL),
    "year": re.compile(r", (?:[A-Z][a-z]+\.? (?:\d\d?, )?)?([12]\d{3})\b"),
    "volume": re.compile(rf"{_VOLUME}(\d+)(?= ?[(:,]| Suppl)"),
    "issue": re.compile(rf"{_VOLUME}\d+ ?\((?!pp |no pagination)([^()]+)\)"),
    "pages": re.compile(r"(?:\bpp\.? |[\d)]:|\. :)([A-Za-z]?\d[\w-]*)"),
}
_OVID_TAGS = {field: names_in(field, "ovid") for field in _IN_CITATION}
_TAGS_READ = ["DB", "UI", "PM", "SO", *(tag for tags in _OVID_TAGS.values() for tag in tags)]


def _ovid_field(field: str, row: Mapping[str, str]) -> str:
    if field == "pmid":
        # Each database has its own UI. In MEDLINE, PM is a link to PubMed Central.
        tags = ["UI", "PM"] if "medline" in row.get("DB", "").lower() else ["PM"]
        return first_value(field, (row.get(tag, "") for tag in tags))
    own = first_value(field, (row.get(tag, "") for tag in _OVID_TAGS[field]))
    cited = None if own else _IN_CITATION[field].search(row.get("SO", ""))
    return cited[1] if cited else own


def _texts_by_row(rows: Batch, tags: Collection[str]) -> list[dict[str, str]]:
    names = (name for name in rows.columns if name.upper() in tags)
    columns = {name.upper(): rows.text_array(name).to_pylist() for name in names}
    return [{tag: texts[k] for tag, texts in columns.items()} for k in range(len(rows))]


def with_named_fields(rows: Batch) -> Batch:
    """A table of tags, with the fields added that no one tag holds. Any other table is as it was.

    The added columns are the keywords beyond the best tag's, and Ovid's PMID and place in print.
    """
    names = list(rows.columns)
    if not references.are_tags(names):
        return rows
    added = {}
    keywords = references.columns_for("keywords", names)
    more = [name.upper() for name in keywords if references.is_tag(name)][1:]
    if more:
        texts = _texts_by_row(rows, more)
        added[MORE_KEYWORDS] = ["; ".join(filter(None, row.values())) for row in texts]
    lacking = [field for field in ("pmid", *_IN_CITATION) if field not in names]
    if lacking and references.are_ovids_tags(names):
        texts = _texts_by_row(rows, _TAGS_READ)
        added |= {field: [_ovid_field(field, row) for row in texts] for field in lacking}
    columns = {name: pa.array(texts, pa.string()) for name, texts in added.items()}
    return replace(rows, columns=rows.columns | columns) if columns else rows
