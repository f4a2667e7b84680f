"""Writing verdicts to the log. Call these inside `State.writing`."""

import getpass
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pu_svm._dataset.verdicts import BLANK, NO, WORDS, YES
from pu_svm._io.messages import count_of, warn
from pu_svm._review.counting.bookkeeping import place_in_ranking
from pu_svm._review.file import choices
from pu_svm._review.file.ledger import Entry, Ledger, now
from pu_svm._review.file.state import State


class Answer(NamedTuple):
    row: int
    code: int
    reviewer: str
    note: str
    exclusion_reason: str = ""
    action: str = ""
    time: str = ""


def reviewer_name(given: str | None) -> str:
    if given is not None:
        return str(given).strip()
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name
        return ""


def _says_the_same(entry: Entry, answer: Answer) -> bool:
    """An answer with no note or no reason leaves the entry's as it is."""
    return (
        (entry.reviewer, entry.verdict) == (answer.reviewer, WORDS[answer.code])
        and answer.note in ("", entry.note)
        and answer.exclusion_reason in ("", entry.exclusion_reason)
    )


def _is_news(state: State, answer: Answer) -> bool:
    ledger, row = state.ledger, answer.row
    if (last := ledger.latest_by(row, answer.reviewer)) is None:
        # An export says yes of every known positive, and that is nobody's verdict.
        return not (answer.code == YES and state.contents.known[row] and not ledger.history(row))
    standing = ledger.standing(row)
    if answer.action == "settle":
        return not (last.settles and standing == [last] and _says_the_same(last, answer))
    # After a merge, a reviewer may have a verdict standing on each of the row's records.
    own = [entry for entry in standing if entry.reviewer == answer.reviewer] or [last]
    return not all(_says_the_same(entry, answer) for entry in own)


def _was_recorded(ledger: Ledger, answers: Sequence[Answer]) -> bool:
    """An old batch that is sent again must not take back later corrections."""
    return len(answers) > 1 and all(
        any(_says_the_same(entry, answer) for entry in ledger.history(answer.row))
        for answer in answers
    )


def _missing_from_log(ledger: Ledger, lines: Sequence[Answer]) -> list[Answer]:
    """Of an exported log, the lines that ours lacks.

    The two may share a beginning, or the log may have been recorded before. So each reviewer's
    lines on each row are looked for, in their order, among ours.
    """
    ours: dict[tuple[int, str], list[Entry]] = defaultdict(list)
    for entry in ledger.entries:
        ours[entry.row, entry.reviewer].append(entry)
    unmatched = {key: iter(entries) for key, entries in ours.items()}
    return [
        line
        for line in lines
        if not any(
            entry.action == line.action and _says_the_same(entry, line)
            for entry in unmatched.get((line.row, line.reviewer), ())
        )
    ]


def _with_listed_reasons(state: State, answers: Sequence[Answer]) -> list[Answer]:
    """Each no's reason as the review's list spells it. Any other line's is not a reason."""
    given = [answer.exclusion_reason for answer in answers if answer.code == NO]
    listed = choices.list_reasons(state.store, given)
    if n_idle := sum(bool(answer.exclusion_reason) for answer in answers if answer.code != NO):
        warn(f"{count_of(n_idle, 'exclusion reason')} left out, as only a no can have one")
    return [
        answer._replace(
            exclusion_reason=listed[answer.exclusion_reason] if answer.code == NO else ""
        )
        for answer in answers
    ]


def record(state: State, answers: Sequence[Answer], by_rank: bool = True) -> int:
    """Save a batch's lines, blank ones included. Gives the number that were new or changed."""
    answers = _with_listed_reasons(state, answers)
    given = [answer for answer in answers if answer.code != BLANK]
    news = [answer for answer in given if _is_news(state, answer)]
    settles = any(answer.action == "settle" for answer in given)
    if news and not settles and _was_recorded(state.ledger, given):
        warn(
            f"this batch was recorded before, and {count_of(len(news), 'verdict')} of it changed"
            " since. The changes stand; to change a row back, record it by itself"
        )
        return 0
    if by_rank:
        _log_passes(state, [answer.row for answer in answers if answer.code == BLANK], news)
    return _append(state, news, by_rank)


def replay(state: State, lines: Sequence[Answer]) -> int:
    """Save the lines of an exported log, with their times, undos and settlements."""
    lines = [line for line in lines if line.code != BLANK or line.action == "undo"]
    missing = _missing_from_log(state.ledger, _with_listed_reasons(state, lines))
    return _append(state, missing, by_rank=True, keeps_order=True)


def _log_passes(state: State, blank: Sequence[int], news: Sequence[Answer]) -> None:
    """A row that is left blank above an answered one may be a hard positive."""
    if not blank:
        return
    offered, answered = state.to_offer(), [answer.row for answer in news]
    if len(read := np.intersect1d(answered, offered)):
        scores, left = state.ranking().scores, np.intersect1d(np.setdiff1d(blank, read), offered)
        left = left[(scores[left] > scores[read].min()) & ~state.passed_over()[left]]
        state.log_passes(state.contents.origins.leads[left])


def _append(
    state: State, answers: Sequence[Answer], by_rank: bool, keeps_order: bool = False
) -> int:
    ledger, leads, time = state.ledger, state.contents.origins.leads, now()
    rows = np.unique(np.array([answer.row for answer in answers], int))
    places = place_in_ranking(state, rows[state.unread()[rows]], by_rank)
    if not keeps_order:  # ranked, as a batch sorted by verdict would end in a run of rejections
        order = {row: place for place, row in enumerate(places)}
        answers = sorted(answers, key=lambda answer: order.get(answer.row, -1))
    entries: list[Entry] = []
    histories = {row: list(ledger.history(row)) for row in rows.tolist()}
    for answer in answers:
        row, number = answer.row, len(ledger.entries) + len(entries) + 1
        depth, ranked = places.get(row) or (int(ledger.depth[row]), int(ledger.ranked[row]))
        history = histories[row]
        if answer.action != "undo":
            entry = Entry(
                number, answer.time or time, int(leads[row]), WORDS[answer.code],
                answer.exclusion_reason, answer.reviewer, answer.note,
                int(answer.action == "settle"), 0, depth, ranked, row,
            )  # fmt: skip
            history.append(entry)
            entries.append(entry)
        elif own := [entry for entry in history if entry.reviewer == answer.reviewer]:
            history.remove(own[-1])
            entries.append(_undoing(own[-1], number, answer.time or time))
    state.store.append("verdicts", [entry.line for entry in entries])
    return len(entries)


def _undoing(entry: Entry, number: int, time: str) -> Entry:
    blank = entry._replace(verdict="", exclusion_reason="", note="", settles=0)
    return blank._replace(number=number, time=time, undoes=entry.number)


def undo(state: State, reviewer: str) -> int | None:
    """Gives the record whose verdict was taken back."""
    if (last := state.ledger.last_to_undo(reviewer)) is None:
        return None
    state.store.append("verdicts", [_undoing(last, len(state.ledger.entries) + 1, now()).line])
    return last.record
