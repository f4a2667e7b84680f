"""A review told as a paragraph for the methods section of a paper."""

from collections.abc import Mapping
from math import ceil, floor
from typing import Any

from pu_svm import __version__
from pu_svm._io.messages import count_of
from pu_svm._review.counting.status import ReviewStatus


def _was(number: int) -> str:
    return f"{number:,} {'was' if number == 1 else 'were'}"


def _material(status: ReviewStatus) -> str:
    n_pile = status.n_confirmed + status.n_rejected + status.n_unreviewed
    n_merged = status.n_duplicates
    merged = f", after merging {count_of(n_merged, 'duplicate')}" if n_merged else ""
    return (
        f"We ranked {count_of(n_pile, 'record')} with pu_svm {__version__}{merged}, starting from"
        f" {count_of(status.n_known, 'known positive')}. The ranking was refitted as verdicts came"
        " in (active learning)."
    )


def _reading(status: ReviewStatus, n_by_source: Mapping[str, int]) -> str:
    if not (n_read := sum(n_by_source.values())):
        return "No record has been screened yet."
    ways = {"ranking": "in ranked order", "audit": "in random samples", "chosen": "otherwise"}
    split = ", ".join(f"{n_by_source[key]:,} {ways[key]}" for key in ways if n_by_source.get(key))
    n_open = status.n_unsure + status.n_disputed
    undecided = f", with {n_open:,} undecided" if n_open else ""
    text = (
        f"In all, {count_of(len(status.reviewers), 'reviewer')} screened"
        f" {count_of(n_read, 'record')} ({split}): {_was(status.n_confirmed)} included and"
        f" {status.n_rejected:,} excluded{undecided}."
    )
    if n_unread := status.n_unreviewed - n_open:
        text += f" The other {_was(n_unread)} not screened."
    if status.n_double_checked:
        text += (
            f" More than one reviewer judged {count_of(status.n_double_checked, 'record')}, and"
            f" their first verdicts agreed on {status.n_agreed:,}."
        )
    return text


def _audit(audit: Mapping[str, Any]) -> str:
    kind = "random sample, stratified by rank," if audit["kind"] == "guided" else "random sample"
    drawn = f"A {kind} of {count_of(audit['n_rows'], 'unscreened record')}"
    unsure = f" and {audit['n_unsure']:,} undecided" if audit["n_unsure"] else ""
    if audit["n_answered"] == audit["n_rows"]:
        return f"{drawn} held {count_of(audit['n_yes'], 'positive')}{unsure}."
    return (
        f"{drawn} was drawn; {_was(audit['n_answered'])} checked, with"
        f" {count_of(audit['n_yes'], 'positive')}{unsure}."
    )


def _count(status: ReviewStatus) -> str:
    if status.basis != "audit":
        return "No random sample gives a count of the positives that remain."
    (low, high), (least, most) = status.n_left_interval, status.recall_interval
    return (
        f"By sampling, the records without a decision hold {low:,} to {high:,} positives"
        f" ({100 * status.confidence:g}% interval; point estimate {status.n_left:,.0f}), which puts"
        f" recall between {floor(1000 * least) / 10:g}% and {ceil(1000 * most) / 10:g}%."
    )


def _stopping(status: ReviewStatus) -> str:
    recall = f"a recall of at least {100 * status.target_recall:g}%"
    claim = f"{recall} at {100 * status.confidence:g}% confidence"
    return {
        "complete": f"Whatever the remaining records hold, this gives {recall}.",
        "audit": f"The interval shows {claim}.",
        "test": "The hypergeometric stopping test of Callaghan and Müller-Hansen (2020), which"
        f" assumes that the ranking is no worse than chance, showed {claim}.",
        None: f"The screening so far does not show {claim}.",
    }[status.stop_basis]


def methods_paragraph(status: ReviewStatus, n_by_source: Mapping[str, int]) -> str:
    """It claims no count that rests on the model alone."""
    sentences = [_material(status), _reading(status, n_by_source)]
    sentences += [_audit(audit) for audit in status.audits if audit["n_answered"]]
    if not status.n_unreviewed:
        return " ".join([*sentences, "Every record was decided."])
    known = f"Recall {'leaves out' if status.case_control else 'includes'} the known positives."
    return " ".join([*sentences, _count(status), _stopping(status), known])
