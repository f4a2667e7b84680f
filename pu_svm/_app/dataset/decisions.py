"""The decisions, labels and notes that references bring from other tools or an earlier review."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset import tool_notes
from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.tool_notes import IMPORTED_NOTES, Decision, Field, Finding
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.cells import fold
from pu_svm._app.io.references import OWN_FIELDS, one_line

NOTE_COLUMNS = (OWN_FIELDS, "notes", "note", "extra")  # Zotero keeps BibTeX's note as "Extra".
_PARSERS = (tool_notes.parse_rayyan, tool_notes.parse_asreview, tool_notes.parse_review)
_BETWEEN_NOTES = " | "
_SIGN_OF_A_REVIEW = r"\bverdict: \w+; verdict_\w+: "
_RIS_VALUE = re.compile(r"(\n[A-Z][A-Z0-9]  - )(.*(?:\n(?![A-Z][A-Z0-9]  -).*)*+)")


def decision_columns(names: Iterable[str]) -> list[str]:
    """The columns that ASReview, or a review's export, adds to a table.

    Collections of finished reviews call their answers as ASReview's first versions call the
    decisions, so those names count only beside another of ASReview's columns.
    """
    names = list(names)
    own = [name for name in names if fold(name).startswith("asreview_")]
    if own:
        is_old = "asreview_ranking" in map(fold, own)
        labels = "|".join(tool_notes.ASREVIEW_LABELS) if is_old else "included"
        others = re.compile(f"(?!asreview_)(?:{labels}|{tool_notes.ASREVIEW_NOTE})")
        own += [name for name in names if others.fullmatch(fold(name))]
    if _are_of_a_review(names):
        own += [name for name in names if re.fullmatch(tool_notes.REVIEW_COLUMN, name)]
    return own


def _are_of_a_review(names: Iterable[str]) -> bool:
    return {"verdict", "verdict_source"} <= set(names)


def is_review_export(rows: Batch) -> bool:
    """Whether a review exported these rows with their verdicts."""
    return _are_of_a_review(rows.columns) or any(
        pc.any(pc.match_substring_regex(rows.text_array(name), _SIGN_OF_A_REVIEW)).as_py()
        for name in filter(rows.has, NOTE_COLUMNS)
    )


def joined_notes(*notes: str) -> str:
    """Cells of `IMPORTED_NOTES` as one. Each adds what those before it lack."""
    kept: list[str] = []
    for note in notes:
        had = {"", *kept}
        kept += [part for part in one_line(note).split(_BETWEEN_NOTES) if part not in had]
    return _BETWEEN_NOTES.join(kept)


def _split_record(record: str) -> tuple[list[Field], str]:
    """As `split_note`, for each value of a record in RIS."""
    fields: list[Field] = []

    def remains(value: re.Match[str]) -> str:
        own, rest = tool_notes.split_note(value[2])
        if not own:
            return value[0]
        fields.extend(own)
        return value[1] + rest.replace("\n", "\n ") if rest else ""  # No indented line is a tag.

    rest = _RIS_VALUE.sub(remains, record)
    return fields, rest


def _split(rows: Batch) -> tuple[dict[int, list[Field]], dict[str, pa.Array]]:
    """The tools' fields in each row that has any, and the columns without them."""
    fields: dict[int, list[Field]] = defaultdict(list)
    columns = {}
    hidden = {*decision_columns(rows.columns), IMPORTED_NOTES}
    for name, column in rows.columns.items():
        if name in hidden:
            for index, cell in enumerate(rows.texts(name)):
                fields[index].append((name, cell))
            continue
        columns[name] = column
        if fold(name) in NOTE_COLUMNS:
            has_sign = pc.match_substring_regex(rows.text_array(name), tool_notes.SIGN_OF_FIELDS)
            if has_sign.true_count:
                split = _split_record if name == OWN_FIELDS else tool_notes.split_note
                notes = rows.texts(name).tolist()
                for index in np.flatnonzero(has_sign.to_numpy(zero_copy_only=False)).tolist():
                    own, notes[index] = split(notes[index])
                    fields[index] += own
                columns[name] = pa.array(notes, pa.large_string())
    return fields, columns


def _findings(fields: list[Field]) -> Iterator[Finding]:
    return (finding for parse in _PARSERS for finding in parse(fields))


def decisions_in(rows: Batch) -> list[Event]:
    """The decisions on some references, in the order of the rows."""
    if not rows.is_references:
        return []
    fields, _ = _split(rows)
    places = rows.places.tolist()
    return [
        Event(places[index], one.verdict, one.reviewer, one.note, one.exclusion_reason).with_detail(
            tool=one.tool
        )
        for index in sorted(fields)
        for one in _findings(fields[index])
        if isinstance(one, Decision)
    ]


def without_decisions(rows: Batch) -> Batch:
    """`rows` as a reviewer may see them who must not be swayed by the earlier decisions.

    The labels and notes that came with those move to the column `IMPORTED_NOTES`.
    """
    if not rows.is_references:
        return rows
    fields, columns = _split(rows)
    notes = [""] * len(rows)
    for index, own in fields.items():
        texts = (one_line(one) for one in _findings(own) if isinstance(one, str))
        notes[index] = _BETWEEN_NOTES.join(filter(None, dict.fromkeys(texts)))
    if any(notes) or IMPORTED_NOTES in rows.columns:
        columns[IMPORTED_NOTES] = pa.array(notes)
    return replace(rows, columns=Columns.of(columns))
