"""Where each row stood in the ranking when it was read, as the counts and the rules need it."""

import numpy as np

from pu_svm._app.dataset.verdicts import BLANK, YES
from pu_svm._app.review.counting.stopping.reading import Addition, Reading
from pu_svm._app.review.file.state import State
from pu_svm._base.types import Floats, Integers, Mask

# A row counts as read by its rank if it passed over no more than this share of the unread rows.
# One from further down was picked for some other reason, so a no there tells the rules nothing.
RANKED_SHARE = 0.25


def place_in_ranking(state: State, rows: Integers, by_rank: bool) -> dict[int, tuple[int, int]]:
    """For rows that get their first verdict, best first: the depth, and whether it is ranked."""
    if not len(rows):
        return {}
    ranking, unread, pending = state.ranking(), state.unread(), state.pending()
    rows, piles = ranking.best(rows), list(state.piles())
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
    """The best unread row that the log will not show as passed over once `rows` are read, if any.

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
    """The steps of one pile's reading, as three arrays.

    They hold each step's row (-1 for one passed over), whether it was read by rank, and its time.
    """
    ledger = state.ledger
    read = ledger.in_reading_order(pile)
    ranked, picked = read[ledger.ranked[read]], read[~ledger.ranked[read]]
    # Rows read by rank are put in ranked order, and take their verdicts' times in that order.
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
