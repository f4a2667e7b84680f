"""The rows that a reviewer is handed. Each public function begins its own transaction.

Rows that are handed to a named reviewer are held, so that colleagues get other ones.
"""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.fingerprints import mix
from pu_svm._app.io.cells import fold
from pu_svm._app.review.counting.reading import in_turn
from pu_svm._app.review.file.state import State
from pu_svm._app.review.listings import to_check
from pu_svm._app.review.reviewers import reviewer_name
from pu_svm._base.checks import check_number
from pu_svm._base.types import Integers
from pu_svm._base.words import BLANK


def to_read(state: State, n: int, skip: int, reviewer: str | None, hold_minutes: float) -> pa.Table:
    if reviewer is not None:
        with state.reading():
            state.ranking()  # A refit is too slow to be done while colleagues wait to write.
    return _hand_out(
        state, lambda held: _likeliest(state, skip + n, held)[skip:], reviewer, hold_minutes
    )


def to_audit(state: State, n: int | None, reviewer: str | None, hold_minutes: float) -> pa.Table:
    return _hand_out(state, lambda held: _free(state.pending(), held)[:n], reviewer, hold_minutes)


def second_opinions(state: State, n: int, reviewer: str | None) -> pa.Table:
    with state.reading():
        return to_check(state, _judged_by_others_alone(state, reviewer)[:n], reviewer)


def to_double_screen(state: State, n: int, skip: int, reviewer: str | None) -> pa.Table:
    _note_double_screener(state, reviewer_name(reviewer))
    with state.reading():
        judged = _judged_by_others_alone(state, reviewer)
        rows = np.append(judged, _likeliest(state, skip + n, held=[]))
        return to_check(state, rows[skip : skip + n], reviewer)


def _note_double_screener(state: State, reviewer: str) -> None:
    """From now on, the status knows that a row awaits a second verdict."""
    with state.reading():
        own = state.contents.preferences(reviewer)
    if not own.get("double_screen"):
        with suppress(PermissionError), state.writing():
            state.contents.set_preferences(reviewer, own | {"double_screen": True})


def _free(rows: Integers, held: list[int]) -> Integers:
    return rows[~np.isin(rows, held)] if held else rows


def _likeliest(state: State, n: int, held: list[int]) -> Integers:
    """The first `n` unread rows: those that are in turn, and last an open audit's."""
    offered = in_turn(state, n, _free(state.to_offer(), held))
    return np.append(offered, _free(state.pending(), held))[:n]


def _judged_by_others_alone(state: State, reviewer: str | None) -> Integers:
    """In a random order, since the order of reading would tell which rows were given a yes."""
    ledger = state.ledger
    rows = np.flatnonzero((ledger.codes != BLANK) & ~ledger.judged_by(reviewer_name(reviewer)))
    return rows[np.argsort(mix(state.contents.places[rows]))]


def _hand_out(
    state: State, choose: Callable[[list[int]], Integers], reviewer: str | None, minutes: float
) -> pa.Table:
    """What `choose` picks of the rows that no colleague holds; or, if none is left, of all."""
    check_number("hold_minutes", minutes, at_least=0)

    def chosen() -> Integers:
        held = [] if reviewer is None else _held_by_others(state, reviewer)
        rows = choose(held)
        return choose([]) if held and not len(rows) else rows

    if reviewer is not None and minutes:
        with suppress(PermissionError), state.writing():  # A read-only review holds nothing.
            rows = chosen()
            _hold(state, rows, reviewer, minutes)
            return to_check(state, rows, reviewer)
    with state.reading():
        return to_check(state, chosen(), reviewer)


def _held_by_others(state: State, reviewer: str) -> list[int]:
    query = "SELECT record FROM holds WHERE reviewer != ? AND until > ?"
    lines = state.store.database.execute(query, (fold(reviewer), time.time()))
    with state.store.decoding("holds"):
        return state.contents.origins.positions[[record for (record,) in lines]].tolist()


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
