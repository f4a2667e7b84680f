"""Reading back a sheet: a ranked list, a review's batch or export, or a review's log."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from pu_svm._app.dataset.events import ACTIONS, ON_VERDICTS, Event, OnSheet, with_ids
from pu_svm._app.dataset.inputs import Given
from pu_svm._app.dataset.sheets.column_names import BESIDE_A_VERDICT, ROW_KEY
from pu_svm._app.dataset.sheets.locating import Lookup, locate, sheet_texts
from pu_svm._app.dataset.sheets.typed_cells import notes_on, typed_texts, warn_of_unsaved
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.cells import fold, words_of
from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.frames import Frame
from pu_svm._app.io.names import NameIndex
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.messages import quote
from pu_svm._base.words import BLANK, WORDS, BadVerdict, codes_of_words

_NAMING = ("file", "row", ROW_KEY)  # These columns name a record.


def _chunks(sources: Sequence[Given], lookup: Lookup, *names: str) -> Iterator[list[Batch]]:
    """The chunks of each sheet. The last batch of a review is empty, and a loop may record it."""
    for file in open_files(sources, ReadOptions(known_names=(*names, "row", "rank", ROW_KEY))):
        if not isinstance(file.source, Frame) or len(file.source):
            yield [_under_our_names(rows, lookup) for rows in file.chunks()]


def _under_our_names(rows: Batch, lookup: Lookup) -> Batch:
    """People retype a header as "Verdict Note". A column of the pile keeps its name."""
    ours = {words_of(name): name for name in BESIDE_A_VERDICT if not rows.has(name)}
    own = set(lookup.names)
    names = [name if name in own else ours.pop(words_of(name), name) for name in rows.columns]
    return replace(rows, columns=rows.columns.renamed(names))


def _codes(chunks: Sequence[Batch], column: str) -> list[np.ndarray]:
    coded = [rows.key_codes(column) for rows in chunks]
    try:
        codes = codes_of_words(key for _, keys in coded for key in keys)
    except BadVerdict as bad:
        rows = next(rows for rows in chunks if bad.key in rows.key_codes(column)[1])
        raise rows.error(rows.keys(column).tolist().index(bad.key), str(bad)) from None
    return [np.array([codes[key] for key in keys], np.int8)[places] for places, keys in coded]


def _lines(rows: Batch, codes: list[int], own: NameIndex) -> list[Event]:
    """What each line says, with no place yet."""
    # A plain column "reviewer" is about the verdict, unless the pile has one too.
    typed = [""] * len(rows) if own.find("reviewer") else typed_texts(rows, "reviewer")
    is_log = rows.has("verdict_action")
    is_export = rows.has("verdict_time") and not is_log
    is_conflict = rows.has("verdict_opinions")
    written = (sheet_texts if is_log else typed_texts)(rows, "verdict_reviewer")
    owners = set(filter(None, written))
    if len(owners) == 1 and not (is_log or is_export):  # People write their name only once.
        written = [*owners] * len(rows)
    keys, notes = sheet_texts(rows, ROW_KEY), notes_on(rows, own)
    reasons = sheet_texts(rows, "exclusion_reason")
    lines = []
    for k, code in enumerate(codes):
        sheet = OnSheet(
            key=keys[k],
            is_exported=is_export and not typed[k],
            is_made_for_them=bool(written[k] and keys[k]) and not (typed[k] or is_export),
            is_conflict=is_conflict,
        )
        reviewer = typed[k] or written[k]
        lines.append(Event(0, WORDS[code], reviewer, notes[k], reasons[k], sheet=sheet))
    return _as_logged(rows, lines) if is_log else lines


def _as_logged(rows: Batch, lines: list[Event]) -> list[Event]:
    actions, times = sheet_texts(rows, "verdict_action"), sheet_texts(rows, "verdict_time")
    ids, details = typed_texts(rows, "verdict_id"), typed_texts(rows, "verdict_detail")
    events = []
    for index, line in enumerate(lines):
        action = actions[index].lower() or "record"
        if action not in ACTIONS:
            raise rows.error(index, f"the action {quote(action)} is none of {', '.join(ACTIONS)}")
        event = line._replace(action=action, time=times[index], sheet=OnSheet())
        if ids[index]:
            try:
                detail = json.loads(details[index])
                clock, replaces = int(detail.pop("clock")), tuple(detail.pop("replaces", ()))
            except (ValueError, LookupError, TypeError, AttributeError):
                cause = "its 'verdict_detail' is cut short or altered; export the log again, as CSV"
                raise rows.error(index, cause) from None
            event = event._replace(id=ids[index], clock=clock, replaces=replaces, detail=detail)
        elif action not in ON_VERDICTS:
            raise rows.error(index, f"the action {quote(action)} needs its 'verdict_id'")
        events.append(event)
    return events


def _on_places(line: Event, places: list[int]) -> Iterator[Event]:
    """An event for each row that a line names, and for each reviewer whom an export credits."""
    names = [line.reviewer]
    if line.sheet.is_exported:  # Whoever gave another verdict is listed as "name: verdict".
        listed = line.reviewer.split("; ")
        names = [name for name in listed if name.rpartition(": ")[2] not in WORDS.values()] or [""]
    for turn, place in enumerate(places):
        if turn and line.id:  # Rows that share an id each need an event of their own.
            line = line._replace(id=f"{line.id}+", replaces=tuple(f"{id}+" for id in line.replaces))
        for name in names:
            yield line._replace(place=place, reviewer=name)


def _located_lines(
    chunks: list[Batch], lookup: Lookup, column: str, to_save: bool
) -> Iterator[tuple[Batch, int, Event]]:
    """The events of one sheet, each with its chunk and the index of its line there."""
    codes = _codes(chunks, column)
    is_log = chunks[0].has("verdict_action")
    with_blanks = not lookup.can_change  # A review notes the rows that were passed over.
    wanted = [(own != BLANK) | (with_blanks or is_log) for own in codes]
    naming = chunks
    if is_log and lookup.can_change:  # The other events are about the review that wrote them.
        wanted = [np.isin(rows.keys("verdict_action"), ("", *ON_VERDICTS)) for rows in chunks]
    elif is_log and chunks[0].has(ROW_KEY):
        # Its other cells are those of the record's row, which may differ between copies.
        naming = [_only(rows, [ROW_KEY]) for rows in chunks]
    places = locate(naming, wanted, lookup, column)
    if to_save:
        every_place = places if with_blanks and not is_log else None
        warn_of_unsaved(chunks, codes, every_place, lookup, column)
    own_names = NameIndex(lookup.names)
    for whole, own_codes, used, own_places in zip(chunks, codes, wanted, places, strict=True):
        rows = whole.take(used)
        lines = _lines(rows, own_codes[used].tolist(), own_names)
        for index, (line, named) in enumerate(zip(lines, own_places, strict=True)):
            if named is None and line.verdict:
                raise rows.error(index, f"the verdict {quote(line.verdict)} names no row")
            for event in _on_places(line, named or []):
                yield rows, index, event


def read_answers(
    sources: Sequence[Given],
    lookup: Lookup,
    column: str = "verdict",
    *,
    to_save: bool = False,
    known: Sequence[Event] = (),
) -> list[Event]:
    """The lines of some sheets, in their order. The first bad line raises an error.

    A reviewer has one line for a row, except in a log, whose every event is kept. If the lines are
    `to_save`, a warning names whatever else was typed on the sheets. A log from before events had
    ids is matched to the `known` events.
    """
    logged: list[Event] = []
    answers: dict[tuple[int, str], Event] = {}
    for chunks in _chunks(sources, lookup, column):
        unnumbered = []
        for rows, index, line in _located_lines(chunks, lookup, column, to_save):
            if line.id:
                logged.append(line)
            elif line.action == "undo" or (line.time and line.verdict):
                unnumbered.append(line)
            else:
                key = line.place, fold(line.reviewer)
                answers[key] = _joined(answers.get(key), line, rows, index)
        if unnumbered:
            logged += with_ids(unnumbered, [line.place for line in unnumbered], known)
    return logged + list(answers.values())


def _joined(earlier: Event | None, line: Event, rows: Batch, index: int) -> Event:
    """Two lines of one reviewer on one row, as one line that has all that was typed on either."""
    if earlier is None or not earlier.verdict:
        return line
    if line.verdict not in ("", earlier.verdict):
        raise rows.error(index, "this row has another verdict on an earlier line")
    notes = dict.fromkeys(filter(None, (earlier.note, line.note)))
    reason = earlier.exclusion_reason or line.exclusion_reason
    return earlier._replace(note="; ".join(notes), exclusion_reason=reason)


def _located(chunks: Sequence[Batch], lookup: Lookup) -> list[list[int]]:
    """For each line of a sheet, the places of the rows that it names."""
    found = locate(chunks, [np.ones(len(rows), bool) for rows in chunks], lookup)
    return [named or [] for places in found for named in places]


def read_places(sources: Sequence[Given], lookup: Lookup) -> list[int]:
    """The place of the row that each line names, whatever its verdict."""
    return _places_on(_chunks(sources, lookup), lookup)


def _places_on(sheets: Iterable[list[Batch]], lookup: Lookup) -> list[int]:
    return [place for chunks in sheets for named in _located(chunks, lookup) for place in named]


def read_pairs(sources: Sequence[Given], lookup: Lookup) -> tuple[list[int], list[int] | None]:
    """As `read_places`, with the other place of each line if the sheets list duplicates."""
    sheets = list(_chunks(sources, lookup))
    if not any(rows.has("duplicate_row") for rows in chain(*sheets)):
        return _places_on(sheets, lookup), None
    firsts, seconds = [], []
    for rows in chain(*sheets):
        records = _located([_only(rows, _NAMING)], lookup)
        duplicates = _located([_only(rows, _NAMING, prefix="duplicate_")], lookup)
        for index, (first, second) in enumerate(zip(records, duplicates, strict=True)):
            if len(first) != len(second):
                raise rows.error(index, "it names only one of its two records")
            firsts += first
            seconds += second
    return firsts, seconds


def _only(rows: Batch, names: Sequence[str], prefix: str = "") -> Batch:
    """Those of the columns that the sheet has under that prefix, without it."""
    own = {name: rows.arrow(prefix + name) for name in names if rows.has(prefix + name)}
    return replace(rows, columns=Columns.of(own), nested=Columns())
