"""pu-svm review"""

import os
import shlex
import warnings
from argparse import Namespace
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from pu_svm._cli.errors import UsageError
from pu_svm._cli.job_inputs import input_arguments, read_options, reading_arguments
from pu_svm._cli.output import check_outputs
from pu_svm._cli.review_simulate import simulate
from pu_svm._cli.serve import report, serve
from pu_svm._cli.terminal import Terminal
from pu_svm._features.explain.reasons import in_words
from pu_svm._io.messages import count_of, warn
from pu_svm._io.writing import columns_needed, write_table
from pu_svm._review.answers import lines_with_verdicts
from pu_svm._review.counting.status import ReviewStatus
from pu_svm._review.listings import without_own_fields
from pu_svm._review.review import Review
from pu_svm.exceptions import InputError


def _write(
    args: Namespace, terminal: Terminal, rows: pa.Table, advice: str = "", **facts: Any
) -> None:
    write_table(args.output, [rows])
    if args.output != "-":
        terminal.say(f"Wrote {count_of(len(rows), 'row')} to {args.output}.")
    if advice and len(rows) and not args.quiet:
        terminal.say(advice)
    terminal.json({"output": args.output, "n_listed": len(rows)} | facts)


def _make_room(review: Review, path: str) -> None:
    """A batch that was filled in and never recorded is set aside, not written over."""
    if columns_needed(path, ["title"]):
        raise UsageError("RIS has no place for a verdict; write the batch as .csv or .xlsx")
    if not os.path.isfile(path):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            filled = {line[:2] for line in lines_with_verdicts(path)}
    except InputError:
        return
    log = review.export("log").select(["file", "row"]).to_pylist() if filled else []
    if filled - {(line["file"], str(line["row"])) for line in log}:
        names = (Path(path).with_name(f"unrecorded-{k}-{Path(path).name}") for k in count(1))
        os.rename(path, kept := next(name for name in names if not name.exists()))
        warn(f"{path} held verdicts that are not recorded, so it was kept as {kept}")


def _how_to_record(args: Namespace, *flags: str) -> str:
    batch = "BATCH" if args.output in ("-", None) else args.output
    command = shlex.join(["pu-svm", "review", "record", args.file, batch, *flags])
    return f"Fill in the column 'verdict' with yes, no or unsure, then run: {command}"


def _say(status: ReviewStatus, terminal: Terminal) -> None:
    for paragraph in status.paragraphs().values():
        terminal.paragraph(paragraph)


def _tell_status(review: Review, terminal: Terminal, **facts: Any) -> None:
    status = review.status()
    _say(status, terminal)
    terminal.json(facts | status.as_dict())


def _start(args: Namespace, terminal: Terminal) -> None:
    if args.file == "-":
        raise UsageError("a review needs a file name")
    arguments = input_arguments(args)
    terminal.progress("Reading and ranking...")
    with Review.create(args.file, **arguments, scenario=args.scenario.replace("-", "_")) as review:
        _tell_status(review, terminal, roles=review.roles)
    file = shlex.quote(args.file)
    terminal.say(f"\nNext, on a page:     pu-svm review serve {file}")
    terminal.say(f"or in a spreadsheet: pu-svm review next {file} -o batch.csv")


def _next(review: Review, args: Namespace, terminal: Terminal) -> None:
    if args.second_opinion:
        rows = review.second_opinions(args.n, reviewer=args.reviewer)
    else:
        rows = review.next(args.n, skip=args.skip)
    if not len(rows):
        warn("no row is left to offer")
    elif args.reasons:
        reasons = pa.array(map(in_words, review.reasons(rows, args.reasons)), pa.string())
        rows = rows.add_column(rows.num_columns - 1, "reasons", reasons)
    _write(args, terminal, rows, _how_to_record(args))


def _record(review: Review, args: Namespace, terminal: Terminal) -> None:
    options = {"reviewer": args.reviewer, "column": args.verdict}
    if args.settle:
        n_new = review.settle(args.batches, **options)
    else:
        n_new = review.record(args.batches, random_sample=args.random_sample, **options)
    terminal.say(
        f"Recorded {count_of(n_new, 'verdict')}."
        if n_new
        else "Recorded nothing: every verdict is blank, or was recorded before."
    )
    _tell_status(review, terminal, n_recorded=n_new)


def _undo(review: Review, args: Namespace, terminal: Terminal) -> None:
    rows = review.undo(reviewer=args.reviewer).select(["file", "row", "verdict"]).to_pylist()
    for row in rows:
        terminal.say(f"Row {row['row']} of {row['file']} is now {row['verdict'] or 'unread'}.")
    if not rows:
        terminal.say("There is no verdict of yours to take back.")
    terminal.json({"undone": rows})


def _audit(review: Review, args: Namespace, terminal: Terminal) -> None:
    if args.close:
        review.close_audit()
        return _tell_status(review, terminal)
    advice = f"Check the rows in their order. {_how_to_record(args)}"
    if args.resume:
        return _write(args, terminal, review.waiting(), advice)
    n = max(review.checks_needed(args.precision), 1) if args.precision else args.n
    status = review.status()
    n = min(n, max(status.n_unreviewed - status.n_unsure - status.n_disputed, 1))
    facts = {"n_checks": n, "expected_margin": review.expected_margin(n)}
    terminal.paragraph(
        f"{count_of(n, 'check')} should count the positives left to within about"
        f" {facts['expected_margin']:,.0f} either way, if today's guess of"
        f" {status.n_left:,.0f} is near the truth."
    )
    if args.plan:
        return terminal.json(facts)
    _write(args, terminal, review.audit(n, random_state=args.seed), advice, **facts)


def _status(review: Review, args: Namespace, terminal: Terminal) -> None:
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


def _disagreements(review: Review, args: Namespace, terminal: Terminal) -> None:
    _write(args, terminal, review.disagreements(), _how_to_record(args, "--settle"))


def _add(review: Review, args: Namespace, terminal: Terminal) -> None:
    read_options(args)  # so that a bad option is a mistake of usage
    n_added = review.add(args.unlabeled, **reading_arguments(args))
    terminal.say(f"Added {count_of(n_added, 'new row')}.")
    _tell_status(review, terminal, n_added=n_added)


def _export(review: Review, args: Namespace, terminal: Terminal) -> None:
    rows = review.export(args.what)
    is_for_references = columns_needed(args.output, rows.column_names)
    _write(args, terminal, rows if is_for_references else without_own_fields(rows))


_ON_A_REVIEW: dict[str, Callable[[Review, Namespace, Terminal], None]] = {
    "next": _next,
    "record": _record,
    "undo": _undo,
    "audit": _audit,
    "status": _status,
    "disagreements": _disagreements,
    "add": _add,
    "export": _export,
    "serve": serve,
    "report": report,
}


def run(args: Namespace, terminal: Terminal) -> None:
    if args.action not in _ON_A_REVIEW:
        return {"start": _start, "simulate": simulate}[args.action](args, terminal)
    check_outputs([getattr(args, "output", None)], [args.file])
    with Review.open(args.file, as_arrow=True) as review:
        if args.action in ("next", "audit", "disagreements") and args.output not in (None, "-"):
            _make_room(review, args.output)
        _ON_A_REVIEW[args.action](review, args, terminal)
