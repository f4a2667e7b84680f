"""Writing verdicts and audits to the logs. Call these inside `State.writing`."""

import getpass
from collections.abc import Sequence
from typing import Any

import numpy as np

from pu_svm._io.messages import count_of, warn
from pu_svm._review.answers import Answer
from pu_svm._review.audit import OUTSIDE, Audit
from pu_svm._review.counting import probabilities
from pu_svm._review.ledger import Entry, Ledger, now
from pu_svm._review.state import State
from pu_svm._review.verdicts import BLANK, WORDS

# A row from this top share of the unread rows is at least as likely positive as a random one, which
# is all that the stopping test assumes. Rows picked from further down do not count for it.
RANKED_SHARE = 0.25


def reviewer_name(given: str | None) -> str:
    if given is not None:
        return str(given).strip()
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name
        return ""


def _place(state: State, rows: np.ndarray, by_rank: bool) -> dict[int, tuple[int, int]]:
    """For rows that get their first verdict, best first: the depth, and whether it is ranked."""
    if not len(rows):
        return {}
    # No ranking so far has seen these rows' verdicts, and the latest is the one that offered them.
    ranking, unread, pending = state.ranking(latest_will_do=True), state.unread(), state.pending()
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


def _was_recorded(ledger: Ledger, answers: Sequence[Answer]) -> bool:
    """An old batch that is sent again must not take back later corrections."""
    given = [answer for answer in answers if answer.code != BLANK]
    return len(given) > 1 and all(
        ledger.was_given(a.row, a.reviewer, WORDS[a.code], a.note) for a in given
    )


def record(
    state: State, answers: Sequence[Answer], settles: bool = False, by_rank: bool = True
) -> int:
    """Gives the number of verdicts that were new or changed."""
    ledger = state.ledger

    def is_news(answer: Answer) -> bool:
        last = ledger.latest_by(answer.row, answer.reviewer)
        if last is None or last.verdict != WORDS[answer.code] or answer.note not in ("", last.note):
            return True
        return settles and not (last.settles and ledger.standing(answer.row) == [last])

    news = [answer for answer in answers if answer.code != BLANK and is_news(answer)]
    if news and not settles and _was_recorded(ledger, answers):
        warn(
            f"this batch was recorded before, and {count_of(len(news), 'verdict')} of it changed"
            " since. The changes stand; to change a row back, record it by itself"
        )
        return 0
    rows = np.unique(np.array([answer.row for answer in news], int))
    places = _place(state, rows[ledger.codes[rows] == BLANK], by_rank)
    # In ranked order, as a batch sorted by verdict would end in a run of rejections.
    order = {row: place for place, row in enumerate(places)}
    news.sort(key=lambda answer: order.get(answer.row, -1))
    time, entries = now(), []
    for number, (row, code, reviewer, note) in enumerate(news, len(ledger.entries) + 1):
        depth, ranked = places.get(row) or (int(ledger.depth[row]), int(ledger.ranked[row]))
        entries.append(
            Entry(number, time, row, WORDS[code], reviewer, note, int(settles), 0, depth, ranked)
        )
    state.store.append("verdicts", entries)
    return len(entries)


def undo(state: State, reviewer: str) -> int | None:
    """Gives the row whose verdict was taken back."""
    if (last := state.ledger.last_to_undo(reviewer)) is None:
        return None
    number = len(state.ledger.entries) + 1
    line = last._replace(number=number, time=now(), verdict="", note="", undoes=last.number)
    state.store.append("verdicts", [line._replace(settles=0)])
    return last.row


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
