"""One reviewer at work: which rows to show, what to show with each, and saving their verdicts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from pu_svm._report.row_view import N_REASONS, RowView, views_of
from pu_svm._review.counting.status import ReviewStatus
from pu_svm._review.review import Review

# What a row is shown for. All but "change" have a queue of rows.
TASKS = ("read", "audit", "second", "settle", "change")
_BLIND_TASKS = ("audit", "second")
_N_AHEAD = 2  # rows that the browser holds ready; each costs the time of its reasons
_N_SEARCHED = 50  # for the row that was on screen before a reload


class Place(NamedTuple):
    file: str
    row: int

    def batch(self, **more: str) -> dict[str, list[Any]]:
        return {name: [value] for name, value in (self._asdict() | more).items()}


def _places(rows: pa.Table) -> list[Place]:
    return list(map(Place, rows["file"].to_pylist(), rows["row"].to_pylist()))


@dataclass(frozen=True)
class Card:
    """A row as it is put before the reviewer."""

    task: str
    view: RowView
    history: list[dict[str, str]]
    note: str  # the reviewer's own latest


@dataclass(frozen=True)
class ReviewerView:
    """It keeps nothing of its own, so tabs and commands cannot get out of step with it."""

    review: Review  # one that hands out Arrow tables
    name: str
    reviewer: str
    recall: float = 0.95
    confidence: float = 0.95

    def status(self) -> ReviewStatus:
        return self.review.status(self.recall, self.confidence)

    def _history(self, place: Place) -> list[dict[str, str]]:
        names = ["verdict", "verdict_action", "verdict_reviewer", "verdict_time", "verdict_note"]
        log = self.review.history(place.batch()).select(names)
        return log.rename_columns([name.removeprefix("verdict_") for name in names]).to_pylist()

    def _cards(self, task: str, rows: pa.Table) -> list[Card]:
        # A judged row gets no reasons, as it may be an audit's.
        reasons = self.review.reasons(rows, N_REASONS) if task == "read" else None
        waiting, cards = _places(self.review.waiting()), []
        for view in views_of(rows, self.review.roles, reasons):
            history = self._history(place := Place(view.file, view.row))
            own = [e for e in history if e["reviewer"] == self.reviewer and e["action"] != "undo"]
            own_task = "audit" if place in waiting else task
            shown = [] if own_task in (*_BLIND_TASKS, "read") else history
            cards.append(Card(own_task, view, shown, own[-1]["note"] if own else ""))
        return cards

    def _queue(self, task: str) -> pa.Table:
        if task == "read":
            return self.review.next(_N_SEARCHED)
        if task == "second":
            return self.review.second_opinions(_N_SEARCHED, reviewer=self.reviewer)
        return self.review.waiting(_N_SEARCHED) if task == "audit" else self.review.disagreements()

    def first_cards(self, task: str, shown: Place | None) -> list[Card]:
        """They start with the row that was `shown`, unless it has been judged since."""
        if task == "change":
            return self._cards(task, self.review.history(shown.batch())[-1:]) if shown else []
        places = _places(rows := self._queue(task))
        order = sorted(range(len(places)), key=lambda k: places[k] != shown)[: 1 + _N_AHEAD]
        return self._cards(task, rows.take(pa.array(order, pa.int64())))

    def cards_after(self, task: str, shown: Place) -> list[Card]:
        """What is to follow the row on screen, by all the verdicts so far."""
        if task == "change":
            return []
        rows = self._queue(task)
        others = pa.array([place != shown for place in _places(rows)], pa.bool_())
        return self._cards(task, rows.filter(others)[:_N_AHEAD])

    def save(self, task: str, place: Place, verdict: str, note: str) -> str:
        """Gives what the reviewer should know of other verdicts on the row, if anything."""
        review, before = self.review, self._history(place)[-1:]
        record = review.settle if task == "settle" else review.record
        record(place.batch(verdict=verdict), reviewer=self.reviewer, note=note)
        if not before:
            return ""
        if task == "settle":
            was_settled = before[0]["action"] == "settle" and before[0]["verdict"] != verdict
            return "That row had been settled otherwise. Yours now stands." if was_settled else ""
        if place in _places(review.disagreements()):
            return "Another reviewer differs on that row, so it is now under Disagreements."
        earlier = before[0]["verdict"] if before[0]["reviewer"] == self.reviewer else ""
        if task != "change" and earlier not in ("", verdict):
            return f"This replaces the {earlier} that you gave that row elsewhere."
        return ""

    def undo(self, task: str) -> list[Card]:
        """The row whose verdict was taken back, to be judged again; or none."""
        rows = self.review.undo(reviewer=self.reviewer)
        others = "second" if task == "second" else "change"
        now = rows["verdict"][0].as_py() if len(rows) else ""
        return self._cards({"": "read", "disputed": "settle"}.get(now, others), rows)
