"""Verdicts and the other events of a review, and which of the verdicts on a row stand.

What stands follows from the set of events alone. Each says which earlier ones it replaces, so a
verdict that its author never saw is not overridden, whenever and however it arrives.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from types import MappingProxyType
from typing import Any, NamedTuple

from pu_svm._app.io.cells import fold
from pu_svm._base.words import BLANK, CODES, DISPUTED, NO, UNSURE, YES

ON_VERDICTS = ("record", "settle", "undo")
ON_ROWS = ("split", "merge")
ACTIONS = (*ON_VERDICTS, *ON_ROWS, "add", "audit", "close")
TICKS_PER_SECOND = 10**6
ID_BYTES = 8


class OnSheet(NamedTuple):
    """What a sheet says of a line beyond its event. A review does not save this."""

    key: str = ""  # its cell in the column "row_key"
    is_exported: bool = False  # The line repeats what its reviewer said in a review.
    is_made_for_them: bool = False  # A review wrote the reviewer's name on the blank sheet.
    is_conflict: bool = False  # The sheet lists conflicts to settle.
    keeps_note: bool = True  # A blank note leaves that of the reviewer's earlier verdict.


class Event(NamedTuple):
    """A verdict on a record, whether on a sheet, in another tool's export or in a review's log.

    A log also has events with no verdict: undos, splits, merges, later searches and audits.
    An event has no time, id or clock until a review records it. schema.sql explains the fields.
    """

    place: int  # It is one of `Batch.places`.
    verdict: str = ""
    reviewer: str = ""
    note: str = ""
    exclusion_reason: str = ""
    action: str = "record"
    time: str = ""
    id: str = ""
    clock: int = 0
    replaces: tuple[str, ...] = ()
    detail: Mapping[str, Any] = MappingProxyType({})
    sheet: OnSheet = OnSheet()

    def is_by(self, reviewer: str) -> bool:
        return fold(self.reviewer) == fold(reviewer)

    def with_detail(self, **more: object) -> "Event":
        return self._replace(detail={**self.detail, **more})


def id_of(*facts: object) -> str:
    """The id of an event that two copies of a review may each make from the same `facts`."""
    return "e" + hashlib.sha256(ascii(facts).encode()).hexdigest()[: 2 * ID_BYTES]


def supersedes(version: Event, other: Event) -> bool:
    """Two copies may each make one event, as by adding the same file. The earlier one counts."""
    if version.clock != other.clock:
        return version.clock < other.clock
    # Copies that swapped logs before events had ids may differ in these alone.
    return repr((version.replaces, version.detail)) < repr((other.replaces, other.detail))


def in_order(events: Iterable[Event]) -> list[Event]:
    """Each event once, oldest first."""
    by_id: dict[str, Event] = {}
    for event in events:
        if event.id not in by_id or supersedes(event, by_id[event.id]):
            by_id[event.id] = event
    return sorted(by_id.values(), key=lambda event: (event.clock, event.id))


def not_undone(events: Sequence[Event]) -> list[Event]:
    """The verdicts among some events that none of them takes back."""
    undone = {id for event in events if event.action == "undo" for id in event.replaces}
    return [event for event in events if event.verdict and event.id not in undone]


def standing(history: Sequence[Event]) -> list[Event]:
    """Of a row's verdicts, oldest first, those that no other replaces.

    A reviewer who judged one record in two copies of the review is held to the later verdict. One
    who only amends the note of a verdict does not bring it back, if a settlement has replaced it.
    """
    replaced = {id for verdict in history for id in verdict.replaces}
    settled = {id for verdict in history if verdict.action == "settle" for id in verdict.replaces}
    kept = [
        verdict
        for verdict in history
        if verdict.id not in replaced and verdict.detail.get("amends") not in settled
    ]
    latest = {(fold(verdict.reviewer), verdict.place): verdict for verdict in kept}
    return [one for one in kept if latest[fold(one.reviewer), one.place] is one]


def replaced_by(verdict: Event, history: Iterable[Event]) -> tuple[str, ...]:
    """A settlement replaces all the verdicts on its row, and any other verdict its reviewer's."""
    is_final = verdict.action == "settle"
    return tuple(one.id for one in history if is_final or one.is_by(verdict.reviewer))


def code_of(verdicts: Iterable[Event]) -> int:
    """What standing verdicts add up to. A no beside anything else is a conflict.

    A yes outweighs an unsure, since the row then goes on to be looked at in any case.
    """
    codes = {CODES[one.verdict] for one in verdicts}
    if NO in codes:
        return NO if len(codes) == 1 else DISPUTED
    if YES in codes:
        return YES
    return UNSURE if codes else BLANK


def codes_by_place(events: Iterable[Event]) -> dict[int, int]:
    """Where each record stands after the lines of some sheets."""
    by_place = defaultdict(list)
    for event in sorted(events, key=lambda event: event.clock):
        by_place[event.place].append(event)
    return {place: code_of(standing(not_undone(own))) for place, own in by_place.items()}


def with_ids(
    lines: Sequence[Event],
    rows: Sequence[int],
    known: Sequence[Event] = (),
    merged_after: Mapping[int, int] = MappingProxyType({}),
) -> list[Event]:
    """The events of a log that has no ids, in which only the order of the lines gives the meaning.

    `rows` has the row of each line. A line that is among the `known` events is that event.
    Until a row was merged, after so many lines, a verdict replaced only those on its own record.
    """
    known_as = dict(zip(_ids_by_content(known), known, strict=True))
    events: list[Event] = []
    on_row: dict[int, list[Event]] = defaultdict(list)
    for line, row, id in zip(lines, rows, _ids_by_content(lines), strict=True):
        history = not_undone(on_row[row])
        if line.action == "undo" or len(events) < merged_after.get(row, 0):
            history = [earlier for earlier in history if earlier.place == line.place]
        replaced = replaced_by(line, history)
        clock = events[-1].clock + 1 if events else 1
        with suppress(ValueError):  # A spreadsheet may have rewritten the time.
            seconds = datetime.fromisoformat(line.time).timestamp()
            clock = max(clock, int(seconds * TICKS_PER_SECOND))
        replaces = replaced[-1:] if line.action == "undo" else replaced
        event = line._replace(id=id, clock=clock, replaces=replaces)
        if id in known_as:
            event = known_as[id]._replace(note=line.note, exclusion_reason=line.exclusion_reason)
        events.append(event)
        on_row[row].append(event)
    return events


def _ids_by_content(lines: Iterable[Event]) -> list[str]:
    seen: Counter[tuple[object, ...]] = Counter()
    ids = []
    for line in lines:
        content = line.time, line.place, line.action, line.verdict, fold(line.reviewer)
        ids.append(id_of(content, seen[content]))
        seen[content] += 1
    return ids
