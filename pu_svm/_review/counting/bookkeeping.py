"""What the counts need to have written down: where rows stood in the ranking, and audits."""

from typing import Any

import numpy as np

from pu_svm._io.messages import warn
from pu_svm._review.counting.audit import OUTSIDE, Audit
from pu_svm._review.counting.counts import probabilities
from pu_svm._review.file.state import State

# A row from this top share of the unread rows is at least as likely positive as a random one, which
# is all that the stopping test assumes. Rows picked from further down do not count for it.
RANKED_SHARE = 0.25


def place_in_ranking(state: State, rows: np.ndarray, by_rank: bool) -> dict[int, tuple[int, int]]:
    """For rows that get their first verdict, best first: the depth, and whether it is ranked."""
    if not len(rows):
        return {}
    # No ranking so far has seen these rows' verdicts.
    ranking, unread, pending = state.ranking(), state.unread(), state.pending()
    places: dict[int, tuple[int, int]] = {}
    for pile in state.piles():
        if len(own := rows[pile[rows]]):
            among = np.flatnonzero(pile & unread)
            ranks = ranking.ranks(own, among)
            n_passed_over = ranks - ranks.argsort().argsort()
            is_near_top = n_passed_over <= RANKED_SHARE * (len(among) - len(own)) + len(pending)
            ranked = is_near_top & ~np.isin(own, pending) & by_rank
            facts = zip(state.free_depths(pile)[ranks].tolist(), map(int, ranked), strict=True)
            places |= dict(zip(own.tolist(), facts, strict=True))
    return {row: places[row] for row in ranking.best(rows, len(rows)).tolist()}


def _over_review(audit: Audit, frame: np.ndarray, n_rows: int) -> Audit:
    """From positions among the rows `frame` to positions in the review."""
    strata = np.full(n_rows, OUTSIDE, np.int8)
    strata[frame] = audit.strata
    return Audit(frame[audit.rows], strata, audit.expected_rates)


def draw_audit(state: State, n: int, random_state: Any) -> np.ndarray:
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
