"""A review as one reviewer sees it: which rows to show, with what, and saving their verdicts."""

from dataclasses import asdict, dataclass, field, fields
from typing import NamedTuple

import pyarrow as pa

from pu_svm._app.io.cells import fold
from pu_svm._app.report.highlights import Highlights
from pu_svm._app.report.row_view import N_REASONS, RowView, views_of
from pu_svm._app.review.counting.status import ReviewStatus
from pu_svm._app.review.review import Review

# What a row can be shown for. Each task but "change" has a queue of rows.
TASKS = ("read", "audit", "second", "settle", "change")
_TASKS_WITH_HISTORY = ("settle", "change")
_N_AHEAD = 2  # The browser holds this many rows ready. Each costs the time of its reasons.
_N_SEARCHED = 50  # After a reload, the row that was on screen is looked for this far down.
_HOLD_MINUTES = 15  # Other reviewers are not offered a row for this long after it was shown.


class Place(NamedTuple):
    file: str
    row: int

    def batch(self, **more: str | int) -> dict[str, list[str | int]]:
        """A batch of one line, which names this row and has `more` as further columns."""
        line: dict[str, str | int] = {"file": self.file, "row": self.row, **more}
        return {name: [value] for name, value in line.items()}


def _places(rows: pa.Table) -> list[Place]:
    return list(map(Place, rows["file"].to_pylist(), rows["row"].to_pylist()))


def _only(rows: pa.Table, place: Place | None) -> pa.Table:
    return rows.filter(pa.array([at == place for at in _places(rows)], pa.bool_()))


def _without(rows: pa.Table, place: Place | None) -> pa.Table:
    return rows.filter(pa.array([at != place for at in _places(rows)], pa.bool_()))


class SearchRequest(NamedTuple):
    """The arguments of `Review.search`."""

    text: str
    verdict: str | None
    n: int


@dataclass(frozen=True)
class ReviewerSettings:
    """One reviewer's choices, which the review file keeps."""

    include_words: list[str] = field(default_factory=list)
    exclude_words: list[str] = field(default_factory=list)
    model_highlights: bool = True
    double_screen: bool = False


@dataclass(frozen=True)
class Card:
    """A row as it is put before the reviewer."""

    task: str
    view: RowView
    history: list[dict[str, str]]
    note: str  # the reviewer's own latest note on the row
    is_known: bool


@dataclass(frozen=True)
class ReviewerView:
    """It keeps no state of its own, so browser tabs and commands cannot get out of step with it."""

    review: Review  # It must hand out Arrow tables.
    name: str
    reviewer: str
    recall: float
    confidence: float

    def status(self) -> ReviewStatus:
        return self.review.status(self.recall, self.confidence, reviewer=self.reviewer)

    def settings(self) -> ReviewerSettings:
        saved = self.review.preferences(reviewer=self.reviewer)
        names = [setting.name for setting in fields(ReviewerSettings)]
        return ReviewerSettings(**{name: saved[name] for name in names if name in saved})

    def save_settings(self, settings: ReviewerSettings) -> None:
        saved = self.review.preferences(reviewer=self.reviewer)
        self.review.set_preferences(saved | asdict(settings), reviewer=self.reviewer)

    def _is_own(self, entry: dict[str, str]) -> bool:
        return fold(entry["verdict_reviewer"]) == fold(self.reviewer)

    def search(self, search: SearchRequest) -> pa.Table:
        return self.review.search(
            search.text, verdict=search.verdict, n=search.n, reviewer=self.reviewer
        )

    def verdicts_in(self, rows: pa.Table) -> list[dict[str, str]]:
        """What a listing says of each row's verdict, without the row's own cells."""
        roles = self.review.roles
        return rows.select([name for name in rows.column_names if name not in roles]).to_pylist()

    def _history(self, place: Place, seen_by: str | None) -> list[dict[str, str]]:
        return self.verdicts_in(self.review.history(place.batch(), reviewer=seen_by))

    def _cards(self, task: str, rows: pa.Table) -> list[Card]:
        settings = self.settings()
        waiting = _places(self.review.waiting())
        reasons = None
        if task == "read" and settings.model_highlights:
            reasons = self.review.reasons(rows, N_REASONS, reviewer=self.reviewer)
        highlights = Highlights(settings.include_words, settings.exclude_words)
        views = views_of(rows, self.review.roles, reasons, highlights)
        cards = []
        for view, row, place in zip(views, rows.to_pylist(), _places(rows), strict=True):
            log = self._history(place, self.reviewer)
            own = [entry for entry in log if self._is_own(entry) and entry["verdict"]]
            own_task = "audit" if place in waiting else task
            cards.append(
                Card(
                    task=own_task,
                    view=view,
                    history=log if own_task in _TASKS_WITH_HISTORY else [],
                    note=own[-1]["verdict_note"] if own else "",
                    is_known=row.get("verdict_source") == "known",
                )
            )
        return cards

    def _queue(self, task: str, n: int, hold_minutes: int) -> pa.Table:
        review, reviewer = self.review, self.reviewer
        if task == "read":
            both = self.settings().double_screen
            return review.next(n, reviewer=reviewer, double_screen=both, hold_minutes=hold_minutes)
        if task == "audit":
            return review.waiting(n, reviewer=reviewer, hold_minutes=hold_minutes)
        if task == "second":
            return review.second_opinions(n, reviewer=reviewer)
        return review.disagreements(reviewer=reviewer)[:n]

    def first_cards(self, task: str, shown: Place | None, search: SearchRequest) -> list[Card]:
        """The row that was `shown`, unless it has been judged since, and the rows to follow it.

        The task "change" has only that row, which is one that was judged or that `search` found.
        """
        if task == "change":
            if shown:
                history = self.review.history(shown.batch(), reviewer=self.reviewer)
                if len(history):
                    return self._cards(task, history[-1:])
            return self._cards(task, _only(self.search(search), shown))
        rows = self._queue(task, 1 + _N_AHEAD, _HOLD_MINUTES)
        if shown:
            kept = _only(self._queue(task, _N_SEARCHED, hold_minutes=0), shown)
            rows = pa.concat_tables([kept, _without(rows, shown)])
        return self._cards(task, rows[: 1 + _N_AHEAD])

    def cards_after(self, task: str, shown: Place | None) -> list[Card]:
        """The rows to follow the one on screen, by all the verdicts so far."""
        if task == "change":
            return []
        rows = self._queue(task, 1 + _N_AHEAD, _HOLD_MINUTES)
        return self._cards(task, _without(rows, shown)[:_N_AHEAD])

    def save(
        self, task: str, place: Place, verdict: str, note: str, reason: str, had_note: bool
    ) -> str:
        """Record a verdict. Gives a remark if it meets another verdict on the row, or else "".

        A blank note takes the earlier one away only if the card `had_note`, so that it was seen.
        """
        before = self._history(place, seen_by=None)
        record = self.review.settle if task == "settle" else self.review.record
        batch = place.batch(verdict=verdict, exclusion_reason=reason)
        record(batch, reviewer=self.reviewer, note=note, keep_notes=not had_note)
        if not before:
            return ""
        last = before[-1]
        if task == "settle":
            was_settled = last["verdict_action"] == "settle" and last["verdict"] != verdict
            return "That row had been settled otherwise. Yours now stands." if was_settled else ""
        if place in _places(self.review.disagreements()):
            return "Another reviewer differs on that row, so it is now under Conflicts."
        earlier = last["verdict"] if self._is_own(last) else ""
        if task != "change" and earlier not in ("", verdict):
            return f"This replaces the {earlier} that you gave that row elsewhere."
        return ""

    def undo(self, task: str) -> list[Card]:
        """Take back the latest verdict. Gives its row, to be judged again, if there was one."""
        rows = self.review.undo(reviewer=self.reviewer)
        verdict = rows["verdict"][0].as_py() if len(rows) else ""  # This one now stands.
        if not verdict:
            return self._cards("read", rows)
        if verdict == "disputed" and task == "settle":
            return self._cards("settle", rows)
        return self._cards("second" if task == "second" else "change", rows)
