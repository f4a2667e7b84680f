"""Where a row stood in the ranking when it was read. The counts and the test rest on that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pu_svm._app.review.file.state import State
from pu_svm._base.types import Integers, Mask

# A row counts as read by its rank if it passed over no more than this share of the unread rows.
# One from further down was picked for some other reason, so a no there tells the rules nothing.
RANKED_SHARE = 0.25


class Depth(NamedTuple):
    """Where a row stood in the ranking of its pile, before its first verdict."""

    depth: int
    ranked: bool  # It is false if the row was picked in some other way than by its rank.


def depths_of(state: State, judged: Sequence[int], by_rank: bool) -> dict[int, Depth]:
    """The depth of each of the rows that is still unread, best first."""
    unread = state.unread()
    rows = np.unique(np.array(judged, int))
    rows = rows[unread[rows]]
    if not len(rows):
        return {}
    ranking = state.ranking()
    rows = ranking.best(rows)
    pending = state.pending()
    piles = list(state.piles())
    depths = np.zeros(len(rows), int)
    ranked = ~np.isin(rows, pending) & by_rank
    for pile in piles:
        own = pile[rows]
        if own.any():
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
    return {
        int(row): Depth(int(depth), bool(is_ranked))
        for row, depth, is_ranked in zip(rows, depths, ranked, strict=True)
    }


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


def passed_over(state: State, blank: Sequence[int], depths: dict[int, Depth]) -> Integers:
    """The rows left `blank` above one that was read by rank. They may be hard positives."""
    read = [row for row in depths if depths[row].ranked]
    if not (blank and read):
        return np.empty(0, int)
    left = np.intersect1d(np.setdiff1d(blank, list(depths)), state.to_offer())
    scores = state.ranking().scores
    return left[(scores[left] > scores[read].min()) & ~state.passed_over()[left]]
