"""A row laid out for reading: a title, passages of text and fields, with highlights."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import quote

import pyarrow as pa

from pu_svm._app.features.explain.reasons import Reason
from pu_svm._app.io import columns
from pu_svm._app.io.references import are_references, column_for, doi_in
from pu_svm._app.report.passages import Highlights, Piece, Section, highlight, split_sections

N_REASONS = 8  # Ask the model for this many reasons. `strongest` then drops the weak ones.
_MOST_COLUMN_REASONS = 4  # With more, half of a table's fields would be highlighted.
_LEAST_SHARE_OF_EFFECT = 0.15  # A reason is shown if it has this share of the strongest's effect.
_TITLE_NAMES = {"title", "subject", "headline"}
_LONGEST_TITLE = 400  # in characters
_LONGEST_FIELD = 160  # A cell with more characters is shown as a passage.
_MOST_FIELDS = 40  # Later fields are folded away.
_MOST_VALUES_IN_CELL = 8  # A longer vector is shown as its length.
_CITATION = ("authors", "year", "journal")
_MODEL_ONLY = Highlights()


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


def strongest(reasons: Sequence[Reason]) -> list[Reason]:
    """The reasons that are worth a reader's attention. They must come strongest first."""
    strong = [r for r in reasons if r.effect >= _LEAST_SHARE_OF_EFFECT * reasons[0].effect]
    surplus = [r for r in strong if not r.is_word][_MOST_COLUMN_REASONS:]
    return [reason for reason in strong if reason not in surplus]


def _title_column(cells: Mapping[str, str], texts: Collection[str]) -> str | None:
    """The text column that is named like a title, or else the first of several."""
    named = [name for name in cells if _TITLE_NAMES & set(re.split(r"[\W_]", name.lower()))]
    in_order = [name for name in cells if name in texts]
    choices = [name for name in named if name in texts or (texts and name.lower() == "title")]
    choices += in_order[:1] if len(in_order) > 1 else []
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
        place: tuple[str, int, str],
        cells: Mapping[str, str],
        texts: Collection[str],
        reasons: Sequence[Reason],
        highlights: Highlights = _MODEL_ONLY,
    ) -> Self:
        """`place` is the file, row and id. `texts` names those of the `cells` that are text."""
        reasons = strongest(reasons)
        words = [reason.value or "" for reason in reasons if reason.is_word]
        raising = {reason.column for reason in reasons}
        cells = {
            name: "\n".join(" ".join(line.split()) for line in cell.splitlines())
            for name, cell in cells.items()
        }

        def pieces(name: str, text: str) -> list[Piece]:
            return highlight(text, words if name in texts else [], highlights)

        title, doi_column = _title_column(cells, texts), column_for("doi", cells)
        file, row, row_id = place
        doi = doi_link(cells[doi_column] if doi_column else row_id)
        is_reference = bool(title) and are_references(cells)
        cited = [name for field in _CITATION if is_reference and (name := column_for(field, cells))]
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
            file,
            row,
            id="" if doi and not doi_column else row_id,  # A DOI is shown once, as the link.
            title=pieces(title, cells[title]) if title else [],
            citation=[cells[name] for name in cited if cells[name]],
            doi=doi,
            passages=passages,
            fields=[field for k, field in enumerate(fields) if k < n_shown or field.is_reason],
            more_fields=[field for field in fields[n_shown:] if not field.is_reason],
            why=list(dict.fromkeys(str(r.value if r.is_word else r) for r in reasons)),
        )

    @property
    def headline(self) -> str:
        """The text that stands for the row in a list."""
        openings = [sections[0].pieces for sections in self.passages.values() if sections]
        pieces = next(filter(None, [self.title, *openings]), [])
        values = (field.value for field in self.fields if field.value)
        return "".join(piece.text for piece in pieces) or " · ".join(values)


def cell_texts(column: pa.ChunkedArray) -> list[str]:
    """The cells of a column as a reader is shown them."""
    plain = columns.to_plain(column)
    if len(parts := columns.split_nested("", plain)) > _MOST_VALUES_IN_CELL:
        return [f"({len(parts):,} values)"] * len(column)
    return columns.as_shown(plain)


def views_of(
    rows: pa.Table,
    roles: Mapping[str, str],
    reasons: Sequence[Sequence[Reason]] | None = None,
    highlights: Highlights = _MODEL_ONLY,
) -> list[RowView]:
    """Lay out rows that a review handed out, given its `roles`."""
    own = {name: cell_texts(rows[name]) for name in rows.column_names if name in roles}
    ids = next((own.pop(name) for name in list(own) if roles[name] == "id"), [""] * len(rows))
    texts = [name for name in own if roles[name] == "text"]
    places = zip(rows["file"].to_pylist(), rows["row"].to_pylist(), ids, strict=True)
    return [
        RowView.of(
            place, {n: own[n][k] for n in own}, texts, reasons[k] if reasons else [], highlights
        )
        for k, place in enumerate(places)
    ]
