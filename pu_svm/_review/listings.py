"""The tables that a review hands out. Call these inside `State.reading`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pu_svm._dataset.verdicts import CODES, DISPUTED, WORDS, YES
from pu_svm._io.readers.references import OWN_FIELDS
from pu_svm._review.counting.counts import probabilities
from pu_svm._review.file.ledger import Entry
from pu_svm._review.file.state import State

EXPORTS = ("positives", "found", "log", "all", "duplicates")


def _strings(texts: Sequence[str]) -> pa.Array:
    return pa.array(texts, pa.string())


def without_own_fields(table: pa.Table) -> pa.Table:
    """A reference's fields as its file had them are for RIS output, not for people."""
    return table.select([name for name in table.column_names if name != OWN_FIELDS])


def to_check(state: State, rows: np.ndarray, **more: pa.Array) -> pa.Table:
    """Rows with an empty verdict to fill in, and no score that could sway it."""
    table = state.contents.records.show(rows, **more, verdict=_strings([""] * len(rows)))
    return without_own_fields(table)


def _sources(state: State, rows: np.ndarray) -> pa.Array:
    """How each row came to be read."""
    sources = np.where(state.ledger.ranked[rows], "ranking", "chosen").astype(object)
    for record in state.audits:
        sources[np.isin(rows, record.audit.rows[record.answers(state.ledger) != 0])] = "audit"
    sources[state.ledger.first[rows] == 0] = ""
    sources[state.contents.known[rows]] = "known"
    return _strings(sources.tolist())


def with_verdicts(state: State, rows: np.ndarray, **more: pa.Array) -> pa.Table:
    """Rows with the verdict that stands, and who gave it."""
    standing = [state.ledger.standing(row) for row in rows.tolist()]
    codes = np.where(state.contents.known[rows], YES, state.ledger.codes[rows]).tolist()
    names = [
        "; ".join(e.reviewer + f": {e.verdict}" * (WORDS[code] != e.verdict) for e in entries)
        for code, entries in zip(codes, standing, strict=True)
    ]
    return state.contents.records.show(
        rows,
        **more,
        verdict=_strings([WORDS[code] for code in codes]),
        verdict_source=_sources(state, rows),
        verdict_reviewer=_strings(names),
        verdict_time=_strings([max((e.time for e in of), default="") for of in standing]),
        verdict_note=_strings(["; ".join(e.note for e in of if e.note) for of in standing]),
    )


def log(state: State, entries: Sequence[Entry]) -> pa.Table:
    actions = ["undo" if e.undoes else "settle" if e.settles else "record" for e in entries]
    rows = np.array([entry.row for entry in entries], int)
    return state.contents.records.show(
        rows,
        verdict=_strings([entry.verdict for entry in entries]),
        verdict_action=_strings(actions),
        verdict_source=_sources(state, rows),
        verdict_reviewer=_strings([entry.reviewer for entry in entries]),
        verdict_time=_strings([entry.time for entry in entries]),
        verdict_note=_strings([entry.note for entry in entries]),
    )


def search(state: State, text: str, verdict: str | None, limit: int | None) -> pa.Table:
    ledger = state.ledger
    rows = ledger.in_reading_order(verdict is None or ledger.codes == CODES[verdict])[::-1]
    if text:
        remarks = (" ".join(f"{e.reviewer} {e.note}" for e in ledger.standing(r)) for r in rows)
        in_remarks = np.array([text.casefold() in remark.casefold() for remark in remarks], bool)
        rows = rows[in_remarks | state.contents.records.containing(text, rows)]
    return without_own_fields(with_verdicts(state, rows[:limit]))


def disagreements(state: State) -> pa.Table:
    rows = state.ledger.in_reading_order(state.ledger.codes == DISPUTED)
    opinions = [
        "; ".join(
            f"{entry.reviewer}: {entry.verdict}" + f" ({entry.note})" * bool(entry.note)
            for entry in state.ledger.standing(row)
        )
        for row in rows.tolist()
    ]
    return to_check(state, rows, verdict_opinions=_strings(opinions))


def second_opinions(state: State, n: int, reviewer: str) -> pa.Table:
    ledger = state.ledger
    rows = [
        row for row in ledger.in_reading_order().tolist() if not ledger.latest_by(row, reviewer)
    ]
    return to_check(state, np.array(rows[:n], int))


def progress(state: State) -> pa.Table:
    rows = state.ledger.in_reading_order()
    return pa.table(
        {
            "n_read": np.arange(1, len(rows) + 1),
            "n_found": np.cumsum(state.ledger.codes[rows] == YES),
            "source": _sources(state, rows),
        }
    )


def export(state: State, what: str) -> pa.Table:
    ledger, known = state.ledger, np.flatnonzero(state.contents.known)
    if what == "log":
        return log(state, ledger.entries)
    if what == "duplicates":
        rows, origins = state.contents.origins.duplicates()
        return with_verdicts(state, rows, **{f"duplicate_{k}": v for k, v in origins.items()})
    if what != "all":
        found = ledger.in_reading_order(ledger.codes == YES)
        return with_verdicts(state, found if what == "found" else np.append(known, found))
    unread = np.flatnonzero(state.unread())
    rows = np.concatenate(
        [known, ledger.in_reading_order(), state.ranking().best(unread, len(unread))]
    )
    return with_verdicts(state, rows, probability=pa.array(probabilities(state)[rows]))
