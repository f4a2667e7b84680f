"""The commands that write sheets of rows and read them back."""

import shlex
from argparse import Namespace
from collections.abc import Sequence

import pyarrow as pa

from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.review_status import tell_status
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.features.explain.reasons import in_words
from pu_svm._app.io.writing import columns_needed, write_table
from pu_svm._app.review.listings import without_own_fields
from pu_svm._app.review.recording import reviewer_name
from pu_svm._app.review.review import Review
from pu_svm._base.messages import count_of, warn


def write_rows(
    args: Namespace, terminal: Terminal, rows: pa.Table, advice: str = "", **facts: object
) -> None:
    write_table(args.output, [rows])
    if args.output != "-":
        terminal.say(f"Wrote {count_of(len(rows), 'row')} to {args.output}.")
    if advice and len(rows) and not args.quiet:
        terminal.say(advice)
    terminal.json({"output": args.output, "n_listed": len(rows)} | facts)


def _numbered(reasons: Sequence[str]) -> list[str]:
    return [f"{number} {reason}" for number, reason in enumerate(reasons, 1)]


def _check_has_room_for_verdicts(path: str) -> None:
    if columns_needed(path, ["title"]):
        raise UsageError("RIS has no place for a verdict; write the batch as .csv or .xlsx")


def _how_to_record(review: Review, args: Namespace, *flags: str) -> str:
    batch = "BATCH" if args.output in ("-", None) else args.output
    flags += ("--reviewer", args.reviewer) if args.reviewer else ()
    command = shlex.join(["pu-svm", "review", "record", args.file, batch, *flags])
    advice = f"Fill in the column 'verdict' with yes, no or unsure, then run: {command}"
    if reasons := "; ".join(_numbered(review.exclusion_reasons)):
        advice += f"\nBeside a no, 'exclusion_reason' takes a reason or its number: {reasons}"
    return advice


def next_rows(review: Review, args: Namespace, terminal: Terminal) -> None:
    _check_has_room_for_verdicts(args.output)
    reviewer = reviewer_name(args.reviewer)
    if args.second_opinion:
        rows = review.second_opinions(args.n, reviewer=reviewer)
    else:
        # Rows are held only under a name that was given, so that the plain command changes nothing.
        holding = {} if args.reviewer else {"hold_minutes": 0}
        both = args.double_screen
        rows = review.next(args.n, skip=args.skip, reviewer=reviewer, double_screen=both, **holding)
    if not len(rows):
        warn("no row is left to offer")
    elif args.reasons:
        found = review.reasons(rows, args.reasons, reviewer=reviewer)
        reasons = pa.array(map(in_words, found), pa.string())
        rows = rows.add_column(rows.column_names.index("verdict"), "reasons", reasons)
    write_rows(args, terminal, rows, _how_to_record(review, args))


def record(review: Review, args: Namespace, terminal: Terminal) -> None:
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
    tell_status(review, terminal, n_recorded=n_new)


def undo(review: Review, args: Namespace, terminal: Terminal) -> None:
    rows = review.undo(reviewer=args.reviewer).select(["file", "row", "verdict"]).to_pylist()
    for row in rows:
        terminal.say(f"Row {row['row']} of {row['file']} is now {row['verdict'] or 'unread'}.")
    if not rows:
        terminal.say("There is no verdict of yours to take back.")
    terminal.json({"undone": rows})


def audit(review: Review, args: Namespace, terminal: Terminal) -> None:
    if args.close:
        review.close_audit()
        return tell_status(review, terminal)
    _check_has_room_for_verdicts(args.output or "-")
    advice = f"Check the rows in their order. {_how_to_record(review, args)}"
    if args.resume:
        return write_rows(args, terminal, review.waiting(), advice)
    n = max(review.checks_needed(args.precision), 1) if args.precision else args.n
    status = review.status()
    n = min(n, max(status.n_unread, 1))
    facts = {"n_checks": n, "expected_margin": review.expected_margin(n)}
    terminal.paragraph(
        f"{count_of(n, 'check')} should count the positives left to within about"
        f" {facts['expected_margin']:,.0f} either way, if today's guess of"
        f" {status.n_left:,.0f} is near the truth."
    )
    if args.plan:
        return terminal.json(facts)
    write_rows(args, terminal, review.audit(n, random_state=args.seed), advice, **facts)


def disagreements(review: Review, args: Namespace, terminal: Terminal) -> None:
    _check_has_room_for_verdicts(args.output)
    write_rows(
        args,
        terminal,
        review.disagreements(reviewer=args.reviewer),
        _how_to_record(review, args, "--settle"),
    )


def exclusion_reasons(review: Review, args: Namespace, terminal: Terminal) -> None:
    if args.reasons or args.replace:
        kept = () if args.replace else review.exclusion_reasons
        review.exclusion_reasons = [*kept, *(text for text in args.reasons if text not in kept)]
    for line in _numbered(review.exclusion_reasons) or ["The review has no exclusion reasons."]:
        terminal.say(line)
    terminal.json({"exclusion_reasons": review.exclusion_reasons})


def export(review: Review, args: Namespace, terminal: Terminal) -> None:
    rows = review.export(args.what, reviewer=args.reviewer)
    is_for_references = columns_needed(args.output, rows.column_names)
    write_rows(args, terminal, rows if is_for_references else without_own_fields(rows))
