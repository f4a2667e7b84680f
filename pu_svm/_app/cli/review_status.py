"""The commands that say where a review stands: status and flow."""

import shlex
from argparse import Namespace

import pyarrow as pa

from pu_svm._app.cli.errors import UsageError
from pu_svm._app.cli.output import open_output
from pu_svm._app.cli.terminal import Terminal
from pu_svm._app.report.flow_diagram import flow_diagram, phases
from pu_svm._app.report.rendering import kappa_text
from pu_svm._app.report.row_view import cell_texts
from pu_svm._app.review.counting.status import ReviewStatus
from pu_svm._app.review.review import Review


def _say(status: ReviewStatus, terminal: Terminal, in_full: bool) -> None:
    """The forecast's record is left out of a short status, unless the forecast says to stop."""
    for key, paragraph in status.paragraphs().items():
        if key in ("count", "stopping", "forecast") and in_full:
            terminal.say()
        if key != "record" or in_full or status.probably_done:
            terminal.paragraph(paragraph)


def tell_status(review: Review, terminal: Terminal, **facts: object) -> None:
    """End a command that changed the review. `facts` go into its JSON."""
    status = review.status()
    _say(status, terminal, in_full=terminal.verbose)
    terminal.json(facts | status.as_dict())


def _counts(review: Review, status: ReviewStatus) -> list[tuple[str, str]]:
    lines = [
        ("records to screen", f"{status.n_pile:,}"),
        ("duplicates removed", f"{status.n_duplicates:,}"),
    ]
    flow = review.flow()
    for verb, people in (("judged", flow["screeners"]), ("settled", flow["arbiters"])):
        lines += [(f"{verb} by {name or '(no name)'}", f"{n:,}") for name, n in people.items()]
    for pair in review.agreement().to_pylist():
        kappa = kappa_text(pair["kappa"])
        agreed = f"agreed on {pair['n_agreed']:,} of {pair['n_rows']:,}; Cohen's kappa {kappa}"
        lines.append((f"{pair['first']} and {pair['second']}", agreed))
    for audit in status.audits:
        answers = f"{audit['n_answered']:,} of {audit['n_rows']:,} answered, {audit['n_yes']:,} yes"
        lines.append((f"audit of {audit['time'][:10]}", f"{audit['kind']}: {answers}"))
    return lines


def _show_segments(segments: pa.Table, status: ReviewStatus, terminal: Terminal) -> None:
    names = (name or "(empty)" for name in cell_texts(segments.column(0)))
    counts = segments.select(["n_left", "low", "high"]).to_pylist()
    terminal.table(
        [segments.column_names[0], "positives left", f"range, by the {status.basis}"],
        (
            (name, f"{count['n_left']:,.0f}", f"{count['low']:,} to {count['high']:,}")
            for name, count in zip(names, counts, strict=True)
        ),
    )


def show_status(review: Review, args: Namespace, terminal: Terminal) -> None:
    status = review.status(args.recall, args.confidence)
    facts = status.as_dict() | {"agreement": review.agreement().to_pylist()}
    terminal.table(["", ""], _counts(review, status))
    _say(status, terminal, in_full=True)
    terminal.say()
    if args.by:
        segments = review.count_by(args.by, args.confidence)
        _show_segments(segments, status, terminal)
        facts["by"] = segments.to_pylist()
    if status.basis == "model" and not (status.can_stop or status.n_audit_waiting):
        terminal.say(f"For a count: pu-svm review audit {shlex.quote(args.file)} -o audit.csv")
    terminal.json(facts)


def show_flow(review: Review, args: Namespace, terminal: Terminal) -> None:
    flow = review.flow()
    if args.output is None:
        lines = [line for phase in phases(flow) for line in phase.kept + phase.removed]
        width = max(len(f"{line.n:,}") for line in lines)
        for depth, label, n in lines:
            terminal.say(f"{n:>{width},}  {'  ' * depth}{' '.join(label.split())}")
        terminal.say(f"\nFor the diagram: pu-svm review flow {shlex.quote(args.file)} -o flow.svg")
    elif args.output != "-" and not args.output.lower().endswith(".svg"):
        raise UsageError("the diagram is SVG, so end its name in .svg; --json prints the counts")
    else:
        with open_output(args.output) as stream:
            stream.write(flow_diagram(flow))
        if args.output != "-":
            terminal.say(f"Wrote the PRISMA 2020 flow diagram to {args.output}.")
    terminal.json(dict(flow))
