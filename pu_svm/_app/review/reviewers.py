"""Whose verdict a line of a sheet is. A sheet must never put words into a colleague's mouth."""

import getpass
from collections.abc import Sequence

from pu_svm._app.dataset.events import Event, OnSheet
from pu_svm._app.dataset.sheets.typed_cells import GAPS
from pu_svm._app.io.cells import fold, to_key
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


def with_reviewers(state: State, lines: Sequence[Event], reviewer: str | None) -> list[Event]:
    """The lines that are somebody's verdict, each with that person's name.

    A sheet is its own reviewer's. Once they have handed it in, another may fill it in again.
    """
    name = reviewer_name(reviewer)
    named, first_owner = [], None
    for line in _beyond_exports(state, lines, reviewer):
        row = state.row_of(line)
        if _needs_no_saying(state, line) and reviewer is None and not line.reviewer:
            continue
        if reviewer is not None and line.sheet.is_made_for_them and not line.is_by(name):
            if not state.ledger.verdicts_by(row, line.reviewer):
                raise InputError(
                    f"the sheet was made for {quote(line.reviewer)}, so it cannot be recorded for"
                    f" {quote(name)}. Name no reviewer; or, if these are the verdicts of"
                    f" {quote(name)}, write that in its column 'verdict_reviewer'"
                )
            first_owner, line = line.reviewer, line._replace(reviewer="")
        named.append(line._replace(reviewer=reviewer_name(line.reviewer or name)))
    if first_owner:
        warn(f"the sheet was made for {quote(first_owner)}, and now counts for {quote(name)} too")
    return named


def _needs_no_saying(state: State, line: Event) -> bool:
    """A list says yes of every known positive, and that is nobody's verdict."""
    row = state.row_of(line)
    is_known = state.contents.known[row] and not state.ledger.history(row)
    return is_known and line.verdict == "yes" and not line.note


def _beyond_exports(state: State, lines: Sequence[Event], reviewer: str | None) -> list[Event]:
    """An export only repeats what its reviewers said. What was changed in it is the recorder's."""
    name = reviewer_name(reviewer)
    kept, left_out, repeated = {}, set(), set()
    for line in lines:
        row = state.row_of(line)
        earlier = state.ledger.entries_on(row)
        if line.sheet.is_exported and _needs_no_saying(state, line):
            continue
        if not (line.sheet.is_exported and any(line.is_by(one.reviewer) for one in earlier)):
            kept[line.place, fold(line.reviewer)] = line
        elif not any(line.verdict == one.verdict for one in earlier):
            kept[line.place, fold(name)] = line._replace(reviewer=name, sheet=OnSheet())
        elif line.verdict != WORDS[state.ledger.codes[row]] and not state.known()[row]:
            left_out.add(line.place)
        elif not has_remarks(earlier, line):
            if line.is_by(name):
                kept[line.place, fold(name)] = line
            left_out.add(line.place)
        elif not state.ledger.verdicts_by(row, name):
            repeated.add(line.place)
    left_out.difference_update(place for place, _ in kept)
    if left_out:
        warn(
            f"left out {count_of(len(left_out), 'line')} of the export, which would take back a"
            " later verdict or change a colleague's note; record such changes in a batch"
        )
    if repeated and any(line.is_by(name) for line in kept.values()):
        warn(
            f"of an export, only changes are verdicts of {quote(name)}, and"
            f" {count_of(len(repeated), 'line')} had none; `next --second-opinion` makes a sheet"
            " on which agreement counts too"
        )
    return list(kept.values())


def has_remarks(verdicts: Sequence[Event], line: Event) -> bool:
    """Whether the verdicts have a line's note and exclusion reason. An export joins the notes."""
    notes = {fold(part) for verdict in verdicts for part in verdict.note.split("; ")}
    reasons = ["", *GAPS, *(verdict.exclusion_reason for verdict in verdicts)]
    reasons += [verdict.detail.get("number", "") for verdict in verdicts]
    has_note = not line.note or notes.issuperset(map(fold, line.note.split("; ")))
    return has_note and to_key(line.exclusion_reason) in map(to_key, reasons)
