"""Writing verdicts to the log. Call these inside `State.writing`."""

import getpass
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pu_svm._app.dataset.sheets.answers import Answer
from pu_svm._app.dataset.verdicts import BLANK, NO, WORDS, YES, latest_by
from pu_svm._app.io import cells
from pu_svm._app.review.counting.bookkeeping import place_in_ranking
from pu_svm._app.review.file import choices
from pu_svm._app.review.file.ledger import Ledger, LogEntry, now
from pu_svm._app.review.file.records import Origins
from pu_svm._app.review.file.state import State
from pu_svm._base.messages import count_of, warn
from pu_svm.exceptions import InputError

# For each row that gets its first verdict, best first: its depth, and whether it was read by rank.
Depths: TypeAlias = dict[int, tuple[int, int]]


class Verdict(NamedTuple):
    """A sheet's `Answer`, on a row of the review and with a reviewer's name."""

    row: int
    code: int
    reviewer: str
    note: str
    exclusion_reason: str
    action: str
    time: str  # only the lines of an exported log have one


def _as_text(value: object) -> str:
    """The value as valid UTF-8 text.

    SQLite would store a number as text, and the line's checksum would then fail.
    """
    return "" if value is None else str(value).encode(errors="backslashreplace").decode()


def reviewer_name(given: str | None) -> str:
    try:
        return _as_text(getpass.getuser() if given is None else given).strip()
    except (KeyError, OSError):  # an account with no name
        return ""


def on_rows(
    origins: Origins, answers: Sequence[Answer], reviewer: str, note: str = ""
) -> list[Verdict]:
    """`reviewer` and `note` are for the lines that have none of their own."""
    rows = origins.positions[origins.places.searchsorted([answer.place for answer in answers])]
    verdicts, note = [], _as_text(note)
    for row, (_, code, name, own_note, reason, action, time) in zip(rows, answers, strict=True):
        reason = "" if cells.is_missing(reason) else reason  # R writes NA for a blank
        verdicts.append(
            Verdict(int(row), code, name or reviewer, own_note or note, reason, action, time)
        )
    return verdicts


def _distinct(origins: Origins, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Two lines of a batch may name records that are one row."""
    distinct: dict[tuple[int, str], Verdict] = {}
    for verdict in verdicts:
        if distinct.setdefault((verdict.row, verdict.reviewer), verdict).code != verdict.code:
            row = origins.describe(origins.leads[verdict.row])
            raise InputError(
                f"the batch has two verdicts for {row}, or for a record that was merged with it;"
                " correct one, or split the records"
            )
    return list(distinct.values())


def _says_the_same(entry: LogEntry, verdict: Verdict) -> bool:
    """A verdict with no note or no reason leaves the entry's as it is."""
    return (
        (entry.reviewer, entry.verdict) == (verdict.reviewer, WORDS[verdict.code])
        and verdict.note in ("", entry.note)
        and verdict.exclusion_reason in ("", entry.exclusion_reason)
    )


def _is_news(state: State, verdict: Verdict) -> bool:
    ledger, row = state.ledger, verdict.row
    if (last := ledger.latest_by(row, verdict.reviewer)) is None:
        # An export says yes of every known positive, and that is nobody's verdict.
        return not (verdict.code == YES and state.contents.known[row] and not ledger.history(row))
    standing = ledger.standing(row)
    if verdict.action == "settle":
        return not (last.settles and standing == [last] and _says_the_same(last, verdict))
    # After a merge, a reviewer may have a verdict standing on each of the row's records.
    own = [entry for entry in standing if entry.reviewer == verdict.reviewer] or [last]
    return not all(_says_the_same(entry, verdict) for entry in own)


def _completed(ledger: Ledger, verdict: Verdict) -> Verdict:
    """A reviewer who only adds a reason to a verdict keeps its note, and the other way round."""
    last = ledger.latest_by(verdict.row, verdict.reviewer)
    if last is None or last.verdict != WORDS[verdict.code]:
        return verdict
    reason = verdict.exclusion_reason or last.exclusion_reason
    return verdict._replace(note=verdict.note or last.note, exclusion_reason=reason)


def _was_recorded(ledger: Ledger, verdicts: Sequence[Verdict]) -> bool:
    """An old batch that is sent again must not take back later corrections."""
    return len(verdicts) > 1 and all(
        any(_says_the_same(entry, verdict) for entry in ledger.history(verdict.row))
        for verdict in verdicts
    )


def _missing_from_log(ledger: Ledger, lines: Sequence[Verdict]) -> list[Verdict]:
    """Of an exported log, the lines that ours lacks.

    The two may share a beginning, or the log may have been recorded before. So each reviewer's
    lines on each row are looked for, in their order, among ours.
    """
    ours: dict[tuple[int, str], list[LogEntry]] = defaultdict(list)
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


def _with_listed_reasons(state: State, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Each no's reason as the review's list spells it. Any other line's is not a reason."""
    if not any(verdict.exclusion_reason for verdict in verdicts):
        return list(verdicts)
    given = [verdict.exclusion_reason for verdict in verdicts if verdict.code == NO]
    listed = choices.listed_exclusion_reasons(state.store, given)
    if n_idle := sum(bool(verdict.exclusion_reason) for verdict in verdicts if verdict.code != NO):
        warn(f"{count_of(n_idle, 'exclusion reason')} left out, as only a no can have one")
    return [
        verdict._replace(
            exclusion_reason=listed[verdict.exclusion_reason] if verdict.code == NO else ""
        )
        for verdict in verdicts
    ]


def record(state: State, verdicts: Sequence[Verdict], by_rank: bool = True) -> int:
    """Save a batch's lines, blank ones included. Gives the number that were new or changed."""
    if any(verdict.time or verdict.action == "undo" for verdict in verdicts):
        return record_log(state, verdicts, by_rank)
    verdicts = _with_listed_reasons(state, verdicts)
    given = _distinct(state.contents.origins, [one for one in verdicts if one.code != BLANK])
    news = [_completed(state.ledger, verdict) for verdict in given if _is_news(state, verdict)]
    settles = any(verdict.action == "settle" for verdict in given)
    if news and not settles and _was_recorded(state.ledger, given):
        warn(
            f"this batch was recorded before, and {count_of(len(news), 'verdict')} of it changed"
            " since. The changes stand; to change a row back, record it by itself"
        )
        return 0
    depths = _depths(state, news, by_rank)
    _log_passed_over(state, [verdict.row for verdict in verdicts if verdict.code == BLANK], depths)
    # In ranked order, as a batch that was sorted by verdict would end in a run of rejections.
    order = {row: index for index, row in enumerate(depths)}
    return _append(state, sorted(news, key=lambda verdict: order.get(verdict.row, -1)), depths)


def record_log(state: State, lines: Sequence[Verdict], by_rank: bool) -> int:
    """Save the lines of an exported log, with their times, undos and settlements."""
    lines = [line for line in lines if line.code != BLANK or line.action == "undo"]
    missing = _missing_from_log(state.ledger, _with_listed_reasons(state, lines))
    return _append(state, missing, _depths(state, missing, by_rank))


def _depths(state: State, verdicts: Sequence[Verdict], by_rank: bool) -> Depths:
    rows = np.unique(np.array([verdict.row for verdict in verdicts], int))
    return place_in_ranking(state, rows[state.unread()[rows]], by_rank)


def _log_passed_over(state: State, blank: Sequence[int], depths: Depths) -> None:
    """A row that is left blank above one that was read by rank may be a hard positive."""
    if blank and (read := [row for row, (_, is_ranked) in depths.items() if is_ranked]):
        left = np.intersect1d(np.setdiff1d(blank, list(depths)), state.to_offer())
        scores = state.ranking().scores
        left = left[(scores[left] > scores[read].min()) & ~state.passed_over()[left]]
        state.log_passed_over(state.contents.origins.leads[left])


def _append(state: State, verdicts: Sequence[Verdict], depths: Depths) -> int:
    ledger, leads, time = state.ledger, state.contents.origins.leads, now()
    entries: list[LogEntry] = []
    histories = {verdict.row: list(ledger.history(verdict.row)) for verdict in verdicts}
    for verdict in verdicts:
        row, number = verdict.row, len(ledger.entries) + len(entries) + 1
        depth, ranked = depths.get(row) or (int(ledger.depth[row]), int(ledger.ranked[row]))
        history = histories[row]
        if verdict.action != "undo":
            entry = LogEntry(
                number, verdict.time or time, int(leads[row]), WORDS[verdict.code],
                verdict.exclusion_reason, verdict.reviewer, verdict.note,
                int(verdict.action == "settle"), 0, depth, ranked, row,
            )  # fmt: skip
            history.append(entry)
            entries.append(entry)
        elif own := latest_by(history, verdict.reviewer):
            history.remove(own)
            entries.append(_undoing(own, number, verdict.time or time))
    state.store.append("verdicts", [entry.line for entry in entries])
    return len(entries)


def _undoing(entry: LogEntry, number: int, time: str) -> LogEntry:
    blank = entry._replace(verdict="", exclusion_reason="", note="", settles=0)
    return blank._replace(number=number, time=time, undoes=entry.number)


def undo(state: State, reviewer: str) -> int | None:
    """Gives the record whose verdict was taken back."""
    if (last := state.ledger.last_to_undo(reviewer)) is None:
        return None
    state.store.append("verdicts", [_undoing(last, len(state.ledger.entries) + 1, now()).line])
    return last.record
