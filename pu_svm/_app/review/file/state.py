"""An open review file: its logs as they stand, and the ranking that follows from them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.ledger import Ledger, LogEntry
from pu_svm._app.review.file.store import Store
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, UNSURE, is_decided
from pu_svm._pu.audit import OUTSIDE, Audit, as_sampled, is_in_order

if TYPE_CHECKING:
    from pu_svm._app.review.ranker import Ranker, Ranking

_LOGS = ("changes", "verdicts", "audits", "passed_over")


@dataclass
class AuditRecord:
    """An audit as a review keeps it, with the answers that it has so far."""

    audit: Audit
    kind: str  # "guided" or "plain"
    time: str
    drawn_after: int  # The verdict log was this long when the audit was drawn.
    closed_after: int | None = None

    def answers(self, ledger: Ledger) -> np.ndarray:
        """The verdict codes of its rows. Once it is closed, a row may be read for its rank."""
        codes = ledger.codes[self.audit.rows]
        if self.closed_after is None or (codes != BLANK).all():
            return codes
        return np.where(ledger.first[self.audit.rows] <= self.closed_after, codes, BLANK)

    def sample(self, ledger: Ledger) -> np.ndarray:
        """The answers that the count may use. A row that was passed over can be decided later."""
        in_sample = as_sampled(self.answers(ledger)) != BLANK
        codes = ledger.codes[self.audit.rows]
        return np.where(in_sample, np.where(is_decided(codes), codes, UNSURE), BLANK)

    def is_in_order(self, ledger: Ledger) -> bool:
        """Whether its rows were answered from the first on, with none left out."""
        return is_in_order(self.answers(ledger))

    def n_skipped(self, ledger: Ledger) -> int:
        """The rows of its sample that were passed over, and still have no verdict."""
        is_unread = ledger.codes[self.audit.rows] == BLANK
        return int((is_unread & (self.sample(ledger) != BLANK)).sum())


class Change(NamedTuple):
    """A line of the log of changes to the rows. schema.sql explains the fields."""

    number: int
    time: str
    action: str
    n_records: int
    n_verdicts: int
    contents: int


def log_change(store: Store, action: str, n_records: int) -> None:
    """Call it once the contents are saved, so that every open review reads them again."""
    n_verdicts = store.length("verdicts")
    store.append_now("changes", action, n_records, n_verdicts, store.items_checksum())


class State:
    """Use it inside `reading` or `writing`, which first take in what other processes did.

    The file names records, whose numbers never change. Everything here is by the positions of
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
        self._take_in_verdicts(taken_in["verdicts"][0])
        self._take_in_audits(taken_in["audits"][0])
        self._take_in_passed_over(taken_in["passed_over"][0])
        self._taken_in = ends

    def _start_again(self) -> None:
        self.changes = [Change(*line) for line in self.store.lines_after("changes", 0)]
        if not self.changes:
            raise self.store.damaged("it has no rows")
        self.contents = contents = Contents(self.store)
        origins = contents.origins
        self.pile_ends: list[int] = []  # the number of rows after each addition that brought some
        self.added_after: list[int] = []  # the length of the verdict log at each of those
        for change in self.changes:
            end = int(origins.leads.searchsorted(change.n_records))
            if end not in self.pile_ends:
                self.pile_ends.append(end)
                self.added_after.append(change.n_verdicts)
        # The oldest merge is first, so a row keeps its latest.
        merges = contents.settings["merged_after"]
        merged_after = {int(origins.positions[record]): n for record, n in merges}
        self.ledger = Ledger(contents.known, merged_after)
        self.audits: list[AuditRecord] = []
        self._passed_over = np.zeros(contents.n_rows, bool)
        self._ranker: Ranker | None = None
        self._ranked: tuple[np.ndarray, Ranking] | None = None

    def _take_in_verdicts(self, n_seen: int) -> None:
        ledger = self.ledger
        positions = self.contents.origins.positions
        known_before = self.known()
        with self.store.decoding("verdicts"):
            for line in self.store.lines_after("verdicts", n_seen):
                ledger.add(LogEntry.of(line, positions))
        if not np.array_equal(known_before, self.known()):
            self._ranker = self._ranked = None
        # After a merge, a pile may have shrunk since a depth was noted.
        if self.contents.settings["merged_after"]:
            for pile in self.piles():
                ledger.depth[pile] = np.minimum(ledger.depth[pile], np.count_nonzero(pile) - 1)

    def _take_in_audits(self, n_seen: int) -> None:
        for number, time, action, n_verdicts in self.store.lines_after("audits", n_seen):
            if action == "close":
                for record in self.open_audits():
                    record.closed_after = n_verdicts
                continue
            name = f"audit {number}"
            with self.store.decoding(name):
                audit = self._over_rows(Audit(**self.store.get_arrays(name)))
            if len(audit.rows):
                self.audits.append(AuditRecord(audit, action, time, n_verdicts))

    def _take_in_passed_over(self, n_seen: int) -> None:
        with self.store.decoding("passed_over"):
            records = [record for _, _, record in self.store.lines_after("passed_over", n_seen)]
            self._passed_over[self.contents.origins.positions[records]] = True

    def _over_rows(self, audit: Audit) -> Audit:
        """The audit with its records renumbered as today's rows.

        A record that has since been merged into another leaves the audit.
        """
        origins = self.contents.origins
        rows = origins.positions[audit.rows]
        covered = origins.leads[origins.leads < len(audit.strata)]
        return replace(
            audit, rows=rows[origins.leads[rows] == audit.rows], strata=audit.strata[covered]
        )

    def log_audit(self, kind: str, audit: Audit, frame: Integers) -> None:
        """Save an audit that was drawn from the rows `frame`, renumbered as their records."""
        origins = self.contents.origins
        records = origins.leads[frame]
        strata = np.full(len(origins.places), OUTSIDE, np.int8)
        strata[records] = audit.strata
        over_records = replace(audit, rows=records[audit.rows], strata=strata)
        self.store.append_now("audits", kind, len(self.ledger.entries))
        self.store.put_arrays(f"audit {self.store.length('audits')}", asdict(over_records))

    def log_audits_closed(self) -> None:
        self.store.append_now("audits", "close", len(self.ledger.entries))

    def log_passed_over(self, records: Integers) -> None:
        for record in records.tolist():
            self.store.append_now("passed_over", record)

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
