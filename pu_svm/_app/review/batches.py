"""Batches: the rows that a reviewer is handed, and finding them again when a sheet comes back.

Rows that are handed to a named reviewer are held, so that colleagues get other ones. The functions
that take a `State` begin their own transaction; call those that take `Contents` inside one.
"""

import time
from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.fingerprints import mix
from pu_svm._app.dataset.inputs import Rows, sources_of
from pu_svm._app.dataset.sheets import answers
from pu_svm._app.dataset.sheets.mangling import comparable_values
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.cells import fold
from pu_svm._app.review.counting.stopping import in_turn
from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.keys import is_key
from pu_svm._app.review.file.records import as_batch
from pu_svm._app.review.file.state import State
from pu_svm._app.review.listings import to_check
from pu_svm._app.review.reviewers import reviewer_name
from pu_svm._base.checks import check_number
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK


def to_read(state: State, n: int, skip: int, reviewer: str | None, hold_minutes: float) -> pa.Table:
    if reviewer is not None:
        with state.reading():
            state.ranking()  # A refit is too slow to be done while colleagues wait to write.
    return _hand_out(
        state, lambda free: _likeliest(state, skip + n, free)[skip:], reviewer, hold_minutes
    )


def to_audit(state: State, n: int | None, reviewer: str | None, hold_minutes: float) -> pa.Table:
    return _hand_out(state, lambda free: _among(state.pending(), free)[:n], reviewer, hold_minutes)


def second_opinions(state: State, n: int, reviewer: str | None) -> pa.Table:
    with state.reading():
        return to_check(state, _judged_by_others_alone(state, reviewer)[:n], reviewer)


def to_double_screen(state: State, n: int, skip: int, reviewer: str | None) -> pa.Table:
    _note_double_screener(state, reviewer_name(reviewer))
    with state.reading():
        judged = _judged_by_others_alone(state, reviewer)
        rows = np.append(judged, _likeliest(state, skip + n, free=None))
        return to_check(state, rows[skip : skip + n], reviewer)


def _note_double_screener(state: State, reviewer: str) -> None:
    """From now on, the status knows that a row awaits a second verdict."""
    with state.reading():
        own = state.contents.preferences(reviewer)
    if not own.get("double_screen"):
        with suppress(PermissionError), state.writing():
            state.contents.set_preferences(reviewer, own | {"double_screen": True})


def _among(rows: Integers, free: Mask | None) -> Integers:
    return rows if free is None else rows[free[rows]]


def _likeliest(state: State, n: int, free: Mask | None) -> Integers:
    """The first `n` unread rows: those that are in turn, and last an open audit's."""
    offered = in_turn(state, n, _among(state.to_offer(), free))
    return np.append(offered, _among(state.pending(), free))[:n]


def _judged_by_others_alone(state: State, reviewer: str | None) -> Integers:
    """In a random order, since the order of reading would tell which rows were given a yes."""
    ledger = state.ledger
    rows = np.flatnonzero((ledger.codes != BLANK) & ~ledger.judged_by(reviewer_name(reviewer)))
    return rows[np.argsort(mix(state.contents.metadata["place"][rows]))]


def _hand_out(
    state: State, choose: Callable[[Mask | None], Integers], reviewer: str | None, minutes: float
) -> pa.Table:
    """What `choose` picks of the rows that no colleague holds; or, if none is left, of all."""
    check_number("hold_minutes", minutes, at_least=0)

    def chosen() -> Integers:
        if reviewer is None:
            return choose(None)
        rows = choose(~_held_by_others(state, reviewer))
        return rows if len(rows) else choose(None)

    if reviewer is not None and minutes:
        with suppress(PermissionError), state.writing():  # A read-only review holds nothing.
            rows = chosen()
            _hold(state, rows, reviewer, minutes)
            return to_check(state, rows, reviewer)
    with state.reading():
        return to_check(state, chosen(), reviewer)


def _held_by_others(state: State, reviewer: str) -> Mask:
    query = "SELECT record FROM holds WHERE reviewer != ? AND until > ?"
    lines = state.store.database.execute(query, (fold(reviewer), time.time()))
    held = np.zeros(state.contents.n_rows, bool)
    with state.store.decoding("holds"):
        held[state.contents.origins.positions[[record for (record,) in lines]]] = True
    return held


def _hold(state: State, rows: Integers, reviewer: str, minutes: float) -> None:
    """A colleague's hold stays theirs, and a hold is never shortened."""
    database = state.store.database
    now = time.time()
    database.execute("DELETE FROM holds WHERE until <= ?", (now,))
    records = state.contents.origins.leads[rows].tolist()
    database.executemany(
        "INSERT INTO holds VALUES (?, ?, ?) ON CONFLICT (record) DO UPDATE"
        " SET until = max(until, excluded.until) WHERE reviewer = excluded.reviewer",
        [(record, fold(reviewer), now + 60 * minutes) for record in records],
    )


def lines_of(state: State, batch: Rows, column: str) -> list[Event]:
    """What each line of a batch says of its record, also if it is blank."""
    sources, lookup = sources_of(batch, "batch"), _ReviewLookup(state.contents)
    known = state.ledger.entries
    return answers.read_answers(
        sources, lookup, column, with_blanks=True, to_save=True, known=known
    )


def rows_named(contents: Contents, batch: Rows) -> Integers:
    places = answers.read_places(sources_of(batch, "batch"), _ReviewLookup(contents))
    return contents.origins.rows_at(places)


def records_named(contents: Contents, batch: Rows) -> tuple[Integers, Integers | None]:
    """The record that each line names; and, in a list of duplicates, the other one of its pair."""
    firsts, seconds = answers.read_pairs(sources_of(batch, "batch"), _ReviewLookup(contents))
    number_of = contents.origins.places.searchsorted
    return number_of(firsts), None if seconds is None else number_of(seconds)


class _ReviewLookup:
    """A review's records, as `locating.Lookup` asks for them."""

    can_change = False

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.files = dict(enumerate(contents.origins.files))
        self.names = contents.records.names
        self.id_column = contents.records.id_column
        self.n_rows = contents.n_rows

    def rows_at(self, places: Integers) -> list[tuple[Integers, Batch]]:
        """A duplicate has its own cells, where they were kept. Any other record has its row's."""
        origins = self.contents.origins
        copy_places, copies = self.contents.copies
        numbers = origins.places.searchsorted(places).clip(max=len(origins.places) - 1)
        numbers = numbers[origins.places[numbers] == places]
        places, positions = origins.places[numbers], origins.positions[numbers]
        has_own = (origins.leads[positions] != numbers) & np.isin(places, copy_places)
        parts = [
            (places[~has_own], self.contents.records.table, positions[~has_own]),
            (places[has_own], copies, copy_places.searchsorted(places[has_own])),
        ]
        return [(own, as_batch(table.take(at))) for own, table, at in parts if len(own)]

    def places_of(self, ids: Collection[str]) -> dict[str, list[int]]:
        """A row answers to the id of each of its records, and is given once for each id."""
        records = self.contents.records
        copy_places, copies = self.contents.copies
        of_rows = self.contents.metadata["place"], records.ids
        of_copies = copy_places, records.ids_in(copies)
        found: dict[str, dict[int, int]] = {}
        for places, own in (of_rows, of_copies):
            is_wanted = pc.is_in(own, pa.array(ids, own.type))
            at = np.flatnonzero(is_wanted.to_numpy(zero_copy_only=False))
            rows = self.contents.origins.rows_at(places[at])
            for text, row, place in zip(own.take(at).to_pylist(), rows, places[at], strict=True):
                found.setdefault(text, {}).setdefault(int(row), int(place))
        return {text: list(by_row.values()) for text, by_row in found.items()}

    def places_of_keys(self, keys: Collection[str]) -> dict[str, list[int]]:
        places = {key: self.contents.keys.place_of(key) for key in keys if is_key(key)}
        return {key: [] if place is None else [place] for key, place in places.items()}

    def values_in(self, name: str, values: Collection[str]) -> set[str]:
        column = as_batch(self.contents.records.table.select([name]))
        return set(values).intersection(comparable_values(column, name))
