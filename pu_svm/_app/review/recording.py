"""Recording verdicts: from the lines of a batch to those of the log.

`read_batch` finds the row of each line, and `record` takes these steps:

1. Each exclusion reason is spelt as the review lists it.
2. Only the verdicts that are new or changed are kept.
3. Each row that gets its first verdict has its depth noted, in the ranking from before the batch.
4. Rows that were left blank above an answered one are logged as passed over.
5. The verdicts are added to the log.

The ranking learns from them when it is next asked for. Call these inside `State.writing`.
"""

import getpass
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pu_svm._app.dataset.inputs import Rows
from pu_svm._app.dataset.sheets.answers import Answer
from pu_svm._app.dataset.verdicts import latest_by
from pu_svm._app.io import cells
from pu_svm._app.review import batches
from pu_svm._app.review.file.ledger import Ledger, LogEntry
from pu_svm._app.review.file.records import Origins
from pu_svm._app.review.file.state import State
from pu_svm._app.review.file.tables import now
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, NO, WORDS, YES
from pu_svm.exceptions import InputError

# A row counts as read by its rank if it passed over no more than this share of the unread rows.
# One from further down was picked for some other reason, so a no there tells the rules nothing.
RANKED_SHARE = 0.25


class Verdict(NamedTuple):
    """A sheet's `Answer`, on a row of the review and with a reviewer's name."""

    row: int
    code: int
    reviewer: str
    note: str
    exclusion_reason: str
    action: str
    time: str  # Only the lines of an exported log have one.


class Depth(NamedTuple):
    """Where a row stood in the ranking of its pile, before its first verdict."""

    depth: int
    ranked: bool  # It is false if the row was picked in some other way than by its rank.


def read_batch(
    state: State, batch: Rows, column: str, reviewer: str | None, note: str
) -> list[Verdict]:
    """A verdict for each line, which is BLANK if the line has none."""
    answers = batches.answers_in(state.contents, batch, column)
    return on_rows(state.contents.origins, answers, reviewer, note)


def record(state: State, verdicts: Sequence[Verdict], by_rank: bool = True) -> int:
    """Save a batch's lines, blank ones included. Gives the number that were new or changed."""
    if any(verdict.time or verdict.action == "undo" for verdict in verdicts):
        return record_log(state, verdicts, by_rank)
    verdicts = _with_listed_reasons(state, verdicts)

    given = _distinct(state.contents.origins, [one for one in verdicts if one.code != BLANK])
    news = [_completed(state.ledger, verdict) for verdict in given if _is_news(state, verdict)]
    if news and _was_recorded(state.ledger, given):
        warn(
            f"this batch was recorded before, and {count_of(len(news), 'verdict')} of it changed"
            " since. The changes stand; to change a row back, record it by itself"
        )
        return 0

    depths = depths_of(state, [verdict.row for verdict in news], by_rank)
    _log_passed_over(state, [verdict.row for verdict in verdicts if verdict.code == BLANK], depths)

    # They go in ranked order, as a batch that was sorted by verdict would end in a run of noes.
    order = {row: index for index, row in enumerate(depths)}
    news.sort(key=lambda verdict: order.get(verdict.row, -1))
    return _append(state, news, depths)


def record_log(state: State, lines: Sequence[Verdict], by_rank: bool) -> int:
    """Save the lines of an exported log, with their times, undos and settlements."""
    lines = [line for line in lines if line.code != BLANK or line.action == "undo"]
    missing = _missing_from_log(state.ledger, _with_listed_reasons(state, lines))
    depths = depths_of(state, [line.row for line in missing], by_rank)
    return _append(state, missing, depths)


def undo(state: State, reviewer: str) -> int | None:
    """Gives the record whose verdict was taken back."""
    last = state.ledger.last_to_undo(reviewer)
    if last is None:
        return None
    state.store.append("verdicts", [_undoing(last, len(state.ledger.entries) + 1, now()).line])
    return last.record


def on_rows(
    origins: Origins, answers: Sequence[Answer], reviewer: str | None = None, note: str = ""
) -> list[Verdict]:
    """`reviewer` and `note` are for the lines that have none of their own."""
    reviewer, note = reviewer_name(reviewer), _as_text(note)
    rows = origins.rows_at([answer.place for answer in answers]).tolist()
    verdicts = []
    for row, answer in zip(rows, answers, strict=True):
        has_reason = not cells.is_missing(answer.exclusion_reason)  # R writes NA for a blank.
        verdict = Verdict(
            row=row,
            code=answer.code,
            reviewer=answer.reviewer or reviewer,
            note=answer.note or note,
            exclusion_reason=answer.exclusion_reason if has_reason else "",
            action=answer.action,
            time=answer.time,
        )
        verdicts.append(verdict)
    return verdicts


def reviewer_name(given: str | None) -> str:
    """The name that is given, or else the login name."""
    try:
        return _as_text(getpass.getuser() if given is None else given).strip()
    except (KeyError, OSError):  # The account has no name.
        return ""


def _as_text(value: object) -> str:
    """The value as valid UTF-8 text.

    SQLite would store a number as text, and the line's checksum would then fail.
    """
    return "" if value is None else str(value).encode(errors="backslashreplace").decode()


def _with_listed_reasons(state: State, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Each no's reason as the review's list spells it. Any other line's is not a reason."""
    if not any(verdict.exclusion_reason for verdict in verdicts):
        return list(verdicts)
    listed = _list_reasons(state, [one.exclusion_reason for one in verdicts if one.code == NO])
    n_idle = len([one for one in verdicts if one.exclusion_reason and one.code != NO])
    if n_idle:
        warn(f"{count_of(n_idle, 'exclusion reason')} left out, as only a no can have one")
    return [
        one._replace(exclusion_reason=listed[one.exclusion_reason] if one.code == NO else "")
        for one in verdicts
    ]


def _list_reasons(state: State, given: Sequence[str]) -> dict[str, str]:
    """The listed reason that each text means, by its words or its number. New ones are listed."""
    listed = state.contents.exclusion_reasons()
    by_words = {cells.fold(reason): reason for reason in listed}
    by_number = {str(number): reason for number, reason in enumerate(listed, 1)}
    meant = {}
    for text in dict.fromkeys(given):
        key = cells.to_key(text)
        words = " ".join(text.split())
        if key in by_number:
            meant[text] = by_number[key]
        elif key.isdecimal():
            raise InputError(
                f"the review has no exclusion reason number {key}; it lists {len(listed)}."
                " Write the reason out, or list it first"
            )
        else:
            meant[text] = by_words.setdefault(cells.fold(words), words) if words else ""
    if len(by_words) > len(listed):
        state.contents.set_exclusion_reasons(list(by_words.values()))
    return meant


def _distinct(origins: Origins, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Two lines of a batch may name records that are one row."""
    distinct: dict[tuple[int, str], Verdict] = {}
    for verdict in verdicts:
        first = distinct.setdefault((verdict.row, verdict.reviewer), verdict)
        if first.code != verdict.code:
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
    last = ledger.latest_by(row, verdict.reviewer)
    if last is None:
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
    """Whether this is an old batch that is sent again, which must not take back corrections."""
    if len(verdicts) == 1 or any(verdict.action == "settle" for verdict in verdicts):
        return False
    return all(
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
    # Each search goes on from where the one before it ended, since it uses up the same iterator.
    unmatched = {key: iter(entries) for key, entries in ours.items()}
    missing = []
    for line in lines:
        later = unmatched.get((line.row, line.reviewer), ())
        if not any(entry.action == line.action and _says_the_same(entry, line) for entry in later):
            missing.append(line)
    return missing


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


def _log_passed_over(state: State, blank: Sequence[int], depths: dict[int, Depth]) -> None:
    """A row that is left blank above one that was read by rank may be a hard positive."""
    read = [row for row in depths if depths[row].ranked]
    if blank and read:
        left = np.intersect1d(np.setdiff1d(blank, list(depths)), state.to_offer())
        scores = state.ranking().scores
        left = left[(scores[left] > scores[read].min()) & ~state.passed_over()[left]]
        state.log_passed_over(state.contents.origins.leads[left])


def _append(state: State, verdicts: Sequence[Verdict], depths: dict[int, Depth]) -> int:
    ledger = state.ledger
    time = now()
    entries: list[LogEntry] = []
    # An undo in an exported log may take back a verdict of the same batch.
    histories = {verdict.row: list(ledger.history(verdict.row)) for verdict in verdicts}
    for verdict in verdicts:
        row = verdict.row
        number = len(ledger.entries) + len(entries) + 1
        if verdict.action == "undo":
            undone = latest_by(histories[row], verdict.reviewer)
            if undone:
                histories[row].remove(undone)
                entries.append(_undoing(undone, number, verdict.time or time))
            continue
        depth, ranked = depths.get(row, (ledger.depth[row], ledger.ranked[row]))
        entry = LogEntry(
            number=number,
            time=verdict.time or time,
            record=int(state.contents.origins.leads[row]),
            verdict=WORDS[verdict.code],
            exclusion_reason=verdict.exclusion_reason,
            reviewer=verdict.reviewer,
            note=verdict.note,
            settles=int(verdict.action == "settle"),
            undoes=0,
            depth=int(depth),
            ranked=int(ranked),
            row=row,
        )
        histories[row].append(entry)
        entries.append(entry)
    state.store.append("verdicts", [entry.line for entry in entries])
    return len(entries)


def _undoing(entry: LogEntry, number: int, time: str) -> LogEntry:
    blank = entry._replace(verdict="", exclusion_reason="", note="", settles=0)
    return blank._replace(number=number, time=time, undoes=entry.number)
