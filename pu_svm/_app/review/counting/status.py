"""Where a review stands: what was read, what is left, and whether one can stop."""

from dataclasses import asdict, dataclass
from typing import Any, TypedDict

import numpy as np

from pu_svm._app.review.counting import stopping
from pu_svm._app.review.counting.counts import count_left
from pu_svm._app.review.counting.reading import reading_of
from pu_svm._app.review.counting.tally import OwnProgress, Tally
from pu_svm._app.review.file.audits import AuditRecord
from pu_svm._app.review.file.ledger import Ledger
from pu_svm._app.review.file.state import State
from pu_svm._base.checks import check_number
from pu_svm._base.messages import count_of, listed
from pu_svm._base.words import BLANK, YES, is_doubtful
from pu_svm._pu.audit import check_confidence

_VAGUE = 10  # A range whose ends differ by this factor is not given a middle.
# From `python -m experiments.stopping`, as docs/stopping.md reports it.
_RECORD = (
    "The forecast is no guarantee. Asked for 95% recall, it reached that in over 9 of 10 trials on"
    " literature searches and tables. It fails where some positives look like any"
    " other row."
)
_RECORD_OF_AUDITS = (
    "That is no guarantee: each audit's range is a new chance to err. The test allows for all of"
    " them, and counts their rows too."
)
_BLIND = "The review's totals are left out, since they would tell you what others have said."


class AuditFacts(TypedDict):
    kind: str
    time: str
    n_rows: int
    n_answered: int
    n_yes: int
    n_unsure: int
    n_skipped: int
    closed: bool
    n_added_since: int


@dataclass(frozen=True)
class ReviewStatus:
    """The counts of a review. Duplicates are counted once.

    Attributes
    ----------
    n_known, n_confirmed, n_rejected, n_unreviewed : int
        The known positives, and the pile's rows with a yes, a no, and neither.
    n_unsure, n_disputed : int
        Of `n_unreviewed`: rows marked unsure, and rows in conflict. Both are undecided.
    n_duplicates : int
        Rows of the input that were merged with another.
    n_left, n_left_interval : float, tuple of (low, high)
        The positives among the `n_unreviewed` rows.
    basis : str
        What that count rests on: "audit" or "model".
    recall, recall_interval : float, tuple of (low, high)
        (known + confirmed) / all positives. Under case-control, the known positives are no part
        of the pile, so they are left out of both.
    can_stop, stop_basis : bool, str or None
        Whether recall is at least `target_recall`, at `confidence`, however often this is asked
        and however many audits are drawn; and what shows it: "test"; "audit" if the audits' rows
        alone pass the test; or "complete" if too few rows are left to matter. If a reviewer asks,
        it is false while rows await them or a second opinion; and so is `probably_done`.
    probably_done : bool
        A forecast that the recall is reached. It comes sooner than `can_stop`, and is no guarantee.
    n_to_stop, n_to_probably_done : int
        The noes in a row after which the test and the forecast would pass. If more rows are
        undecided than may be missed, a no for each of those is part of it.
    n_since_last_find : int
        The rows that were read after the latest yes.
    n_passed_over : int
        Rows with no verdict, although rows that rank below them have one.
    n_may_miss : int
        The most positives that may be left at `target_recall`, given those found so far.
    n_audit_waiting : int
        Rows that an open audit waits for.
    audits : list of dict
        For each: "kind", "time", "n_rows", "n_answered", "n_yes", "n_unsure", "closed";
        "n_skipped": rows that were passed over, and so count as unsure; and "n_added_since".
    reviewers : dict
        The number of rows that each has read.
    n_double_checked, n_agreed : int
        Rows that more than one reviewer read, and those on which their first verdicts agreed.
    n_held_back : int
        The rows with no yes or no in later searches that do not yet pass the test by themselves.
    n_known_rejected, n_known_disputed : int
        Of `n_rejected` and `n_disputed`: rows that came as known positives, and left `n_known`.
    n_lacking_second_opinion : int
        If anyone double-screens: the rows that have only one reviewer's verdict, and no settlement.
    own : dict or None
        For the reviewer who asks: "n_read", and their own "n_yes" and "n_no"; "n_unsure" and
        "n_disputed", as those rows stand; "n_hidden", the rows that only others have read; and
        "n_awaiting", which is the same if they double-screen or give second opinions, and else 0.
    is_blind : bool
        Whether that reviewer may yet have to read rows that others have. The sentences then hold
        no count that moves with a colleague's verdict. The attributes above still do.

    Examples
    --------
    >>> from pu_svm import Review
    >>> known = {"id": ["a", "b"], "size": [9.1, 8.7]}
    >>> pile = {"id": ["c", "d", "e", "f"], "size": [1.2, 8.9, 2.5, 0.4]}
    >>> with Review.create(None, positive=known, unlabeled=pile) as review:
    ...     n_new = review.record({"id": ["d", "e"], "verdict": ["yes", "no"]})
    ...     status = review.status(recall=0.95, confidence=0.95)
    >>> status.n_confirmed, status.n_rejected, status.n_unreviewed, status.can_stop
    (1, 1, 2, False)
    """

    n_known: int
    n_confirmed: int
    n_rejected: int
    n_unreviewed: int
    n_unsure: int
    n_disputed: int
    n_duplicates: int
    n_left: float
    n_left_interval: tuple[int, int]
    basis: str
    recall: float
    recall_interval: tuple[float, float]
    target_recall: float
    confidence: float
    can_stop: bool
    stop_basis: str | None
    n_to_stop: int
    n_audit_waiting: int
    audits: list[AuditFacts]
    reviewers: dict[str, int]
    n_double_checked: int
    n_agreed: int
    case_control: bool
    probably_done: bool
    n_to_probably_done: int
    n_since_last_find: int
    n_passed_over: int
    n_may_miss: int
    n_held_back: int
    n_known_rejected: int
    n_known_disputed: int
    n_lacking_second_opinion: int
    own: OwnProgress | None
    is_blind: bool

    @property
    def n_pile(self) -> int:
        """The rows that are not known positives."""
        return self.n_confirmed + self.n_rejected + self.n_unreviewed

    @property
    def n_undecided(self) -> int:
        """Of `n_unreviewed`: the rows that are unsure or in conflict."""
        return self.n_unsure + self.n_disputed

    @property
    def n_unread(self) -> int:
        """Of `n_unreviewed`: the rows that nobody has read."""
        return self.n_unreviewed - self.n_undecided

    @property
    def n_read(self) -> int:
        """The rows that have a verdict of any kind, and did not come as known positives."""
        return self.n_pile - self.n_unread - self.n_known_rejected - self.n_known_disputed

    @property
    def n_hidden(self) -> int:
        """For the reviewer who asks: the rows that only others have read."""
        return self.own["n_hidden"] if self.own else 0

    @property
    def is_within_audit(self) -> bool:
        """Whether the whole range of the finished audits meets `target_recall`."""
        high = self.n_left_interval[1]
        is_within = _is_within_audit(self.basis, self.n_audit_waiting, high, self.n_may_miss)
        return is_within and self.probably_done

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def paragraphs(self) -> dict[str, str]:
        """Plain sentences, under the keys "progress", "count", "basis", "stopping", "forecast"
        and "record". The last is the forecast's record, and the last two go once one can stop.
        A paragraph that has nothing to add is empty.
        """
        said = {
            "progress": self._progress(),
            "count": self._count(),
            "basis": self._basis(),
            "stopping": " ".join(self._stopping()),
        }
        if not self.can_stop:
            said["forecast"] = self._forecast()
            record = _RECORD_OF_AUDITS if self.is_within_audit else _RECORD
            said["record"] = record if said["forecast"] else ""
        if self.is_blind:
            said = dict.fromkeys(said, "") | {"stopping": said["stopping"], "basis": _BLIND}
            said["progress"] = self.own_progress()
        return said

    def summary(self) -> str:
        return "\n".join(filter(None, self.paragraphs().values()))

    def next_step(self) -> str:
        """One sentence on whether to stop, or what to do first."""
        return self._stopping()[0]

    def own_progress(self) -> str:
        """A sentence on the verdicts of the reviewer who asks, if one does."""
        if self.own is None:
            return ""
        n_read, n_yes, n_no = self.own["n_read"], self.own["n_yes"], self.own["n_no"]
        if not n_read:
            return "You have read no row yet."
        verdicts = _outcomes(n_yes, n_no, n_read - n_yes - n_no, 0)
        return f"You have read {count_of(n_read, 'row')}: {verdicts}."

    def _progress(self) -> str:
        text = f"{self.n_read:,} of {count_of(self.n_read + self.n_unread, 'row')} read"
        if self.n_read:
            n_no = self.n_rejected - self.n_known_rejected
            n_in_conflict = self.n_disputed - self.n_known_disputed
            text += f": {_outcomes(self.n_confirmed, n_no, self.n_unsure, n_in_conflict)}"
        text += f", beside {count_of(self.n_known, 'known positive')}." if self.n_known else "."
        doubted = _counted(
            {"excluded": self.n_known_rejected, "in conflict": self.n_known_disputed}
        )
        if doubted:
            text += f" No longer known as positives: {listed(doubted)}."
        if self.n_audit_waiting:
            text += f" An audit waits for {count_of(self.n_audit_waiting, 'row')}."
        if self.n_passed_over:
            text += f" The reading passed over {count_of(self.n_passed_over, 'row')}."
        if self.n_confirmed and self.n_since_last_find and self.n_unread:
            text += f" The last find was {count_of(self.n_since_last_find, 'row')} ago."
        if self.own and (self.n_hidden or len(self.reviewers) > 1):
            text += f" {self.own_progress()}"
        return text

    def _count(self) -> str:
        low, high = self.n_left_interval
        least, most = self.recall_interval
        if not self.n_unreviewed:
            return "Every row has been read."
        if not self.n_unread:
            rows = count_of(self.n_undecided, "undecided row")
            return f"Every row has been read, so only the {rows} could add to the positives."
        if self.basis == "model" and high > _VAGUE * max(low, 1) and high > self.n_confirmed:
            return (
                f"The number of positives left cannot be told yet: anywhere from {low:,} to"
                f" {high:,}. The ranking does not depend on it."
            )
        if not high:
            return "Positives left: probably none."
        if not least:  # With nothing found, the recall is zero whatever is left.
            return f"Positives left: about {self.n_left:,.0f} ({low:,} to {high:,})."
        if low == high:
            return f"Positives left: about {low:,}, so recall is about {_percent(least)}."
        if not low and high > _VAGUE * max(self.n_left, 1):  # An audit may have met no positive.
            return (
                f"Positives left: anywhere from 0 to {high:,}, so recall is at least"
                f" {_percent(least)}."
            )
        return (
            f"Positives left: about {self.n_left:,.0f} ({low:,} to {high:,}), so recall is about"
            f" {self.recall:.0%} ({_percent(least)} to {most:.0%})."
        )

    def _basis(self) -> str:
        if not self.n_unread:
            return ""
        if self.basis == "audit":
            text = (
                "The count rests on an audit: a random sample, so it holds however the known"
                " positives were found."
            )
            n_skipped = sum(audit["n_skipped"] for audit in self.audits)
            if n_skipped:
                text += (
                    f" Passing over {count_of(n_skipped, 'row')} of it has widened the range, and"
                    " may have skewed the middle; give them verdicts too."
                )
            return text
        by_model = "The count rests on a model of {}, which can miss positives of another kind."
        if self.n_confirmed or self.n_rejected:
            text = by_model.format("how the rate of finds has fallen so far")
        elif self.n_known:
            text = by_model.format("the known positives")
        else:
            text = "With no known positive and no yes or no yet, the count is only a guess."
        if self.n_audit_waiting:
            return (
                f"{text} The open audit cannot count yet: check its rows in their order, and fill"
                " in the noes as well as the yeses."
            )
        if self.audits and self.audits[-1]["n_added_since"]:
            return f"{text} Rows were added after the last audit; a new one would count them too."
        return f"{text} An audit gives a count that does not rest on a model."

    def _stopping(self) -> list[str]:
        """The first sentence can stand alone."""
        if self.own and self.own["n_awaiting"]:
            rows = count_of(self.own["n_awaiting"], "row")
            return [f"Keep reading: you have yet to read {rows} that others have."]
        if not self.n_lacking_second_opinion:
            rows = count_of(self.n_hidden, "row")
            return [f"Only others have read {rows}."] if self.is_blind else self._by_test()
        rows = count_of(self.n_lacking_second_opinion, "row")
        lacking = f"a second opinion is lacking on {rows}."
        if self.is_blind:
            return [f"Not done yet: {lacking}"]
        if self.n_to_stop or self._is_refuted:
            return [*self._by_test(), f"Besides, {lacking}"]
        return [f"Not done yet: {lacking}", "Enough rows have been read once."]

    def _by_test(self) -> list[str]:
        recall, confidence = f"{100 * self.target_recall:g}%", f"{100 * self.confidence:g}%"
        claim = f"at {confidence} confidence you have at least {recall} of the positives"
        assumption = "The test assumes only that the ranking is no worse than chance."
        undecided = undecided_rows(self.n_unsure, self.n_disputed)
        if self.can_stop:
            opening = "You can stop"
            if self.n_undecided:
                opening += f" reading, with {count_of(self.n_undecided, 'row')} still to decide"
            if not self.n_unreviewed:
                return [f"{opening}: no positive can be left."]
            if self.stop_basis == "complete":
                return [f"{opening}: whatever the rest hold, recall is at least {recall}."]
            if self.stop_basis == "audit":
                return [f"{opening}: by the audit, {claim}."]
            return [f"{opening}: the test confirms that {claim}.", assumption]
        must_decide = self.n_undecided > self.n_may_miss
        if not self.n_unread or (must_decide and self.n_to_stop == self.n_undecided):
            return [f"Decide the {undecided}.", "Until then, each could be a positive."]
        if not self.n_to_stop:
            return ["Keep reading: the test passes, but the audit shows that too many are left."]

        opening = "Probably done, but not confirmed" if self.probably_done else "Keep reading"
        more = count_of(self.n_to_stop, "more row")
        sentences = [
            f"{opening}: about {more} with no find would confirm {recall} recall at {confidence}"
            " confidence."
        ]
        rows = count_of(self.n_undecided, "undecided row")
        if must_decide:
            sentences.append(f"That includes a no for the {rows}, which could be positive.")
        elif self.n_undecided:
            sentences.append(f"Deciding the {rows} may shorten that.")
        if self.n_held_back:
            rows = count_of(self.n_held_back, "row")
            sentences.append(f"Earlier finds do not cover a later search, which has {rows} left.")
        if self.n_audit_waiting:
            sentences.append("First finish or close the audit, whose rows are not offered by rank.")
        elif self.n_passed_over:
            rows = count_of(self.n_passed_over, "row")
            sentences.append(f"Begin with the {rows} passed over, which could be positive.")
        return [*sentences, assumption]

    @property
    def _is_refuted(self) -> bool:
        return _is_refuted(self.basis, self.n_left_interval[0], self.n_may_miss)

    def _forecast(self) -> str:
        recall = f"{100 * self.target_recall:g}% recall"
        if self.n_to_probably_done == self.n_to_stop:  # It would only repeat the test.
            return ""
        if self.n_to_probably_done:
            more = count_of(self.n_to_probably_done, "more row")
            return (
                f"Forecast: not done yet. After about {more} with no find, you would probably have"
                f" {recall}."
            )
        if self._is_refuted:
            return "Forecast: not done, since the audit shows that too many are left."
        opening = "Forecast: probably done." if self.probably_done else "Forecast:"
        if self.is_within_audit:
            return f"{opening} By the audit's range, you have {recall}."
        return f"{opening} Finds are now so rare that you probably have {recall}."


def _counted(kinds: dict[str, int]) -> list[str]:
    return [f"{n:,} {kind}" for kind, n in kinds.items() if n]


def _outcomes(n_yes: int, n_no: int, n_unsure: int, n_in_conflict: int) -> str:
    undecided = _counted({"unsure": n_unsure, "in conflict": n_in_conflict})
    return listed([f"{n_yes:,} found", f"{n_no:,} excluded", *undecided])


def undecided_rows(n_unsure: int, n_in_conflict: int) -> str:
    """As in "2 undecided rows: 1 unsure and 1 in conflict". It is empty if there are none."""
    kinds = _counted({"unsure": n_unsure, "in conflict": n_in_conflict})
    rows = count_of(n_unsure + n_in_conflict, "undecided row")
    if n_unsure and n_in_conflict:
        return f"{rows}: {listed(kinds)}"
    return f"{rows} ({'unsure' if n_unsure else 'in conflict'})" if kinds else ""


def _is_refuted(basis: str, low: int, n_may_miss: int) -> bool:
    """Whether an audit shows that too many are left, whatever the test says."""
    return basis == "audit" and low > n_may_miss


def _is_within_audit(basis: str, n_waiting: int, high: int, n_may_miss: int) -> bool:
    """Each audit's range is a new chance to err, so this makes a forecast, and no more."""
    return basis == "audit" and not n_waiting and high <= n_may_miss


def _percent(share: float) -> str:
    """Rounded down, so that 94.6% does not read as the 95% that was asked for."""
    return f"{int(100 * share + 1e-9)}%"


def status_of(state: State, recall: float, confidence: float, reviewer: str | None) -> ReviewStatus:
    check_number("recall", recall, above=0, at_most=1)
    check_confidence(confidence)
    ledger, tally = state.ledger, Tally(state)
    case_control = state.contents.settings["case_control"]
    n_known = tally.known.blank
    n_unreviewed = tally.pile.blank + tally.whole.undecided
    n_waiting = len(state.pending())

    left, basis = count_left(state)
    n_left, low, high = left.summarize(confidence, n_unreviewed)
    reading = reading_of(state, n_known=0 if case_control else n_known)
    n_may_miss = reading.most_left(recall)

    def recall_with(n_missed: float) -> float:
        return reading.n_found / (reading.n_found + n_missed) if n_missed else 1.0

    is_refuted = _is_refuted(basis, low, n_may_miss)
    stop_basis = None if is_refuted else stopping.basis_to_stop(reading, recall, confidence)
    n_held_back = stopping.n_held_back(reading, recall, confidence)
    n_to_stop = n_to_probably_done = 0
    if stop_basis is None:
        n_to_stop = stopping.reads_to_pass(stopping.TESTS, reading, recall, confidence)
    is_within_audit = _is_within_audit(basis, n_waiting, high, n_may_miss)
    if n_to_stop and (not is_within_audit or n_held_back):
        n_by_forecast = stopping.reads_to_pass(stopping.FORECASTS, reading, recall, confidence)
        n_to_probably_done = min(n_to_stop, n_by_forecast)

    own, is_blind, is_awaited = None, False, False
    if reviewer is not None:
        own = tally.progress_of(reviewer)
        is_blind = own["n_awaiting"] > 0 or tally.could_give_second_opinion(reviewer)
        is_awaited = own["n_awaiting"] > 0 or tally.n_lacking_second_opinion > 0
    if is_awaited:
        stop_basis = None
    return ReviewStatus(
        n_known=n_known,
        n_confirmed=tally.whole.yes,
        n_rejected=tally.whole.no,
        n_unreviewed=n_unreviewed,
        n_unsure=tally.whole.unsure,
        n_disputed=tally.whole.in_conflict,
        n_duplicates=state.contents.n_duplicates,
        n_left=n_left,
        n_left_interval=(low, high),
        basis=basis,
        recall=recall_with(n_left),
        recall_interval=(recall_with(high), recall_with(low)),
        target_recall=recall,
        confidence=confidence,
        can_stop=stop_basis is not None,
        stop_basis=stop_basis,
        n_to_stop=n_to_stop,
        n_audit_waiting=n_waiting,
        audits=[_audit_facts(record, ledger) for record in state.audits],
        reviewers=ledger.rows_by_reviewer(),
        n_double_checked=tally.n_double_checked,
        n_agreed=tally.n_agreed,
        case_control=case_control,
        probably_done=not (n_to_probably_done or is_refuted or is_awaited),
        n_to_probably_done=n_to_probably_done,
        n_since_last_find=_n_since_last_find(ledger),
        n_passed_over=int((reading.codes == BLANK).sum()),
        n_may_miss=n_may_miss,
        n_held_back=n_held_back,
        n_known_rejected=tally.known.no,
        n_known_disputed=tally.known.in_conflict,
        n_lacking_second_opinion=tally.n_lacking_second_opinion,
        own=own,
        is_blind=is_blind,
    )


def _audit_facts(record: AuditRecord, ledger: Ledger) -> AuditFacts:
    answers = record.answers(ledger)
    return AuditFacts(
        kind=record.kind,
        time=record.time,
        n_rows=len(answers),
        n_answered=int((answers != BLANK).sum()),
        n_yes=int((answers == YES).sum()),
        n_unsure=int(is_doubtful(answers).sum()),
        n_skipped=record.n_skipped(ledger),
        closed=record.closed_after is not None,
        n_added_since=len(ledger.codes) - len(record.audit.strata),
    )


def _n_since_last_find(ledger: Ledger) -> int:
    latest_first = ledger.codes[ledger.in_reading_order()][::-1]
    finds = np.flatnonzero(latest_first == YES)
    return int(finds[0]) if len(finds) else len(latest_first)
