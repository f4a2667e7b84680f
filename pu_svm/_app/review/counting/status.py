"""Where a review stands: what was read, what is left, and whether one can stop."""

from dataclasses import asdict, dataclass
from typing import Any, TypedDict

from pu_svm._base.messages import count_of

_VAGUE = 10  # a range whose ends differ by this factor is not given a middle
# From `python -m experiments.stopping`, as docs/stopping.md reports it.
_RECORD = (
    "The forecast is no guarantee. Asked for 95% recall, it reached that in over 9 of 10 trials on"
    " literature searches and tables. It fails where some positives look like any"
    " other row."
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
        Whether recall is at least `target_recall`, at `confidence`, however often this is asked;
        and what shows it: "test", "audit", or "complete" if too few rows are left to matter.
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
    audits: list[AuditFacts]
    reviewers: dict[str, int]
    n_double_checked: int
    n_agreed: int
    case_control: bool
    # A status that an earlier release pickled has none of these.
    probably_done: bool = False
    n_to_probably_done: int | None = None
    n_since_last_find: int = 0
    n_passed_over: int = 0
    n_may_miss: int = 0

    @property
    def n_pile(self) -> int:
        """The rows that are not known positives."""
        return self.n_confirmed + self.n_rejected + self.n_unreviewed

    @property
    def n_unread(self) -> int:
        """Of `n_unreviewed`: the rows that nobody has judged."""
        return self.n_unreviewed - self.n_unsure - self.n_disputed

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
        if self.can_stop or self.n_to_probably_done is None:
            return said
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
        if not low and high > _VAGUE * max(self.n_left, 1):  # as when an audit meets no positive
            return (
                f"Positives left: anywhere from 0 to {high:,}, so recall is at least"
                f" {_percent(least)}."
            )
        return (
            f"Positives left: about {self.n_left:,.0f} ({low:,} to {high:,}), so recall is about"
            f" {self.recall:.0%} ({_percent(least)} to {most:.0%})."
        )

    def _progress(self) -> str:
        kinds = {"unsure": self.n_unsure, "disputed": self.n_disputed}
        kinds["waiting in an audit"] = self.n_audit_waiting
        kinds["passed over"] = self.n_passed_over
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
            n_skipped = sum(audit["n_skipped"] for audit in self.audits)
            return (
                "The count rests on an audit: a random sample, so it holds however the known"
                " positives were found."
            ) + bool(n_skipped) * (
                f" Passing over {count_of(n_skipped, 'row')} of it has widened the range, and may"
                " have skewed the middle; give them verdicts too."
            )
        has_read = self.n_confirmed or self.n_rejected
        evidence = "how the rate of finds has fallen so far" if has_read else "the known positives"
        return (
            f"The count rests on a model of {evidence}, which can miss positives of another kind."
            if has_read or self.n_known
            else "With no known positive and no verdict yet, the count is only a guess."
        ) + (
            " The open audit cannot count yet: check its rows in their order, and fill in the"
            " noes as well as the yeses."
            if self.n_audit_waiting
            else " An audit gives a count that does not rest on a model."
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
        assumption = "The test assumes only that the ranking is no worse than chance."
        if self.can_stop:
            return f"You can stop: the test confirms that {claim}. {assumption}"
        if self.n_to_stop == 0:
            return "Keep reading: the test passes, but the audit shows that too many are left."
        opening = "Not yet confirmed by the test" if self.probably_done else "Keep reading"
        more = "more rows" if self.n_to_stop is None else _more_rows(self.n_to_stop)
        return (
            f"{opening}: {more} with no find would confirm {100 * self.target_recall:g}% recall at"
            f" {100 * self.confidence:g}% confidence.{self._undecided()} {assumption}"
        )

    def _undecided(self) -> str:
        text = ""
        if n_doubtful := self.n_unsure + self.n_disputed:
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
        if self.probably_done:
            return (
                f"Forecast: probably done. Finds are now so rare that you probably have {recall}."
            )
        if not self.n_to_probably_done:
            return "Forecast: not done, since the audit shows that too many are left."
        return (
            f"Forecast: not done yet. After {_more_rows(self.n_to_probably_done)} with no find, you"
            f" would probably have {recall}."
        )


def _more_rows(n: int) -> str:
    return f"about {count_of(n, 'more row')}"


def _percent(share: float) -> str:
    """Rounded down, so that 94.6% does not read as the 95% that was asked for."""
    return f"{int(100 * share + 1e-9)}%"
