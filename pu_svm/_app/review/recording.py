"""Recording: from the lines of a sheet to a review's events. Call these inside `State.writing`.

The events of a log are added as they are, unless the review has them. Of any other sheet, `record`
takes these steps:

1. Each line gets its reviewer, and its exclusion reason as the review lists it.
2. Only the verdicts that are new or changed are kept. Each names the verdicts that it replaces.
3. Each row that gets its first verdict has its depth noted, in the ranking from before the sheet.

The ranking learns from them when it is next asked for.
"""

import getpass
from collections.abc import Sequence

from pu_svm._app.dataset.events import ON_ROWS, TICKS_PER_SECOND, Event, replaced_by, supersedes
from pu_svm._app.dataset.sheets.typed_cells import GAPS
from pu_svm._app.io.cells import fold, to_key
from pu_svm._app.review import merging
from pu_svm._app.review.depths import depths_of, passed_over
from pu_svm._app.review.exclusion_reasons import list_reasons, with_listed_reasons
from pu_svm._app.review.file.state import State
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.words import WORDS
from pu_svm.exceptions import InputError


def reviewer_name(given: str | None) -> str:
    """The name that is given, or else the login name."""
    try:
        return " ".join(as_text(getpass.getuser() if given is None else given).split())
    except (KeyError, OSError):  # The account has no name.
        return ""


def as_text(value: object) -> str:
    """The value as valid UTF-8 text, in the form in which a sheet would bring it back."""
    text = "" if value is None else str(value).encode(errors="backslashreplace").decode()
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def record(
    state: State,
    lines: Sequence[Event],
    reviewer: str | None = None,
    note: str = "",
    *,
    settles: bool = False,
    by_rank: bool = True,
) -> int:
    """Save a batch's lines, blank ones included. Gives the number of events that were new.

    `reviewer` and `note` are for the lines that have none of their own.
    """
    n_logged = record_log(state, [line for line in lines if line.id], by_rank)
    given = [line for line in lines if line.verdict and not line.id]
    given = _with_reviewers(state, _beyond_exports(state, given, reviewer), reviewer)
    given = [line._replace(note=as_text(line.note or note)) for line in given]
    if settles:
        given = [line._replace(action="settle") for line in given]
    given = with_listed_reasons(state, given)
    _check_distinct(state, given)

    news = [line for line in given if _is_news(state, line)]
    if len(given) > 1:
        news = _without_outdated(state, news)
        if reviewer is None and not any(line.reviewer for line in lines):
            _warn_of_reversals(state, news)
    blank = [state.row_of(line) for line in lines if not (line.verdict or line.id)]
    save_verdicts(state, [_completed(state, line) for line in news], by_rank, blank)
    return n_logged + len(news)


def record_log(state: State, events: Sequence[Event], by_rank: bool) -> int:
    """Add the events that the review lacks. Gives their number."""
    ours = state.ledger.events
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
    passed = contents.metadata["place"][passed_over(state, blank, depths)]
    if len(passed):
        placed[-1] = placed[-1].with_detail(passed=contents.keys.of(passed))
    return placed


# Whose verdict a line is


def _with_reviewers(state: State, lines: Sequence[Event], reviewer: str | None) -> list[Event]:
    """A sheet is its own reviewer's. Once they have handed it in, another may fill it in again."""
    name = reviewer_name(reviewer)
    named = []
    for line in lines:
        is_for_another = (
            reviewer is not None and line.detail.get("made_for") and not line.is_by(name)
        )
        if is_for_another and not state.ledger.verdicts_by(state.row_of(line), line.reviewer):
            raise InputError(
                f"the batch was made for {quote(line.reviewer)}, so it cannot be recorded for"
                f" {quote(name)}. Name no reviewer; or, if these are the verdicts of {quote(name)},"
                " write that in its column 'verdict_reviewer'"
            )
        own = line.reviewer and not is_for_another
        named.append(line._replace(reviewer=reviewer_name(line.reviewer) if own else name))
    return named


def _beyond_exports(state: State, lines: Sequence[Event], reviewer: str | None) -> list[Event]:
    """An export only repeats what its reviewers said. What was changed in it is the recorder's."""
    name = reviewer_name(reviewer)
    kept, left_out = {}, set()
    for line in lines:
        row = state.row_of(line)
        earlier = state.ledger.entries_on(row)
        if not (line.detail.get("exported") and any(line.is_by(one.reviewer) for one in earlier)):
            kept[line.place, fold(line.reviewer)] = line
        elif not any(line.verdict == one.verdict for one in earlier):
            kept[line.place, fold(name)] = line._replace(reviewer=name, detail={})
        elif line.verdict != WORDS[state.ledger.codes[row]] and not state.known()[row]:
            left_out.add(line.place)
        elif not has_remarks(earlier, line):
            if line.is_by(name):
                kept[line.place, fold(name)] = line
            left_out.add(line.place)
    left_out.difference_update(place for place, _ in kept)
    if left_out:
        warn(
            f"left out {count_of(len(left_out), 'line')} of the export, which would take back a"
            " later verdict or change a colleague's note; record such changes in a batch"
        )
    return list(kept.values())


def has_remarks(verdicts: Sequence[Event], line: Event) -> bool:
    """Whether the verdicts have a line's note and exclusion reason. An export joins the notes."""
    notes = {fold(part) for verdict in verdicts for part in verdict.note.split("; ")}
    reasons = ["", *GAPS, *(verdict.exclusion_reason for verdict in verdicts)]
    reasons += [verdict.detail.get("number", "") for verdict in verdicts]
    has_note = not line.note or notes.issuperset(map(fold, line.note.split("; ")))
    return has_note and to_key(line.exclusion_reason) in map(to_key, reasons)


def _warn_of_reversals(state: State, news: Sequence[Event]) -> None:
    """With no name on them, the sheets of two readers look like one reader's corrections."""
    changed = []
    for line in news:
        own = state.ledger.verdicts_by(state.row_of(line), line.reviewer)
        if own and line.action == "record" and own[-1].verdict not in (line.verdict, "unsure"):
            changed.append(line)
    if changed:
        warn(
            f"the batch names no reviewer, so it changes {count_of(len(changed), 'verdict')} of"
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


# What is new


def _check_distinct(state: State, verdicts: Sequence[Event]) -> None:
    """Two lines of a batch may name records that are one row."""
    said: dict[tuple[int, str], str] = {}
    for verdict in verdicts:
        row = state.row_of(verdict)
        if said.setdefault((row, fold(verdict.reviewer)), verdict.verdict) != verdict.verdict:
            origins = state.contents.origins
            raise InputError(
                f"the batch has two verdicts for {origins.describe(origins.leads[row])}, or for a"
                " record that was merged with it; correct one, or split the records"
            )


def _says_the_same(earlier: Event, line: Event) -> bool:
    """A line with no note or no reason leaves the earlier verdict's as it is."""
    return (
        earlier.verdict == line.verdict
        and line.note in ("", earlier.note)
        and line.exclusion_reason in ("", earlier.exclusion_reason)
    )


def _is_news(state: State, line: Event) -> bool:
    ledger, row = state.ledger, state.row_of(line)
    own = ledger.verdicts_by(row, line.reviewer)
    if not own:
        # An export says yes of every known positive, and that is nobody's verdict.
        is_known = state.contents.known[row] and not ledger.history(row)
        return not (is_known and line.verdict == "yes" and not line.note)
    standing = ledger.standing(row)
    if line.action == "settle":
        is_settled = standing == own[-1:] and own[-1].action == "settle"
        return not (is_settled and _says_the_same(own[-1], line))
    # After a merge, a reviewer may have a verdict standing on each of the row's records.
    own = [verdict for verdict in own if verdict in standing] or own[-1:]
    return not all(_says_the_same(verdict, line) for verdict in own)


def _without_outdated(state: State, news: Sequence[Event]) -> list[Event]:
    """A batch that is sent again, perhaps with more filled in, must not take back corrections."""

    def was_said(line: Event) -> bool:
        own = state.ledger.verdicts_by(state.row_of(line), line.reviewer)
        return line.action == "record" and any(_says_the_same(one, line) for one in own[:-1])

    kept = [line for line in news if not was_said(line)]
    if len(kept) < len(news):
        warn(
            f"this batch was recorded before, and {count_of(len(news) - len(kept), 'verdict')} of"
            " it changed since. The changes stand; to change a row back, record it by itself"
        )
    return kept


def _completed(state: State, line: Event) -> Event:
    """A reviewer who only adds a reason to a verdict keeps its note, and the other way round."""
    row = state.row_of(line)
    line = line._replace(replaces=replaced_by(line, state.ledger.history(row)))
    own = state.ledger.verdicts_by(row, line.reviewer)
    if not own or own[-1].verdict != line.verdict:
        return line
    reason = line.exclusion_reason or own[-1].exclusion_reason
    return line._replace(note=line.note or own[-1].note, exclusion_reason=reason)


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
        if not (is_known or line.id or line.detail.get("exported")):
            matches += same
    # A second opinion can equal the first, so some line must be recorded since the sheet was saved.
    return not matches or max(one.clock for one in matches) >= saved_at * TICKS_PER_SECOND
