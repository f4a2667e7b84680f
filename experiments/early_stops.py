"""How often `can_stop` comes too early, in the worst case that the test allows.

Some positives are ranked at chance, in a new random order after every batch. The review's own
bookkeeping and rules judge the reading, and are asked after every batch. Only the ranking and the
file are stand-ins, so that thousands of reviews take a minute or two.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import cast

import numpy as np

from pu_svm import Audit
from pu_svm._app.review.counting.counts import count_left
from pu_svm._app.review.counting.stopping import Reading, basis_to_stop, reading_of
from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.ledger import Ledger, LogEntry
from pu_svm._app.review.file.state import AuditRecord, State
from pu_svm._app.review.ranker import Ranking
from pu_svm._app.review.recording import depths_of
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import NO, UNSURE, YES
from pu_svm._pu.audit import OUTSIDE
from pu_svm._pu.depth_curves import without_first_fit

RECALL, CONFIDENCE, BATCH = 0.95, 0.95, 15


class MadeUpReview(State):
    """Easy positives lead the ranking. Hard ones look like the negatives."""

    def __init__(self, seed: int, n_easy: int = 100, n_hard: int = 24, n_rows: int = 600) -> None:
        self.rng = np.random.default_rng(seed)
        kind = self.rng.permutation(n_rows)
        self.is_easy, self.truth = kind < n_easy, kind < n_easy + n_hard
        parts = {"known": np.zeros(n_rows, bool), "n_rows": n_rows, "curves": without_first_fit()}
        self.contents = cast(Contents, SimpleNamespace(**parts))
        self.ledger = Ledger(self.contents.known, {})
        self.audits = []
        self.pile_ends, self.added_after = [n_rows], [0]
        self._passed_over = np.zeros(n_rows, bool)
        self.scores = self.is_easy + self.rng.random(n_rows)

    def unread(self) -> Mask:
        return super().unread() & (np.arange(len(self.truth)) < self.pile_ends[-1])

    def ranking(self) -> Ranking:
        return Ranking(self.scores)

    def next(self, n: int = BATCH, without: Iterable[int] = ()) -> Integers:
        offered = self.unread() & ~self.passed_over()
        offered[list(without)] = False
        return self.ranking().best(np.flatnonzero(offered), n)

    def record(self, rows: Integers, unsure: Mask | bool = False) -> float:
        """Gives the recall after these rows."""
        ledger = self.ledger
        codes = np.where(unsure, UNSURE, np.where(self.truth, YES, NO))
        for row, depth in depths_of(self, rows.tolist(), by_rank=True).items():
            ledger.entries.append(cast(LogEntry, None))  # Only the log's length is used.
            ledger.codes[row], ledger.first[row] = codes[row], len(ledger.entries)
            ledger.depth[row], ledger.ranked[row] = depth
        self.scores = self.is_easy + self.rng.random(len(codes))
        return (self.ledger.codes == YES).sum() / self.truth[: self.pile_ends[-1]].sum()

    def can_stop(self) -> bool:
        audited = None
        if self.audits:
            _, low, high = count_left(self)[0].summarize(CONFIDENCE, len(self.truth))
            audited = low, high
        return bool(basis_to_stop(reading_of(self, 0), audited, False, RECALL, CONFIDENCE))


def in_order(review: MadeUpReview, unsure: Mask | bool = False) -> Iterator[float]:
    while len(rows := review.next()):
        yield review.record(rows, unsure)


def one_reader(review: MadeUpReview) -> Iterator[float]:
    review.record(review.next(review.is_easy.sum()))
    yield from in_order(review)


def top_rows_skipped(review: MadeUpReview) -> Iterator[float]:
    """The best three rows are never read."""
    skipped = review.next(3)
    review.record(review.next(review.is_easy.sum(), without=skipped))
    while len(rows := review.next(without=skipped)):
        yield review.record(rows)


def slow_colleague(review: MadeUpReview) -> Iterator[float]:
    """A colleague takes the best rows, and hands them in some batches later."""
    held = review.next()
    while len(rows := review.next(without=held)):
        yield review.record(rows)
        if review.rng.random() < 0.3:
            yield review.record(held)
            held = review.next()


def _puzzling(review: MadeUpReview) -> Mask:
    """A tenth of the hard positives, and a few negatives."""
    chances = np.where(review.truth, 0.1, 0.002)
    return ~review.is_easy & (review.rng.random(len(chances)) < chances)


def rows_left_blank(review: MadeUpReview) -> Iterator[float]:
    """Puzzling rows are left blank, sink in the ranking, and may be decided later."""
    review.record(review.next(review.is_easy.sum()))
    is_puzzling = _puzzling(review)
    while len(rows := review.next()):
        review._passed_over[rows[is_puzzling[rows]]] = True
        yield review.record(rows[~is_puzzling[rows]])
        if review.passed_over().any() and review.rng.random() < 0.1:
            yield review.record(np.flatnonzero(review.passed_over()))


def unsure_rows(review: MadeUpReview) -> Iterator[float]:
    review.record(review.next(review.is_easy.sum()))
    yield from in_order(review, unsure=_puzzling(review))


def rows_added(review: MadeUpReview) -> Iterator[float]:
    """A tenth of the rows come late. Only stops after that are counted."""
    review.pile_ends = [int(0.9 * len(review.truth))]
    review.record(review.next(int(review.rng.integers(200, 500))))
    review.pile_ends.append(len(review.truth))
    review.added_after.append(len(review.ledger.entries))
    yield from in_order(review)


def audits_between(review: MadeUpReview) -> Iterator[float]:
    """Audits of 60 rows take turns with reading, and either may say to stop."""
    review.record(review.next(review.is_easy.sum()))
    while len(unread := np.flatnonzero(review.unread())):
        drawn = Audit.draw(np.full(len(unread), 0.05), 60, review.rng)
        strata = np.where(review.unread(), 0, OUTSIDE)
        audit = Audit(unread[drawn.rows], strata, drawn.expected_rates)
        review.audits.append(AuditRecord(audit, "plain", "", len(review.ledger.entries)))
        yield review.record(audit.rows)
        yield review.record(review.next(60))


WAYS = (
    one_reader, top_rows_skipped, slow_colleague, rows_left_blank, unsure_rows, rows_added,
    audits_between,
)  # fmt: skip


def stops_early(way: Callable[[MadeUpReview], Iterator[float]], seed: int) -> bool:
    review = MadeUpReview(seed)
    for recall in way(review):
        if recall >= RECALL:
            return False
        if review.can_stop():
            return True
    return False


def stops_early_at_any_row(seed: int, n_easy: int, n_hard: int, n_rows: int = 2000) -> bool:
    """One reader asks after every row. The test is closest to passing just before a find."""
    finds = np.append(
        np.ones(n_easy, bool), np.random.default_rng(seed).permutation(n_rows) < n_hard
    )
    before_finds = (Reading.in_order(finds[:n], len(finds)) for n in np.flatnonzero(finds)[n_easy:])
    return any(
        basis_to_stop(reading, None, False, RECALL, CONFIDENCE)
        for reading in before_finds
        if reading.n_found < RECALL * (n_easy + n_hard)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = range(parser.parse_args().runs)
    for way in WAYS:
        early = np.mean([stops_early(way, seed) for seed in runs])
        print(f"{early:6.1%}  {way.__name__.replace('_', ' ')}", flush=True)
    for n_easy, n_hard in ((24, 6), (38, 12), (100, 24)):
        early = np.mean(
            [stops_early_at_any_row(seed, n_easy, n_hard) for seed in range(5 * len(runs))]
        )
        print(
            f"{early:6.1%}  asked after every row, with {n_easy} easy and {n_hard} hard positives"
        )
