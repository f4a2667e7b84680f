"""What the counts need to have written down: where rows stood in the ranking, and audits."""

import numpy as np

from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._dataset.verdicts import BLANK, YES
from pu_svm._io.messages import warn
from pu_svm._review.counting.audit import OUTSIDE, Audit, Seed
from pu_svm._review.counting.counts import probabilities
from pu_svm._review.counting.stopping.reading import Addition, Reading
from pu_svm._review.file.state import State

# A row counts as read by its rank if it passed over no more than this share of the unread rows.
# One from further down was picked for some other reason, so a no there tells the rules nothing.
RANKED_SHARE = 0.25


def place_in_ranking(state: State, rows: Integers, by_rank: bool) -> dict[int, tuple[int, int]]:
    """For rows that get their first verdict, best first: the depth, and whether it is ranked."""
    if not len(rows):
        return {}
    ranking, unread, pending = state.ranking(), state.unread(), state.pending()
    rows, piles = ranking.best(rows, len(rows)), list(state.piles())
    depths, ranked = np.zeros(len(rows), int), ~np.isin(rows, pending) & by_rank
    for pile in piles:
        if (own := pile[rows]).any():
            among = np.flatnonzero(pile & unread)
            ranks = ranking.ranks(rows[own], among)
            most_passed_over = RANKED_SHARE * (len(among) - len(ranks)) + len(pending)
            ranked[own] &= ranks - np.arange(len(ranks)) <= most_passed_over
            depths[own] = state.free_depths(pile)[ranks]
    if len(piles) > 1:
        for pile in piles:
            own = pile[rows]
            unseen = _below_gaps(state, pile, rows[own], depths[own], ranked[own])
            ranked &= own | (ranking.scores[rows] >= ranking.scores[unseen].max(initial=-np.inf))
    places = zip(depths.tolist(), map(int, ranked), strict=True)
    return dict(zip(rows.tolist(), places, strict=True))


def _below_gaps(
    state: State, pile: Mask, rows: Integers, depths: Integers, ranked: Mask
) -> Integers:
    """Once `rows` are read, the pile's best unread row that its depths do not show as passed over.

    A row leaves a gap in the depths only when a deeper one of its own pile is read. The log would
    not show that a row of another pile had passed over this one, so such a row is not ranked.
    """
    earlier = state.ledger.depth[pile & state.ledger.ranked]
    deepest = np.append(earlier, depths[ranked]).max(initial=0)
    n_gaps = int((state.free_depths(pile) < deepest).sum() - (depths < deepest).sum())
    others = pile & state.unread()
    others[rows] = False
    return state.ranking().best(np.flatnonzero(others), n_gaps + 1)[n_gaps:]


def _steps(state: State, pile: Mask, added_after: int) -> tuple[Integers, Mask, Floats]:
    """A pile's steps: the row, or -1 if it was passed over; whether it is ranked; and its time."""
    ledger = state.ledger
    read = ledger.in_reading_order(pile)
    ranked, picked = read[ledger.ranked[read]], read[~ledger.ranked[read]]
    # The ranked rows share out their times in the order of their depths.
    times = ledger.first[ranked]
    ranked = ranked[np.argsort(ledger.depth[ranked], kind="stable")]
    after_gap = ledger.depth[ranked].searchsorted(state.free_depths(pile))
    after_gap = after_gap[after_gap < len(ranked)]
    # A row that was left blank and has sunk in the ranking leaves no gap. It is put just after the
    # latest find, where it weighs most against stopping.
    n_sunk = max(int((pile & state.passed_over()).sum()) - len(after_gap), 0)
    sunk_at = ledger.first[ledger.codes == YES].max(initial=added_after) + 0.5
    rows = np.concatenate([np.full(len(after_gap), -1), ranked, picked, np.full(n_sunk, -1)])
    times = np.concatenate([times[after_gap], times, ledger.first[picked], [sunk_at] * n_sunk])
    return rows, np.arange(len(rows)) < len(after_gap) + len(ranked), times.astype(float)


def reading_of(state: State, n_known: int) -> Reading:
    """What the stopping rules need of the log."""
    ledger, piles = state.ledger, list(zip(state.piles(), state.added_after, strict=True))
    steps = [_steps(state, *pile) for pile in piles]
    sizes = [len(rows) for rows, _, _ in steps]
    rows, ranked, times = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(times, kind="stable")
    additions = (
        Addition(int((times <= added_after).sum()), int(pile.sum()) - n_steps)
        for (pile, added_after), n_steps in zip(piles, sizes, strict=True)
    )
    return Reading(
        codes=np.where(rows >= 0, ledger.codes[rows], BLANK)[order],
        ranked=ranked[order],
        times=np.where(rows >= 0, ledger.first[rows], len(ledger.entries) + 1)[order],
        addition_of=np.repeat(np.arange(len(piles)), sizes)[order],
        additions=tuple(additions),
        n_known=n_known,
    )


def _over_review(audit: Audit, frame: np.ndarray, n_rows: int) -> Audit:
    """From positions among the rows `frame` to positions in the review."""
    strata = np.full(n_rows, OUTSIDE, np.int8)
    strata[frame] = audit.strata
    return Audit(frame[audit.rows], strata, audit.expected_rates)


def draw_audit(state: State, n: int, random_state: Seed) -> np.ndarray:
    frame, n_rows = np.flatnonzero(state.unread()), state.contents.n_rows
    n_verdicts = len(state.ledger.entries)
    if not len(frame):
        return frame
    if random_state is None:
        for earlier in state.open_audits()[-1:]:
            is_untouched = (earlier.drawn_after, len(earlier.audit.strata)) == (n_verdicts, n_rows)
            if is_untouched and len(earlier.audit.rows) == min(n, len(frame)):
                return earlier.audit.rows  # asking twice is not meant to double the work
        random_state = [state.contents.settings["seed"], len(state.audits), n_verdicts]
    audit = _over_review(Audit.draw(probabilities(state)[frame], n, random_state), frame, n_rows)
    state.log_audit("guided", audit)
    return audit.rows


def adopt_sample(state: State, rows: np.ndarray) -> None:
    """Make an audit of the user's own random sample, without the rows that were read before."""
    if not state.unread()[rows].any() and not any(
        np.isin(record.audit.rows, rows).all() for record in state.audits
    ):
        warn("every row of the sample was read before, so it cannot count the unread rows")
    frame, rows = np.flatnonzero(state.unread()), rows[state.unread()[rows]]
    if not np.isin(rows, state.pending()).all():
        audit = Audit.from_sample(frame.searchsorted(rows), len(frame))
        state.log_audit("plain", _over_review(audit, frame, state.contents.n_rows))
