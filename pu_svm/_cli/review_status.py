"""The commands that say where a review stands."""

import shlex
from argparse import Namespace

from pu_svm._cli.terminal import Terminal
from pu_svm._review.counting.status import ReviewStatus
from pu_svm._review.review import Review


def _say(status: ReviewStatus, terminal: Terminal) -> None:
    for paragraph in status.paragraphs().values():
        terminal.paragraph(paragraph)


def tell_status(review: Review, terminal: Terminal, **facts: object) -> None:
    status = review.status()
    _say(status, terminal)
    terminal.json(facts | status.as_dict())


def show_status(review: Review, args: Namespace, terminal: Terminal) -> None:
    status = review.status(args.recall, args.confidence)
    n_pile = status.n_confirmed + status.n_rejected + status.n_unreviewed
    lines = [
        ("records to screen", f"{n_pile:,}"),
        ("duplicates removed", f"{status.n_duplicates:,}"),
    ]
    lines += [
        (f"judged by {name or '(no name)'}", f"{n:,}") for name, n in status.reviewers.items()
    ]
    if status.n_double_checked:
        lines.append(("judged twice", f"{status.n_double_checked:,}, {status.n_agreed:,} alike"))
    for audit in status.audits:
        answers = f"{audit['n_answered']:,} of {audit['n_rows']:,} answered, {audit['n_yes']:,} yes"
        lines.append((f"audit of {audit['time'][:10]}", f"{audit['kind']}: {answers}"))
    terminal.table(["", ""], lines)
    _say(status, terminal)
    if status.basis == "model" and not (status.can_stop or status.n_audit_waiting):
        terminal.say(f"\nFor a count: pu-svm review audit {shlex.quote(args.file)} -o audit.csv")
    terminal.json(status.as_dict())
