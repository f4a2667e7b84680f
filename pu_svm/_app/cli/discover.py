"""pu-svm discover"""

import shlex
from argparse import Namespace

from pu_svm._app.cli.fitting import check_job, tell_findings
from pu_svm._app.cli.job_inputs import columns_to_keep
from pu_svm._app.cli.terminal import Terminal, shorten
from pu_svm._app.io.writing import write_table
from pu_svm._app.jobs.candidates import Candidate
from pu_svm._app.jobs.discovery import Discovery, discover
from pu_svm._app.report.discovery_report import write_report
from pu_svm._base.messages import count_of

_N_ROWS_SHOWN = 5
_N_REASONS_SHOWN = 3
_MOST_COLUMNS_EXPLAINED = 300  # With more, reasons take too long to be given unasked.
_NAME_WIDTH = 30
_COLUMN_GAP = 2
_LONGEST_COMMAND = 150


def _row_name(row: Candidate, by_id: bool, with_file: bool) -> str:
    if by_id:
        name = row.id
    elif with_file:
        name = f"{row.file}:{row.row}"
    else:
        name = str(row.row)
    return name if len(name) <= _NAME_WIDTH else "..." + name[len("...") - _NAME_WIDTH :]


def _show_best(terminal: Terminal, found: Discovery) -> None:
    """A table of the first rows. Its last column gives their text, or else their reasons."""
    preparation = found.model.preparation
    has_text = any(column.role == "text" for column in preparation.columns)
    explains = not has_text and len(preparation.spans) <= _MOST_COLUMNS_EXPLAINED
    best = found.top_rows(_N_ROWS_SHOWN, reasons=_N_REASONS_SHOWN if explains else 0)
    by_id = all(row.id for row in best)
    with_file = sum(file["unlabeled"] > 0 for file in found.facts["files"]) != 1
    header = ["rank", "id" if by_id else "row", found.model.measure]
    lines = [[str(row.rank), _row_name(row, by_id, with_file), f"{row.value:.3f}"] for row in best]

    used = sum(max(map(len, column)) + _COLUMN_GAP for column in zip(header, *lines, strict=True))
    room = max(terminal.width - used, _NAME_WIDTH)
    if has_text:
        header.append("text")
    else:
        header.append("reasons" if explains else "")
    for line, row in zip(lines, best, strict=True):
        line.append(shorten(" ".join(row.texts.values()) if has_text else row.why, room))
    terminal.table(header, lines)


def _suggest_review(terminal: Terminal, args: Namespace) -> None:
    words = args.tables or ["--positive", *args.positive, "--unlabeled", *args.unlabeled]
    inputs = shlex.join(words)
    if "-" in words or len(inputs) > _LONGEST_COMMAND:
        inputs = "TABLE..." if args.tables else "--positive FILE... --unlabeled FILE..."
    terminal.paragraph("Next, check the best rows and count the rest, with the same input options:")
    terminal.say(f"  pu-svm review start work.pureview {inputs}")


def run(args: Namespace, terminal: Terminal) -> None:
    estimator, arguments = check_job(args, model_path=args.save, keep=args.keep)
    found = discover(
        **arguments,
        estimator=estimator,
        keep=columns_to_keep(args),
        top=args.top,
        reasons=args.reasons,
        probability_range=args.probability_range,
        threshold=args.threshold,
    )
    write_table(args.output, [found.ranked])
    if args.save:
        found.model.save(args.save)
    facts = found.facts | {"output": args.output}
    if args.reasons or args.report or args.verbose:
        facts["importances"] = found.importances()
    if args.report:
        write_report(args.report, found, facts, terminal.warnings)
    if args.json:
        terminal.json(facts)
        return
    tell_findings(terminal, found.model, facts)
    if args.output != "-":
        _show_best(terminal, found)
        others = {"the report": args.report, "the model": args.save}
        more = "".join(f"; {what} to {path}" for what, path in others.items() if path)
        listed = count_of(len(found.ranked), "row")
        terminal.say(f"Wrote {listed}, best first, to {args.output}{more}.")
    _suggest_review(terminal, args)
