"""A random sample of a stream of rows, the same however the stream is cut into chunks.

Each row draws a ticket from the seed and its place, or from the seed and its group. The rows with
the lowest tickets are the sample, so a group is in or out as a whole.
"""

import numpy as np

from pu_svm._io.batch import Batch
from pu_svm._workflow.hashing import hash_texts, mix


def draw_tickets(rows: Batch, group: str | None, seed: int) -> np.ndarray:
    identities = mix(rows.places) if group is None else group_codes(rows, group)
    return mix(identities, seed)


def group_codes(rows: Batch, group: str) -> np.ndarray:
    """A number for each row's group. A row with none is a group by itself."""
    names = rows.ids(group)
    return np.where(names == "", mix(rows.places), hash_texts(names))


def first_excluded(tickets: np.ndarray, size: int) -> np.uint64 | None:
    """The lowest ticket that a sample of at most `size` leaves out, if it leaves any out."""
    return np.partition(tickets, size)[size] if len(tickets) > size else None


class LowestTickets:
    """Keeps the at most `size` rows with the lowest tickets, in their order of arrival."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._parts: list[tuple[Batch, np.ndarray]] = []
        self._n_held = 0
        self._bar: np.uint64 | None = None

    def add(self, rows: Batch, tickets: np.ndarray, bar: np.uint64 | None = None) -> None:
        """`bar` is a ticket that is known to be out, as the chunk was thinned before it came."""
        self._lower_bar(bar)
        self._hold(rows, tickets)
        if self._n_held > 1.5 * self._size:
            self._thin()

    def _lower_bar(self, bar: np.uint64 | None) -> None:
        if bar is not None and (self._bar is None or bar < self._bar):
            self._bar = bar

    def _hold(self, rows: Batch, tickets: np.ndarray) -> None:
        if self._bar is not None:
            kept = tickets < self._bar
            rows, tickets = rows.take(kept), tickets[kept]
        if len(rows):
            self._parts.append((rows, tickets))
            self._n_held += len(rows)

    def _thin(self) -> None:
        parts, self._parts, self._n_held = self._parts, [], 0
        if parts:
            self._lower_bar(first_excluded(np.concatenate([t for _, t in parts]), self._size))
        for rows, tickets in parts:
            self._hold(rows, tickets)

    def sample(self) -> list[Batch]:
        self._thin()
        return [rows for rows, _ in self._parts]
