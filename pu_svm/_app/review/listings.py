"""The tables that a review hands out. Call these inside `State.reading`.

Where a table is asked for by a `reviewer`, it is blind: it tells nothing of the verdicts on a row
that they have not judged themselves.
"""

import json
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.events import ON_VERDICTS, Event
from pu_svm._app.dataset.sheets.column_names import REVIEW_COLUMNS
from pu_svm._app.dataset.tool_notes import IMPORTED_NOTES
from pu_svm._app.io import cells
from pu_svm._app.io.names import output_names
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._app.review.counting.counts import probabilities
from pu_svm._app.review.file.keys import ending_for
from pu_svm._app.review.file.state import State
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, CODES, DISPUTED, WORDS, YES

EXPORTS = ("positives", "found", "log", "all", "duplicates")
SEARCHES = (None, "yes", "no", "unsure", "disputed", "unread", "known")


def without_own_fields(table: pa.Table) -> pa.Table:
    """A reference's fields as its file had them are for RIS output, not for people."""
    return table.select([name for name in table.column_names if name != OWN_FIELDS])


def visible_to(state: State, reviewer: str | None) -> Mask:
    """The rows whose verdicts, if they have any, the reviewer may see."""
    if reviewer is None:
        return np.ones(state.contents.n_rows, bool)
    return state.ledger.judged_by(reviewer) | (state.ledger.first == 0)


def _known_as_shown(state: State, visible: Mask) -> Integers:
    """The known positives, with those whose no the reviewer may not see."""
    return np.flatnonzero(state.known() | (state.contents.known & ~visible))


def to_check(state: State, rows: Integers, reviewer: str | None, **more: list[str]) -> pa.Table:
    """A sheet to fill in, for a `reviewer` or for anyone. It has no score that could sway them."""
    blank = [""] * len(rows)
    ending = ending_for(state.contents.exclusion_reasons())
    sheet = state.contents.records.show(
        rows,
        **more,
        verdict=blank,
        exclusion_reason=blank,
        verdict_note=blank,
        verdict_reviewer=[reviewer or ""] * len(rows),
        row_key=[key + ending for key in state.contents.keys.of(state.contents.places[rows])],
    )
    return without_own_fields(sheet)


def _sources(state: State, rows: Integers) -> np.ndarray:
    """How each row came to be read."""
    sources = np.where(state.ledger.ranked[rows], "ranking", "chosen").astype(object)
    for record in state.audits:
        sources[np.isin(rows, record.audit.rows[record.answers(state.ledger) != BLANK])] = "audit"
    sources[state.ledger.first[rows] == 0] = ""
    sources[state.contents.known[rows]] = "known"
    return sources


def with_verdicts(
    state: State, rows: Integers, reviewer: str | None = None, **more: pa.Array
) -> pa.Table:
    """Rows with the verdict that stands, and who gave it."""
    ledger = state.ledger
    known = state.contents.known[rows]
    visible = visible_to(state, reviewer)[rows]
    codes = np.where(visible, ledger.codes[rows], BLANK)
    codes[known & (codes == BLANK)] = YES
    verdicts = [WORDS[code] for code in codes.tolist()]
    names, times, notes, reasons = ([""] * len(rows) for _ in range(4))
    for index in np.flatnonzero(visible & (ledger.first[rows] > 0)).tolist():
        row = int(rows[index])
        standing = ledger.standing(row)
        names[index] = "; ".join(
            entry.reviewer
            if entry.verdict == verdicts[index]
            else f"{entry.reviewer}: {entry.verdict}"
            for entry in standing
        )
        times[index] = max(entry.time for entry in standing)
        notes[index] = "; ".join(entry.note for entry in standing if entry.note)
        reasons[index] = ledger.exclusion_reason(row)
    return state.contents.records.show(
        rows,
        **more,
        verdict=verdicts,
        verdict_source=np.where(visible | known, _sources(state, rows), "").tolist(),
        verdict_reviewer=names,
        verdict_time=times,
        verdict_note=notes,
        exclusion_reason=reasons,
        **_imported_notes(state, rows, reviewer),
        row_key=state.contents.keys.of(state.contents.places[rows]),
    )


def _imported_notes(state: State, rows: Integers, reviewer: str | None) -> dict[str, pa.Array]:
    """A reviewer sees what others wrote in another tool only on the rows that they have judged."""
    table = state.contents.records.table
    if IMPORTED_NOTES not in table.column_names:
        return {}
    is_hidden = None if reviewer is None else ~state.ledger.judged_by(reviewer)[rows]
    notes = table[IMPORTED_NOTES].take(pa.array(rows, mask=is_hidden))
    return {IMPORTED_NOTES: notes.combine_chunks().fill_null("")}


def shown_to(state: State, events: Iterable[Event], reviewer: str | None) -> list[Event]:
    if reviewer is None:
        return list(events)
    judged = state.ledger.judged_by(reviewer)
    return [
        event
        for event in events
        if judged[state.row_of(event)] or event.is_by(reviewer) or event.action not in ON_VERDICTS
    ]


def log(state: State, events: Sequence[Event]) -> pa.Table:
    """A line for each event, with the cells of its row and the key of its own record."""
    places = [event.place for event in events]
    rows = state.contents.origins.rows_at(places)
    # How a row came to be read says nothing of a split, a merge or an audit.
    sources = np.where([e.action in ON_VERDICTS for e in events], _sources(state, rows), "")
    return state.contents.records.show(
        rows,
        verdict=[event.verdict for event in events],
        verdict_action=[event.action for event in events],
        verdict_source=sources.tolist(),
        verdict_reviewer=[event.reviewer for event in events],
        verdict_time=[event.time for event in events],
        verdict_note=[event.note for event in events],
        exclusion_reason=[event.exclusion_reason for event in events],
        row_key=state.contents.keys.of(places),
        verdict_id=[event.id for event in events],
        verdict_detail=[_detail(event) for event in events],
    )


def _naming_records(state: State, lines: pa.Table, events: Sequence[Event]) -> pa.Table:
    """A log whose lines have the file, the row and the id of their own records.

    A review of another pile, or a job, finds the records by those.
    """
    contents = state.contents
    records = contents.origins.records_at([event.place for event in events])
    own = contents.origins.named(records)
    id_column = contents.records.id_column
    if id_column:
        name = contents.records.shown_names[id_column]
        own[name] = pc.coalesce(contents.cells_as_read(records)[id_column], lines[name])
    return pa.table({name: own.get(name, lines[name]) for name in lines.column_names})


def _detail(event: Event) -> str:
    replaces = {"replaces": event.replaces} if event.replaces else {}
    return json.dumps({"clock": event.clock, **replaces, **event.detail})


def search(
    state: State, text: str, verdict: str | None, limit: int | None, reviewer: str | None
) -> pa.Table:
    ledger, known = state.ledger, state.contents.known
    visible = visible_to(state, reviewer)
    if verdict == "unread":
        # The ranking has learnt the others' verdicts, so it must not order the rows that have them.
        rows = np.append(state.ranking().best(state.to_offer()), np.flatnonzero(~visible & ~known))
    elif verdict == "known":
        rows = _known_as_shown(state, visible)
    else:
        is_wanted = visible & (ledger.codes == CODES[verdict]) if verdict else visible
        rows = ledger.in_reading_order(is_wanted)[::-1]
    if text:
        found = state.contents.records.containing(text, rows)
        for index in np.flatnonzero(visible[rows] & (ledger.first[rows] > 0)):
            remarks = (f"{e.reviewer} {_remark(e)}" for e in ledger.standing(rows[index]))
            found[index] |= text.casefold() in " ".join(remarks).casefold()
        rows = rows[found]
    return without_own_fields(with_verdicts(state, rows[:limit], reviewer))


def _remark(entry: Event) -> str:
    return ", ".join(filter(None, (entry.exclusion_reason, entry.note)))


def _opinion(entry: Event) -> str:
    remark = _remark(entry)
    return f"{entry.reviewer}: {entry.verdict}" + (f" ({remark})" if remark else "")


def disagreements(state: State, reviewer: str | None) -> pa.Table:
    ledger = state.ledger
    visible = visible_to(state, reviewer)
    rows = ledger.in_reading_order(ledger.codes == DISPUTED)
    opinions = [
        "; ".join(map(_opinion, ledger.standing(row))) if visible[row] else ""
        for row in rows.tolist()
    ]
    return to_check(state, rows, reviewer, verdict_opinions=opinions)


def progress(state: State) -> pa.Table:
    rows = state.ledger.in_reading_order()
    return pa.table(
        {
            "n_read": np.arange(1, len(rows) + 1),
            "n_found": np.cumsum(state.ledger.codes[rows] == YES),
            "source": pa.array(_sources(state, rows), pa.string()),
        }
    )


def duplicates(state: State, doubtful: bool) -> pa.Table:
    """Pairs of records, each with its own cells as they were read."""
    contents, origins = state.contents, state.contents.origins
    if doubtful:
        first, second, rules = state.doubtful()
    else:
        second = origins.duplicates()
        first, rules = origins.parents[second], origins.rules[second]
    firsts = without_own_fields(contents.cells_as_read(first))
    seconds = without_own_fields(contents.cells_as_read(second))
    own = [name for name in contents.records.shown_names if name in firsts.column_names]
    reserved = {*REVIEW_COLUMNS, "rule", *(f"duplicate_{cells.fold(name)}" for name in own)}
    names = output_names(own, reserved)
    return pa.table(
        origins.named(first)
        | {shown: firsts[name] for name, shown in names.items()}
        | {f"duplicate_{shown}": seconds[name] for name, shown in names.items()}
        | {"duplicate_rule": origins.rule_texts(rules)}
        | origins.named(second, "duplicate_")
        | {"row_key": pa.array(contents.keys.of(origins.places[first]), pa.string())}
        | {"duplicate_row_key": pa.array(contents.keys.of(origins.places[second]), pa.string())}
    )


def export(state: State, what: str, reviewer: str | None) -> pa.Table:
    ledger, origins = state.ledger, state.contents.origins
    if what == "log":
        events = shown_to(state, ledger.events.values(), reviewer)
        return _naming_records(state, log(state, events), events)
    if what == "duplicates":
        merged = origins.duplicates()
        facts = origins.named(merged, "duplicate_")
        facts["duplicate_rule"] = origins.rule_texts(origins.rules[merged])
        return with_verdicts(state, origins.positions[merged], reviewer, **facts)
    visible = visible_to(state, reviewer)
    known = _known_as_shown(state, visible)
    if what != "all":
        found = ledger.in_reading_order(visible & (ledger.codes == YES))
        return with_verdicts(state, found if what == "found" else np.append(known, found), reviewer)
    unread = state.ranking().best(np.flatnonzero(state.unread()))
    hidden = np.flatnonzero(~visible & ~state.contents.known)
    rows = np.concatenate([known, ledger.in_reading_order(visible), unread, hidden])
    chances = pa.array(probabilities(state)[rows], mask=~visible[rows])
    return with_verdicts(state, rows, reviewer, probability=chances)
