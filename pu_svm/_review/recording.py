"""Writing verdicts and audits to the logs. Call these inside `State.writing`."""

import getpass
from collections.abc import Sequence

import numpy as np

from pu_svm._dataset.verdicts import BLANK, WORDS
from pu_svm._io.messages import count_of, warn
from pu_svm._review.answers import Answer
from pu_svm._review.counting.bookkeeping import place_in_ranking
from pu_svm._review.file.ledger import Entry, Ledger, now
from pu_svm._review.file.state import State


def reviewer_name(given: str | None) -> str:
    if given is not None:
        return str(given).strip()
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name
        return ""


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
    places = place_in_ranking(state, rows[ledger.codes[rows] == BLANK], by_rank)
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
