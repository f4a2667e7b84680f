"""An open review file: its events as they stand, and the ranking that follows from them."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pu_svm._app.dataset.events import ID_BYTES, ON_ROWS, TICKS_PER_SECOND, Event, in_order
from pu_svm._app.review.file import audits
from pu_svm._app.review.file.audits import AuditRecord
from pu_svm._app.review.file.contents import Contents, Pairs
from pu_svm._app.review.file.ledger import Ledger
from pu_svm._app.review.file.store import Store
from pu_svm._app.review.file.tables import now
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, is_decided

if TYPE_CHECKING:
    from pu_svm._app.review.ranker import Ranker, Ranking

_LOGS = ("changes", "events")


class Change(NamedTuple):
    """A line of the log of changes to the rows. schema.sql explains the fields."""

    number: int
    time: str
    action: str
    n_records: int
    contents: int


def log_change(store: Store, action: str, n_records: int) -> None:
    """Call it once the contents are saved, so that every open review reads them again."""
    line = store.length("changes") + 1, now(), action, n_records, store.items_checksum()
    store.append("changes", [line])


class State:
    """Use it inside `reading` or `writing`, which first take in what other processes did.

    The file names records, whose places never change. Everything here is by the positions of
    today's rows, so the ranking and the counts need not know of merges and splits.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        # For each log, how many lines were taken in, and their checksum. None asks for a new start.
        self._taken_in: dict[str, tuple[int, int]] | None = None

    @contextmanager
    def reading(self) -> Iterator[Self]:
        with self.store.reading():
            self.catch_up()
            yield self

    @contextmanager
    def writing(self) -> Iterator[Self]:
        """What the block writes is seen from the next block on, or after `catch_up`."""
        with self.store.writing():
            self.catch_up()
            yield self

    def catch_up(self) -> None:
        """Take in what is new in the file. If a block's writes are then lost, it starts again."""
        store = self.store
        ends = {log: store.end_of(log) for log in _LOGS}
        if ends == self._taken_in:
            return
        taken_in = self._taken_in
        self._taken_in = None  # It stays None if Ctrl-C comes half way.
        if (
            taken_in is None
            or taken_in["changes"] != ends["changes"]
            # A backup or a colleague's copy has taken the file's place.
            or any(store.checksum_at(log, n) != checksum for log, (n, checksum) in taken_in.items())
        ):
            self._start_again()
            taken_in = dict.fromkeys(_LOGS, (0, 0))
        with store.decoding("events"):
            self._take_in(in_order(store.events_after(taken_in["events"][0])))
        self._taken_in = ends

    def _start_again(self) -> None:
        self.changes = [Change(*line) for line in self.store.lines_after("changes", 0)]
        if not self.changes:
            raise self.store.damaged("it has no rows")
        self.contents = Contents(self.store)
        ends = self.contents.origins.leads.searchsorted([one.n_records for one in self.changes])
        self.pile_ends: list[int] = np.unique(ends).tolist()  # after each addition that had rows
        self._forget_events()

    def _forget_events(self) -> None:
        self.ledger = Ledger(self.contents.known)
        self.audits: list[AuditRecord] = []
        self.added_after = [0] * len(self.pile_ends)  # The ledger had so many entries by each.
        self._passed_over = np.zeros(self.contents.n_rows, bool)
        self._ranker: Ranker | None = None
        self._ranked: tuple[np.ndarray, Ranking] | None = None

    def _take_in(self, events: list[Event]) -> None:
        if not self.ledger.can_add(events):  # A colleague's log has brought earlier ones.
            events = in_order([*self.ledger.events.values(), *events])
            self._forget_events()
        ledger, origins = self.ledger, self.contents.origins
        known_before = self.known()
        ledger.add(events, origins.rows_at([event.place for event in events]).tolist())
        if not np.array_equal(known_before, self.known()):
            self._ranker = self._ranked = None
        for event in events:
            self._follow(event)
        for pile in self.piles():  # A pile may have shrunk since a depth was noted.
            ledger.depth[pile] = ledger.depth[pile].clip(0, np.count_nonzero(pile) - 1)

    def _follow(self, event: Event) -> None:
        """Note what an event does to the piles, the audits and the rows that were passed over."""
        contents, n_entries = self.contents, self.ledger.n_entries_at[event.id]
        if "passed" in event.detail:
            records = contents.keys.records(event.detail["passed"])
            self._passed_over[contents.origins.positions[records]] = True
        if event.action == "add":
            start = int(contents.places.searchsorted(event.place))
            if start in self.pile_ends[:-1]:
                self.added_after[self.pile_ends.index(start) + 1] = n_entries
        elif event.action == "audit":
            audit = audits.over_rows(event, contents.origins, contents.keys)
            if len(audit.rows):
                kind = event.detail["kind"]
                self.audits.append(AuditRecord(audit, kind, event.time, n_entries, id=event.id))
        elif event.action == "close":
            for record in self.open_audits():
                if record.id in event.replaces:
                    record.closed_after = n_entries

    def log(self, events: Sequence[Event]) -> None:
        """Save events and take them in. Those made here get their time, id and clock."""
        latest = self.ledger.latest
        clock = max(int(time.time() * TICKS_PER_SECOND), latest.clock + 1 if latest else 0)
        moment = now()
        self.store.append_events(
            event._replace(
                time=event.time or moment,
                id=event.id or "e" + secrets.token_hex(ID_BYTES),
                clock=event.clock or clock + turn,
            )
            for turn, event in enumerate(events)
        )
        self.catch_up()

    def double_screeners(self) -> set[str]:
        """Their folded names. Of those who work in another copy, the log tells."""
        chosen = self.ledger.double_screens | self.contents.choices("double_screen")
        return {name for name, does in chosen.items() if does}

    def row_of(self, event: Event) -> int:
        origins = self.contents.origins
        return int(origins.positions[origins.places.searchsorted(event.place)])

    def splits_and_merges(self) -> list[Event]:
        return [event for event in self.ledger.events.values() if event.action in ON_ROWS]

    def doubtful(self) -> Pairs:
        """A pair of records for each two rows that look alike, unless someone set them apart."""
        origins = self.contents.origins
        pairs = self.contents.doubtful.between_rows(origins)
        splits = [event for event in self.splits_and_merges() if event.action == "split"]
        parted = origins.pair_keys(
            origins.records_at([event.place for event in splits]),
            self.contents.keys.records([event.detail["other"] for event in splits]),
        )
        return pairs.take(~np.isin(origins.pair_keys(pairs.first, pairs.second), parted))

    def open_audits(self) -> list[AuditRecord]:
        return [record for record in self.audits if record.closed_after is None]

    def pending(self) -> Integers:
        """The rows that open audits still wait for, in the order in which to check them."""
        drawn = [row for record in self.open_audits() for row in record.audit.rows.tolist()]
        rows = np.array(list(dict.fromkeys(drawn)), int)
        return rows[self.ledger.codes[rows] == BLANK]

    def known(self) -> Mask:
        """The known positives that still stand: not those that were given a no."""
        return self.contents.known & (self.ledger.codes == BLANK)

    def unread(self) -> Mask:
        """The pile's rows that have no verdict of any kind."""
        return ~self.contents.known & (self.ledger.codes == BLANK)

    def passed_over(self) -> Mask:
        """Unread rows that were left blank above an answered one, or split off from another."""
        return self._passed_over & self.unread()

    def to_offer(self) -> Integers:
        """Unread rows, without an audit's: answering those by rank would spoil its sample."""
        offered = self.unread()
        offered[self.pending()] = False
        return np.flatnonzero(offered)

    def piles(self) -> Iterator[Mask]:
        """The unlabeled rows of each addition."""
        for start, end in pairwise([0, *self.pile_ends]):
            pile = np.zeros(self.contents.n_rows, bool)
            pile[start:end] = ~self.contents.known[start:end]
            yield pile

    def free_depths(self, pile: Mask) -> Integers:
        """The places in a pile's reading order that no verdict holds: those of its unread rows."""
        free = np.ones(np.count_nonzero(pile), bool)
        taken = self.ledger.depth[pile & (self.ledger.codes != BLANK)]
        free[taken] = False
        return np.flatnonzero(free)[: len(free) - len(taken)]  # After a merge, two may share one.

    def ranker(self) -> "Ranker":
        if self._ranker is None:
            # The learners are slow to import, and the status needs none of them.
            from pu_svm._app.review.ranker import Ranker

            contents = self.contents
            spans = contents.preparation.spans if contents.features.shape[1] else []
            self._ranker = Ranker(
                known=self.known(),
                words=contents.words,
                features=contents.features,
                spans=[span for span in spans if span.kind != "words"],
                first=contents.metadata.get("first_margin"),
                seed=contents.settings["seed"],
                query=contents.settings["query"],
            )
        return self._ranker

    def ranking(self) -> "Ranking":
        """It is refitted only if a yes or a no has changed."""
        decided = np.where(is_decided(self.ledger.codes), self.ledger.codes, BLANK)
        if self._ranked is None or not np.array_equal(self._ranked[0], decided):
            self._ranked = decided, self.ranker().rank(decided)
        return self._ranked[1]
