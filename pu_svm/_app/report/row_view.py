"""Rows laid out for reading: one with its sections and highlights, or two side by side."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import quote

import pyarrow as pa

from pu_svm._app.features.reasons import Reason
from pu_svm._app.io import columns
from pu_svm._app.io.cells import fold, words_of
from pu_svm._app.io.references import FIELDS, are_references, column_for, doi_in, filled_column
from pu_svm._app.report.highlights import MODEL_ONLY, Highlights, Piece, highlight

N_REASONS = 8  # Ask the model for this many reasons. The weak ones are then dropped.
_MOST_COLUMN_REASONS = 4  # With more, half of a table's fields would be highlighted.
_LEAST_SHARE_OF_EFFECT = 0.15  # A reason is shown if it has this share of the strongest's effect.
_TITLE_NAMES = {"title", "subject", "headline"}
# A protein's or a gene's name is in the first of these columns that there is.
_SEQUENCE_TITLE_NAMES = ("protein names", "protein name", "description", "name", "entry name")
_RESIDUES = re.compile(r"[A-Z*.-]{30,}")
_LONGEST_TITLE = 400  # A title has at most this many characters.
_LONGEST_FIELD = 160  # A cell with more characters is shown as a passage.
_MOST_FIELDS = 40  # Later fields are folded away.
_MOST_VALUES_IN_CELL = 8  # A longer vector is shown as its length.
_CITATION = ("authors", "year", "journal")
_SECOND = "duplicate_"  # In a pair of records, the names of the second's columns start so.
_NOT_CELLS = ("file", "row", "rule")  # With that prefix, these are the review's own columns.

# The words that the headings of structured abstracts are made of.
_HEADING_WORD = (
    "(?i:aims?|analysis|approach|background|conclusions?|context|data|design|discussion|extraction"
    "|findings|funding|hypothesis|implications|importance|interpretation|interventions?"
    "|introduction|key|limitations?|main|materials?|measure(?:ment)?s?|method(?:s|ology)?"
    "|objectives?|outcomes?|participants|patients|purpose|rationale|registration|relevance"
    "|research|results?|selection|settings?|significance|sources|study|subjects|summary|synthesis"
    "|trial)"
)
_HEADING = re.compile(
    r"(?:^|(?<=[.?!)\]] )|(?<=[a-z)]\.))(?=[A-Z])"  # at the start of a line or a sentence
    r"(?:(?P<capitals>[A-Z][A-Z,/&' ]{5,60}) ?:"  # anything in capitals, before a colon
    rf"|(?P<words>{_HEADING_WORD}(?:(?:,? (?i:and) |,? | ?[/&] ?){_HEADING_WORD}){{0,5}}+)"
    r"(?: ?:|(?:\. | ?[-\u2013\u2014] ?|\s)(?=[A-Z][a-z]|A )))\s*",  # or before a new sentence
    re.MULTILINE,
)
_LEAST_SECTIONS = 2


class Section(NamedTuple):
    heading: str
    pieces: list[Piece]


def split_sections(text: str) -> list[tuple[str, str]]:
    """The heading and the text of each section. A plain text is one section with no heading."""
    headings = list(_HEADING.finditer(text))
    if len(headings) < _LEAST_SECTIONS:
        return [("", text)] if text else []
    opening = text[: headings[0].start()].strip()
    sections = [("", opening)] if opening else []
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    for heading, end in zip(headings, ends, strict=True):
        name = heading["capitals"] or heading["words"]
        sections.append((name.strip(), text[heading.end() : end].strip()))
    return sections


class ShownField(NamedTuple):
    name: str
    value: str
    is_reason: bool


class Hyperlink(NamedTuple):
    text: str
    address: str


def doi_link(cell: str) -> Hyperlink | None:
    """A link to the DOI in a cell. The host is fixed, and the cell gives only the escaped path."""
    doi = doi_in(cell)
    return Hyperlink(doi, f"https://doi.org/{quote(doi)}") if doi else None


def _strongest(reasons: Sequence[Reason]) -> list[Reason]:
    """The reasons that are worth a reader's attention. They must come strongest first."""
    strong = [r for r in reasons if r.effect >= _LEAST_SHARE_OF_EFFECT * reasons[0].effect]
    surplus = [r for r in strong if not r.is_word][_MOST_COLUMN_REASONS:]
    return [reason for reason in strong if reason not in surplus]


def _columns_for(fields: Iterable[str], names: Collection[str]) -> list[str]:
    """The columns that hold these fields of a reference, as far as there are any."""
    found = (column_for(field, names) for field in fields)
    return [name for name in found if name]


def _is_sequence(name: str, cell: str) -> bool:
    return fold(name) == "sequence" or _RESIDUES.fullmatch(cell) is not None


def _sequence_title_column(cells: Mapping[str, str]) -> str | None:
    """The column that names a row's sequence, if it has one."""
    if not any(_is_sequence(name, cell) for name, cell in cells.items()):
        return None
    filled = {words_of(name): name for name, cell in cells.items() if cell}
    return next((filled[name] for name in _SEQUENCE_TITLE_NAMES if name in filled), None)


def _title_column(cells: Mapping[str, str], texts: Collection[str]) -> str | None:
    """The text column that is named like a title, a sequence's name, or the first of several."""
    named = [name for name in cells if _TITLE_NAMES & set(words_of(name).split())]
    in_order = [name for name in cells if name in texts]
    choices = [name for name in named if name in texts or (texts and fold(name) == "title")]
    sequence_title = _sequence_title_column(cells)
    if sequence_title:
        choices.append(sequence_title)
    if len(in_order) > 1:
        choices.append(in_order[0])
    return choices[0] if choices and 0 < len(cells[choices[0]]) <= _LONGEST_TITLE else None


@dataclass(frozen=True)
class RowView:
    file: str
    row: int
    id: str
    title: list[Piece]
    citation: list[str]  # a reference's authors, year and journal
    doi: Hyperlink | None
    passages: dict[str, list[Section]]
    fields: list[ShownField]
    more_fields: list[ShownField]
    why: list[str]

    @classmethod
    def of(
        cls,
        file: str,
        row: int,
        row_id: str,
        cells: Mapping[str, str],
        texts: Collection[str],
        reasons: Sequence[Reason],
        highlights: Highlights = MODEL_ONLY,
    ) -> Self:
        """`texts` names those of the `cells` that are text."""
        reasons = _strongest(reasons)
        words = [reason.value or "" for reason in reasons if reason.is_word]
        raising = {reason.column for reason in reasons}
        cells = {
            name: "\n".join(" ".join(line.split()) for line in cell.splitlines())
            for name, cell in cells.items()
        }

        def pieces(name: str, text: str) -> list[Piece]:
            return highlight(text, words if name in texts else [], highlights)

        title = _title_column(cells, texts)
        doi_column = filled_column("doi", cells)
        doi = doi_link(cells[doi_column] if doi_column else row_id)
        is_reference = bool(title) and are_references(cells)
        filled = (filled_column(field, cells) for field in _CITATION)
        cited = [name for name in filled if name and is_reference]
        shown_apart = {title, *cited, doi_column if doi else None}
        others = [name for name in cells if name not in shown_apart]
        passages = {
            name: [Section(head, pieces(name, text)) for head, text in split_sections(cells[name])]
            for name in others
            if name in texts or (len(cells[name]) > _LONGEST_FIELD and not is_reference)
        }
        fields = [
            ShownField(name, " ".join(cells[name].split()), name in raising)
            for name in others
            # Beside a text, an empty field is clutter. In a table it is a fact.
            if name not in passages and (cells[name] or name in raising or not texts)
        ]
        n_shown = 0 if cited else _MOST_FIELDS
        return cls(
            file=file,
            row=row,
            id="" if doi and not doi_column else row_id,  # A DOI is shown once, as the link.
            title=pieces(title, cells[title]) if title else [],
            citation=[cells[name] for name in cited],
            doi=doi,
            passages=passages,
            fields=[field for k, field in enumerate(fields) if k < n_shown or field.is_reason],
            more_fields=[field for field in fields[n_shown:] if not field.is_reason],
            why=list(dict.fromkeys(str(r.value if r.is_word else r) for r in reasons)),
        )

    @property
    def headline(self) -> str:
        """The text that stands for the row in a list. That is never its sequence."""
        openings = [(name, parts[0].pieces) for name, parts in self.passages.items() if parts]
        for name, pieces in (("", self.title), *openings):
            text = "".join(piece.text for piece in pieces)
            if text and not _is_sequence(name, text):
                return text
        values = (value for name, value, _ in self.fields if not _is_sequence(name, value))
        return " · ".join(filter(None, values)) or self.id


def cell_texts(column: pa.ChunkedArray) -> list[str]:
    """The cells of a column as a reader is shown them."""
    plain = columns.to_plain(column)
    n_values = len(columns.split_nested("", plain))
    if n_values > _MOST_VALUES_IN_CELL:
        return [f"({n_values:,} values)"] * len(column)
    return columns.as_shown(plain)


def views_of(
    rows: pa.Table,
    roles: Mapping[str, str],
    reasons: Sequence[Sequence[Reason]] | None = None,
    highlights: Highlights = MODEL_ONLY,
) -> list[RowView]:
    """Lay out rows that a review handed out, given its `roles`."""
    own = {name: cell_texts(rows[name]) for name in rows.column_names if name in roles}
    id_column = next((name for name in own if roles[name] in ("id", "node")), None)
    ids = [""] * len(rows) if id_column is None else own.pop(id_column)
    texts = [name for name in own if roles[name] == "text"]
    views = []
    for k, place in enumerate(rows.select(["file", "row"]).to_pylist()):
        cells = {name: column[k] for name, column in own.items()}
        why = reasons[k] if reasons else []
        views.append(RowView.of(place["file"], place["row"], ids[k], cells, texts, why, highlights))
    return views


class PairedRecord(NamedTuple):
    file: str
    row: int
    headline: str


class Comparison(NamedTuple):
    column: str
    first: str
    second: str

    @property
    def differs(self) -> bool:
        """A cell that one record lacks is no difference, and neither is case or spacing."""
        first, second = (text.casefold().split() for text in (self.first, self.second))
        return bool(first and second) and first != second


class RecordPair(NamedTuple):
    """Two records side by side, so that a person can tell whether they are one."""

    rule: str
    first: PairedRecord
    second: PairedRecord
    cells: list[Comparison]  # Only the columns that either record fills are here.


def pairs_of(lines: pa.Table) -> list[RecordPair]:
    """Lay out lines of `Review.duplicates`. A reference's usual fields come first."""
    texts = {name: cell_texts(lines[name]) for name in lines.column_names}
    own = [name for name in texts if _SECOND + name in texts and name not in _NOT_CELLS]
    own = list(dict.fromkeys(_columns_for(FIELDS, own) + own))

    def record(line: int, prefix: str) -> PairedRecord:
        cells = {name: texts[prefix + name][line] for name in own}
        title = _sequence_title_column(cells)
        headline = cells[title] if title else next(filter(None, cells.values()), "")
        file, row = texts[f"{prefix}file"][line], texts[f"{prefix}row"][line]
        return PairedRecord(file, int(row), headline)

    def cells(line: int) -> list[Comparison]:
        both = (Comparison(name, texts[name][line], texts[_SECOND + name][line]) for name in own)
        return [cell for cell in both if cell.first or cell.second]

    return [
        RecordPair(rule, record(line, ""), record(line, _SECOND), cells(line))
        for line, rule in enumerate(texts["duplicate_rule"])
    ]
