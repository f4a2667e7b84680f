"""From a review's events to where each row stands."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pu_svm._app.dataset.events import ON_VERDICTS, Event, code_of, not_undone, standing
from pu_svm._app.io.cells import fold
from pu_svm._base.types import Integers, Mask
from pu_svm._base.words import BLANK, DISPUTED, NO


class Ledger:
    """The events, and for each row its verdict code and the facts of its first verdict.

    A known positive keeps the code BLANK unless it stands at no or is in conflict. Each reviewer's
    name is spelt as in their first event.
    """

    def __init__(self, known: Mask) -> None:
        self._known = known
        self.events: dict[str, Event] = {}  # They are in order, under their ids.
        self.entries: list[Event] = []  # These are the events that give or take back a verdict.
        self.n_entries_at: dict[str, int] = {}  # There were so many once each event had happened.
        self.codes = np.zeros(len(known), np.int8)
        self.first = np.zeros(len(known), np.int32)  # its first verdict's number from 1, or else 0
        self.depth = np.zeros(len(known), np.int32)
        self.ranked = np.zeros(len(known), bool)
        self.double_screens: dict[str, bool] = {}  # as of each folded name's latest verdict
        self._names: dict[str, str] = {}
        self._entries_on: dict[int, list[Event]] = defaultdict(list)
        self._histories: dict[int, list[Event]] = {}

    @property
    def latest(self) -> Event | None:
        return next(reversed(self.events.values()), None)

    def can_add(self, events: Sequence[Event]) -> bool:
        """Whether these events, which are in order, are new and come after all that it has."""
        if not (events and self.latest):
            return True
        return events[0].clock > self.latest.clock and all(e.id not in self.events for e in events)

    def add(self, events: Sequence[Event], rows: Sequence[int]) -> None:
        """`rows` has the row of each event's record."""
        changed: dict[int, None] = {}
        for event, row in zip(events, rows, strict=True):
            if event.action in ON_VERDICTS:
                name = self._names.setdefault(fold(event.reviewer), event.reviewer)
                event = event._replace(reviewer=name)
                self.entries.append(event)
                self._entries_on[row].append(event)
                changed[row] = None
                if event.action == "record" and "tool" not in event.detail:
                    self.double_screens[fold(name)] = "double" in event.detail
            self.events[event.id] = event
            self.n_entries_at[event.id] = len(self.entries)
        for row in changed:
            self._update(row)

    def _update(self, row: int) -> None:
        history = self._histories[row] = self._counting(row, not_undone(self._entries_on[row]))
        code = code_of(standing(history))
        self.codes[row] = BLANK if self._known[row] and code not in (NO, DISPUTED) else code
        detail = history[0].detail if history else {}
        self.first[row] = self.n_entries_at[history[0].id] if history else 0
        self.depth[row] = detail.get("depth", 0)
        self.ranked[row] = detail.get("ranked", False)

    def _counting(self, row: int, entries: list[Event]) -> list[Event]:
        """Without the decisions on duplicates that yield to the row's own."""
        own = [entry for entry in entries if not entry.detail.get("yields")]
        if self._known[row] or len(own) == len(entries):
            return own
        names = {entry.reviewer for entry in own}
        return [entry for entry in entries if entry in own or entry.reviewer not in names]

    def entries_on(self, row: int) -> list[Event]:
        """Every verdict that was ever given on a row, and every undo, oldest first."""
        return self._entries_on.get(row, [])

    def history(self, row: int) -> list[Event]:
        """The verdicts on a row that were not undone, oldest first."""
        return self._histories.get(row, [])

    def standing(self, row: int) -> list[Event]:
        return standing(self.history(row))

    def exclusion_reason(self, row: int) -> str:
        """Why a rejected row was excluded: the reason of most noes; in a tie, alphabetically."""
        if self.codes[row] != NO:
            return ""
        given = Counter(no.exclusion_reason for no in self.standing(row) if no.exclusion_reason)
        return min(given, key=lambda reason: (-given[reason], fold(reason)), default="")

    def verdicts_by(self, row: int, reviewer: str) -> list[Event]:
        name = self._names.get(fold(reviewer))
        return [verdict for verdict in self.history(row) if verdict.reviewer == name]

    def last_to_undo(self, reviewer: str) -> Event | None:
        own = (verdict for row in self._histories for verdict in self.verdicts_by(row, reviewer))
        return max(own, key=lambda verdict: self.n_entries_at[verdict.id], default=None)

    def judged_by(self, reviewer: str) -> Mask:
        name = self._names.get(fold(reviewer))
        judged = np.zeros(len(self.codes), bool)
        for row, history in self._histories.items():
            judged[row] = any(verdict.reviewer == name for verdict in history)
        return judged

    def in_reading_order(self, which: Mask | bool = True) -> Integers:
        """The rows of the mask `which` that have a verdict."""
        rows = np.flatnonzero((self.codes != BLANK) & which)
        return rows[np.argsort(self.first[rows])]

    def rows_by_reviewer(self, action: str | None = None) -> dict[str, int]:
        """How many rows each has judged; with an `action`, by "record" or by "settle" alone."""
        counts: Counter[str] = Counter()
        for history in self._histories.values():
            names = [verdict.reviewer for verdict in history if action in (None, verdict.action)]
            for name in dict.fromkeys(names):
                counts[name] += 1
        return dict(counts)

    def rows_ever_in_conflict(self) -> list[int]:
        def was_in_conflict(entries: list[Event]) -> bool:
            if len({entry.verdict for entry in entries}) < 2:
                return False
            so_far = (not_undone(entries[:end]) for end in range(2, len(entries) + 1))
            return any(code_of(standing(history)) == DISPUTED for history in so_far)

        return [
            row
            for row, entries in self._entries_on.items()
            if self.codes[row] == DISPUTED or was_in_conflict(self._counting(row, entries))
        ]

    def first_verdicts(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that several reviewers judged, with the first verdict of each.

        Until a colleague differs, a reviewer may take a slip back or decide an unsure row. After
        that they may have been told, so their first verdict stays whatever they do.
        """
        for row, entries in self._entries_on.items():
            if len(entries) < 2:
                continue
            firsts: dict[str, Event] = {}
            for entry in self._counting(row, entries):
                first = firsts.get(entry.reviewer)
                if first and any(other.verdict != first.verdict for other in firsts.values()):
                    continue
                if entry.action == "record" and (not first or first.verdict == "unsure"):
                    firsts[entry.reviewer] = entry
                elif entry.action == "undo" and first and first.id in entry.replaces:
                    del firsts[entry.reviewer]
            if len(firsts) > 1:
                yield row, {name: first.verdict for name, first in firsts.items()}
