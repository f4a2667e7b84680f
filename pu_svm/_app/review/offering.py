"""Which rows a reviewer is to read next, and holding them so that colleagues get other ones."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from pu_svm._app.review.file.state import State
from pu_svm._app.review.listings import to_check
from pu_svm._base.checks import check_number
from pu_svm._base.types import Integers, Mask


def to_read(state: State, n: int, skip: int, reviewer: str | None, hold_minutes: float) -> pa.Table:
    if reviewer is not None:
        with state.reading():
            state.ranking()  # A refit is too slow to be done while colleagues wait to write.
    return _hand_out(
        state, lambda free: _likeliest(state, skip + n, free)[skip:], reviewer, hold_minutes
    )


def to_audit(state: State, n: int | None, reviewer: str | None, hold_minutes: float) -> pa.Table:
    return _hand_out(state, lambda free: _among(state.pending(), free)[:n], reviewer, hold_minutes)


def second_opinions(state: State, n: int, reviewer: str) -> pa.Table:
    with state.reading():
        return to_check(state, _judged_by_others_alone(state, reviewer)[:n])


def to_double_screen(state: State, n: int, skip: int, reviewer: str) -> pa.Table:
    with state.reading():
        rows = np.append(
            _judged_by_others_alone(state, reviewer), _likeliest(state, skip + n, None)
        )
        return to_check(state, rows[skip : skip + n])


def _among(rows: Integers, free: Mask | None) -> Integers:
    return rows if free is None else rows[free[rows]]


def _likeliest(state: State, n: int, free: Mask | None) -> Integers:
    """The first `n` unread rows: those passed over, then by rank, and last an open audit's."""
    ranking, offered = state.ranking(), _among(state.to_offer(), free)
    was_passed = state.passed_over()[offered]
    parts = [ranking.best(offered[was_passed], n), ranking.best(offered[~was_passed], n)]
    return np.concatenate([*parts, _among(state.pending(), free)])[:n]


def _judged_by_others_alone(state: State, reviewer: str) -> Integers:
    return state.ledger.in_reading_order(~state.ledger.judged_by(reviewer))


def _hand_out(
    state: State, choose: Callable[[Mask | None], Integers], reviewer: str | None, minutes: float
) -> pa.Table:
    """What `choose` picks of the rows that no colleague holds; or, if none is left, of all."""
    check_number("hold_minutes", minutes, at_least=0)

    def chosen() -> Integers:
        if reviewer is not None and len(rows := choose(~_held_by_others(state, reviewer))):
            return rows
        return choose(None)

    if reviewer is not None and minutes:
        with suppress(PermissionError), state.writing():  # A read-only review holds nothing.
            _hold(state, rows := chosen(), reviewer, minutes)
            return to_check(state, rows)
    with state.reading():
        return to_check(state, chosen())


def _held_by_others(state: State, reviewer: str) -> Mask:
    query = "SELECT record FROM holds WHERE reviewer != ? AND until > ?"
    lines = state.store.database.execute(query, (reviewer, time.time()))
    held = np.zeros(state.contents.n_rows, bool)
    with state.store.decoding("holds"):
        held[state.contents.origins.positions[[record for (record,) in lines]]] = True
    return held


def _hold(state: State, rows: Integers, reviewer: str, minutes: float) -> None:
    """A colleague's hold stays theirs, and a hold is never shortened."""
    database, now = state.store.database, time.time()
    database.execute("DELETE FROM holds WHERE until <= ?", (now,))
    records = state.contents.origins.leads[rows].tolist()
    database.executemany(
        "INSERT INTO holds VALUES (?, ?, ?) ON CONFLICT (record) DO UPDATE"
        " SET until = max(until, excluded.until) WHERE reviewer = excluded.reviewer",
        [(record, reviewer, now + 60 * minutes) for record in records],
    )
