"""Recording: from the lines of a sheet to a review's events. Call these inside `State.writing`.

The events of a log are added as they are, unless the review has them. Of any other sheet, `record`
takes these steps:

1. Each line gets its reviewer, and its exclusion reason as the review lists it.
2. Only the verdicts that are new or changed are kept. Each names the verdicts that it replaces.
3. Each row that gets its first verdict has its depth noted, in the ranking from before the sheet.

The ranking learns from them when it is next asked for.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

from pu_svm._app.dataset.events import ON_ROWS, TICKS_PER_SECOND, Event, replaced_by, supersedes
from pu_svm._app.dataset.inputs import Rows
from pu_svm._app.io.cells import fold
from pu_svm._app.review import merging
from pu_svm._app.review.auditing import adopt_sample
from pu_svm._app.review.depths import depths_of, passed_over
from pu_svm._app.review.exclusion_reasons import list_reasons, with_listed_reasons
from pu_svm._app.review.file.state import State
from pu_svm._app.review.lookup import lines_of
from pu_svm._app.review.reviewers import as_text, has_remarks, reviewer_name, with_reviewers
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.words import CODES, DISPUTED
from pu_svm.exceptions import InputError


def record(
    state: State,
    batch: Rows,
    column: str,
    reviewer: str | None,
    note: str = "",
    *,
    settles: bool = False,
    random_sample: bool = False,
    keep_notes: bool = True,
) -> int:
    """Gives the number of events that were new. `Review.record` explains the arguments."""
    lines = lines_of(state, batch, column)
    if random_sample:
        adopt_sample(state, [state.row_of(line) for line in lines], reviewer_name(reviewer))
    by_rank = not random_sample
    n_logged = record_log(state, [line for line in lines if line.id], by_rank)
    given = [line for line in lines if line.verdict and not line.id]
    given = with_reviewers(state, given, reviewer)
    given = [line._replace(note=as_text(line.note or note)) for line in given]
    if not keep_notes:
        given = [line._replace(sheet=line.sheet._replace(keeps_note=False)) for line in given]
    if settles:
        given = [line._replace(action="settle") for line in given]
    else:
        _warn_if_meant_to_settle(state, given)
    given = with_listed_reasons(state, given)
    _check_distinct(state, given)

    news = [line for line in given if _is_news(state, line)]
    if len(lines) > 1:
        news = _without_outdated(state, news, came_before=len(news) < len(given))
        if reviewer is None and not any(line.reviewer for line in lines):
            _warn_of_reversals(state, news)
    blank = [state.row_of(line) for line in lines if not (line.verdict or line.id)]
    double_screeners = state.double_screeners()
    news = [_completed(state, line, double_screeners) for line in news]
    save_verdicts(state, news, by_rank, blank)
    return n_logged + len(news)


def record_log(state: State, events: Sequence[Event], by_rank: bool) -> int:
    """Add the events that the review lacks. Gives their number."""
    if not events:
        return 0
    ours = state.ledger.events
    _check_searches(state, [event for event in events if event.action == "add"])
    _warn_of_edits(state, [event for event in events if event.id in ours])
    new = {event.id: event for event in events if event.id not in ours}
    earlier = [e for e in events if e.id in ours and supersedes(e, ours[e.id])]
    if not (new or earlier):
        return 0
    list_reasons(state, (event.exclusion_reason for event in new.values()))
    unplaced = [e for e in new.values() if e.verdict and "depth" not in e.detail]
    new |= {event.id: event for event in _with_depths(state, unplaced, by_rank)}
    state.log([*new.values(), *earlier])
    if any(event.action in ON_ROWS for event in new.values()):
        merging.regroup(state)
    return len(new)


def undo(state: State, reviewer: str) -> Event | None:
    """Gives the verdict that was taken back."""
    last = state.ledger.last_to_undo(reviewer)
    if last:
        state.log([Event(last.place, reviewer=last.reviewer, action="undo", replaces=(last.id,))])
    return last


def save_verdicts(
    state: State, verdicts: Sequence[Event], by_rank: bool, blank: Sequence[int] = ()
) -> None:
    """`blank` are the rows of the same sheet that got no verdict."""
    if verdicts:
        state.log(_with_depths(state, verdicts, by_rank, blank))


def _with_depths(
    state: State, verdicts: Sequence[Event], by_rank: bool, blank: Sequence[int] = ()
) -> list[Event]:
    """In ranked order, as a batch that was sorted by verdict would end in a run of noes."""
    ledger, contents = state.ledger, state.contents
    depths = depths_of(state, [state.row_of(verdict) for verdict in verdicts], by_rank)
    turns = {row: turn for turn, row in enumerate(depths)}
    placed = []
    for verdict in sorted(verdicts, key=lambda verdict: turns.get(state.row_of(verdict), -1)):
        row = state.row_of(verdict)
        depth, ranked = depths.get(row, (ledger.depth[row], ledger.ranked[row]))
        placed.append(verdict.with_detail(depth=int(depth), ranked=bool(ranked)))
    passed = contents.places[passed_over(state, blank, depths)]
    if len(passed):
        placed[-1] = placed[-1].with_detail(passed=contents.keys.of(passed))
    return placed


def _check_searches(state: State, theirs: Sequence[Event]) -> None:
    """A key knows a file only by its name and its size, so the copies compare their contents."""
    ours = [event for event in state.ledger.events.values() if event.action == "add"]
    contents = {tag: own for event in ours for tag, own in event.detail.get("files", {}).items()}
    files = dict(zip(state.contents.keys.tags, state.contents.origins.files, strict=True))
    for event in theirs:
        for tag, checksum in event.detail.get("files", {}).items():
            if contents.get(tag, checksum) != checksum:
                raise InputError(
                    f"the log's copy added another file under the name {quote(files[tag], 200)},"
                    " or one in another order, so its verdicts would land on other records"
                )
    spans = [[one.n_records, next.n_records] for one, next in pairwise(state.changes)]
    if any("records" in event.detail and event.detail["records"] not in spans for event in theirs):
        warn(
            "the log's copy added its searches in another order, or in other groups. The two now"
            " have the same verdicts, but may count what is left differently"
        )


def _warn_if_meant_to_settle(state: State, lines: Sequence[Event]) -> None:
    for line in lines:
        is_outsider = not state.ledger.verdicts_by(state.row_of(line), line.reviewer)
        if line.sheet.is_conflict and is_outsider:
            warn(
                f"these verdicts of {quote(line.reviewer)} stand beside the others, and settle no"
                " conflict; `undo` them, and record the sheet with --settle"
            )
            return


def _warn_of_reversals(state: State, news: Sequence[Event]) -> None:
    """With no name on them, the sheets of two readers look like one reader's corrections."""
    changed = []
    for line in news:
        own = state.ledger.verdicts_by(state.row_of(line), line.reviewer)
        if own and line.action == "record" and own[-1].verdict not in (line.verdict, "unsure"):
            changed.append(line)
    if changed:
        warn(
            f"the sheet names no reviewer, so it changes {count_of(len(changed), 'verdict')} of"
            f" {quote(changed[0].reviewer)}. If it is another reader's, `undo` each change and"
            " record it under their name"
        )


def _warn_of_edits(state: State, events: Sequence[Event]) -> None:
    """`events` are lines of a log that the review has."""
    n_edited = 0
    for line in events:
        own = state.ledger.events[line.id]
        n_edited += line.verdict != own.verdict or not has_remarks([own], line)
    if n_edited:
        warn(
            f"left out what was changed on {count_of(n_edited, 'line')} of the log, which only"
            " says what happened; record such changes in a batch"
        )


def _check_distinct(state: State, verdicts: Sequence[Event]) -> None:
    """Two lines of a batch may name records that are one row."""
    said: dict[tuple[int, str], str] = {}
    for verdict in verdicts:
        row = state.row_of(verdict)
        if said.setdefault((row, fold(verdict.reviewer)), verdict.verdict) != verdict.verdict:
            origins = state.contents.origins
            raise InputError(
                f"the sheet has two verdicts for {origins.describe(origins.leads[row])}, or for a"
                " record that was merged with it; correct one, or split the records"
            )


def _note_after(earlier: Event, line: Event) -> str:
    return line.note or (earlier.note if line.sheet.keeps_note else "")


def _says_the_same(earlier: Event, line: Event) -> bool:
    """A line with no note or no reason leaves the earlier verdict's as it is."""
    return (
        earlier.verdict == line.verdict
        and _note_after(earlier, line) == earlier.note
        and line.exclusion_reason in ("", earlier.exclusion_reason)
    )


def _is_news(state: State, line: Event) -> bool:
    ledger, row = state.ledger, state.row_of(line)
    own = ledger.verdicts_by(row, line.reviewer)
    if not own:
        return True
    standing = ledger.standing(row)
    if line.action == "settle":
        is_settled = standing == own[-1:] and own[-1].action == "settle"
        return not (is_settled and _says_the_same(own[-1], line))
    # After a merge, a reviewer may have a verdict standing on each of the row's records.
    own = [verdict for verdict in own if verdict in standing] or own[-1:]
    return not all(_says_the_same(verdict, line) for verdict in own)


def _without_outdated(state: State, news: Sequence[Event], came_before: bool) -> list[Event]:
    """A batch that is sent again, perhaps with more filled in, must not take back later changes.

    A row that was undone is offered again, so it counts only if some other line `came_before`.
    """
    ledger = state.ledger

    def was_said(line: Event) -> bool:
        row = state.row_of(line)
        own = [one for one in ledger.verdicts_by(row, line.reviewer) if one.action == line.action]
        if not own:
            undone = [one for one in ledger.entries_on(row) if one.is_by(line.reviewer)]
            said = [(one.action, one.verdict) for one in undone]
            return came_before and (line.action, line.verdict) in said
        if line.action == "settle":  # A conflict that has opened again is settled anew.
            is_overruled = ledger.codes[row] not in (CODES[line.verdict], DISPUTED)
            stands_at_yes = line.verdict == "yes" and state.known()[row]
            return is_overruled and not stands_at_yes and line.verdict in (o.verdict for o in own)
        if own[-1].verdict == line.verdict:  # An earlier note must not replace a later one.
            return any(_says_the_same(one, line) for one in own[:-1])
        return any(one.verdict == line.verdict for one in own)

    kept = [line for line in news if not was_said(line)]
    if len(kept) < len(news):
        warn(
            f"this sheet was recorded before, and {count_of(len(news) - len(kept), 'verdict')} of"
            " it changed since. The changes stand; to change a row back, record it by itself"
        )
    return kept


def _completed(state: State, line: Event, double_screeners: Collection[str]) -> Event:
    """A reviewer who only adds a reason to a verdict keeps its note, and the other way round."""
    row = state.row_of(line)
    line = line._replace(replaces=replaced_by(line, state.ledger.history(row)))
    if fold(line.reviewer) in double_screeners:
        line = line.with_detail(double=True)
    own = state.ledger.verdicts_by(row, line.reviewer)
    if not own or own[-1].verdict != line.verdict:
        return line
    last = own[-1]
    if line.action == "record":
        line = line.with_detail(amends=last.detail.get("amends", last.id))
    reason = line.exclusion_reason or last.exclusion_reason
    return line._replace(note=_note_after(last, line), exclusion_reason=reason)


def is_recorded(state: State, lines: Sequence[Event], saved_at: float) -> bool:
    """Whether the review has all that is typed on the lines of a sheet, which was saved then."""
    matches = []
    for line in lines:
        row = state.row_of(line)
        if line.id and line.id not in state.ledger.events:
            return False
        if not line.verdict:
            continue
        said = state.ledger.entries_on(row)
        same = [one for one in said if one.verdict == line.verdict]
        same = [one for one in same if not line.reviewer or one.is_by(line.reviewer)]
        is_known = state.contents.known[row] and line.verdict == "yes"
        if not ((same or is_known) and has_remarks(said, line)):
            return False
        if not (is_known or line.id or line.sheet.is_exported):
            matches += same
    # A second opinion can equal the first, so some line must be recorded since the sheet was saved.
    return not matches or max(one.clock for one in matches) >= saved_at * TICKS_PER_SECOND
