"""The commands under `pu-svm review`. Each calls `Review`, and shows what it gives."""

import os
import shlex
import sys
import threading
import webbrowser
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pu_svm._app.cli.job_inputs import (
    input_arguments,
    read_options,
    reading_arguments,
)
from pu_svm._app.cli.kept_sheets import keep_if_unrecorded
from pu_svm._app.cli.output import files_to_replace, open_output
from pu_svm._app.cli.terminal import Terminal, UsageError, shorten
from pu_svm._app.dataset.events import Event
from pu_svm._app.features.reasons import in_words
from pu_svm._app.io.frames import Frame
from pu_svm._app.io.writing import columns_needed, write_table
from pu_svm._app.report.flow_diagram import BoxLine, columns, flow_diagram, included
from pu_svm._app.report.rendering import date_of, kappa_text, require_extras
from pu_svm._app.report.review_report import left_out, review_report, rows_to_export
from pu_svm._app.report.row_view import cell_texts, pairs_of
from pu_svm._app.review import recording
from pu_svm._app.review.counting import tally
from pu_svm._app.review.counting.status import ReviewStatus
from pu_svm._app.review.flow import Flow
from pu_svm._app.review.review import Review
from pu_svm._app.review.reviewers import reviewer_name
from pu_svm._base.messages import count_of, import_extra, listed, quote, warn

_N_PAIRS_PRINTED = 20
_EVENT_NAMES = {"record": "verdict", "settle": "verdict", "add": "addition", "close": "closing"}
_MOST_KAPPAS_PRINTED = 45  # Ten reviewers make this many pairs.


class _Review(Review):
    """With what the commands say, and the public methods do not give."""

    def record_sheets(self, args: Namespace) -> tuple[int, list[Event]]:
        """What `record` gives, and the events that came of the sheets."""
        kind = {"settles": args.settle, "random_sample": args.random_sample}
        with self._state.writing() as state:
            before = set(state.ledger.events)
            n_new = recording.record(state, args.batches, args.verdict, args.reviewer, **kind)
            return n_new, [event for id, event in state.ledger.events.items() if id not in before]

    def pairs_of_reviewers(self) -> list[dict[str, Any]]:
        """The lines of `agreement`. To make a table of them, Arrow would import pandas."""
        with self._state.reading() as state:
            return tally.agreement(state.ledger)


def run(args: Namespace, terminal: Terminal) -> None:
    if args.step == "start":
        _start(args, terminal)
        return
    with _Review.open(args.file, as_arrow=True) as review:
        for path in files_to_replace([args.output], [args.file, *review.sources]):
            keep_if_unrecorded(path, review.roles, review)
        _STEPS[args.step](review, args, terminal)


def _command_line(step: str, args: Namespace, *words: str) -> str:
    """A command on this review, as the user would type it."""
    return shlex.join(["pu-svm", "review", step, args.file, *words])


def _say_status(status: ReviewStatus, terminal: Terminal, in_full: bool) -> None:
    """The forecast's record is left out of a short status, unless the forecast says to stop."""
    for key, paragraph in status.paragraphs().items():
        if not paragraph:
            continue
        if key in ("count", "stopping", "forecast") and in_full:
            terminal.say()
        if key != "record" or in_full or status.probably_done:
            terminal.paragraph(paragraph)


def _end_with_status(review: Review, terminal: Terminal, **facts: object) -> None:
    """End a command that changed the review. `facts` go into its JSON."""
    status = review.status()
    _say_status(status, terminal, in_full=terminal.verbose)
    terminal.json(facts | status.as_dict())


def _end_with_line(
    review: Review, reviewer: str | None, terminal: Terminal, done: str, **facts: object
) -> None:
    """Say in one line what was `done`, and what comes next. `facts` go into the JSON."""
    status = review.status(reviewer=reviewer)
    if terminal.verbose:
        terminal.say(done)
        _say_status(status, terminal, in_full=True)
    else:
        terminal.say(f"{done} {status.next_step()}")
    terminal.json(facts | status.as_dict())


def _end_with_rows(
    args: Namespace, terminal: Terminal, rows: pa.Table, advice: str = "", **facts: object
) -> None:
    """End a command that lists rows. `facts` go into its JSON."""
    write_table(args.output, [rows])
    if args.output != "-":
        terminal.say(f"Wrote {count_of(len(rows), 'row')} to {args.output}.")
    if advice and len(rows) and not args.quiet:
        terminal.say(advice)
    terminal.json({"output": args.output, "n_listed": len(rows)} | facts)


def _write_document(path: str, text: str, what: str, terminal: Terminal) -> None:
    with open_output(path) as stream:
        stream.write(text)
    if path != "-":
        terminal.say(f"Wrote {what} to {path}.")


# Bringing rows in


def _start(args: Namespace, terminal: Terminal) -> None:
    if args.file == "-":
        raise UsageError("a review needs a file name")
    arguments = input_arguments(args)
    terminal.progress("Reading and ranking...")
    with Review.create(
        args.file,
        **arguments,
        scenario=args.scenario,
        query=args.query,
        criteria=args.criteria,
        exclusion_reasons=args.exclusion_reasons,
    ) as review:
        _end_with_status(review, terminal, roles=review.roles, imported=review.flow()["imported"])
    terminal.say(f"\nNext, on a page:     {_command_line('serve', args)}")
    terminal.say(f"or in a spreadsheet: {_command_line('next', args)} -o sheet.csv")


def _add(review: Review, args: Namespace, terminal: Terminal) -> None:
    read_options(args)  # This reports a bad option as a mistake of usage.
    n_added = review.add(args.unlabeled, **reading_arguments(args))
    done = f"Added {count_of(n_added, 'new row')}."
    _end_with_line(review, None, terminal, done, n_added=n_added)


# Giving verdicts, on the page or in sheets


def _serve(review: Review, args: Namespace, terminal: Terminal) -> None:
    import_extra("flask", "page")
    import_extra("waitress", "page")
    from pu_svm._app.page.reviewer_view import ReviewerView
    from pu_svm._app.page.server import Server

    view = ReviewerView(
        review,
        name=os.path.basename(args.file),
        reviewer=reviewer_name(args.reviewer),
        recall=args.recall,
        confidence=args.confidence,
    )
    server = Server(view, args.port)
    if args.double_screen:
        view.save_settings(replace(view.settings(), double_screen=True))
    terminal.say(f"The review is open at\n\n  {server.address}\n")
    terminal.say("Whoever has that address on this computer can read and change it. Ctrl-C stops.")
    terminal.json({"url": server.address, "port": server.port, "reviewer": view.reviewer})
    sys.stdout.flush()
    if not args.no_browser:  # Use a thread, as opening some browsers blocks until they close.
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    server.run()
    terminal.say(f"\nStopped. To go on: {_command_line('serve', args)}")


def _check_has_room_for_verdicts(path: str | None) -> None:
    needed = columns_needed(path, ["title", "sequence"]) if path else []
    if needed:
        format = "FASTA" if "sequence" in needed else "RIS"
        raise UsageError(f"{format} has no place for a verdict; write the sheet as .csv or .xlsx")


def _numbered(reasons: Sequence[str]) -> list[str]:
    return [f"{number} {reason}" for number, reason in enumerate(reasons, 1)]


def _how_to_record(review: Review, args: Namespace, *flags: str) -> str:
    batch = "SHEET" if args.output in ("-", None) else args.output
    command = _command_line("record", args, batch, *flags)
    advice = f"Fill in the column 'verdict' with yes, no or unsure, then run: {command}"
    reasons = "; ".join(_numbered(review.exclusion_reasons))
    if reasons:
        advice += f"\nBeside a no, 'exclusion_reason' takes a reason or its number: {reasons}"
    return advice


def _next(review: Review, args: Namespace, terminal: Terminal) -> None:
    _check_has_room_for_verdicts(args.output)
    own = review.preferences(reviewer=args.reviewer)
    if args.no_double_screen:
        ended = {"double_screen": False, "second_opinions": False}
        review.set_preferences(own | ended, reviewer=args.reviewer)
    if args.second_opinion:
        with suppress(PermissionError):  # The status then knows that others' rows await them.
            review.set_preferences(own | {"second_opinions": True}, reviewer=args.reviewer)
        rows = review.second_opinions(args.n, reviewer=args.reviewer)
    else:
        rows = review.next(
            args.n, skip=args.skip, reviewer=args.reviewer, double_screen=args.double_screen
        )
    if not len(rows):
        warn("no row is left to offer")
    elif args.reasons:
        found = review.reasons(rows, args.reasons, reviewer=reviewer_name(args.reviewer))
        reasons = pa.array(map(in_words, found), pa.string())
        rows = rows.add_column(rows.column_names.index("verdict"), "reasons", reasons)
    _end_with_rows(args, terminal, rows, _how_to_record(review, args))


def _audit(review: Review, args: Namespace, terminal: Terminal) -> None:
    if args.close:
        review.close_audit(reviewer=args.reviewer)
        _end_with_status(review, terminal)
        return
    _check_has_room_for_verdicts(args.output)
    advice = f"Check the rows in their order. {_how_to_record(review, args)}"
    if args.resume:
        _end_with_rows(
            args, terminal, review.waiting(reviewer=args.reviewer, hold_minutes=0), advice
        )
        return

    n_wanted = review.checks_needed(args.precision) if args.precision else args.n
    status = review.status()
    n = max(min(n_wanted, status.n_unread), 1)
    margin = review.expected_margin(n)
    terminal.paragraph(
        f"{count_of(n, 'check')} should count the positives left to within about {margin:,.0f}"
        f" either way, if today's guess of {status.n_left:,.0f} is near the truth."
    )
    facts = {"n_checks": n, "expected_margin": margin}
    if args.plan:
        terminal.json(facts)
    else:
        rows = review.audit(n, random_state=args.seed, reviewer=args.reviewer)
        _end_with_rows(args, terminal, rows, advice, **facts)


def _disagreements(review: Review, args: Namespace, terminal: Terminal) -> None:
    _check_has_room_for_verdicts(args.output)
    rows = review.disagreements(reviewer=args.reviewer)
    _end_with_rows(args, terminal, rows, _how_to_record(review, args, "--settle"))


def _record(review: _Review, args: Namespace, terminal: Terminal) -> None:
    n_new, events = review.record_sheets(args)
    kinds = Counter(_EVENT_NAMES.get(event.action, event.action) for event in events)
    done = "Recorded nothing: every verdict is blank, or was recorded before."
    if kinds:
        done = f"Recorded {listed(count_of(n, kind) for kind, n in kinds.items())}."
    names = {event.reviewer for event in events}
    reviewer = args.reviewer or (names.pop() if len(names) == 1 else None)  # A sheet has its own.
    _end_with_line(review, reviewer, terminal, done, n_recorded=n_new)


def _undo(review: Review, args: Namespace, terminal: Terminal) -> None:
    rows = review.undo(reviewer=args.reviewer).select(["file", "row", "verdict"]).to_pylist()
    for row in rows:
        terminal.say(f"Took back your verdict on row {row['row']} of {row['file']}.")
    if not rows:
        terminal.say("There is no verdict of yours to take back.")
    terminal.json({"undone": rows})


def _exclusion_reasons(review: Review, args: Namespace, terminal: Terminal) -> None:
    if args.replace:
        review.exclusion_reasons = args.reasons
    elif args.reasons:
        review.exclusion_reasons = [*review.exclusion_reasons, *args.reasons]
    lines = _numbered(review.exclusion_reasons)
    terminal.say("\n".join(lines) or "The review has no exclusion reasons.")
    terminal.json({"exclusion_reasons": review.exclusion_reasons})


def _criteria(review: Review, args: Namespace, terminal: Terminal) -> None:
    if args.text is not None:
        review.criteria = args.text
    terminal.say(review.criteria or "The review has no inclusion criteria.")
    terminal.json({"criteria": review.criteria})


# Showing and correcting merges


def _duplicates(review: Review, args: Namespace, terminal: Terminal) -> None:
    lines = review.duplicates(doubtful=args.doubtful)
    if args.output:
        change = "merge" if args.doubtful else "split"
        advice = f"Keep only the lines to {change}, then run: {_command_line(change, args)} SHEET"
        _end_with_rows(args, terminal, lines, advice)
        return
    n_merged = review.flow()["duplicates"]
    n_doubtful = len(review.duplicates(doubtful=True))
    if args.json:
        pairs = [
            {"rule": pair.rule, "first": pair.first._asdict(), "second": pair.second._asdict()}
            for pair in pairs_of(lines)
        ]
        terminal.json({"n_merged": n_merged, "n_doubtful": n_doubtful, "pairs": pairs})
        return
    for pair in pairs_of(lines[:_N_PAIRS_PRINTED]):
        terminal.say(pair.rule)
        for record in (pair.first, pair.second):
            text = f"{record.file}:{record.row} {record.headline}"
            terminal.say(f"  {shorten(text, terminal.width - 2)}")
    if len(lines) > _N_PAIRS_PRINTED:
        terminal.say(
            f"These are the first {_N_PAIRS_PRINTED}. With -o FILE, all are written in full."
        )
    terminal.say(
        f"\nMerged: {count_of(n_merged, 'record')}. In doubt, and kept apart:"
        f" {count_of(n_doubtful, 'pair')}{'' if args.doubtful else ' (--doubtful lists them)'}."
    )
    terminal.say(f"To undo a merge: {_command_line('split', args)} FILE:ROW")
    terminal.say(f"To make one:     {_command_line('merge', args)} FILE:ROW FILE:ROW")


def _as_batch(records: list[str]) -> str | Frame:
    """One sheet, or records that are each written FILE:ROW."""
    if len(records) == 1 and (records[0] == "-" or os.path.exists(records[0])):
        return records[0]
    files, rows = [], []
    for record in records:
        file, _, row = record.rpartition(":")
        if not (file and row.isdecimal()):
            raise UsageError(f"{quote(record, 200)} is neither FILE:ROW nor the only sheet given")
        files.append(file)
        rows.append(row)
    return Frame({"file": files, "row": rows}, "the records given")


def _split(review: Review, args: Namespace, terminal: Terminal) -> None:
    n_split = review.split(_as_batch(args.records))
    done = f"Set {count_of(n_split, 'record')} apart."
    _end_with_line(review, None, terminal, done, n_split=n_split)


def _merge(review: Review, args: Namespace, terminal: Terminal) -> None:
    n_merged = review.merge(_as_batch(args.records))
    done = f"Merged {count_of(n_merged, 'record')} into another."
    _end_with_line(review, None, terminal, done, n_merged=n_merged)


# Results


def _show_details(
    flow: Flow, status: ReviewStatus, agreement: list[dict[str, Any]], terminal: Terminal
) -> None:
    lines = [("duplicates removed", f"{flow['via_searches']['duplicates']:,}")]
    for verb, people in (("read", flow["screeners"]), ("settled", flow["arbiters"])):
        lines += [(f"{verb} by {name or '(no name)'}", f"{n:,}") for name, n in people.items()]
    if len(agreement) > _MOST_KAPPAS_PRINTED:
        lines.append(("pairs of reviewers", f"{len(agreement):,}; --json gives their kappas"))
    else:
        for pair in agreement:
            kappa = kappa_text(pair["kappa"])
            agreed = f"agreed on {pair['n_agreed']:,} of {pair['n_rows']:,}; Cohen's kappa {kappa}"
            lines.append((f"{pair['first']} and {pair['second']}", agreed))
    for audit in status.audits:
        answers = f"{audit['n_answered']:,} of {audit['n_rows']:,} answered, {audit['n_yes']:,} yes"
        lines.append((f"audit of {date_of(audit['time'])}", f"{audit['kind']}: {answers}"))
    terminal.table(["", ""], lines)


def _status(review: _Review, args: Namespace, terminal: Terminal) -> None:
    status = review.status(args.recall, args.confidence, reviewer=args.reviewer)
    agreement = review.pairs_of_reviewers()
    if not status.is_blind:
        _show_details(review.flow(), status, agreement, terminal)
    _say_status(status, terminal, in_full=True)
    terminal.say()

    facts = status.as_dict() | {"agreement": agreement}
    if args.by and not status.is_blind:
        segments = review.count_by(args.by, args.confidence)
        _show_segments(segments, status.basis, terminal)
        facts["by"] = segments.to_pylist()
    is_uncounted = status.basis == "model" and status.n_unread and not status.n_audit_waiting
    if is_uncounted and not (status.can_stop or status.is_blind):
        terminal.say(f"For a count: {_command_line('audit', args)} -o audit.csv")
    terminal.json(facts)


def _show_segments(segments: pa.Table, basis: str, terminal: Terminal) -> None:
    names = cell_texts(segments.column(0))
    counts = segments.select(["n_left", "low", "high"]).to_pylist()
    lines = [
        (name or "(empty)", f"{count['n_left']:,.0f}", f"{count['low']:,} to {count['high']:,}")
        for name, count in zip(names, counts, strict=True)
    ]
    terminal.table([segments.column_names[0], "positives left", f"range, by the {basis}"], lines)


def _export(review: Review, args: Namespace, terminal: Terminal) -> None:
    rows = rows_to_export(review, args.what, args.reviewer, args.output)
    missing = []
    if args.what in ("positives", "found"):
        missing = left_out(review.status(reviewer=args.reviewer))
    _end_with_rows(args, terminal, rows, left_out=missing)
    for sentence in missing:
        terminal.say(sentence)


def _show_flow(flow: Flow, terminal: Terminal) -> None:
    parts: dict[str, list[BoxLine]] = {
        title: [line for stage in stages for line in stage.kept + stage.removed]
        for title, _, stages in columns(flow)
    }
    parts["Included"] = included(flow)
    width = max(len(f"{line.n:,}") for lines in parts.values() for line in lines)
    for title, lines in parts.items():
        terminal.say(title)
        for depth, label, n in lines:
            terminal.say(f"  {n:>{width},}  {'  ' * depth}{' '.join(label.split())}")


def _flow(review: Review, args: Namespace, terminal: Terminal) -> None:
    flow = review.flow()
    if args.output is None:
        _show_flow(flow, terminal)
        terminal.say(f"\nFor the diagram: {_command_line('flow', args)} -o flow.svg")
    elif args.output == "-" or args.output.lower().endswith(".svg"):
        _write_document(args.output, flow_diagram(flow), "the PRISMA 2020 flow diagram", terminal)
    else:
        raise UsageError("the diagram is SVG, so end its name in .svg; --json prints the counts")
    terminal.json(dict(flow))


def _report(review: Review, args: Namespace, terminal: Terminal) -> None:
    require_extras()
    name = os.path.basename(args.file)
    text = review_report(review, name, args.recall, args.confidence, args.reviewer)
    _write_document(args.output, text, "the report", terminal)
    terminal.json({"output": args.output})


_STEPS = {
    "add": _add,
    "serve": _serve,
    "next": _next,
    "audit": _audit,
    "disagreements": _disagreements,
    "record": _record,
    "undo": _undo,
    "exclusion-reasons": _exclusion_reasons,
    "criteria": _criteria,
    "duplicates": _duplicates,
    "split": _split,
    "merge": _merge,
    "status": _status,
    "export": _export,
    "flow": _flow,
    "report": _report,
}
