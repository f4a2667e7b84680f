"""Where a review stands: what was read, what is left, and whether one can stop."""

from dataclasses import asdict, dataclass
from typing import Any, TypedDict

import numpy as np

from pu_svm._app.review.counting import stopping
from pu_svm._app.review.counting.counts import count_left
from pu_svm._app.review.file.audits import AuditRecord
from pu_svm._app.review.file.ledger import Ledger
from pu_svm._app.review.file.state import State
from pu_svm._base.checks import check_number
from pu_svm._base.messages import count_of
from pu_svm._base.words import BLANK, DISPUTED, NO, UNSURE, YES, is_doubtful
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


class AuditFacts(TypedDict):
    kind: str
    time: str
    n_rows: int
    n_answered: int
    n_yes: int
    n_unsure: int
    n_skipped: int
    closed: bool


@dataclass(frozen=True)
class ReviewStatus:
    """The counts of a review. Duplicates are counted once.

    Attributes
    ----------
    n_known, n_confirmed, n_rejected, n_unreviewed : int
        The known positives, and the pile's rows with a yes, a no, and neither.
    n_unsure, n_disputed : int
        Of `n_unreviewed`: rows marked unsure, and rows on which reviewers disagree.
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
        alone pass the test; or "complete" if too few rows are left to matter.
    probably_done : bool
        A forecast that the recall is reached. It comes sooner than `can_stop`, and is no guarantee.
    n_to_stop, n_to_probably_done : int
        The rejections in a row after which `can_stop` and `probably_done` would be true. If more
        rows are unsure or disputed than may be missed, a no for each of those is part of it.
    n_since_last_find : int
        The rows that were read after the latest yes.
    n_passed_over : int
        Rows with no verdict, although rows that rank below them have one.
    n_may_miss : int
        The most positives that may be left at `target_recall`, given those found so far.
    n_audit_waiting : int
        Rows that an open audit waits for.
    audits : list of dict
        For each: "kind", "time", "n_rows", "n_answered", "n_yes", "n_unsure", "closed",
        and "n_skipped": rows that were passed over, and so count as unsure.
    reviewers : dict
        The number of rows that each has judged.
    n_double_checked, n_agreed : int
        Rows with a yes or no from more than one reviewer, and those on which they first agreed.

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

    @property
    def n_pile(self) -> int:
        """The rows that are not known positives."""
        return self.n_confirmed + self.n_rejected + self.n_unreviewed

    @property
    def n_unread(self) -> int:
        """Of `n_unreviewed`: the rows that nobody has judged."""
        return self.n_unreviewed - self.n_unsure - self.n_disputed

    @property
    def is_within_audit(self) -> bool:
        """Whether the whole range of the finished audits meets `target_recall`."""
        high = self.n_left_interval[1]
        return _is_within_audit(self.basis, self.n_audit_waiting, high, self.n_may_miss)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def paragraphs(self) -> dict[str, str]:
        """Plain sentences, under the keys "progress", "count", "basis", "stopping", "forecast"
        and "record". The last is the forecast's record, and the last two go once one can stop.
        """
        said = {
            "progress": self._progress(),
            "count": self._count(),
            "basis": self._basis(),
            "stopping": self._stopping(),
        }
        if self.can_stop:
            return said
        if self.is_within_audit:
            return said | {"forecast": self._forecast(), "record": _RECORD_OF_AUDITS}
        return said | {"forecast": self._forecast(), "record": _RECORD}

    def summary(self) -> str:
        return "\n".join(self.paragraphs().values())

    def _count(self) -> str:
        low, high = self.n_left_interval
        least, most = self.recall_interval
        if self.basis == "model" and high > _VAGUE * max(low, 1) and high > self.n_confirmed:
            return (
                f"The number of positives left cannot be told yet: anywhere from {low:,} to"
                f" {high:,}. The ranking does not depend on it."
            )
        if not (high or self.n_known or self.n_confirmed):
            return "No positive was found, and none is left."
        if not low and high > _VAGUE * max(self.n_left, 1):  # An audit may have met no positive.
            return (
                f"Positives left: anywhere from 0 to {high:,}, so recall is at least"
                f" {_percent(least)}."
            )
        return (
            f"Positives left: about {self.n_left:,.0f} ({low:,} to {high:,}), so recall is about"
            f" {self.recall:.0%} ({_percent(least)} to {most:.0%})."
        )

    def _progress(self) -> str:
        kinds = {
            "unsure": self.n_unsure,
            "disputed": self.n_disputed,
            "waiting in an audit": self.n_audit_waiting,
            "passed over": self.n_passed_over,
        }
        among = ", ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n)
        known = f"{count_of(self.n_known, 'known positive')}; " if self.n_known else ""
        text = (
            f"{known}{self.n_confirmed:,} confirmed,"
            f" {self.n_rejected:,} rejected and {self.n_unreviewed:,} unreviewed"
            + (f" ({among})." if among else ".")
        )
        if self.n_confirmed and self.n_since_last_find:
            text += f" The last find was {count_of(self.n_since_last_find, 'row')} ago."
        return text

    def _basis(self) -> str:
        if not self.n_unreviewed:
            return "Every row has a verdict, so the count is exact."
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
            text = "With no known positive and no verdict yet, the count is only a guess."
        if self.n_audit_waiting:
            return (
                f"{text} The open audit cannot count yet: check its rows in their order, and fill"
                " in the noes as well as the yeses."
            )
        return f"{text} An audit gives a count that does not rest on a model."

    def _stopping(self) -> str:
        recall, confidence = f"{100 * self.target_recall:g}%", f"{100 * self.confidence:g}%"
        claim = f"at {confidence} confidence you have at least {recall} of the positives"
        if self.stop_basis == "complete":
            return f"You can stop: {claim}, whatever the unreviewed rows hold."
        if self.stop_basis == "audit":
            return f"You can stop: by the audit, {claim}."
        assumption = "The test assumes only that the ranking is no worse than chance."
        if self.can_stop:
            return f"You can stop: the test confirms that {claim}. {assumption}"
        if self.n_to_stop == 0:
            return "Keep reading: the test passes, but the audit shows that too many are left."
        opening = "Not yet confirmed by the test" if self.probably_done else "Keep reading"
        more = count_of(self.n_to_stop, "more row")
        return (
            f"{opening}: about {more} with no find would confirm {recall} recall at {confidence}"
            f" confidence.{self._undecided()} {assumption}"
        )

    def _undecided(self) -> str:
        text = ""
        n_doubtful = self.n_unsure + self.n_disputed
        if n_doubtful:
            rows = count_of(n_doubtful, "unsure or disputed row")
            if n_doubtful > self.n_may_miss:
                text = f" That includes a no for the {rows}, which could be positive until decided."
            else:
                text = f" Deciding the {rows} may shorten that."
        if self.n_audit_waiting:
            text += " First finish or close the audit, since its rows are not offered by rank."
        elif self.n_passed_over:
            rows = count_of(self.n_passed_over, "row")
            text += f" Begin with the {rows} that the reading passed over, which could be positive."
        return text

    def _forecast(self) -> str:
        recall = f"{100 * self.target_recall:g}% recall"
        if self.is_within_audit:
            return f"Forecast: probably done. By the audit's range, you have {recall}."
        if self.probably_done:
            return (
                f"Forecast: probably done. Finds are now so rare that you probably have {recall}."
            )
        if not self.n_to_probably_done:
            return "Forecast: not done, since the audit shows that too many are left."
        more = count_of(self.n_to_probably_done, "more row")
        return (
            f"Forecast: not done yet. After about {more} with no find, you would probably have"
            f" {recall}."
        )


def _is_within_audit(basis: str, n_waiting: int, high: int, n_may_miss: int) -> bool:
    """Each audit's range is a new chance to err, so this makes a forecast, and no more."""
    return basis == "audit" and not n_waiting and high <= n_may_miss


def _percent(share: float) -> str:
    """Rounded down, so that 94.6% does not read as the 95% that was asked for."""
    return f"{int(100 * share + 1e-9)}%"


def status_of(state: State, recall: float, confidence: float) -> ReviewStatus:
    check_number("recall", recall, above=0, at_most=1)
    check_confidence(confidence)
    ledger = state.ledger
    case_control = state.contents.settings["case_control"]
    n_known = int(state.known().sum())
    n_yes = int((ledger.codes == YES).sum())
    n_no = int((ledger.codes == NO).sum())
    n_unreviewed = len(ledger.codes) - n_known - n_yes - n_no
    n_waiting = len(state.pending())

    left, basis = count_left(state)
    n_left, low, high = left.summarize(confidence, n_unreviewed)
    reading = stopping.reading_of(state, n_known=0 if case_control else n_known)

    def recall_with(n_missed: float) -> float:
        return reading.n_found / (reading.n_found + n_missed) if n_missed else 1.0

    is_refuted = basis == "audit" and low > reading.most_left(recall)
    stop_basis = None if is_refuted else stopping.basis_to_stop(reading, recall, confidence)
    n_to_stop = n_to_probably_done = 0
    if stop_basis is None:
        n_to_stop = stopping.reads_to_pass(stopping.TESTS, reading, recall, confidence)
    if n_to_stop and not _is_within_audit(basis, n_waiting, high, reading.most_left(recall)):
        n_by_forecast = stopping.reads_to_pass(stopping.FORECASTS, reading, recall, confidence)
        n_to_probably_done = min(n_to_stop, n_by_forecast)

    n_double_checked, n_agreed = ledger.agreement()
    return ReviewStatus(
        n_known=n_known,
        n_confirmed=n_yes,
        n_rejected=n_no,
        n_unreviewed=n_unreviewed,
        n_unsure=int((ledger.codes == UNSURE).sum()),
        n_disputed=int((ledger.codes == DISPUTED).sum()),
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
        n_double_checked=n_double_checked,
        n_agreed=n_agreed,
        case_control=case_control,
        probably_done=not (n_to_probably_done or is_refuted),
        n_to_probably_done=n_to_probably_done,
        n_since_last_find=_n_since_last_find(ledger),
        n_passed_over=int((reading.codes == BLANK).sum()),
        n_may_miss=reading.most_left(recall),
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
    )


def _n_since_last_find(ledger: Ledger) -> int:
    latest_first = ledger.codes[ledger.in_reading_order()][::-1]
    finds = np.flatnonzero(latest_first == YES)
    return int(finds[0]) if len(finds) else len(latest_first)
