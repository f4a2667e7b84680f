"""Which rows a reviewer is to read next, and holding them so that colleagues get other ones."""

import time
from collections.abc import Callable

import numpy as np

from pu_svm._base.types import Integers, Mask
from pu_svm._review.file.state import State


def likeliest(state: State, n: int, left_out: Mask | None = None) -> Integers:
    """The first `n` unread rows: those passed over, then by rank, and last an open audit's."""
    ranking, offered, pending = state.ranking(), state.to_offer(), state.pending()
    if left_out is not None:
        offered, pending = offered[~left_out[offered]], pending[~left_out[pending]]
    was_passed = state.passed_over()[offered]
    parts = [ranking.best(offered[was_passed], n), ranking.best(offered[~was_passed], n), pending]
    return np.concatenate(parts)[:n]


def judged_by_others_alone(state: State, reviewer: str) -> Integers:
    return state.ledger.in_reading_order(~state.ledger.judged_by(reviewer))


def free(state: State, choose: Callable[[Mask], Integers], reviewer: str | None) -> Integers:
    """What `choose` picks while it leaves out the rows that colleagues hold; failing that, any."""
    nothing = np.zeros(state.contents.n_rows, bool)
    rows = choose(nothing if reviewer is None else _held_by_others(state, reviewer))
    return rows if len(rows) else choose(nothing)


def _held_by_others(state: State, reviewer: str) -> Mask:
    query = "SELECT record FROM holds WHERE reviewer != ? AND until > ?"
    lines = state.store.database.execute(query, (reviewer, time.time()))
    held = np.zeros(state.contents.n_rows, bool)
    with state.store.decoding("holds"):
        held[state.contents.origins.positions[[record for (record,) in lines]]] = True
    return held


def hold(state: State, rows: Integers, reviewer: str, minutes: float) -> None:
    """A colleague's hold stays theirs, and a hold is never shortened."""
    database, now = state.store.database, time.time()
    database.execute("DELETE FROM holds WHERE until <= ?", (now,))
    records = state.contents.origins.leads[rows].tolist()
    database.executemany(
        "INSERT INTO holds VALUES (?, ?, ?) ON CONFLICT (record) DO UPDATE"
        " SET until = max(until, excluded.until) WHERE reviewer = excluded.reviewer",
        [(record, reviewer, now + 60 * minutes) for record in records],
    )
