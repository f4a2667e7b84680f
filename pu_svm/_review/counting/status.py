"""Where a review stands: what was read, what is left, and whether one can stop."""

from dataclasses import asdict, dataclass
from typing import Any

from pu_svm._base.checks import check_number
from pu_svm._dataset.verdicts import BLANK, DISPUTED, NO, UNSURE, YES, is_doubtful
from pu_svm._io.messages import count_of
from pu_svm._review.counting import stopping
from pu_svm._review.counting.audit import check_confidence
from pu_svm._review.counting.counts import count_left
from pu_svm._review.file.state import State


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
        Whether recall is at least `target_recall`, at `confidence`; and what shows it: "test",
        "audit", or "complete" if too few rows are left to matter.
    n_to_stop : int or None
        The rejections in a row after which the stopping test would pass. None if no reading can
        do that before the unsure, disputed or waiting rows are decided.
    n_audit_waiting : int
        Rows that an open audit waits for.
    audits : list of dict
        For each: "kind", "time", "n_rows", "n_answered", "n_yes", "n_unsure", "closed",
        and "n_skipped": rows that were passed over, and so count as unsure.
    reviewers : dict
        The number of rows that each has judged.
    n_double_checked, n_agreed : int
        Rows with a yes or no from more than one reviewer, and those on which they first agreed.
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
    n_to_stop: int | None
    n_audit_waiting: int
    audits: list[dict[str, Any]]
    reviewers: dict[str, int]
    n_double_checked: int
    n_agreed: int
    case_control: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def paragraphs(self) -> dict[str, str]:
        """Plain sentences, under the keys "progress", "count", "basis" and "stopping"."""
        low, high = self.n_left_interval
        count = (
            f"Positives left: about {self.n_left:,.0f} ({low:,} to {high:,}), so recall is about"
            f" {self.recall:.0%} ({_percent(self.recall_interval[0])} to"
            f" {self.recall_interval[1]:.0%})."
        )
        if self.basis == "model" and high > _VAGUE * max(low, 1) and high > self.n_confirmed:
            count = (
                f"The number of positives left cannot be told yet: anywhere from {low:,} to"
                f" {high:,}. The ranking does not depend on it."
            )
        elif not low and high > _VAGUE * max(self.n_left, 1):  # as when an audit meets no positive
            count = (
                f"Positives left: anywhere from 0 to {high:,}, so recall is at least"
                f" {_percent(self.recall_interval[0])}."
            )
        return {
            "progress": self._progress(),
            "count": count,
            "basis": self._basis(),
            "stopping": self._stopping(),
        }

    def summary(self) -> str:
        return "\n".join(self.paragraphs().values())

    def _progress(self) -> str:
        kinds = {"unsure": self.n_unsure, "disputed": self.n_disputed}
        kinds["waiting in an audit"] = self.n_audit_waiting
        among = ", ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n)
        return (
            f"{count_of(self.n_known, 'known positive')}; {self.n_confirmed:,} confirmed,"
            f" {self.n_rejected:,} rejected and {self.n_unreviewed:,} unreviewed"
            + (f" ({among})." if among else ".")
        )

    def _basis(self) -> str:
        if not self.n_unreviewed:
            return "Every row has a verdict, so the count is exact."
        if self.basis == "audit":
            n_skipped = sum(audit["n_skipped"] for audit in self.audits)
            return (
                "The count rests on an audit: a random sample, so it holds however the known"
                " positives were found."
            ) + bool(n_skipped) * (
                f" Passing over {count_of(n_skipped, 'row')} of it has widened the range, and may"
                " have skewed the middle; give them verdicts too."
            )
        evidence = "the known positives"
        if self.n_confirmed or self.n_rejected:
            evidence = "how the rate of finds has fallen so far"
        return (
            f"The count rests on a model of {evidence}, which can miss positives of another kind."
        ) + (
            " The open audit takes over as its rows get verdicts, in their order and noes too."
            if self.n_audit_waiting
            else " An audit gives a count that does not."
        )

    def _stopping(self) -> str:
        claim = (
            f"at {100 * self.confidence:g}% confidence you have at least"
            f" {100 * self.target_recall:g}% of the positives"
        )
        if self.stop_basis == "complete":
            return f"You can stop: {claim}, whatever the unreviewed rows hold."
        if self.stop_basis == "audit":
            return f"You can stop: by the audit, {claim}."
        assumption = "The test assumes that the ranking is no worse than chance."
        if self.can_stop:
            return f"You can stop: {claim}. {assumption}"
        if self.n_to_stop is None:
            return (
                f"It cannot yet be said that {claim}: the rows that are unsure, disputed or waiting"
                " in an audit could all be positive. Decide them, or close the audit."
            )
        if not self.n_to_stop:
            return "Read on: the stopping test passes, but the audit shows that too many are left."
        return (
            f"It cannot yet be said that {claim}. That takes about"
            f" {count_of(self.n_to_stop, 'more row')} without a find. {assumption}"
        )


_VAGUE = 10  # a range whose ends differ by this factor is not given a middle


def _percent(share: float) -> str:
    """Rounded down, so that 94.6% does not read as the 95% that was asked for."""
    return f"{int(100 * share + 1e-9)}%"


def _reads_to_stop(state: State, most_left: int, confidence: float) -> int | None:
    """Rows that ranked reading cannot reach are taken for positives."""
    ledger, offered = state.ledger, state.to_offer()
    most_left -= int(is_doubtful(ledger.codes).sum()) + len(state.pending())
    if most_left < 0:
        return None
    readings = [
        stopping.Reading(
            ledger.codes[ledger.in_reading_order(pile & ledger.ranked)] != NO,
            int(pile[offered].sum()),
        )
        for pile in state.piles()
    ]
    return stopping.reads_to_stop(readings, most_left, confidence)


def _audit_facts(state: State) -> list[dict[str, Any]]:
    return [
        {
            "kind": record.kind,
            "time": record.time,
            "n_rows": len(answers := record.answers(state.ledger)),
            "n_answered": int((answers != BLANK).sum()),
            "n_yes": int((answers == YES).sum()),
            "n_unsure": int(is_doubtful(answers).sum()),
            "n_skipped": record.n_skipped(state.ledger),
            "closed": record.closed_after is not None,
        }
        for record in state.audits
    ]


def status_of(state: State, recall: float, confidence: float) -> ReviewStatus:
    check_number("recall", recall, above=0, at_most=1)
    check_confidence(confidence)
    settings, codes = state.contents.settings, state.ledger.codes
    n_known = int(state.known().sum())
    n_yes, n_no, n_unsure, n_disputed = (
        int((codes == code).sum()) for code in (YES, NO, UNSURE, DISPUTED)
    )
    n_unreviewed = len(codes) - n_known - n_yes - n_no
    left, basis = count_left(state)
    n_left, low, high = left.summarize(confidence, n_unreviewed)
    n_found = n_yes + (0 if settings["case_control"] else n_known)
    recalls = [n_found / (n_found + n) if n else 1.0 for n in (n_left, high, low)]

    most_left = stopping.most_left_for(n_found, recall)
    n_to_stop = _reads_to_stop(state, most_left, confidence)
    is_audited = basis == "audit"
    grounds = {
        "complete": n_unreviewed <= most_left,
        "audit": is_audited and high <= most_left,
        "test": n_to_stop == 0 and not (is_audited and low > most_left),
    }
    stop_basis = next((name for name, holds in grounds.items() if holds), None)
    n_double_checked, n_agreed = state.ledger.agreement()
    return ReviewStatus(
        n_known, n_yes, n_no, n_unreviewed, n_unsure, n_disputed,
        n_duplicates=state.contents.n_duplicates,
        n_left=n_left,
        n_left_interval=(low, high),
        basis=basis,
        recall=recalls[0],
        recall_interval=(recalls[1], recalls[2]),
        target_recall=recall,
        confidence=confidence,
        can_stop=stop_basis is not None,
        stop_basis=stop_basis,
        n_to_stop=0 if stop_basis else n_to_stop,
        n_audit_waiting=len(state.pending()),
        audits=_audit_facts(state),
        reviewers=state.ledger.rows_by_reviewer(),
        n_double_checked=n_double_checked,
        n_agreed=n_agreed,
        case_control=settings["case_control"],
    )  # fmt: skip
