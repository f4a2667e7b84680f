"""What ASReview, Rayyan and an earlier review leave in their exports: decisions, labels, notes."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.events import Event
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.references import OWN_FIELDS, one_line

NOTE_COLUMNS = (OWN_FIELDS, "notes", "note")
# This column holds the labels and notes that a record came with. They could sway a reader.
IMPORTED_NOTES = "imported_notes"
_BETWEEN_NOTES = " | "
_VERDICTS = {
    "included": "yes", "excluded": "no", "maybe": "unsure",
    "true": "yes", "false": "no",
    "relevant": "yes", "irrelevant": "no",
    "1": "yes", "0": "no",
}  # fmt: skip
_ASREVIEW = re.compile(r"\bASReview_(relevant|irrelevant)\b")
# As in: RAYYAN-INCLUSION: {"Ann"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: wrong population
_RAYYAN = re.compile(r"RAYYAN-INCLUSION: *\{([^{}]*)\}")
_RAYYAN_VOTE = re.compile(r'"([^"]*)" *(?:=>|=&gt;|:) *"?(\w+)')
_RAYYAN_VALUE = r"(.*?)(?=\||</?[a-z]+ ?/?>|RAYYAN-|USER-NOTES|$)"
_RAYYAN_REASONS = re.compile(rf"RAYYAN-EXCLUSION-REASONS:{_RAYYAN_VALUE}", re.M)
_RAYYAN_REMARK = re.compile(rf"RAYYAN-(?!INCLUSION)([A-Z-]+):{_RAYYAN_VALUE}", re.M)
# As in: USER-NOTES: {"Ann"=>["check the dose", "ask Bo"]}
_USER_NOTES = r"USER-NOTES: *(\{\}|\{(?:.|\n(?![A-Z][A-Z0-9]  -))*?\] *\}|.*)"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NOTES_OF_USER = re.compile(rf"({_QUOTED}) *(?:=>|=&gt;|:) *\[((?:[ ,]*{_QUOTED})*) *\]")
# In RIS, each of ASReview's columns is a note, as in: asreview_note: "check the dose"
_ASREVIEW_CELL = re.compile(r"\b(asreview_\w+): *(.*)")
_ASREVIEW_NOTE = re.compile(r"asreview_note|exported_notes_\d+")
_ASREVIEW_TAG = "asreview_tag_"
# A review's export has these columns. In RIS they are one note, after the record's other columns.
_REVIEW_COLUMN = rf"probability|verdict(?:_\w+)?|exclusion_reason|row_key|{IMPORTED_NOTES}"
_REVIEW_REMARKS = ("exclusion_reason", "verdict_note", IMPORTED_NOTES)
_REVIEW_NOTE = re.compile(
    r"^(?P<tag>N1  - |)(?:<p>)?file: (?>.*?; row: \d+; )"
    rf"(?:(?P<others>.*?); )??(?P<own>(?:{_REVIEW_COLUMN}): .*?)(?:</p>)?$",
    re.MULTILINE,
)
_REVIEW_CELL = re.compile(rf"({_REVIEW_COLUMN}): (.*?)(?=; (?:{_REVIEW_COLUMN}): |$)")
_SIGN_OF_A_REVIEW = r"\bverdict: \w+; verdict_\w+: "
# What either tool adds to a note, which runs to the end of its line.
_MENTION = rf"ASReview_\w+|asreview_\w+:.*|(RAYYAN-[A-Z-]+:.*?)?{_USER_NOTES}.*|RAYYAN-[A-Z-]+:.*"
_ANY_SIGN = r"(?i:asreview_)|RAYYAN-|USER-NOTES|; row: \d"


def _decision(
    place: int, tool: str, word: str, reviewer: str, note: str, exclusion_reason: str = ""
) -> Event:
    return Event(place, _VERDICTS[word], reviewer, note, exclusion_reason, detail={"tool": tool})


def decision_columns(names: Iterable[str]) -> list[str]:
    """The columns that ASReview, or a review's export, adds to a table.

    ASReview's first versions call the decision `included`. Collections of finished reviews use
    that name for the answer, so it counts only beside another of ASReview's columns.
    """
    names = list(names)
    own = [name for name in names if cells.fold(name).startswith("asreview_")]
    if own:
        older = re.compile(r"included|exported_notes_\d+")
        own += [name for name in names if older.fullmatch(cells.fold(name))]
    if _are_of_a_review(names):
        own += [name for name in names if re.fullmatch(_REVIEW_COLUMN, name)]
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
    """Cells of `IMPORTED_NOTES` as one, with each note once."""
    parts = (part for note in notes for part in one_line(note).split(_BETWEEN_NOTES))
    return _BETWEEN_NOTES.join(dict.fromkeys(filter(None, parts)))


def _unquoted(text: str) -> str:
    """Both tools write their values as JSON does."""
    try:
        value = json.loads(text, strict=False) if text.startswith('"') else text
    except ValueError:
        value = text.strip('"')
    return "" if cells.is_missing(value) else value.encode(errors="replace").decode()


def _user_notes(text: str) -> dict[str, str]:
    """Rayyan's notes, by their authors. Those that cannot be taken apart have none."""
    notes = {}
    for whole in re.findall(_USER_NOTES, text):
        whole = whole.replace('\\"', '"') if whole.startswith('{\\"') else whole
        found = _NOTES_OF_USER.findall(whole)
        for name, own in found:
            notes[_unquoted(name)] = "; ".join(map(_unquoted, re.findall(_QUOTED, own)))
        if not found and whole != "{}":
            notes[""] = whole
    return notes


def _remark(column: str, cell: str) -> str:
    """The note or the label in a cell of one of `decision_columns`, if it has one."""
    column = cells.fold(column)
    if column.startswith(_ASREVIEW_TAG):
        return f"labels: {column.removeprefix(_ASREVIEW_TAG)}" if cells.to_key(cell) == "1" else ""
    is_remark = column in _REVIEW_REMARKS or _ASREVIEW_NOTE.fullmatch(column)
    return cell if is_remark and not cells.is_missing(cell) else ""


def _remarks_in(text: str) -> Iterator[str]:
    for kind, value in _RAYYAN_REMARK.findall(text):
        if value.strip():
            yield f"{kind.lower().replace('-', ' ')}: {value.strip()}"
    yield from (f"{name}: {note}" if name else note for name, note in _user_notes(text).items())
    yield from (_remark(name, _unquoted(cell)) for name, cell in _ASREVIEW_CELL.findall(text))
    for note in _REVIEW_NOTE.finditer(text):
        yield from (_remark(name, cell) for name, cell in _REVIEW_CELL.findall(note["own"]))


def _in_columns(rows: Batch) -> Iterator[Event]:
    names = {cells.fold(name) for name in decision_columns(rows.columns)}
    label = "asreview_label" if "asreview_label" in names else "included"
    if label not in names:
        return
    blank = np.full(len(rows), "", object)
    reviewers = rows.texts("asreview_user_name") if "asreview_user_name" in names else blank
    note = next(filter(_ASREVIEW_NOTE.fullmatch, sorted(names)), None)
    notes = rows.texts(note) if note else blank
    for index, (place, key) in enumerate(zip(rows.places.tolist(), rows.keys(label), strict=True)):
        if key in _VERDICTS:
            yield _decision(place, "ASReview", key, reviewers[index], notes[index])


def _in_note(place: int, text: str) -> Iterator[Event]:
    own = {name: _unquoted(cell) for name, cell in _ASREVIEW_CELL.findall(text)}
    reviewer, note = own.get("asreview_user_name", ""), own.get("asreview_note", "")
    for word in _ASREVIEW.findall(text):
        yield _decision(place, "ASReview", word, reviewer, note)
    notes = _user_notes(text)
    all_reasons = _RAYYAN_REASONS.findall(text)
    last_reasons = all_reasons[-1].strip() if all_reasons else ""
    for votes in _RAYYAN.findall(text.replace('\\"', '"')):
        for reviewer, word in _RAYYAN_VOTE.findall(votes):
            if word.lower() in _VERDICTS:
                reasons = last_reasons if _VERDICTS[word.lower()] == "no" else ""
                note = notes.get(reviewer, "")
                yield _decision(place, "Rayyan", word.lower(), reviewer, note, reasons)


def _in_notes(rows: Batch) -> Iterator[Event]:
    places = rows.places
    for name in filter(rows.has, NOTE_COLUMNS):
        notes = rows.text_array(name)
        has_one = pc.match_substring_regex(notes, "ASReview_|RAYYAN-INCLUSION")
        for index in np.flatnonzero(has_one.to_numpy(zero_copy_only=False)).tolist():
            yield from _in_note(int(places[index]), notes[index].as_py())


def decisions_in(rows: Batch) -> list[Event]:
    """The decisions on some references, in the order of the rows.

    Where a row has several by one reviewer in one tool, as after a second export, the last counts.
    """
    if not rows.is_references:
        return []
    found = (*_in_notes(rows), *_in_columns(rows))
    latest = {(one.place, one.detail["tool"], one.reviewer): one for one in found}
    return sorted(latest.values(), key=lambda decision: decision.place)


def without_decisions(rows: Batch) -> Batch:
    """`rows` as a reviewer may see them who must not be swayed by the earlier decisions.

    The labels and notes that came with those move to the column `IMPORTED_NOTES`.
    """
    if not rows.is_references:
        return rows
    hidden = decision_columns(rows.columns)
    columns = {name: column for name, column in rows.columns.items() if name not in hidden}
    remarks: list[list[str]] = [[] for _ in range(len(rows))]
    for name in rows.columns:
        if name in hidden or name == IMPORTED_NOTES:
            for own, cell in zip(remarks, rows.texts(name), strict=True):
                own.append(_remark(name, cell))
        elif cells.fold(name) in NOTE_COLUMNS:
            has_sign = pc.match_substring_regex(rows.text_array(name), _ANY_SIGN)
            if has_sign.true_count:
                notes = rows.texts(name).tolist()
                for index in np.flatnonzero(has_sign.to_numpy(zero_copy_only=False)):
                    remarks[index] += _remarks_in(notes[index])
                    notes[index] = _without_mentions(notes[index])
                columns[name] = pa.array(notes, pa.large_string())
    if any(map(any, remarks)):
        columns[IMPORTED_NOTES] = pa.array([joined_notes(*own) for own in remarks])
    return replace(rows, columns=Columns.of(columns))


def _without_mentions(note: str) -> str:
    note = _REVIEW_NOTE.sub(r"\g<tag>\g<others>", note)
    note = re.sub(rf"(?<![ |])[ |]*+(?:{_MENTION})", "", note)
    return re.sub(r"(?m)\nN1  - *$", "", note)
